package summary

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

const (
	listedFindings = 10
	mostAdvised    = 1_000_000_000 // draws
	farTooShort    = 100           // times as many draws, beyond which asking for them is no advice
)

// flaws returns the first flaw of each kind that the packs report of each variable.
// One that more draws may mend is a mode that the chains have yet to visit.
func (r *Run) flaws() []*mixwellv1.Finding {
	var flaws []*mixwellv1.Finding
	type key struct {
		variable string
		mayPass  bool
	}
	seen := map[key]bool{}
	for _, report := range r.Reports {
		for _, f := range report.GetFlaws() {
			if k := (key{f.GetVariable(), f.GetMayPass()}); !seen[k] {
				seen[k] = true
				flaws = append(flaws, &mixwellv1.Finding{Kind: either(k.mayPass, kindModes, kindFlaw), Variable: k.variable, Evidence: f.GetEvidence(), Advice: f.GetAdvice()})
			}
		}
	}
	slices.SortStableFunc(flaws, func(a, b *mixwellv1.Finding) int { return cmp.Compare(a.GetKind(), b.GetKind()) })
	return flaws
}

func isFlaw(f *mixwellv1.Finding) bool { return f.GetKind() == kindFlaw }

// findings returns why the run has not converged, gravest first, and how many
// more reasons there are.
func (e *examination) findings(ctx context.Context) (listed []*mixwellv1.Finding, omitted int32, err error) {
	listed = e.run.flaws()
	if evidence, grave := e.run.divergence(); grave {
		listed = append(listed, &mixwellv1.Finding{
			Kind: kindDiverge, Evidence: evidence,
			Advice: "A group's spread near zero is the usual cause: give it a prior that keeps away from zero, or write its effects as mean + sd * z with z standard normal." +
				e.run.ours(" Or try a longer --burnin, or --sampler gibbs."),
		})
	}
	kept := e.kept.to - e.kept.from
	if e.kept.draws() < fewestDraws {
		listed = append(listed, &mixwellv1.Finding{
			Kind:     kindMore,
			Evidence: fmt.Sprintf("Convergence cannot be judged from fewer than %d draws a chain, and there are %d.", fewestDraws, kept),
			Advice:   "Make more draws" + e.run.ours(": mixwell resume RUN --draws 1000") + ".",
		})
	}
	var found []*finding
	shortfall := 1.0
	for _, result := range e.results {
		if f := result.finding; f != nil {
			found = append(found, f)
			if f.kind == kindMore || f.kind == kindSlow && f.shortfall <= farTooShort {
				shortfall = max(shortfall, f.shortfall)
			}
		}
	}
	total := len(listed) + len(found)
	draws := roundUp(1.3 * shortfall * float64(kept)) // with a margin, as the estimate is noisy
	found, causes := ranked(found)
	var dropping []int // the findings that a longer burn-in mends
	mostDropped := 0
	for _, f := range found {
		// Beside a graver fault, "only needs more draws" would mislead.
		if len(listed) >= listedFindings || f.kind == kindMore && len(listed) > 0 && listed[0].GetKind() != kindMore {
			break
		}
		cause := f
		if !f.subject.parameter() {
			cause = cmp.Or(causes[f.kind], f)
		}
		drop, err := e.toDrop(ctx, cause)
		if err != nil {
			return nil, 0, err
		}
		if drop > 0 {
			dropping, mostDropped = append(dropping, len(listed)), max(mostDropped, drop)
		}
		listed = append(listed, &mixwellv1.Finding{Kind: f.kind, Variable: f.subject.name, Evidence: f.evidence, Advice: e.advice(cause, draws)})
	}
	for _, i := range dropping {
		listed[i].Advice = e.dropAdvice(mostDropped)
	}
	listed = listed[:min(len(listed), listedFindings)]
	return listed, int32(total - len(listed)), nil
}

// ranked sorts findings, gravest first, and returns the worst of each kind among
// the parameters. Whatever is derived only echoes the parameters, and a slow one
// can echo as modes or drift, so such findings are dropped.
func ranked(found []*finding) ([]*finding, map[mixwellv1.FindingKind]*finding) {
	echo := func(f *finding) int { return either(f.subject.parameter(), 0, either(f.subject.density(), 2, 1)) }
	slices.SortStableFunc(found, func(a, b *finding) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(echo(a), echo(b)), cmp.Compare(b.shortfall, a.shortfall))
	})
	causes := map[mixwellv1.FindingKind]*finding{}
	for _, f := range slices.Backward(found) {
		if f.subject.parameter() {
			causes[f.kind] = f
		}
	}
	if cmp.Or(causes[kindStuck], causes[kindTracking], causes[kindSlow]) == nil {
		return found, causes
	}
	return slices.DeleteFunc(found, func(f *finding) bool { return causes[f.kind] == nil && f.kind != kindSlow }), causes
}

// notes returns what is worth knowing but does not change the verdict.
func (e *examination) notes(given *condition) []string {
	var notes, infinite, excused, seldom, disagreeing []string
	for i, s := range e.subjects {
		c, result := e.checks[i], &e.results[i]
		switch {
		case s.reported && !result.finite:
			infinite = append(infinite, s.name)
		case c.excused:
			excused = append(excused, s.name)
		case result.visits > 0 && result.visits <= fewVisits && result.finding == nil:
			seldom = append(seldom, s.name)
		case c.failed && result.finding == nil && e.kept.draws() >= fewestDraws:
			disagreeing = append(disagreeing, fmt.Sprintf("%s (R-hat %s)", s.name, rhatText(c.rhat)))
		}
	}
	note := func(names []string, format string) {
		if len(names) > 0 {
			notes = append(notes, fmt.Sprintf(format, listOf(names)))
		}
	}
	note(disagreeing, "The chains disagree on what is not monitored: %s. Look into it with --monitor.")
	note(infinite, "Some draws of %s are infinite or NaN, so there is no mean, sd or quantile; R-hat and ESS rest on ranks.")
	note(excused, "The rare values of %s came up too few times for an R-hat or ESS, and are left out of the verdict. The mean and its MC error are rough.")
	note(seldom, "The rarer outcome of %s came up only a few separate times, so the probability and its MC error are rough.")
	switch {
	case given == nil:
	case given.GetDraws() == 0:
		notes = append(notes, fmt.Sprintf("The condition %s was never met, so nothing can be estimated given it.", given.GetText()))
	case given.visits <= fewVisits && given.GetProbability() < 0.5:
		notes = append(notes, fmt.Sprintf("The condition %s was met only a few separate times, so the estimates and their MC errors are rough.", given.GetText()))
	}
	if evidence, grave := e.run.divergence(); evidence != "" && !grave {
		notes = append(notes, evidence)
	}
	if e.run.InitSets > 0 {
		notes = append(notes, "The chains began at or round the given initial values, so no other mode was looked for. Leave out --inits to search for other modes.")
	}
	if e.run.Chains == 1 {
		notes = append(notes, "One chain can be compared only with itself, so another mode would go unseen."+e.run.ours(" Use --chains 16."))
	}
	if e.kept.stride > 1 {
		notes = append(notes, fmt.Sprintf("To bound memory, the figures come from one kept draw in %d. All the draws are at least as precise.", e.kept.stride))
	}
	return notes
}

// roundUp returns x rounded up to two significant digits.
func roundUp(x float64) int {
	x, unit := min(x, mostAdvised), 1.0
	for x/unit > 100 {
		unit *= 10
	}
	return int(math.Ceil(x/unit) * unit)
}
