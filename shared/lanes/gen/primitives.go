package main

import "math"

// A primitive is an elementwise operation, described for one lane.
type primitive struct {
	name   string
	arity  int
	result *value
	paired bool   // take rows two at a time, to hide latency
	doc    string // if set, a scalar function is exported with this comment
}

func primitives() []primitive {
	a, b, c := input(0), input(1), input(2)
	zero, one := num(0), num(1)
	return []primitive{
		{name: "Copy", arity: 1, result: a},
		{name: "Neg", arity: 1, result: neg(a)},
		{name: "Abs", arity: 1, result: abs(a)},
		{name: "Sqrt", arity: 1, result: sqrt(a)},
		{name: "Floor", arity: 1, result: floor(a)},
		{name: "Add", arity: 2, result: add(a, b)},
		{name: "Sub", arity: 2, result: sub(a, b)},
		{name: "Mul", arity: 2, result: mul(a, b)},
		{name: "Div", arity: 2, result: div(a, b)},
		{name: "MulAdd", arity: 3, result: fma(a, b, c)},
		{name: "MulZero", arity: 2, result: mulZero(a, b)},
		{name: "Min", arity: 2, result: minimum(a, b)},
		{name: "Max", arity: 2, result: maximum(a, b)},
		{name: "Less", arity: 2, result: choose(less(a, b), one, zero)},
		{name: "LessEq", arity: 2, result: choose(lessEq(a, b), one, zero)},
		{name: "Equal", arity: 2, result: choose(equal(a, b), one, zero)},
		{name: "Select", arity: 3, result: choose(equal(a, zero), c, b)},
		{name: "Exp", arity: 1, result: exp(a), paired: true, doc: "e^a"},
		{name: "Log", arity: 1, result: log(a), paired: true, doc: "log a"},
		{name: "Log1p", arity: 1, result: log1p(a), paired: true, doc: "log(1 + a)"},
		{name: "Expm1", arity: 1, result: expm1(a), doc: "e^a - 1"},
		{name: "Softplus", arity: 1, result: softplus(a), paired: true},
		{name: "Logistic", arity: 1, result: logistic(a), paired: true},
		{name: "Lgamma", arity: 1, result: lgamma(a), doc: "log Γ(a), or NaN below 0"},
		{name: "LogPhi", arity: 1, result: logPhi(a), doc: "log Φ(a)"},
		{name: "NormalQuantile", arity: 1, result: normalQuantile(a), paired: true, doc: "Φ⁻¹(a)"},
		{name: "Uniform", arity: 2, result: uniform(a, b), paired: true},
	}
}

func mulZero(a, b *value) *value {
	zero := num(0)
	p := add(mul(a, b), zero) // -0 becomes 0
	return guard(isNumber(p), p, choose(equal(a, zero), zero, choose(equal(b, zero), zero, p)))
}

// mix is the finaliser of SplitMix64 (Steele, Lea and Flood, 2014).
func mix(z *value) *value {
	z = mulBits(xor(z, right(z, 30)), 0xbf58476d1ce4e5b9)
	z = mulBits(xor(z, right(z, 27)), 0x94d049bb133111eb)
	return xor(z, right(z, 31))
}

// uniform turns the top 52 bits, m, into exactly (m + ½) / 2⁵².
func uniform(a, b *value) *value {
	return sub(or(right(mix(addBits(a, b)), 12), num(1)), num(1-0x1p-53))
}

// horner evaluates the polynomial with coefficients c, constant term first.
func horner(x *value, c []float64) *value {
	p := num(c[len(c)-1])
	for i := len(c) - 2; i >= 0; i-- {
		p = fma(p, x, num(c[i]))
	}
	return p
}

// evenOdd is horner with half the latency; xx is x².
func evenOdd(x, xx *value, c []float64) *value {
	var p [2]*value
	for i := len(c) - 1; i >= 0; i-- {
		if p[i%2] == nil {
			p[i%2] = num(c[i])
		} else {
			p[i%2] = fma(p[i%2], xx, num(c[i]))
		}
	}
	return fma(p[1], x, p[0])
}

const (
	ln2Rest = 2.3190468138462996e-17 // log 2 less its nearest float64
	// Adding rounder rounds to an integer, and leaves it in the lowest bits.
	rounder = 0x1.8p52
	// Below expLimit in size, e^x and its scale factor are normal numbers.
	expLimit = 708
)

// reduceExp writes x as k log 2 + r, with |r| at most (log 2)/2. It returns
// k+rounder, and r.
func reduceExp(x *value) (rounded, r *value) {
	rounded = fma(x, num(math.Log2E), num(rounder))
	k := sub(rounded, num(rounder))
	return rounded, fma(k, num(-ln2Rest), fma(k, num(-math.Ln2), x))
}

// expReduced is e^r.
func expReduced(r *value) *value {
	return fma(fma(horner(r, expTerms), r, num(1)), r, num(1))
}

// expOrdinary is e^x for |x| below expLimit.
func expOrdinary(x *value) *value {
	rounded, r := reduceExp(x)
	return addBits(expReduced(r), left(rounded, 52))
}

// expExtreme is e^x for other x. It scales in two steps, so that the second
// rounds to a subnormal or overflows.
func expExtreme(x *value) *value {
	x = choose(less(x, num(-750)), num(-750), choose(less(num(750), x), num(750), x))
	rounded, r := reduceExp(x)
	small := less(x, num(0))
	shift := choose(small, num(100), num(-100))
	scale := addBits(left(add(rounded, shift), 52), num(1))
	return mul(mul(expReduced(r), scale), choose(small, num(0x1p-100), num(0x1p100)))
}

func expIsOrdinary(x *value) *value { return less(abs(x), num(expLimit)) }

func exp(x *value) *value {
	usual := expOrdinary(x)
	return guard(expIsOrdinary(x), usual, expExtreme(x))
}

func expm1(x *value) *value {
	rounded, r := reduceExp(x)
	rr := mul(r, r)
	q := fma(evenOdd(r, rr, expm1Terms), rr, r)
	scale := addBits(left(rounded, 52), num(1))
	usual := or(fma(q, scale, sub(scale, num(1))), sign(x)) // keeps -0
	return guard(expIsOrdinary(x), usual, sub(expExtreme(x), num(1)))
}

func logistic(x *value) *value {
	usual := div(num(1), add(expOrdinary(neg(x)), num(1)))
	return guard(expIsOrdinary(x), usual, choose(less(num(0), x), num(1), expExtreme(x)))
}

// logNear is log(1+f) for small f. With s = -f/(2+f), that is -2 atanh s, and
// -2s = f + sf. Keeping f apart, as fdlibm does, leaves the division's error in
// the smaller term.
func logNear(f *value, terms []float64) *value {
	s := div(f, sub(num(-2), f))
	z := mul(s, s)
	var negated []float64
	for _, c := range terms {
		negated = append(negated, -c)
	}
	return fma(s, fma(horner(z, negated), z, f), f)
}

func softplus(x *value) *value {
	tail := logNear(expOrdinary(or(x, raw(signBit))), softplusTerms)
	size := abs(x)
	usual := fma(add(x, size), num(0.5), tail)
	return guard(less(size, num(expLimit)), usual, choose(less(num(0), x), x, expExtreme(x)))
}

var rootHalf = math.Float64bits(math.Sqrt2 / 2)

// alignLog returns bits whose exponent field is that of 2^k, where x/2^k lies
// between √½ and √2.
func alignLog(x *value) *value { return addBits(x, raw(math.Float64bits(1)-rootHalf)) }

// joinLog is small + (k - scaled) log 2, where k is that of alignLog(x). It is
// found afresh, to spare a register.
func joinLog(small, x *value, scaled float64) *value {
	k := sub(or(right(alignLog(x), 52), num(0x1p52)), num(0x1p52+1023+scaled))
	return fma(k, num(math.Ln2), fma(k, num(ln2Rest), small))
}

// logMantissa is log(x/2^k), where k is that of alignLog(x).
func logMantissa(x *value) *value {
	m := addBits(and(alignLog(x), raw(1<<52-1)), raw(rootHalf))
	return logNear(sub(m, num(1)), logTerms)
}

// logOrdinary is log(x/2^scaled) for positive normal x.
func logOrdinary(x *value, scaled float64) *value { return joinLog(logMantissa(x), x, scaled) }

// logEdge is log x where x is not both positive and finite.
func logEdge(x *value) *value {
	return choose(equal(x, num(0)), num(math.Inf(-1)), choose(less(x, num(0)), num(math.NaN()), x))
}

func finiteFrom(least float64, x *value) *value {
	return both(lessEq(num(least), x), less(x, num(math.Inf(1))))
}

func log(x *value) *value {
	usual := logOrdinary(x, 0)
	ordinary := finiteFrom(0x1p-1022, x)
	subnormal := logOrdinary(mul(x, num(0x1p54)), 54)
	return guard(ordinary, usual, choose(finiteFrom(0x1p-1074, x), subnormal, logEdge(x)))
}

// log1p takes only k from the rounded sum 1+x. It then forms (1+x)/2^k - 1
// from x itself.
func log1p(x *value) *value {
	sum := func() *value { return add(x, num(1)) }
	scale := subBits(raw(2046<<52), and(alignLog(sum()), raw(2047<<52)))
	usual := or(joinLog(logNear(fma(x, scale, sub(scale, num(1))), logTerms), sum(), 0), sign(x))
	ordinary := both(less(num(-1), x), less(x, num(0x1p1000)))
	huge := logOrdinary(x, 0)
	return guard(ordinary, usual, choose(finiteFrom(1, x), huge, logEdge(add(x, num(1)))))
}

// lgamma uses Stirling's series from 7.5 up. Below that, Γ(x+1) = xΓ(x) carries
// x to 2+t, with |t| at most ½. One logarithm serves both.
func lgamma(x *value) *value {
	large := func() *value { return lessEq(num(7.5), x) }
	factors := choose(less(x, num(0.5)), fma(x, abs(x), x), choose(less(x, num(1.5)), x, num(1)))
	for j := 1.0; j <= 5; j++ {
		factors = mul(factors, choose(lessEq(num(j+1.5), x), sub(x, num(j)), num(1)))
	}
	l := log(branch(large(), x, factors))

	w := div(num(1), x)
	series := fma(horner(mul(w, w), stirlingTerms), w, num(0.41893853320467274178)) // (log 2π - 1)/2
	stirling := fma(sub(x, num(0.5)), sub(l, num(1)), series)

	// The whole part is found in two steps, as x + ½ can round up.
	whole := floor(x)
	t := sub(x, whole)
	t = choose(less(t, num(0.5)), t, sub(t, num(1)))
	near2 := fma(evenOdd(t, mul(t, t), lgammaTerms), t, choose(less(x, num(1.5)), neg(l), l))
	return branch(large(), stirling, near2)
}

// logPhi finds the smaller tail as exp(-t²/2) times a polynomial, with t = |x|.
func logPhi(x *value) *value {
	shifted := func() *value { return add(smaller(abs(x), num(1e300)), num(4)) }
	inverse := div(num(1), shifted())
	u := fma(inverse, num(-8), num(1))
	scaled := mul(evenOdd(u, mul(u, u), normalTailTerms), inverse)
	half := func() *value { return mul(x, num(-0.5)) }

	// The exponential would magnify the rounding of x², so that is put back.
	exponent := mul(half(), x)
	tail := mul(exp(exponent), fma(fma(half(), x, neg(exponent)), scaled, scaled))
	above := choose(less(num(40), x), num(0), log1p(neg(tail)))
	return branch(less(num(0), x), above, fma(half(), x, logOrdinary(scaled, 0)))
}

func ratio(x *value, terms [2][]float64) *value {
	return div(horner(x, terms[0]), horner(x, terms[1]))
}

// normalQuantile is algorithm AS 241 (Wichura, 1988).
func normalQuantile(p *value) *value {
	// These are cheaper to find again than to keep in registers.
	q := func() *value { return sub(p, num(0.5)) }
	area := func() *value { return smaller(sub(num(1), p), p) }

	r := sqrt(neg(joinLog(logMantissa(area()), area(), 0)))
	near := ratio(sub(r, num(1.6)), nearTailTerms)
	r = sqrt(neg(log(area())))
	far := choose(less(r, num(math.Inf(1))), ratio(sub(r, num(5)), farTailTerms), r)
	tail := or(guard(lessEq(num(1.3887943864964021e-11), area()), near, far), sign(q())) // e^-25

	// Most rows have a lane in the tail, so skipping that would be mispredicted.
	centre := mul(ratio(fma(neg(q()), q(), num(0.180625)), centreTerms), q())
	return branch(less(num(0.425), abs(q())), tail, centre)
}
