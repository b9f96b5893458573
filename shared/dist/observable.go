package dist

import (
	"github.com/mixwell/mixwell/shared/tensor"
)

// This file has the functions that can be observed.

// Interval is dinterval(value, cuts): the number of cuts strictly below the value.
var Interval = define(&Dist{
	Name:     "dinterval",
	Params:   []Param{{Name: "value"}, {Name: "cut points", Rank: Vector}},
	Discrete: true,
	rules:    func(p Args) []Rule { return []Rule{{p[1].Increasing(), "the cut points must increase"}} },
	support:  func(p Args) (low, high value) { return zero, num(float64(p[1].Size())) },
	Function: func(p Args) tensor.T { return tensor.Scalar(tensor.Zip(value.Less, p[1], p[0]).Sum()) },
})

// Sum is dsum(a, b, ...), element by element.
var Sum = define(&Dist{
	Name:     "dsum",
	Params:   []Param{{Name: "term", Rank: AnyShape}},
	Variadic: true,
	shape:    sameShapes,
	Function: func(p Args) tensor.T {
		total := p[0]
		for _, term := range p[1:] {
			total = tensor.Zip(value.Add, total, term)
		}
		return total
	},
	agree: nearly,
})

// Total is sum(a, b, ...) as a distribution: the sum of every element.
var Total = define(&Dist{
	Name:     "sum",
	Params:   []Param{{Name: "term", Rank: AnyShape}},
	Variadic: true,
	Function: func(p Args) tensor.T { return tensor.Scalar(tensor.Join(p...).Sum()) },
	agree:    nearly,
})

// Rounded is dround(value, digits).
var Rounded = define(&Dist{
	Name:   "dround",
	Params: []Param{{Name: "value"}, {Name: "number of digits"}},
	Function: func(p Args) tensor.T {
		x, digits := p.two()
		finer, coarser := num(10).Pow(digits.Max(zero)), num(10).Pow(digits.Neg().Max(zero))
		return tensor.Scalar(roundToEven(x.Mul(finer).Div(coarser)).Mul(coarser).Div(finer))
	},
	agree: nearly,
})

func roundToEven(x value) value {
	up := x.Round()
	return up.Sub(up.Sub(x).Equal(num(0.5)).And(up.Times(0.5).IsWhole().Not()))
}

// nearly is equality up to the rounding that sums of fractions gather.
func nearly(a, b value) value { return a.Sub(b).Abs().LessEq(a.Abs().MulAdd(num(1e-12), num(1e-9))) }
