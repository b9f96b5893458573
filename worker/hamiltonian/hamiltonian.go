// Package hamiltonian is Hamiltonian Monte Carlo (Neal 2011) for a pack.
//
// All eight lanes take the same number of leapfrog steps, so none ever idles; the
// length of a trajectory is tuned in burn-in and jittered after. The kernel moves
// in coordinates of its own, on a density from which finite latent nodes and
// censored values have been summed out, and leaves the state in the model's own.
package hamiltonian

import (
	"math"
	"slices"

	"github.com/mixwell/mixwell/shared/graph"
	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/worker/kernel"
)

type value = *tape.Value

var (
	num  = tape.Num
	zero = num(0)
)

const (
	mostSteps = 512
	// An energy error above divergent means that the integrator has blown up.
	divergent = 1000
)

// Kernel is the Hamiltonian transition. Whatever was summed out must be drawn
// again after each step, before anything else reads it.
type Kernel struct {
	centring centring
	metric   metric
	tuner    tuner

	// The accepted point. They are saved, since going back and forth between
	// coordinates and state would change the last bits.
	position, gradient, density, current *tape.Array
	// The point on the trajectory.
	q, p, g, lp, energy, stride *tape.Array
	stepSize, chance, blewUp    *tape.Array
	jump, speed, turn           *tape.Array // of the last trajectory, while tuning

	locate, slope, slopeAndDensity, adopt, launch, leap, land, measure *tape.Program
}

// New returns the kernel for groups, or nil if the density has no gradient.
func New(b *kernel.Builder, groups []*Group, summed []kernel.Summed) *Kernel {
	c, m := newCoordinates(b, groups), b.Module
	k := &Kernel{q: m.Scratch(c.size)}
	newScope, logJacobian := c.place(k.q.Value())
	scope, terms := newScope(), termsOf(c, summed)
	density := func(smooth bool) value {
		totals := tape.NewTotals(1)
		totals.Smooth = smooth
		for _, some := range b.Graph.ByBatch(terms) {
			totals.Add(scope.LogDensity(some), make([]int32, len(some)))
		}
		for _, s := range summed {
			totals.Add(s.LogMarginal(newScope), make([]int32, len(s.Pass)))
		}
		return totals.Value().Add(logJacobian)
	}
	gradient := tape.Gradient(density(true), k.q)
	if gradient == nil {
		return nil
	}
	k.p, k.g, k.jump, k.speed, k.turn = m.Scratch(c.size), m.Scratch(c.size), m.Scratch(c.size), m.Scratch(c.size), m.Scratch(c.size)
	k.lp, k.energy, k.stride, k.chance, k.blewUp = m.Scratch(1), m.Scratch(1), m.Scratch(1), m.Scratch(1), m.Scratch(1)
	k.position, k.gradient, k.density, k.current, k.stepSize = m.Saved(c.size), m.Saved(c.size), m.Saved(1), m.Saved(1), m.Saved(1)
	k.locate = m.Compile(k.q.Set(c.locate()))
	k.slope = m.Compile(k.g.Set(gradient))
	k.centring, k.metric, k.tuner = newCentring(c), newMetric(c, k.position, k.gradient, k.slope.Work), newTuner(m, c.size)
	k.slopeAndDensity = m.Compile(k.g.Set(gradient), k.lp.Set(density(false)))
	k.adopt = m.Compile(k.position.Set(k.q.Value()), k.gradient.Set(k.g.Value()), k.density.Set(k.lp.Value()))
	k.compileTrajectory(c, scope.Elements(c.elements()))
	return k
}

// termsOf lists the terms that depend on the coordinates and are not summed out.
func termsOf(c coordinates, summed []kernel.Summed) []int32 {
	var moved kernel.Unit
	for _, g := range c.groups {
		moved.Nodes = append(moved.Nodes, g.Nodes...)
	}
	covered := coveredBy(c.Graph, summed)
	var terms []int32
	for _, s := range c.Shares(kernel.Pass{moved}) {
		terms = append(terms, s.Terms...)
	}
	return slices.DeleteFunc(terms, func(term int32) bool { return covered[term] })
}

// coveredBy says, by node, which terms the marginals stand in for.
func coveredBy(g *graph.Graph, summed []kernel.Summed) []bool {
	covered := make([]bool, g.Len())
	for _, s := range summed {
		for _, term := range s.Terms {
			covered[term] = true
		}
	}
	return covered
}

// compileTrajectory is given the elements at the trajectory's end.
func (k *Kernel) compileTrajectory(c coordinates, elements value) {
	m, n := c.Module, c.size
	drift := func(q, p, stride value) []tape.Write {
		return []tape.Write{k.p.Set(p), k.q.Set(stride.MulAdd(k.metric.velocity(p), q))}
	}
	// A step that varies a little cannot resonate, and one that is now and then far
	// shorter gets into and out of narrow places.
	u := c.Random.Uniform()
	stride := u.Less(num(0.08)).Select(u.Times(-40).Exp(), u.MulAdd(num(0.4), num(0.8))).Mul(k.stepSize.Value())
	noise := c.Random.For(tape.Sequence(0, n)).Normal()
	kicked := stride.Times(0.5).MulAdd(k.gradient.Value(), k.metric.momentum(noise))
	k.launch = m.Compile(append(drift(k.position.Value(), kicked, stride),
		k.stride.Set(stride), k.energy.Set(noise.Square().Sum(n).Times(0.5).Sub(k.density.Value())))...)

	stride = k.stride.Value()
	k.leap = m.Compile(drift(k.q.Value(), stride.MulAdd(k.g.Value(), k.p.Value()), stride)...)

	last := stride.Times(0.5).MulAdd(k.g.Value(), k.p.Value())
	velocity := k.metric.velocity(last)
	slots := c.Graph.Slots(c.elements())
	overflow := elements.Sub(elements).Sum(len(slots))
	loss := last.Mul(velocity).Sum(n).Times(0.5).Sub(k.lp.Value()).Sub(k.energy.Value()).Add(overflow)
	sound := loss.IsFinite()
	chance := sound.Select(loss.Neg().Exp().Min(num(1)), zero)
	accepted := c.Random.Uniform().Less(chance)
	keep := func(a *tape.Array, v value) tape.Write { return a.Set(accepted.Select(v, a.Value())) }
	k.land = m.Compile(
		c.State.SetAt(slots, accepted.Select(elements, c.State.Value().Gather(slots))),
		keep(k.position, k.q.Value()), keep(k.gradient, k.g.Value()), keep(k.density, k.lp.Value()),
		k.chance.Set(chance), k.blewUp.Set(loss.Less(num(divergent)).Not()))
	k.measure = m.Compile(k.jump.Set(k.q.Value().Sub(k.position.Value())), k.speed.Set(velocity), k.turn.Set(k.g.Value().Sub(k.gradient.Value())))
}

// Work is the counted cost of one gradient.
func (k *Kernel) Work() int { return k.slope.Work + k.leap.Work }

// Watch learns from the present state how far to non-centre, before Begin.
func (k *Kernel) Watch(r *kernel.Runner) { r.Run(k.centring.watch) }

// Begin fixes the coordinates and starts the tuning afresh.
func (k *Kernel) Begin(r *kernel.Runner) {
	k.centring.decide(r)
	k.Disturbed(r)
	k.refresh(r)
	k.metric.begin(r)
	k.tuner.begin(r)
	r.Fill(k.stepSize, 0.8/math.Sqrt(math.Sqrt(float64(k.q.Len()))))
}

// Disturbed must be called when another kernel has moved anything but what is summed out.
func (k *Kernel) Disturbed(r *kernel.Runner) { r.Rows(k.current)[0][0] = 0 }

func (k *Kernel) refresh(r *kernel.Runner) {
	if current := &r.Rows(k.current)[0][0]; *current == 0 {
		r.Run(k.locate)
		r.Run(k.slopeAndDensity)
		r.Run(k.adopt)
		*current = 1
	}
}

// Step makes one transition.
func (k *Kernel) Step(r *kernel.Runner) {
	steps := k.tuner.steps(r, median(r.Rows(k.stepSize)[0]))
	k.travel(r, steps)
	if r.Tuning {
		k.tune(r, steps)
	}
}

func (k *Kernel) travel(r *kernel.Runner, steps int) {
	k.refresh(r)
	r.Run(k.launch)
	for range steps - 1 {
		r.Run(k.slope)
		r.Run(k.leap)
	}
	r.Run(k.slopeAndDensity)
	if r.Tuning {
		r.Run(k.measure)
	}
	r.Run(k.land)
	r.Moved()
}

// Diverged is 1 in the lanes whose last trajectory blew up.
func (k *Kernel) Diverged(r *kernel.Runner) lanes.Row { return r.Rows(k.blewUp)[0] }

// NonCentred lists the groups that are more non-centred than not.
func (k *Kernel) NonCentred(r *kernel.Runner) []*Group {
	return slices.DeleteFunc(slices.Clone(k.centring.groups), func(g *Group) bool { return r.Rows(g.pull)[0][0] < 0.5 })
}

func median(row lanes.Row) float64 {
	slices.Sort(row[:])
	return row[lanes.Width/2]
}
