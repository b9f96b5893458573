package dist

import (
	"github.com/mixwell/mixwell/shared/special"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tensor"
)

// This file has the continuous distributions with two ends.

// Uniform is dunif(lower end, upper end).
var Uniform = define(&Dist{
	Name:   "dunif",
	Params: []Param{{Name: "lower end"}, {Name: "upper end"}},
	rules: func(p Args) []Rule {
		return []Rule{{p[0].V.Less(p[1].V), "the lower end must be below the upper"}}
	},
	support:    Args.two,
	logDensity: scalar(func(_ value, p Args) value { return p[1].V.Sub(p[0].V).Log().Neg() }),
	tails: func(x value, p Args) (lower, upper value) {
		a, b := p.two()
		return x.Sub(a).Div(b.Sub(a)).Log(), b.Sub(x).Div(b.Sub(a)).Log()
	},
	quantile: func(lower, _ value, p Args) value { return lower.Exp().MulAdd(p[1].V.Sub(p[0].V), p[0].V) },
	draw:     func(r tape.Random, p Args) value { return r.Uniform().MulAdd(p[1].V.Sub(p[0].V), p[0].V) },
})

// Beta is dbeta(a, b).
var Beta = define(&Dist{
	Name:    "dbeta",
	Params:  []Param{{Name: "first shape", Domain: Positive, implied: true}, {Name: "second shape", Domain: Positive, implied: true}},
	support: zeroToOne,
	logDensity: scalar(func(x value, p Args) value {
		a, b := p.two()
		edges := tailAt(NearZero, x, a).Add(tailAt(NearOne, x, b))
		return a.Plus(-1).MulZero(x.Log()).Add(b.Plus(-1).MulZero(x.LogComplement())).Sub(logBeta(a, b)).Add(edges)
	}),
	tails: func(x value, p Args) (lower, upper value) { return betaTails(p[0].V, p[1].V, x, x.Complement()) },
	draw: func(r tape.Random, p Args) value {
		return offZero(LogGammaDraw(r, p[0].V).Sub(LogGammaDraw(r, p[1].V)).Logistic()).Min(num(NearOne))
	},
})

func logBeta(a, b value) value { return a.Lgamma().Add(b.Lgamma()).Sub(lgammaFromBelow(a.Add(b))) }

var betaLower = function(func(x []float64) float64 { return special.LogBetaLower(x[0], x[1], x[2]) })

// betaTails takes both x and 1 - x, since callers can compute each without cancellation.
func betaTails(a, b, x, complement value) (lower, upper value) {
	left := x.Less(a.Plus(1).Div(a.Add(b).Plus(2)))
	return symmetricTails(left, betaLower(left.Select(a, b), left.Select(b, a), left.Select(x, complement)))
}

func aboveZero(x tensor.T, _ Args) []Rule { return []Rule{Positive.rule("value", x)} }
