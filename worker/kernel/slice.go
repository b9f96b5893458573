package kernel

import (
	"math"

	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tensor"
)

// slice is Neal's slice sampler (2003) with shrinkage and no stepping out. The
// lanes and units of a pass go in lockstep, so the loop lasts as long as the
// unluckiest needs; a wide first interval costs far fewer rounds than stepping.
type slice struct{ begin, step, tune *tape.Program }

// A move is about this share of the interval when that is some 6 standard deviations wide.
const sliceReach = 0.15

// Slice returns the slice sampler along a line.
func (b *Builder) Slice(l Line) Kernel {
	p, n := l.pass, len(l.pass)
	random, shares, elements := b.random(p), b.Shares(p), p.Elements()
	widths := b.Module.Saved(n)

	_, logMeasure := l.at(l.from)
	level := conditional(b.Scope(), shares, n).Add(logMeasure).Add(random.Uniform().Log())
	// A state that has rounded onto a pole or an edge leaves it for any finite density.
	level = level.IsFinite().Select(level, num(-math.MaxFloat64))
	// The width varies at random, since the conditional's own may vary a lot.
	width := random.Uniform().MulAdd(num(2), num(-1)).Exp().Mul(widths.Value())
	left := l.from.Sub(random.Uniform().Mul(width))

	found := random.Until([]value{l.from, left, left.Add(width)}, func(r tape.Random, v []value) ([]value, value) {
		left, right := v[1], v[2]
		u := r.Uniform().MulAdd(right.Sub(left), left)
		to, logMeasure := l.at(u)
		scope := b.Scope()
		scope.Set(elements, to.Within(b.spanOf(p)))
		density := conditional(scope, shares, n).Add(logMeasure).Add(p.tensor(to.Sub(to)).Sum())
		inside := level.Less(density).And(density.Less(num(math.Inf(1))))
		collapsed := width.Times(1e-13).Less(right.Sub(left)).And(left.Less(u)).Not()
		below := u.Less(l.from)
		return []value{inside.Select(u, l.from), below.Select(u, left), below.Select(right, u)}, inside.Or(collapsed)
	})
	distance := found.Sub(l.from).Abs()
	moved := zero.Less(distance)
	to, _ := l.at(found)
	to = tensor.Scalar(moved).Spread(n, p.size()).Select(to, b.current(p).V)
	update := b.Update(b.Graph.Slots(elements), b.held(p, to))

	least := zero
	if l.whole {
		least = num(4)
	}
	// The share reached lies between 0 and 1, as an acceptance does, but varies a third as much.
	reached := moved.Select(distance.Div(width), zero).Times(3)
	return slice{
		begin: b.Module.Compile(widths.Set(l.width.Times(1 / sliceReach).Max(least))),
		step:  b.Module.Compile(update),
		tune:  b.Module.Compile(update, widths.Set(b.tuned(widths.Value(), reached, 3*sliceReach).Max(least))),
	}
}

func (b *Builder) spanOf(p Pass) tape.Span {
	span := b.Graph.BatchOf(p[0].Nodes[0]).Span()
	for _, node := range p.Nodes() {
		span = span.Union(b.Graph.BatchOf(node).Span())
	}
	return span
}

func (k slice) Begin(r *Runner) { r.Run(k.begin) }

func (k slice) Step(r *Runner) {
	if r.Tuning {
		r.Run(k.tune)
	} else {
		r.Run(k.step)
	}
	r.Moved()
}

// SliceIsCheap compares the counted work of Slice with that of a random walk. A
// slice mixes about three times as well, and it repeats only the part of the
// density that changes along the line: for a variance, not the sum of squares.
func (b *Builder) SliceIsCheap(p Pass) bool {
	a := b.analyse(p, 1)
	all, dependent := a.Work(conditional(a.scope, b.Shares(p), len(p)))
	const loopWork, walkWork = 40, 100 // for each unit
	rounds := 4 + 1.2*math.Log2(float64(len(p)))
	sliced := float64(all) + rounds*float64(dependent+loopWork*len(p))
	return sliced < 2*float64(2*all+walkWork*len(p))+2000
}
