package summary

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/mixwell/mixwell/coordinator/diagnostics"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

// Sizes of the subsamples that stand in for all the draws.
const (
	sampledDraws, fewestSampled = 2048, 256 // of each chain
	burninValues                = 1 << 23
	glanceColumns               = 16
)

// A Judge makes the decisions at marks. They depend on the draws alone: all it
// remembers is which variable to try first. The zero value is ready for use, by
// one goroutine at a time.
type Judge struct {
	suspect string
}

// BurnedIn decides whether burn-in can end, from the second half of all r.Total
// draws. It ignores Burnin, TargetESS, Exprs and Given.
func (j *Judge) BurnedIn(ctx context.Context, r *Run) (Decision, error) {
	subjects := r.columns(func(s *subject) bool { return s.reported || s.density() })
	limit := min(max(burninValues/max(len(subjects)*r.Chains, 1), fewestSampled), sampledDraws)
	over := spanOf(r.Total/2, r.Total, limit)
	want := standard{rhat: burninRhat(len(subjects), r.Chains), drift: looseDrift, errors: r.driftErrors()}
	checks := make([]*check, len(subjects))
	return j.decide(ctx, r, subjects, checks, over, over.from, func(i int, x [][]float64) (bool, error) {
		checks[i] = quickCheck(subjects[i], x, want)
		return checks[i].failed, nil
	})
}

// burninRhat widens looseRhat for a large model. R-hat² - 1 is a multiple of a
// chi-square variate, so the largest of thousands is well above that of a few.
func burninRhat(columns, chains int) float64 {
	v := 2 / (9 * float64(2*max(chains, 1)-1))
	largest := func(n int) float64 { // by Wilson and Hilferty's approximation
		root := 1 - v + math.Sqrt(2*math.Log(float64(n))*v)
		return root * root * root
	}
	const few = 4
	return math.Sqrt(1 + (looseRhat*looseRhat-1)*largest(max(columns, few))/largest(few))
}

// Converged is Done when Summarise would say converged, but stops at the first
// variable that fails. On a long run it also waits if the latest draws alone put
// the target ESS well out of reach, as they can after a chain has stuck for a time.
func (j *Judge) Converged(ctx context.Context, r *Run) (Decision, error) {
	e := newExamination(ctx, r, true)
	if d, err := j.screen(ctx, r, e.kept); err != nil || !d.Done {
		return d, err
	}
	d, err := j.decide(ctx, r, e.subjects, e.checks, e.kept, e.kept.from, func(i int, x [][]float64) (bool, error) {
		return e.examine(ctx, i, x)
	})
	if err != nil || !d.Done {
		return d, err
	}
	if d.Summary, err = e.summary(ctx); err != nil {
		return Decision{}, err
	}
	if d.Worst = d.Summary.GetWorst(); !d.Summary.GetConverged() { // for a reason that is no one variable's
		// No number of draws gives a mean to what has none.
		d.Hopeless = slices.ContainsFunc(d.Summary.GetFindings(), isFlaw)
		d.Done, d.Summary = false, nil
	}
	return d, nil
}

// screen spares most marks of a long run the sorting of all its draws.
func (j *Judge) screen(ctx context.Context, r *Run, kept span) (Decision, error) {
	const parts = 16
	part := kept.draws() / parts
	if part < fewestSampled {
		return Decision{Done: true}, nil
	}
	subjects := r.columns(func(s *subject) bool { return s.reported && s.parameter() })
	checks := make([]*check, len(subjects))
	latest := span{kept.to - part*kept.stride, kept.to, kept.stride}
	return j.decide(ctx, r, subjects, checks, latest, kept.from, func(i int, x [][]float64) (short bool, _ error) {
		withSample(x, func(sample *diagnostics.Sample) {
			ess := sample.ESSBulk() // whose relative standard error is about the root of 12/ess
			short = parts*ess*(1+4*math.Sqrt(12/ess)) < r.TargetESS
			rhat := sample.Rhat() // whose square exceeds 1 by less in a longer run
			checks[i] = &check{rhat: math.Sqrt(1 + (rhat*rhat-1)/parts), bulk: parts * ess, failed: short}
		})
		return short, nil
	})
}

var errFailed = errors.New("a variable failed")

// decide is Done if no subject fails over the span. The function fails sets
// checks[i]. Whether there is hope is judged from the draws since the given one.
func (j *Judge) decide(ctx context.Context, r *Run, subjects []*subject, checks []*check, over span, since int,
	fails func(i int, x [][]float64) (bool, error),
) (Decision, error) {
	if flawed := slices.ContainsFunc(r.flaws(), isFlaw); flawed || over.draws() < fewestDraws {
		return Decision{Hopeless: flawed, Worst: worstOf(nil, nil, true)}, ctx.Err()
	}
	failed := make([]bool, len(subjects))
	try := func(from, to int) error {
		return r.scan(ctx, subjects[from:to], over, func(i int, x [][]float64) (err error) {
			if i += from; checks[i] != nil {
				return nil
			}
			if failed[i], err = fails(i, x); err == nil && failed[i] {
				return errFailed
			}
			return err
		})
	}
	suspect := max(slices.IndexFunc(subjects, func(s *subject) bool { return s.name == j.suspect }), 0)
	err := try(suspect, min(suspect+1, len(subjects)))
	if err == nil {
		err = try(0, len(subjects))
	}
	d := Decision{Done: err == nil, Worst: worstOf(subjects, checks, true)}
	if errors.Is(err, errFailed) {
		j.suspect = subjects[slices.Index(failed, true)].name
		d.Hopeless, err = r.hopeless(ctx, since)
	}
	if err != nil {
		return Decision{}, err
	}
	return d, nil
}

// Glance estimates the worst figures at a bounded cost, for progress between
// marks. Until there are kept draws, it looks at the second half of burn-in.
func Glance(ctx context.Context, r *Run) (*mixwellv1.Worst, error) {
	monitored := r.columns(func(s *subject) bool { return s.reported })
	subjects := spreadOver(monitored, glanceColumns, 0)
	from := r.Burnin
	if from >= r.Total {
		from = r.Total / 2
	}
	over := spanOf(from, r.Total, sampledDraws)
	checks := make([]*check, len(subjects))
	want := standard{rhat: strictRhat, bulk: r.TargetESS, drift: math.Inf(1), errors: r.driftErrors(), group: r.nesting()}
	err := r.scan(ctx, subjects, over, func(i int, x [][]float64) error {
		checks[i] = quickCheck(subjects[i], x, want)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return worstOf(subjects, checks, over.stride > 1 || len(subjects) < len(monitored) || len(r.Exprs) > 0), nil
}

func quickCheck(s *subject, x [][]float64, want standard) *check {
	var c check
	withSample(x, func(sample *diagnostics.Sample) { c = checkDraws(s, x, sample, want, true) })
	return &c
}

// spreadOver returns at most limit evenly spaced subjects; turn says which.
func spreadOver(subjects []*subject, limit, turn int) []*subject {
	step := max((len(subjects)+limit-1)/limit, 1)
	var some []*subject
	for i := turn % step; i < len(subjects); i += step {
		some = append(some, subjects[i])
	}
	return some
}
