package tape

import "github.com/mixwell/mixwell/shared/lanes"

// apply builds the primitive op over args.
func apply(op lanes.Op, args ...*Value) *Value {
	if allConstant(args) {
		return foldOp(op, args)
	}
	if v := simplify(op, args); v != nil {
		return v
	}
	if v := hoist(args, func(args []*Value) *Value { return apply(op, args...) }); v != nil {
		return v
	}
	return &Value{kind: elementwise, op: op, n: commonLen(args), args: args, span: spanOfOp(op, args)}
}

// Function is arithmetic done in Go, one lane at a time: the slow way, for
// functions too rare to deserve a primitive. Of must give the same bits on every
// processor, so it may not call math.Exp or math.Pow.
type Function struct {
	Of   func(args []float64) float64
	Span *Span // what is known of the result, if anything
}

// Apply returns f of args, element by element.
func (f *Function) Apply(args ...*Value) *Value {
	if allConstant(args) {
		return foldFunction(f, args)
	}
	if v := hoist(args, func(args []*Value) *Value { return f.Apply(args...) }); v != nil {
		return v
	}
	v := &Value{kind: scalarwise, function: f, n: commonLen(args), args: args, span: anything}
	if f.Span != nil {
		v.span = *f.Span
	}
	return v
}

// Neg returns -v.
func (v *Value) Neg() *Value { return apply(lanes.Neg, v) }

// Abs returns |v|.
func (v *Value) Abs() *Value { return apply(lanes.Abs, v) }

// Sqrt returns the square root of v.
func (v *Value) Sqrt() *Value { return apply(lanes.Sqrt, v) }

// Floor rounds v down.
func (v *Value) Floor() *Value { return apply(lanes.Floor, v) }

// Add returns v + w.
func (v *Value) Add(w *Value) *Value { return apply(lanes.Add, v, w) }

// Sub returns v - w.
func (v *Value) Sub(w *Value) *Value { return apply(lanes.Sub, v, w) }

// Mul returns v * w.
func (v *Value) Mul(w *Value) *Value { return apply(lanes.Mul, v, w) }

// MulZero returns v * w, taking zero times anything, even NaN, to be zero.
func (v *Value) MulZero(w *Value) *Value { return apply(lanes.MulZero, v, w) }

// MulAdd returns v*w + z.
func (v *Value) MulAdd(w, z *Value) *Value { return apply(lanes.MulAdd, v, w, z) }

// Div returns v / w.
func (v *Value) Div(w *Value) *Value { return apply(lanes.Div, v, w) }

// Min returns the smaller of v and w.
func (v *Value) Min(w *Value) *Value { return apply(lanes.Min, v, w) }

// Max returns the larger of v and w.
func (v *Value) Max(w *Value) *Value { return apply(lanes.Max, v, w) }

// Less is 1 where v < w, and 0 elsewhere.
func (v *Value) Less(w *Value) *Value { return apply(lanes.Less, v, w) }

// LessEq is 1 where v <= w, and 0 elsewhere.
func (v *Value) LessEq(w *Value) *Value { return apply(lanes.LessEq, v, w) }

// Equal is 1 where v == w, and 0 elsewhere.
func (v *Value) Equal(w *Value) *Value { return apply(lanes.Equal, v, w) }

// Select returns yes where v is not zero, and no where it is.
func (v *Value) Select(yes, no *Value) *Value { return apply(lanes.Select, v, yes, no) }

// Exp returns e to the v.
func (v *Value) Exp() *Value { return apply(lanes.Exp, v) }

// Expm1 returns exp(v) - 1.
func (v *Value) Expm1() *Value { return apply(lanes.Expm1, v) }

// Log returns the natural logarithm of v.
func (v *Value) Log() *Value { return apply(lanes.Log, v) }

// Log1p returns log(1 + v).
func (v *Value) Log1p() *Value { return apply(lanes.Log1p, v) }

// Softplus returns log(1 + exp(v)).
func (v *Value) Softplus() *Value { return apply(lanes.Softplus, v) }

// Logistic returns 1 / (1 + exp(-v)).
func (v *Value) Logistic() *Value { return apply(lanes.Logistic, v) }

// Lgamma returns the logarithm of the gamma function, for v > 0.
func (v *Value) Lgamma() *Value { return apply(lanes.Lgamma, v) }

// LogPhi is the logarithm of the standard normal distribution function.
func (v *Value) LogPhi() *Value { return apply(lanes.LogPhi, v) }

// NormalQuantile inverts the standard normal distribution function.
func (v *Value) NormalQuantile() *Value { return apply(lanes.NormalQuantile, v) }
