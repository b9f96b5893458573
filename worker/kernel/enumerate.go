package kernel

import (
	"github.com/mixwell/mixwell/shared/dist"
	"github.com/mixwell/mixwell/shared/tape"
)

// mostUnrolled is the number of values up to which each gets instructions of its
// own, folded for that value. More are taken in a loop.
const mostUnrolled = 8

// MostEnumerated is the most values that Enumerate can take.
const MostEnumerated = 5000

// Enumerate returns the exact Gibbs kernel of a pass of discrete scalars with a
// finite span, which weighs every value.
func (b *Builder) Enumerate(p Pass) Kernel {
	span, shares := b.Graph.BatchOf(p[0].Nodes[0]).Span(), b.Shares(p)
	densityAt := func(v value) value { return densityAt(b.Scope(), p, shares, v) }
	random, count := b.random(p), int(span.High-span.Low)+1
	var drawn value
	switch {
	case count == 2:
		odds := densityAt(num(span.High)).Sub(densityAt(num(span.Low))).Exp()
		drawn = random.Uniform().Mul(odds.Plus(1)).LessEq(one).Select(num(span.Low), num(span.High))
	case count <= mostUnrolled:
		weights, highest := make([]value, count), impossible
		for k := range weights {
			weights[k] = densityAt(num(span.Low + float64(k)))
			highest = highest.Max(weights[k])
		}
		for k, w := range weights {
			weights[k] = w.Sub(highest).Exp()
		}
		drawn = dist.ChooseAmong(random, weights).Plus(span.Low)
	default:
		// Each value in turn replaces the choice so far, with its share of the weight so far.
		drawn = random.Until([]value{num(span.Low), num(span.Low), impossible}, func(r tape.Random, v []value) ([]value, value) {
			chosen, next, total := v[0], v[1], v[2]
			density := densityAt(next.Slice(0, 1).Max(num(span.Low)).Min(num(span.High)).Within(span))
			total = total.LogAdd(density)
			return []value{r.Uniform().Less(density.Sub(total).Exp()).Select(next, chosen), next.Plus(1), total}, num(span.High).LessEq(next)
		})
	}
	return b.draw(p, drawn.Within(span))
}
