package graph

import (
	"slices"
	"strings"

	"gonum.org/v1/gonum/graph"
	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"

	"github.com/mixwell/mixwell/shared/source"
)

// sortNodes lists the nodes with each after its parents, and sets their depths. It
// passes on a cycle for each statement that closes one. Censoring bounds count as
// parents only if throughBounds is set.
func (c *compiler) sortNodes(throughBounds bool, onCycle func(cycle []int32)) []int32 {
	type visit struct{ id, next int32 }
	state := make([]progress, len(c.nodes))
	order := make([]int32, 0, len(c.nodes))
	var stack []visit
	const mostCycles = 20 // each can be as long as the model
	closes := map[int32]bool{}
	for root := range int32(len(c.nodes)) {
		if state[root] == waiting {
			state[root], stack = underway, append(stack, visit{root, c.nodes[root].from})
		}
		for len(stack) > 0 {
			top := &stack[len(stack)-1]
			n := &c.nodes[top.id]
			if top.next == n.to {
				state[top.id], order, stack = finished, append(order, top.id), stack[:len(stack)-1]
				continue
			}
			switch p := c.parents[top.next]; {
			case c.nodes[p].loose && !throughBounds:
				top.next++
			case state[p] == finished:
				n.depth = max(n.depth, c.nodes[p].depth+1)
				top.next++
			case state[p] == waiting:
				state[p], stack = underway, append(stack, visit{p, c.nodes[p].from})
			case closes[c.nodes[p].statement] || len(closes) >= mostCycles:
				top.next++
			default:
				closes[c.nodes[p].statement] = true
				var cycle []int32
				for _, v := range stack[slices.IndexFunc(stack, func(v visit) bool { return v.id == p }):] {
					cycle = append(cycle, v.id)
				}
				onCycle(cycle)
			}
		}
	}
	return order
}

// cyclicThroughBounds reports whether some node's bound depends on the node itself.
func (c *compiler) cyclicThroughBounds() (found bool) {
	nodes := slices.Clone(c.nodes)
	c.sortNodes(true, func([]int32) { found = true })
	c.nodes = nodes // with the depths as they were
	return found
}

func (c *compiler) reportCycle(cycle []int32) {
	c.cyclic = true
	cycle = slices.DeleteFunc(cycle, func(id int32) bool { return c.BatchOf(id) == nil })
	var names []string
	for _, id := range append(cycle, cycle[0]) {
		names = append(names, c.NodeName(id))
	}
	_ = c.report(source.Errorf(c.BatchOf(cycle[0]).Pos(), "%s depends on itself: %s", names[0], needing(names)).
		Hintf("no node may be its own ancestor; in a time series, read the step before"))
}

func needing(chain []string) string { return strings.ReplaceAll(listed(chain), ", ", " needs ") }

// rankStatements orders the logical statements, and finds those that feed
// themselves. All the instances of any other can be evaluated at once.
func (c *compiler) rankStatements() {
	feeds := simple.NewDirectedGraph()
	for _, s := range c.statements {
		feeds.AddNode(simple.Node(s.id))
		s.recurrent = false
	}
	seen := make([]int32, len(c.statements)) // the last batch that read each statement, from 1
	hubSeen := make([]bool, len(c.nodes))
	var connect func(b *Batch, id int32)
	connect = func(b *Batch, id int32) {
		for _, p := range c.parentsOf(id) {
			switch parent := c.BatchOf(p); {
			case parent == nil && !hubSeen[p]: // a hub has only one batch of readers
				hubSeen[p] = true
				connect(b, p)
			case parent == nil || parent.Kind != Logical || seen[parent.statement.id] == b.id+1:
			case parent.statement == b.statement:
				b.statement.recurrent = true
			default:
				seen[parent.statement.id] = b.id + 1
				feeds.SetEdge(feeds.NewEdge(simple.Node(parent.statement.id), simple.Node(b.statement.id)))
			}
		}
	}
	for _, b := range c.Batches {
		for _, id := range b.Nodes {
			if b.Kind == Logical {
				connect(b, id)
			}
		}
	}
	// A group's rank is the longest chain of groups above it, which does not
	// depend on the order in which gonum finds them.
	for _, group := range slices.Backward(topo.TarjanSCC(feeds)) {
		rank := int32(0)
		for _, n := range group {
			for _, p := range graph.NodesOf(feeds.To(n.ID())) {
				rank = max(rank, c.statements[p.ID()].rank+1)
			}
		}
		for _, n := range group {
			s := c.statements[n.ID()]
			s.rank, s.recurrent = rank, s.recurrent || len(group) > 1
		}
	}
}

// findChildren reverses the edges, and marks the nodes that data or a target
// term depend on.
func (c *compiler) findChildren(order []int32) {
	c.childRun = make([]int32, len(c.nodes)+2)
	for _, p := range c.parents {
		c.childRun[p+2]++
	}
	for id := range c.nodes {
		c.childRun[id+2] += c.childRun[id+1]
	}
	c.children = make([]int32, len(c.parents))
	for id := range int32(len(c.nodes)) {
		for _, p := range c.parentsOf(id) {
			c.children[c.childRun[p+1]] = id
			c.childRun[p+1]++
		}
	}
	for _, id := range slices.Backward(order) {
		n, b := &c.nodes[id], c.BatchOf(id)
		if n.informed = n.informed || n.loose || b != nil && c.isEvidence(b); n.informed {
			for _, p := range c.parentsOf(id) {
				c.nodes[p].informed = true
			}
		}
	}
}

// isEvidence reports whether the nodes of b are anything but plain draws from
// their distribution.
func (c *compiler) isEvidence(b *Batch) bool {
	if b.Kind != Stochastic {
		return b.Kind == Target
	}
	if b.Observed || b.Censored || !b.Dist.CanDraw() {
		return true
	}
	return len(b.left.offsets) > 1 && slices.ContainsFunc(c.Elements(b.Nodes[0]), func(element int32) bool { return c.known[element] })
}
