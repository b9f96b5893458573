package tape

import (
	"math"

	"github.com/mixwell/mixwell/shared/lanes"
)

// Plus returns v + x.
func (v *Value) Plus(x float64) *Value { return v.Add(Num(x)) }

// Times returns v * x.
func (v *Value) Times(x float64) *Value { return Num(x).Mul(v) }

// Square returns v * v.
func (v *Value) Square() *Value { return v.Mul(v) }

// Inverse returns 1 / v.
func (v *Value) Inverse() *Value { return Num(1).Div(v) }

// And is 1 where the conditions v and w both hold.
func (v *Value) And(w *Value) *Value { return v.Mul(w) }

// Or is 1 where either of the conditions v and w holds.
func (v *Value) Or(w *Value) *Value { return v.Max(w) }

// Not is 1 where v is 0, and 0 elsewhere.
func (v *Value) Not() *Value { return v.Equal(Num(0)) }

// IsWhole is 1 where v is an integer.
func (v *Value) IsWhole() *Value {
	if v.span.Whole {
		return Num(1)
	}
	return v.Floor().Equal(v)
}

// IsFinite is 1 where v is neither infinite nor NaN.
func (v *Value) IsFinite() *Value { return v.Sub(v).Equal(Num(0)) }

// Guard is the logarithm of a condition: 0 where it holds and -Inf elsewhere.
func (v *Value) Guard() *Value { return v.Select(Num(0), Num(math.Inf(-1))) }

// Round goes to the nearest integer, and up from a half.
func (v *Value) Round() *Value {
	if v.span.Whole {
		return v
	}
	down := v.Floor()
	return down.Add(Num(0.5).LessEq(v.Sub(down)))
}

// Pow returns v to the power w. Whole powers of whole numbers are exact up to
// 1e13, so they can serve as counts and indices.
func (v *Value) Pow(w *Value) *Value {
	if w.IsConstant() && w.n == 1 {
		if p := w.floats[0]; math.Abs(p) <= 16 && 2*p == math.Floor(2*p) {
			return v.smallPower(p)
		}
	}
	size := w.MulZero(v.Abs().Log()).Exp()
	size = v.IsWhole().And(w.IsWhole()).And(Num(0).LessEq(w)).Select(size.Round(), size)
	signed := w.IsWhole().Select(w.Times(0.5).IsWhole().Select(size, size.Neg()), Num(math.NaN()))
	return v.Less(Num(0)).Select(signed, size)
}

// smallPower takes p to be a multiple of a half.
func (v *Value) smallPower(p float64) *Value {
	switch {
	case p < 0:
		return v.smallPower(-p).Inverse()
	case p == 0:
		return Num(1)
	case p != math.Floor(p):
		return v.smallPower(p - 0.5).Mul(v.Sqrt())
	case int(p)%2 == 1:
		return v.smallPower(p - 1).Mul(v)
	}
	return v.smallPower(p / 2).Square()
}

// LogOdds returns x if v was built as x.Logistic(), and otherwise nil.
func (v *Value) LogOdds() *Value {
	return v.throughIndexing(func(p *Value) *Value { return p.argOf(lanes.Logistic) })
}

// Complement returns 1 - v, without cancellation if v is an inverse link.
func (v *Value) Complement() *Value {
	if q := v.throughIndexing(exactComplement); q != nil {
		return q
	}
	return Num(1).Sub(v)
}

// LogComplement returns log(1 - v).
func (v *Value) LogComplement() *Value {
	if q := v.throughIndexing(exactComplement); q != nil {
		return q.Log()
	}
	return v.Neg().Log1p()
}

func exactComplement(p *Value) *Value {
	if x := p.argOf(lanes.Logistic); x != nil {
		return x.Neg().Logistic()
	}
	if x := p.argOf(lanes.Exp); x != nil && x.argOf(lanes.LogPhi) != nil {
		return x.args[0].Neg().LogPhi().Exp()
	}
	if x := p.argOf(lanes.Neg); x != nil && x.argOf(lanes.Expm1) != nil {
		return x.args[0].Exp()
	}
	return nil
}

// throughIndexing applies an elementwise rewrite to v, or to what v is gathered
// from. Like the rewrite, it returns nil for no match.
func (v *Value) throughIndexing(rewrite func(*Value) *Value) *Value {
	if v.kind != gather || len(v.args) > 1 {
		return rewrite(v)
	}
	if inner := v.args[0].throughIndexing(rewrite); inner != nil {
		return inner.Gather(v.index)
	}
	return nil
}

// Log1mExp returns log(1 - exp(v)) for v <= 0.
func (v *Value) Log1mExp() *Value {
	return v.Less(Num(-math.Ln2)).Select(v.Exp().Neg().Log1p(), v.Expm1().Neg().Log())
}

// LogAdd returns log(exp(v) + exp(w)).
func (v *Value) LogAdd(w *Value) *Value {
	high := v.Max(w)
	return high.IsFinite().Select(high.Add(v.Min(w).Sub(high).Softplus()), high)
}
