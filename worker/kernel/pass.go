package kernel

import (
	"math/bits"
	"slices"

	"github.com/mixwell/mixwell/shared/graph"
	"github.com/mixwell/mixwell/shared/tape"
)

// Unit is what one proposal moves: some free elements of one or more nodes.
type Unit struct {
	Nodes    []int32
	Elements []int32
}

// Pass is units whose blankets do not meet. Each has the same number of elements.
type Pass []Unit

// Nodes lists the nodes of the units in turn.
func (p Pass) Nodes() []int32 {
	var nodes []int32
	for _, u := range p {
		nodes = append(nodes, u.Nodes...)
	}
	return nodes
}

// Elements lists the elements of the units in turn.
func (p Pass) Elements() []int32 {
	var elements []int32
	for _, u := range p {
		elements = append(elements, u.Elements...)
	}
	return elements
}

// size is the number of elements in each unit.
func (p Pass) size() int { return len(p[0].Elements) }

// NodeUnits makes a unit of each node.
func NodeUnits(g *graph.Graph, nodes []int32) []Unit {
	units := make([]Unit, len(nodes))
	elements := g.Elements(nodes...)
	for i := range nodes {
		size := len(elements) / len(nodes)
		units[i] = Unit{nodes[i : i+1 : i+1], elements[i*size:][:size:size]}
	}
	return units
}

// ElementUnits makes a unit of each free element of nodes, which must be of one batch.
func ElementUnits(g *graph.Graph, nodes []int32) []Unit {
	var units []Unit
	for _, u := range NodeUnits(g, nodes) {
		for k, element := range u.Elements {
			if g.Slot(element) >= 0 {
				units = append(units, Unit{u.Nodes, u.Elements[k : k+1 : k+1]})
			}
		}
	}
	return units
}

// blanket appends to terms the nodes whose densities change when u moves, its own first.
func (b *Builder) blanket(terms []int32, u Unit) []int32 {
	return b.children(append(terms, u.Nodes...), u)
}

func (b *Builder) children(terms []int32, u Unit) []int32 {
	return b.walker.Dependants(terms, b.informedOnly, u.Nodes...)
}

// Passes colours units greedily, so that no two of one pass share a term. It
// gives up, with nil, once the builder has visited more than most nodes.
func (b *Builder) Passes(units []Unit, most int) []Pass {
	if len(units) == 1 {
		return []Pass{units}
	}
	if b.colours == nil {
		b.colours = make([]uint64, b.Graph.Len())
	}
	var passes, crowded []Pass
	var terms, touched []int32
	for _, u := range units {
		if terms = b.blanket(terms[:0], u); b.walker.Steps > most {
			return nil
		}
		var taken uint64
		for _, term := range terms {
			taken |= b.colours[term]
		}
		colour := bits.TrailingZeros64(^taken)
		if colour == 64 {
			crowded = append(crowded, Pass{u})
			continue
		}
		for _, term := range terms {
			if b.colours[term] == 0 {
				touched = append(touched, term)
			}
			b.colours[term] |= 1 << colour
		}
		if colour == len(passes) {
			passes = append(passes, nil)
		}
		passes[colour] = append(passes[colour], u)
	}
	for _, term := range touched {
		b.colours[term] = 0
	}
	return append(passes, crowded...)
}

// Share is terms of one batch, each with the unit of a pass whose blanket holds it.
type Share struct {
	Terms []int32
	Units []int32
}

// Shares cuts the blankets of a pass by batch.
func (b *Builder) Shares(p Pass) []Share { return b.shares(p, b.blanket) }

// ownShares and childShares are the two parts of Shares.
func (b *Builder) ownShares(p Pass) []Share {
	return b.shares(p, func(terms []int32, u Unit) []int32 { return append(terms, u.Nodes...) })
}

// Each kind of kernel asks in turn, so the last answer is kept.
func (b *Builder) childShares(p Pass) []Share {
	if !p.sameNodes(b.lastAsked) {
		b.lastAsked, b.lastChildren = p, b.shares(p, b.children)
	}
	return b.lastChildren
}

func (p Pass) sameNodes(q Pass) bool {
	return slices.EqualFunc(p, q, func(x, y Unit) bool { return slices.Equal(x.Nodes, y.Nodes) })
}

func (b *Builder) shares(p Pass, appendTerms func([]int32, Unit) []int32) []Share {
	if b.unitOf == nil {
		b.unitOf = make([]int32, b.Graph.Len())
	}
	var terms []int32
	for i, u := range p {
		from := len(terms)
		terms = appendTerms(terms, u)
		for _, term := range terms[from:] {
			b.unitOf[term] = int32(i)
		}
	}
	var shares []Share
	slices.Sort(terms) // far quicker than ByBatch's own sort, which then has little to do
	for _, group := range b.Graph.ByBatch(terms) {
		units := make([]int32, len(group))
		for k, term := range group {
			units[k] = b.unitOf[term]
		}
		shares = append(shares, Share{group, units})
	}
	return shares
}

// conditional returns the log density of each of n units' blankets, in a scope.
func conditional(scope *graph.Scope, shares []Share, n int) value {
	totals := tape.NewTotals(n)
	for _, s := range shares {
		totals.Add(scope.LogDensity(s.Terms), s.Units)
	}
	return totals.Value()
}

// Overlapping sorts units into groups that are joined by shared terms.
func (b *Builder) Overlapping(units []Unit) [][]Unit {
	leader := tape.Sequence(0, len(units))
	find := func(k int32) int32 {
		for leader[k] != k {
			leader[k], k = leader[leader[k]], leader[k]
		}
		return k
	}
	firstUser := make([]int32, b.Graph.Len()) // from 1
	for k, u := range units {
		for _, term := range b.blanket(nil, u) {
			if firstUser[term] == 0 {
				firstUser[term] = int32(k + 1)
			}
			mine, theirs := find(int32(k)), find(firstUser[term]-1)
			leader[max(mine, theirs)] = min(mine, theirs)
		}
	}
	groups := make([][]Unit, len(units))
	for k, u := range units {
		groups[find(int32(k))] = append(groups[find(int32(k))], u)
	}
	return slices.DeleteFunc(groups, func(group []Unit) bool { return group == nil })
}
