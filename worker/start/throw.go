package start

import (
	"github.com/mixwell/mixwell/shared/dist"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/worker/plan"
)

// throw spreads chains out from where they are.
type throw struct {
	from    *tape.Array // the state to throw from
	movable *tape.Array // by slot, whether fromGiven moves it
	// The force on elements whose priors have no unknowns, and that on the others.
	top, rest                      *tape.Array
	fromMode, fromGiven, offBounds *tape.Program
}

func newThrow(p *plan.Plan) throw {
	g, m, n := p.Graph, p.Module, len(p.Graph.Free)
	t := throw{from: m.Scratch(n), movable: m.Scratch(n), top: m.Scratch(1), rest: m.Scratch(1)}
	slots := tape.Sequence(0, n)
	isTop, isLoose := make([]float64, n), continuous(p)
	walker := g.NewWalker()
	for _, nodes := range p.Sampled {
		top := len(nodes) <= 1000 && len(walker.Parents(nil, nodes...)) == 0
		for _, slot := range g.Slots(g.Elements(nodes...)) {
			if slot >= 0 && top {
				isTop[slot] = 1
			}
			if slot >= 0 && g.BatchOf(nodes[0]).Dist == dist.Wishart {
				isLoose[slot] = 0
			}
		}
	}
	force := tape.Floats(isTop).Select(t.top.Value(), t.rest.Value())
	scale, from := p.FreeScale(slots), t.from.Value()
	// Noise would break the symmetry of a matrix.
	noise := p.Random.For(slots).Normal().Mul(p.Width.Value()).MulZero(tape.Floats(isLoose))
	throwBy := func(which, jump value) *tape.Program {
		to := scale.Own(jump.MulAdd(force, scale.Free(from)))
		inside := scale.Low.Less(to).And(to.Less(scale.High))
		return m.Compile(p.Update(slots, which.And(inside).And(zero.Less(force)).Select(to, from)))
	}
	// The scout's own last offset from the centre follows the posterior's correlations.
	outward := scale.Free(from).Sub(p.Centre.Value())
	t.fromMode = throwBy(tape.Floats(continuous(p)), outward.Add(noise).Times(2))
	t.fromGiven = throwBy(t.movable.Value().And(tape.Floats(isLoose)), noise.Times(3))

	x := p.State.Value()
	nudge := scale.High.Sub(scale.Low).Min(x.Abs().Max(one)).Times(1e-9)
	t.offBounds = m.Compile(p.State.Set(x.Equal(scale.Low).Select(x.Add(nudge), x.Equal(scale.High).Select(x.Sub(nudge), x))))
	return t
}

// throwOut runs program with less and less force until the density is not absurdly
// low, as a throw on a scale of logarithms can make it. The lanes in still do not move.
func (s *search) throwOut(program *tape.Program, still laneSet) {
	forces := [][2]float64{{1, 1}, {1, 1}, {1, 1}, {1, 0.5}, {0.7, 0.5}, {1, 0}, {1, 0}, {0.5, 0.5}, {0.5, 0}, {0.25, 0}, {0.1, 0}, {0, 0}}
	copy(s.r.Rows(s.throw.from), s.state)
	_, floor := s.valid()
	for lane := range floor {
		floor[lane] -= 100 + 40*float64(s.scout.dimension)
	}
	s.retry(still, floor, len(forces), func(try int) {
		s.r.Fill(s.throw.top, forces[try][0])
		s.r.Fill(s.throw.rest, forces[try][1])
		s.r.Run(program)
	})
}
