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
	// NotNumeric is set with Levels: the error to give if the model reads the
	// column as numbers and not as an index. It names a cell that holds text.
	NotNumeric *source.Error
}

// Set is the arrays of one data set, or of one set of initial values.
type Set []*Array
