package start

import (
	"math"

	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/worker/plan"
)

// meetSums changes the state as little as it simply can, so that every fixed sum holds.
func (s *search) meetSums() {
	for _, sum := range s.plan.Sums {
		slots := s.plan.Graph.Slots(sum.Elements)
		for lane := range lanes.Width {
			total := 0.0
			var movable []int32
			for _, slot := range slots {
				// Initial values of a car.normal are commonly not centred, and are shifted.
				if total += s.state[slot][lane]; s.plan.Frozen == nil || s.r.Rows(s.plan.Frozen)[slot][lane] == 0 || sum.Kind == plan.Centred {
					movable = append(movable, slot)
				}
			}
			s.meetSum(sum, movable, lane, total)
		}
	}
}

func (s *search) meetSum(sum plan.Sum, movable []int32, lane int, total float64) {
	g, gap, part := s.plan.Graph, sum.Total-total, 0.0
	positive := true
	for _, slot := range movable {
		part, positive = part+s.state[slot][lane], positive && s.plan.Bounds.Low[slot] == 0
	}
	if positive { // scaling keeps them so
		for _, slot := range movable {
			s.state[slot][lane] *= (part + gap) / part
		}
		return
	}
	// Each takes an even share of the gap, as far as its span allows, and then whatever is left.
	for round := range 2 {
		for k, slot := range movable {
			share, span := gap, g.BatchOf(g.Owner(g.Free[slot])).Span()
			if round == 0 {
				share /= float64(len(movable) - k)
			}
			if span.Whole {
				share = math.Trunc(share)
			}
			if x := &s.state[slot][lane]; !math.IsNaN(share) {
				to := min(max(*x+share, span.Low), span.High)
				*x, gap = to, gap-(to-*x)
			}
		}
	}
}
