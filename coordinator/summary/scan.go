package summary

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/mixwell/mixwell/coordinator/diagnostics"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

// These bound memory, whatever the size of the run. They count values.
const (
	exactDraws    = 1 << 23 // of one variable; more are thinned
	thinnedDraws  = 1 << 21 // and to so many, unless the target needs more
	drawsInFlight = 1 << 24 // in all samples together
	valuesPerRead = 1 << 21
)

// A subject is a column or an expression whose draws are examined.
type subject struct {
	name     string
	column   int
	expr     *Expr // nil for a column
	reported bool  // it has a row in the summary
	kind     mixwellv1.ColumnKind
	event    bool
	flat     bool
}

func (s *subject) parameter() bool { return s.kind == mixwellv1.ColumnKind_COLUMN_KIND_PARAMETER }
func (s *subject) density() bool   { return s.kind == mixwellv1.ColumnKind_COLUMN_KIND_LOG_DENSITY }

// columns returns the columns that bear on the verdict and satisfy keep.
func (r *Run) columns(keep func(*subject) bool) []*subject {
	var subjects []*subject
	for i, c := range r.Columns {
		s := &subject{
			name: c.GetName(), column: i, reported: c.GetMonitored(),
			kind: c.GetKind(), event: c.GetEvent(), flat: c.GetFlatPrior(),
		}
		if (s.reported || s.parameter() || s.density()) && keep(s) {
			subjects = append(subjects, s)
		}
	}
	return subjects
}

func anyColumn(*subject) bool { return true }

func (e *Expr) subject() *subject {
	return &subject{name: e.Text, expr: e, reported: true, event: e.Event}
}

// A span is the stored draws from, from+stride, ... below to.
type span struct{ from, to, stride int }

// spanOf covers from to to-1 evenly with at most limit draws.
func spanOf(from, to, limit int) span {
	limit = max(limit, 1)
	return span{from, to, max(1, (to-from+limit-1)/limit)}
}

// keptSpan is the draws behind the summary. Thinning to well below exactDraws lets
// the stride be long, so that runs of any length take about the same memory.
func (r *Run) keptSpan() span {
	from, chains := min(r.Burnin, r.Total), max(r.Chains, 1)
	limit := exactDraws
	if r.Total-from > exactDraws/chains && r.TargetMCSE == 0 {
		limit = int(min(max(4*r.TargetESS, thinnedDraws), exactDraws))
	}
	return spanOf(from, r.Total, limit/chains)
}

func (s span) draws() int { return max(0, (s.to-s.from+s.stride-1)/s.stride) }

var samples = sync.Pool{New: func() any { return new(diagnostics.Sample) }}

// withSample lends use a sample that holds x.
func withSample(x [][]float64, use func(*diagnostics.Sample)) {
	sample := samples.Get().(*diagnostics.Sample)
	defer samples.Put(sample)
	sample.Load(x)
	use(sample)
}

// scan calls visit with each subject's index and draws, from several goroutines,
// and stops at the first error.
func (r *Run) scan(ctx context.Context, subjects []*subject, over span, visit func(i int, x [][]float64) error) error {
	if r.Chains < 1 {
		return fmt.Errorf("a run needs at least one chain, not %d", r.Chains)
	}
	values := max(r.Chains*over.draws(), 1)
	workers := min(runtime.GOMAXPROCS(0), max(drawsInFlight/values, 1))
	size := max(min(valuesPerRead/values, len(subjects)/(4*workers)), 1)
	var cuts []int // where each group of columns, or lone expression, begins
	for i, s := range subjects {
		if i == 0 || i-cuts[len(cuts)-1] == size || s.expr != nil || subjects[i-1].expr != nil {
			cuts = append(cuts, i)
		}
	}
	cuts = append(cuts, len(subjects))

	var taken atomic.Int64
	group, groupCtx := errgroup.WithContext(ctx)
	for range min(workers, len(cuts)-1) {
		group.Go(func() error {
			for g := int(taken.Add(1)); g < len(cuts) && groupCtx.Err() == nil; g = int(taken.Add(1)) {
				draws, err := r.read(groupCtx, subjects[cuts[g-1]:cuts[g]], over)
				for k := 0; err == nil && k < len(draws) && groupCtx.Err() == nil; k++ {
					err = visit(cuts[g-1]+k, draws[k])
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// read returns the draws of some columns or of one expression.
func (r *Run) read(ctx context.Context, subjects []*subject, over span) ([][][]float64, error) {
	if over.draws() == 0 {
		none := make([][][]float64, len(subjects))
		for i := range none {
			none[i] = make([][]float64, r.Chains)
		}
		return none, nil
	}
	if e := subjects[0].expr; e != nil {
		x, err := r.evaluate(ctx, e, over)
		return [][][]float64{x}, err
	}
	columns := make([]int, len(subjects))
	for i, s := range subjects {
		columns[i] = s.column
	}
	return r.Draws.Read(columns, over.from, over.to, over.stride)
}

// Evaluate returns an expression's value in the draws from, from+stride, ... below to.
func (r *Run) Evaluate(ctx context.Context, e *Expr, from, to, stride int) ([][]float64, error) {
	return r.evaluate(ctx, e, span{from, to, stride})
}

// evaluate works through the draws in pieces, since an expression may read
// thousands of columns.
func (r *Run) evaluate(ctx context.Context, e *Expr, over span) ([][]float64, error) {
	x := make([][]float64, r.Chains)
	for c := range x {
		x[c] = make([]float64, 0, over.draws())
	}
	length := over.stride * max(valuesPerRead/(r.Chains*max(len(e.Inputs), 1)), 1)
	for from := over.from; from < over.to; from += length {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		piece := span{from, min(from+length, over.to), over.stride}
		var inputs [][][]float64
		if len(e.Inputs) > 0 {
			var err error
			if inputs, err = r.Draws.Read(e.Inputs, piece.from, piece.to, piece.stride); err != nil {
				return nil, err
			}
		}
		for c, chain := range e.Eval(inputs, r.Chains, piece.draws()) {
			x[c] = append(x[c], chain...)
		}
	}
	return x, nil
}
