package data

import (
	"cmp"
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
	parts := map[string][]*Array{}
	for _, a := range slices.Concat(sets...) {
		switch before := parts[a.Name]; {
		case before == nil:
			parts[a.Name], merged = []*Array{a}, append(merged, a)
		case before[0].Given != nil && a.Given != nil:
			parts[a.Name] = append(before, a)
		case !same(before[0], a):
			errs = append(errs, givenTwice(a.Name, before[0], a))
		}
	}
	for i, a := range merged {
		if len(parts[a.Name]) > 1 {
			var err *source.Error
			if merged[i], err = join(parts[a.Name]); err != nil {
				errs = append(errs, err)
			}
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

// join returns an array with the columns of all its parts.
func join(parts []*Array) (*Array, *source.Error) {
	first := parts[0]
	dims := slices.Clone(first.Dims)
	for _, a := range parts {
		if len(a.Dims) != len(dims) || a.Dims[0] != dims[0] {
			return nil, source.Errorf(a.Pos, "%s has %s and %s here, but %d and %d at %s", a.Name,
				count(a.Dims[0], "row"), count(len(a.Dims), "dimension"), dims[0], len(dims), first.Pos).
				Hintf("tables that give columns of one array must have the same rows")
		}
		for d := range dims {
			dims[d] = max(dims[d], a.Dims[d])
		}
		if tableSize(dims) > MaxValues {
			return nil, source.Errorf(a.Pos, "%s would hold more than %d million values, which is the limit", a.Name, MaxValues/1_000_000)
		}
	}
	width := int(product(dims[1:]))
	joined := &Array{Name: first.Name, Pos: first.Pos, Dims: dims, Given: make([]bool, width)}
	joined.Values = slices.Repeat([]float64{math.NaN()}, dims[0]*width)
	giver := map[int]*Array{}
	var spoilt *source.Error
	for _, a := range parts {
		spoilt = cmp.Or(spoilt, a.NotNumeric)
		for from, given := range a.Given {
			if !given {
				continue
			}
			at := subscripts(from, a.Dims[1:])
			to := offsetOf(at, dims[1:])
			for row := range dims[0] {
				v := a.Values[row*len(a.Given)+from]
				if joined.Given[to] && !sameValue(joined.Values[row*width+to], v) {
					return nil, givenTwice(columnName(a.Name, at), giver[to], a)
				}
				joined.Values[row*width+to] = v
			}
			joined.Given[to], giver[to] = true, a
		}
	}
	if spoilt != nil { // the parts' levels are numbered apart, so they cannot be kept
		joined.spoil(spoilt)
	}
	return joined, nil
}

// tableSize is the cost of an array with columns. It is a float so that it cannot wrap round.
func tableSize(dims []int) float64 {
	return float64(max(dims[0], 1)) * product(dims[1:])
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
