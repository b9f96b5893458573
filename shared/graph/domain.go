package graph

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/shared/syntax"
	"github.com/mixwell/mixwell/shared/tape"
)

// domain is a table of instances, with a column for each loop counter.
type domain struct {
	n        int
	counters []string
	columns  [][]float64
	nodes    []int32 // once the instances have nodes
	splits   int     // how often it has been cut from a larger one
}

func once() *domain { return &domain{n: 1} }

// counter returns the column of the innermost loop over name, or nil.
func (d *domain) counter(name string) []float64 {
	for k, counter := range slices.Backward(d.counters) {
		if counter == name {
			return d.columns[k]
		}
	}
	return nil
}

func (d *domain) subset(rows []int32) *domain {
	part := &domain{n: len(rows), counters: d.counters, splits: d.splits + 1}
	for _, column := range d.columns {
		part.columns = append(part.columns, subset(column, rows))
	}
	if d.nodes != nil {
		part.nodes = subset(d.nodes, rows)
	}
	return part
}

// when describes an instance for an error message: " when i = 3, j = 1".
func (d *domain) when(row int) string {
	if len(d.counters) == 0 {
		return ""
	}
	parts := make([]string, len(d.counters))
	for k, name := range d.counters {
		parts[k] = fmt.Sprintf("%s = %g", strings.TrimPrefix(name, hiddenPrefix), d.columns[k][row])
	}
	return " when " + strings.Join(parts, ", ")
}

// split is returned by work that needs all instances to be alike in some way,
// and has found that they are not. It lists the sets of rows that are.
type split struct{ parts [][]int32 }

func (*split) Error() string { return "graph: instances differ" }

// splitBy returns nil if all n rows have the same key.
func splitBy[K comparable](n int, key func(row int) K) error {
	first, row := key(0), 1
	for row < n && key(row) == first {
		row++
	}
	if row >= n {
		return nil
	}
	s, part := &split{}, map[K]int{}
	for row := range n {
		k, ok := part[key(row)]
		if !ok {
			k, part[key(row)] = len(s.parts), len(s.parts)
			s.parts = append(s.parts, nil)
		}
		s.parts[k] = append(s.parts[k], int32(row))
	}
	return s
}

// inParts runs work on d, and again on each part whenever it asks for a split.
// This is how ragged models become rectangular batches.
func (d *domain) inParts(work func(*domain) error) error {
	if d.n == 0 {
		return nil
	}
	err := work(d)
	if s, ok := errors.AsType[*split](err); ok {
		for _, rows := range s.parts {
			if err := d.subset(rows).inParts(work); err != nil {
				return err
			}
		}
		return nil
	}
	return err
}

// unroll lists the instances of a statement inside loops.
func (c *compiler) unroll(loops []*syntax.For) (*domain, error) {
	d := once()
	for k, loop := range loops {
		inner := c.unrolled[loop]
		if inner == nil {
			inner = &domain{counters: append(slices.Clip(d.counters), loop.Counter)}
			inner.columns = make([][]float64, len(inner.counters))
			if err := d.inParts(func(d *domain) error { return c.extend(inner, d, loops, k) }); err != nil {
				return nil, err
			}
			c.unrolled[loop] = inner
		}
		d = inner
	}
	if len(c.nodes)+d.n > MostNodes && len(loops) > 0 {
		return nil, tooManyNodes(loops[len(loops)-1], float64(len(c.nodes)+d.n))
	}
	own := *d // each statement has nodes of its own
	return &own, nil
}

const loopRange = "a loop's range"

// extend adds to inner the instances that loop k makes of those in outer.
func (c *compiler) extend(inner, outer *domain, loops []*syntax.For, k int) error {
	loop := loops[k]
	var count func(row int) float64
	var counter func(row, k int) float64
	if r, ok := c.reading(loop.Over).(*syntax.Range); ok {
		from, to, err := c.ends(r, outer, loopRange)
		if err != nil {
			return err
		}
		count = func(row int) float64 { return max(to.At(row)-from.At(row)+1, 0) }
		counter = func(row, k int) float64 { return from.At(row) + float64(k) }
	} else {
		t, err := c.constantTensor(c.reading(loop.Over), outer, loopRange)
		if err != nil {
			return err
		}
		count = func(int) float64 { return float64(t.Size()) }
		counter = func(row, k int) float64 { return t.V.At(row%t.N*t.Size() + k) }
	}
	total := 0.0
	for row := range outer.n {
		total += count(row)
	}
	if _, _, err := c.countWithin(loops, k+1, total+float64(inner.n)); err != nil {
		return err
	}
	last, sum := len(outer.columns), 0.0
	for k := range inner.columns {
		inner.columns[k] = slices.Grow(inner.columns[k], int(total))
	}
	for row := range outer.n {
		for k := range int(count(row)) {
			for j, column := range outer.columns {
				inner.columns[j] = append(inner.columns[j], column[row])
			}
			inner.columns[last] = append(inner.columns[last], counter(row, k))
			sum += counter(row, k)
		}
	}
	inner.n += int(total)
	c.noteRange(loop.Over, total, sum)
	return nil
}

// ends evaluates the ends of a range.
func (c *compiler) ends(r *syntax.Range, d *domain, use string) (from, to *tape.Value, err error) {
	if from, err = c.wholeScalar(r.From, d, use); err != nil {
		return nil, nil, err
	}
	to, err = c.wholeScalar(r.To, d, use)
	return from, to, err
}

func (c *compiler) wholeScalar(e syntax.Expr, d *domain, use string) (*tape.Value, error) {
	t, err := c.constantTensor(e, d, use)
	if err != nil {
		return nil, err
	}
	if len(t.Dims) > 0 {
		return nil, source.Errorf(e.Position(), "%s is %v, but %s needs a scalar here", e, t.Dims, use).Hintf("give it an index")
	}
	return wholeNumbers(t.V, e, d, 1)
}

// wholeNumbers rounds the elements of a constant, which must be whole but for
// the error of arithmetic such as 0.1 * 30.
func wholeNumbers(v *tape.Value, e syntax.Expr, d *domain, size int) (*tape.Value, error) {
	if v.Span().Whole && v.Span().Finite() {
		return v, nil
	}
	for i := range v.Len() {
		if x := v.At(i); !(math.Abs(x-math.Round(x)) < 1e-8) {
			return nil, source.Errorf(e.Position(), "%s is %g%s, but must be a whole number", e, x, d.when(i/size)).
				Hintf("use round() or trunc() if that is what you mean")
		}
	}
	return v.Round(), nil
}

func unwrap(e syntax.Expr) syntax.Expr {
	for {
		p, ok := e.(*syntax.Paren)
		if !ok {
			return e
		}
		e = p.X
	}
}
