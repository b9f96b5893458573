package dist

import (
	"math"

	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tensor"
)

// Law is a distribution with its parameters and bounds, for a batch of nodes.
type Law struct {
	*Dist
	Args Args
	// Low and High confine the value, ends included. Nil is no bound.
	Low, High *tape.Value
	// Censored leaves the density as it is between the bounds. Otherwise they
	// truncate it, and it is divided by the probability that they enclose.
	Censored bool
}

// Bounded reports whether the law has a bound of its own.
func (l Law) Bounded() bool { return l.Low != nil || l.High != nil }

// Range bounds each element: the support, within the law's own bounds.
func (l Law) Range() (low, high *tape.Value) {
	low, high = l.supportEnds()
	if l.Low != nil {
		low = low.Max(l.Low)
	}
	if l.High != nil {
		high = high.Min(l.High)
	}
	return low, high
}

func (l Law) supportEnds() (low, high value) {
	if l.support != nil {
		low, high = l.support(l.Args)
	}
	if low == nil {
		low = infinity.Neg()
	}
	if high == nil {
		high = infinity
	}
	return low, high
}

// ParamRules lists the conditions on the parameters.
func (l Law) ParamRules() []Rule { return l.paramRules(true) }

func (l Law) paramRules(all bool) []Rule {
	var rules []Rule
	for k, arg := range l.Args {
		if p := l.Param(k); all || !p.implied && p.Domain != Real {
			rules = append(rules, p.Domain.rule(p.Name, arg))
		}
	}
	if l.rules != nil {
		rules = append(rules, l.rules(l.Args)...)
	}
	if l.implied != nil && all {
		rules = append(rules, l.implied(l.Args)...)
	}
	if l.Low != nil && l.High != nil && all {
		rules = append(rules, Rule{l.Low.LessEq(l.High), "the lower bound must not exceed the upper"})
	}
	return rules
}

// ValueRules lists the conditions on the value x.
func (l Law) ValueRules(x tensor.T) []Rule { return l.valueRules(x, true) }

func (l Law) valueRules(x tensor.T, all bool) []Rule {
	var rules []Rule
	ordered := func(a, b tensor.T, text string) {
		rules = append(rules, Rule{tensor.Zip(value.LessEq, a, b).All(), text})
	}
	low, high := l.supportEnds()
	ordered(tensor.Scalar(low), x, "the value is below the least that "+l.Name+" can give")
	ordered(x, tensor.Scalar(high), "the value is above the most that "+l.Name+" can give")
	if l.Low != nil {
		ordered(tensor.Scalar(l.Low), x, "the value is below its lower bound")
	}
	if l.High != nil {
		ordered(x, tensor.Scalar(l.High), "the value is above its upper bound")
	}
	if l.Discrete && (!l.Fractional || !x.V.IsConstant()) {
		rules = append(rules, Rule{x.With(x.V.IsWhole()).All(), "the value must be a whole number"})
	}
	if l.valid != nil {
		rules = append(rules, l.valid(x, l.Args)...)
	}
	if l.impliedValid != nil && all {
		rules = append(rules, l.impliedValid(x)...)
	}
	if l.Function != nil {
		agree := value.Equal
		if l.agree != nil {
			agree = l.agree
		}
		rules = append(rules, Rule{tensor.Zip(agree, x, l.Function(l.Args)).All(), "the value differs from what the parameters give"})
	}
	return rules
}

// LogDensity returns the log density of each instance of x.
func (l Law) LogDensity(x tensor.T) *tape.Value {
	density := zero
	if l.logDensity != nil {
		density = l.logDensity(x, l.Args)
	}
	if l.Bounded() && !l.Censored && l.HasTails() {
		// Bounds that enclose nothing must not make the density infinite.
		mass := l.enclosed().logMass
		density = density.Sub(infinity.Neg().Less(mass).Select(mass, infinity))
	}
	guards := zero
	for _, r := range append(l.paramRules(false), l.valueRules(x, false)...) {
		guards = guards.Add(r.Holds.Guard())
	}
	return density.Add(guards)
}

// Tails returns log P(X <= x) and log P(X > x), leaving the law's bounds aside.
func (l Law) Tails(x *tape.Value) (lower, upper *tape.Value) {
	low, high := l.supportEnds()
	if l.Discrete {
		x = x.Floor()
	}
	below, above := x.Less(low).Or(x.Equal(infinity.Neg())), high.LessEq(x)
	lower, upper = l.tails(x, l.Args)
	never := infinity.Neg()
	return below.Select(never, above.Select(zero, lower)), below.Select(zero, above.Select(never, upper))
}

// Quantile returns the least x whose lower tail reaches exp(lower). The caller
// gives the upper tail too, since one of the two is always the more precise.
func (l Law) Quantile(lower, upper *tape.Value) *tape.Value {
	if l.quantile != nil {
		return l.quantile(lower, upper, l.Args)
	}
	low, high := l.supportEnds()
	if l.Discrete {
		low = low.Plus(-1)
	}
	n := max(tensor.Instances(l.Args...), lower.Len())
	useLower := lower.Less(upper)
	return tape.Until(n, []value{high, low}, func(ends []value) ([]value, value) {
		high, low := ends[0], ends[1]
		middle := midpoint.Apply(low, high)
		if l.Discrete {
			middle = middle.Floor().Max(low.Plus(1))
		}
		tailBelow, tailAbove := l.Tails(middle)
		// The slack lets a probability that is exactly a step of the function find that step.
		slack := 0.0
		if l.Discrete {
			slack = 1e-14
		}
		reached := useLower.Select(lower.LessEq(tailBelow.Plus(slack)), tailAbove.LessEq(upper.Plus(slack)))
		open := low.Less(middle).And(middle.Less(high))
		return []value{open.And(reached).Select(middle, high), reached.Select(low, middle)}, open.Not()
	})
}

// midpoint halves the number of doubles between its arguments, so that
// bisection takes 64 steps at any scale.
var midpoint = &tape.Function{Of: func(x []float64) float64 {
	ordinal := func(x float64) int64 { return int64(math.Copysign(1, x)) * int64(math.Float64bits(math.Abs(x))) }
	a, b := ordinal(x[0]), ordinal(x[1])
	middle := a>>1 + b>>1 + a&b&1
	return math.Copysign(math.Float64frombits(uint64(max(middle, -middle))), float64(middle))
}}

// enclosure is the probability below, between and above a law's bounds, in logs.
type enclosure struct{ logBelow, logMass, logAbove value }

func (l Law) enclosed() enclosure {
	never := infinity.Neg()
	e := enclosure{logBelow: never, logAbove: never}
	var fromLow, toHigh value
	if l.Low != nil {
		edge := l.Low
		if l.Discrete {
			edge = ceiling(edge).Plus(-1)
		}
		e.logBelow, fromLow = l.Tails(edge)
		e.logMass = fromLow
	}
	if l.High != nil {
		toHigh, e.logAbove = l.Tails(l.High)
		e.logMass = toHigh
	}
	if l.Low != nil && l.High != nil {
		// Subtract within whichever tail is the smaller, where nothing cancels.
		left := e.logBelow.Less(e.logAbove)
		larger, smaller := left.Select(toHigh, fromLow), left.Select(e.logBelow, e.logAbove)
		e.logMass = larger.Add(smaller.Sub(larger).Log1mExp())
	}
	return e
}

// LogMass is the logarithm of the probability between the bounds of a bounded law.
func (l Law) LogMass() *tape.Value { return l.enclosed().logMass }

func ceiling(x value) value { return x.Neg().Floor().Neg() }

// Draw returns r.Len() instances drawn from the law, within its bounds. A law
// with no tails can only be censored, and its draws are merely moved inside.
func (l Law) Draw(r tape.Random) *tape.Value {
	switch {
	case l.Function != nil:
		t := l.Function(l.Args)
		return t.Spread(r.Len(), t.Size())
	case l.draw != nil && !l.Bounded():
		return l.draw(r, l.Args)
	case !l.HasTails():
		drawn := tensor.T{V: l.draw(r, l.Args), N: r.Len(), Dims: l.dims()}
		return l.confine(drawn)
	}
	u := r.Uniform()
	lower, upper := u.Log(), u.LogComplement()
	if !l.Bounded() {
		return l.Quantile(lower, upper)
	}
	e := l.enclosed()
	return l.confine(tensor.Scalar(l.Quantile(e.logBelow.LogAdd(lower.Add(e.logMass)), e.logAbove.LogAdd(upper.Add(e.logMass)))))
}

func (l Law) confine(x tensor.T) value {
	low, high := l.Range()
	if l.Discrete {
		low, high = ceiling(low), high.Floor()
	}
	return tensor.Zip(value.Min, tensor.Zip(value.Max, x, tensor.Scalar(low)), tensor.Scalar(high)).V
}

func (l Law) dims() tensor.Shape {
	shapes := make([]tensor.Shape, len(l.Args))
	for k, a := range l.Args {
		shapes[k] = a.Dims
	}
	dims, _ := l.Shape(shapes) // checked when the law was made
	return dims
}
