package plan

import (
	"slices"

	"github.com/mixwell/mixwell/worker/kernel"
)

// addBlocks draws the coefficients of each normal linear model together.
func (p *Plan) addBlocks() {
	for _, group := range p.Overlapping(p.coefficients) {
		// A bounded coefficient cannot join a block, and would keep the others from forming one.
		var open, bounded []kernel.Unit
		for _, u := range group {
			if slot := p.Graph.Slot(u.Elements[0]); p.Graph.BatchOf(u.Nodes[0]).Bounded() || p.Bounds.Has(slot) {
				bounded = append(bounded, u)
			} else {
				open = append(open, u)
			}
		}
		for _, block := range blocksOf(open, kernel.LargestBlock) {
			p.addBlock(block)
		}
		for _, u := range bounded {
			p.addGaussian(kernel.Pass{u})
		}
	}
}

// addBlock draws units at once if it can. Where two of them multiply each other,
// it tries them statement by statement, and then one by one.
func (p *Plan) addBlock(units kernel.Pass) {
	if p.addGaussian(kernel.Pass{merged(units)}) {
		return
	}
	first := p.Graph.BatchOf(units[0].Nodes[0])
	cut := slices.IndexFunc(units, func(u kernel.Unit) bool { return p.Graph.BatchOf(u.Nodes[0]) != first })
	if cut > 0 {
		p.addBlock(units[:cut])
		p.addBlock(units[cut:])
		return
	}
	for _, u := range units {
		p.addGaussian(kernel.Pass{u})
	}
}

// blocksOf cuts units into the fewest runs of at most largest, of even lengths.
func blocksOf(units []kernel.Unit, largest int) []kernel.Pass {
	blocks := make([]kernel.Pass, (len(units)+largest-1)/largest)
	for k := range blocks {
		blocks[k] = units[k*len(units)/len(blocks) : (k+1)*len(units)/len(blocks)]
	}
	return blocks
}

func merged(units kernel.Pass) kernel.Unit {
	return kernel.Unit{Nodes: slices.Compact(slices.Sorted(slices.Values(units.Nodes()))), Elements: units.Elements()}
}
