// Package plan chooses a kernel for each node of a model, from the graph alone.
package plan

import (
	"slices"

	"github.com/mixwell/mixwell/shared/graph"
	"github.com/mixwell/mixwell/shared/model"
	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/worker/hamiltonian"
	"github.com/mixwell/mixwell/worker/kernel"
)

// Plan is the kernels of a model. Its builder is left open for other programs.
type Plan struct {
	*kernel.Builder
	// Sweep is one iteration. Scout serves the search for starts, and Forward
	// draws the nodes that nothing observed depends on.
	Sweep, Scout, Forward kernel.Sweep
	// Sampled lists the unobserved nodes that are not drawn forward, by batch.
	Sampled [][]int32
	// Proposed says, by slot, whether acceptances are counted, and Walked whether
	// the element moves by any kind of random walk.
	Proposed, Walked []bool
	// Tied says, by slot, whether an element cannot move alone, as in a simplex.
	Tied []bool
	Sums []Sum
	// Summable lists the passes whose marginals are known.
	Summable []kernel.Summed
	Choices  []Choice
	// Contest is the whole of Sweep but for Forward, if gradients may take over.
	Contest *kernel.Contest

	model  *model.Model
	edged  map[*graph.Batch]bool
	steps  []step
	hmc    *hamiltonian.Kernel
	summed []kernel.Summed
	// Singles are the continuous elements that have a pass to themselves. Of those,
	// coefficients have normal conditionals, a number are unsolved by any Gibbs
	// kernel, and of these the walkers move by Metropolis.
	singles, coefficients, walkers []kernel.Unit
	unsolved                       int
	vector                         []kernel.Unit // for --sampler vector
}

// Choice says which kernel some nodes get, and why.
type Choice struct {
	Nodes          []int32
	Kernel, Reason string
}

// mostWalked limits the sum of the sizes of all blankets, which is also about the cost of a sweep.
const mostWalked = 4_000_000_000

// New plans the sampling of m. An error means bad input.
func New(m *model.Model) (*Plan, error) {
	g := m.Graph
	forward := drawsForward(m)
	p := &Plan{
		Builder: kernel.NewBuilder(g, forward, len(m.Inits) > 0), model: m, edged: map[*graph.Batch]bool{},
		Proposed: make([]bool, len(g.Free)), Walked: make([]bool, len(g.Free)), Tied: make([]bool, len(g.Free)),
	}
	var drawn []int32
	for _, b := range g.Batches {
		if b.Kind != graph.Stochastic || b.Observed {
			continue
		}
		var sampled, last []int32
		for _, node := range b.Nodes {
			if forward && !g.Informed(node) {
				last = append(last, node)
			} else {
				sampled = append(sampled, node)
			}
		}
		if len(sampled) > 0 {
			p.Sampled = append(p.Sampled, sampled)
		}
		p.choose(last, "direct draw", "nothing observed depends on it")
		drawn = append(drawn, last...)
	}
	if err := p.addKernels(); err != nil {
		return nil, m.Quote(err)
	}
	if len(drawn) > 0 {
		p.Forward = kernel.Sweep{p.Builder.Forward(drawn)}
		p.Sweep = append(p.Sweep, p.Forward...)
	}
	return p, nil
}

// drawsForward is false where the user has asked for Metropolis on nodes that
// could be drawn directly, as one does to study the kernel on a known target.
func drawsForward(m *model.Model) bool {
	g := m.Graph
	if m.Sampler == model.Auto || m.Sampler == model.Gibbs {
		return true
	}
	for slot := range m.Steps {
		if !g.Informed(g.Owner(g.Free[slot])) {
			return false
		}
	}
	return slices.ContainsFunc(g.Free, func(element int32) bool { return g.Informed(g.Owner(element)) })
}

func (p *Plan) choose(nodes []int32, kernel, reason string) {
	if len(nodes) > 0 {
		p.Choices = append(p.Choices, Choice{nodes, kernel, reason})
	}
}

// passes colours units, unless the model is too dense to sample node by node.
func (p *Plan) passes(units []kernel.Unit) ([]kernel.Pass, error) {
	passes := p.Passes(units, mostWalked)
	if passes == nil {
		node := units[0].Nodes[0]
		return nil, source.Errorf(p.Graph.BatchOf(node).Pos(), "%s and its like each affect too much of the model: one sweep would visit over %d nodes", p.Graph.NodeName(node), mostWalked).
			Hintf("look for a sum or mean over all of them that feeds every observation")
	}
	return passes, nil
}

// HasSteps reports whether each proposed element has a step size of its own.
func (p *Plan) HasSteps() bool { return p.model.Sampler != model.Vector }
