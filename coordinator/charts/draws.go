package charts

import (
	"context"
)

// A span is the stored draws from, from+stride, ... below to.
type span struct{ from, to, stride int }

// thinned covers from to the end of the run with at most so many values.
func (a *Album) thinned(from, most int) span {
	each := max(1, most/a.run.Chains)
	return span{from, a.run.Total, max(1, (a.run.Total-from+each-1)/each)}
}

func (a *Album) burnin() int { return min(a.run.Burnin, a.run.Total) }
func (a *Album) whole() span { return a.thinned(0, a.most) }

func (a *Album) kept() span { return a.thinned(a.burnin(), a.most) }

// draws is what the plots of one variable are made from, each [chain][draw].
type draws struct {
	trace  *trace      // of every draw
	all    [][]float64 // of whole
	kept   [][]float64
	latest [][]float64 // kept, and never thinned
	rough  bool
}

// gather reads some variables. If their draws are too many to hold, the history
// still sees every one, piece by piece, and the other plots get a share.
func (a *Album) gather(ctx context.Context, group []*variable, rough bool) ([]draws, error) {
	out, total, piece := make([]draws, len(group)), a.run.Total, max(1, a.most/a.run.Chains)
	for i, v := range group {
		out[i] = draws{trace: newTrace(a.run.Chains, a.burnin(), total, rough, v.event), rough: rough}
	}
	var err error
	read := func(over span, use func(*draws, [][]float64)) {
		var x [][][]float64
		if err == nil {
			x, err = a.read(ctx, group, over)
		}
		for i := range x {
			use(&out[i], x[i])
		}
	}
	if total <= piece {
		read(a.whole(), func(d *draws, x [][]float64) {
			d.trace.add(0, x)
			for _, chain := range x {
				d.kept = append(d.kept, chain[a.burnin():])
			}
			d.all, d.latest = x, d.kept
		})
		return out, err
	}
	for from := 0; from < total && err == nil; from += piece {
		read(span{from, min(from+piece, total), 1}, func(d *draws, x [][]float64) { d.trace.add(from, x) })
	}
	read(a.whole(), func(d *draws, x [][]float64) { d.all = x })
	read(a.kept(), func(d *draws, x [][]float64) { d.kept = x })
	read(span{max(a.burnin(), total-piece), total, 1}, func(d *draws, x [][]float64) { d.latest = x })
	return out, err
}

// read returns [variable][chain][draw].
func (a *Album) read(ctx context.Context, group []*variable, over span) ([][][]float64, error) {
	out := make([][][]float64, len(group))
	var columns, places []int
	for i, v := range group {
		err := ctx.Err()
		switch {
		case err != nil:
		case over.from >= over.to:
			out[i] = make([][]float64, a.run.Chains)
		case v.expr != nil:
			out[i], err = a.run.Evaluate(ctx, v.expr, over.from, over.to, over.stride)
		default:
			columns, places = append(columns, v.column), append(places, i)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(columns) == 0 {
		return out, nil
	}
	x, err := a.run.Draws.Read(columns, over.from, over.to, over.stride)
	if err != nil {
		return nil, err
	}
	for k, i := range places {
		out[i] = x[k]
	}
	return out, nil
}

func (a *Album) readOne(ctx context.Context, v *variable, over span) ([][]float64, error) {
	x, err := a.read(ctx, []*variable{v}, over)
	if err != nil {
		return nil, err
	}
	return x[0], nil
}
