package summary

// This file makes the suggestions that have no bearing on the verdict.

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/mixwell/mixwell/coordinator/diagnostics"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

const (
	suggested    = 3 // of each topic
	strongPair   = 0.8
	hamperedTime = 4 // draws for each effective one
	bestRate     = 0.44
)

func (e *examination) suggestions(ctx context.Context, s *mixwellv1.Summary) ([]*mixwellv1.Advice, error) {
	if e.kept.draws() < fewestDraws {
		return nil, nil
	}
	var advice []*mixwellv1.Advice
	// Modes, drift and stuck chains make correlations of their own.
	if s.GetConverged() || !slices.ContainsFunc(s.GetFindings(), func(f *mixwellv1.Finding) bool { return f.GetKind() < kindDrift }) {
		var err error
		if advice, err = e.pairAdvice(ctx); err != nil {
			return nil, err
		}
	}
	advice = append(advice, stepSuggestions(s.GetVariables())...)
	if narrow := s.GetStarts().GetNarrow(); len(narrow) > 0 {
		advice = append(advice, &mixwellv1.Advice{
			Topic: "starts", Evidence: "The starts of " + listOf(narrow) + " were closer together than the posterior's own draws.",
			Action: "Run again without --inits, or with starts on both sides of the 95 % interval and well beyond it.",
		})
	}
	if !s.GetConverged() {
		return advice, nil
	}
	thinning, err := e.thinning(ctx)
	return append(advice, thinning...), err
}

// pairAdvice names the strongly correlated pairs among the slow parameters.
func (e *examination) pairAdvice(ctx context.Context) ([]*mixwellv1.Advice, error) {
	r, time := e.run, map[string]float64{}
	for i, s := range e.subjects {
		time[s.name] = float64(r.Chains*(e.kept.to-e.kept.from)) / e.checks[i].bulk
	}
	slow := e.slowest(jointColumns, func(s *subject) bool {
		return (s.parameter() || r.Imported && !s.density()) && time[s.name] > hamperedTime
	})
	pairs, err := r.correlated(ctx, slow, suggested)
	var advice []*mixwellv1.Advice
	for _, pair := range pairs {
		if math.Abs(pair.GetValue()) < strongPair {
			break
		}
		advice = append(advice, &mixwellv1.Advice{
			Topic: "correlation", Action: r.centring(pair),
			Evidence: fmt.Sprintf("%s and %s have a correlation of %.3f, and take up to %s draws for each effective one.",
				pair.GetFirst(), pair.GetSecond(), pair.GetValue(), rough(max(time[pair.GetFirst()], time[pair.GetSecond()]))),
		})
	}
	return advice, err
}

func (r *Run) centring(pair *mixwellv1.Correlation) string {
	for _, name := range []string{pair.GetSecond(), pair.GetFirst()} {
		if r.Covariate == nil {
			break
		}
		if c := r.Covariate(name); c != nil && math.Abs(c.Mean) > c.SD/2 && c.SD > 0 {
			// Within a tenth of an sd is central enough.
			centre := fmt.Sprintf("%.*f", max(1-int(math.Floor(math.Log10(c.SD))), 0), math.Abs(c.Mean))
			return fmt.Sprintf("Centre the covariate that %s multiplies: use (%s %s %s) in place of %[2]s. That changes what the intercept means, but not the slope.",
				name, c.Name, either(c.Mean > 0, "-", "+"), centre)
		}
	}
	return "If they are an intercept and a slope, subtract the covariate's mean from it. Otherwise write the model in terms that the data tell apart, such as their sum and difference."
}

// stepSuggestions rests on a normal walk of step s on a normal posterior being
// accepted at the rate (2/π) atan(2σ/s) (Gelman, Roberts and Gilks 1996).
func stepSuggestions(rows []*mixwellv1.Variable) (advice []*mixwellv1.Advice) {
	for _, v := range rows {
		if v.GetStepAdvice() == "" || len(advice) == suggested {
			continue
		}
		rate := min(max(v.GetAcceptance(), 0.001), 0.999)
		advice = append(advice, &mixwellv1.Advice{
			Topic: "step",
			Evidence: fmt.Sprintf("With a step of %.3g, %.1f %% of the proposals for %s are accepted, so it %s.", v.GetStep(), 100*v.GetAcceptance(), v.GetName(),
				either(rate > bestRate, "tracks along in small moves", "sticks for long stretches")),
			Action: fmt.Sprintf("Try --step '%s=%.2g', or let it be tuned: no --no-adapt, and a longer --burnin.",
				v.GetName(), v.GetStep()*math.Tan(math.Pi/2*rate)/math.Tan(math.Pi/2*bestRate)),
		})
	}
	return advice
}

// thinning proposes half the autocorrelation time of the slowest variable, and
// measures what that would cost.
func (e *examination) thinning(ctx context.Context) ([]*mixwellv1.Advice, error) {
	slowest := e.slowest(1, func(s *subject) bool { return s.reported })
	if len(slowest) == 0 {
		return nil, nil
	}
	r, before := e.run, e.checks[slices.Index(e.subjects, slowest[0])].bulk
	every := int(float64(r.Chains*(e.kept.to-e.kept.from)) / before / 2)
	if every < 2 || every <= e.kept.stride {
		return nil, nil
	}
	draws, err := r.read(ctx, slowest, span{e.kept.from, e.kept.to, every})
	if err != nil {
		return nil, err
	}
	var after float64
	withSample(draws[0], func(sample *diagnostics.Sample) { after = sample.ESSBulk() })
	return []*mixwellv1.Advice{{
		Topic: "thinning",
		Evidence: fmt.Sprintf("Keeping one draw in %d takes the bulk ESS of the slowest variable, %s, from %.0f to %.0f.",
			every, slowest[0].name, math.Floor(before), math.Floor(after)),
		Action: "Thin only to save space" + r.ours(fmt.Sprintf(": mixwell export RUN --thin %d, or --thin %d in the next run", every, every*r.thin())) + ".",
	}}, nil
}
