// Package kernel holds the Markov transitions. Each is built once as tapes over
// a graph, and then moves the eight chains of any number of packs.
//
// A kernel touches only the Markov blanket of the nodes that it moves. Nodes
// whose blankets do not meet are moved together, in one [Pass].
package kernel

import (
	"math"

	"github.com/mixwell/mixwell/shared/graph"
	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tensor"
)

type value = *tape.Value

var (
	num  = tape.Num
	zero = num(0)
	one  = num(1)
)

// A Kernel is a transition that leaves the posterior invariant.
type Kernel interface {
	// Begin readies the kernel for new chains, from the state and the widths.
	Begin(r *Runner)
	// Step moves the state in place, without allocating. While r is not tuning,
	// the transition is the same at every step.
	Step(r *Runner)
}

// Sweep is kernels taken in turn.
type Sweep []Kernel

// Begin readies each kernel.
func (s Sweep) Begin(r *Runner) {
	for _, k := range s {
		k.Begin(r)
	}
}

// Step makes one step of each kernel.
func (s Sweep) Step(r *Runner) {
	for _, k := range s {
		k.Step(r)
	}
}

// Builder holds what the kernels of one model share.
type Builder struct {
	Graph  *graph.Graph
	Module *tape.Module
	Random tape.Random
	Bounds Bounds

	// These arrays have a row for each slot.
	State    *tape.Array
	Centre   *tape.Array // with Width, a rough posterior on the free scale, for Begin
	Width    *tape.Array
	Step     *tape.Array // the size of the proposals
	Accepted *tape.Array // proposals accepted while not tuning
	Frozen   *tape.Array // where it is set, kernels leave the state alone; nil if never
	before   *tape.Array // the state before a proposal

	key, gain *tape.Array
	// Terms lists the nodes whose densities make up the posterior. Nodes that are
	// drawn forward are not among them.
	Terms        []int32
	informedOnly bool
	walker       *graph.Walker
	whole        *Density
	passes       []passDensity
	singles      []*singleDensity
	colours      []uint64 // by term, while passes are made
	lastAsked    Pass
	lastChildren []Share
	unitOf       []int32 // by term, while shares are made
}

// NewBuilder returns a builder for g. If forward is set, nodes that nothing
// observed depends on are left to [Builder.Forward].
func NewBuilder(g *graph.Graph, forward, freezes bool) *Builder {
	m, slots := &tape.Module{}, len(g.Free)
	b := &Builder{
		Graph: g, Module: m, Bounds: findBounds(g), informedOnly: forward, walker: g.NewWalker(),
		State: m.Scratch(slots), Centre: m.Scratch(slots), Width: m.Scratch(slots), before: m.Scratch(slots), key: m.Scratch(1), gain: m.Scratch(1),
		Step: m.Saved(slots), Accepted: m.Saved(slots),
	}
	if freezes {
		b.Frozen = m.Scratch(slots)
	}
	b.Random = tape.NewRandom(b.key.Value())
	for _, batch := range g.Batches {
		for _, node := range batch.Nodes {
			if batch.Kind != graph.Logical && (!forward || g.Informed(node)) {
				b.Terms = append(b.Terms, node)
			}
		}
	}
	return b
}

// Scope returns a new scope over the state.
func (b *Builder) Scope() *graph.Scope { return b.Graph.NewScope(b.State.Value()) }

// Update writes new values of the slots into the state.
func (b *Builder) Update(slots []int32, v value) tape.Write {
	if b.Frozen != nil {
		v = b.Frozen.Value().Gather(slots).Select(b.State.Value().Gather(slots), v)
	}
	return b.State.SetAt(slots, v)
}

// Runner is the memory of one pack, and its place in the random stream.
type Runner struct {
	*tape.Machine
	Seeds [lanes.Width]uint64
	// Iteration counts from 1. The search for starts counts down from -1.
	Iteration int64
	Tuning    bool
	Gain      float64

	b       *Builder
	streams uint64
	fresh   *Density // its current values are those of the state
}

// NewRunner returns a runner for a builder whose module is sealed.
func (b *Builder) NewRunner(set *lanes.Set) *Runner {
	return &Runner{Machine: b.Module.NewMachine(set), b: b}
}

// Advance moves to an iteration. A gain above zero makes kernels tune, and says
// how far one acceptance or rejection moves the logarithm of a step.
func (r *Runner) Advance(iteration int64, gain float64) {
	r.Iteration, r.Tuning, r.Gain, r.streams = iteration, gain > 0, gain, 0
	if r.Tuning {
		r.Rows(r.b.gain)[0] = tape.Uniformly(gain)
	}
	r.Reseed()
}

// Reseed gives new random numbers to a program that has already run in this iteration.
func (r *Runner) Reseed() {
	r.streams++
	stream := lanes.Mix(lanes.Mix(uint64(r.Iteration)) + r.streams)
	key := &r.Rows(r.b.key)[0]
	for lane, seed := range &r.Seeds {
		key[lane] = math.Float64frombits(lanes.Mix(seed + stream))
	}
}

// Moved must be called after anything but a kernel has changed the state.
func (r *Runner) Moved() { r.fresh = nil }

// Gain is the Robbins-Monro schedule for burn-in.
func Gain(iteration int64) float64 {
	return 1.5 * lanes.ScalarExp(-0.6*lanes.ScalarLog(float64(iteration+5)))
}

// tuned returns a step size moved towards the target rate of acceptance.
func (b *Builder) tuned(step, accepted value, target float64) value {
	return step.Mul(b.gain.Value().Mul(accepted.Plus(-target)).Exp()).Max(num(1e-300)).Min(num(1e150))
}

// program is a kernel that is a single tape and learns nothing.
type program struct{ *tape.Program }

// Tape returns the kernel that makes writes. The caller answers for their validity.
func (b *Builder) Tape(writes ...tape.Write) Kernel { return program{b.Module.Compile(writes...)} }

func (program) Begin(*Runner) {}

func (p program) Step(r *Runner) {
	r.Run(p.Program)
	r.Moved()
}

// draw returns the kernel that gives a pass new values, except in the units where
// some element comes out as NaN or infinite. Whether one does must not depend on
// the units' present values.
func (b *Builder) draw(p Pass, v value) Kernel {
	slots := b.Graph.Slots(p.Elements())
	if !v.Span().Whole {
		finite := tensor.Scalar(p.tensor(v).Sum().IsFinite()).Spread(len(p), p.size())
		v = finite.Select(v, b.State.Value().Gather(slots))
	}
	return b.Tape(b.Update(slots, v))
}

func (p Pass) tensor(v value) tensor.T {
	return tensor.T{V: v, N: len(p), Dims: tensor.ShapeOf(p.size())}
}

// Forward returns the kernel that draws nodes from their distributions, each after its parents.
func (b *Builder) Forward(nodes []int32) Kernel {
	scope, elements := b.Scope(), b.Graph.Elements(nodes...)
	scope.Draw(nodes, b.Random)
	return b.Tape(b.Update(b.Graph.Slots(elements), scope.Elements(elements)))
}
