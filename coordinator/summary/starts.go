package summary

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"

	"github.com/mixwell/mixwell/coordinator/diagnostics"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

// trimmed is how many starts at each end are left out of their spread.
func trimmed(chains int) int { return chains / 10 }

// startRatio is the spread of a parameter's starts over that of as many draws
// from its posterior, whatever shape that has: two order statistics of the starts
// are set against the quantiles where those of such draws would fall.
func (r *Run) startRatio(s *subject, sample *diagnostics.Sample) float64 {
	chains := r.starts()
	if !s.parameter() || chains < 2 {
		return math.NaN()
	}
	starts := byChain(r.Starts, (*mixwellv1.PackStart).GetColumns, s.column, chains)
	k := trimmed(chains)
	p := float64(k+1) / float64(chains+1)
	width := sample.Quantile(1-p) - sample.Quantile(p)
	if len(starts) < chains || !(width > 0) {
		return math.NaN()
	}
	slices.Sort(starts)
	return (starts[chains-1-k] - starts[k]) / width
}

// narrowLimit is the ratio that starts drawn from the posterior itself would fall
// below, in any of so many parameters, in about 1 run of 100. The probability
// between two order statistics has a beta distribution.
func narrowLimit(chains, parameters int) float64 {
	gaps, all := float64(chains-1-2*trimmed(chains)), float64(chains+1)
	mass := mathext.InvRegIncBeta(gaps, all-gaps, 0.01/float64(parameters))
	// A peaked density packs that probability into less width than a flat one.
	return 0.7 * mass / (gaps / all)
}

// dispersion says whether the starts were overdispersed. It is nil if no
// parameter's starts can be compared.
func (e *examination) dispersion() *mixwellv1.Dispersion {
	var order []int
	for i, result := range e.results {
		// Draws that track off have no width to compare with.
		if !math.IsNaN(result.startRatio) && (result.finding == nil || result.finding.kind != kindTracking) {
			order = append(order, i)
		}
	}
	if len(order) == 0 {
		return nil
	}
	ratio := func(i int) float64 { return e.results[i].startRatio }
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(ratio(a), ratio(b)) })
	d := &mixwellv1.Dispersion{
		Parameters:  int32(len(order)),
		MedianRatio: (ratio(order[(len(order)-1)/2]) + ratio(order[len(order)/2])) / 2,
	}
	chains := e.run.starts()
	limit, below := narrowLimit(chains, len(order)), 0
	for _, i := range order {
		if ratio(i) < limit {
			d.Narrow = append(d.Narrow, e.subjects[i].name)
		}
		if ratio(i) < 1 {
			below++
		}
	}
	d.Overdispersed = e.run.InitSets != 1 && len(d.Narrow) == 0 && d.MedianRatio > 1+3/math.Sqrt(float64(chains-1))

	spread := fmt.Sprintf("%s times as wide as the posterior", rough(d.MedianRatio))
	if len(order) > 1 {
		spread += fmt.Sprintf(" (median of %d parameters)", len(order))
	}
	switch {
	case len(d.Narrow) > 0:
		d.Statement = fmt.Sprintf("The starts were not overdispersed for %s (down to %s times the posterior's width), so another mode could have been missed.",
			listOf(d.Narrow), rough(ratio(order[0])))
	case e.run.InitSets == 1:
		d.Statement = fmt.Sprintf("The starts were %s, but all lay round one set of --inits, so that does not show that they were overdispersed.", spread)
	case d.Overdispersed && below > 0:
		d.Statement = fmt.Sprintf("The starts were overdispersed: %s. For %d they were narrower, by no more than chance allows.", spread, below)
	case d.Overdispersed:
		d.Statement = fmt.Sprintf("The starts were overdispersed: %s.", spread)
	default:
		d.Statement = fmt.Sprintf("The starts were %s, which with %d of them does not show that they were overdispersed.", spread, chains)
	}
	return d
}
