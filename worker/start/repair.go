package start

import (
	"math"
	"slices"

	"github.com/mixwell/mixwell/shared/graph"
	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/special"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tensor"
	"github.com/mixwell/mixwell/worker/kernel"
	"github.com/mixwell/mixwell/worker/plan"
)

// repairer looks for a state of finite density where wild points have little
// chance of one: a site that must be occupied because the species was seen there,
// a population at least as large as its largest count, a censored time.
//
// It is a local search. Each node that has a term of zero density in its blanket
// tries another value, and keeps it unless the broken terms then weigh more. A
// term gains weight for as long as it stays broken (Morris 1993), which gets the
// search out of corners where several nodes must change together.
type repairer struct {
	*kernel.Builder
	sweep  kernel.Sweep
	age    *tape.Array // by node, the sweeps for which it has been broken
	broken *tape.Array // the terms of zero density, each at its first weight
	count  *tape.Program
}

func newRepairer(p *plan.Plan) *repairer {
	g := p.Graph
	r := &repairer{Builder: kernel.NewBuilder(g, len(p.Forward) > 0, true)}
	r.age = r.Module.Scratch(g.Len())
	for _, nodes := range p.Sampled {
		units := slices.DeleteFunc(kernel.ElementUnits(g, nodes), func(u kernel.Unit) bool { return p.Tied[g.Slot(u.Elements[0])] })
		if len(units) == 0 && !g.BatchOf(nodes[0]).Dist.IsScalar() {
			units = kernel.NodeUnits(g, nodes)
		}
		for _, pass := range r.Passes(units, math.MaxInt) {
			if k := r.Confined(pass); k != nil {
				r.sweep = append(r.sweep, k)
			}
			r.sweep = append(r.sweep, r.mend(pass, r.candidate(pass)))
		}
	}
	for _, units := range p.Exchanges() {
		for _, pass := range r.Passes(units, math.MaxInt) {
			distance := jump(r.Random.For(tape.Sequence(0, len(pass))), g.BatchOf(pass[0].Nodes[0]))
			r.sweep = append(r.sweep, r.mend(pass, r.Travel(r.Exchange(pass), distance)))
		}
	}
	r.broken = r.Module.Scratch(1)
	total, scope := zero, r.Scope()
	var writes []tape.Write
	for _, terms := range g.ByBatch(r.Terms) {
		broken := scope.LogDensity(terms).IsFinite().Not()
		total = total.Add(broken.Sum(len(terms)).Times(r.weight(terms)))
		writes = append(writes, r.age.SetAt(terms, r.age.Value().Gather(terms).Add(broken)))
	}
	r.count = r.Module.Compile(append(writes, r.broken.Set(total))...)
	r.Seal()
	return r
}

// weight makes data count for more than the states that have to explain them.
func (r *repairer) weight(terms []int32) float64 {
	if b := r.Graph.BatchOf(terms[0]); b.Observed || b.Kind == graph.Target {
		return 2.5
	}
	return 1
}

func (r *repairer) mend(pass kernel.Pass, candidate value) kernel.Kernel {
	elements, n := pass.Elements(), len(pass)
	slots, shares := r.Graph.Slots(elements), r.Shares(pass)
	weigh := func(scope *graph.Scope) value {
		total := zero
		for _, s := range shares {
			weights := r.age.Value().Gather(s.Terms).Plus(1).Times(r.weight(s.Terms))
			total = total.Add(scope.LogDensity(s.Terms).IsFinite().Not().Mul(weights).SumBy(s.Units, n))
		}
		return total
	}
	now, then := r.Scope(), r.Scope()
	then.Set(elements, candidate)
	before, after := weigh(now), weigh(then)
	// No valid start lies beyond a fixed bound, however well it would suit the data.
	bounds := r.FreeScale(slots)
	legal := bounds.Low.LessEq(candidate).And(candidate.LessEq(bounds.High)).And(candidate.IsFinite())
	keep := zero.Less(before).And(after.LessEq(before)).And(tensor.T{V: legal, N: n, Dims: tensor.ShapeOf(len(slots) / n)}.All())
	return r.Tape(r.Update(slots, tensor.Scalar(keep).Spread(n, len(slots)/n).Select(candidate, now.Elements(elements))))
}

// candidate draws from the prior, or near the present value, or near a number
// that the data offer, at any scale.
func (r *repairer) candidate(pass kernel.Pass) value {
	scope := r.Scope()
	nodes, elements := pass.Nodes(), pass.Elements()
	batch, random := r.Graph.BatchOf(nodes[0]), r.Random.For(elements)
	x := scope.Elements(elements)
	prior := x
	if whole := len(elements) == len(nodes)*batch.Dims().Size(); whole && batch.Dist.CanDraw() && (!batch.Censored || batch.Dist.HasTails()) {
		prior = scope.Law(nodes).Draw(r.Random.For(nodes))
	}
	choice := prior
	if len(elements) == len(pass) {
		jump := jump(random, batch)
		scale := r.FreeScale(r.Graph.Slots(elements))
		fresh := scale.Bounded().Select(scale.Own(random.Normal().Times(3)), jump)
		anchor := anchors(scope, r.Graph, r.Shares(pass), random)
		near := anchor()
		near = random.Uniform().Less(num(0.3)).Select(anchor().Sub(near).Mul(random.Uniform()), jump).Add(near)
		if span := batch.Span(); span.Whole && span.High-span.Low < 100 {
			fresh = random.Uniform().Times(span.High - span.Low + 1).Floor().Plus(span.Low)
			near = fresh
		}
		way := random.Uniform()
		choice = way.Less(num(0.3)).Select(prior, way.Less(num(0.5)).Select(x.Add(jump), way.Less(num(0.65)).Select(fresh, near)))
	}
	if batch.Dist.Discrete {
		return confine(choice.Round(), batch.Span())
	}
	return choice
}

// jump is a step of any size that suits the nodes of a batch.
func jump(random tape.Random, batch *graph.Batch) value {
	if batch.Dist.Discrete {
		return random.Normal().Mul(random.Uniform().Square().Times(6).Exp()).Round()
	}
	return random.Normal().Mul(random.Uniform().MulAdd(num(14), num(-7)).Exp())
}

// anchors returns a function that picks, for each unit, one of the known numbers in its blanket: an
// observation, a bound, a cut point.
func anchors(scope *graph.Scope, g *graph.Graph, shares []kernel.Share, random tape.Random) func() value {
	const most = 32
	lists := make([][]float64, random.Len())
	for _, s := range shares {
		if g.BatchOf(s.Terms[0]).Kind != graph.Stochastic {
			continue
		}
		law := scope.Law(s.Terms)
		known := append(slices.Clone(law.Args), scope.Value(s.Terms))
		for _, bound := range []value{law.Low, law.High} {
			if bound != nil {
				known = append(known, tensor.Scalar(bound))
			}
		}
		for _, t := range known {
			if !t.V.IsConstant() {
				continue
			}
			for i, unit := range s.Units {
				for k := range min(t.Size(), most) {
					lists[unit] = offer(lists[unit], t.V.At(i%t.N*t.Size()+k), most)
				}
			}
		}
	}
	var table, starts, counts []float64
	for _, list := range lists {
		starts, counts = append(starts, float64(len(table))), append(counts, float64(max(len(list), 1)))
		if table = append(table, list...); len(list) == 0 {
			table = append(table, 0)
		}
	}
	return func() value {
		return tape.Pick(tape.Floats(table), len(table), random.Uniform().Mul(tape.Floats(counts)).Floor().Add(tape.Floats(starts)))
	}
}

// offer adds x to a list of different numbers. A full list still follows the extremes.
func offer(list []float64, x float64, most int) []float64 {
	at, found := slices.BinarySearch(list, x)
	switch {
	case found || !special.Finite(x):
	case len(list) < most:
		list = slices.Insert(list, at, x)
	case at == 0:
		list[0] = x
	case at == most:
		list[most-1] = x
	}
	return list
}

// repair is one pack's use of the repairer.
type repair struct {
	*repairer
	r *kernel.Runner
}

// repair mends the lanes outside done, and returns those that are valid now.
func (s *search) repair(done laneSet) laneSet {
	if s.repaired == nil {
		shared := s.repairer()
		s.repaired = &repair{shared, shared.NewRunner(s.set)}
		s.repaired.r.Seeds = s.r.Seeds
		if s.plan.Frozen != nil {
			copy(s.repaired.r.Rows(shared.Frozen), s.r.Rows(s.plan.Frozen))
		}
	}
	rep, r := s.repaired, s.repaired.r
	state := r.Rows(rep.State)
	copy(state, s.state)
	r.Fill(rep.age, 0)
	// The search goes on while it gains, and for patience sweeps after.
	patience := int(min(max(400_000_000/int64(rep.count.Work*(len(rep.sweep)+1)), 60), 2000))
	least, best := tape.Uniformly(math.Inf(1)), slices.Clone(state)
	for idle := 0; idle < patience && least != (lanes.Row{}) && s.ctx.Err() == nil; idle++ {
		s.clock--
		r.Advance(s.clock, 0)
		rep.sweep.Step(r)
		r.Run(rep.count)
		var better laneSet
		for lane, broken := range r.Rows(rep.broken)[0] {
			if better[lane] = broken < least[lane]; better[lane] {
				least[lane], idle = broken, 0
			}
		}
		take(best, state, better)
	}
	for lane := range done {
		done[lane] = !done[lane]
	}
	take(s.state, best, done)
	s.r.Moved()
	ok, _ := s.valid()
	return ok
}
