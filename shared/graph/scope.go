package graph

import (
	"cmp"
	"slices"

	"github.com/mixwell/mixwell/shared/dist"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tensor"
)

// Scope turns parts of the graph into columns, for one state of the free
// elements. It builds each logical node once.
type Scope struct {
	g       *Graph
	columns []*tape.Value // the first is the state
	places  paged[tape.Place]
	queued  paged[bool] // by node
}

// NewScope returns a scope in which each free element is its slot of state.
func (g *Graph) NewScope(state *tape.Value) *Scope {
	return &Scope{g: g, columns: []*tape.Value{state}}
}

// Set makes v the value of elements. It must come before anything that reads them.
func (s *Scope) Set(elements []int32, v *tape.Value) {
	column := int32(len(s.columns))
	s.columns = append(s.columns, v)
	for i, element := range elements {
		if place := s.places.at(element); place.Column == 0 {
			*place = tape.Place{Column: column, Element: int32(i)}
		}
	}
}

// Elements returns the values of any elements. One that is not defined is NaN.
func (s *Scope) Elements(elements []int32) *tape.Value {
	g := s.g
	if !slices.ContainsFunc(elements, func(element int32) bool { return !g.known[element] }) {
		return tape.Floats(subset(g.value, elements))
	}
	s.build(elements)
	var constants []float64
	columns := []*tape.Value{nil}
	numbers := map[int32]int32{} // of the scope's columns, among those read here
	last, number := int32(none), int32(0)
	span, lastBatch, spanned := tape.Span{}, int32(none), false
	cover := func(more tape.Span) {
		if spanned {
			more = more.Union(span)
		}
		span, spanned = more, true
	}
	places := make([]tape.Place, len(elements))
	for i, element := range elements {
		place := s.places.get(element)
		if place.Column == 0 {
			if place.Element = g.slot[element]; place.Element == none {
				places[i].Element, constants = int32(len(constants)), append(constants, g.value[element])
				continue
			}
			if b := g.nodes[g.owner[element]].batch; b != lastBatch {
				cover(g.Batches[b].span)
				lastBatch = b
			}
		}
		if place.Column != last {
			if last, number = place.Column, numbers[place.Column]; number == 0 {
				number, numbers[last] = int32(len(columns)), int32(len(columns))
				if columns = append(columns, s.columns[last]); last != 0 {
					cover(s.columns[last].Span())
				}
			}
		}
		places[i] = tape.Place{Column: number, Element: place.Element}
	}
	if columns[0] = tape.Num(0); len(constants) > 0 {
		columns[0] = tape.Floats(constants)
		cover(columns[0].Span())
	}
	return tape.Assemble(columns, places).Within(span)
}

// build makes columns for the logical nodes that elements need, parents first.
func (s *Scope) build(elements []int32) {
	g := s.g
	var queue []int32
	enqueue := func(id int32) {
		n := &g.nodes[id]
		if n.statement != none {
			if n.batch == none || g.Batches[n.batch].Kind != Logical {
				return
			}
			if left := g.Batches[n.batch].left; g.known[entry(left.first, n.row)+left.offsets[0]] {
				return
			}
		}
		if queued := s.queued.at(id); !*queued {
			*queued, queue = true, append(queue, id)
		}
	}
	for _, element := range elements {
		if id := g.owner[element]; id != none && !g.known[element] && s.places.get(element).Column == 0 {
			enqueue(id)
		}
	}
	for at := 0; at < len(queue); at++ {
		for _, p := range g.parentsOf(queue[at]) {
			enqueue(p)
		}
	}
	queue = slices.DeleteFunc(queue, func(id int32) bool { return g.nodes[id].batch == none })
	// The order within a group stays that of the request, so that its reader
	// needs no gather and the two run in one stage.
	if !slices.IsSortedFunc(queue, g.evaluationOrder) {
		slices.SortStableFunc(queue, g.evaluationOrder)
	}
	for _, group := range cut(queue, g.evaluationOrder) {
		b := g.BatchOf(group[0])
		s.Set(g.Elements(group...), s.term(b.right, g.rows(group)).Spread(len(group), len(b.left.offsets)))
	}
}

func (g *Graph) evaluationOrder(a, b int32) int {
	x, y := &g.nodes[a], &g.nodes[b]
	if x.batch == y.batch && x.level == y.level {
		return 0
	}
	s, t := g.Batches[x.batch].statement, g.Batches[y.batch].statement
	level := func(n *node, s *statement) int32 {
		if s.recurrent {
			return n.level
		}
		return 0
	}
	return cmp.Or(cmp.Compare(s.rank, t.rank), cmp.Compare(level(x, s), level(y, t)), cmp.Compare(x.batch, y.batch))
}

func (g *Graph) rows(nodes []int32) []int32 {
	rows := make([]int32, len(nodes))
	for i, id := range nodes {
		rows[i] = g.nodes[id].row
	}
	return rows
}

// term evaluates t for some rows of its batch.
func (s *Scope) term(t *term, rows []int32) tensor.T {
	switch {
	case t.ref != nil:
		return s.reference(t.ref, rows)
	case t.function != nil:
		args := make([]tensor.T, len(t.args))
		for k, a := range t.args {
			args[k] = s.term(a, rows)
		}
		return t.function.Eval(args)
	case t.shared:
		return t.constant
	}
	size := t.dims.Size()
	return tensor.T{V: t.constant.V.Gather(outer(rows, size, tape.Sequence(0, size))), N: len(rows), Dims: t.dims}
}

func (s *Scope) reference(r *reference, rows []int32) tensor.T {
	firsts := r.first
	if len(firsts) > 1 {
		if firsts = subset(firsts, rows); !slices.ContainsFunc(firsts, func(f int32) bool { return f != firsts[0] }) {
			firsts = firsts[:1]
		}
	}
	if len(r.random) == 0 {
		return tensor.T{V: s.Elements(outer(firsts, 1, r.offsets)), N: len(firsts), Dims: r.dims}
	}
	// The table holds the footprint of each different first element.
	footprint := r.footprint()
	var tables []int32
	starts, startOf := make([]float64, len(firsts)), map[int32]int{}
	for i, first := range firsts {
		start, ok := startOf[first]
		if !ok {
			start, startOf[first] = len(tables)*len(footprint), len(tables)*len(footprint)
			tables = append(tables, first)
		}
		starts[i] = float64(start)
	}
	position, stride := tape.Floats(starts), len(footprint)
	for _, index := range r.random {
		stride /= index.extent
		position = position.Add(tensor.Position(s.term(index.index, rows).V, index.extent).Times(float64(stride)))
	}
	positions := tensor.Zip((*tape.Value).Add, tensor.Scalar(position), tensor.Counting(0, len(r.offsets)))
	table := s.Elements(outer(tables, 1, footprint))
	return tensor.T{V: tape.Pick(table, len(tables)*len(footprint), positions.V), N: positions.N, Dims: r.dims}
}

// Value returns the values of nodes, which must be of one batch.
func (s *Scope) Value(nodes []int32) tensor.T {
	return tensor.T{V: s.Elements(s.g.Elements(nodes...)), N: len(nodes), Dims: s.g.BatchOf(nodes[0]).Dims()}
}

// Law returns the distribution of stochastic nodes of one batch.
func (s *Scope) Law(nodes []int32) dist.Law {
	b, rows := s.g.BatchOf(nodes[0]), s.g.rows(nodes)
	law := dist.Law{Dist: b.Dist, Censored: b.Censored}
	for _, a := range b.args {
		law.Args = append(law.Args, s.term(a, rows))
	}
	if b.low != nil {
		law.Low = s.term(b.low, rows).V
	}
	if b.high != nil {
		law.High = s.term(b.high, rows).V
	}
	return law
}

// LogDensity returns what each of some stochastic or target nodes of one batch
// adds to the log density.
func (s *Scope) LogDensity(nodes []int32) *tape.Value {
	if b := s.g.BatchOf(nodes[0]); b.Kind == Target {
		return s.term(b.right, s.g.rows(nodes)).Sum()
	}
	return s.Law(nodes).LogDensity(s.Value(nodes))
}

// Total returns the sum of the log densities of any stochastic and target nodes.
func (s *Scope) Total(nodes []int32) *tape.Value {
	total := tape.Num(0)
	for _, group := range s.g.ByBatch(nodes) {
		total = total.Add(s.LogDensity(group).Total(len(group)))
	}
	return total
}

// Deviance is -2 times the log density of the observed nodes.
func (s *Scope) Deviance() *tape.Value {
	var observed []int32
	for _, b := range s.g.Batches {
		if b.Observed {
			observed = append(observed, b.Nodes...)
		}
	}
	return s.Total(observed).Times(-2)
}

// Built lists the columns that the scope has been given or has made so far.
func (s *Scope) Built() []*tape.Value { return s.columns[1:] }

// paged is a table over all elements or nodes that takes memory only where it is written.
type paged[T any] struct{ pages []*[pageSize]T }

const pageSize = 512

func (p *paged[T]) get(i int32) (x T) {
	if page := int(i / pageSize); page < len(p.pages) && p.pages[page] != nil {
		x = p.pages[page][i%pageSize]
	}
	return x
}

func (p *paged[T]) at(i int32) *T {
	page := int(i / pageSize)
	if page >= len(p.pages) {
		p.pages = append(p.pages, make([]*[pageSize]T, page+1-len(p.pages))...)
	}
	if p.pages[page] == nil {
		p.pages[page] = new([pageSize]T)
	}
	return &p.pages[page][i%pageSize]
}
