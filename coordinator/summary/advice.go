package summary

import (
	"fmt"
	"math"
)

// ours returns text that speaks of mixwell's options or its language, unless the
// draws are another program's.
func (r *Run) ours(text string) string { return either(r.Imported, "", text) }

// advice says what to try. It avoids the subject's name, so that one sentence can
// serve many findings; draws is how many the run as a whole seems to need.
func (e *examination) advice(f *finding, draws int) string {
	const properPrior = "a proper prior, such as dnorm(0, 0.01) in place of dflat()"
	r := e.run
	resume := r.ours(fmt.Sprintf(": mixwell resume RUN --draws %d", draws))
	var text string
	switch f.kind {
	case kindFlaw:
		return "Ask for something that is always finite, such as the probability that it exceeds a limit."
	case kindStuck:
		text = "No update finds another value for it. Look for data or a constraint that pins it, given the other nodes, or sum a discrete node out of the model. "
		if f.subject.parameter() && (len(r.Reports) == 0 || !math.IsNaN(r.steppedRate(f.subject))) {
			text = "Every proposal is being rejected. Lower the step with --step NAME=D, or let it be tuned: no --no-adapt, and a longer --burnin. "
		}
		text = either(r.Imported, "Look at that chain's start and its step size, and sample it again.", text+"If one chain began somewhere absurd, give --inits.")
	case kindTracking:
		text = "The posterior may be improper, and then no number of draws will do. "
		if flat := r.flatPriors(); len(flat) > 0 {
			return text + "The prior is flat for " + listOf(flat) + ": bound it, as in dunif(-100, 100), or give " + properPrior + "."
		}
		return text + "Give this variable, or those it depends on, " + either(r.Imported, "a proper prior", properPrior) +
			". If every prior is proper, the chains began too close together and are still spreading: try a longer " + r.burninName() + r.otherSampler(f.subject) + "."
	case kindModes:
		return "The posterior seems to have separate modes that the chains do not cross, so the table weighs them by chance and more draws will not help. " +
			"If they are relabellings or changes of sign, rule all but one out with a constraint" + r.ours(" such as T(0,)") + ". Otherwise " +
			either(f.subject.parameter(), "try a --step as long as the gap, with --no-adapt, or ", "") + "study each mode" + either(r.Imported, " by itself.", " with --inits.")
	case kindDrift:
		text = fmt.Sprintf("Burn-in ended too soon. Run again with %s %d. If the drift goes on however long the run, the posterior may be improper.",
			either(r.Imported, "a burn-in of", "--burnin"), roundUp(2*float64(r.Iteration(r.Total)-1)))
	case kindSlow:
		if step := e.stepAdvice(f.subject); step != "" {
			return step
		}
		text = "Strongly correlated parameters are the usual cause: centre the covariates" + r.otherSampler(f.subject) + ". "
		if f.shortfall > farTooShort {
			text += fmt.Sprintf("As it is, the run would have to be over %d times as long.", farTooShort)
		} else {
			text += fmt.Sprintf("As it is, the run needs at least %d draws a chain%s.", draws, resume)
		}
	default:
		if draws >= mostAdvised {
			return "No run of a practical length would do. Ask for less precision, or check that the quantity has a finite mean and variance."
		}
		return fmt.Sprintf("The run only seems too short. About %d draws a chain should do%s.", draws, resume)
	}
	if f.subject.flat {
		text += " The prior is flat, which can leave the posterior improper: try " + properPrior + "."
	}
	return text
}

func (r *Run) burninName() string { return either(r.Imported, "burn-in", "--burnin") }

func (r *Run) flatPriors() (names []string) {
	for _, s := range r.columns(func(s *subject) bool { return s.flat }) {
		names = append(names, s.name)
	}
	return names
}

func (e *examination) dropAdvice(draws int) string {
	text := fmt.Sprintf("Burn-in ended too soon: the first %d draws of each chain belong to it. ", draws)
	if e.run.Imported {
		return text + fmt.Sprintf("Leave them out with --drop %d.", e.kept.from+draws)
	}
	first := e.run.Iteration(e.kept.from + draws)
	return text + fmt.Sprintf("Run again with --burnin %d, or keep only the rest: mixwell export RUN --from %d.", first-1, first)
}

// otherSampler suggests one only where a random walk moves the subject by itself.
// Any other kernel was chosen over that, or is the one that would be suggested.
func (r *Run) otherSampler(s *subject) string {
	if r.Imported || len(r.Reports) > 0 && math.IsNaN(r.steppedRate(s)) {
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
