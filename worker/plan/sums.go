package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mixwell/mixwell/shared/dist"
	"github.com/mixwell/mixwell/shared/graph"
	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/worker/kernel"
)

// Sum is free elements that must add up to a total.
type Sum struct {
	Elements []int32
	Total    float64
	Kind     SumKind
}

// SumKind says what imposes a sum.
type SumKind uint8

// The kinds of sum.
const (
	Observed SumKind = iota // dsum or sum
	Centred                 // car.normal
	Simplex                 // ddirch
)

// findSums finds the elements that are tied to others.
func (p *Plan) findSums() error {
	g := p.Graph
	for _, nodes := range p.Sampled {
		d := g.BatchOf(nodes[0]).Dist
		if d != dist.Dirichlet && d != dist.Wishart && d != dist.Multinomial {
			continue
		}
		for _, u := range kernel.NodeUnits(g, nodes) {
			if p.tie(u.Elements); d == dist.Dirichlet {
				p.Sums = append(p.Sums, Sum{u.Elements, 1, Simplex})
			}
		}
	}
	for _, elements := range g.ZeroSums() {
		p.tie(elements)
		p.Sums = append(p.Sums, Sum{elements, 0, Centred})
	}
	for _, b := range g.Batches {
		if b.Kind != graph.Stochastic || b.Dist != dist.Sum && b.Dist != dist.Total {
			continue
		}
		for _, node := range b.Nodes {
			for k, element := range g.Elements(node) {
				if err := p.addObservedSum(b, node, k, element); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (p *Plan) tie(elements []int32) {
	for _, slot := range p.Graph.Slots(elements) {
		p.Tied[slot] = true
	}
}

// addObservedSum reads the terms of element k of an observed sum.
func (p *Plan) addObservedSum(b *graph.Batch, node int32, k int, element int32) error {
	g := p.Graph
	refuse := func(why string) error {
		return source.Errorf(b.Pos(), "%s cannot be sampled: %s", g.ElementName(element), why).
			Hintf("write one term as the total less the others, and observe it with target += logdensity...")
	}
	sum := Sum{Kind: Observed}
	sum.Total, _ = g.Known(element)
	for arg := range b.Arguments() {
		named := g.Named(node, arg)
		if len(named) != 1 {
			return refuse("each term of " + b.Dist.Name + " must be a node, named with known indices")
		}
		terms := named[0]
		if b.Dist == dist.Sum {
			terms = terms[k : k+1]
		}
		for _, term := range terms {
			x, known := g.Known(term)
			switch slot := g.Slot(term); {
			case known:
				sum.Total -= x
			case slot < 0:
				return refuse(g.ElementName(term) + " is computed, and only stochastic nodes can be its terms")
			case p.Tied[slot]:
				return refuse(g.ElementName(term) + " is held by another constraint as well")
			case len(sum.Elements) > 0 && p.isDiscrete(term) != p.isDiscrete(sum.Elements[0]):
				return refuse("some of its terms are discrete and some continuous")
			default:
				p.Tied[slot], sum.Elements = true, append(sum.Elements, term)
			}
		}
	}
	if len(sum.Elements) > 0 {
		p.Sums = append(p.Sums, sum)
	}
	return nil
}

func (p *Plan) isDiscrete(element int32) bool {
	return p.Graph.BatchOf(p.Graph.Owner(element)).Dist.Discrete
}

// Exchanges lists pairs of elements, continuous and then discrete, such that
// moving an amount within pairs can reach every way of meeting the sums.
func (p *Plan) Exchanges() [][]kernel.Unit {
	units := make([][]kernel.Unit, 2)
	for _, s := range p.Sums {
		if s.Kind == Simplex {
			continue
		}
		kind := 0
		if p.isDiscrete(s.Elements[0]) {
			kind = 1
		}
		for _, pair := range pairsOf(s.Elements) {
			units[kind] = append(units[kind], p.unitOf(pair))
		}
	}
	return slices.DeleteFunc(units, func(some []kernel.Unit) bool { return some == nil })
}

func (p *Plan) unitOf(elements []int32) kernel.Unit {
	var nodes []int32
	for _, element := range elements {
		nodes = append(nodes, p.Graph.Owner(element))
	}
	return kernel.Unit{Nodes: slices.Compact(slices.Sorted(slices.Values(nodes))), Elements: elements}
}

const fewTerms = 6

// pairsOf gives every pair of a few elements. Of many, it gives a shuffled ring
// and a shuffled matching, since amounts would only creep round a ring alone.
func pairsOf(elements []int32) [][]int32 {
	var pairs [][]int32
	if len(elements) <= fewTerms {
		for i, a := range elements {
			for _, b := range elements[:i] {
				pairs = append(pairs, []int32{a, b})
			}
		}
		return pairs
	}
	shuffled := func(salt uint64) []int32 {
		return slices.SortedFunc(slices.Values(elements), func(a, b int32) int {
			return cmp.Compare(lanes.Mix(salt<<32+uint64(a)), lanes.Mix(salt<<32+uint64(b)))
		})
	}
	ring, matching := shuffled(1), shuffled(2)
	for i, a := range ring {
		if pairs = append(pairs, []int32{a, ring[(i+1)%len(ring)]}); i%2 == 1 {
			pairs = append(pairs, matching[i-1:i+1:i+1])
		}
	}
	return pairs
}

func (p *Plan) addExchanges() error {
	const between = " between two terms of a fixed sum"
	// Terms that are pinned, at zero say, could cut a fixed set of pairs in two.
	whole := map[[2]int][]kernel.Unit{}
	for _, s := range p.Sums {
		if s.Kind == Observed && len(s.Elements) > fewTerms {
			kind := [2]int{len(s.Elements), 0}
			if p.isDiscrete(s.Elements[0]) {
				kind[1] = 1
			}
			whole[kind] = append(whole[kind], p.unitOf(s.Elements))
		}
	}
	for _, kind := range slices.SortedFunc(maps.Keys(whole), func(a, b [2]int) int { return slices.Compare(a[:], b[:]) }) {
		passes, err := p.passes(whole[kind])
		if err != nil {
			return err
		}
		for _, pass := range passes {
			p.addLine(pass, p.ExchangeAnyTwo(pass), func() bool { return true }, between)
		}
	}
	for _, units := range p.Exchanges() {
		passes, err := p.passes(units)
		if err != nil {
			return err
		}
		sliced := p.slices(passes[0])
		for _, pass := range passes {
			p.addLine(pass, p.Exchange(pass), sliced, between)
		}
	}
	return nil
}
