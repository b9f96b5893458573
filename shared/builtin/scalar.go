package builtin

import (
	"math"

	"github.com/mixwell/mixwell/shared/tape"
)

func unary(name string, f func(x value) value, aliases ...string) {
	define(elementwise(name, []string{"x"}, func(v ...value) value { return f(v[0]) }), aliases...)
}

func binary(name string, f func(x, y value) value, aliases ...string) {
	define(elementwise(name, []string{"x", "y"}, func(v ...value) value { return f(v[0], v[1]) }), aliases...)
}

// inGo wraps a function of package math that is written in plain Go.
func inGo(f func(float64) float64) func(value) value {
	function := &tape.Function{Of: func(x []float64) float64 { return f(x[0]) }}
	return func(x value) value { return function.Apply(x) }
}

// odd extends f from x >= 0 so that f(-x) = -f(x).
func odd(f func(x value) value) func(value) value {
	return func(x value) value {
		size := f(x.Abs())
		return x.Less(zero).Select(size.Neg(), size)
	}
}

func truth(x value) value { return x.Select(one, zero) }

func init() {
	unary("unary -", value.Neg)
	unary("unary !", value.Not)
	binary("+", value.Add)
	binary("-", value.Sub)
	binary("*", value.MulZero)
	binary("/", value.Div)
	binary("pow", power, "^")
	binary("%/%", func(x, y value) value { return x.Div(y).Floor() })
	binary("%%", func(x, y value) value { return x.Sub(x.Div(y).Floor().Mul(y)) })
	binary("<", value.Less)
	binary("<=", value.LessEq)
	binary(">", func(x, y value) value { return y.Less(x) })
	binary(">=", func(x, y value) value { return y.LessEq(x) })
	binary("equals", value.Equal, "==")
	binary("!=", func(x, y value) value { return x.Equal(y).Not() })
	binary("&&", func(x, y value) value { return truth(x).And(truth(y)) })
	binary("||", func(x, y value) value { return truth(x).Or(truth(y)) })
	define(elementwise("ifelse", []string{"condition", "yes", "no"}, func(v ...value) value { return v[0].Select(v[1], v[2]) }))

	unary("abs", value.Abs)
	unary("sqrt", value.Sqrt)
	unary("exp", value.Exp)
	unary("log", value.Log)
	unary("step", zero.LessEq)
	unary("round", value.Round)
	unary("trunc", odd(value.Floor))
	unary("loggam", value.Lgamma)
	unary("logfact", func(x value) value { return x.Plus(1).Lgamma() })

	unary("logit", func(p value) value { return p.Log().Sub(p.LogComplement()) })
	unary("ilogit", value.Logistic)
	unary("probit", value.NormalQuantile)
	unary("phi", func(x value) value { return x.LogPhi().Exp() })
	unary("cloglog", func(p value) value { return p.LogComplement().Neg().Log() })
	unary("icloglog", func(x value) value { return x.Exp().Neg().Expm1().Neg() })

	unary("sin", inGo(math.Sin))
	unary("cos", inGo(math.Cos))
	unary("tan", inGo(math.Tan))
	unary("arcsin", inGo(math.Asin), "asin")
	unary("arccos", inGo(math.Acos), "acos")
	unary("arctan", inGo(math.Atan), "atan")
	unary("sinh", func(x value) value { return x.Expm1().Sub(x.Neg().Expm1()).Times(0.5) })
	unary("cosh", func(x value) value { return x.Exp().Add(x.Neg().Exp()).Times(0.5) })
	unary("tanh", odd(func(x value) value {
		e := x.Times(-2).Expm1()
		return e.Neg().Div(e.Plus(2))
	}))
	unary("arcsinh", odd(func(x value) value {
		inverse := x.Inverse() // so that no square overflows
		return x.Add(x.Div(inverse.Add(inverse.Square().Plus(1).Sqrt()))).Log1p()
	}), "asinh")
	unary("arccosh", func(x value) value {
		above := x.Plus(-1)
		return above.Add(above.Sqrt().Mul(x.Plus(1).Sqrt())).Log1p()
	}, "acosh")
	unary("arctanh", func(x value) value { return x.Log1p().Sub(x.Neg().Log1p()).Times(0.5) }, "atanh")
}
