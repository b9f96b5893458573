package tape

import (
	"math"
	"slices"
)

// Gather returns the elements of v at index, which it keeps.
func (v *Value) Gather(index []int32) *Value {
	if v.n == 1 {
		return v
	}
	if v.kind == gather {
		return gatherFrom(v.args, compose(v.index, index)).Within(v.span)
	}
	return gatherFrom([]*Value{v}, index)
}

// Slice returns n elements of v, from first on.
func (v *Value) Slice(first, n int) *Value { return v.Gather(Sequence(first, n)) }

// Place is one element of one of several columns.
type Place struct{ Column, Element int32 }

// Assemble returns the elements of columns at places.
func Assemble(columns []*Value, places []Place) *Value {
	starts := newLocator(columns)
	index := make([]int32, len(places))
	for i, p := range places {
		index[i] = starts[p.Column]
		if columns[p.Column].n > 1 {
			index[i] += p.Element
		}
	}
	if len(columns) == 1 {
		return columns[0].Gather(index)
	}
	return gatherFrom(columns, index)
}

// Concat lays columns end to end, taking column k to have lengths[k] elements.
func Concat(columns []*Value, lengths []int) *Value {
	var places []Place
	for k, n := range lengths {
		for i := range n {
			places = append(places, Place{int32(k), int32(i)})
		}
	}
	return Assemble(columns, places)
}

// gatherFrom indexes sources laid end to end.
func gatherFrom(sources []*Value, index []int32) *Value {
	if len(sources) > 1 {
		if sources, index = dropUnused(sources, index); len(sources) == 1 {
			return sources[0].Gather(index)
		}
	}
	if allConstant(sources) {
		all := slices.Clip(sources[0].floats)
		for _, s := range sources[1:] {
			all = append(all, s.floats...)
		}
		return Floats(compose(all, index))
	}
	if len(sources) == 1 && len(index) == sources[0].n && contiguous(index) {
		return sources[0]
	}
	if short, again := distinct(index); short != nil {
		return repeat(gatherFrom(sources, short), again)
	}
	span := sources[0].span
	for _, s := range sources[1:] {
		span = span.Union(s.span)
	}
	return &Value{kind: gather, n: len(index), args: sources, index: index, span: span}
}

// repeat indexes short with an index that distinct returned.
func repeat(short *Value, index []int32) *Value {
	if short.n == 1 || short.IsConstant() {
		return short.Gather(index)
	}
	return &Value{kind: gather, n: len(index), args: []*Value{short}, index: index, repeats: true, span: short.span}
}

func compose[T any](table []T, index []int32) []T {
	out := make([]T, len(index))
	for i, at := range index {
		out[i] = table[at]
	}
	return out
}

func contiguous(index []int32) bool {
	for i, at := range index {
		if at != index[0]+int32(i) {
			return false
		}
	}
	return true
}

// distinct factors an index that repeats itself into its different values, in
// order of first appearance, and an index into those. It returns nil if that
// would not halve the length.
func distinct(index []int32) (short, again []int32) {
	if increasing(index) {
		return nil, nil
	}
	low, high := slices.Min(index), slices.Max(index)
	var dense []int32
	sparse := map[int32]int32{}
	if int(high-low) < 16*len(index) {
		dense = make([]int32, high-low+1)
	}
	again = make([]int32, len(index))
	for i, at := range index {
		var number int32 // from 1
		if dense != nil {
			number = dense[at-low]
		} else {
			number = sparse[at]
		}
		if number == 0 {
			if short = append(short, at); 2*len(short) > len(index) {
				return nil, nil
			}
			if number = int32(len(short)); dense != nil {
				dense[at-low] = number
			} else {
				sparse[at] = number
			}
		}
		again[i] = number - 1
	}
	return short, again
}

func increasing(index []int32) bool {
	for i := 1; i < len(index); i++ {
		if index[i] <= index[i-1] {
			return false
		}
	}
	return true
}

// locator finds which of several columns, laid end to end, holds an element.
type locator []int32

func newLocator(columns []*Value) locator {
	starts := make(locator, len(columns))
	for k := 1; k < len(columns); k++ {
		starts[k] = starts[k-1] + int32(columns[k-1].n)
	}
	return starts
}

func (starts locator) find(at int32) Place {
	k, exact := slices.BinarySearch(starts, at)
	if !exact {
		k--
	}
	return Place{int32(k), at - starts[k]}
}

func dropUnused(sources []*Value, index []int32) ([]*Value, []int32) {
	starts := newLocator(sources)
	moved := map[int32]int32{} // where each source that is read now starts
	var kept []*Value
	var end int32
	out := make([]int32, len(index))
	for i, at := range index {
		p := starts.find(at)
		start, ok := moved[p.Column]
		if !ok {
			start, moved[p.Column] = end, end
			kept = append(kept, sources[p.Column])
			end += int32(sources[p.Column].n)
		}
		out[i] = start + p.Element
	}
	return kept, out
}

// Pick is a random index: each lane of each element reads the one of table's
// size elements that its own position names, from 0. Out of range it reads NaN.
func Pick(table *Value, size int, position *Value) *Value {
	if position.IsConstant() {
		places := make([]Place, position.n)
		for i, at := range position.floats {
			if places[i].Column = 1; 0 <= at && at < float64(size) {
				places[i] = Place{0, int32(at)}
			}
		}
		return Assemble([]*Value{table, Num(math.NaN())}, places)
	}
	if table.n == 1 && position.span.Low >= 0 && position.span.High < float64(size) {
		return table
	}
	return &Value{kind: pick, n: position.n, args: []*Value{table.full(size), position}, span: table.span}
}

// full returns v with all n of its elements present, for steps that address them.
func (v *Value) full(n int) *Value {
	switch {
	case v.n == n:
		return v
	case v.IsConstant():
		return &Value{kind: constant, n: n, floats: slices.Repeat(v.floats, n), span: v.span}
	}
	return &Value{kind: gather, n: n, args: []*Value{v}, index: make([]int32, n), span: v.span}
}
