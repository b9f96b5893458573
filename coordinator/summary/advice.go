package summary

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

const (
	listedFindings = 10
	farTooShort    = 100 // times as many draws, beyond which asking for them is no advice
)

// flaws returns the first flaw that the packs report of each variable.
func (r *Run) flaws() []*mixwellv1.Finding {
	var flaws []*mixwellv1.Finding
	seen := map[string]bool{}
	for _, report := range r.Reports {
		for _, f := range report.GetFlaws() {
			if !seen[f.GetVariable()] {
				seen[f.GetVariable()] = true
				flaws = append(flaws, &mixwellv1.Finding{Kind: kindFlaw, Variable: f.GetVariable(), Evidence: f.GetEvidence(), Advice: f.GetAdvice()})
			}
		}
	}
	return flaws
}

// findings returns why the run has not converged, gravest first, and how many
// more reasons there are.
func (e *examination) findings() (listed []*mixwellv1.Finding, omitted int32) {
	listed = e.run.flaws()
	if evidence, grave := e.run.divergence(); grave {
		listed = append(listed, &mixwellv1.Finding{
			Kind: kindDiverge, Evidence: evidence + " The chains may be missing a sharply curved part of the posterior.",
			Advice: "A group's spread near zero is the usual cause: give it a prior that keeps away from zero, or write its effects as mean + sd * z with z ~ dnorm(0, 1). " +
				"Or try a longer --burnin, or --sampler gibbs.",
		})
	}
	kept := e.kept.to - e.kept.from
	if e.kept.draws() < fewestDraws {
		listed = append(listed, &mixwellv1.Finding{
			Kind:     kindMore,
			Evidence: fmt.Sprintf("Convergence cannot be judged from fewer than %d draws a chain, and there are %d.", fewestDraws, kept),
			Advice:   "Make more draws: mixwell resume RUN --draws 1000.",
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
	for _, f := range found {
		// Beside a graver fault, "only needs more draws" would mislead.
		if len(listed) >= listedFindings || f.kind == kindMore && len(listed) > 0 && listed[0].GetKind() != kindMore {
			break
		}
		cause := f
		if !f.subject.parameter() {
			cause = cmp.Or(causes[f.kind], f)
		}
		listed = append(listed, &mixwellv1.Finding{Kind: f.kind, Variable: f.subject.name, Evidence: f.evidence, Advice: e.advice(cause, draws)})
	}
	listed = listed[:min(len(listed), listedFindings)]
	return listed, int32(total - len(listed))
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

// advice says what to try. It avoids names, so that one sentence can serve many
// findings; draws is how many the run as a whole seems to need.
func (e *examination) advice(f *finding, draws int) string {
	const properPrior = "a proper prior, such as dnorm(0, 0.01) in place of dflat()"
	var text string
	switch f.kind {
	case kindStuck:
		text = "No update finds another value for it. Look for data or a constraint that pins it, given the other nodes, or sum a discrete node out of the model. "
		if f.subject.parameter() && (len(e.run.Reports) == 0 || !math.IsNaN(e.run.steppedRate(f.subject))) {
			text = "Every proposal is being rejected. Lower the step with --step NAME=D, or let it be tuned: no --no-adapt, and a longer --burnin. "
		}
		text += "If one chain began somewhere absurd, give --inits."
	case kindTracking:
		return "The posterior may be improper, and then no number of draws will do. Give this variable, or those it depends on, " + properPrior +
			". If every prior is proper, the chains began too close together and are still spreading: try a longer --burnin" + e.run.otherSampler(f.subject) + "."
	case kindModes:
		return "The posterior seems to have separate modes that the chains do not cross, so the table weighs them by chance and more draws will not help. " +
			"If they are relabellings or changes of sign, rule all but one out with a constraint such as T(0,). " +
			either(f.subject.parameter(), "Otherwise try a --step as long as the gap, with --no-adapt, or study each mode with --inits.", "Otherwise study each mode with --inits.")
	case kindDrift:
		text = fmt.Sprintf("Burn-in ended too soon. Run again with --burnin %d. If the drift goes on however long the run, the posterior may be improper.",
			roundUp(2*float64(e.run.Total)*float64(e.run.thin())))
	case kindSlow:
		if step := e.stepAdvice(f.subject); step != "" {
			return step
		}
		text = "Strongly correlated parameters are the usual cause: centre the covariates" + e.run.otherSampler(f.subject) + ". "
		if f.shortfall > farTooShort {
			text += fmt.Sprintf("As it is, the run would have to be over %d times as long.", farTooShort)
		} else {
			text += fmt.Sprintf("As it is, the run needs at least %d draws a chain: mixwell resume RUN --draws %[1]d.", draws)
		}
	default:
		return fmt.Sprintf("The run only seems too short. About %d draws a chain should do: mixwell resume RUN --draws %[1]d.", draws)
	}
	if f.subject.flat {
		text += " The prior is flat, which can leave the posterior improper: try " + properPrior + "."
	}
	return text
}

// otherSampler suggests one only where a random walk moves the subject by itself.
// Any other kernel was chosen over that, or is the one that would be suggested.
func (r *Run) otherSampler(s *subject) string {
	if len(r.Reports) > 0 && math.IsNaN(r.steppedRate(s)) {
		return ""
	}
	return ", or try --sampler vector or --sampler auto"
}

// stepAdvice blames the step if the acceptance rate is far enough out to be the cause.
func (e *examination) stepAdvice(s *subject) string {
	switch rate := e.run.steppedRate(s); {
	case rate < 0.1:
		return "Few proposals are accepted: lower the step with --step NAME=D, or let it be tuned (no --no-adapt)."
	case rate > 0.8:
		return "Most proposals are accepted: raise the step with --step NAME=D, or let it be tuned (no --no-adapt)."
	}
	return ""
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
		notes = append(notes, evidence+" So few are unlikely to move the means, but a far tail may be short of draws.")
	}
	if e.run.Chains == 1 {
		notes = append(notes, "One chain can be compared only with itself, so another mode would go unseen. Use --chains 16.")
	}
	if e.kept.stride > 1 {
		notes = append(notes, fmt.Sprintf("To bound memory, the figures come from one kept draw in %d. All the draws are at least as precise.", e.kept.stride))
	}
	return notes
}

// roundUp returns x rounded up to two significant digits.
func roundUp(x float64) int {
	x, unit := min(x, 1e9), 1.0
	for x/unit > 100 {
		unit *= 10
	}
	return int(math.Ceil(x/unit) * unit)
}
