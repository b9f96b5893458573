package special

import "math"

// The non-central chi-square distribution has k > 0 degrees of freedom and
// non-centrality delta >= 0; its mean is k + delta. It is a mixture of gamma
// distributions with shape k/2 + j and rate ½, where j is Poisson with mean delta/2.

// LogNoncentralChiSquareDensity is the log density at x.
func LogNoncentralChiSquareDensity(x, k, delta float64) float64 {
	switch {
	case !legalChiSquare(x, k, delta):
		return nan
	case x < 0 || x == inf || x == 0 && k > 2:
		return logZero
	case x == 0 && k == 2:
		return -delta/2 - math.Ln2
	case x == 0:
		return inf
	}
	half := max(x/2, math.SmallestNonzeroFloat64)
	logX := log(half) + math.Ln2
	terms := mixture(delta, func(j float64) float64 { return logPoisson(k/2+j, half) + log(k/2+j) - logX })
	if delta == 0 {
		return terms(0)
	}
	// Successive terms are equal where j(j + k/2 - 1) = x delta/4.
	b, c := k/4-0.5, math.Sqrt(x)*math.Sqrt(delta)/2
	scale := max(math.Abs(b), c, math.SmallestNonzeroFloat64)
	peak := scale*math.Sqrt(b/scale*(b/scale)+c/scale*(c/scale)) + math.Abs(b)
	if b > 0 {
		peak = c / peak * c
	}
	return terms.logSeries(peak)
}

// LogNoncentralChiSquareLower is the log probability below x.
func LogNoncentralChiSquareLower(x, k, delta float64) float64 {
	return chiSquareTail(x, k, delta).lower()
}

// LogNoncentralChiSquareUpper is the log probability above x.
func LogNoncentralChiSquareUpper(x, k, delta float64) float64 {
	return chiSquareTail(x, k, delta).upper()
}

func legalChiSquare(x, k, delta float64) bool {
	return !math.IsNaN(x) && positive(k/2) && delta >= 0 && delta < inf
}

func chiSquareTail(x, k, delta float64) tail {
	switch {
	case !legalChiSquare(x, k, delta):
		return tail{logp: nan}
	case delta == 0 || x <= 0 || x == inf:
		return gammaTail(k/2, x/2)
	}
	side, isUpper := LogGammaLower, x > k+delta
	if isUpper {
		side = LogGammaUpper
	}
	terms := mixture(delta, func(j float64) float64 { return side(k/2+j, x/2) })
	beyond := 2 + max(delta/2, math.Sqrt(x)*math.Sqrt(delta)/2)
	return tail{terms.logSeries(terms.peak(0, beyond, 0.5)), isUpper}
}

// mixture weights component j by its Poisson probability.
func mixture(delta float64, component func(j float64) float64) hump {
	mean := delta / 2
	return func(j float64) float64 {
		if j == 0 {
			return component(0) - mean
		}
		return logPoisson(j, mean) + component(j)
	}
}

// logSeries sums a mixture over j = 0, 1, .... The terms lie on a smooth bell whose
// variance is at least peak/2. Taking two to a standard deviation therefore gives
// the same sum, to within exp(-8π²), however wide the bell is.
func (f hump) logSeries(peak float64) float64 {
	peak = math.Floor(max(peak, 0))
	step := max(1, math.Floor(math.Sqrt(peak/8)))
	return f.logSum(peak, step, 0) + log(step)
}
