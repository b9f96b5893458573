package graph

import (
	"cmp"
	"slices"
)

// Informed reports whether anything observed depends on a node. A node that is
// not informed can simply be drawn from its distribution, after its parents.
func (g *Graph) Informed(node int32) bool { return g.nodes[node].informed }

// Depth is the length of the longest chain of nodes above a node.
func (g *Graph) Depth(node int32) int { return int(g.nodes[node].depth) }

// Walker follows edges through logical nodes. It is for one goroutine.
type Walker struct {
	g     *Graph
	seen  []uint32
	walks uint32
	stack []int32
	// Steps counts the nodes visited by all walks.
	Steps int
}

// NewWalker returns a walker over g.
func (g *Graph) NewWalker() *Walker { return &Walker{g: g, seen: make([]uint32, len(g.nodes))} }

// Dependants appends to terms the stochastic and target nodes, other than nodes
// themselves, whose density changes with nodes. It skips those not informed if
// informedOnly is set.
func (w *Walker) Dependants(terms []int32, informedOnly bool, nodes ...int32) []int32 {
	return w.walk(terms, nodes, func(id int32) []int32 { return w.g.children[w.g.childRun[id]:w.g.childRun[id+1]] }, informedOnly)
}

// Parents appends to found the unobserved stochastic nodes that nodes read,
// directly or through logical nodes.
func (w *Walker) Parents(found []int32, nodes ...int32) []int32 {
	return w.walk(found, nodes, w.g.parentsOf, false)
}

func (w *Walker) walk(found, from []int32, next func(int32) []int32, informedOnly bool) []int32 {
	w.walks++
	w.stack = append(w.stack[:0], from...)
	for _, id := range from {
		w.seen[id] = w.walks
	}
	for at := 0; at < len(w.stack); at++ {
		for _, id := range next(w.stack[at]) {
			n := &w.g.nodes[id]
			if w.Steps++; w.seen[id] == w.walks || informedOnly && !n.informed {
				continue
			}
			if w.seen[id] = w.walks; n.batch == none || w.g.Batches[n.batch].Kind == Logical {
				w.stack = append(w.stack, id)
			} else {
				found = append(found, id)
			}
		}
	}
	return found
}

// ByBatch sorts nodes into the order of their batches, and cuts them into runs
// of one batch each.
func (g *Graph) ByBatch(nodes []int32) [][]int32 {
	return runs(nodes, func(a, b int32) int { return cmp.Compare(g.nodes[a].batch, g.nodes[b].batch) })
}

// ByGeneration is ByBatch for drawing forward: no run depends on itself or on a later one.
func (g *Graph) ByGeneration(nodes []int32) [][]int32 {
	return runs(nodes, func(a, b int32) int {
		x, y := &g.nodes[a], &g.nodes[b]
		return cmp.Or(cmp.Compare(x.depth, y.depth), cmp.Compare(x.batch, y.batch))
	})
}

// runs sorts nodes, ties by id, and cuts them where order sees a difference.
func runs(nodes []int32, order func(a, b int32) int) [][]int32 {
	nodes = slices.Clone(nodes)
	slices.SortFunc(nodes, func(a, b int32) int { return cmp.Or(order(a, b), cmp.Compare(a, b)) })
	return cut(nodes, order)
}

func cut(nodes []int32, order func(a, b int32) int) [][]int32 {
	var out [][]int32
	for from, to := 0, 1; from < len(nodes); to++ {
		if to == len(nodes) || order(nodes[from], nodes[to]) != 0 {
			out, from = append(out, nodes[from:to:to]), to
		}
	}
	return out
}

// Arguments is the number of parameters that the batch's distribution is given.
func (b *Batch) Arguments() int { return len(b.args) }

// Named lists the elements that argument k of a stochastic node names, one list
// for each value that its random indices can take. It is nil if the argument is
// anything but a plain reference.
func (g *Graph) Named(node int32, k int) [][]int32 {
	r := g.BatchOf(node).args[k].ref
	if r == nil {
		return nil
	}
	first := []int32{entry(r.first, g.nodes[node].row)}
	return slices.Collect(slices.Chunk(outer(first, 1, r.footprint()), len(r.offsets)))
}
