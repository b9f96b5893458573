package summary

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mixwell/mixwell/coordinator/diagnostics"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

const (
	kindFlaw     = mixwellv1.FindingKind_FINDING_KIND_FLAW
	kindDiverge  = mixwellv1.FindingKind_FINDING_KIND_DIVERGENT
	kindStuck    = mixwellv1.FindingKind_FINDING_KIND_STUCK
	kindTracking = mixwellv1.FindingKind_FINDING_KIND_TRACKING_OFF
	kindModes    = mixwellv1.FindingKind_FINDING_KIND_SEPARATE_MODES
	kindDrift    = mixwellv1.FindingKind_FINDING_KIND_DRIFT
	kindSlow     = mixwellv1.FindingKind_FINDING_KIND_SLOW_MIXING
	kindMore     = mixwellv1.FindingKind_FINDING_KIND_MORE_DRAWS
)

// These tell one kind of failure from another. None can change the verdict.
const (
	settledESS     = 30  // of a chain that mixes by itself
	trackingGrowth = 1.8 // a random walk's is about 3.2
	runawayGrowth  = 100
	slowTime       = 50 // draws for each effective one
)

// A finding is why one subject failed.
type finding struct {
	kind      mixwellv1.FindingKind
	subject   *subject
	evidence  string
	shortfall float64 // how many times as many draws would pass, if that were all
	ess       float64
	late      int // the opening draws of a chain that came in late
}

// explain works out why a subject failed its check.
func (e *examination) explain(ctx context.Context, s *subject, x [][]float64, sample *diagnostics.Sample, c *check) (*finding, error) {
	want, _ := e.run.standard(s)
	found := func(kind mixwellv1.FindingKind, format string, args ...any) (*finding, error) {
		return &finding{kind, s, fmt.Sprintf(format, args...), c.shortfall(want), c.bulk, c.late.draws * e.kept.stride}, nil
	}
	n := len(x[0])
	switch {
	case s.parameter() && !sample.Finite():
		return found(kindTracking, "Some of its draws are not finite.")
	case len(c.stuck) > 0:
		return found(kindStuck, "It never moves in %s, over %d draws.", chainList(c.stuck, len(x)), e.kept.to-e.kept.from)
	}

	var mix mixing
	if c.split > strictRhat {
		mix = mixingOf(x, sample)
	}
	if c.split > looseRhat && len(mix.unsettled) > 0 {
		lately, overall, err := e.run.growth(ctx, s)
		switch {
		case err != nil:
			return nil, err
		case lately > trackingGrowth:
			return found(kindTracking, "The chains keep spreading out: they are %s times as wide at the end as early in the run (R-hat %s).",
				rough(lately), rhatText(c.split))
		case overall > runawayGrowth && slices.ContainsFunc(e.run.Columns, (*mixwellv1.Column).GetFlatPrior):
			// Tuning can fling the chains so far that their later wandering looks slight.
			return found(kindTracking, "The chains have spread to %s times the width that they began with, and have not settled (R-hat %s).",
				rough(overall), rhatText(c.split))
		}
	}
	switch {
	case c.location.Exceeds(want.drift, want.errors):
		return found(kindDrift, "The chains move %s together: the second half of the draws lies %.2f sd from the first (standard error %s).",
			either(c.location.Size > 0, "up", "down"), math.Abs(c.location.Size), rough(c.location.Error))
	case c.drifting:
		return found(kindDrift, "The chains %s together: distances from the median shift by %.2f sd between the halves of the draws (standard error %s).",
			either(c.spread.Size > 0, "widen", "narrow"), math.Abs(c.spread.Size), rough(c.spread.Error))
	case c.late.draws > 0:
		return found(kindDrift, "Chain %d came in late: its first %d draws lie outside the range that all chains keep to later, and make up %.0f %% of the variance.",
			c.late.chain+1, c.late.draws*e.kept.stride, 100*c.late.share)
	case mix.apart:
		return found(kindModes, "The chains are each steady but disagree (R-hat %s): %s.", rhatText(c.split), contrast(x, mix.settled, c))
	case c.stray >= 0 && !(c.split > apartRhat): // among hundreds of slow chains, some are always far out
		return found(kindModes, "Chain %d lies apart from all the others.", c.stray+1)
	case c.lasting && c.split <= apartRhat: // slower chains differ so by their slowness
		return found(kindModes, "The chains differ from each other in the same way in both halves of the draws (R-hat among chains %s).", rhatText(c.split))
	case mix.straggling:
		return found(kindDrift, "Most chains agree, but not %s, still on the way or passing between regions (R-hat %s).",
			chainList(mix.unsettled, len(x)), rhatText(c.split))
	case c.split > looseRhat && float64(len(x)*n) > slowTime*c.bulk:
		return found(kindSlow, "The chains move too slowly to cover the same ground: R-hat %s, and a bulk ESS of %.0f from %d draws.",
			rhatText(c.split), math.Floor(c.bulk), len(x)*n)
	}
	var misses []string
	if c.rhat > want.rhat {
		misses = append(misses, fmt.Sprintf("R-hat is %s, above %v", rhatText(c.rhat), want.rhat))
	}
	if want.group != nil && c.split > looseRhat {
		misses = append(misses, fmt.Sprintf("R-hat among single chains is %s, above %v", rhatText(c.split), looseRhat))
	}
	if c.bulk < want.bulk {
		misses = append(misses, fmt.Sprintf("bulk ESS is %.0f, short of %.0f", math.Floor(c.bulk), want.bulk))
	}
	if c.tail < want.tail {
		misses = append(misses, fmt.Sprintf("tail ESS is %.0f, short of %.0f", math.Floor(c.tail), want.tail))
	}
	return found(kindMore, "Its %s.", strings.Join(misses, "; "))
}

// shortfall rests on ESS growing with the draws, and R-hat² - 1 shrinking with them.
func (c *check) shortfall(want standard) float64 {
	most := 1.0
	excess := func(rhat, limit float64) float64 { return (rhat*rhat - 1) / (limit*limit - 1) }
	for _, factor := range []float64{want.bulk / c.bulk, want.tail / c.tail, excess(c.rhat, want.rhat), excess(c.split, looseRhat)} {
		if factor > most && !math.IsInf(factor, 1) {
			most = factor
		}
	}
	return most
}

// mixing sorts the chains by whether each mixes by itself.
type mixing struct {
	settled, unsettled []int
	apart              bool // most are settled, and they disagree
	straggling         bool // most are settled and agree, but the rest do not
}

func mixingOf(x [][]float64, sample *diagnostics.Sample) mixing {
	var m mixing
	own := ownSizes(sample, len(x))
	for c, ess := range own {
		if math.IsNaN(ess) { // a constant chain is as steady as can be
			own[c] = float64(len(x[c]))
		}
		if own[c] >= settledESS {
			m.settled = append(m.settled, c)
		} else {
			m.unsettled = append(m.unsettled, c)
		}
	}
	if len(m.settled) < max(len(m.unsettled)+1, 2) {
		return m
	}
	// Chains that agree have an R-hat² of about 1 + 2/ESS, given one chain's ESS.
	slices.Sort(own)
	chance := math.Sqrt(strictRhat*strictRhat + 10/own[len(own)/2])
	m.apart = rhatAmong(x, m.settled) > chance
	m.straggling = !m.apart && len(m.unsettled) > 0 && 5*own[0] < own[len(own)/2] && sample.Rhat() > chance
	return m
}

// contrast describes the two chains that differ most.
func contrast(x [][]float64, chains []int, c *check) string {
	middle, width := make([]float64, len(chains)), make([]float64, len(chains))
	for i, chain := range chains {
		withSample(x[chain:chain+1], func(sample *diagnostics.Sample) {
			middle[i], width[i] = sample.Quantile(0.5), sample.Quantile(0.9)-sample.Quantile(0.1)
		})
	}
	what, figures := "median", middle
	if 2*(slices.Max(middle)-slices.Min(middle)) < slices.Max(width)-slices.Min(width) {
		what, figures = "80 % width", width
	}
	low, high := slices.Min(figures), slices.Max(figures)
	if !(low < high) {
		return fmt.Sprintf("their bulk ESS is only %.0f", c.bulk)
	}
	digits := 3
	for digits < 17 && fmt.Sprintf("%.*g", digits-1, low) == fmt.Sprintf("%.*g", digits-1, high) {
		digits++
	}
	return fmt.Sprintf("the %s is %.*g in chain %d and %.*g in chain %d",
		what, digits, low, chains[slices.Index(figures, low)]+1, digits, high, chains[slices.Index(figures, high)]+1)
}

// growth is the width of all chains together in the last sixteenth of the run,
// over that in the second sixteenth and over that of the first draws. From
// overdispersed starts, chains that are merely slow draw together or stay as they are.
func (r *Run) growth(ctx context.Context, s *subject) (lately, overall float64, err error) {
	var widths [3]float64
	part := r.Total / 16
	for i, over := range []span{{0, 4, 1}, spanOf(part, 2*part, fewestSampled), spanOf(r.Total-part, r.Total, fewestSampled)} {
		draws, err := r.read(ctx, []*subject{s}, over)
		if err != nil {
			return 0, 0, err
		}
		withSample(draws[0], func(sample *diagnostics.Sample) { widths[i] = sample.Quantile(0.975) - sample.Quantile(0.025) })
		if widths[i] == 0 { // an event not yet seen, say
			widths[i] = math.NaN()
		}
	}
	return widths[2] / widths[1], widths[2] / widths[0], nil
}
