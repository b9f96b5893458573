package kernel

import (
	"slices"

	"github.com/mixwell/mixwell/shared/dist"
	"github.com/mixwell/mixwell/shared/graph"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tensor"
)

// conjugate finds the full conditional of a pass in a scope, which it uses up.
type conjugate func(p Pass, scope *graph.Scope) (posterior dist.Law, ok bool)

func (b *Builder) gibbs(p Pass, find conjugate) Kernel {
	if posterior, ok := find(p, b.Scope()); ok {
		return b.draw(p, posterior.Draw(b.random(p)))
	}
	return nil
}

// Gamma returns the Gibbs kernel of a pass whose full conditionals are gamma, or nil.
func (b *Builder) Gamma(p Pass) Kernel { return b.gibbs(p, b.gammaPosterior) }

// Beta returns the Gibbs kernel of a pass whose full conditionals are beta, or nil.
func (b *Builder) Beta(p Pass) Kernel { return b.gibbs(p, b.betaPosterior) }

// scaling returns the factor by which parameter k of a child multiplies the
// unknown, or nil unless that is the only way in which the child depends on it.
// The factor is 0 where an index picks something else, as in a mixture.
func (a analysis) scaling(law dist.Law, x tensor.T, k int) value {
	for j, arg := range law.Args {
		if j != k && a.Affects(arg.V) {
			return nil
		}
	}
	line := a.Linear(law.Args[k].V)
	if line == nil || !line.Separate || a.Affects(x.V) || !a.plainChild(law) {
		return nil
	}
	return line.Slopes[0]
}

// gammaChildren gives, for each distribution with a parameter that a gamma prior
// suits, which parameter it is and the density's form in it: t^power exp(-t cost).
var gammaChildren = map[*dist.Dist]struct {
	param int
	form  func(x value, p dist.Args) (power, cost value)
}{
	dist.Normal: {1, func(x value, p dist.Args) (value, value) { return num(0.5), x.Sub(p[0].V).Square().Times(0.5) }},
	dist.LogNormal: {1, func(x value, p dist.Args) (value, value) {
		return num(0.5), x.Log().Sub(p[0].V).Square().Times(0.5)
	}},
	dist.DoubleExponential: {1, func(x value, p dist.Args) (value, value) { return one, x.Sub(p[0].V).Abs() }},
	dist.Poisson:           {0, func(x value, _ dist.Args) (value, value) { return x, one }},
	dist.Exponential:       {0, func(x value, _ dist.Args) (value, value) { return one, x }},
	dist.Gamma:             {1, func(x value, p dist.Args) (value, value) { return p[0].V, x }},
	dist.Weibull:           {1, func(x value, p dist.Args) (value, value) { return one, p[0].V.Mul(x.Log()).Exp() }},
	dist.Pareto:            {0, func(x value, p dist.Args) (value, value) { return one, x.Div(p[1].V).Log() }},
}

func (b *Builder) gammaPosterior(p Pass, scope *graph.Scope) (dist.Law, bool) {
	batch := b.Graph.BatchOf(p[0].Nodes[0])
	if batch.Bounded() || batch.Dist != dist.Gamma && batch.Dist != dist.Exponential && batch.Dist != dist.ChiSquare {
		return dist.Law{}, false
	}
	a, shape, rate := b.analyseIn(scope, p, 1), tape.NewTotals(len(p)), tape.NewTotals(len(p))
	each := tape.Sequence(0, len(p))
	switch prior := a.scope.Law(p.Nodes()).Args; batch.Dist {
	case dist.Gamma:
		shape.Add(prior[0].V, each)
		rate.Add(prior[1].V, each)
	case dist.Exponential:
		shape.Add(one, each)
		rate.Add(prior[0].V, each)
	default:
		shape.Add(prior[0].V.Times(0.5), each)
		rate.Add(num(0.5), each)
	}
	for _, s := range b.childShares(p) {
		child, ok := gammaChildren[b.Graph.BatchOf(s.Terms[0]).Dist]
		if !ok {
			return dist.Law{}, false
		}
		law, x := a.scope.Law(s.Terms), a.scope.Value(s.Terms)
		factor := a.scaling(law, x, child.param)
		if factor == nil {
			return dist.Law{}, false
		}
		power, cost := child.form(x.V, law.Args)
		shape.Add(factor.Select(one, zero).Mul(power), s.Units)
		rate.Add(factor.Mul(cost), s.Units)
	}
	return dist.Law{Dist: dist.Gamma, Args: dist.Scalars(shape.Value(), rate.Value())}, true
}

func (b *Builder) betaPosterior(p Pass, scope *graph.Scope) (dist.Law, bool) {
	batch := b.Graph.BatchOf(p[0].Nodes[0])
	if batch.Bounded() || batch.Dist != dist.Beta && batch.Dist != dist.Uniform {
		return dist.Law{}, false
	}
	children := b.childShares(p)
	if !b.allOf(children, dist.Bernoulli, dist.Binomial, dist.NegativeBinomial) {
		return dist.Law{}, false
	}
	a, successes, failures := b.analyseIn(scope, p, 1), tape.NewTotals(len(p)), tape.NewTotals(len(p))
	prior := a.scope.Law(p.Nodes()).Args
	if batch.Dist == dist.Uniform {
		if !prior[0].V.Is(0) || !prior[1].V.Is(1) {
			return dist.Law{}, false
		}
		prior = dist.Scalars(one, one)
	}
	successes.Add(prior[0].V, tape.Sequence(0, len(p)))
	failures.Add(prior[1].V, tape.Sequence(0, len(p)))
	for _, s := range children {
		law, x := a.scope.Law(s.Terms), a.scope.Value(s.Terms)
		on := a.scaling(law, x, 0)
		if on == nil || !on.Span().IsEvent() {
			return dist.Law{}, false
		}
		yes, no := x.V, one.Sub(x.V)
		switch law.Dist {
		case dist.Binomial:
			no = law.Args[1].V.Sub(x.V)
		case dist.NegativeBinomial:
			yes, no = law.Args[1].V, x.V
		}
		successes.Add(on.Mul(yes), s.Units)
		failures.Add(on.Mul(no), s.Units)
	}
	return dist.Law{Dist: dist.Beta, Args: dist.Scalars(successes.Value(), failures.Value())}, true
}

// wholeUse is for children whose argument k is a unit's whole node, or what an
// index picks in its place. It gives 1 where it is the node, and nil for any
// other kind of use.
func (b *Builder) wholeUse(a analysis, p Pass, s Share, law dist.Law, x tensor.T, k int) value {
	g := b.Graph
	for i, term := range s.Terms {
		u, choices := p[s.Units[i]], g.Named(term, k)
		if choices == nil {
			return nil
		}
		for _, choice := range choices {
			touches := slices.ContainsFunc(choice, func(element int32) bool {
				_, known := g.Known(element)
				return g.Owner(element) == u.Nodes[0] || !known && g.Slot(element) < 0 && g.Defined(element)
			})
			if touches && !slices.Equal(choice, u.Elements) {
				return nil
			}
		}
	}
	if factor := a.scaling(law, x, k); factor != nil {
		return law.Args[k].With(factor).Element(0)
	}
	return nil
}

// addEach adds the elements of each term's t to those of its unit.
func addEach(totals *tape.Totals, t tensor.T, on value, units []int32) {
	size := t.Size()
	into := make([]int32, 0, len(units)*size)
	for _, unit := range units {
		into = append(into, tape.Sequence(int(unit)*size, size)...)
	}
	totals.Add(tensor.Zip(value.Mul, t, tensor.Scalar(on)).Spread(len(units), size), into)
}

// Dirichlet returns the Gibbs kernel of a pass whose full conditionals are Dirichlet, or nil.
func (b *Builder) Dirichlet(p Pass) Kernel {
	children := b.childShares(p)
	if !b.allOf(b.ownShares(p), dist.Dirichlet) || !b.allOf(children, dist.Categorical, dist.Multinomial) {
		return nil
	}
	a, size := b.analyse(p, 1), p.size()
	weights, all := tape.NewTotals(len(p)*size), tape.Sequence(0, len(p)*size)
	prior := a.scope.Law(p.Nodes()).Args[0].Spread(len(p), size)
	weights.Add(prior, all)
	for _, s := range children {
		law, x := a.scope.Law(s.Terms), a.scope.Value(s.Terms)
		on := b.wholeUse(a, p, s, law, x, 0)
		switch {
		case on == nil:
			return nil
		case law.Dist == dist.Multinomial:
			addEach(weights, x, on, s.Units)
		default:
			before := make([]float64, len(s.Units))
			for i, unit := range s.Units {
				before[i] = float64(int(unit)*size - 1)
			}
			weights.Add(on.SumAt(len(s.Terms), x.V.Add(tape.Floats(before)), len(all)), all)
		}
	}
	return b.draw(p, dist.Law{Dist: dist.Dirichlet, Args: dist.Args{p.tensor(weights.Value())}}.Draw(b.random(p)))
}

// Wishart returns the Gibbs kernel of a pass whose full conditionals are Wishart, or nil.
func (b *Builder) Wishart(p Pass) Kernel {
	children := b.childShares(p)
	if !b.allOf(b.ownShares(p), dist.Wishart) || !b.allOf(children, dist.MultiNormal) {
		return nil
	}
	a, each := b.analyse(p, 1), tape.Sequence(0, len(p))
	prior := a.scope.Law(p.Nodes()).Args
	d := prior[0].Dims.Order()
	scale, freedom := tape.NewTotals(len(p)*d*d), tape.NewTotals(len(p))
	addEach(scale, prior[0], one, each)
	freedom.Add(prior[1].V, each)
	for _, s := range children {
		law, x := a.scope.Law(s.Terms), a.scope.Value(s.Terms)
		on := b.wholeUse(a, p, s, law, x, 1)
		if on == nil {
			return nil
		}
		r, _ := residual(law, x)
		addEach(scale, tensor.Product(r, r, d, 1, d), on, s.Units)
		freedom.Add(on, s.Units)
	}
	posterior := dist.Args{{V: scale.Value(), N: len(p), Dims: prior[0].Dims}, tensor.Scalar(freedom.Value())}
	return b.draw(p, dist.Law{Dist: dist.Wishart, Args: posterior}.Draw(b.random(p)))
}
