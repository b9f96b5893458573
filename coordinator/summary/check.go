package summary

import (
	"math"

	"github.com/mixwell/mixwell/coordinator/diagnostics"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

const (
	strictRhat, looseRhat   = 1.01, 1.05
	strictDrift, looseDrift = 0.1, 0.25 // in standard deviations
	tailESS                 = 400
	fewestDraws             = 20  // in each chain, for any verdict but "too few"
	strayScore              = 2.5 // a chain whose mean normal score is beyond this lies apart from the rest
	fewVisits               = 25  // separate visits to an event, at or below which its figures are rough
)

// A standard is what a subject's draws must meet.
type standard struct {
	rhat, bulk, tail float64
	drift, errors    float64 // a shift fails if above both drift and so many standard errors
	group            []int   // by chain, if R-hat is to be the nested one
}

// standard returns what convergence asks of s, and whether failing it matters.
func (r *Run) standard(s *subject) (want standard, binding bool) {
	switch {
	case s.reported:
		return standard{strictRhat, r.TargetESS, max(min(tailESS, r.TargetESS), 1), strictDrift, r.driftErrors(), r.nesting()}, true
	case s.density():
		return standard{rhat: looseRhat, drift: looseDrift, errors: r.driftErrors()}, true
	}
	return standard{rhat: looseRhat, drift: math.Inf(1)}, s.flat
}

func (r *Run) nesting() []int {
	if !r.shared() {
		return nil
	}
	return r.groupOf()
}

// driftErrors grows with the number of columns, so that the chance of a false
// alarm in the whole run stays near 1 in 10,000.
func (r *Run) driftErrors() float64 {
	return math.Sqrt(2 * math.Log(1e4*float64(max(len(r.Columns), 1))))
}

// A check is how one subject's draws measure up to a standard.
type check struct {
	rhat, bulk, tail float64
	split            float64 // R-hat among the chains, whether or not rhat is nested
	lasting          bool    // the chains differ from each other in the same way in both halves
	late             arrival
	location, spread diagnostics.Shift
	drifting         bool
	stuck            []int // chains that should move and never do
	stray            int   // a chain apart from all others, or -1
	excused          bool  // a rare event whose poor figures say nothing of the chains
	failed           bool
}

// checkDraws holds x, loaded in sample, to a standard. In haste, it skimps on
// the ESS once that can make no difference.
func checkDraws(s *subject, x [][]float64, sample *diagnostics.Sample, want standard, haste bool) check {
	c := check{rhat: sample.Rhat(), tail: math.NaN(), stuck: stuckChains(s, x, sample), stray: -1}
	if c.split = c.rhat; want.group != nil {
		c.rhat = sample.RhatNested(want.group)
		location, spread := sample.Persistence()
		c.lasting = location.Exceeds(strictRhat*strictRhat-1, want.errors) || spread.Exceeds(strictRhat*strictRhat-1, want.errors)
	}
	if haste && c.split > looseRhat && len(x[0]) > sampledDraws && (s.reported && s.parameter() || s.density()) {
		// Only a progress bar will see it, and chains this slow lose nothing by thinning.
		withSample(thinned(x, sampledDraws), func(few *diagnostics.Sample) { c.bulk = few.ESSBulk() })
	} else {
		c.bulk = sample.ESSBulk()
	}
	c.location, c.spread = sample.Shifts()
	c.drifting = c.location.Exceeds(want.drift, want.errors) || c.spread.Exceeds(want.drift, want.errors)
	if chain, score := sample.Outermost(); score > strayScore {
		c.stray = chain
	}
	if !math.IsInf(want.drift, 1) {
		c.late = lateArrival(x, sample, c.bulk)
	}
	// A figure that is undefined, as for a constant, fails no comparison.
	c.failed = c.rhat > want.rhat || c.split > max(want.rhat, looseRhat) || c.lasting || c.late.draws > 0 ||
		c.bulk < want.bulk || c.drifting || c.stray >= 0 ||
		len(c.stuck) > 0 || s.parameter() && !sample.Finite()
	if s.reported && (!haste || !c.failed && want.tail > 0) {
		c.tail = sample.ESSTail()
		c.failed = c.failed || c.tail < want.tail
	}
	if c.failed && !s.parameter() && !s.density() && rare(x, sample) {
		c.failed, c.excused = false, true
	}
	return c
}

func thinned(x [][]float64, limit int) [][]float64 {
	over, few := spanOf(0, len(x[0]), limit), make([][]float64, len(x))
	for c, chain := range x {
		few[c] = make([]float64, over.draws())
		for i := range few[c] {
			few[c][i] = chain[i*over.stride]
		}
	}
	return few
}

// stuckChains returns the chains that never move. Anything but a parameter is
// free to stand still, unless most chains show that it moves all the time.
func stuckChains(s *subject, x [][]float64, sample *diagnostics.Sample) []int {
	if sample.Constant() && !s.parameter() {
		return nil
	}
	var stuck []int
	for c, chain := range x {
		if sample.Constant() || still(chain) {
			stuck = append(stuck, c)
		}
	}
	if len(stuck) == 0 || s.parameter() {
		return stuck
	}
	lively := 0
	for _, chain := range x {
		moves := 0
		for i := 1; i < len(chain); i++ {
			if chain[i] < chain[i-1] || chain[i] > chain[i-1] {
				moves++
			}
		}
		if moves >= max(100, len(chain)/10) {
			lively++
		}
	}
	if 2*lively < len(x) {
		return nil
	}
	return stuck
}

// departures counts the draws that differ from the usual value: in all, in the
// chain that has most, and as separate visits.
func departures(x [][]float64, usual float64) (draws, most, visits int) {
	for _, chain := range x {
		own, away := 0, false
		for _, v := range chain {
			if v != usual {
				own++
				if !away {
					visits++
				}
			}
			away = v != usual
		}
		draws, most = draws+own, max(most, own)
	}
	return draws, most, visits
}

// rare reports whether x keeps one value but for a few short visits elsewhere.
// One such visit can upset R-hat and ESS however well the chains mix.
func rare(x [][]float64, sample *diagnostics.Sample) bool {
	usual := sample.Quantile(0.5)
	if sample.Quantile(0.025) != usual || sample.Quantile(0.975) != usual {
		return false
	}
	draws, most, visits := departures(x, usual)
	return visits <= fewVisits && 50*draws <= len(x)*len(x[0]) && 5*most <= len(x[0])
}

// worstOf returns the worst figures of those subjects that have been checked.
func worstOf(subjects []*subject, checks []*check, approximate bool) *mixwellv1.Worst {
	w := &mixwellv1.Worst{Rhat: math.NaN(), EssBulk: math.NaN(), Approximate: approximate}
	for i, c := range checks {
		// Only failing draws the eye to a column that was not asked for.
		if c == nil || c.excused || !subjects[i].reported && !c.failed {
			continue
		}
		if c.rhat > w.Rhat || math.IsNaN(w.Rhat) && !math.IsNaN(c.rhat) {
			w.Rhat, w.RhatVariable = c.rhat, subjects[i].name
		}
		if c.bulk < w.EssBulk || math.IsNaN(w.EssBulk) && !math.IsNaN(c.bulk) {
			w.EssBulk, w.EssVariable = c.bulk, subjects[i].name
		}
	}
	return w
}
