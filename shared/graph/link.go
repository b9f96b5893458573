package graph

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/mixwell/mixwell/shared/builtin"
	"github.com/mixwell/mixwell/shared/dist"
	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/shared/syntax"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tensor"
)

// linkStatement turns the instances of s into batches, and gives its nodes their parents.
func (c *compiler) linkStatement(s *statement) error {
	if s.left != nil && s.link == waiting {
		if err := c.declare(c.byName[s.left.Name], s.left.Pos); err != nil {
			s.link = failed
			c.reportRight(s)
			c.reportMissing(s)
		}
	}
	switch s.link {
	case failed:
		return errReported
	case underway, finished:
		return nil
	}
	s.link = underway
	defer c.done()
	err := c.wait(s.Position())
	if s.left == nil && err == nil {
		if s.domain, err = c.unroll(s.loops); err == nil {
			c.addNodes(s)
		}
	}
	if err == nil {
		err = s.domain.inParts(func(d *domain) error { return c.addBatch(s, d) })
	}
	if err != nil {
		s.link = failed
		c.reportMissing(s)
		return c.report(err)
	}
	s.link = finished
	return nil
}

// reportRight looks for faults on the right of a statement whose left side has one.
func (c *compiler) reportRight(s *statement) {
	if s.domain != nil {
		_ = c.report(s.domain.inParts(func(d *domain) error {
			_, err := c.rightShape(s, d)
			return err
		}))
	}
}

func (c *compiler) rightShape(s *statement, d *domain) (tensor.Shape, error) {
	return c.resolveRight(&Batch{statement: s, domain: d})
}

// resolveRight fills in the right side of b, and returns its shape.
func (c *compiler) resolveRight(b *Batch) (shape tensor.Shape, err error) {
	switch stmt := b.statement.Stmt.(type) {
	case *syntax.Sample:
		b.Kind = Stochastic
		return c.resolveLaw(b, stmt)
	case *syntax.Target:
		b.Kind = Target
		b.right, err = c.term(stmt.Term, b.domain, asNumber)
	case *syntax.Assign:
		if fault := checkLink(stmt); fault != nil {
			return nil, fault
		}
		if stmt.Link != "" {
			b.right, err = c.call(stmt.Right, builtin.InverseLink(stmt.Link), b.domain, asNumber, stmt.Right)
		} else {
			b.right, err = c.term(stmt.Right, b.domain, asNumber)
		}
	}
	if err != nil {
		return nil, err
	}
	return b.right.dims, nil
}

func (c *compiler) resolveLaw(b *Batch, stmt *syntax.Sample) (tensor.Shape, error) {
	if b.Dist = dist.Named(stmt.Dist.Name); b.Dist == nil || checkDistribution(stmt) != nil {
		return nil, errReported // by checkNames, or where car.normal was expanded
	}
	exprs := slices.Clone(stmt.Dist.Args)
	var ends []**term
	for _, bounds := range stmt.Bounds {
		if bounds.Lower != nil {
			exprs, ends = append(exprs, bounds.Lower), append(ends, &b.low)
		}
		if bounds.Upper != nil {
			exprs, ends = append(exprs, bounds.Upper), append(ends, &b.high)
		}
		b.Censored = bounds.Kind != 'T' && len(ends) > 0
	}
	terms, shapes, err := c.terms(b.domain, asNumber, exprs...)
	if err != nil {
		return nil, err
	}
	count := len(stmt.Dist.Args)
	for k, end := range ends {
		if *end = terms[count+k]; len(shapes[count+k]) > 0 {
			e := exprs[count+k]
			return nil, source.Errorf(e.Position(), "the bound %s must be a scalar, but is %v", e, shapes[count+k]).
				Hintf("give it an index")
		}
	}
	b.args = terms[:count]
	for k, a := range b.args {
		if b.Dist.Param(k).Rank == dist.Vector {
			b.args[k] = flattened(a)
			shapes[k] = b.args[k].dims
		}
	}
	shape, err := b.Dist.Shape(shapes[:count])
	if err != nil {
		return nil, source.Errorf(stmt.Dist.Pos, "%v%s", err, b.domain.when(0)).Hintf("check the indices in %s", stmt.Dist)
	}
	for k, a := range b.args {
		if b.Dist.Param(k).Rank != dist.Matrix {
			continue
		}
		if err := cmp.Or(checkSize(stmt.Dist, b.domain.n, a.dims.Size()), checkWork(stmt.Dist, a.instances(b.domain), builtin.FactoringWork(shapes))); err != nil {
			return nil, err
		}
	}
	return shape, nil
}

func (c *compiler) addBatch(s *statement, d *domain) error {
	b := &Batch{Nodes: d.nodes, statement: s, domain: d, span: tape.Span{Low: -math.MaxFloat64, High: math.MaxFloat64}}
	shape, err := c.resolveRight(b)
	if err != nil {
		return err
	}
	if s.left != nil {
		if b.left, err = c.reference(s.left, d, onLeft); err != nil {
			return err
		}
		if !slices.Equal(shape, b.left.dims) && (b.Kind != Logical || len(shape) > 0) {
			return source.Errorf(s.left.Pos, "%s is %v%s, but the right side gives %v", s.left, b.left.dims, d.when(0), shape).
				Hintf("index both sides alike, with a loop for a scalar distribution")
		}
	}
	if b.Kind == Stochastic {
		if err := c.readObserved(b); err != nil {
			return err
		}
	}
	b.id = int32(len(c.Batches))
	c.Batches = append(c.Batches, b)
	c.addEdges(b)
	return nil
}

// readObserved notes whether the nodes of b are data, splitting it if only some are.
func (c *compiler) readObserved(b *Batch) error {
	if a := b.left.variable.data; a != nil && a.NotNumeric != nil && b.Dist != dist.Categorical {
		return a.NotNumeric
	}
	var elements []int32
	given := func(row int) int {
		count := 0
		elements = b.left.appendElements(elements[:0], int32(row))
		for _, element := range elements {
			if c.known[element] || c.shared[element] {
				count++
			}
		}
		return count
	}
	if err := splitBy(b.domain.n, given); err != nil {
		return err
	}
	count := given(0)
	if count > 0 && b.statement.zeroSum > 0 {
		return source.Errorf(b.Pos(), "%s has data, but %s cannot be observed", b.left.variable.Name, carName).
			Hintf("remove %s from the data; if these are initial values, give them with --inits", b.left.variable.Name)
	}
	b.Observed, b.span.Whole = count == len(elements), b.Dist.Discrete
	switch {
	case b.Observed && b.Censored:
		b.Censored, b.low, b.high = false, nil, nil // as in BUGS
	case !b.Observed && b.Dist == dist.RandomWalk:
		return source.Errorf(b.statement.left.Pos, "%s has data, but not for all of %s%s, which %s does not allow", b.left.variable.Name, b.statement.left, b.domain.when(0), b.Dist.Name).
			Hintf("give all of %s in the data, or none", b.left.variable.Name)
	case count > 0 && !b.Observed && (b.Dist.Discrete || b.Dist == dist.Dirichlet || b.Dist == dist.Wishart || b.Dist.Function != nil):
		return source.Errorf(b.statement.left.Pos, "%s is partly observed%s, which %s does not allow", b.statement.left, b.domain.when(0), b.Dist.Name).
			Hintf("give all its elements in the data, or none")
	case !b.Observed && b.Dist.Function != nil:
		function := &builtin.Function{Eval: func(args []tensor.T) tensor.T { return b.Dist.Function(args) }}
		b.Kind, b.right, b.args = Logical, &term{dims: b.left.dims, function: function, args: b.args}, nil
	}
	return nil
}

// addEdges records the parents of b's nodes: whatever they read that is not data.
func (c *compiler) addEdges(b *Batch) {
	var sources [][]int32 // for each reference, the node that each row reads
	collect := func(r *reference) {
		if !r.variable.complete {
			sources = append(sources, c.nodesRead(r))
		}
	}
	for _, t := range append([]*term{b.right}, b.args...) {
		t.eachReference(collect)
	}
	firm := len(sources)
	b.low.eachReference(collect)
	b.high.eachReference(collect)
	if b.Censored && len(sources) > firm {
		hubs := make([]int32, len(b.Nodes))
		for row := range hubs {
			hubs[row] = c.addHub(node{loose: true}, func() { c.addParents(sources[firm:], row) })
		}
		sources = append(sources[:firm], hubs)
	}
	for row, id := range b.Nodes {
		from := int32(len(c.parents))
		c.addParents(sources, row)
		n := &c.nodes[id]
		n.batch, n.row, n.from, n.to = b.id, int32(row), from, int32(len(c.parents))
	}
}

func (c *compiler) addParents(sources [][]int32, row int) {
	from := len(c.parents)
	for _, nodes := range sources {
		if id := entry(nodes, int32(row)); id != none && !slices.Contains(c.parents[from:], id) {
			c.parents = append(c.parents, id)
		}
	}
}

// nodesRead returns the node or hub behind each instance of r, or none for data.
func (c *compiler) nodesRead(r *reference) []int32 {
	nodes, footprint := make([]int32, len(r.first)), r.footprint()
	hubs := map[int32]int32{}
	for row, first := range r.first {
		if len(footprint) == 1 {
			nodes[row] = c.definer(first + footprint[0])
			continue
		}
		hub, ok := hubs[first]
		if !ok {
			hub = c.addHub(node{}, func() {
				last := int32(none)
				for _, offset := range footprint {
					if id := c.definer(first + offset); id != none && id != last {
						c.parents, last = append(c.parents, id), id
					}
				}
			})
			hubs[first] = hub
		}
		nodes[row] = hub
	}
	return nodes
}

func (c *compiler) definer(element int32) int32 {
	if c.known[element] {
		return none
	}
	return c.owner[element]
}

// addHub returns a hub for the parents that add appends, or none if there are none.
func (c *compiler) addHub(hub node, add func()) int32 {
	hub.statement, hub.batch, hub.from = none, none, int32(len(c.parents))
	add()
	if hub.to = int32(len(c.parents)); hub.to == hub.from {
		return none
	}
	c.nodes = append(c.nodes, hub)
	return int32(len(c.nodes) - 1)
}

func (g *Graph) parentsOf(id int32) []int32 { return g.parents[g.nodes[id].from:g.nodes[id].to] }

// readCensoring settles what each I(,) means. JAGS takes it for T(,) when the
// distribution's parameters are known, and that differs from the BUGS meaning
// only if the bounds are not. Nodes that bound each other are a cycle to JAGS, so
// a model that has them was written for BUGS.
func (c *compiler) readCensoring() {
	forBUGS := sync.OnceValue(c.cyclicThroughBounds)
	for _, b := range c.Batches {
		if !b.Censored || b.statement.Stmt.(*syntax.Sample).Bounds[0].Kind != 'I' {
			continue
		}
		fixed := func(terms ...*term) bool {
			all := true
			for _, t := range terms {
				t.eachReference(func(r *reference) {
					all = all && !slices.ContainsFunc(r.first, func(first int32) bool { return !c.isFixed(first, r.footprint()) })
				})
			}
			return all
		}
		switch stmt := b.statement.Stmt.(*syntax.Sample); {
		case !fixed(b.args...) || !b.Dist.HasTails():
		case fixed(b.low, b.high):
			b.Censored = false
		case !forBUGS():
			_ = c.report(source.Errorf(stmt.Bounds[0].Pos, "I(,) on %s has unknown bounds, which JAGS reads as truncation and WinBUGS as censoring", stmt.Left).
				Hintf("write T(,) to divide the density by the probability between the bounds, or C(,) to leave it as it is"))
		}
	}
}
