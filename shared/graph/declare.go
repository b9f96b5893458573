package graph

import (
	"math"
	"slices"

	"github.com/mixwell/mixwell/shared/dist"
	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/shared/syntax"
	"github.com/mixwell/mixwell/shared/tensor"
)

// declaration is a variable's entry in a var statement.
type declaration struct{ *syntax.Ref }

// clash is an element that both a logical and a stochastic node define.
type clash struct {
	element    int32
	stochastic *statement
}

// declare finds v's dimensions, and which node defines each of its elements.
// A use at pos asked for it.
func (c *compiler) declare(v *Variable, pos source.Pos) error {
	switch {
	case v.progress == failed:
		return errReported
	case v.progress == finished, v.progress == underway && v.allocated:
		return nil
	case v.progress == underway:
		return c.selfSized(v, pos)
	}
	v.progress = underway
	c.sizing = append(c.sizing, v.Name)
	err := c.layOut(v, pos)
	c.sizing = c.sizing[:len(c.sizing)-1]
	if err != nil {
		v.progress = failed
		return c.report(err)
	}
	v.progress = finished
	return nil
}

func (c *compiler) selfSized(v *Variable, pos source.Pos) error {
	chain := append(slices.Clone(c.sizing[slices.Index(c.sizing, v.Name):]), v.Name)
	return source.Errorf(pos, "%s depends on itself: %s", v.Name, needing(chain)).
		Hintf("a node is defined once, from other nodes; if only its size is at issue, write out the ranges on the left")
}

func (c *compiler) layOut(v *Variable, pos source.Pos) error {
	defer c.done()
	if err := c.wait(pos); err != nil {
		return err
	}
	if err := c.expandCars(v); err != nil {
		return err
	}
	if dims, ok, err := c.givenDims(v); err != nil {
		return err
	} else if ok {
		if err := c.allocate(v, dims, pos); err != nil {
			return err
		}
	}
	var firstErr error
	for _, s := range v.statements {
		var err error
		if s.domain, err = c.unroll(s.loops); err != nil {
			firstErr = c.report(err)
		}
	}
	if firstErr != nil {
		return firstErr
	}
	if !v.allocated {
		dims, err := c.inferDims(v)
		if err == nil {
			err = c.allocate(v, dims, pos)
		}
		if err != nil {
			return err
		}
	}
	for _, s := range v.statements {
		c.addNodes(s)
		if err := s.domain.inParts(func(d *domain) error { return c.claim(s, d) }); err != nil {
			firstErr = c.report(err)
		}
	}
	return firstErr
}

// givenDims returns the dimensions that the data or a var statement give.
func (c *compiler) givenDims(v *Variable) (dims []int, ok bool, err error) {
	if v.declared == nil {
		if v.data == nil {
			return nil, false, nil
		}
		return v.data.Dims, true, nil
	}
	if slices.Contains(v.declared.Subscripts, nil) { // x[,] leaves the size to the data or the model
		v.declared = nil
		return c.givenDims(v)
	}
	for _, e := range v.declared.Subscripts {
		extent, err := c.wholeScalar(e, once(), "a declaration")
		if err != nil {
			return nil, false, err
		}
		dims = append(dims, int(min(max(extent.At(0), 0), MostElements+1)))
	}
	if v.data != nil && !slices.Equal(tensor.ShapeOf(dims...), tensor.ShapeOf(v.data.Dims...)) {
		return nil, false, source.Errorf(v.declared.Pos, "%s is declared as %v, but %s make it %v",
			v.Name, tensor.Shape(dims), v.origin(), tensor.Shape(v.data.Dims)).Hintf("mend the declaration, or remove it: the data give the size")
	}
	return dims, true, nil
}

// inferDims makes v just large enough for the statements that define it.
func (c *compiler) inferDims(v *Variable) ([]int, error) {
	var dims []int
	var model *syntax.Ref
	for _, s := range v.statements {
		if s.left.Subscripts == nil {
			continue
		}
		if model == nil {
			model, dims = s.left, make([]int, len(s.left.Subscripts))
		}
		if len(s.left.Subscripts) != len(dims) {
			return nil, source.Errorf(s.left.Pos, "%s has %s here, but %d at %v", v.Name, indices(len(s.left.Subscripts)), len(dims), model.Pos).
				Hintf("give it the same number everywhere")
		}
		err := s.domain.inParts(func(d *domain) error {
			for k, e := range s.left.Subscripts {
				if e == nil {
					continue
				}
				sub, err := c.subscript(e, d, false)
				if err != nil {
					return err
				}
				dims[k] = max(dims[k], int(min(sub.highest(), MostElements+1)))
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	for _, s := range v.statements {
		var err error
		if dims, err = c.fillFromRight(s, dims); err != nil {
			return nil, err
		}
	}
	return dims, nil
}

// fillFromRight takes the extents that the left side of s leaves open, and that
// no other statement gives, from the shape of its right side.
func (c *compiler) fillFromRight(s *statement, dims []int) ([]int, error) {
	var open []int
	missing := dims == nil
	for k, e := range s.left.Subscripts {
		if e == nil {
			open, missing = append(open, k), missing || dims[k] == 0
		}
	}
	if sample, ok := s.Stmt.(*syntax.Sample); !missing || ok && dims == nil && isScalarDist(sample) {
		return dims, nil
	}
	err := s.domain.inParts(func(d *domain) error {
		shape, err := c.rightShape(s, d)
		switch {
		case err != nil:
			return err
		case s.left.Subscripts == nil:
			dims = shape
		case len(shape) == len(open) || len(shape) == 0:
			for j, k := range open {
				if dims[k] = max(dims[k], 1); len(shape) > 0 {
					dims[k] = max(dims[k], shape[j])
				}
			}
		default:
			return source.Errorf(s.left.Pos, "the size of %s is unknown", s.left).Hintf("write out each range on the left, as in 1:K")
		}
		return nil
	})
	return dims, err
}

func isScalarDist(s *syntax.Sample) bool {
	d := dist.Named(s.Dist.Name)
	return d != nil && d.IsScalar()
}

func (c *compiler) allocate(v *Variable, dims []int, pos source.Pos) error {
	size := 1.0
	for _, extent := range dims {
		size *= float64(max(extent, 1))
	}
	if size+float64(len(c.value)) > MostElements {
		return source.Errorf(pos, "%s is too large: the variables of a model may have %d elements in all", v.Name, MostElements).
			Hintf("check the largest index that it is given")
	}
	v.Dims, v.First, v.allocated = dims, int32(len(c.value)), true
	c.Variables = append(c.Variables, v)
	n := v.Size()
	if v.data != nil {
		c.value = append(c.value, v.data.Values...)
	} else {
		c.value = appendCopies(c.value, n, math.NaN())
	}
	c.owner, c.slot, c.known = appendCopies(c.owner, n, none), appendCopies(c.slot, n, none), slices.Grow(c.known, n)
	v.complete = true
	for _, x := range c.value[v.First:] {
		c.known = append(c.known, !math.IsNaN(x))
		v.complete = v.complete && !math.IsNaN(x)
	}
	return nil
}

func appendCopies[T any](list []T, n int, x T) []T {
	list = slices.Grow(list, n)
	for range n {
		list = append(list, x)
	}
	return list
}

func (c *compiler) addNodes(s *statement) {
	s.domain.nodes = make([]int32, s.domain.n)
	for row := range s.domain.nodes {
		s.domain.nodes[row] = int32(len(c.nodes) + row)
	}
	c.nodes = appendCopies(c.nodes, s.domain.n, node{statement: s.id, batch: none})
}

// claim makes the nodes of d the owners of the elements on the left of s.
func (c *compiler) claim(s *statement, d *domain) error {
	left, err := c.reference(s.left, d, onLeft)
	if err != nil {
		return err
	}
	_, logical := s.Stmt.(*syntax.Assign)
	var elements []int32
	for row, id := range d.nodes {
		elements = left.appendElements(elements[:0], int32(row))
		for _, element := range elements {
			if v := left.variable; logical && v.data != nil && !math.IsNaN(v.data.Values[element-v.First]) {
				return source.Errorf(s.left.Pos, "%s is computed here, but %s give it as %g", c.ElementName(element), v.origin(), c.value[element]).
					Hintf("remove it from the data, or make it NA there")
			}
			if earlier := c.owner[element]; earlier != none {
				other := c.statements[c.nodes[earlier].statement]
				_, otherLogical := other.Stmt.(*syntax.Assign)
				if logical == otherLogical || c.shared[element] {
					return c.redefined(element, s, other, d.when(row))
				}
				c.shared[element] = true
				if !logical {
					c.transformed = append(c.transformed, clash{element, s})
					continue
				}
				c.transformed = append(c.transformed, clash{element, other})
			}
			c.owner[element] = id
		}
	}
	return nil
}

func (c *compiler) redefined(element int32, s, earlier *statement, when string) error {
	name := c.ElementName(element)
	if s == earlier {
		return source.Errorf(s.left.Pos, "%s is defined again%s", name, when).
			Hintf("a node is defined once: index it by each loop's counter, or move the statement out of the loop")
	}
	return source.Errorf(s.left.Pos, "%s is defined again%s; it is already defined at %v", name, when, earlier.left.Pos).
		Hintf("a node is defined once: rename one of the two, or check their ranges")
}

// checkTransformed allows a node to be both computed and distributed only as
// WinBUGS does, where it is a transformation of the data.
func (c *compiler) checkTransformed() {
	for _, t := range c.transformed {
		if !c.known[t.element] {
			logical := c.statements[c.nodes[c.owner[t.element]].statement]
			_ = c.report(source.Errorf(t.stochastic.left.Pos, "%s has a distribution here, but is computed from unknown nodes at %v", c.ElementName(t.element), logical.left.Pos).
				Hintf("a node can have both only if it is computed from data alone"))
		}
	}
}
