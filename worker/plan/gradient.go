package plan

import (
	"slices"

	"github.com/mixwell/mixwell/shared/dist"
	"github.com/mixwell/mixwell/shared/graph"
	"github.com/mixwell/mixwell/worker/hamiltonian"
	"github.com/mixwell/mixwell/worker/kernel"
)

// step is a kernel of the sweep, with what it moves.
type step struct {
	kernel.Kernel
	nodes []int32
}

const (
	// mostDense is the most coordinates that share a full covariance.
	mostDense = 100
	// From manyWalkers costly one-at-a-time proposals a sweep, gradients always win.
	manyWalkers = 6
	// perColumn is the work of storing and judging one column of one draw.
	perColumn = 800
)

// addContest lets Hamiltonian Monte Carlo compete with the sweep in burn-in.
func (p *Plan) addContest() {
	g := p.Graph
	summed := p.chooseSummed()
	isSummed := map[int32]bool{}
	for _, s := range summed {
		for _, node := range s.Pass.Nodes() {
			isSummed[node] = true
		}
	}
	groups := hamiltonian.Standardise(p.Builder, p.groups(isSummed), summed)
	if len(groups) == 0 {
		return
	}
	p.chooseDense(groups)
	hmc := hamiltonian.New(p.Builder, groups, summed)
	if hmc == nil {
		return
	}
	contest := kernel.Contest{Sweep: p.Sweep, Challenger: hmc, PerDraw: float64(p.Whole().Work() + perColumn*min(len(p.model.Columns), 30))}
	moved, effects := make([]bool, g.Len()), false
	var slots []int32
	for _, group := range groups {
		for _, node := range group.Nodes {
			moved[node] = true
		}
		slots = append(slots, g.Slots(group.Elements)...)
		effects = effects || g.Depth(group.Nodes[0]) > 0
	}
	for _, s := range p.steps {
		switch {
		case isSummed[s.nodes[0]]:
			contest.Redraws = append(contest.Redraws, s.Kernel)
		case slices.ContainsFunc(s.nodes, func(node int32) bool { return !moved[node] }):
			contest.Others = append(contest.Others, s.Kernel)
		default:
			contest.Covered = append(contest.Covered, s.Kernel)
		}
	}
	contest.Favoured = len(p.walkers) >= manyWalkers && !effects && len(contest.Others)+len(contest.Redraws) == 0
	if contest.Favoured && p.Frozen == nil {
		p.Scout = kernel.Sweep{hmc.Scout(p.Builder)}
	}
	p.Contest = p.Referee(contest, slots)
	p.Sweep = kernel.Sweep{p.Contest}
	p.hmc, p.summed = hmc, summed
	p.describe(groups, summed, contest.Favoured)
}

// chooseSummed takes the passes that can be summed out, as long as they share no term.
func (p *Plan) chooseSummed() []kernel.Summed {
	var chosen []kernel.Summed
	taken := make([]bool, p.Graph.Len())
	for _, s := range p.Summable {
		if !slices.ContainsFunc(s.Terms, func(term int32) bool { return taken[term] }) {
			for _, term := range s.Terms {
				taken[term] = true
			}
			chosen = append(chosen, s)
		}
	}
	return chosen
}

// groups lists the continuous nodes that have unconstrained coordinates. A wall
// that moves, or that data draw, would stop a trajectory dead.
func (p *Plan) groups(isSummed map[int32]bool) []*hamiltonian.Group {
	g, scope, walker := p.Graph, p.Scope(), p.Graph.NewWalker()
	var groups []*hamiltonian.Group
	for _, nodes := range p.Sampled {
		batch, elements := g.BatchOf(nodes[0]), g.Elements(nodes...)
		if batch.Dist.Discrete || batch.Dist == dist.Wishart || p.edged[batch] || slices.ContainsFunc(nodes, func(node int32) bool { return isSummed[node] }) {
			continue
		}
		law := scope.Law(nodes)
		low, high := law.Range()
		walled := slices.ContainsFunc(walker.Dependants(nil, true, nodes...), func(term int32) bool {
			b := g.BatchOf(term)
			return b.Kind == graph.Stochastic && b.Dist.Function != nil
		})
		elements = slices.DeleteFunc(elements, func(element int32) bool { return g.Slot(element) < 0 })
		switch {
		case walled || !low.IsConstant() || !high.IsConstant():
		case batch.Dist == dist.Dirichlet:
			if weights := law.Args[0].V; batch.Dims().Size() > 1 && (!weights.IsConstant() || weights.Span().Low > 0) {
				groups = append(groups, &hamiltonian.Group{Form: hamiltonian.Simplex, Nodes: nodes, Elements: elements})
			}
		case !p.Tied[g.Slot(elements[0])]:
			groups = append(groups, &hamiltonian.Group{Nodes: nodes, Elements: elements})
		}
	}
	for _, s := range p.Sums {
		if s.Kind == Centred {
			groups = append(groups, &hamiltonian.Group{Form: hamiltonian.ZeroSum, Nodes: p.unitOf(s.Elements).Nodes, Elements: s.Elements})
		}
	}
	return groups
}

// chooseDense gives a full covariance to the smallest groups, while multiplying by
// it costs no more than the density does.
func (p *Plan) chooseDense(groups []*hamiltonian.Group) {
	bySize := slices.SortedStableFunc(slices.Values(groups), func(a, b *hamiltonian.Group) int { return a.Size() - b.Size() })
	size := 0
	for _, group := range bySize {
		if size += group.Size(); size > mostDense || size*size > max(p.Whole().Work(), 900) {
			return
		}
		group.Dense = true
	}
}

func (p *Plan) describe(groups []*hamiltonian.Group, summed []kernel.Summed, favoured bool) {
	when := "if it mixes better for its work in burn-in"
	if favoured {
		when = "one gradient costs less than a proposal for each"
	}
	for _, group := range groups {
		name := "or Hamiltonian"
		if group.Form == hamiltonian.Effects || group.Form == hamiltonian.Series {
			name += ", non-centred as far as the data are weak"
		}
		p.choose(group.Nodes, name, when)
	}
	for _, s := range summed {
		p.choose(s.Pass.Nodes(), "summed out of the Hamiltonian", "they are independent given the rest, and are drawn back after each step")
	}
}
