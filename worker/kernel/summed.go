package kernel

import (
	"math"
	"slices"

	"github.com/mixwell/mixwell/shared/graph"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tensor"
)

// Summed is a pass that can be summed or integrated out of the density.
type Summed struct {
	Pass  Pass
	Terms []int32 // that the marginal stands in for
	// LogMarginal gives the marginal of each unit. Each call of newScope must
	// return a scope at the same state, in which the pass has not yet been read.
	LogMarginal func(newScope func() *graph.Scope) *tape.Value
}

func termsOf(shares []Share) []int32 {
	var terms []int32
	for _, s := range shares {
		terms = append(terms, s.Terms...)
	}
	return terms
}

// SumOut returns the marginal of a pass that Enumerate serves, or nil if it has too many values.
func (b *Builder) SumOut(p Pass) *Summed {
	span, shares := b.Graph.BatchOf(p[0].Nodes[0]).Span(), b.Shares(p)
	if span.High-span.Low >= mostUnrolled {
		return nil
	}
	return &Summed{p, termsOf(shares), func(newScope func() *graph.Scope) value {
		var densities []value
		for x := span.Low; x <= span.High; x++ {
			densities = append(densities, densityAt(newScope(), p, shares, num(x)))
		}
		if len(densities) == 2 {
			return densities[0].Max(densities[1]).Add(densities[0].Sub(densities[1]).Abs().Neg().Exp().Log1p())
		}
		highest, total := densities[0], zero
		for _, d := range densities[1:] {
			highest = highest.Max(d)
		}
		for _, d := range slices.Backward(densities) {
			total = total.Add(d.Sub(highest).Exp())
		}
		return highest.Add(total.Log())
	}}
}

// impossible stands for zero density, so that differences are never NaN.
var impossible = num(-math.MaxFloat64)

// densityAt is the conditional density of a pass at v. It uses scope up.
func densityAt(scope *graph.Scope, p Pass, shares []Share, v value) value {
	scope.Set(p.Elements(), v)
	density := conditional(scope, shares, len(p))
	return impossible.Less(density).Select(density, impossible)
}

// IntegrateOut returns the marginal of a pass that Confined serves: the
// probability of its interval.
func (b *Builder) IntegrateOut(p Pass) *Summed {
	return &Summed{p, termsOf(b.Shares(p)), func(newScope func() *graph.Scope) value {
		own := newScope().Law(p.Nodes())
		confined, _ := b.confinedLaw(p, newScope())
		if own.Bounded() && !own.Censored {
			return confined.LogMass().Sub(own.LogMass())
		}
		return confined.LogMass()
	}}
}

// Surprise is minus the logarithm of the chance of a pass's present values, given
// all the rest. On average it is the entropy of the pass.
func (b *Builder) Surprise(s Summed) *tape.Value {
	n := len(s.Pass)
	return s.LogMarginal(b.Scope).Sub(conditional(b.Scope(), b.Shares(s.Pass), n)).Sum(n)
}

// IntegrateConjugate returns the marginal of a pass that Gamma or Beta serves. At
// any value, it is the joint density over the full conditional's.
func (b *Builder) IntegrateConjugate(p Pass) *Summed {
	shares := b.Shares(p)
	return &Summed{p, termsOf(shares), func(newScope func() *graph.Scope) value {
		posterior, isGamma := b.gammaPosterior(p, newScope())
		if !isGamma {
			posterior, _ = b.betaPosterior(p, newScope())
		}
		// Near the mean, neither density is huge.
		first, second := posterior.Args[0].V.Plus(0.5), posterior.Args[1].V
		if !isGamma {
			second = second.Add(first).Plus(0.5)
		}
		at, scope := first.Div(second), newScope()
		scope.Set(p.Elements(), at)
		return conditional(scope, shares, len(p)).Sub(posterior.LogDensity(tensor.Scalar(at)))
	}}
}
