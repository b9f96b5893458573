package start

import (
	"cmp"
	"math"
	"slices"

	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/special"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/worker/kernel"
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
	origin, sum, squares         *tape.Array
	logVolume, entropy           *tape.Array
	begin, watch, measure, weigh *tape.Program
	dimension                    int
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
	s := scout{origin: m.Scratch(n), sum: m.Scratch(n), squares: m.Scratch(n), logVolume: m.Scratch(1), entropy: m.Scratch(1)}
	scale, mask := p.FreeScale(tape.Sequence(0, n)), tape.Floats(continuous(p))
	scale = kernel.Scale{Low: mask.Select(scale.Low, kernel.OwnScale.Low), High: mask.Select(scale.High, kernel.OwnScale.High)}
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
	// Discrete nodes have volume too, or a mode in which every label is certain
	// would beat the real one. It is exact where they can be summed out.
	entropy, unsummed := zero, slices.Repeat([]float64{1}, n)
	for _, summed := range p.Summable {
		if slots := p.Graph.Slots(summed.Pass.Elements()); mask.At(int(slots[0])) == 0 {
			entropy = entropy.Add(p.Surprise(summed))
			for _, slot := range slots {
				unsummed[slot] = 0
			}
		}
	}
	s.weigh = m.Compile(s.entropy.Set(entropy))
	counts := spread.Square().Times(2 * math.Pi * math.E).Log1p().Times(0.5)
	volume := mask.Select(width.Log().Add(scale.LogSlope(p.State.Value())), counts.MulZero(tape.Floats(unsummed)))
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
	climb   lanes.Row // what the density still gained while the mode was measured
}

// scoutMode sets out from the state, with steps that suit the widths.
func (s *search) scoutMode() (mode, error) {
	r := s.r
	r.Fill(s.plan.Step, 0)
	r.Moved()
	s.plan.Scout.Begin(r)
	var heights []lanes.Row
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
		}
		if (sweep-descending)%6 == 0 {
			heights = append(heights, s.height())
		}
		s.tick(measuringGain)
		s.plan.Scout.Step(r)
		r.Run(s.scout.watch)
	}
	r.Run(s.scout.measure)
	m := mode{state: slices.Clone(s.state), centre: slices.Clone(r.Rows(s.plan.Centre)), width: slices.Clone(r.Rows(s.plan.Width))}
	// The mean counts heavily against a scout that was still on its way down, and
	// so has measured its path and not a mode.
	m.logMass, heights = r.Rows(s.scout.logVolume)[0], append(heights, s.height())
	for _, row := range heights {
		for lane, height := range row {
			m.logMass[lane] += height / float64(len(heights))
			m.climb[lane] = height - heights[0][lane]
		}
	}
	return m, nil
}

// height is the log density with the finite latent nodes summed out.
func (s *search) height() lanes.Row {
	_, height := s.valid()
	s.r.Run(s.scout.weigh)
	for lane, entropy := range s.r.Rows(s.scout.entropy)[0] {
		if height[lane] += entropy; !special.Finite(height[lane]) {
			height[lane] = math.Inf(-1)
		}
	}
	return height
}

// negligible is how far below the best a mode's log mass may be and still get a
// chain. Noise in the estimates only shuffles the choice among modes of like mass.
const negligible = 8

// margin is a gap in log mass that noise cannot explain.
func (s *search) margin() float64 { return 12 + 3*math.Sqrt(float64(s.scout.dimension)) }

func heaviest(modes []mode, lane int) mode {
	return slices.MaxFunc(modes, func(a, b mode) int { return cmp.Compare(a.logMass[lane], b.logMass[lane]) })
}

// heaviestOfEach gives the state, widths and mass of each lane's heaviest mode.
func (s *search) heaviestOfEach(modes []mode) mode {
	each := mode{state: slices.Clone(s.state), width: slices.Clone(s.state)}
	for lane := range s.chains {
		m := heaviest(modes, lane)
		take(each.state, m.state, only(lane))
		take(each.width, m.width, only(lane))
		each.logMass[lane] = m.logMass[lane]
	}
	return each
}

// trapped reports whether some lane has only come to rest in modes that are
// nothing beside another lane's. It then searches on; it never takes the other's.
// With strict set, a lane that is still climbing counts too.
func (s *search) trapped(modes []mode, strict bool) bool {
	best, worst := math.Inf(-1), math.Inf(1)
	for lane := range s.chains {
		m := heaviest(modes, lane)
		if best = max(best, m.logMass[lane]); strict || !(m.climb[lane] > s.margin()) {
			worst = min(worst, m.logMass[lane])
		}
	}
	// With inits, the lanes are where the user put them.
	return worst < best-s.margin() && len(s.model.Inits) == 0
}

// choose moves each lane to one of its own modes.
func (s *search) choose(modes []mode) {
	for lane, c := range s.chains {
		least := heaviest(modes, lane).logMass[lane] - negligible
		worthy := slices.DeleteFunc(slices.Clone(modes), func(m mode) bool { return m.logMass[lane] < least })
		chosen := worthy[0]
		if c.Index%2 == 1 && len(s.model.Inits) == 0 {
			chosen = mostUnusual(worthy, lane)
		}
		take(s.state, chosen.state, only(lane))
		take(s.r.Rows(s.plan.Centre), chosen.centre, only(lane))
		take(s.r.Rows(s.plan.Width), chosen.width, only(lane))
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
