// Package data reads the files that hold a model's data and initial values.
package data

import "github.com/mixwell/mixwell/shared/source"

// Array is one named value of a data or inits file.
type Array struct {
	Name   string
	Dims   []int     // empty for a scalar
	Values []float64 // the last index runs fastest; NaN is a missing value
	Pos    source.Pos
	// Levels is set for a column of text. Values then count from 1 into it.
	Levels []string
	// NotNumeric is the error to give if the model reads the array as numbers,
	// and names a cell at fault. With Levels, the array can still be an index.
	// Without, it is of no use at all, and every value is NaN.
	NotNumeric *source.Error
	// Given is set if a table gave only some columns of the array, and marks
	// those among the elements of one row. Merge fills the others in.
	Given []bool
}

// Set is the arrays of one data set, or of one set of initial values.
type Set []*Array
