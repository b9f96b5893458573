package data

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mixwell/mixwell/shared/source"
)

// Merge joins the sets of several files and leaves them unchanged. A name may
// come twice only with the same values, or as different columns of one array.
func Merge(sets ...Set) (Set, error) {
	merged, errs := merge(sets...)
	if err := errs.Err(); err != nil {
		return nil, err
	}
	return merged, nil
}

func merge(sets ...Set) (Set, source.Errors) {
	var merged Set
	var errs source.Errors
	place := map[string]int{}
	for _, a := range slices.Concat(sets...) {
		i, seen := place[a.Name]
		if !seen {
			place[a.Name], merged = len(merged), append(merged, a)
			continue
		}
		switch first := merged[i]; {
		case first.Given != nil && a.Given != nil:
			if joined, err := join(first, a); err != nil {
				errs = append(errs, err)
			} else {
				merged[i] = joined
			}
		case !same(first, a):
			errs = append(errs, givenTwice(a.Name, first, a))
		}
	}
	return merged, errs
}

func givenTwice(name string, first, second *Array) *source.Error {
	return source.Errorf(second.Pos, "%s is given twice with different values, here and at %s", name, first.Pos).
		Hintf("remove or rename one of them")
}

func same(a, b *Array) bool {
	// R and its JSON writers do not tell a scalar from a vector of one.
	single := len(a.Values) == 1 && len(a.Dims) <= 1 && len(b.Dims) <= 1
	return (single || slices.Equal(a.Dims, b.Dims)) && slices.EqualFunc(a.Values, b.Values, sameValue) &&
		slices.Equal(a.Levels, b.Levels) && (a.NotNumeric == nil) == (b.NotNumeric == nil)
}

func sameValue(x, y float64) bool { return x == y || math.IsNaN(x) && math.IsNaN(y) }

// join returns an array with the columns of both a and b.
func join(a, b *Array) (*Array, *source.Error) {
	if len(a.Dims) != len(b.Dims) || a.Dims[0] != b.Dims[0] {
		return nil, source.Errorf(b.Pos, "%s has %s and %s here, but %d and %d at %s", b.Name,
			count(b.Dims[0], "row"), count(len(b.Dims), "dimension"), a.Dims[0], len(a.Dims), a.Pos).
			Hintf("tables that give columns of one array must have the same rows")
	}
	dims := slices.Clone(a.Dims)
	for d := range dims {
		dims[d] = max(dims[d], b.Dims[d])
	}
	if tableSize(dims) > MaxValues {
		return nil, source.Errorf(b.Pos, "%s would hold more than %d million values, which is the limit", b.Name, MaxValues/1_000_000)
	}
	joined := emptyColumns(a.Name, a.Pos, dims)
	for _, part := range []*Array{a, b} {
		for column, given := range part.Given {
			if given && !joined.setColumn(subscripts(column, part.Dims[1:]), part.Values[min(column, len(part.Values)):], len(part.Given)) {
				return nil, givenTwice(columnName(a.Name, subscripts(column, part.Dims[1:])), a, b)
			}
		}
	}
	for _, part := range []*Array{b, a} {
		if part.NotNumeric != nil {
			joined.spoil(part.NotNumeric)
		}
	}
	return joined, nil
}

// tableSize is what emptyColumns allocates. It is a float so that it cannot wrap round.
func tableSize(dims []int) float64 {
	return float64(max(dims[0], 1)) * product(dims[1:])
}

// emptyColumns returns an array of which no column is given yet.
func emptyColumns(name string, pos source.Pos, dims []int) *Array {
	width := int(product(dims[1:]))
	return &Array{Name: name, Pos: pos, Dims: dims, Given: make([]bool, width), Values: slices.Repeat([]float64{math.NaN()}, dims[0]*width)}
}

// setColumn fills a[, at...] from every stride-th value. It reports false if
// the column was given before with other values.
func (a *Array) setColumn(at []int, values []float64, stride int) bool {
	column := offsetOf(at, a.Dims[1:])
	for row := range a.Dims[0] {
		cell := &a.Values[row*len(a.Given)+column]
		if a.Given[column] && !sameValue(*cell, values[row*stride]) {
			return false
		}
		*cell = values[row*stride]
	}
	a.Given[column] = true
	return true
}

func offsetOf(subscripts, dims []int) int {
	offset := 0
	for d, i := range subscripts {
		offset = offset*dims[d] + i - 1
	}
	return offset
}

// subscripts returns those, from 1, of the element at offset in an array of the given shape.
func subscripts(offset int, dims []int) []int {
	at := make([]int, len(dims))
	for d := len(dims) - 1; d >= 0; d-- {
		at[d], offset = offset%dims[d]+1, offset/dims[d]
	}
	return at
}

func columnName(name string, at []int) string {
	var b strings.Builder
	for _, i := range at {
		fmt.Fprintf(&b, ",%d", i)
	}
	return name + "[" + b.String() + "]"
}
