package graph

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/shared/syntax"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tensor"
)

// reference is the elements that x[...] names in each instance of a batch: a
// first element, plus offsets that all instances share.
type reference struct {
	variable *Variable
	first    []int32 // by instance, or one for all
	offsets  []int32
	dims     tensor.Shape
	extents  []int // dims, with those that are 1
	random   []randomIndex
}

// randomIndex is a subscript that is known only while sampling.
type randomIndex struct {
	index          *term
	extent, stride int
}

func (r *reference) appendElements(elements []int32, row int32) []int32 {
	first := entry(r.first, row)
	for _, offset := range r.offsets {
		elements = append(elements, first+offset)
	}
	return elements
}

// footprint lists every offset that an instance may read: the reference's own,
// for each value that its random indices can take.
func (r *reference) footprint() []int32 {
	offsets := r.offsets
	for _, index := range slices.Backward(r.random) {
		offsets = outer(tape.Sequence(0, index.extent), index.stride, offsets)
	}
	return offsets
}

// outer returns step*stride + offset for each step, and within it each offset.
func outer(steps []int32, stride int, offsets []int32) []int32 {
	out := make([]int32, 0, len(steps)*len(offsets))
	for _, step := range steps {
		for _, offset := range offsets {
			out = append(out, step*int32(stride)+offset)
		}
	}
	return out
}

// subscript is one index of a reference: a start for each instance and steps
// from it. A random one has a term that picks, from 1, among count from the start.
type subscript struct {
	start       *tape.Value
	steps       []int32 // nil for a run of count
	count       int
	least, most float64 // of the steps
	random      *term
}

func (s subscript) highest() float64 { return s.start.Span().High + s.most }

// use is what a reference is for.
type use uint8

const (
	asNumber use = iota
	asIndex      // text may stand for its levels
	onLeft       // elements are being defined, so none is missing
	forShape     // nothing is read
)

func (c *compiler) reference(ref *syntax.Ref, d *domain, use use) (*reference, error) {
	v := c.byName[ref.Name]
	if v == nil {
		return nil, c.undefined(ref)
	}
	v.used = true
	if err := c.declare(v, ref.Pos); err != nil {
		return nil, err
	}
	if a := v.data; a != nil && a.NotNumeric != nil && use != forShape && (a.Levels == nil || use == asNumber) {
		return nil, a.NotNumeric
	}
	dims, subscripts := v.Dims, ref.Subscripts
	if subscripts == nil || len(subscripts) == 1 && subscripts[0] == nil && len(dims) == 0 {
		subscripts = make([]syntax.Expr, len(dims))
	}
	if v.Size() == 1 && ref.Subscripts != nil { // files cannot tell a scalar from an array of one
		dims = slices.Repeat([]int{1}, len(subscripts))
	}
	if len(subscripts) != len(dims) {
		return nil, source.Errorf(ref.Pos, "%s is %v, so it needs %s, but has %d", v.Name, tensor.Shape(dims), indices(len(dims)), len(subscripts)).
			Hintf("check %s against %s", ref, v.origin())
	}
	if v.Size() == 0 && use != onLeft {
		return nil, source.Errorf(ref.Pos, "%s has no elements", v.Name).Hintf("check %s", v.origin())
	}
	r := &reference{variable: v, offsets: []int32{0}}
	first, stride := []int32{v.First}, 1
	for k, e := range slices.Backward(subscripts) {
		sub := subscript{start: tape.Num(1), count: dims[k], most: float64(dims[k] - 1)}
		if e != nil {
			var err error
			if sub, err = c.subscript(e, d, use != onLeft); err != nil {
				return nil, err
			}
		}
		if sub.random != nil {
			if err := c.confine(&sub, dims[k], d); err != nil {
				return nil, err
			}
			r.random = slices.Insert(r.random, 0, randomIndex{sub.random, sub.count, stride})
			first, r.extents = advance(first, sub.start, stride), slices.Insert(r.extents, 0, 1)
		} else {
			if err := checkRange(ref, k, sub, v, dims[k], d); err != nil {
				return nil, err
			}
			if err := checkSize(ref, sub.count, len(r.offsets)); err != nil {
				return nil, err
			}
			if sub.steps == nil {
				sub.steps = tape.Sequence(0, sub.count)
			}
			r.extents = slices.Insert(r.extents, 0, sub.count)
			first, r.offsets = advance(first, sub.start, stride), outer(sub.steps, stride, r.offsets)
			r.dims = append(tensor.ShapeOf(len(sub.steps)), r.dims...)
		}
		stride *= dims[k]
	}
	r.first = first
	if use == asNumber || use == asIndex {
		return r, c.checkDefined(ref, r, d)
	}
	return r, nil
}

func advance(first []int32, start *tape.Value, stride int) []int32 {
	out := make([]int32, max(len(first), start.Len()))
	for row := range out {
		out[row] = entry(first, int32(row)) + int32(start.At(row)-1)*int32(stride)
	}
	return out
}

func (c *compiler) subscript(written syntax.Expr, d *domain, mayBeRandom bool) (subscript, error) {
	e := c.reading(written)
	if r, ok := e.(*syntax.Range); ok {
		from, count, err := c.slice(r, d)
		if err == nil {
			c.noteRange(written, float64(d.n*count), from.Sum(d.n).At(0)*float64(count)+float64(d.n*count*(count-1)/2))
		}
		return subscript{start: from, count: count, most: float64(count - 1)}, err
	}
	t, err := c.term(e, d, asIndex)
	if err != nil {
		return subscript{}, err
	}
	if t = flattened(t); mayBeRandom && len(t.dims) == 0 {
		fixed, err := c.fixedRows(t, d)
		if err == nil {
			err = splitBy(d.n, fixed)
		}
		// In k[i] <- q[k[i-1]] each split fixes one more row. The rest can wait: a
		// random index that turns out constant is folded like anything else.
		const mostSplits = 16
		if _, mixed := errors.AsType[*split](err); mixed && d.splits >= mostSplits {
			return subscript{random: t}, nil
		}
		if err != nil || !fixed(0) {
			return subscript{random: t}, err
		}
	}
	index, err := c.evaluate(t, e, d, "this index")
	if err != nil {
		return subscript{}, err
	}
	size := index.Size()
	if index.V, err = wholeNumbers(index.V, e, d, size); err != nil {
		return subscript{}, err
	}
	sub := subscript{start: index.Element(0), count: size}
	if r, ok := unwrap(written).(*syntax.Range); ok {
		c.noteRange(r, float64(d.n*size), index.Sum().Sum(d.n).At(0))
	}
	if size == 1 {
		return sub, nil
	}
	steps := tensor.Zip((*tape.Value).Sub, index, tensor.Scalar(sub.start))
	stepsOf := func(row int) []int32 {
		out := make([]int32, size)
		for k := range out {
			out[k] = int32(max(min(steps.V.At(row%steps.N*size+k), math.MaxInt32), math.MinInt32))
		}
		return out
	}
	if err := splitBy(steps.N, func(row int) string { return fmt.Sprint(stepsOf(row)) }); err != nil {
		return sub, err
	}
	sub.steps = stepsOf(0)
	sub.least, sub.most = float64(slices.Min(sub.steps)), float64(slices.Max(sub.steps))
	return sub, nil
}

// slice evaluates a range that must have the same length, not zero, in every instance.
func (c *compiler) slice(r *syntax.Range, d *domain) (from *tape.Value, count int, err error) {
	from, to, err := c.ends(r, d, "the end of a range")
	if err != nil {
		return nil, 0, err
	}
	length := to.Sub(from).Plus(1)
	if total := length.Max(tape.Num(0)).Sum(length.Len()).At(0); !(total <= MostElements) {
		return nil, 0, tooLarge(r, total)
	}
	if err := splitBy(length.Len(), length.At); err != nil {
		return nil, 0, err
	}
	if length.At(0) < 1 {
		return nil, 0, source.Errorf(r.Pos, "%s is the empty range %g:%g%s", r, from.At(0), to.At(0), d.when(0)).
			Hintf("only a loop may be empty; write that case as a statement of its own")
	}
	return from, int(length.At(0)), nil
}

func checkRange(ref *syntax.Ref, k int, sub subscript, v *Variable, extent int, d *domain) error {
	if sub.count == 0 {
		return source.Errorf(ref.Pos, "%s has no elements", v.Name).Hintf("check %s", v.origin())
	}
	if span := sub.start.Span(); span.Low+sub.least >= 1 && sub.highest() <= float64(extent) {
		return nil
	}
	for row := range sub.start.Len() {
		low, high := sub.start.At(row)+sub.least, sub.start.At(row)+sub.most
		if low < 1 {
			return source.Errorf(ref.Pos, "index %d of %s is %g%s, but indices start at 1", k+1, ref, low, d.when(row)).
				Hintf("check the loop's bounds; if %s counts from 0, add 1 to it", ref.Subscripts[k])
		}
		if high > float64(extent) {
			return source.Errorf(ref.Pos, "index %d of %s is %g%s, but the indices of %s run from 1 to %d", k+1, ref, high, d.when(row), v.Name, extent).
				Hintf("check the loop's bounds and the index against %s", v.origin())
		}
	}
	return nil
}

// checkDefined finds elements that are read but are neither data nor nodes.
// A random index may have holes among its choices.
func (c *compiler) checkDefined(ref *syntax.Ref, r *reference, d *domain) error {
	size := len(r.offsets)
	for _, index := range r.random {
		size *= index.extent
	}
	if err := checkSize(ref, len(r.first), size); err != nil || r.variable.complete || len(r.random) > 0 {
		return err
	}
	for row, first := range r.first {
		for _, offset := range r.offsets {
			if element := first + offset; !c.Defined(element) {
				name := c.ElementName(element)
				if r.variable.data != nil {
					return source.Errorf(ref.Pos, "%s is read%s, but it is NA in %s and has no distribution", name, d.when(row), r.variable.origin()).
						Hintf("fill it in, leave that case out, or give it a distribution so that it is imputed")
				}
				return source.Errorf(ref.Pos, "%s is read%s, but no statement defines it", name, d.when(row)).Hintf("check the ranges that define %s", ref.Name)
			}
		}
	}
	return nil
}

// origin says what decided the size of v.
func (v *Variable) origin() string {
	switch {
	case v.data != nil && v.data.Pos.File != "":
		return fmt.Sprint("the data at ", v.data.Pos)
	case v.data != nil:
		return "the data"
	case v.declared != nil:
		return fmt.Sprint("the declaration at ", v.declared.Pos)
	}
	return fmt.Sprint("the definition at ", v.statements[0].left.Pos)
}

func indices(n int) string {
	if n == 1 {
		return "1 index"
	}
	return fmt.Sprint(n, " indices")
}
