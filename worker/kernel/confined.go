package kernel

import (
	"slices"

	"github.com/mixwell/mixwell/shared/dist"
	"github.com/mixwell/mixwell/shared/graph"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tensor"
)

// Confined returns the Gibbs kernel of a pass of which nothing is known but an
// interval, as for censored times: a draw from the prior within it. Otherwise nil.
func (b *Builder) Confined(p Pass) Kernel {
	if batch := b.Graph.BatchOf(p[0].Nodes[0]); batch.Dist.HasQuantile() && !batch.Dist.Discrete {
		if law, ok := b.confinedLaw(p, b.Scope()); ok {
			return b.draw(p, law.Draw(b.random(p)))
		}
	}
	return nil
}

// confinedLaw returns the prior of p within the interval that its children give.
// It uses scope up.
func (b *Builder) confinedLaw(p Pass, scope *graph.Scope) (dist.Law, bool) {
	children := b.childShares(p)
	if len(children) > 1 || !b.allOf(children, dist.Interval) {
		return dist.Law{}, false
	}
	unknown := tape.NewUnknown(len(p), 1)
	scope.Set(p.Elements(), unknown.Value())
	law := scope.Law(p.Nodes())
	for _, s := range children {
		interval, seen := scope.Law(s.Terms), scope.Value(s.Terms).V
		line, cuts := unknown.Linear(interval.Args[0].V), interval.Args[1]
		oneEach := slices.Equal(slices.Sorted(slices.Values(s.Units)), tape.Sequence(0, len(p)))
		if !oneEach || line == nil || !line.Offset.Is(0) || !line.Slopes[0].Is(1) || unknown.Affects(cuts.V) {
			return law, false
		}
		termOf := make([]int32, len(p))
		for i, unit := range s.Units {
			termOf[unit] = int32(i)
		}
		ends := tensor.Join(tensor.Scalar(OwnScale.Low), cuts, tensor.Scalar(OwnScale.High))
		low, high := law.Range()
		// The value must lie strictly above its lower cut, and rounding could land on it.
		above := ends.Pick(seen).Gather(termOf)
		law.Low = low.Max(above.IsFinite().Select(above.Abs().MulAdd(num(0x1p-51), above).Plus(dist.NearZero), above))
		law.High = high.Min(ends.Pick(seen.Plus(1)).Gather(termOf))
	}
	return law, !unknown.Affects(law.Low, law.High)
}
