package start

import (
	"math"
	"slices"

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
	gap, part := sum.Total-total, 0.0
	if sum.Kind == plan.Simplex { // scaling keeps zeros at zero
		for _, slot := range movable {
			part += s.state[slot][lane]
		}
		for _, slot := range movable {
			s.state[slot][lane] *= (part + gap) / part
		}
		return
	}
	// Each takes a share of the gap in proportion to its room to move that way.
	const boundless = 1e30
	rooms, fromHere := make([]float64, len(movable)), make([]float64, len(movable)+1)
	for k, slot := range slices.Backward(movable) {
		if rooms[k] = s.state[slot][lane] - s.plan.Bounds.Low[slot]; gap > 0 {
			rooms[k] = s.plan.Bounds.High[slot] - s.state[slot][lane]
		}
		rooms[k] = min(max(rooms[k], 0), boundless)
		fromHere[k] = fromHere[k+1] + rooms[k]
	}
	for k, slot := range movable {
		share := math.Copysign(min(math.Abs(gap)*(rooms[k]/fromHere[k]), rooms[k]), gap)
		if g := s.plan.Graph; g.BatchOf(g.Owner(g.Free[slot])).Dist.Discrete {
			share = math.Round(share)
		}
		if !math.IsNaN(share) {
			s.state[slot][lane], gap = s.state[slot][lane]+share, gap-share
		}
	}
}
