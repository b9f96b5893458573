package graph

import (
	"github.com/mixwell/mixwell/shared/builtin"
	"github.com/mixwell/mixwell/shared/syntax"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tensor"
)

// Expression is a function of a graph's nodes that is not part of the model.
type Expression struct{ term *term }

// Expression resolves e against the finished graph. Its error is a source.Errors.
func (g *Graph) Expression(e syntax.Expr) (*Expression, error) {
	if err := checkFunctions(e).Err(); err != nil {
		return nil, err
	}
	resolved := &Expression{}
	return resolved, g.later(func(c *compiler) (err error) {
		resolved.term, err = c.term(e, once(), asNumber)
		return err
	})
}

// Select lists the elements that ref names, with the first index running
// fastest, as R prints them. Holes are left out.
func (g *Graph) Select(ref *syntax.Ref) ([]int32, error) {
	if err := checkFunctions(ref).Err(); err != nil {
		return nil, err
	}
	var elements []int32
	err := g.later(func(c *compiler) error {
		r, err := c.reference(ref, once(), onLeft)
		if err != nil {
			return err
		}
		for _, at := range builtin.ColumnMajor(r.dims) {
			if element := r.first[0] + r.offsets[at]; g.Defined(element) {
				elements = append(elements, element)
			}
		}
		return nil
	})
	return elements, err
}

// later runs work on the compiler after the model itself is done.
func (g *Graph) later(work func(*compiler) error) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	c := g.compiler
	c.forgetFaults()
	_ = c.report(work(c))
	return c.faults.Err()
}

// Dims is the shape of the expression.
func (e *Expression) Dims() tensor.Shape { return e.term.dims }

// Reads lists the elements that the expression names.
func (e *Expression) Reads() []int32 {
	var elements []int32
	e.term.eachReference(func(r *reference) { elements = append(elements, outer(r.first, 1, r.footprint())...) })
	return elements
}

// Expression returns the value of e.
func (s *Scope) Expression(e *Expression) *tape.Value { return s.term(e.term, []int32{0}).V }
