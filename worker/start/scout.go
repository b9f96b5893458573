package start

import (
	"math"
	"slices"

	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/worker/plan"
)

// A scout's steps halve or double at each sweep on the way down, and are tuned
// more gently while it measures the mode that it has reached.
const (
	descending, descentGain  = 70, 1.2
	measuring, measuringGain = 30, 0.4
)

// scout measures where a chain has got to, on the free scale.
type scout struct {
	origin, sum, squares  *tape.Array
	logVolume             *tape.Array
	begin, watch, measure *tape.Program
	dimension             int
}

// continuous says, by slot, which elements have a width.
func continuous(p *plan.Plan) []float64 {
	mask := make([]float64, len(p.Graph.Free))
	for _, nodes := range p.Sampled {
		if !p.Graph.BatchOf(nodes[0]).Dist.Discrete {
			for _, slot := range p.Graph.Slots(p.Graph.Elements(nodes...)) {
				if slot >= 0 {
					mask[slot] = 1
				}
			}
		}
	}
	return mask
}

func newScout(p *plan.Plan) scout {
	m, n := p.Module, len(p.Graph.Free)
	s := scout{origin: m.Scratch(n), sum: m.Scratch(n), squares: m.Scratch(n), logVolume: m.Scratch(1)}
	scale, mask := p.FreeScale(tape.Sequence(0, n)), tape.Floats(continuous(p))
	s.dimension = int(mask.Sum(n).At(0))
	free := scale.Free(p.State.Value())
	offset := free.Sub(s.origin.Value())
	s.begin = m.Compile(s.origin.Set(free), s.sum.Set(zero), s.squares.Set(zero))
	s.watch = m.Compile(s.sum.Set(s.sum.Value().Add(offset)), s.squares.Set(offset.MulAdd(offset, s.squares.Value())))

	mean := s.sum.Value().Times(1.0 / measuring)
	spread := s.squares.Value().Times(1.0 / measuring).Sub(mean.Square()).Sqrt()
	// A chain that has barely moved is better judged by its steps.
	guess := p.Step.Value().Times(0.2)
	width := spread.IsFinite().Select(spread, zero).Max(guess)
	width = zero.Less(width).Select(width, p.Width.Value())
	volume := mask.Select(width.Log().Add(scale.LogSlope(p.State.Value())), zero)
	s.measure = m.Compile(
		p.Width.Set(width),
		p.Centre.Set(s.origin.Value().Add(mean)),
		s.logVolume.Set(volume.IsFinite().Select(volume, zero).Sum(n)))
	return s
}

// mode is where each lane's scout ended.
type mode struct {
	state, centre, width []lanes.Row
	// logMass is a rough estimate: density times volume. Density alone would
	// prefer the neck of a funnel to everything else.
	logMass lanes.Row
}

func (s *search) scoutMode() (mode, error) {
	r := s.r
	r.Run(s.wild.widths)
	r.Fill(s.plan.Step, 0)
	r.Moved()
	s.plan.Scout.Begin(r)
	var arrival lanes.Row
	for sweep := range descending + measuring {
		if err := s.ctx.Err(); err != nil {
			return mode{}, err
		}
		if sweep < descending {
			s.tick(descentGain)
			s.plan.Scout.Step(r)
			continue
		}
		if sweep == descending {
			r.Run(s.scout.begin)
			_, arrival = s.valid()
		}
		s.tick(measuringGain)
		s.plan.Scout.Step(r)
		r.Run(s.scout.watch)
	}
	r.Run(s.scout.measure)
	m := mode{state: slices.Clone(s.state), centre: slices.Clone(r.Rows(s.plan.Centre)), width: slices.Clone(r.Rows(s.plan.Width))}
	ok, density := s.valid()
	for lane := range m.logMass {
		// A scout that was still on its way down has measured its path, not a mode.
		if m.logMass[lane] = math.Inf(-1); ok[lane] && !math.IsNaN(arrival[lane]) {
			m.logMass[lane] = min(density[lane], arrival[lane]) + r.Rows(s.scout.logVolume)[0][lane]
		}
	}
	return m, nil
}

// choose moves each lane to one of its own modes.
func (s *search) choose(modes []mode) {
	// The estimates are noisy, and a mode with a thousandth of the mass still matters.
	margin := 12 + 3*math.Sqrt(float64(s.scout.dimension))
	for lane, c := range s.chains {
		best := math.Inf(-1)
		for _, m := range modes {
			best = max(best, m.logMass[lane])
		}
		worthy := slices.DeleteFunc(slices.Clone(modes), func(m mode) bool { return m.logMass[lane] < best-margin })
		chosen := worthy[0]
		if c.Index%2 == 1 {
			chosen = mostUnusual(worthy, lane)
		}
		var only laneSet
		only[lane] = true
		take(s.state, chosen.state, only)
		take(s.r.Rows(s.plan.Centre), chosen.centre, only)
		take(s.r.Rows(s.plan.Width), chosen.width, only)
	}
}

// mostUnusual returns the mode whose centre is the most widths from the median one.
func mostUnusual(modes []mode, lane int) mode {
	distances, column := make([]float64, len(modes)), make([]float64, len(modes))
	median := func(of func(mode) float64) float64 {
		for k, m := range modes {
			column[k] = of(m)
		}
		slices.Sort(column)
		return column[len(column)/2]
	}
	for slot := range modes[0].centre {
		centre := median(func(m mode) float64 { return m.centre[slot][lane] })
		width := median(func(m mode) float64 { return m.width[slot][lane] })
		for k, m := range modes {
			if z := math.Abs(m.centre[slot][lane]-centre) / min(width, m.width[slot][lane]); z < math.MaxFloat64 {
				distances[k] += z
			}
		}
	}
	return modes[slices.Index(distances, slices.Max(distances))]
}
