package special

import "math"

// The non-central t distribution is that of (Z + delta)/S, where Z is standard
// normal and kS² is chi-square with k > 0 degrees of freedom. The usual series
// cancel when x and delta differ in sign, so these integrate over log S instead.

// normalFrom is the k beyond which S is taken to be 1.
const normalFrom = 1e24

// LogNoncentralTDensity is the log density at x.
func LogNoncentralTDensity(x, k, delta float64) float64 {
	switch {
	case !legalT(x, k, delta):
		return nan
	case !Finite(x):
		return logZero
	case k > normalFrom:
		return -(x-delta)/2*(x-delta) - logRoot2Pi
	}
	// At the peak, v = S √(k + x²) solves v² - bv = k + 1.
	scale := max(math.Abs(x), math.Sqrt(k))
	norm := scale * math.Sqrt(x/scale*(x/scale)+k/scale/scale)
	b := x / norm * delta
	v := math.Abs(b)/2 + math.Sqrt(b/2*(b/2)+k+1)
	if b < 0 {
		v = (k + 1) / v
	}
	if !positive(v) {
		return logZero
	}
	// The trapezium rule is exact to rounding with these steps; the curvature is v² + k + 1.
	step := min(0.1, 0.4/math.Sqrt(v*v+k+1))
	f := hump(func(u float64) float64 {
		z := x*exp(u) - delta
		return logScaleShape(u, k) + u - z/2*z
	})
	return f.logSum(log(v)-log(norm), step, logZero) + log(step) + logScalePeak(k) - logRoot2Pi
}

// LogNoncentralTLower is the log probability below x. The probability above x is
// LogNoncentralTLower(-x, k, -delta).
func LogNoncentralTLower(x, k, delta float64) float64 {
	switch {
	case !legalT(x, k, delta):
		return nan
	case x == 0 || !Finite(x) || k > normalFrom:
		return LogNormalCDF(x - delta)
	case x > delta:
		if upper := integrateT(-x, k, -delta); upper < -math.Ln2 {
			return complement(upper)
		}
	}
	return min(integrateT(x, k, delta), 0)
}

func legalT(x, k, delta float64) bool { return !math.IsNaN(x) && k/2 > 0 && Finite(delta) }

// integrateT is the log of the mean of Φ(xS - delta).
func integrateT(x, k, delta float64) float64 {
	f := hump(func(u float64) float64 { return logScaleShape(u, k) + LogNormalCDF(x*exp(u)-delta) })
	fine := 0.01 / (1 + math.Sqrt(k) + math.Abs(delta))
	peak := f.peak(-1100, 360, fine)
	top := f(peak)
	if swamps(top) {
		return top
	}
	lo, hi := f.reach(peak, top, -fine), f.reach(peak, top, fine)
	// Φ turns where xS passes delta, or 1; this can be sharp beside the spread of S.
	turn := max(lo, min(hi, log(max(1, math.Abs(delta)))-log(math.Abs(x))))
	a, b := min(peak, turn), max(peak, turn)
	return top + logScalePeak(k) + log(f.integral(lo, a, top)+f.integral(a, b, top)+f.integral(b, hi, top))
}

// logScalePeak is the log density of log S at 0.
func logScalePeak(k float64) float64 { return log(k) + logPoisson(k/2, k/2) }

var expTerms = []float64{1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320}

// logScaleShape is the log density of log S at u, less logScalePeak.
func logScaleShape(u, k float64) float64 {
	if math.Abs(u) < 0.01 {
		return -2 * k * u * u * polynomial(2*u, expTerms)
	}
	return k * (u - expm1(2*u)/2)
}
