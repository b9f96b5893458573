package summary

import (
	"fmt"
	"math"
	"slices"

	"github.com/mixwell/mixwell/coordinator/diagnostics"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

const (
	lowAcceptance, highAcceptance = 0.3, 0.6
	adviceStuck, adviceTracking   = "stuck: lower the step", "tracking: raise the step"
)

var quantileLevels = [...]float64{0.025, 0.25, 0.5, 0.75, 0.975}

// tabulate makes subject i's row of the table.
func (e *examination) tabulate(i int, x [][]float64, sample *diagnostics.Sample) error {
	given, err := e.given()
	if err != nil {
		return err
	}
	s, c, out, nan := e.subjects[i], e.checks[i], &e.results[i], math.NaN()
	moments := diagnostics.MomentsOf(x)
	row := &mixwellv1.Variable{
		Name: s.name, Event: s.event, Rhat: c.rhat, EssBulk: c.bulk, EssTail: c.tail,
		Within: moments.Within, Between: moments.Between, VarianceRatio: moments.Ratio, Psrf: moments.PSRF,
		Mean: nan, Sd: nan, McseMean: nan, UpperBound: nan, LowerBound: nan,
		Quantiles: slices.Repeat([]float64{nan}, len(quantileLevels)),
	}
	if c.excused {
		row.Rhat, row.EssBulk, row.EssTail = nan, nan, nan
	}
	row.Acceptance = e.run.kernelMean(s, (*mixwellv1.PackReport).GetAcceptance)
	row.Step = e.run.kernelMean(s, (*mixwellv1.PackReport).GetSteps)
	switch rate := e.run.steppedRate(s); {
	case rate < lowAcceptance:
		row.StepAdvice = adviceStuck
	case rate > highAcceptance:
		row.StepAdvice = adviceTracking
	}

	if e.detailed {
		row.Detail = e.detail(x, sample, moments)
	}

	out.row, out.moments = row, moments
	if given == nil {
		out.estimate(x, sample, moments)
		row.McseMean = moments.SD / math.Sqrt(sample.ESSMean())
		return nil
	}
	met := given.pick(x)
	withSample(met, func(sample *diagnostics.Sample) {
		out.estimate(met, sample, diagnostics.MomentsOf(met))
		if out.finite && !sample.Constant() {
			row.McseMean = given.ratioError(x, row.Mean)
		}
	})
	return nil
}

func (out *result) estimate(x [][]float64, sample *diagnostics.Sample, moments diagnostics.Moments) {
	row := out.row
	if out.finite = sample.Finite(); !out.finite {
		return
	}
	row.Mean, row.Sd = moments.Mean, moments.SD
	for k, p := range quantileLevels {
		row.Quantiles[k] = sample.Quantile(p)
	}
	if row.Event && !sample.Constant() {
		_, _, out.visits = departures(x, math.Round(row.Mean))
	}
	if !row.Event {
		draws, _, visits := departures(x, sample.Quantile(0.5))
		out.oneValued = visits <= fewVisits && 2*draws <= len(x)*len(x[0])
	}
}

// setBounds bounds the events that were never seen, or always, by the rule of three.
func (e *examination) setBounds(s *mixwellv1.Summary, given *condition) {
	trials := e.independentDraws()
	if given != nil {
		s.Given = given.Condition
		if given.GetDraws() == 0 {
			given.UpperBound = min(3/trials, 1)
		}
		trials *= given.GetProbability()
	}
	for _, row := range s.GetVariables() {
		switch {
		case !row.GetEvent() || row.GetSd() > 0:
		case row.GetMean() == 0:
			row.UpperBound = min(3/trials, 1)
		case row.GetMean() == 1:
			row.LowerBound = max(1-3/trials, 0)
		}
	}
}

// demandPrecision finds fault with each expression whose MC error is above the
// target. An event that has hardly been seen, or never, has an error that looks
// small or is missing, so it is held to its 95 % bound of 3/ESS as well. Any other
// quantity has no such bound, since its unseen values could be of any size.
func (e *examination) demandPrecision(given *condition) {
	target, trials := e.run.TargetMCSE, e.independentDraws()
	if given != nil {
		trials *= given.GetProbability()
	}
	for i, s := range e.subjects {
		out := &e.results[i]
		if s.expr == nil || !(target > 0) || e.kept.draws() < fewestDraws || out.finding != nil && out.finding.kind != kindMore {
			continue
		}
		f := &finding{kind: kindMore, subject: s}
		switch mcse := out.row.GetMcseMean(); {
		case given != nil && given.visits <= fewVisits && given.GetProbability() < 0.5:
			f.evidence, f.shortfall = "The condition has been met too seldom for its MC error to be known.", 2
		case !out.finite:
			f.kind, f.evidence = kindFlaw, "Some of its draws are infinite or NaN, so it has no mean and no MC error."
		case mcse > target:
			f.evidence, f.shortfall = fmt.Sprintf("Its MC error is %.3g, above %v.", mcse, target), mcse*mcse/(target*target)
		case out.oneValued && len(s.expr.Inputs) > 0:
			f.evidence, f.shortfall = "It has left its usual value too seldom, or never, for its MC error to be known.", 2
		case s.event && 3/trials > target:
			f.evidence = fmt.Sprintf("One of its outcomes has come up seldom or never, and could yet have a probability of %.2g, above the MC error of %v asked for.", min(3/trials, 1), target)
			f.shortfall = 3 / trials / target
		default:
			continue
		}
		if out.finding == nil || f.kind == kindFlaw || f.shortfall > out.finding.shortfall {
			out.finding = f
		}
	}
}

// independentDraws is the smallest bulk ESS of the parameters or, if they have
// none, of everything else. It never exceeds the number of draws.
func (e *examination) independentDraws() float64 {
	for _, parameters := range []bool{true, false} {
		least := math.Inf(1)
		for i, c := range e.checks {
			if e.subjects[i].parameter() == parameters && c.bulk < least {
				least = c.bulk
			}
		}
		if !math.IsInf(least, 1) {
			return min(least, float64(e.run.Chains*e.kept.draws()))
		}
	}
	return math.NaN()
}
