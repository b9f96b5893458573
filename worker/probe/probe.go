// Package probe looks for proof that a posterior is improper.
//
// Chains cannot give that proof. They may never visit a plateau that lies far
// below the mode, and where they do, overflow cuts it off and they mix happily
// over what is left. So the density itself is followed outwards along each
// parameter whose prior may be improper. If it has not begun to vanish by the time the
// arithmetic gives out, it has no finite integral.
package probe

import (
	"math"
	"slices"

	"github.com/mixwell/mixwell/shared/graph"
	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/special"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/worker/kernel"
)

// mostProbed bounds the cost where there are thousands of flat priors.
const mostProbed = 200

// Suspects lists the elements to probe: those with a flat prior, and those whose
// prior a target term may have changed. It takes one of each statement in turn.
func Suspects(g *graph.Graph) []int32 {
	var targets, nodes []int32
	for _, b := range g.Batches {
		switch {
		case b.Hidden():
		case b.Kind == graph.Target:
			targets = append(targets, b.Nodes...)
		case b.Kind == graph.Stochastic && !b.Observed && b.Dist.Improper:
			nodes = append(nodes, b.Nodes...)
		}
	}
	for _, node := range g.NewWalker().Parents(nil, targets...) {
		if b := g.BatchOf(node); b.Dist.IsScalar() && !b.Dist.Discrete && !b.Dist.Improper {
			nodes = append(nodes, node)
		}
	}
	var suspects []int32
	groups := g.ByBatch(nodes)
	for round := 0; len(suspects) < min(len(nodes), mostProbed); round++ {
		for _, group := range groups {
			if round < len(group) {
				suspects = append(suspects, g.Elements(group[round])...)
			}
		}
	}
	return suspects
}

// logDistances are how far out the probes go. They double at first, so that a
// parameter that is the logarithm of something is seen before that overflows.
var logDistances = [...]float64{
	0, 0.7, 1.4, 2.1, 2.8, 3.5, 4.2, 4.9, 5.6, 6.3, 7, 8, 10, 13, 17, 22, 27, 32, 45, 65, 95, 135, 185, 240,
}

// huge marks a value from which the next probe may well overflow.
const huge = 1e100

// Escape returns -1 or 1 if the density does not vanish as element goes down or
// up, and otherwise 0. The other elements stay at state, which must be valid.
func Escape(b *kernel.Builder, set *lanes.Set, element int32, state []float64) int {
	g := b.Graph
	node, slot := g.Owner(element), g.Slot(element)
	low, high := b.Bounds.Low[slot], b.Bounds.High[slot]
	for _, followers := range [][]int32{nil, followersOf(g, node)} {
		ray := newRay(g, set, element, followers, state)
		for _, side := range []struct {
			sign  int
			bound float64
		}{{-1, low}, {1, high}} {
			if ray.staysUp(state[slot], float64(side.sign), side.bound) {
				return side.sign
			}
		}
	}
	return 0
}

// followersOf lists the latent descendants of a node that can be redrawn from
// fixed random numbers as it moves. That is a change of variables, and it finds
// the plateau under a group variance that goes to zero, with its effects.
func followersOf(g *graph.Graph, node int32) []int32 {
	walker := g.NewWalker()
	var followers []int32
	seen := map[int32]bool{}
	const deepest = 50
	for depth, last := 0, []int32{node}; len(last) > 0 && depth < deepest; depth++ {
		last = slices.DeleteFunc(walker.Dependants(nil, true, last...), func(id int32) bool {
			b := g.BatchOf(id)
			return seen[id] || b.Kind != graph.Stochastic || b.Observed || b.Censored || b.Dist.Discrete || !b.Dist.CanDraw() ||
				slices.ContainsFunc(g.Slots(g.Elements(id)), func(slot int32) bool { return slot < 0 })
		})
		for _, id := range last {
			seen[id] = true
		}
		followers = append(followers, last...)
	}
	return followers
}

// ray evaluates the density at eight values of one element at a time.
type ray struct {
	machine              *tape.Machine
	program              *tape.Program
	x, density, overflow *tape.Array
}

func newRay(g *graph.Graph, set *lanes.Set, element int32, followers []int32, state []float64) ray {
	var m tape.Module
	r := ray{x: m.Scratch(1), density: m.Scratch(1), overflow: m.Scratch(1)}
	scope := g.NewScope(tape.Floats(state))
	scope.Set([]int32{element}, r.x.Value())
	scope.Draw(followers, tape.NewRandom(tape.Num(math.E)))
	moved := append([]int32{g.Owner(element)}, followers...)
	terms := g.NewWalker().Dependants(moved[:1:1], true, moved...)
	density := scope.Total(terms)

	var watched []*tape.Value
	for _, nodes := range g.ByBatch(append(terms, followers...)) {
		if g.BatchOf(nodes[0]).Kind == graph.Stochastic {
			for _, arg := range scope.Law(nodes).Args {
				watched = append(watched, arg.V)
			}
		}
	}
	overflow := tape.Num(0)
	for _, v := range append(watched, scope.Built()...) {
		if !v.IsConstant() {
			overflow = overflow.Add(tape.Num(huge).Less(v.Abs()).Sum(v.Len()))
		}
	}
	r.program = m.Compile(r.density.Set(density), r.overflow.Set(overflow))
	m.Seal()
	r.machine = m.NewMachine(set)
	return r
}

// staysUp follows the ray from x towards a bound, which may be infinite.
func (r ray) staysUp(x, sign, bound float64) bool {
	var points, logSlopes []float64
	for _, t := range logDistances {
		point, logSlope := x+sign*lanes.ScalarExp(t), t
		if !math.IsInf(bound, 0) {
			gap := math.Abs(bound-x) * lanes.ScalarExp(-t)
			if gap < 1e-11*math.Abs(bound) { // closer than this, the gap is mostly rounding
				break
			}
			point = bound - sign*gap
			logSlope = lanes.ScalarLog(math.Abs(bound - point))
		}
		points, logSlopes = append(points, point), append(logSlopes, logSlope)
	}
	// Mass is the density per unit of log distance, which must fall for the integral to exist.
	var mass []float64
	reachedLimit := false
walk:
	for some := range slices.Chunk(points, lanes.Width) {
		copy(r.machine.Rows(r.x)[0][:], some)
		r.machine.Run(r.program)
		for lane := range some {
			density := r.machine.Rows(r.density)[0][lane]
			if !special.Finite(density) {
				break walk
			}
			mass = append(mass, density+logSlopes[len(mass)])
			reachedLimit = len(mass) == len(points) || r.machine.Rows(r.overflow)[0][lane] > 0
		}
	}
	// A density that ends before the arithmetic does has a real edge there.
	last := len(mass) - 1
	// And in a huge log density, a slow fall would be lost in the rounding.
	return reachedLimit && last >= 2 && math.Abs(mass[last]) < 1e10 && mass[last] >= mass[last-1]-1e-4 && mass[last-1] >= mass[last-2]-1e-4
}
