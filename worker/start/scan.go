package start

import (
	"math"
	"slices"

	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/special"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/worker/plan"
)

// scan looks along each parameter from a mode for a second peak. A narrow mode
// beside a wide one catches few wild points, but it cannot hide from a fine grid,
// and a point of a grid costs a thousandth of a scout.
type scan struct {
	from, offset, logSlope *tape.Array // of the free scale, on which no bound is a peak
	program                *tape.Program
	slots                  []int32
}

const (
	// Each point of the grid is further out than the last by this factor. Lanes
	// shift their grids, so together they are finer still.
	gridRatio  = 1.06
	gridPoints = 300 // on each side, from a fiftieth of the mode's width to a million widths
	scanBudget = 12_000_000
	// leastValley is how far the log density must dip for a rise to count as a peak.
	leastValley = 2
)

func newScan(p *plan.Plan) scan {
	n := len(p.Graph.Free)
	s := scan{from: p.Module.Scratch(n), offset: p.Module.Scratch(n), logSlope: p.Module.Scratch(n)}
	scale, from := p.FreeScale(tape.Sequence(0, n)), s.from.Value()
	to := s.offset.Value().Select(scale.Own(scale.Free(from).Add(s.offset.Value())), from)
	s.program = p.Module.Compile(p.Update(tape.Sequence(0, n), to), s.logSlope.Set(scale.LogSlope(to)))
	// The nodes highest in the graph come first, since the budget may not reach the rest.
	for slot, moves := range continuous(p) {
		if moves == 1 && !p.Tied[slot] {
			s.slots = append(s.slots, int32(slot))
		}
	}
	depth := func(slot int32) int { return p.Graph.Depth(p.Graph.Owner(p.Graph.Free[slot])) }
	slices.SortStableFunc(s.slots, func(a, b int32) int { return depth(a) - depth(b) })
	s.slots = s.slots[:min(len(s.slots), scanBudget/(2*gridPoints*(p.Whole().Work()+s.program.Work)))]
	return s
}

// summit is the highest point that a lane has seen beyond a valley.
type summit struct {
	slot            int32
	offset, density float64
	// The mode that it was seen from, along the same line.
	height  float64
	breadth *float64
}

// otherPeak scouts the best second peak that each lane can see from a mode.
func (s *search) otherPeak(m mode) (other mode, found bool, err error) {
	var peaks [lanes.Width]*summit
	offsets := s.r.Rows(s.scan.offset)
	copy(s.r.Rows(s.scan.from), m.state)
	clear(offsets)
	for _, slot := range s.scan.slots {
		var breadths lanes.Row
		heights := s.look(slot)
		for _, side := range []float64{-1, 1} {
			for lane, c := range s.chains {
				offsets[slot][lane] = side * m.width[slot][lane] * (1 + c.Dispersion) / 50
			}
			s.walkOut(slot, heights, &breadths, &peaks)
		}
		offsets[slot] = lanes.Row{}
	}
	widths := s.r.Rows(s.plan.Width)
	copy(widths, m.width)
	for lane, p := range peaks {
		if p != nil {
			if m.logMass[lane] > slices.Max(m.logMass[:])-negligible {
				s.notePeaks(m, lane, p)
			}
			// Short steps at first, so that the scout climbs this peak and does not leap to the other.
			offsets[p.slot][lane], widths[p.slot][lane], found = p.offset, math.Abs(p.offset)*(gridRatio-1)/20, true
		}
	}
	if !found {
		return other, false, nil
	}
	s.r.Run(s.scan.program)
	other, err = s.scoutMode()
	return other, true, err
}

// Peak is the range of one element over a mode.
type Peak struct {
	Slot      int32
	Low, High float64
}

// notePeaks records a mode and a summit seen from it, if neither is negligible
// beside the other along that line.
func (s *search) notePeaks(m mode, lane int, other *summit) {
	const sameOrder = 4
	slot, scale := other.slot, s.plan.FreeScale([]int32{other.slot})
	here, spacing := scale.Free(num(m.state[slot][lane])), math.Abs(other.offset)*(gridRatio-1)
	if !(math.Abs(other.height-other.density+lanes.ScalarLog(*other.breadth/2/spacing)) < sameOrder) {
		return
	}
	note := func(u value, reach float64) {
		ends := scale.Own(tape.Floats([]float64{-reach, reach}).Add(u))
		s.found.Peaks = append(s.found.Peaks, Peak{slot, ends.At(0), ends.At(1)})
	}
	note(here, *other.breadth)
	note(here.Plus(other.offset), 2*spacing)
}

// walkOut adds to breadths how far each lane gets before its first valley. A
// scout's own width will not do, since it may have leapt between the modes.
func (s *search) walkOut(slot int32, heights lanes.Row, breadths *lanes.Row, peaks *[lanes.Width]*summit) {
	offset, valley := &s.r.Rows(s.scan.offset)[slot], tape.Uniformly(math.Inf(1))
	for range gridPoints {
		for lane, density := range s.look(slot) {
			if !special.Finite(density) {
				density = math.Inf(-1)
			}
			switch best := peaks[lane]; {
			case math.IsInf(valley[lane], 1) && density > heights[lane]-leastValley: // still on the first mode
				heights[lane] = max(heights[lane], density)
				breadths[lane] += math.Abs(offset[lane]) * (gridRatio - 1)
			case density > valley[lane]+leastValley && (best == nil || density > best.density):
				peaks[lane] = &summit{slot, offset[lane], density, heights[lane], &breadths[lane]}
			default:
				valley[lane] = min(valley[lane], density)
			}
			offset[lane] *= gridRatio
		}
	}
}

// look returns the log density at the present offsets, on the free scale of one slot.
func (s *search) look(slot int32) lanes.Row {
	s.r.Run(s.scan.program)
	_, densities := s.valid()
	for lane, logSlope := range s.r.Rows(s.scan.logSlope)[slot] {
		densities[lane] += logSlope
	}
	return densities
}
