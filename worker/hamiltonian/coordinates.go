package hamiltonian

import (
	"math"
	"slices"

	"github.com/mixwell/mixwell/shared/dist"
	"github.com/mixwell/mixwell/shared/graph"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tensor"
	"github.com/mixwell/mixwell/worker/kernel"
)

// Form is how a group of elements maps to unconstrained coordinates.
type Form uint8

// The forms.
const (
	Plain   Form = iota // each element on its free scale
	Effects             // each element less its mean, over its spread, to a degree that is learnt
	Series              // the same, where each mean is linear in the element before
	Simplex             // logarithms of the ratios to the last element
	ZeroSum             // an orthonormal basis of the vectors that add up to zero
)

// Group is elements of one batch that have one form.
type Group struct {
	Form     Form
	Nodes    []int32
	Elements []int32
	// Dense asks for the metric to learn how these go with other dense groups.
	Dense bool

	first int         // its first coordinate
	pull  *tape.Array // for Effects and Series: 0 is centred and 1 is non-centred
}

// Size is the number of coordinates.
func (g *Group) Size() int {
	switch g.Form {
	case Simplex:
		return len(g.Elements) - len(g.Nodes)
	case ZeroSum:
		return len(g.Elements) - 1
	}
	return len(g.Elements)
}

// Standardise gives groups of normal effects the form that takes their mean and
// spread out, where it can, and puts the groups in an order in which those are
// known when they are needed. Coordinates may not depend on what is summed out.
func Standardise(b *kernel.Builder, groups []*Group, summed []kernel.Summed) []*Group {
	g, walker, covered := b.Graph, b.Graph.NewWalker(), coveredBy(b.Graph, summed)
	moves := map[*graph.Batch]bool{}
	for _, group := range groups {
		moves[g.BatchOf(group.Nodes[0])] = true
	}
	var ordered, effects []*Group
	unplaced := map[*graph.Batch]bool{}
	for _, group := range groups {
		batch := g.BatchOf(group.Nodes[0])
		located := batch.Dist == dist.Normal || batch.Dist == dist.Student || batch.Dist == dist.LogNormal
		if located && group.Form == Plain && !batch.Bounded() && !slices.ContainsFunc(group.Nodes, func(node int32) bool { return covered[node] }) &&
			slices.ContainsFunc(walker.Parents(nil, group.Nodes...), func(p int32) bool { return moves[g.BatchOf(p)] }) {
			effects, unplaced[batch] = append(effects, group), true
		} else {
			ordered = append(ordered, group)
		}
	}
	slices.SortStableFunc(effects, func(x, y *Group) int { return g.Depth(x.Nodes[0]) - g.Depth(y.Nodes[0]) })
	for _, group := range effects {
		group.Form = formOfEffects(b, walker, group, unplaced)
		unplaced[g.BatchOf(group.Nodes[0])] = false
	}
	return append(ordered, effects...)
}

func formOfEffects(b *kernel.Builder, walker *graph.Walker, group *Group, unplaced map[*graph.Batch]bool) Form {
	g, form := b.Graph, Effects
	if slices.ContainsFunc(walker.Parents(nil, group.Nodes...), func(p int32) bool { return unplaced[g.BatchOf(p)] }) {
		return Plain
	}
	if slices.ContainsFunc(group.Nodes, func(node int32) bool { return g.Depth(node) != g.Depth(group.Nodes[0]) }) {
		var parents []int32
		for i, node := range group.Nodes {
			parents = walker.Parents(parents[:0], node)
			for _, p := range parents {
				if g.BatchOf(p) != g.BatchOf(node) {
					continue
				}
				if form = Series; i == 0 || p != group.Nodes[i-1] {
					return Plain
				}
			}
		}
	}
	if form == Series {
		if mean, _ := group.linearMean(b.Scope()); mean == nil || g.BatchOf(group.Nodes[0]).Dist == dist.LogNormal {
			return Plain
		}
	}
	return form
}

// linearMean returns a series' means as linear in the element before, and its
// precisions, or nil if they depend on it in any other way. It uses scope up.
func (g *Group) linearMean(scope *graph.Scope) (*tape.Linear, value) {
	unknown := tape.NewUnknown(len(g.Elements), 1)
	scope.Set(g.Elements, unknown.Value())
	args := scope.Law(g.Nodes).Args
	if unknown.Affects(args[1].V) {
		return nil, nil
	}
	return unknown.Linear(args[0].V), args[1].V
}

// coordinates is all the groups, laid end to end.
type coordinates struct {
	*kernel.Builder
	groups []*Group
	size   int
}

func newCoordinates(b *kernel.Builder, groups []*Group) coordinates {
	c := coordinates{Builder: b, groups: groups}
	for _, g := range groups {
		g.first, c.size = c.size, c.size+g.Size()
		if g.Form == Effects || g.Form == Series {
			g.pull = b.Module.Saved(1)
		}
	}
	return c
}

func (c coordinates) scaleOf(g *Group) kernel.Scale { return c.FreeScale(c.Graph.Slots(g.Elements)) }

// logSpread is the logarithm of the factor by which effects are divided.
func (g *Group) logSpread(precision value) value {
	return g.pull.Value().Times(-0.5).Mul(precision.Log())
}

// place returns a maker of scopes in which the elements are at the coordinates q,
// and the logarithm of the Jacobian.
func (c coordinates) place(q value) (newScope func() *graph.Scope, logJacobian value) {
	var placed []value
	newScope = func() *graph.Scope {
		scope := c.Scope()
		for k, x := range placed {
			scope.Set(c.groups[k].Elements, x)
		}
		return scope
	}
	scope, logJacobian := newScope(), zero
	for _, g := range c.groups {
		u, n := q.Slice(g.first, g.Size()), len(g.Elements)
		var x, logSlopes value
		switch g.Form {
		case Simplex:
			ratios := tensor.Join(tensor.T{V: u, N: len(g.Nodes), Dims: tensor.ShapeOf(n/len(g.Nodes) - 1)}, tensor.Scalar(zero))
			logSlopes = tensor.Zip(value.Sub, ratios, tensor.Scalar(ratios.With(ratios.V.Exp()).Sum().Log())).V
			x = logSlopes.Exp()
		case ZeroSum:
			total, root := u.Sum(n-1), math.Sqrt(float64(n))
			x, logSlopes = tape.Concat([]value{u.Sub(total.Times(1 / (float64(n) + root))), total.Times(-1 / root)}, []int{n - 1, 1}), zero
		default:
			u, logSlopes = g.unstandardise(u, scope, newScope)
			x = c.scaleOf(g).Own(u)
			logSlopes = logSlopes.Add(c.scaleOf(g).LogSlope(x))
		}
		x = x.Within(c.Graph.BatchOf(g.Nodes[0]).Span())
		scope.Set(g.Elements, x)
		placed, logJacobian = append(placed, x), logJacobian.Add(logSlopes.Total(n))
	}
	return newScope, logJacobian
}

// unstandardise puts a group's mean and spread back, and gives the logarithms of the slopes.
func (g *Group) unstandardise(u value, scope *graph.Scope, newScope func() *graph.Scope) (free, logSlopes value) {
	switch g.Form {
	case Effects:
		args := scope.Law(g.Nodes).Args
		logSlopes = g.logSpread(args[1].V)
		return logSlopes.Exp().MulAdd(u, g.pull.Value().Mul(args[0].V)), logSlopes
	case Series:
		mean, precision := g.linearMean(newScope())
		logSlopes = g.logSpread(precision)
		return tape.Recur(logSlopes.Exp().MulAdd(u, g.pull.Value().Mul(mean.Offset)), g.pull.Value().Mul(mean.Slopes[0]), g.Size()), logSlopes
	}
	return u, zero
}

// locate returns the coordinates of the state.
func (c coordinates) locate() value {
	scope := c.Scope()
	var parts []value
	var lengths []int
	for _, g := range c.groups {
		x, n := scope.Elements(g.Elements), len(g.Elements)
		var u value
		switch g.Form {
		case Simplex:
			last := n/len(g.Nodes) - 1
			logs := tensor.T{V: x.Log(), N: len(g.Nodes), Dims: tensor.ShapeOf(last + 1)}
			u = tensor.Zip(value.Sub, logs.Part(0, last), logs.Part(last, 1)).V
		case ZeroSum:
			u = x.Slice(0, n-1).Sub(x.Slice(n-1, 1).Times(1 / (math.Sqrt(float64(n)) + 1)))
		default:
			if u = c.scaleOf(g).Free(x); g.pull != nil {
				args := scope.Law(g.Nodes).Args
				u = u.Sub(g.pull.Value().Mul(args[0].V)).Div(g.logSpread(args[1].V).Exp())
			}
		}
		parts, lengths = append(parts, u), append(lengths, g.Size())
	}
	return tape.Concat(parts, lengths)
}

// elements lists what the groups move.
func (c coordinates) elements() []int32 {
	var all []int32
	for _, g := range c.groups {
		all = append(all, g.Elements...)
	}
	return all
}
