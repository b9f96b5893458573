package dist

import (
	"github.com/mixwell/mixwell/shared/special"
	"github.com/mixwell/mixwell/shared/tape"
)

// This file has the continuous distributions with a lower end.

var shape = Param{Name: "shape", Domain: Positive, implied: true}

// Gamma is dgamma(shape, rate).
var Gamma = define(&Dist{
	Name:       "dgamma",
	Params:     []Param{shape, rate},
	support:    fromZero,
	logDensity: scalar(func(x value, p Args) value { return gammaDensity(x, p[0].V, p[1].V) }),
	tails:      func(x value, p Args) (lower, upper value) { return gammaTails(p[0].V, x.Mul(p[1].V)) },
	draw:       func(r tape.Random, p Args) value { return offZero(GammaDraw(r, p[0].V).Div(p[1].V)) },
})

// With shapes beyond about 1e13 a log density is a difference of huge terms, and
// its rounding errors make spikes that would trap a chain. These two lean by a
// little more than those errors, so that the density fades out there instead.
func lgammaFromBelow(a value) value { return a.Lgamma().Times(1 - 0x1p-49) }
func lgammaFromAbove(a value) value { return a.Lgamma().Times(1 + 0x1p-49) }

func gammaDensity(x, a, b value) value {
	return a.Mul(b.Log()).Sub(lgammaFromAbove(a)).Add(a.Plus(-1).MulZero(x.Log())).Sub(b.Mul(x)).Add(tailAt(NearZero, x, a))
}

var (
	gammaLower = function(func(x []float64) float64 { return special.LogGammaLower(x[0], x[1]) })
	gammaUpper = function(func(x []float64) float64 { return special.LogGammaUpper(x[0], x[1]) })
)

func gammaTails(a, x value) (lower, upper value) { return gammaLower(a, x), gammaUpper(a, x) }

// GammaDraw draws from the gamma distribution with the given shape and rate 1.
func GammaDraw(r tape.Random, shape *tape.Value) *tape.Value {
	if shape.Span().Low >= 1 {
		return marsagliaTsang(r, shape)
	}
	return LogGammaDraw(r, shape).Exp()
}

// LogGammaDraw is the logarithm of GammaDraw, which a small shape would underflow.
func LogGammaDraw(r tape.Random, shape *tape.Value) *tape.Value {
	small := shape.Less(one)
	return marsagliaTsang(r, shape.Add(small)).Log().Add(small.Select(r.Uniform().Log().Div(shape), zero))
}

// marsagliaTsang is their rejection sampler (2000), for a shape of at least 1.
func marsagliaTsang(r tape.Random, shape value) value {
	d := shape.Plus(-1.0 / 3)
	c := d.Times(9).Sqrt().Inverse()
	illegal := c.IsFinite().And(d.IsFinite()).Not()
	return r.Accepted(func(r tape.Random) (candidate, ok value) {
		z := r.Normal()
		root := z.MulAdd(c, one)
		v := root.Square().Mul(root)
		bound := d.MulAdd(one.Sub(v).Add(v.Log()), z.Square().Times(0.5))
		return d.Mul(v), r.Uniform().Log().Less(bound).Or(illegal)
	})
}

// Exponential is dexp(rate).
var Exponential = define(&Dist{
	Name:       "dexp",
	Params:     []Param{rate},
	support:    fromZero,
	logDensity: scalar(func(x value, p Args) value { return p[0].V.Log().Sub(p[0].V.Mul(x)) }),
	tails:      func(x value, p Args) (lower, upper value) { return hazardTails(p[0].V.Mul(x)) },
	quantile:   func(lower, upper value, p Args) value { return hazardAt(lower, upper).Div(p[0].V) },
})

// hazardTails gives the tails at a cumulative hazard, and hazardAt is its inverse.
func hazardTails(h value) (lower, upper value) { return h.Neg().Log1mExp(), h.Neg() }

func hazardAt(lower, upper value) value {
	return lower.Less(upper).Select(lower.Log1mExp(), upper).Neg()
}

// power is x to the a, for x >= 0.
func power(x, a value) value { return a.Mul(x.Log()).Exp() }

// Weibull is dweib(shape, rate), with survival exp(-rate x^shape).
var Weibull = define(&Dist{
	Name:    "dweib",
	Params:  []Param{shape, rate},
	support: fromZero,
	logDensity: scalar(func(x value, p Args) value {
		v, lambda := p.two()
		return v.Log().Add(lambda.Log()).Add(v.Plus(-1).MulZero(x.Log())).Sub(lambda.Mul(power(x, v)))
	}),
	tails: func(x value, p Args) (lower, upper value) { return hazardTails(p[1].V.Mul(power(x, p[0].V))) },
	quantile: func(lower, upper value, p Args) value {
		return power(hazardAt(lower, upper).Div(p[1].V), p[0].V.Inverse())
	},
}, "dweibull")

// LogNormal is dlnorm(mean, precision), both of the logarithm.
var LogNormal = define(&Dist{
	Name:       "dlnorm",
	Params:     []Param{mean, precision},
	support:    fromZero,
	valid:      aboveZero,
	logDensity: scalar(func(x value, p Args) value { return normalDensity(x.Log(), p).Sub(x.Log()) }),
	tails:      func(x value, p Args) (lower, upper value) { return normalTails(x.Log(), p) },
	quantile:   func(lower, upper value, p Args) value { return normalQuantile(lower, upper, p).Exp() },
	draw:       func(r tape.Random, p Args) value { return normalDraw(r, p).Exp() },
})

// ChiSquare is dchisqr(degrees of freedom).
var ChiSquare = define(&Dist{
	Name:       "dchisqr",
	Params:     []Param{freedom},
	support:    fromZero,
	logDensity: scalar(func(x value, p Args) value { return gammaDensity(x, p[0].V.Times(0.5), num(0.5)) }),
	tails:      func(x value, p Args) (lower, upper value) { return gammaTails(p[0].V.Times(0.5), x.Times(0.5)) },
	draw:       func(r tape.Random, p Args) value { return offZero(GammaDraw(r, p[0].V.Times(0.5)).Times(2)) },
}, "dchisq")

var (
	noncentralDensity = function(func(x []float64) float64 { return special.LogNoncentralChiSquareDensity(x[0], x[1], x[2]) })
	noncentralLower   = function(func(x []float64) float64 { return special.LogNoncentralChiSquareLower(x[0], x[1], x[2]) })
	noncentralUpper   = function(func(x []float64) float64 { return special.LogNoncentralChiSquareUpper(x[0], x[1], x[2]) })
)

var _ = define(&Dist{
	Name:       "dnchisqr",
	Params:     []Param{freedom, {Name: "non-centrality", Domain: NonNegative}},
	support:    fromZero,
	logDensity: scalar(func(x value, p Args) value { return noncentralDensity(x, p[0].V, p[1].V) }),
	tails: func(x value, p Args) (lower, upper value) {
		return noncentralLower(x, p[0].V, p[1].V), noncentralUpper(x, p[0].V, p[1].V)
	},
	draw: func(r tape.Random, p Args) value {
		return offZero(GammaDraw(r, p[0].V.Times(0.5).Add(poissonDraw(r, p[1].V.Times(0.5)))).Times(2))
	},
})

var _ = define(&Dist{
	Name:    "dgen.gamma",
	Params:  []Param{shape, rate, {Name: "power", Domain: Positive, implied: true}},
	support: fromZero,
	logDensity: scalar(func(x value, p Args) value {
		r, lambda, b := p.three()
		constant := b.Log().Add(b.Mul(r).Mul(lambda.Log())).Sub(lgammaFromAbove(r))
		return constant.Add(b.Mul(r).Plus(-1).MulZero(x.Log())).Sub(power(lambda.Mul(x), b))
	}),
	tails: func(x value, p Args) (lower, upper value) { return gammaTails(p[0].V, power(p[1].V.Mul(x), p[2].V)) },
	draw: func(r tape.Random, p Args) value {
		return offZero(LogGammaDraw(r, p[0].V).Div(p[2].V).Exp().Div(p[1].V))
	},
}, "dggamma")

var _ = define(&Dist{
	Name:    "df",
	Params:  []Param{{Name: "first " + freedom.Name, Domain: Positive}, {Name: "second " + freedom.Name, Domain: Positive}},
	support: fromZero,
	logDensity: scalar(func(x value, p Args) value {
		a, b := p[0].V.Times(0.5), p[1].V.Times(0.5)
		ratio := a.Div(b)
		kernel := a.Plus(-1).MulZero(x.Log()).Sub(a.Add(b).Mul(ratio.Mul(x).Log1p()))
		return kernel.Add(a.Mul(ratio.Log()).Sub(logBeta(a, b)))
	}),
	tails: func(x value, p Args) (lower, upper value) {
		n, m := p.two()
		total := n.MulAdd(x, m)
		return betaTails(n.Times(0.5), m.Times(0.5), n.Mul(x).Div(total), m.Div(total))
	},
	draw: func(r tape.Random, p Args) value {
		n, m := p.two()
		return offZero(LogGammaDraw(r, n.Times(0.5)).Sub(LogGammaDraw(r, m.Times(0.5))).Exp().Mul(m.Div(n)))
	},
})

// Pareto is dpar(shape, lower end).
var Pareto = define(&Dist{
	Name:    "dpar",
	Params:  []Param{shape, {Name: "lower end", Domain: Positive, implied: true}},
	support: func(p Args) (low, high value) { return p[1].V, nil },
	logDensity: scalar(func(x value, p Args) value {
		a, c := p.two()
		return a.Log().Add(a.Mul(c.Log())).Sub(a.Plus(1).Mul(x.Log()))
	}),
	tails:    func(x value, p Args) (lower, upper value) { return hazardTails(p[0].V.Mul(x.Div(p[1].V).Log())) },
	quantile: func(lower, upper value, p Args) value { return p[1].V.Mul(hazardAt(lower, upper).Div(p[0].V).Exp()) },
})
