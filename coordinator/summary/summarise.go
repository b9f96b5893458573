package summary

import (
	"context"
	"math"
	"sync"

	"github.com/mixwell/mixwell/coordinator/diagnostics"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

// Summarise returns the answer and the verdict. With detail, every variable has
// its Gelman-Rubin-Brooks curves and every other statistic; without, only the
// worst has curves.
func Summarise(ctx context.Context, r *Run, detail bool) (*mixwellv1.Summary, error) {
	e := newExamination(ctx, r, false)
	e.detailed = detail
	err := r.scan(ctx, e.subjects, e.kept, func(i int, x [][]float64) error {
		_, err := e.examine(ctx, i, x)
		return err
	})
	if err != nil {
		return nil, err
	}
	return e.summary(ctx)
}

// An examination gathers what the kept draws say of each subject.
type examination struct {
	run      *Run
	kept     span
	haste    bool // a failure ends it, so there is no need to explain one
	detailed bool
	subjects []*subject
	checks   []*check
	results  []result
	given    func() (*condition, error)
}

type result struct {
	row        *mixwellv1.Variable // if the subject is reported
	moments    diagnostics.Moments // with the row; of all kept draws, whatever is given
	finding    *finding
	startRatio float64 // NaN unless it is a parameter whose starts can be compared
	finite     bool    // whether the draws behind the row are
	visits     int     // to an event's rarer outcome
	oneValued  bool    // it is no event, and has one value but for a few visits elsewhere
}

func newExamination(ctx context.Context, r *Run, haste bool) *examination {
	e := &examination{
		run: r, haste: haste, subjects: r.columns(anyColumn),
		kept: r.keptSpan(),
	}
	for i := range r.Exprs {
		e.subjects = append(e.subjects, r.Exprs[i].subject())
	}
	e.checks, e.results = make([]*check, len(e.subjects)), make([]result, len(e.subjects))
	e.given = sync.OnceValues(func() (*condition, error) { return r.condition(ctx, e.kept) })
	return e
}

// examine takes in subject i's kept draws, and reports whether they rule out convergence.
func (e *examination) examine(ctx context.Context, i int, x [][]float64) (failed bool, err error) {
	s, out := e.subjects[i], &e.results[i]
	// The log density has no row, and its loose standard needs no more draws than these.
	if s.density() && !s.reported && len(x[0]) > 2*sampledDraws {
		want, _ := e.run.standard(s)
		if c := quickCheck(s, thinned(x, sampledDraws), want); !c.failed {
			e.checks[i], out.startRatio = c, math.NaN()
			return false, nil
		}
	}
	withSample(x, func(sample *diagnostics.Sample) {
		want, binding := e.run.standard(s)
		c := checkDraws(s, x, sample, want, e.haste)
		e.checks[i], failed = &c, c.failed && binding || len(c.stuck) > 0
		if failed && e.haste {
			return
		}
		if failed && e.kept.draws() >= fewestDraws {
			if out.finding, err = e.explain(ctx, s, x, sample, &c); err != nil {
				return
			}
		}
		out.startRatio = e.run.startRatio(s, sample)
		if s.reported {
			err = e.tabulate(i, x, sample)
			failed = failed || s.expr != nil && e.run.TargetMCSE > 0 && out.row.GetMcseMean() > e.run.TargetMCSE
		}
	})
	return failed, err
}

// summary puts the results together, once every subject has been examined.
func (e *examination) summary(ctx context.Context) (*mixwellv1.Summary, error) {
	r := e.run
	out := &mixwellv1.Summary{
		Chains: int32(r.Chains), Draws: int64(e.kept.to - e.kept.from),
		Burnin: r.Iteration(e.kept.from) - 1, Thin: int64(r.thin()), TargetEss: r.TargetESS,
		TargetMcse: r.TargetMCSE, Groups: int32(either(r.shared(), r.Groups, 0)),
		Starts: e.dispersion(), Dic: e.dic(), Methods: r.methods(),
	}
	out.Divergences, _ = r.divergences()
	var reported []*subject
	var checks []*check
	for i, s := range e.subjects {
		if s.reported {
			out.Variables = append(out.Variables, e.results[i].row)
			reported, checks = append(reported, s), append(checks, e.checks[i])
		}
	}
	out.Worst = worstOf(reported, checks, e.kept.stride > 1)
	given, err := e.given()
	if err != nil {
		return nil, err
	}
	e.setBounds(out, given)
	e.demandPrecision(given)
	if out.Findings, out.FindingsOmitted, err = e.findings(ctx); err != nil {
		return nil, err
	}
	out.Converged, out.Notes = len(out.Findings) == 0, e.notes(given)
	if e.detailed || !out.Converged && !e.haste {
		if out.Advice, err = e.suggestions(ctx, out); err != nil {
			return nil, err
		}
	}

	if e.detailed {
		if out.Multivariate, err = e.multivariate(ctx); err != nil {
			return nil, err
		}
		if out.Correlations, err = Correlated(ctx, r, listedPairs); err != nil {
			return nil, err
		}
	}

	worst := worstVariable(out, reported, checks)
	if worst < 0 {
		return out, nil
	}
	out.BgrVariable = reported[worst].name
	if e.detailed {
		return out, r.addCurves(ctx, reported, out.Variables)
	}
	return out, r.addCurves(ctx, reported[worst:worst+1], out.Variables[worst:])
}

func (r *Run) thin() int { return max(r.Thin, 1) }

func (r *Run) numbering(over span) diagnostics.Numbering {
	return diagnostics.Numbering{First: r.Iteration(over.from), Step: int64(over.stride) * int64(r.thin())}
}

// worstVariable returns the monitored variable that a finding names first or, if
// none does, the one that mixes most slowly. It is -1 if there are no rows.
func worstVariable(s *mixwellv1.Summary, reported []*subject, checks []*check) int {
	// The 80 % width of an event is 0 or 1, which makes a poor curve.
	suitable := func(i int) bool { return reported[i].expr == nil && !reported[i].event && !checks[i].excused }
	for _, f := range s.GetFindings() {
		for i := range reported {
			if reported[i].name == f.GetVariable() && suitable(i) {
				return i
			}
		}
	}
	worst, least := min(len(reported)-1, 0), math.Inf(1)
	for i, c := range checks {
		if suitable(i) && c.bulk < least {
			worst, least = i, c.bulk
		}
	}
	return worst
}

// curveDraws bounds the draws behind a variable's curves; more are thinned.
const curveDraws = 1 << 21

func (r *Run) addCurves(ctx context.Context, subjects []*subject, rows []*mixwellv1.Variable) error {
	over := spanOf(0, r.Total, curveDraws/r.Chains)
	windows := diagnostics.RunWindows(over.draws())
	if r.Imported {
		over = spanOf(0, r.Total, exactDraws/r.Chains)
		windows = diagnostics.BUGSWindows(over.draws())
	} else if len(windows) == 0 {
		return nil
	}
	iteration := r.numbering(over).Iteration
	return r.scan(ctx, subjects, over, func(i int, x [][]float64) error {
		c := new(mixwellv1.Curve)
		withSample(x, func(sample *diagnostics.Sample) { c.Pooled, c.Within = sample.Widths(windows) })
		for k, w := range windows {
			c.First, c.Last = append(c.First, iteration(w.From)), append(c.Last, iteration(w.To-1))
			c.Ratio = append(c.Ratio, c.Pooled[k]/c.Within[k])
		}
		rows[i].Bgr = c
		return nil
	})
}
