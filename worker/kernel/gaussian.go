package kernel

import (
	"slices"

	"github.com/mixwell/mixwell/shared/dist"
	"github.com/mixwell/mixwell/shared/graph"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tensor"
)

// LargestBlock is the most elements that one normal draw moves.
const LargestBlock = 64

// analysis is a pass's blanket with its elements left unknown.
type analysis struct {
	*tape.Unknown
	scope *graph.Scope
}

// analyse leaves the elements of p unknown, with the given number of directions in each unit.
func (b *Builder) analyse(p Pass, directions int) analysis {
	return b.analyseIn(b.Scope(), p, directions)
}

func (b *Builder) analyseIn(scope *graph.Scope, p Pass, directions int) analysis {
	elements := p.Elements()
	a := analysis{tape.NewUnknown(len(elements)/directions, directions), scope}
	a.scope.Set(elements, a.Value().Within(b.Graph.BatchOf(p[0].Nodes[0]).Span()))
	return a
}

// allOf reports whether every share is stochastic, with one of the given distributions.
func (b *Builder) allOf(shares []Share, dists ...*dist.Dist) bool {
	return !slices.ContainsFunc(shares, func(s Share) bool { return !slices.Contains(dists, b.Graph.BatchOf(s.Terms[0]).Dist) })
}

// plainChild reports whether a child's bounds leave the form of its density alone.
func (a analysis) plainChild(law dist.Law) bool {
	return !law.Bounded() || law.Censored && !a.Affects(law.Low, law.High)
}

var gaussians = []*dist.Dist{dist.Normal, dist.LogNormal, dist.MultiNormal, dist.MultiNormalCovariance}

// Gaussian returns the Gibbs kernel of a pass whose full conditionals are normal,
// or nil if they are not. Each term must be a normal density of a residual that
// is linear in the unit, with a precision that does not depend on it.
func (b *Builder) Gaussian(p Pass) Kernel {
	q, law := b.quadratic(p)
	if q == nil {
		return nil
	}
	if d := p.size(); d > 1 {
		return b.draw(p, q.drawBlock(b.random(p), p.tensor(b.State.Value().Gather(b.Graph.Slots(p.Elements())))))
	}
	pull, precision := q.pull[0].Value(), q.precision[0].Value()
	law.Dist, law.Args = dist.Normal, dist.Scalars(pull.Div(precision), precision)
	drawn := law.Draw(b.random(p))
	if law.Bounded() {
		// Where no child tilts the range, as for an empty component, the normal is no normal.
		length := law.High.Sub(law.Low)
		level := precision.Mul(length).Add(pull.Abs()).Mul(length).Less(num(1e-9))
		drawn = level.Select(b.random(p).Uniform().MulAdd(length, law.Low), drawn)
	}
	return b.draw(p, drawn)
}

// IsGaussian reports whether Gaussian would return a kernel.
func (b *Builder) IsGaussian(p Pass) bool {
	q, _ := b.quadratic(p)
	return q != nil
}

// quadratic is the log density pull'x - x'(precision)x/2 of each of n units of d elements.
type quadratic struct {
	n, d      int
	precision []*tape.Totals // by rows; only the upper triangle is filled
	pull      []*tape.Totals
}

// quadratic also returns the bounds of single elements, in a law.
func (b *Builder) quadratic(p Pass) (*quadratic, dist.Law) {
	var bounds dist.Law
	own := b.ownShares(p)
	if p.size() > LargestBlock || !b.allOf(own, dist.Normal, dist.MultiNormal, dist.MultiNormalCovariance, dist.Flat, dist.Uniform) {
		return nil, bounds
	}
	children := b.childShares(p)
	if !b.allOf(children, gaussians...) {
		return nil, bounds
	}
	q, a := &quadratic{n: len(p), d: p.size()}, b.analyse(p, p.size())
	for range q.d {
		q.pull = append(q.pull, tape.NewTotals(q.n))
		for range q.d {
			q.precision = append(q.precision, tape.NewTotals(q.n))
		}
	}
	for k, s := range slices.Concat(own, children) {
		law := a.scope.Law(s.Terms)
		switch isOwn, confined := k < len(own), law.Bounded() || law.Dist == dist.Uniform; {
		case isOwn && confined && q.d == 1 && len(own) == 1:
			if bounds.Low, bounds.High = law.Range(); a.Affects(bounds.Low, bounds.High) {
				return nil, bounds
			}
		case isOwn && confined, !a.plainChild(law):
			return nil, bounds
		}
		if law.Dist != dist.Flat && law.Dist != dist.Uniform && !q.add(a, law, a.scope.Value(s.Terms), s.Units) {
			return nil, bounds
		}
	}
	return q, bounds
}

// residual returns x less its mean, and the precision of that.
func residual(law dist.Law, x tensor.T) (r, precision tensor.T) {
	if precision = law.Args[1]; law.Dist == dist.MultiNormalCovariance {
		precision = precision.Inverse()
	}
	if law.Dist == dist.LogNormal {
		x.V = x.V.Log()
	}
	return tensor.Zip(value.Sub, x, law.Args[0]), precision
}

func (q *quadratic) add(a analysis, law dist.Law, x tensor.T, units []int32) bool {
	r, precision := residual(law, x)
	line := a.Linear(r.V)
	if line == nil || a.Affects(precision.V) {
		return false
	}
	// weighted is u' P v for each term.
	weighted := func(u, v value) value { return precision.V.Mul(u.Mul(v)) }
	if r.Size() > 1 {
		applied := map[value]tensor.T{}
		weighted = func(u, v value) value {
			if _, ok := applied[u]; !ok {
				applied[u] = applyTo(precision, r.With(u))
			}
			if k, size := onlyElement(r.With(v)); k >= 0 {
				return applied[u].Element(k).Times(size)
			}
			return tensor.Inner(applied[u], r.With(v))
		}
	}
	for j, slope := range line.Slopes {
		if slope.Is(0) {
			continue
		}
		if !line.Offset.Is(0) {
			q.pull[j].Add(weighted(slope, line.Offset).Neg(), units)
		}
		for k := j; k < q.d; k++ {
			if !line.Slopes[k].Is(0) {
				q.precision[j*q.d+k].Add(weighted(slope, line.Slopes[k]), units)
			}
		}
	}
	return true
}

// applyTo multiplies v by a symmetric matrix. A slope usually just picks a row.
func applyTo(matrix, v tensor.T) tensor.T {
	if k, size := onlyElement(v); k >= 0 {
		row := matrix.Part(k*v.Size(), v.Size())
		return row.With(row.V.Times(size))
	}
	return matrix.Apply(v)
}

// onlyElement finds the one element that is not zero, if v is such a constant in
// every instance. Otherwise k is negative.
func onlyElement(v tensor.T) (k int, size float64) {
	first := v.Instance(0)
	k = slices.IndexFunc(first, func(x float64) bool { return x != 0 })
	if k < 0 || slices.ContainsFunc(first[k+1:], func(x float64) bool { return x != 0 }) {
		return -1, 0
	}
	for i := range v.N {
		if !slices.Equal(v.Instance(i), first) {
			return -1, 0
		}
	}
	return k, first[k]
}

// anchoring ties a block to an auxiliary draw about its present value, with this
// share of each element's precision. That is still an exact Gibbs step, and it
// turns a precision too near singular for doubles into slow mixing, which the
// verdict sees, in place of a wrong variance, which it would not.
const anchoring = 1e-13

func (q *quadratic) drawBlock(r tape.Random, x tensor.T) value {
	var precision, pull []tensor.T
	for at, t := range q.precision {
		precision = append(precision, tensor.T{V: t.Value(), N: q.n})
		if at/q.d == at%q.d {
			precision[at].V = precision[at].V.Times(1 + anchoring)
			pull = append(pull, tensor.T{V: q.pull[at/q.d].Value(), N: q.n})
		}
	}
	matrix := tensor.Join(precision...)
	matrix.Dims = tensor.ShapeOf(q.d, q.d)
	tie := matrix.Diagonal().V.Times(anchoring / (1 + anchoring))
	anchored := tie.MulAdd(x.V, tie.Sqrt().MulAdd(r.Each(q.d).Normal(), tensor.Join(pull...).V))
	factor := matrix.Cholesky()
	centre := factor.Solve(x.With(anchored), true)
	return factor.Solve(centre.With(centre.V.Add(r.Each(q.d).Normal())), false).V
}
