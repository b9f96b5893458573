package dist

import "github.com/mixwell/mixwell/shared/tape"

// Counts are drawn by search from zero below this mean, and by Hörmann's
// transformed rejection (1993) from it on. Every lane runs both.
const largeMean = 10

// From hugeVariance on, a count's own density is lost to rounding, while the
// normal one is within 1e-5 of it.
const hugeVariance = 1e10

// normalBeyond returns the exact log density of k, or if the variance is huge the
// normal one that has the given peak.
func normalBeyond(exact, k, mean, variance, peak value) value {
	return variance.Less(num(hugeVariance)).Select(exact, peak.Sub(k.Sub(mean).Div(variance.Sqrt()).Square().Times(0.5)))
}

func poissonDraw(r tape.Random, lambda value) value {
	small := lambda.Less(num(largeMean))
	low, high := small.Select(lambda, zero), lambda.Max(num(largeMean))
	searched := search(r, low.Neg().Exp(), func(k value) value { return low.Div(k) })

	b := high.Sqrt().MulAdd(num(2.53), num(0.931))
	hat := rejectionHat{
		a:      b.MulAdd(num(0.02483), num(-0.059)),
		b:      b,
		centre: high.Plus(0.43),
		height: num(1.1328).Div(b.Plus(-3.4)).Plus(1.1239),
	}
	peak := high.Log().Plus(logTwoPi).Times(-0.5)
	return small.Select(searched, hat.draw(r, func(k value) value { return normalBeyond(poissonDensity(k, high), k, high, high, peak) }))
}

func binomialDraw(r tape.Random, probability, n value) value {
	flipped := num(0.5).Less(probability)
	p := flipped.Select(probability.Complement(), probability)
	small := n.Mul(p).Less(num(largeMean))
	low := small.Select(p, zero)
	odds := low.Div(low.Complement())
	searched := search(r, n.Mul(low.LogComplement()).Exp(), func(k value) value { return odds.Mul(n.Sub(k).Plus(1).Div(k)) })

	p, many := small.Select(num(0.5), p), small.Select(num(2*largeMean), n)
	spread := many.Mul(p).Mul(p.Complement()).Sqrt()
	b := spread.MulAdd(num(2.53), num(1.15))
	hat := rejectionHat{
		a:      b.MulAdd(num(0.0248), p.MulAdd(num(0.01), num(-0.0873))),
		b:      b,
		centre: many.MulAdd(p, num(0.5)),
		height: num(5.1).Div(b).Plus(2.83).Mul(spread),
	}
	atMode := binomialDensity(many.Plus(1).Mul(p).Floor(), p, many)
	k := small.Select(searched, hat.draw(r, func(k value) value {
		return normalBeyond(binomialDensity(k, p, many).Sub(atMode), k, many.Mul(p), spread.Square(), zero)
	}))
	return flipped.Select(n.Sub(k), k)
}

// search inverts the distribution function of a count, given P(0) and the
// ratio P(k) / P(k-1).
func search(r tape.Random, atZero value, ratio func(k value) value) value {
	return tape.Until(r.Len(), []value{zero, atZero, r.Uniform()}, func(v []value) ([]value, value) {
		k, mass, left := v[0], v[1], v[2]
		next := mass.Mul(ratio(k.Plus(1)))
		more := mass.Less(left).And(zero.Less(next))
		return []value{k.Add(more), next, left.Sub(mass)}, more.Not()
	})
}

type rejectionHat struct{ a, b, centre, height value }

// draw takes logDensity to be NaN or -Inf outside the support.
func (h rejectionHat) draw(r tape.Random, logDensity func(k value) value) value {
	illegal := h.centre.Add(h.b).IsFinite().Not()
	return r.Accepted(func(r tape.Random) (candidate, ok value) {
		u := r.Uniform().Plus(-0.5)
		edge := num(0.5).Sub(u.Abs())
		k := h.a.Times(2).Div(edge).Add(h.b).MulAdd(u, h.centre).Floor()
		level := r.Uniform().Mul(h.height).Div(h.a.Div(edge.Square()).Add(h.b))
		return k, level.Log().LessEq(logDensity(k)).Or(illegal)
	})
}
