package graph

import (
	"math"
	"slices"

	"github.com/mixwell/mixwell/shared/builtin"
	"github.com/mixwell/mixwell/shared/dist"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tensor"
)

func (b *Batch) hasRandomIndex() (found bool) {
	for _, t := range append([]*term{b.right, b.low, b.high}, b.args...) {
		t.eachReference(func(r *reference) { found = found || len(r.random) > 0 })
	}
	return found
}

// confine settles which run of a dimension a random subscript chooses from.
func (c *compiler) confine(sub *subscript, extent int, d *domain) error {
	if sub.start, sub.count = tape.Num(1), extent; !c.narrow {
		return nil
	}
	lows, counts := make([]float64, d.n), make([]int, d.n)
	for row := range d.n {
		budget := 64
		span := c.outline(sub.random, int32(row), &budget).V.Span()
		lows[row] = min(max(math.Ceil(span.Low), 1), float64(extent))
		counts[row] = int(max(min(span.High, float64(extent))-lows[row], 0)) + 1
	}
	if err := splitBy(d.n, func(row int) int { return counts[row] }); err != nil {
		return err
	}
	sub.start, sub.count = tape.Floats(lows), counts[0]
	skipped := constantTerm(tensor.Scalar(sub.start.Plus(-1)))
	sub.random = &term{shared: sub.random.shared && skipped.shared, function: builtin.Named("-"), args: []*term{sub.random, skipped}}
	return nil
}

// outline stands in for one instance of t with a value that has only its span. It
// follows as many nodes as the budget allows.
func (c *compiler) outline(t *term, row int32, budget *int) tensor.T {
	if t.function != nil {
		return t.function.Eval(c.outlines(t.args, row, budget))
	}
	if t.ref == nil {
		return c.NewScope(nil).term(t, []int32{row})
	}
	elements := outer([]int32{entry(t.ref.first, row)}, 1, t.ref.footprint())
	if len(t.ref.random) == 0 && !slices.ContainsFunc(elements, func(element int32) bool { return !c.known[element] }) {
		return tensor.T{V: tape.Floats(subset(c.value, elements)), N: 1, Dims: t.dims}
	}
	span := c.spanOf(elements[0], budget)
	for _, element := range elements[1:] {
		span = span.Union(c.spanOf(element, budget))
	}
	return tensor.T{V: new(tape.Module).Scratch(t.dims.Size()).Value().Within(span), N: 1, Dims: t.dims}
}

func (c *compiler) outlines(terms []*term, row int32, budget *int) []tensor.T {
	all := make([]tensor.T, len(terms))
	for k, t := range terms {
		all[k] = c.outline(t, row, budget)
	}
	return all
}

func (c *compiler) spanOf(element int32, budget *int) tape.Span {
	anything, id := tape.Span{Low: math.Inf(-1), High: math.Inf(1)}, c.owner[element]
	if c.known[element] {
		return tape.Num(c.value[element]).Span()
	}
	if *budget--; *budget < 0 || id == none {
		return anything
	}
	_ = c.linkStatement(c.statements[c.nodes[id].statement])
	b, row := c.BatchOf(id), c.nodes[id].row
	if b == nil {
		return anything
	}
	if b.Kind == Logical {
		return c.outline(b.right, row, budget).V.Span()
	}
	law := dist.Law{Dist: b.Dist, Args: c.outlines(b.args, row, budget)}
	if b.low != nil {
		law.Low = c.outline(b.low, row, budget).V
	}
	if b.high != nil {
		law.High = c.outline(b.high, row, budget).V
	}
	low, high := law.Range()
	return tape.Span{Low: low.Span().Low, High: high.Span().High, Whole: b.Dist.Discrete}
}
