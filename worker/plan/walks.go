package plan

import (
	"github.com/mixwell/mixwell/shared/model"
	"github.com/mixwell/mixwell/worker/kernel"
)

// addWalks gives passes of continuous elements the random walk that the user asked for.
func (p *Plan) addWalks(passes []kernel.Pass) {
	const asked = "--sampler asks for it"
	for _, pass := range passes {
		for _, slot := range p.Graph.Slots(pass.Elements()) {
			p.Proposed[slot], p.Walked[slot] = true, true
		}
		switch p.model.Sampler {
		case model.Metropolis:
			p.Sweep = append(p.Sweep, p.Metropolis(pass, kernel.UniformWalk, p.model.Steps))
			p.choose(pass.Nodes(), "Metropolis, uniform step", asked)
		case model.Normal:
			p.Sweep = append(p.Sweep, p.Metropolis(pass, kernel.NormalWalk, p.model.Steps))
			p.choose(pass.Nodes(), "Metropolis, normal step", asked)
		default:
			p.vector = append(p.vector, pass...)
			p.choose(pass.Nodes(), "Metropolis, vector at once", asked)
		}
	}
}

// smallModel is the work of a whole log density up to which a joint proposal is always worth adding.
const smallModel = 3000

// addJoints moves single elements together. One at a time they would crawl along
// any ridge that they share.
func (p *Plan) addJoints() {
	for _, block := range blocksOf(p.vector, kernel.LargestJoint) {
		p.Sweep = append(p.Sweep, p.Joint(merged(block), 1, true))
	}
	if p.model.Sampler != model.Auto || p.unsolved == 0 {
		return
	}
	units := p.walkers
	if p.Whole().Work() < smallModel {
		units = p.singles
	}
	if len(units) < 2 || len(units) > 4*kernel.LargestJoint {
		return
	}
	for _, block := range blocksOf(units, kernel.LargestJoint) {
		// As many joint proposals as single ones: whichever kind works has half the time.
		k := p.Joint(merged(block), len(block), false)
		p.Sweep, p.steps = append(p.Sweep, k), append(p.steps, step{Kernel: k, nodes: block.Nodes()})
		p.choose(block.Nodes(), "and Metropolis, vector at once", "they may be correlated")
	}
}
