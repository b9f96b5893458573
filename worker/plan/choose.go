package plan

import (
	"slices"

	"github.com/mixwell/mixwell/shared/model"
	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/worker/kernel"
)

func (p *Plan) addKernels() error {
	for _, nodes := range p.Sampled {
		if b := p.Graph.BatchOf(nodes[0]); b.Dist.Discrete || !b.Dist.IsScalar() {
			return source.Errorf(b.Pos(), "%s cannot be sampled: unobserved nodes must be continuous scalars", p.Graph.NodeName(nodes[0]))
		}
		if err := p.addWalks(nodes); err != nil {
			return err
		}
	}
	p.addJoints()
	return nil
}

// addWalks gives the elements of nodes the random walk that the sampler calls for.
func (p *Plan) addWalks(nodes []int32) error {
	passes, err := p.passes(kernel.ElementUnits(p.Graph, nodes))
	if err != nil {
		return err
	}
	for _, pass := range passes {
		free := p.Metropolis(pass, kernel.FreeWalk, nil)
		p.Scout = append(p.Scout, free)
		for _, slot := range p.Graph.Slots(pass.Elements()) {
			p.Proposed[slot], p.Walked[slot] = true, true
		}
		switch sampler := p.model.Sampler; {
		case sampler == model.Metropolis:
			p.Sweep = append(p.Sweep, p.Metropolis(pass, kernel.UniformWalk, p.model.Steps))
		case sampler == model.Normal:
			p.Sweep = append(p.Sweep, p.Metropolis(pass, kernel.NormalWalk, p.model.Steps))
		case sampler == model.Vector:
			p.singles = append(p.singles, pass...)
		case len(pass) == 1:
			p.singles = append(p.singles, pass...)
			fallthrough
		default:
			p.Sweep = append(p.Sweep, free)
		}
	}
	p.choose(nodes, walkNames[p.model.Sampler], "")
	return nil
}

var walkNames = map[string]string{
	model.Auto:       "Metropolis, normal step on the free scale",
	model.Gibbs:      "Metropolis, normal step on the free scale",
	model.Metropolis: "Metropolis, uniform step",
	model.Normal:     "Metropolis, normal step",
	model.Vector:     "Metropolis, vector at once",
}

// addJoints moves the single elements together, in blocks.
func (p *Plan) addJoints() {
	only := p.model.Sampler == model.Vector
	if !only && (len(p.singles) < 2 || len(p.singles) > 4*kernel.LargestJoint) {
		return
	}
	blocks := (len(p.singles) + kernel.LargestJoint - 1) / kernel.LargestJoint
	for k := range blocks {
		block := kernel.Pass(p.singles[k*len(p.singles)/blocks : (k+1)*len(p.singles)/blocks])
		nodes := block.Nodes()
		slices.Sort(nodes)
		u := kernel.Unit{Nodes: slices.Compact(nodes), Elements: block.Elements()}
		if only {
			p.Sweep = append(p.Sweep, p.Joint(u, 1, true))
			continue
		}
		// As many joint proposals as single ones: whichever works gets half the time.
		p.Sweep = append(p.Sweep, p.Joint(u, len(block), false))
		p.choose(u.Nodes, "and Metropolis, vector at once", "they may be correlated")
	}
}
