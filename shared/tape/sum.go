package tape

import "github.com/mixwell/mixwell/shared/lanes"

// Sum adds up the n elements of v.
func (v *Value) Sum(n int) *Value {
	switch {
	case v.n == 1:
		return v.Times(float64(n))
	case v.IsConstant():
		total := 0.0
		for _, x := range v.floats {
			total += x
		}
		return Num(total)
	}
	return &Value{kind: sum, n: 1, args: []*Value{v}, span: v.span.sumOf(n)}
}

// SumBy returns n sums, adding element i of v to sum into[i]. It keeps into.
func (v *Value) SumBy(into []int32, n int) *Value {
	switch {
	case n == 1:
		return v.Sum(len(into))
	case n == len(into) && contiguous(into):
		return v
	case v.IsConstant():
		sums := make([]float64, n)
		for i, at := range into {
			sums[at] += v.At(i)
		}
		return Floats(sums)
	case v.n == 1:
		return Num(1).SumBy(into, n).MulZero(v)
	case v.repeats && v.args[0].n == n && sameIndex(v.index, into):
		return Num(1).SumBy(into, n).Mul(v.args[0])
	}
	return &Value{kind: sumBy, n: n, args: []*Value{v}, index: into, span: v.span.sumOf(len(into))}
}

// SumAt is the reverse of Pick. It returns size sums, each lane adding each of
// the n elements of v to the sum that its own position names.
func (v *Value) SumAt(n int, position *Value, size int) *Value {
	return folded(&Value{kind: sumAt, n: size, args: []*Value{v.full(n), position.full(n)}, span: v.span.sumOf(n)})
}

// Dot returns the product of a constant matrix, of the given shape and stored by
// rows, with the column v.
func Dot(matrix *Value, rows, columns int, v *Value) *Value {
	matrix = matrix.full(rows * columns)
	if !v.IsConstant() {
		return &Value{kind: dot, n: rows, floats: matrix.floats, args: []*Value{v.full(columns)}, span: anything}
	}
	out := make([]float64, rows)
	for i := range out {
		for k, x := range matrix.floats[i*columns:][:columns] {
			out[i] += float64(x * v.At(k))
		}
	}
	return Floats(out)
}

// TotalBy is SumBy for log densities, where the order of the arithmetic is of no
// concern. It takes the sum inside v as far as it can, so that terms and factors
// that are the same for many elements cost one operation, and constants none.
func (v *Value) TotalBy(into []int32, n int) *Value {
	if n == len(into) && contiguous(into) {
		return v
	}
	t := totaller{into: into, n: n, total: Num(0), rest: Num(0)}
	t.add(Num(1), v, 0)
	return t.total.Add(t.rest.SumBy(into, n))
}

// Total is TotalBy into one sum, of n elements.
func (v *Value) Total(n int) *Value { return v.TotalBy(make([]int32, n), 1) }

type totaller struct {
	into  []int32
	n     int
	total *Value // sums so far
	rest  *Value // elements yet to be scattered into sums, which is best done once
}

// add adds v, times a factor for each sum.
func (t *totaller) add(factor, v *Value, depth int) {
	const deepest = 24 // values are shared, so an unbounded walk could be exponential
	if v.kind == elementwise && v.n > 1 && depth < deepest && t.descend(factor, v, depth+1) {
		return
	}
	switch {
	case t.n == 1 && v.repeats:
		counts := Num(1).SumBy(v.index, v.args[0].n)
		t.total = t.total.Add(factor.Mul(counts.Mul(v.args[0]).Total(v.args[0].n)))
	case t.n == 1 || v.n == 1 || v.IsConstant() || factor.n > 1 || t.perSum(v) != nil:
		t.total = t.total.Add(factor.Mul(v.SumBy(t.into, t.n)))
	default:
		t.rest = t.rest.Add(factor.Mul(v))
	}
}

// perSum returns v's value for each sum, if it has just one.
func (t *totaller) perSum(v *Value) *Value {
	if v.n == 1 {
		return v
	}
	if v.repeats && v.args[0].n == t.n && sameIndex(v.index, t.into) {
		return v.args[0]
	}
	return nil
}

func (t *totaller) descend(factor, v *Value, depth int) bool {
	a := v.args[0]
	switch v.op {
	case lanes.Neg:
		t.add(factor.Neg(), a, depth)
	case lanes.Add:
		t.add(factor, a, depth)
		t.add(factor, v.args[1], depth+1)
	case lanes.Sub:
		t.add(factor, a, depth)
		t.add(factor.Neg(), v.args[1], depth+1)
	case lanes.Mul, lanes.MulZero:
		return t.product(factor, v.op, a, v.args[1], depth) || t.product(factor, v.op, v.args[1], a, depth)
	case lanes.Softplus:
		if t.n > 1 || v.n < worthCompounding {
			return false
		}
		t.add(factor, a.Max(Num(0)), depth)
		t.add(factor, a.Abs().Neg().Exp().Log1p(), 0)
	case lanes.Log1p:
		if t.n > 1 || v.n < worthCompounding || a.span.Low < 0 {
			return false
		}
		t.total = t.total.Add(factor.Mul(&Value{kind: sumLog1p, n: 1, args: []*Value{a}, span: anything}))
	default:
		return false
	}
	return true
}

// worthCompounding is the length from which one logarithm of a product beats a
// sum of logarithms.
const worthCompounding = 16

// product takes a out of the sum of a*b, if it can.
func (t *totaller) product(factor *Value, op lanes.Op, a, b *Value, depth int) bool {
	if b.IsConstant() && (b.span.Low >= 0 || b.span.High <= 0) && t.n == 1 && a.repeats {
		weights := b.SumBy(a.index, a.args[0].n)
		t.total = t.total.Add(factor.Mul(apply(op, weights, a.args[0]).Total(a.args[0].n)))
		return true
	}
	if a = t.perSum(a); a == nil {
		return false
	}
	if op == lanes.Mul && a.IsConstant() && a.span.Finite() {
		t.add(factor.Mul(a), b, depth)
	} else {
		// The factor may be infinite, so b's terms must cancel before they meet it.
		inner := totaller{into: t.into, n: t.n, total: Num(0), rest: Num(0)}
		inner.add(Num(1), b, depth)
		t.total = t.total.Add(apply(op, factor.Mul(a), inner.total.Add(inner.rest.SumBy(t.into, t.n))))
	}
	return true
}
