package dist

import (
	"math"

	"github.com/mixwell/mixwell/shared/special"
	"github.com/mixwell/mixwell/shared/tape"
)

// This file has the distributions on the whole line.

var (
	mean      = Param{Name: "mean"}
	location  = Param{Name: "location"}
	precision = Param{Name: "precision", Domain: Positive, implied: true}
	rate      = Param{Name: "rate", Domain: Positive, implied: true}
	freedom   = Param{Name: "degrees of freedom", Domain: Positive}
)

const logTwoPi = 1.8378770664093454835606594728112

// Flat is dflat(), with the same density everywhere.
var Flat = define(&Dist{Name: "dflat", Improper: true})

// Normal is dnorm(mean, precision).
var Normal = define(&Dist{
	Name:       "dnorm",
	Params:     []Param{mean, precision},
	logDensity: scalar(normalDensity),
	tails:      normalTails,
	quantile:   normalQuantile,
	draw:       normalDraw,
})

func normalDensity(x value, p Args) value {
	mu, tau := p.two()
	return tau.Log().Sub(tau.Mul(x.Sub(mu).Square())).Times(0.5).Plus(-logTwoPi / 2)
}

func normalTails(x value, p Args) (lower, upper value) {
	mu, tau := p.two()
	z := x.Sub(mu).Mul(tau.Sqrt())
	return z.LogPhi(), z.Neg().LogPhi()
}

var normalQuantileOfLog = function(func(x []float64) float64 { return special.NormalQuantileOfLog(x[0]) })

func normalQuantile(lower, upper value, p Args) value {
	mu, tau := p.two()
	z := normalQuantileOfLog(lower.Min(upper))
	return mu.Add(lower.Less(upper).Select(z, z.Neg()).Div(tau.Sqrt()))
}

func normalDraw(r tape.Random, p Args) value {
	mu, tau := p.two()
	return r.Normal().MulAdd(tau.Sqrt().Inverse(), mu)
}

// Student is dt(location, precision, degrees of freedom).
var Student = define(&Dist{
	Name:   "dt",
	Params: []Param{location, precision, {Name: freedom.Name, Domain: Positive, implied: true}},
	logDensity: scalar(func(x value, p Args) value {
		mu, tau, k := p.three()
		// Abs changes no legal value. It shows that the logarithms can be taken as one.
		spread := tau.Div(k).Abs().Mul(x.Sub(mu).Square()).Log1p()
		return studentConstant(k, 1).Add(tau.Log().Times(0.5)).Sub(k.Plus(1).Times(0.5).Mul(spread))
	}),
	tails: func(x value, p Args) (lower, upper value) {
		mu, tau, k := p.three()
		t2 := x.Sub(mu).Square().Mul(tau)
		beyond, _ := betaTails(k.Times(0.5), num(0.5), k.Div(k.Add(t2)), t2.Div(k.Add(t2)))
		// With many degrees of freedom k + t2 rounds t2 away, and Wallace's (1959) formula is the better.
		normal := k.Plus(-0.5).Mul(t2.Div(k).Log1p()).Sqrt().Neg().LogPhi()
		return symmetricTails(x.Less(mu), k.Less(num(1e6)).Select(beyond.Plus(-math.Ln2), normal))
	},
	draw: func(r tape.Random, p Args) value {
		mu, tau, k := p.three()
		return r.Normal().MulAdd(studentStretch(r, k).Div(tau.Sqrt()), mu)
	},
})

// studentConstant is log(Γ((k+d)/2) / Γ(k/2) / (kπ)^(d/2)).
func studentConstant(k value, d float64) value {
	half := k.Times(0.5)
	exact := half.Plus(d / 2).Lgamma().Sub(half.Lgamma()).Sub(half.Log().Times(d / 2))
	// The difference of two huge lgammas is rounding error, so a series takes over.
	return k.Less(num(1e6)).Select(exact, num(d*(d-2)/4).Div(k)).Plus(-d * logTwoPi / 2)
}

// studentStretch draws the factor that turns a normal into a t: sqrt(k / χ²).
func studentStretch(r tape.Random, k value) value {
	half := k.Times(0.5)
	return half.Log().Sub(LogGammaDraw(r, half)).Times(0.5).Exp()
}

// symmetricTails gives both tails from the smaller, which is the lower one where left holds.
func symmetricTails(left, smaller value) (lower, upper value) {
	larger := smaller.Log1mExp()
	return left.Select(smaller, larger), left.Select(larger, smaller)
}

var (
	noncentralTDensity = function(func(x []float64) float64 { return special.LogNoncentralTDensity(x[0], x[1], x[2]) })
	noncentralTLower   = function(func(x []float64) float64 { return special.LogNoncentralTLower(x[0], x[1], x[2]) })
)

var _ = define(&Dist{
	Name:   "dnt",
	Params: []Param{location, precision, freedom},
	logDensity: scalar(func(x value, p Args) value {
		mu, tau, k := p.three()
		return noncentralTDensity(x.Mul(tau.Sqrt()), k, mu.Mul(tau.Sqrt())).Add(tau.Log().Times(0.5))
	}),
	tails: func(x value, p Args) (lower, upper value) {
		mu, tau, k := p.three()
		t, delta := x.Mul(tau.Sqrt()), mu.Mul(tau.Sqrt())
		return noncentralTLower(t, k, delta), noncentralTLower(t.Neg(), k, delta.Neg())
	},
	draw: func(r tape.Random, p Args) value { return normalDraw(r, p).Mul(studentStretch(r, p[2].V)) },
})

// DoubleExponential is ddexp(location, rate).
var DoubleExponential = define(&Dist{
	Name:   "ddexp",
	Params: []Param{location, rate},
	logDensity: scalar(func(x value, p Args) value {
		mu, tau := p.two()
		return tau.Log().Sub(tau.Mul(x.Sub(mu).Abs())).Plus(-math.Ln2)
	}),
	tails: func(x value, p Args) (lower, upper value) {
		mu, tau := p.two()
		return symmetricTails(x.Less(mu), num(-math.Ln2).Sub(tau.Mul(x.Sub(mu).Abs())))
	},
	quantile: func(lower, upper value, p Args) value {
		mu, tau := p.two()
		return mu.Add(lower.Less(upper).Select(lower.Plus(math.Ln2), upper.Plus(math.Ln2).Neg()).Div(tau))
	},
})

var _ = define(&Dist{
	Name:   "dlogis",
	Params: []Param{location, rate},
	logDensity: scalar(func(x value, p Args) value {
		mu, tau := p.two()
		z := tau.Mul(x.Sub(mu))
		return tau.Log().Add(z).Sub(z.Softplus().Times(2))
	}),
	tails: func(x value, p Args) (lower, upper value) {
		mu, tau := p.two()
		z := tau.Mul(x.Sub(mu))
		return z.Neg().Softplus().Neg(), z.Softplus().Neg()
	},
	quantile: func(lower, upper value, p Args) value { return p[0].V.Add(lower.Sub(upper).Div(p[1].V)) },
})

func function(of func([]float64) float64) func(...value) value {
	return (&tape.Function{Of: of}).Apply
}
