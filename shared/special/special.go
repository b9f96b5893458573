// Package special has the scalar functions behind truncation and cumulative
// probabilities. They work in logs, and so stay accurate far into the tails.
//
// They rest on package lanes' scalar functions, so their bits do not depend on
// the CPU's features. Their work is bounded, and an illegal argument gives NaN.
package special

import (
	"math"

	"github.com/mixwell/mixwell/shared/lanes"
)

const (
	root2Pi    = math.Sqrt2 * math.SqrtPi
	logRoot2Pi = 0.91893853320467274178

	// negligible is a share of a sum that cannot change it.
	negligible = 0x1p-56
	// depth is how far below its peak a log density stops mattering.
	depth = 42
)

var (
	nan     = math.NaN()
	inf     = math.Inf(1)
	logZero = math.Inf(-1)
)

func exp(x float64) float64    { return lanes.ScalarExp(x) }
func log(x float64) float64    { return lanes.ScalarLog(x) }
func log1p(x float64) float64  { return lanes.ScalarLog1p(x) }
func expm1(x float64) float64  { return lanes.ScalarExpm1(x) }
func lgamma(x float64) float64 { return lanes.ScalarLgamma(x) }

func positive(x float64) bool { return x > 0 && x < inf }

// Finite reports whether x is neither infinite nor NaN.
func Finite(x float64) bool { return math.Abs(x) < inf }

// polynomial evaluates one whose constant term comes first.
func polynomial(x float64, terms []float64) float64 {
	sum := 0.0
	for i := len(terms) - 1; i >= 0; i-- {
		sum = sum*x + terms[i]
	}
	return sum
}

// complement is log(1-p), given log p (Mächler, 2012).
func complement(logp float64) float64 {
	if logp > -math.Ln2 {
		return log(-expm1(min(logp, 0)))
	}
	return log1p(-exp(logp))
}

// A tail is the log probability of one side of a point. It is the side that can be
// computed accurately, which is roughly the smaller.
type tail struct {
	logp    float64
	isUpper bool
}

func (t tail) lower() float64 {
	if t.isUpper {
		return complement(t.logp)
	}
	return min(t.logp, 0)
}

func (t tail) upper() float64 { return tail{t.logp, !t.isUpper}.lower() }

// The next three follow Loader (2000), "Fast and accurate computation of binomial
// probabilities". They keep large terms from cancelling.

// stirlingFrom is where Stirling's series becomes good enough.
const stirlingFrom = 10

var stirlingTerms = []float64{1. / 12, -1. / 360, 1. / 1260, -1. / 1680, 1. / 1188, -691. / 360360, 1. / 156}

// stirlingError is log Γ(a+1) less Stirling's formula.
func stirlingError(a float64) float64 {
	if a < stirlingFrom {
		return lgamma(a+1) - (a+0.5)*log(a) + a - logRoot2Pi
	}
	return polynomial(1/(a*a), stirlingTerms) / a
}

// deviance is a log(a/m) + m - a.
func deviance(a, m float64) float64 {
	v := (a/2 - m/2) / (a/2 + m/2)
	if math.Abs(v) < 0.25 {
		sum := 0.0
		for j := 29.0; j > 1; j -= 2 {
			sum = (sum + 1/j) * v * v
		}
		return (a-m)*v + 2*v*sum*a
	}
	if ratio := a / m; ratio > 0x1p-1022 && ratio < inf {
		return a*log(ratio) + (m - a)
	}
	return a*(log(a)-log(m)) + (m - a)
}

// logPoisson is log(m^a e^-m / Γ(a+1)), for a > -1 and m > 0.
func logPoisson(a, m float64) float64 {
	if a < stirlingFrom {
		return a*log(m) - m - lgamma(a+1)
	}
	return -stirlingError(a) - deviance(a, m) - log(a)/2 - logRoot2Pi
}

// continued evaluates first + a₁/(b₁ + a₂/(b₂ + ...)) by Lentz's method. It gives NaN
// if that does not settle.
func continued(first float64, term func(m float64) (a, b float64)) float64 {
	value, c, d := first, first, 0.0
	for m := 1.0; m < 1e5; m++ {
		a, b := term(m)
		c, d = b+a/c, 1/(b+a*d)
		value *= c * d
		if !(math.Abs(c*d-1) > 0x1p-51) {
			return value
		}
	}
	return nan
}
