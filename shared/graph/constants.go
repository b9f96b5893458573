package graph

import (
	"github.com/mixwell/mixwell/shared/dist"
	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/shared/syntax"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tensor"
)

// status says whether a node is the same in every draw.
type status uint8

const (
	unvisited status = iota
	fixed
	varying
	// unsure is a node that is being visited, or that waits on a statement that is
	// being linked. It counts as varying for now.
	unsure
)

// settle decides which of roots and their logical ancestors are constants, and
// computes those.
func (c *compiler) settle(roots []int32) (err error) {
	type visit struct{ id, next int32 }
	var stack []visit
	var constants, open []int32
	enter := func(id int32) {
		if id == none || c.nodes[id].status != unvisited {
			return
		}
		if s := c.nodes[id].statement; s != none && c.nodes[id].batch == none && mayBeLogical(c.statements[s]) {
			if c.linkStatement(c.statements[s]) != nil {
				err = errReported
			}
			if c.nodes[id].batch == none {
				c.nodes[id].status, open = unsure, append(open, id)
			}
			if c.nodes[id].status != unvisited {
				return
			}
		}
		if n := &c.nodes[id]; n.statement != none && (n.batch == none || c.Batches[n.batch].Kind != Logical) {
			n.status = varying
		} else {
			n.status, stack = unsure, append(stack, visit{id, n.from})
		}
	}
	for _, root := range roots {
		for enter(root); len(stack) > 0; {
			top := &stack[len(stack)-1]
			if id := top.id; top.next < c.nodes[id].to {
				top.next++
				enter(c.parents[top.next-1])
			} else if stack = stack[:len(stack)-1]; c.conclude(id) == unsure {
				open = append(open, id)
			} else if c.nodes[id].status == fixed && c.nodes[id].batch != none {
				constants = append(constants, id)
			}
		}
	}
	for _, id := range open {
		c.nodes[id].status = unvisited
	}
	if elements := c.Elements(constants...); len(elements) > 0 {
		values := c.NewScope(nil).Elements(elements)
		for i, element := range elements {
			c.value[element], c.known[element] = values.At(i), true
		}
	}
	return err
}

// conclude sets the status and level of a node from those of its parents.
func (c *compiler) conclude(id int32) status {
	n := &c.nodes[id]
	state := fixed
	for _, p := range c.parentsOf(id) {
		state, n.level = max(state, c.nodes[p].status), max(n.level, c.nodes[p].level+1)
	}
	n.status = state
	return state
}

func mayBeLogical(s *statement) bool {
	if sample, ok := s.Stmt.(*syntax.Sample); ok {
		d := dist.Named(sample.Dist.Name)
		return d != nil && d.Function != nil
	}
	return s.left != nil
}

// isFixed reports whether the elements at offsets from first are all constants,
// once their nodes are settled. A hole counts as one.
func (c *compiler) isFixed(first int32, offsets []int32) bool {
	for _, offset := range offsets {
		if id := c.definer(first + offset); id != none && c.nodes[id].status != fixed {
			return false
		}
	}
	return true
}

// fixedRows tells which instances of t are known before sampling.
func (c *compiler) fixedRows(t *term, d *domain) (fixedAt func(row int) bool, err error) {
	var varies []bool
	t.eachReference(func(r *reference) {
		if r.variable.complete || err != nil {
			return
		}
		footprint := r.footprint()
		var roots []int32
		for _, first := range r.first {
			for _, offset := range footprint {
				roots = append(roots, c.definer(first+offset))
			}
		}
		err = c.settle(roots)
		for row, first := range r.first {
			if !c.isFixed(first, footprint) {
				if varies == nil {
					varies = make([]bool, d.n)
				}
				if varies[row] = true; len(r.first) == 1 {
					varies = appendCopies(varies[:0], d.n, true)
				}
			}
		}
	})
	return func(row int) bool { return varies == nil || !varies[row] }, err
}

// evaluate computes t, which was written as e and must be known before sampling.
func (c *compiler) evaluate(t *term, e syntax.Expr, d *domain, use string) (tensor.T, error) {
	if t.ref == nil && t.function == nil {
		return t.constant, nil
	}
	fixedAt, err := c.fixedRows(t, d)
	if err != nil {
		return tensor.T{}, err
	}
	for row := range d.n {
		if !fixedAt(row) {
			return tensor.T{}, source.Errorf(e.Position(), "%s depends on an unobserved node%s, but %s must be known before sampling", e, d.when(row), use).
				Hintf("give it in the data, or cover the largest range that it can have and switch elements off with step()")
		}
	}
	return c.NewScope(nil).term(t, tape.Sequence(0, d.n)), nil
}

func (c *compiler) constantTensor(e syntax.Expr, d *domain, use string) (tensor.T, error) {
	t, err := c.term(e, d, asNumber)
	if err != nil {
		return tensor.T{}, err
	}
	return c.evaluate(t, e, d, use)
}
