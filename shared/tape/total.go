package tape

import "github.com/mixwell/mixwell/shared/lanes"

// Totals adds up terms of a log density, where the order of the arithmetic is of
// no concern and NaN is as good as an infinity. It takes each sum inside its
// terms as far as it can, so that what many elements share costs one operation,
// and what is constant costs none.
type Totals struct {
	// Smooth keeps each logarithm to itself, which is the cheaper form to differentiate.
	Smooth bool

	n    int
	sums combination
}

// NewTotals returns n sums of nothing.
func NewTotals(n int) *Totals { return &Totals{n: n} }

// Add adds element i of v to sum into[i]. It keeps into.
func (t *Totals) Add(v *Value, into []int32) {
	a := addition{Totals: t, into: into, oneEach: t.n == len(into) && contiguous(into)}
	a.add(Num(1), v, 0)
	if len(a.rest.terms) > 0 {
		t.sums.add(Num(1), a.rest.value().SumBy(into, t.n))
	}
}

// Value returns the sums.
func (t *Totals) Value() *Value { return t.sums.value() }

// TotalBy is SumBy in the manner of [Totals].
func (v *Value) TotalBy(into []int32, n int) *Value {
	t := NewTotals(n)
	t.Add(v, into)
	return t.Value()
}

// Total is TotalBy into one sum, of n elements.
func (v *Value) Total(n int) *Value { return v.TotalBy(make([]int32, n), 1) }

// combination is a sum of columns times factors, kept apart by cost.
type combination struct {
	constant, shared *Value
	terms            [][2]*Value
}

func plus(total, v *Value) *Value {
	if total == nil {
		return v
	}
	return total.Add(v)
}

func (c *combination) add(factor, v *Value) {
	switch {
	case factor.IsConstant() && v.IsConstant():
		c.constant = plus(c.constant, factor.Mul(v))
	case v.Is(0):
	case factor.n == 1 && v.n == 1 && c.shared == nil:
		c.shared = factor.Mul(v)
	case factor.n == 1 && v.n == 1:
		c.shared = factor.MulAdd(v, c.shared)
	default:
		c.terms = append(c.terms, [2]*Value{factor, v})
	}
}

func (c *combination) value() *Value {
	total := plus(c.constant, plus(c.shared, Num(0)))
	for _, term := range c.terms {
		total = term[0].MulAdd(term[1], total)
	}
	return total
}

// addition is one column on its way into the totals.
type addition struct {
	*Totals
	into    []int32
	oneEach bool        // each sum gets one element, its own
	rest    combination // elements to be scattered into the sums, which is best done once
}

// add adds v, times a factor for each sum.
func (a *addition) add(factor, v *Value, depth int) {
	const deepest = 24 // values are shared, so an unbounded walk could be exponential
	if v.kind == elementwise && v.n > 1 && depth < deepest && a.descend(factor, v, depth+1) || a.collapse(factor, v) {
		return
	}
	switch {
	case a.n == 1 && v.repeats:
		counts := Num(1).SumBy(v.index, v.args[0].n)
		a.sums.add(factor, counts.Mul(v.args[0]).Total(v.args[0].n))
	case a.n == 1 || a.oneEach || v.IsConstant() || factor.n > 1 || a.perSum(v) != nil:
		a.sums.add(factor, v.SumBy(a.into, a.n))
	default:
		a.rest.add(factor, v)
	}
}

// perSum returns v's value for each sum, if the sum's elements share it.
func (a *addition) perSum(v *Value) *Value {
	if v.n == 1 {
		return v
	}
	if v.repeats && v.args[0].n == a.n && sameIndex(v.index, a.into) {
		return v.args[0]
	}
	return nil
}

func (a *addition) descend(factor, v *Value, depth int) bool {
	x := v.args[0]
	// From this length, one logarithm of a product beats a sum of logarithms.
	compounds := a.n == 1 && v.n >= 16 && !a.Smooth
	switch {
	case v.op == lanes.Neg:
		a.add(factor.Neg(), x, depth)
	case v.op == lanes.Add:
		a.add(factor, x, depth)
		a.add(factor, v.args[1], depth+1)
	case v.op == lanes.Sub:
		a.add(factor, x, depth)
		a.add(factor.Neg(), v.args[1], depth+1)
	case v.op == lanes.Mul || v.op == lanes.MulZero:
		return a.product(factor, v.op, x, v.args[1], depth) || a.product(factor, v.op, v.args[1], x, depth)
	case v.op == lanes.Softplus && compounds:
		a.sums.add(factor, x.Max(Num(0)).Sum(v.n))
		a.add(factor, x.Abs().Neg().Exp().Log1p(), 0)
	case v.op == lanes.Log1p && compounds && x.span.Low >= 0:
		a.sums.add(factor, &Value{kind: sumLog1p, n: 1, args: []*Value{x}, span: anything})
	case v.op == lanes.Log && compounds && x.span.Low >= 0 && x.span.High <= 1:
		a.sums.add(factor, &Value{kind: sumLog, n: 1, args: []*Value{x}, span: anything})
	default:
		return false
	}
	return true
}

// product takes x out of the sum of x*y, if it can.
func (a *addition) product(factor *Value, op lanes.Op, x, y *Value, depth int) bool {
	if a.n == 1 && x.repeats && y.IsConstant() && (y.span.Low >= 0 || y.span.High <= 0) {
		a.sums.add(factor, apply(op, y.SumBy(x.index, x.args[0].n), x.args[0]).Total(x.args[0].n))
		return true
	}
	if x = a.perSum(x); x == nil {
		return false
	}
	if op == lanes.Mul && x.n == 1 {
		a.add(factor.Mul(x), y, depth)
		return true
	}
	// Zero must still win against an infinite x, so y's terms are added up first.
	inner := &Totals{Smooth: a.Smooth, n: a.n}
	inner.Add(y, a.into)
	a.sums.add(factor, apply(op, x, inner.Value()))
	return true
}
