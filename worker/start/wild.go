package start

import (
	"math"
	"slices"

	"github.com/mixwell/mixwell/shared/dist"
	"github.com/mixwell/mixwell/shared/graph"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/worker/plan"
)

// wild draws points that owe nothing to the data.
type wild struct {
	rung    *tape.Array // from 0 to 1, up the ladder of scales
	trust   *tape.Array // the chance that a bounded node follows a narrow prior
	program *tape.Program
	widths  *tape.Program // sets first guesses of the widths, from the state
}

// A chain of nodes longer than mostGenerations is not followed through its
// priors, since each generation costs its own instructions.
const mostGenerations = 100

func newWild(p *plan.Plan) wild {
	g, scope := p.Graph, p.Scope()
	w := wild{rung: p.Module.Scratch(1), trust: p.Module.Scratch(1)}
	generations := g.ByGeneration(slices.Concat(p.Sampled...))
	groups := generations[:min(len(generations), mostGenerations)]
	followed := len(groups)
	groups = append(groups[:followed:followed], g.ByBatch(slices.Concat(generations[followed:]...))...)

	var all []int32
	for k, nodes := range groups {
		elements := slices.DeleteFunc(g.Elements(nodes...), func(element int32) bool { return g.Slot(element) < 0 })
		slots := g.Slots(elements)
		// Censoring bounds may read nodes that have no wild value yet.
		v := w.draw(p, scope, nodes, slots, k < followed && !g.BatchOf(nodes[0]).Censored)
		if p.Frozen != nil {
			v = p.Frozen.Value().Gather(slots).Select(p.State.Value().Gather(slots), v)
		}
		scope.Set(elements, v)
		all = append(all, elements...)
	}
	if len(all) == 0 {
		w.program = p.Module.Compile()
	} else {
		w.program = p.Module.Compile(p.State.SetAt(g.Slots(all), scope.Elements(all)))
	}
	scale := p.FreeScale(tape.Sequence(0, len(g.Free)))
	w.widths = p.Module.Compile(p.Width.Set(scale.Bounded().Select(num(0.3), p.State.Value().Abs().MulAdd(num(0.05), num(0.02)))))
	return w
}

// draw returns wild values for the free elements of nodes, which are of one batch.
func (w wild) draw(p *plan.Plan, scope *graph.Scope, nodes, slots []int32, fromPrior bool) value {
	batch, random := p.Graph.BatchOf(nodes[0]), p.Random.For(nodes)
	fromPrior = fromPrior && batch.Dist.CanDraw() && len(slots) == len(nodes)*batch.Dims().Size()
	each := p.Random.For(slots)
	switch {
	case batch.Dist.Discrete && fromPrior:
		return confine(scope.Law(nodes).Draw(random), batch.Span())
	case batch.Dist.Discrete:
		return confine(each.Uniform().Times(3).Floor(), batch.Span())
	case batch.Dist == dist.Dirichlet:
		law := scope.Law(nodes)
		law.Args[0].V = law.Args[0].V.Select(law.Args[0].V.Max(one), zero) // small weights would draw exact zeros
		return law.Draw(random)
	case batch.Dist == dist.Wishart:
		return scope.Law(nodes).Draw(random)
	}
	// Spreads run from 0.3 to 10,000, or from 1 to 6 on a scale of logarithms.
	scale := p.FreeScale(slots)
	spread := scale.Bounded().Select(w.rung.Value().MulAdd(num(5), one), w.rung.Value().MulAdd(num(4.5*math.Ln10), num(-0.5*math.Ln10)).Exp())
	free := spread.Mul(each.Normal())
	if !fromPrior {
		return scale.Own(free)
	}
	// The prior leads where it is narrower than the spread. A vague one says
	// nothing of where the posterior is, and its own draws overflow.
	law := scope.Law(nodes)
	first, second := scale.Free(law.Draw(random)), scale.Free(law.Draw(random))
	gap := first.Sub(second)
	narrow := gap.Abs().Less(spread).And(scale.Bounded().Mul(first.Abs()).Less(num(50)))
	// On a scale of logarithms dgamma(1, 0.001) is narrow, but it is not meant to be believed.
	narrow = narrow.And(scale.Bounded().Mul(each.Uniform()).Less(w.trust.Value()))
	led := gap.MulAdd(num(0.5), first)
	if p.Graph.Depth(nodes[0]) > 0 && !law.Bounded() {
		// Effects that start bunched under a tiny variance take very long to part,
		// but growth rates that start far apart multiply up to nonsense.
		apart := p.Random.Uniform().MulAdd(num(-8), num(4)).Min(zero).Exp()
		led = each.Normal().MulAdd(spread.Min(apart), led)
	}
	return scale.Own(narrow.Select(led, free))
}

// confine forces whole numbers, and NaN, into a span.
func confine(v value, span tape.Span) value {
	return v.IsFinite().Select(v, one).Max(num(span.Low)).Min(num(span.High)).Within(span)
}
