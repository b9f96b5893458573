package builtin

import (
	"math"

	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/tape"
)

// power is x^y. Users compare constant powers and index with them, so those are
// rounded correctly, as they are in JAGS.
func power(x, y value) value {
	quick := x.Pow(y)
	if !quick.IsConstant() || y.Is(2) || y.Is(0.5) || y.Is(-1) {
		return quick
	}
	return polishedPower.Apply(x, y, quick)
}

// polishedPower takes x, y and x^y nearly, and returns the double nearest to x^y.
var polishedPower = &tape.Function{Of: func(args []float64) float64 {
	x, y, nearly := math.Abs(args[0]), args[1], args[2]
	ordinary := func(v float64) bool { return 1e-290 < v && v < 1e290 }
	if !ordinary(x) || !ordinary(math.Abs(nearly)) || math.IsInf(y, 0) {
		return nearly
	}
	guess := lanes.ScalarLog(x)
	log := wide{guess, 0}.plus(wide{-guess, 0}.exp().times(wide{x, 0}).plus(wide{-1, 0})) // a step of Newton's method
	return math.Copysign(log.times(wide{y, 0}).exp().high, nearly)
}}

// wide is a number of about 106 bits, as a sum of two doubles (Dekker, 1971).
// The conversions in its methods forbid fusing.
type wide struct{ high, low float64 }

func settled(high, low float64) wide {
	sum := high + low
	return wide{sum, low - (sum - high)}
}

func (a wide) plus(b wide) wide {
	sum := a.high + b.high
	part := sum - a.high
	return settled(sum, (a.high-(sum-part))+(b.high-part)+a.low+b.low)
}

func (a wide) times(b wide) wide {
	product := float64(a.high * b.high)
	return settled(product, math.FMA(a.high, b.high, -product)+float64(a.high*b.low)+float64(a.low*b.high))
}

// exp sums the series at a small fraction of a, and squares its way back.
func (a wide) exp() wide {
	_, exponent := math.Frexp(a.high)
	halvings := max(exponent+12, 0)
	x := wide{math.Ldexp(a.high, -halvings), math.Ldexp(a.low, -halvings)}
	tail := x.times(wide{1. / 24, 0}).times(wide{1 + float64(x.high/5*(1+x.high/6)), 0})
	const sixthLow = 0x1.5555555555555p-57 // what 1./6 leaves out
	less1 := tail.plus(wide{1. / 6, sixthLow}).times(x).plus(wide{0.5, 0}).times(x).plus(wide{1, 0}).times(x)
	result := less1.plus(wide{1, 0})
	for range halvings {
		result = result.times(result)
	}
	return result
}
