package dist

import (
	"github.com/mixwell/mixwell/shared/special"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tensor"
)

// This file has the distributions of one count or category.

var (
	probability = Param{Name: "probability", Domain: Probability}
	trials      = Param{Name: "number of trials", Domain: NonNegative}
	weights     = Param{Name: "weights", Rank: Vector, Domain: NonNegative}
)

func logFactorial(n value) value { return n.Plus(1).Lgamma() }

func logChoose(n, k value) value {
	return logFactorial(n).Sub(logFactorial(k)).Sub(logFactorial(n.Sub(k)))
}

// Bernoulli is dbern(probability).
var Bernoulli = define(&Dist{
	Name:     "dbern",
	Params:   []Param{probability},
	Discrete: true,
	support:  zeroToOne,
	logDensity: scalar(func(x value, p Args) value {
		if odds := p[0].V.LogOdds(); odds != nil {
			return x.MulAdd(num(-2), one).Mul(odds).Softplus().Neg()
		}
		return x.Select(p[0].V, p[0].V.Complement()).Log()
	}),
	tails:    func(_ value, p Args) (lower, upper value) { return p[0].V.LogComplement(), p[0].V.Log() },
	quantile: func(_, upper value, p Args) value { return upper.Less(p[0].V.Log()) },
	draw:     func(r tape.Random, p Args) value { return r.Uniform().Less(p[0].V) },
})

// Binomial is dbin(probability, trials).
var Binomial = define(&Dist{
	Name:       "dbin",
	Params:     []Param{probability, trials},
	Discrete:   true,
	Fractional: true,
	support:    func(p Args) (low, high value) { return zero, p[1].V },
	logDensity: scalar(func(x value, p Args) value { return binomialDensity(x, p[0].V, p[1].V) }),
	tails: func(x value, p Args) (lower, upper value) {
		prob, n := p.two()
		return betaTails(n.Sub(x), x.Plus(1), prob.Complement(), prob)
	},
	draw: func(r tape.Random, p Args) value { return binomialDraw(r, p[0].V, p[1].V.Floor()) },
}, "dbinom")

func binomialDensity(x, p, n value) value {
	if odds := p.LogOdds(); odds != nil {
		return x.MulZero(odds).Sub(n.MulZero(odds.Softplus())).Add(logChoose(n, x))
	}
	return x.MulZero(p.Log()).Add(n.Sub(x).MulZero(p.LogComplement())).Add(logChoose(n, x))
}

// Poisson is dpois(mean).
var Poisson = define(&Dist{
	Name:       "dpois",
	Params:     []Param{{Name: "mean", Domain: NonNegative}},
	Discrete:   true,
	Fractional: true,
	support:    fromZero,
	logDensity: scalar(func(x value, p Args) value { return poissonDensity(x, p[0].V) }),
	tails: func(x value, p Args) (lower, upper value) {
		upper, lower = gammaTails(x.Plus(1), p[0].V)
		return lower, upper
	},
	draw: func(r tape.Random, p Args) value { return poissonDraw(r, p[0].V) },
})

func poissonDensity(x, lambda value) value {
	return x.MulZero(lambda.Log()).Sub(lambda).Sub(logFactorial(x))
}

// NegativeBinomial is dnegbin(probability, size): the failures before that many successes.
var NegativeBinomial = define(&Dist{
	Name:       "dnegbin",
	Params:     []Param{probability, {Name: "size", Domain: NonNegative}},
	Discrete:   true,
	Fractional: true,
	support:    fromZero,
	logDensity: scalar(func(x value, p Args) value {
		prob, r := p.two()
		ways := x.Select(logRising(r, x), zero).Sub(logFactorial(x))
		return ways.Add(r.MulZero(prob.Log())).Add(x.MulZero(prob.LogComplement()))
	}),
	tails: func(x value, p Args) (lower, upper value) {
		lower, upper = betaTails(p[1].V, x.Plus(1), p[0].V, p[0].V.Complement())
		return p[1].V.Select(lower, zero), p[1].V.Select(upper, infinity.Neg())
	},
	draw: func(r tape.Random, p Args) value {
		prob, size := p.two()
		return poissonDraw(r, GammaDraw(r, size).Mul(prob.Complement().Div(prob)))
	},
}, "dnbinom")

// logRising is log Γ(r+x) - log Γ(r). A size with a vague prior wanders off to where
// that difference is rounding error, so Stirling's formula takes over.
func logRising(r, x value) value {
	stirling := x.Add(r).Plus(-0.5).Mul(x.Div(r).Log1p()).Add(x.Mul(r.Log().Plus(-1)))
	return r.Less(num(1e7)).Select(x.Add(r).Lgamma().Sub(r.Lgamma()), stirling)
}

var (
	hyperNorm  = function(func(x []float64) float64 { return special.LogHypergeometricNorm(x[0], x[1], x[2], x[3]) })
	hyperLower = function(func(x []float64) float64 { return special.LogHypergeometricLower(x[0], x[1], x[2], x[3], x[4]) })
	hyperUpper = function(func(x []float64) float64 { return special.LogHypergeometricUpper(x[0], x[1], x[2], x[3], x[4]) })
)

var _ = define(&Dist{
	Name: "dhyper",
	Params: []Param{
		{Name: "size of the first group", Domain: NonNegative}, {Name: "size of the second group", Domain: NonNegative},
		{Name: "number drawn", Domain: NonNegative}, {Name: "odds ratio", Domain: Positive},
	},
	Discrete: true,
	rules: func(p Args) []Rule {
		n1, n2, m := p.three()
		return []Rule{{m.LessEq(n1.Add(n2)), "the number drawn must not exceed the two groups together (the order is that of JAGS: n1, n2, m1, psi)"}}
	},
	support: func(p Args) (low, high value) {
		n1, n2, m := p.three()
		return m.Sub(n2).Max(zero), n1.Min(m)
	},
	logDensity: scalar(func(x value, p Args) value {
		n1, n2, m := p.three()
		return logChoose(n1, x).Add(logChoose(n2, m.Sub(x))).Add(x.Mul(p[3].V.Log())).Sub(hyperNorm(n1, n2, m, p[3].V))
	}),
	tails: func(x value, p Args) (lower, upper value) {
		n1, n2, m := p.three()
		return hyperLower(x, n1, n2, m, p[3].V), hyperUpper(x, n1, n2, m, p[3].V)
	},
})

// Categorical is dcat(weights), on 1, 2, ... The weights are divided by their sum.
var Categorical = define(&Dist{
	Name:     "dcat",
	Params:   []Param{weights},
	Discrete: true,
	rules:    someWeight,
	support:  func(p Args) (low, high value) { return one, num(float64(p[0].Size())) },
	logDensity: scalar(func(x value, p Args) value {
		position := x.Max(one).Min(num(float64(p[0].Size()))).Plus(-1)
		return p[0].Pick(position).Log().Sub(p[0].Sum().Log())
	}),
	draw: func(r tape.Random, p Args) value { return Choose(r, p[0]).Plus(1) },
})

func someWeight(p Args) []Rule {
	return []Rule{{zero.Less(p[0].Sum()), "some weight must be positive"}}
}

// Choose draws positions, from 0, with chances in proportion to the weights w.
func Choose(r tape.Random, w tensor.T) *tape.Value {
	each := make([]value, w.Size())
	for k := range each {
		each[k] = w.Element(k)
	}
	return ChooseAmong(r, each)
}

// ChooseAmong is Choose with a column for each weight.
func ChooseAmong(r tape.Random, weights []*tape.Value) *tape.Value {
	running := make([]value, len(weights))
	total := zero
	for k, w := range weights {
		total = total.Add(w)
		running[k] = total
	}
	// A uniform is below 1, so the mark is below the total and a weight of zero is never chosen.
	mark, position := r.Uniform().Mul(total), zero
	for _, sum := range running[:len(running)-1] {
		position = position.Add(sum.LessEq(mark))
	}
	return position
}
