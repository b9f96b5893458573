package start

import (
	"math"
	"slices"

	"github.com/mixwell/mixwell/shared/graph"
	"github.com/mixwell/mixwell/shared/lanes"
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
// tries another value, and keeps it unless more terms are broken.
type repairer struct {
	*kernel.Builder
	deepest  int
	programs []*tape.Program
	// broken is the weight of all the terms of zero density.
	broken *tape.Array
	count  *tape.Program
}

func newRepairer(p *plan.Plan) *repairer {
	g := p.Graph
	r := &repairer{Builder: kernel.NewBuilder(g, len(p.Forward) > 0, true), deepest: 1}
	for _, term := range r.Terms {
		r.deepest = max(r.deepest, g.Depth(term))
	}
	for _, nodes := range p.Sampled {
		units := slices.DeleteFunc(kernel.ElementUnits(g, nodes), func(u kernel.Unit) bool { return p.Tied[g.Slot(u.Elements[0])] })
		if len(units) == 0 && !g.BatchOf(nodes[0]).Dist.IsScalar() {
			units = kernel.NodeUnits(g, nodes)
		}
		for _, pass := range r.Passes(units, math.MaxInt) {
			r.programs = append(r.programs, r.mend(pass, r.candidate(pass)))
		}
	}
	for _, units := range p.Exchanges() {
		for _, pass := range r.Passes(units, math.MaxInt) {
			distance := jump(r.Random.For(tape.Sequence(0, len(pass))), g.BatchOf(pass[0].Nodes[0]))
			r.programs = append(r.programs, r.mend(pass, r.Travel(r.Exchange(pass), distance)))
		}
	}
	r.broken = r.Module.Scratch(1)
	total, scope := zero, r.Scope()
	for _, terms := range g.ByBatch(r.Terms) {
		total = total.Add(r.penalty(scope, terms).Sum(len(terms)))
	}
	r.count = r.Module.Compile(r.broken.Set(total))
	r.Seal()
	return r
}

// penalty weighs the terms of zero density. Data weigh most, then the later
// nodes, so that a fault in a chain of states is pushed back to where it can end.
func (r *repairer) penalty(scope *graph.Scope, terms []int32) value {
	weights := make([]float64, len(terms))
	for i, term := range terms {
		if weights[i] = 1.5; !r.Graph.BatchOf(term).Observed {
			weights[i] = 1 + 0.4*float64(r.Graph.Depth(term))/float64(r.deepest)
		}
	}
	return scope.LogDensity(terms).IsFinite().Not().Mul(tape.Floats(weights))
}

func (r *repairer) mend(pass kernel.Pass, candidate value) *tape.Program {
	elements, n := pass.Elements(), len(pass)
	slots, shares := r.Graph.Slots(elements), r.Shares(pass)
	weigh := func(scope *graph.Scope) value {
		total := zero
		for _, s := range shares {
			total = total.Add(r.penalty(scope, s.Terms).SumBy(s.Units, n))
		}
		return total
	}
	now, then := r.Scope(), r.Scope()
	then.Set(elements, candidate)
	before, after := weigh(now), weigh(then)
	// A rare step uphill gets out of corners where two things must change at once.
	uphill := r.Random.For(tape.Sequence(0, n)).Uniform().Less(num(0.02)).And(after.LessEq(before.Plus(2)))
	keep := zero.Less(before).And(after.LessEq(before.Plus(1e-9)).Or(uphill))
	keep = tensor.T{V: keep, N: n}.Spread(n, len(elements)/n).And(candidate.IsFinite())
	return r.Module.Compile(r.Update(slots, keep.Select(candidate, now.Elements(elements))))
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
		near := anchor(scope, r.Graph, r.Shares(pass), random).Add(jump)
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

// anchor picks, for each unit, one of the known numbers in its blanket: an
// observation, a bound, a cut point.
func anchor(scope *graph.Scope, g *graph.Graph, shares []kernel.Share, random tape.Random) value {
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
	return tape.Pick(tape.Floats(table), len(table), random.Uniform().Mul(tape.Floats(counts)).Floor().Add(tape.Floats(starts)))
}

// offer adds x to a list of different numbers. A full list still follows the extremes.
func offer(list []float64, x float64, most int) []float64 {
	at, found := slices.BinarySearch(list, x)
	switch {
	case found || math.IsNaN(x-x):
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
	// The search goes on while it gains, and for patience sweeps after.
	patience := int(min(max(400_000_000/int64(rep.count.Work*(len(rep.programs)+1)), 60), 2000))
	least, best := tape.Uniformly(math.Inf(1)), slices.Clone(state)
	for idle := 0; idle < patience && least != (lanes.Row{}) && s.ctx.Err() == nil; idle++ {
		s.clock--
		r.Advance(s.clock, 0)
		for _, program := range rep.programs {
			r.Run(program)
		}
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
