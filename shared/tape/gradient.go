package tape

import (
	"math"
	"slices"

	"github.com/mixwell/mixwell/shared/lanes"
)

// Gradient differentiates the single element y with respect to each row of x, in
// reverse mode. Steps, comparisons and indices count as flat. It returns nil if y
// depends on x through a loop, or through a routine that has no adjoint.
func Gradient(y *Value, x *Array) *Value {
	order := postorder([]*Value{y}, nil)
	b := backward{smooth: map[*Value]bool{}, owed: map[*Value]*adjoint{y: {whole: Num(1)}}}
	for _, v := range order {
		b.smooth[v] = v.array == x
		for k, a := range v.args {
			b.smooth[v] = b.smooth[v] || b.smooth[a] && v.variesWith(k)
		}
	}
	// Every read of x is the same rows, so they share one account.
	result := &adjoint{}
	for _, v := range order {
		if v.array == x && v != y {
			b.owed[v] = result
		}
	}
	if y.array == x {
		return Num(1)
	}
	for _, v := range slices.Backward(order) {
		if owed := b.owed[v]; owed != nil && b.smooth[v] && v.array != x && !b.pass(v, owed.value(v.n)) {
			return nil
		}
	}
	return result.value(x.n)
}

// variesWith reports whether v has a slope in its argument k.
func (v *Value) variesWith(k int) bool {
	switch v.kind {
	case pick, sumAt:
		return k == 0
	case elementwise:
		flat := []lanes.Op{lanes.Floor, lanes.Less, lanes.LessEq, lanes.Equal, lanes.Uniform}
		return !slices.Contains(flat, v.op) && (v.op != lanes.Select || k > 0)
	}
	return true
}

// adjoint gathers the derivative of the result with respect to one value.
type adjoint struct {
	whole *Value
	// Short parts are scattered together, so that many cost no more than their lengths.
	parts   []*Value
	lengths []int
	into    []int32
}

func (a *adjoint) value(n int) *Value {
	total := plus(a.whole, Num(0))
	if len(a.parts) > 0 {
		total = total.Add(Concat(a.parts, a.lengths).SumBy(a.into, n))
	}
	return total
}

type backward struct {
	smooth map[*Value]bool
	owed   map[*Value]*adjoint
}

func (b backward) account(v *Value) *adjoint {
	if b.owed[v] == nil {
		b.owed[v] = &adjoint{}
	}
	return b.owed[v]
}

func (b backward) add(v, derivative *Value) {
	a := b.account(v)
	a.whole = plus(a.whole, derivative)
}

// scatter adds element i of derivative to element into[i] of v's adjoint.
func (b backward) scatter(v, derivative *Value, into []int32) {
	if 2*len(into) > v.n {
		b.add(v, derivative.TotalBy(into, v.n))
		return
	}
	a := b.account(v)
	a.parts, a.lengths, a.into = append(a.parts, derivative), append(a.lengths, len(into)), append(a.into, into...)
}

// pass hands v's adjoint d on to its arguments.
func (b backward) pass(v, d *Value) bool {
	if d.Is(0) {
		return true
	}
	if v.kind == gather {
		b.passGather(v, d)
		return true
	}
	for k, a := range v.args {
		if !b.smooth[a] || !v.variesWith(k) {
			continue
		}
		derivative := v.pullBack(k, d)
		if derivative == nil {
			return false
		}
		if a.n == 1 && (v.kind == elementwise || v.kind == scalarwise) {
			derivative = derivative.Total(v.n)
		}
		b.add(a, derivative)
	}
	return true
}

func (b backward) passGather(v, d *Value) {
	if len(v.args) == 1 {
		b.scatter(v.args[0], d, v.index)
		return
	}
	from, into := make([][]int32, len(v.args)), make([][]int32, len(v.args))
	starts := newLocator(v.args)
	for i, at := range v.index {
		p := starts.find(at)
		from[p.Column], into[p.Column] = append(from[p.Column], int32(i)), append(into[p.Column], p.Element)
	}
	for k, a := range v.args {
		if b.smooth[a] && len(from[k]) > 0 {
			b.scatter(a, d.Gather(from[k]), into[k])
		}
	}
}

// pullBack is d times the derivative of v in its argument k, or nil if there is none.
func (v *Value) pullBack(k int, d *Value) *Value {
	x := v.args[0]
	switch v.kind {
	case elementwise:
		return v.pullBackOp(k, d)
	case scalarwise:
		return d.MulZero(v.slopeOfFunction(k))
	case sum:
		return d
	case sumLog:
		return d.Div(x)
	case sumLog1p:
		return d.Div(x.Plus(1))
	case sumBy:
		return d.Gather(v.index)
	case pick:
		return d.SumAt(v.n, v.args[1], x.n)
	case sumAt:
		return Pick(d, v.n, v.args[1])
	case dot:
		return dotDown(v.floats, v.n, x.n, d)
	case routine:
		if v.routine.Adjoint != nil {
			return v.routine.Adjoint(v, d, v.args, k)
		}
	}
	return nil
}

// over is d / x, but zero where d is: a branch that was not taken may have a pole.
func over(d, x *Value) *Value { return d.Select(d.Div(x), Num(0)) }

func (v *Value) pullBackOp(k int, d *Value) *Value {
	x, zero := v.args[0], Num(0)
	switch v.op {
	case lanes.Neg:
		return d.Neg()
	case lanes.Sub:
		return d.Times(float64(1 - 2*k))
	case lanes.Mul, lanes.MulZero, lanes.MulAdd:
		switch {
		case k == 2:
			return d
		case x == v.args[1] && k == 0:
			return d.Times(2).Mul(x)
		case x == v.args[1]:
			return zero
		case v.op != lanes.MulZero && (v.args[1-k].span.Finite() || d.n == 1):
			return d.Mul(v.args[1-k])
		}
		return d.MulZero(v.args[1-k])
	case lanes.Div:
		if k == 0 {
			return over(d, v.args[1])
		}
		return over(d, v.args[1]).MulZero(v).Neg()
	case lanes.Abs:
		return x.Less(zero).Select(d.Neg(), d)
	case lanes.Sqrt:
		return over(d, v.Times(2))
	case lanes.Min, lanes.Max:
		if k == 0 {
			return x.Equal(v).Select(d, zero)
		}
		return x.Equal(v).Select(zero, d)
	case lanes.Select:
		if k == 1 {
			return x.Select(d, zero)
		}
		return x.Select(zero, d)
	case lanes.Exp:
		return d.MulZero(v)
	case lanes.Expm1:
		return d.MulZero(v.Plus(1))
	case lanes.Log:
		return over(d, x)
	case lanes.Log1p:
		return over(d, x.Plus(1))
	case lanes.Softplus:
		return d.Mul(x.Logistic())
	case lanes.Logistic:
		return d.Mul(v.Sub(v.Square()))
	case lanes.Lgamma:
		return d.MulZero(x.digamma())
	case lanes.LogPhi:
		return d.MulZero(x.Square().MulAdd(Num(-0.5), Num(-halfLogTwoPi)).Sub(v).Exp())
	case lanes.NormalQuantile:
		return d.MulZero(v.Square().MulAdd(Num(0.5), Num(halfLogTwoPi)).Exp())
	}
	return d
}

const halfLogTwoPi = 0.91893853320467274178

// digamma is good to 1e-7, by four steps of its recurrence and its asymptotic series.
func (v *Value) digamma() *Value {
	// 1/x + 1/(x+1) + 1/(x+2) + 1/(x+3), over one denominator.
	outer := v.Mul(v.Plus(3))
	steps := v.MulAdd(Num(2), Num(3)).Mul(outer.MulAdd(Num(2), Num(2))).Div(outer.Mul(outer.Plus(2)))
	y := v.Plus(3.5)
	w := y.Square().Inverse()
	series := w.MulAdd(Num(31.0/8064), Num(-7.0/960)).MulAdd(w, Num(1.0/24)).MulAdd(w, y.Log())
	return series.Sub(v.Less(Num(1e60)).Select(steps, Num(0)))
}

// slopeOfFunction takes a central difference of the functions done in Go, which
// are too many and too rare for each to have a derivative of its own.
func (v *Value) slopeOfFunction(k int) *Value {
	x := v.args[k]
	step := x.Abs().MulAdd(Num(1e-6), Num(math.SmallestNonzeroFloat64)).Add(x.Not().Times(1e-8))
	at := func(x *Value) *Value {
		args := slices.Clone(v.args)
		args[k] = x
		return v.function.Apply(args...)
	}
	slope := at(x.Add(step)).Sub(at(x.Sub(step))).Div(step.Times(2))
	return slope.IsFinite().Select(slope, Num(0))
}
