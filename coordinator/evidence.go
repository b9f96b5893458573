package coordinator

import (
	"cmp"
	"context"
	"slices"

	"github.com/mixwell/mixwell/coordinator/store"
	"github.com/mixwell/mixwell/coordinator/summary"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/model"
	"github.com/mixwell/mixwell/shared/source"
)

// questions is what is asked of the draws, beyond the monitored variables.
type questions struct {
	exprs    []summary.Expr
	given    *summary.Expr
	deviance *summary.Deviance
}

const devianceName = "deviance"

func ask(m *model.Model, exprs []string, given string) (questions, error) {
	var q questions
	if m.KeepsDeviance() {
		q.deviance = &summary.Deviance{Name: devianceName, PlugIn: m.PlugInDeviance}
	}
	compile := func(option, text string) (summary.Expr, error) {
		query, err := m.Query(option, text)
		if err != nil {
			return summary.Expr{}, err
		}
		return summary.Expr{Text: text, Inputs: query.Inputs, Event: query.Event, Eval: query.Eval}, nil
	}
	for i, text := range exprs {
		if slices.Contains(exprs[:i], text) {
			continue
		}
		e, err := compile("--expr", text)
		if err != nil {
			return q, err
		}
		q.exprs = append(q.exprs, e)
	}
	if given == "" {
		return q, nil
	}
	e, err := compile("--given", given)
	if err == nil && !e.Event {
		err = source.Errorf(source.Pos{File: "--given"}, "%s is not a condition", given).Hintf("compare it with something, as in '%s > 0'", given)
	}
	q.given = &e
	return q, err
}

// evidence is a run's draws and all that goes with them, from memory or from its
// folder. Both lead to the same verdict.
type evidence struct {
	job       *mixwellv1.FolderJob
	info      *mixwellv1.RunInfo
	draws     *store.Draws
	starts    []*mixwellv1.PackStart
	reports   []*mixwellv1.PackReport // nil unless every pack has one
	questions questions
}

func (e *evidence) inBurnin() bool {
	return e.info.BurninDraws == nil || e.info.GetBurninDraws() >= e.info.StoredDraws
}

// run offers the second half of burn-in if there are no kept draws.
func (e *evidence) run() *summary.Run {
	o := e.job.Options
	r := &summary.Run{
		Draws: e.draws, Columns: e.job.Columns, Chains: int(o.Chains), Groups: int(o.Groups), Thin: int(o.Thin),
		Burnin: int(e.info.GetBurninDraws()), Total: int(e.info.StoredDraws), TargetESS: o.UntilEss,
		Starts: e.starts, Reports: e.reports, Exprs: e.questions.exprs, Given: e.questions.given,
		Deviance: e.questions.deviance, TargetMCSE: o.UntilMcse, InitSets: len(e.job.Job.GetInits()),
		Covariate: func(parameter string) *summary.Covariate { return covariate(e.job.Job, parameter) },
	}
	if e.inBurnin() {
		r.Burnin = r.Total / 2
	}
	return r
}

// summarise adds to the verdict what the draws cannot show: that the run was cut
// off before they could be trusted.
func (e *evidence) summarise(ctx context.Context, detail bool) (*mixwellv1.Summary, error) {
	s, err := summary.Summarise(ctx, e.run(), detail)
	if err != nil {
		return nil, err
	}
	var doubt string
	switch {
	case e.info.StoredDraws == 0:
		doubt = "The run stopped before every chain had a draw."
	case e.inBurnin():
		doubt = "The run got no further than burn-in. These figures are from its second half, when the kernels were still being tuned."
	case e.reports == nil && s.Converged:
		doubt = "The run did not get to its last check, of whether the posterior is proper."
	default:
		return s, nil
	}
	s.Converged = false
	s.Findings = slices.Insert(s.Findings, 0, &mixwellv1.Finding{
		Kind: mixwellv1.FindingKind_FINDING_KIND_MORE_DRAWS, Evidence: doubt, Advice: "Give the run more time.",
	})
	return s, nil
}

// Summarise answers a request from a run's folder. The request's id is not used.
func Summarise(ctx context.Context, f *store.Folder, request *mixwellv1.SummariseRunRequest) (*mixwellv1.Summary, error) {
	result, err := f.Result()
	if err != nil {
		return nil, err
	}
	if result.Summary != nil && len(request.GetExpressions()) == 0 && request.GetGiven() == "" && !request.GetDetail() {
		return result.Summary, nil
	}
	e, err := stored(f, result, request.GetExpressions(), request.GetGiven())
	if err != nil {
		return nil, err
	}
	s, err := e.summarise(ctx, request.GetDetail())
	switch {
	case err != nil || result.Summary == nil:
	case result.Summary.Converged:
		keepConverged(s, request.GetExpressions())
	case s.Converged && len(e.job.Options.Running) > 0: // the stored draws cannot show what failed
		s.Converged, s.Findings = false, result.Summary.Findings
	}
	return s, err
}

// Open returns a folder's draws, with any further questions. They can be read until f is closed.
func Open(f *store.Folder, exprs []string, given string) (*summary.Run, error) {
	result, err := f.Result()
	if err != nil {
		return nil, err
	}
	e, err := stored(f, result, exprs, given)
	if err != nil {
		return nil, err
	}
	return e.run(), nil
}

func stored(f *store.Folder, result *mixwellv1.FolderResult, later []string, given string) (*evidence, error) {
	var err error
	e := &evidence{info: f.Info(), reports: result.Reports}
	if e.job, err = f.Job(); err != nil {
		return nil, err
	}
	if e.starts, err = f.Starts(); err != nil {
		return nil, err
	}
	if e.draws, err = f.Draws(e.job); err != nil {
		return nil, err
	}
	exprs := slices.Concat(e.job.Options.Expressions, later)
	given = cmp.Or(given, e.job.Options.Given)
	if len(exprs) > 0 || given != "" || slices.ContainsFunc(e.job.Columns, isDeviance) {
		if e.questions, err = askAgain(e.job, exprs, given); err != nil {
			return nil, err
		}
	}
	return e, nil
}

func isDeviance(c *mixwellv1.Column) bool { return c.GetName() == devianceName }

// keepConverged leaves a run its verdict if the only complaint is that it did not
// wait for expressions that it was never asked. A graver fault in one stands.
func keepConverged(s *mixwellv1.Summary, later []string) {
	if slices.ContainsFunc(s.Findings, func(f *mixwellv1.Finding) bool {
		return f.Kind != mixwellv1.FindingKind_FINDING_KIND_MORE_DRAWS || !slices.Contains(later, f.Variable)
	}) {
		return
	}
	for _, f := range s.Findings {
		s.Notes = append(s.Notes, "The run did not wait for "+f.Variable+", which the verdict leaves out. "+f.Evidence)
	}
	s.Converged, s.Findings, s.FindingsOmitted = true, nil, 0
}

// askAgain compiles a stored job. Another version of mixwell may have stored
// it, with its columns in another order, so they are matched by name.
func askAgain(job *mixwellv1.FolderJob, exprs []string, given string) (questions, error) {
	m, err := model.Compile(job.Job)
	if err != nil {
		return questions{}, err
	}
	q, err := ask(m, exprs, given)
	if err != nil {
		return q, err
	}
	place := make(map[string]int, len(job.Columns))
	for i, c := range job.Columns {
		place[c.Name] = i
	}
	match := func(e *summary.Expr) {
		e.Inputs = slices.Clone(e.Inputs)
		for i, column := range e.Inputs {
			var ok bool
			if e.Inputs[i], ok = place[m.Columns[column].Name]; !ok {
				err = source.Errorf(source.Pos{}, "%s reads %s, which this run did not keep", e.Text, m.Columns[column].Name)
			}
		}
	}
	for i := range q.exprs {
		match(&q.exprs[i])
	}
	if q.given != nil {
		match(q.given)
	}
	return q, err
}
