package tape

import (
	"math"
	"slices"

	"github.com/mixwell/mixwell/shared/lanes"
)

// Span is what is known in advance of the elements of a value, NaN aside.
type Span struct {
	Low, High float64
	Whole     bool // integers only
}

var (
	anything = Span{Low: math.Inf(-1), High: math.Inf(1)}
	truth    = Span{Low: 0, High: 1, Whole: true}
)

// Span bounds the elements of v.
func (v *Value) Span() Span { return v.span }

// IsEvent reports whether the elements can only be 0 or 1.
func (s Span) IsEvent() bool { return s.Whole && s.Low >= 0 && s.High <= 1 }

// Within returns v, with the caller's promise that its elements lie in s.
func (v *Value) Within(s Span) *Value {
	if v.kind == constant || v.kind == carried || s.Union(v.span) == s {
		return v
	}
	if v.repeats {
		return repeat(v.args[0].Within(s), v.index)
	}
	w := *v
	w.span = Span{max(s.Low, v.span.Low), min(s.High, v.span.High), s.Whole || v.span.Whole}
	return &w
}

// Union is the smallest span that holds s and t.
func (s Span) Union(t Span) Span {
	return Span{min(s.Low, t.Low), max(s.High, t.High), s.Whole && t.Whole}
}

// Finite reports whether no element can be infinite.
func (s Span) Finite() bool { return !math.IsInf(s.Low, 0) && !math.IsInf(s.High, 0) }

func (s Span) avoidsZero() bool { return s.Low > 0 || s.High < 0 }

func (s Span) negated() Span { return Span{-s.High, -s.Low, s.Whole} }

// between builds a span from bounds that may have come out as NaN.
func between(low, high float64, whole bool) Span {
	if math.IsNaN(low) {
		low = anything.Low
	}
	if math.IsNaN(high) {
		high = anything.High
	}
	return Span{low, high, whole}
}

func spanOf(values []float64) Span {
	s := Span{values[0], values[0], true}
	for _, x := range values {
		if x != x {
			return anything
		}
		if x < s.Low {
			s.Low = x
		} else if x > s.High {
			s.High = x
		}
		s.Whole = s.Whole && x == math.Floor(x)
	}
	return s
}

func (s Span) plus(t Span) Span { return between(s.Low+t.Low, s.High+t.High, s.Whole && t.Whole) }

func (s Span) times(t Span) Span {
	low, high := math.Inf(1), math.Inf(-1)
	for _, a := range [2]float64{s.Low, s.High} {
		for _, b := range [2]float64{t.Low, t.High} {
			product := 0.0
			if a != 0 && b != 0 {
				product = a * b
			}
			low, high = min(low, product), max(high, product)
		}
	}
	return Span{low, high, s.Whole && t.Whole}
}

// sumOf bounds a sum of up to n elements of s.
func (s Span) sumOf(n int) Span {
	if !s.Whole { // rounding could carry a sum past its exact bound
		return s.times(Span{0, math.Inf(1), false})
	}
	return s.times(Span{0, float64(n), true})
}

func spanOfOp(op lanes.Op, args []*Value) Span {
	a := args[0].span
	switch op {
	case lanes.Neg:
		return a.negated()
	case lanes.Abs:
		return Span{max(a.Low, -a.High, 0), max(a.High, -a.Low), a.Whole}
	case lanes.Floor:
		return Span{math.Floor(a.Low), math.Floor(a.High), true}
	case lanes.Sqrt, lanes.Softplus:
		return Span{0, math.Inf(1), false}
	case lanes.Exp:
		if a.High <= 0 {
			return Span{0, 1, false}
		}
		return Span{0, math.Inf(1), false}
	case lanes.Expm1:
		if a.High <= 0 {
			return Span{-1, 0, false}
		}
	case lanes.LogPhi:
		return Span{math.Inf(-1), 0, false}
	case lanes.Logistic, lanes.Uniform:
		return Span{0, 1, false}
	case lanes.Less, lanes.LessEq, lanes.Equal:
		return truth
	case lanes.Add:
		return a.plus(args[1].span)
	case lanes.Sub:
		return a.plus(args[1].span.negated())
	case lanes.Mul, lanes.MulZero:
		s := a.times(args[1].span)
		if args[0] == args[1] {
			s.Low = max(s.Low, 0)
		}
		return s
	case lanes.Min:
		b := args[1].span
		return Span{min(a.Low, b.Low), min(a.High, b.High), a.Whole && b.Whole}
	case lanes.Max:
		b := args[1].span
		return Span{max(a.Low, b.Low), max(a.High, b.High), a.Whole && b.Whole}
	case lanes.Select:
		return args[1].span.Union(args[2].span)
	}
	return anything
}

// mayBeNaN is false only for arithmetic on whole numbers that are read from memory.
func (v *Value) mayBeNaN() bool {
	for _, u := range postorder([]*Value{v}, func(u *Value) bool { return u.kind == gather && u.args[0].kind == read && len(u.args) == 1 }) {
		exact := u.kind == constant || u.kind == read || u.kind == gather || u.kind == elementwise &&
			slices.Contains([]lanes.Op{lanes.Add, lanes.Sub, lanes.Mul, lanes.Min, lanes.Max}, u.op)
		if !exact || !u.span.Whole || !u.span.Finite() {
			return true
		}
	}
	return false
}
