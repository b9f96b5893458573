package lanes

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// This file stands in until the generator exists. Its bits depend on the CPU.

func accelerated() []*Set { return nil }

// Mix is SplitMix64's finaliser.
func Mix(z uint64) uint64 {
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

func ScalarExp(x float64) float64   { return math.Exp(x) }
func ScalarLog(x float64) float64   { return math.Log(x) }
func ScalarLog1p(x float64) float64 { return math.Log1p(x) }
func ScalarExpm1(x float64) float64 { return math.Expm1(x) }
func ScalarLgamma(x float64) float64 {
	if x < 0 {
		return math.NaN()
	}
	y, _ := math.Lgamma(x)
	return y
}
func ScalarNormalQuantile(p float64) float64 {
	if !(p >= 0 && p <= 1) {
		return math.NaN()
	}
	return mathext.NormalQuantile(p)
}

func each1(f func(a float64) float64) Func {
	return func(c *Call, from, n int) {
		for i := range n {
			for l := range Width {
				c.Dst.row(from, i)[l] = f(c.A.row(from, i)[l])
			}
		}
	}
}
func each2(f func(a, b float64) float64) Func {
	return func(c *Call, from, n int) {
		for i := range n {
			for l := range Width {
				c.Dst.row(from, i)[l] = f(c.A.row(from, i)[l], c.B.row(from, i)[l])
			}
		}
	}
}
func each3(f func(a, b, c float64) float64) Func {
	return func(c *Call, from, n int) {
		for i := range n {
			for l := range Width {
				c.Dst.row(from, i)[l] = f(c.A.row(from, i)[l], c.B.row(from, i)[l], c.C.row(from, i)[l])
			}
		}
	}
}
func when(p bool, a, b float64) float64 {
	if p {
		return a
	}
	return b
}

var portable = Set{Name: "portable", Funcs: [NumOps]Func{
	Copy: each1(func(a float64) float64 { return a }),
	Neg:  each1(func(a float64) float64 { return -a }),
	Abs:  each1(math.Abs), Sqrt: each1(math.Sqrt), Floor: each1(math.Floor),
	Add:     each2(func(a, b float64) float64 { return a + b }),
	Sub:     each2(func(a, b float64) float64 { return a - b }),
	Mul:     each2(func(a, b float64) float64 { return a * b }),
	Div:     each2(func(a, b float64) float64 { return a / b }),
	MulAdd:  each3(math.FMA),
	MulZero: each2(func(a, b float64) float64 { return when(a == 0 || b == 0, 0, a*b) }),
	Min:     each2(func(a, b float64) float64 { return min(a, b) }),
	Max:     each2(func(a, b float64) float64 { return max(a, b) }),
	Less:    each2(func(a, b float64) float64 { return when(a < b, 1, 0) }),
	LessEq:  each2(func(a, b float64) float64 { return when(a <= b, 1, 0) }),
	Equal:   each2(func(a, b float64) float64 { return when(a == b, 1, 0) }),
	Select:  each3(func(a, b, c float64) float64 { return when(a != 0, b, c) }),
	Exp:     each1(ScalarExp), Log: each1(ScalarLog), Log1p: each1(ScalarLog1p), Expm1: each1(ScalarExpm1),
	Softplus: each1(func(a float64) float64 { return max(a, 0) + math.Log1p(math.Exp(-math.Abs(a))) }),
	Logistic: each1(func(a float64) float64 { return 1 / (1 + math.Exp(-a)) }),
	Lgamma:   each1(ScalarLgamma), NormalQuantile: each1(ScalarNormalQuantile),
	Uniform: each2(func(a, b float64) float64 {
		return (float64(Mix(math.Float64bits(a)+math.Float64bits(b))>>12) + 0.5) * 0x1p-52
	}),
	Spread: spreadPortable, Gather: gatherPortable, Scatter: scatterPortable, ScatterAdd: scatterAddPortable,
	Sum: func(c *Call, from, n int) {
		for i := range n {
			for l, a := range c.A.row(from, i) {
				c.Dst.entry(0)[l] += a
			}
		}
	},
	Compound: func(c *Call, from, n int) {
		var q Row
		for i := range n {
			for l, a := range c.A.row(from, i) {
				q[l] = q[l]*(1+a) + a
			}
		}
		*c.Dst.entry(0) = q
	},
	Dot: dotPortable, Pick: pick, PickAdd: pickAdd,
}}
