package kernel

import (
	"math"

	"github.com/mixwell/mixwell/shared/dist"
	"github.com/mixwell/mixwell/shared/graph"
	"github.com/mixwell/mixwell/shared/tape"
)

// Scale maps elements between their own values and the whole line: by a
// logarithm where they have one fixed bound, and by a logit where they have two.
// Bounds that move are left to rejection.
type Scale struct{ Low, High *tape.Value }

// OwnScale leaves values as they are.
var OwnScale = Scale{num(math.Inf(-1)), num(math.Inf(1))}

// Bounds holds the fixed bounds of every slot.
type Bounds struct{ Low, High []float64 }

// Has reports whether a slot has any fixed bound.
func (b Bounds) Has(slot int32) bool {
	return !math.IsInf(b.Low[slot], 0) || !math.IsInf(b.High[slot], 0)
}

// findBounds bounds the scalar nodes of g, and the simplexes.
func findBounds(g *graph.Graph) Bounds {
	bounds := Bounds{make([]float64, len(g.Free)), make([]float64, len(g.Free))}
	for slot := range g.Free {
		bounds.Low[slot], bounds.High[slot] = math.Inf(-1), math.Inf(1)
	}
	scope := g.NewScope(new(tape.Module).Scratch(len(g.Free)).Value())
	for _, batch := range g.Batches {
		if batch.Kind != graph.Stochastic || batch.Observed || !batch.Dist.IsScalar() && batch.Dist != dist.Dirichlet {
			continue
		}
		low, high := scope.Law(batch.Nodes).Range()
		for i, slot := range g.Slots(g.Elements(batch.Nodes...)) {
			least, most := low.Span().Low, high.Span().High
			if low.IsConstant() {
				least = low.At(i)
			}
			if high.IsConstant() {
				most = high.At(i)
			}
			// A logit over so wide a range could not resolve ordinary values.
			if least > -farthestBound {
				bounds.Low[slot] = least
			}
			if most < farthestBound {
				bounds.High[slot] = most
			}
		}
	}
	return bounds
}

const farthestBound = 1e7

// FreeScale returns the scale that takes the given slots to the whole line.
func (b *Builder) FreeScale(slots []int32) Scale {
	low, high := make([]float64, len(slots)), make([]float64, len(slots))
	for i, slot := range slots {
		low[i], high[i] = b.Bounds.Low[slot], b.Bounds.High[slot]
	}
	return Scale{tape.Floats(low), tape.Floats(high)}
}

// Free returns x on the free scale.
func (s Scale) Free(x *tape.Value) *tape.Value {
	return s.Bounded().Select(s.logAbove(x).Sub(s.logBelow(x)), x)
}

// Own is the inverse of Free.
func (s Scale) Own(u *tape.Value) *tape.Value {
	hasLow, hasHigh := s.Low.IsFinite(), s.High.IsFinite()
	// Measuring from the nearer bound keeps the precision that doubles have there.
	gap := u.Abs().Neg().Logistic().Mul(s.High.Sub(s.Low))
	between := u.Less(zero).Select(s.Low.Add(gap), s.High.Sub(gap))
	return hasLow.Select(hasHigh.Select(between, s.Low.Add(u.Exp())), hasHigh.Select(s.High.Sub(u.Neg().Exp()), u))
}

// LogSlope is the logarithm of dx/du at x.
func (s Scale) LogSlope(x *tape.Value) *tape.Value {
	both := s.Low.IsFinite().And(s.High.IsFinite())
	return s.logAbove(x).Add(s.logBelow(x)).Sub(both.Select(s.High.Sub(s.Low).Log(), zero))
}

// Bounded is 1 for the elements that have a bound.
func (s Scale) Bounded() *tape.Value { return s.Low.IsFinite().Or(s.High.IsFinite()) }

func (s Scale) logAbove(x value) value { return s.Low.IsFinite().Select(x.Sub(s.Low).Log(), zero) }
func (s Scale) logBelow(x value) value { return s.High.IsFinite().Select(s.High.Sub(x).Log(), zero) }
