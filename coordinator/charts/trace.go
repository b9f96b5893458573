package charts

import (
	"cmp"
	"math"
	"slices"

	"github.com/mixwell/mixwell/shared/special"
)

// A trace condenses a history of any length. It keeps the least and the greatest
// draw of every bin, so no spike is lost, and the longest stretches in which a
// chain stood still, which the other chains' lines would cover.
type trace struct {
	burnin, total int
	bins          [][]bin  // by chain, for those that are drawn
	band          []extent // of all chains, by bin
	early, kept   extent
	odd           int // draws that are not finite

	current   []stretch // by chain
	stretches []stretch
	moves     int

	sums []float64 // by chain, if it follows an event's running probability
}

type bin struct {
	extent
	lowAt, highAt int
	sum           float64
}

// A stretch is the equal draws of a chain from one draw to before another.
type stretch struct {
	chain, from, to int
	value           float64
}

const (
	fineBins, roughBins = 260, 40
	roughChains         = 4
	leastStretch        = 20
	mostStretches       = 32
)

func newTrace(chains, burnin, total int, rough, running bool) *trace {
	bins, shown := min(total, fineBins), min(chains, shownChains)
	if rough {
		bins, shown = min(total, roughBins), min(chains, roughChains)
	}
	t := &trace{
		burnin: burnin, total: total, early: nowhere, kept: nowhere,
		band: slices.Repeat([]extent{nowhere}, bins), current: make([]stretch, chains),
	}
	for range shown {
		t.bins = append(t.bins, slices.Repeat([]bin{{extent: nowhere}}, bins))
	}
	if running {
		t.sums = make([]float64, chains)
	}
	return t
}

// edge is the first draw of bin b.
func (t *trace) edge(b int) int { return (b*t.total + len(t.band) - 1) / len(t.band) }

// add takes in the draws that follow those already added.
func (t *trace) add(from int, x [][]float64) {
	for c, chain := range x {
		if t.sums != nil {
			chain = t.running(c, from, chain)
		} else {
			t.findStretches(c, from, chain)
		}
		for at, end := from, from+len(chain); at < end; {
			b := at * len(t.band) / t.total
			to, stage := min(t.edge(b+1), end), &t.kept
			if at < t.burnin {
				to, stage = min(to, t.burnin), &t.early
			}
			one := bin{extent: nowhere}
			into := &one
			if c < len(t.bins) {
				into = &t.bins[c][b]
			}
			e := t.fill(into, at, chain[at-from:to-from])
			t.band[b].add(e.low, e.high)
			stage.add(e.low, e.high)
			at = to
		}
	}
}

// fill adds draws to a bin and returns their own extent.
func (t *trace) fill(b *bin, from int, x []float64) extent {
	e, lowAt, highAt, sum := nowhere, 0, 0, 0.0
	for i, v := range x {
		if sum += v; !special.Finite(v) {
			t.odd++
			continue
		}
		if v < e.low {
			e.low, lowAt = v, i
		}
		if v >= e.high { // so a level bin keeps both of its ends
			e.high, highAt = v, i
		}
	}
	if b.sum += sum; e.low < b.low {
		b.low, b.lowAt = e.low, from+lowAt
	}
	if e.high >= b.high {
		b.high, b.highAt = e.high, from+highAt
	}
	return e
}

// running returns the means so far, which start afresh when burn-in ends.
func (t *trace) running(chain, from int, x []float64) []float64 {
	means := make([]float64, len(x))
	for i, v := range x {
		before := from + i
		if before >= t.burnin {
			before -= t.burnin
		}
		if before == 0 {
			t.sums[chain] = 0
		}
		t.sums[chain] += v
		means[i] = t.sums[chain] / float64(before+1)
	}
	return means
}

func (t *trace) findStretches(chain, from int, x []float64) {
	s := t.current[chain]
	for i, v := range x {
		if v != s.value || from+i == 0 {
			if s.to = from + i; s.to-s.from >= leastStretch {
				t.keep(s)
			}
			s = stretch{chain: chain, from: from + i, value: v}
			t.moves++
		}
	}
	if s.to = from + len(x); s.to == t.total && s.to-s.from >= leastStretch {
		t.keep(s)
	}
	t.current[chain] = s
}

func (t *trace) keep(s stretch) {
	if t.stretches = append(t.stretches, s); len(t.stretches) > 8*mostStretches {
		t.trim()
	}
}

func (t *trace) trim() {
	slices.SortFunc(t.stretches, func(a, b stretch) int {
		return cmp.Or((b.to-b.from)-(a.to-a.from), a.chain-b.chain, a.from-b.from)
	})
	t.stretches = t.stretches[:min(len(t.stretches), mostStretches)]
}

// stuck returns, longest first, the stretches that are three times as long as the
// longest that chance would give, were every draw equally likely to repeat.
func (t *trace) stuck() []stretch {
	if t.moves <= len(t.current) { // nothing ever moved, which is plain to see
		return nil
	}
	repeats := 1 - float64(t.moves)/float64(len(t.current)*t.total)
	limit := 3 * math.Log(float64(t.moves)+10) / -math.Log(repeats)
	t.trim()
	return slices.DeleteFunc(t.stretches, func(s stretch) bool { return float64(s.to-s.from) < limit })
}
