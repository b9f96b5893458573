package pack

import (
	"slices"

	"github.com/mixwell/mixwell/worker/start"
)

// Tuning can turn a narrow mode into a sink: a chain that leaps in shortens its
// steps and never leaps out. All the chains may then agree, on part of the
// posterior. So the modes that the search found must be seen in the kept draws.

// The lanes of a row of Plan.peaks.
const (
	atAwaited = iota // 1 until a chain has been there
	atSlot
	atLow
	atHigh
)

func (p *Pack) expect(peaks []start.Peak) {
	for k, peak := range peaks {
		row := &p.r.Rows(p.plan.peaks)[k]
		row[atAwaited], row[atSlot], row[atLow], row[atHigh] = 1, float64(peak.Slot), peak.Low, peak.High
	}
}

func (p *Pack) noteVisits() {
	peaks, state := p.r.Rows(p.plan.peaks), p.r.Rows(p.plan.kernels.State)
	for k := range peaks {
		peak := &peaks[k]
		if peak[atAwaited] == 1 && slices.ContainsFunc(state[int(peak[atSlot])][:], func(x float64) bool { return peak[atLow] <= x && x <= peak[atHigh] }) {
			peak[atAwaited] = 0
		}
	}
}

func (p *Pack) unvisited() []start.Peak {
	var missed []start.Peak
	for _, peak := range p.r.Rows(p.plan.peaks) {
		if peak[atAwaited] == 1 && p.r.Rows(p.plan.counted)[0][0] > 0 {
			missed = append(missed, start.Peak{Slot: int32(peak[atSlot]), Low: peak[atLow], High: peak[atHigh]})
		}
	}
	return missed
}
