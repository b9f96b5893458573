package tape

import "github.com/mixwell/mixwell/shared/lanes"

// simplify returns a cheaper or more accurate form of op over args, or nil.
func simplify(op lanes.Op, args []*Value) *Value {
	switch len(args) {
	case 1:
		return simplifyUnary(op, args[0])
	case 2:
		return simplifyBinary(op, args[0], args[1])
	}
	a, b, c := args[0], args[1], args[2]
	switch {
	case op == lanes.MulAdd && (a.Is(1) || b.Is(1) || a.Is(-1) || c.Is(0) || a.IsConstant() && b.IsConstant()):
		return a.Mul(b).Add(c)
	case op == lanes.Select && (a.span.avoidsZero() || b == c):
		return b
	case op == lanes.Select && a.Is(0):
		return c
	case op == lanes.Select && a.span.IsEvent() && b.Is(1) && c.Is(0):
		return a
	case op == lanes.Select && b.kind == elementwise && c.argOf(b.op) != nil && len(b.args) == 1 && b.n == c.n && b.n >= a.n:
		return apply(b.op, a.Select(b.args[0], c.args[0]))
	}
	return nil
}

func simplifyUnary(op lanes.Op, a *Value) *Value {
	switch op {
	case lanes.Neg:
		return a.argOf(lanes.Neg)
	case lanes.Abs:
		if a.span.Low >= 0 {
			return a
		}
	case lanes.Floor:
		if a.span.Whole {
			return a
		}
	case lanes.Log:
		// A link followed by a density's logarithm stays finite far from the mode.
		if x := a.argOf(lanes.Logistic); x != nil {
			return x.Neg().Softplus().Neg()
		}
		return a.argOf(lanes.Exp)
	}
	return nil
}

func simplifyBinary(op lanes.Op, a, b *Value) *Value {
	switch op {
	case lanes.Add:
		switch {
		case a.Is(0):
			return b
		case b.Is(0):
			return a
		case b.argOf(lanes.Neg) != nil:
			return a.Sub(b.args[0])
		case a.argOf(lanes.Neg) != nil:
			return b.Sub(a.args[0])
		}
	case lanes.Sub:
		if b.Is(0) {
			return a
		}
		if a.Is(0) {
			return b.Neg()
		}
	case lanes.Mul, lanes.MulZero:
		return simplifyProduct(op, a, b)
	case lanes.Div:
		if b.Is(1) {
			return a
		}
	case lanes.Min, lanes.Max:
		if b.span.High <= a.span.Low {
			a, b = b, a
		}
		if a.span.High <= b.span.Low {
			if op == lanes.Min {
				return a
			}
			return b
		}
	case lanes.Less:
		return decided(a.span.High < b.span.Low, b.span.High <= a.span.Low)
	case lanes.LessEq:
		return decided(a.span.High <= b.span.Low, b.span.High < a.span.Low)
	case lanes.Equal:
		return decided(false, a.span.High < b.span.Low || b.span.High < a.span.Low)
	}
	return nil
}

func simplifyProduct(op lanes.Op, a, b *Value) *Value {
	if b.IsConstant() {
		a, b = b, a
	}
	switch {
	case a.Is(1):
		return b
	case a.Is(-1):
		return b.Neg()
	case a.Is(0) && (op == lanes.MulZero || b.span.Finite()):
		return a
	case op == lanes.MulZero && a.span.Finite() && (b.span.Finite() || a.IsConstant() && a.span.avoidsZero()):
		return a.Mul(b)
	}
	return nil
}

// decided is the result of a comparison whose spans settle it.
func decided(always, never bool) *Value {
	switch {
	case always:
		return Num(1)
	case never:
		return Num(0)
	}
	return nil
}

// hoist moves an elementwise step ahead of the indexing that repeats its
// arguments: log(tau[g[i]]) becomes log(tau)[g[i]]. It returns nil unless all
// the arguments repeat in the same way.
func hoist(args []*Value, step func([]*Value) *Value) *Value {
	var model *Value
	for _, a := range args {
		if a.n > 1 && !a.IsConstant() {
			model = a
			break
		}
	}
	if model == nil || !model.repeats && (model.kind != pick || 2*model.args[0].n > model.n) {
		return nil
	}
	inner := make([]*Value, len(args))
	for i, a := range args {
		if inner[i] = beforeIndexing(a, model); inner[i] == nil {
			return nil
		}
	}
	if model.kind == pick {
		return Pick(step(inner), model.args[0].n, model.args[1])
	}
	return repeat(step(inner), model.index)
}

// beforeIndexing returns the short column that gives a when it is indexed as
// model's source is, or nil if there is none.
func beforeIndexing(a, model *Value) *Value {
	switch {
	case a.n == 1:
		return a
	case model.kind == pick:
		if a.kind == pick && a.args[0].n == model.args[0].n && alike(a.args[1], model.args[1], 6) {
			return a.args[0]
		}
	case a.repeats && sameIndex(a.index, model.index):
		return a.args[0]
	case a.IsConstant():
		// A repeating index numbers its elements in order of first appearance.
		var short []float64
		for i, at := range model.index {
			if int(at) == len(short) {
				short = append(short, a.floats[i])
			} else if short[at] != a.floats[i] {
				return nil
			}
		}
		return Floats(short)
	}
	return nil
}
