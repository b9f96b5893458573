// Package tensor gives columns the shapes of the model language: a [T] is a
// scalar, vector or array for each instance of a batch.
package tensor

import (
	"fmt"
	"math"
	"strings"

	"github.com/mixwell/mixwell/shared/tape"
)

// T holds N arrays of one shape, one after another, each with its last index
// running fastest. N is 1 if all the instances of a batch share one array.
type T struct {
	V    *tape.Value
	N    int
	Dims Shape
}

// Shape is the extents of an array, without those that are 1. A scalar has none.
type Shape []int

// ShapeOf drops the extents that are 1.
func ShapeOf(extents ...int) Shape {
	var s Shape
	for _, d := range extents {
		if d != 1 {
			s = append(s, d)
		}
	}
	return s
}

// Size is the number of elements.
func (s Shape) Size() int {
	size := 1
	for _, d := range s {
		size *= d
	}
	return size
}

// Order is d for a d by d matrix, and 0 for any other shape.
func (s Shape) Order() int {
	switch {
	case len(s) == 0:
		return 1
	case len(s) == 2 && s[0] == s[1]:
		return s[0]
	}
	return 0
}

func (s Shape) String() string {
	extents := strings.ReplaceAll(strings.Trim(fmt.Sprint([]int(s)), "[]"), " ", " x ")
	switch len(s) {
	case 0:
		return "a scalar"
	case 1:
		return "a vector of " + extents
	case 2:
		return "a " + extents + " matrix"
	}
	return "a " + extents + " array"
}

// Scalar takes each element of v for an instance.
func Scalar(v *tape.Value) T { return T{V: v, N: v.Len()} }

// Size is the number of elements in one instance.
func (t T) Size() int { return t.Dims.Size() }

// With returns a tensor laid out as t is, with the elements v.
func (t T) With(v *tape.Value) T { return T{v, t.N, t.Dims} }

// Instances is the number of instances that ts have together.
func Instances(ts ...T) int {
	n := 1
	for _, t := range ts {
		n = max(n, t.N)
	}
	return n
}

// Spread returns t's elements for n instances of the given size, repeating a
// shared array or a scalar as needed.
func (t T) Spread(n, size int) *tape.Value {
	own := t.Size()
	if t.V.Len() == 1 || t.N == n && own == size {
		return t.V
	}
	index := make([]int32, 0, n*size)
	for i := range n {
		for k := range size {
			index = append(index, int32(i%t.N*own+k%own))
		}
	}
	return t.V.Gather(index)
}

// Map applies f element by element to tensors that have one shape or are scalars.
func Map(f func(...*tape.Value) *tape.Value, args ...T) T {
	out := T{N: Instances(args...)}
	for _, a := range args {
		if len(a.Dims) > 0 {
			out.Dims = a.Dims
		}
	}
	values := make([]*tape.Value, len(args))
	for k, a := range args {
		values[k] = a.Spread(out.N, out.Size())
	}
	out.V = f(values...)
	return out
}

// Zip is Map for a method of two values, such as (*tape.Value).Add.
func Zip(f func(a, b *tape.Value) *tape.Value, a, b T) T {
	return Map(func(v ...*tape.Value) *tape.Value { return f(v[0], v[1]) }, a, b)
}

// Take returns the elements at offsets within each instance, in the given shape.
func (t T) Take(offsets []int32, dims Shape) T {
	size := int32(t.Size())
	index := make([]int32, 0, t.N*len(offsets))
	for i := range int32(t.N) {
		for _, at := range offsets {
			index = append(index, i*size+at)
		}
	}
	return T{t.V.Gather(index), t.N, dims}
}

// Part returns n elements of each instance, from first on, as a vector.
func (t T) Part(first, n int) T { return t.Take(tape.Sequence(first, n), ShapeOf(n)) }

// Element returns element k of each instance.
func (t T) Element(k int) *tape.Value { return t.Part(k, 1).V }

// Pick returns the element of each instance at a position, from 0, that may
// differ between lanes. The position must be in range, or NaN.
func (t T) Pick(position *tape.Value) *tape.Value {
	starts := make([]float64, t.N)
	for i := range starts {
		starts[i] = float64(i * t.Size())
	}
	return tape.Pick(t.V, t.N*t.Size(), position.Add(tape.Floats(starts)))
}

// Join lays the elements of ts end to end within each instance.
func Join(ts ...T) T {
	n := Instances(ts...)
	columns := make([]*tape.Value, len(ts))
	var places []tape.Place
	for i := range n {
		for k, t := range ts {
			columns[k] = t.V
			for at := range t.Size() {
				places = append(places, tape.Place{Column: int32(k), Element: int32(i%t.N*t.Size() + at)})
			}
		}
	}
	return T{tape.Assemble(columns, places), n, ShapeOf(len(places) / n)}
}

// Counting returns the shared vector first, first+1, ... of n elements.
func Counting(first float64, n int) T {
	values := make([]float64, n)
	for i := range values {
		values[i] = first + float64(i)
	}
	return T{tape.Floats(values), 1, ShapeOf(n)}
}

// Sum adds up each instance.
func (t T) Sum() *tape.Value { return sumRuns(t.V, t.N, t.Size()) }

// sumRuns adds up each of n runs of size elements.
func sumRuns(v *tape.Value, n, size int) *tape.Value {
	if v.Len() == 1 {
		return v.Times(float64(size))
	}
	into := make([]int32, n*size)
	for i := range into {
		into[i] = int32(i / size)
	}
	return v.SumBy(into, n)
}

// Reduce combines the elements of each instance with an associative f, by halves.
func (t T) Reduce(f func(a, b *tape.Value) *tape.Value) *tape.Value {
	size := t.Size()
	if size == 1 {
		return t.V
	}
	half := size / 2
	left := t.Part(0, half)
	v := left.With(f(left.V, t.Part(half, half).V)).Reduce(f)
	if size%2 == 1 {
		v = f(v, t.Element(size-1))
	}
	return v
}

// All is 1 for the instances in which a condition holds of every element.
func (t T) All() *tape.Value { return t.Reduce((*tape.Value).And) }

// Increasing is 1 for the instances in which each element is below the next.
func (t T) Increasing() *tape.Value {
	last := t.Size() - 1
	if last == 0 {
		return tape.Num(1)
	}
	return Zip((*tape.Value).Less, t.Part(0, last), t.Part(1, last)).All()
}

// At is Pick for an index from 1 that a user gives. It is NaN where the index
// names no element.
func (t T) At(index *tape.Value) *tape.Value { return t.Pick(Position(index, t.Size())) }

// Position turns an index from 1 into a position from 0, or into NaN if it is
// not a whole number up to extent.
func Position(index *tape.Value, extent int) *tape.Value {
	valid := index.IsWhole().And(tape.Num(1).LessEq(index)).And(index.LessEq(tape.Num(float64(extent))))
	return valid.Select(index.Plus(-1), tape.Num(math.NaN())).Within(tape.Span{High: float64(extent - 1), Whole: true})
}

// Instance returns the elements of instance i, or nil if t is not a constant.
func (t T) Instance(i int) []float64 {
	if !t.V.IsConstant() {
		return nil
	}
	values := make([]float64, t.Size())
	for k := range values {
		values[k] = t.V.At(i%t.N*len(values) + k)
	}
	return values
}
