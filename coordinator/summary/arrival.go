package summary

import (
	"context"

	"github.com/mixwell/mixwell/coordinator/diagnostics"
)

// What it takes to say that a chain came in late. Gaps are in lengths of the tail,
// from the 1 or 99 % quantile to the furthest later draw, so heavy tails ask for more.
const (
	lateTimes, lateGap  = 5, 1   // autocorrelation times spent so far out
	briefDraws, wideGap = 3, 100 // or so few draws, very far out
	lateShare           = 0.05   // of the variance
)

// An arrival is a chain's opening stretch, wholly outside the range that all
// chains keep to in their second halves. Ranks hide it, but it spoils the mean and sd.
type arrival struct {
	chain, draws int // there is none if draws is 0
	share        float64
}

// lateArrival returns the longest such stretch.
func lateArrival(x [][]float64, sample *diagnostics.Sample, ess float64) (longest arrival) {
	n := len(x[0])
	if n < fewestDraws || !sample.Finite() {
		return longest
	}
	low, high := sample.LateRange()
	tail, time := max(sample.Quantile(0.01)-low, high-sample.Quantile(0.99), 0), float64(len(x)*n)/ess
	for c := range x {
		draws := outside(x[c], low, high)
		far := outside(x[c], low-lateGap*tail, high+lateGap*tail)
		if draws <= longest.draws || far < briefDraws ||
			float64(draws) < lateTimes*time && outside(x[c], low-wideGap*tail, high+wideGap*tail) < briefDraws {
			continue
		}
		all, share := diagnostics.MomentsOf(x), 0.0
		for _, v := range x[c][:draws] {
			z := (v - all.Mean) / all.SD
			share += z * z / float64(len(x)*n)
		}
		if share > lateShare {
			longest = arrival{c, draws, share}
		}
	}
	return longest
}

// outside counts a chain's draws before the first from low to high.
func outside(chain []float64, low, high float64) int {
	for i, v := range chain {
		if low <= v && v <= high {
			return i
		}
	}
	return len(chain)
}

// toDrop returns how many more stored draws should be burn-in for a subject to be
// level and its chains to agree, or failing that to be rid of a late arrival. It is 0
// if up to half of them would not do.
func (e *examination) toDrop(ctx context.Context, f *finding) (drop int, err error) {
	if f.kind != kindDrift && f.kind != kindSlow {
		return 0, nil
	}
	want := standard{rhat: looseRhat, drift: strictDrift, errors: 2}
	if f.kind == kindSlow { // a slow chain can pass by chance, but will not gain ESS so
		want.bulk = 2 * f.ess
	}
	kept := e.kept.to - e.kept.from
	for tenths := 1; tenths <= 5; tenths++ {
		drop = min(roundUp(float64(tenths*kept)/10), kept-1)
		draws, err := e.run.read(ctx, []*subject{f.subject}, span{e.kept.from + drop, e.kept.to, e.kept.stride})
		if err != nil {
			return 0, err
		}
		if !quickCheck(f.subject, draws[0], want).failed {
			return drop, nil
		}
	}
	return min(roundUp(2*float64(f.late)), kept/2), nil
}
