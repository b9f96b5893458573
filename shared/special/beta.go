package special

import "math"

// LogBetaLower is the log of the regularised incomplete beta function: the
// probability below x of a beta distribution with shapes a, b > 0. The probability
// above x is LogBetaLower(b, a, 1-x). With both shapes beyond 1e12 it may be NaN.
func LogBetaLower(a, b, x float64) float64 {
	switch {
	case !positive(a) || !positive(b) || math.IsNaN(x):
		return nan
	case x <= 0:
		return logZero
	case x >= 1:
		return 0
	}
	front, y := logBetaFront(a, b, x), 1-x
	// The fractions change places near x = (a+1)/(a+b+2), but before either's first term vanishes.
	if a*y-b*x >= max(-0.75, min(0.75, x-y)) {
		return tail{logp: front - log(betaFraction(a, b, x, y))}.lower()
	}
	return complement(front - log(betaFraction(b, a, y, x)))
}

// logBetaFront is log(x^a (1-x)^b / B(a, b)).
func logBetaFront(a, b, x float64) float64 {
	n := a + b
	if n < stirlingFrom {
		return a*log(x) + b*log1p(-x) + lgamma(n) - lgamma(a) - lgamma(b)
	}
	return log(min(a, b)*(max(a, b)/n))/2 - logRoot2Pi +
		stirlingError(n) - stirlingError(a) - stirlingError(b) - deviance(a, n*x) - deviance(b, n*(1-x))
}

// betaFraction is the continued fraction of DiDonato and Morris (1992), for x up to
// about the mean. It takes y = 1-x apart, and so keeps the digits of either.
func betaFraction(a, b, x, y float64) float64 {
	gap := a*y - b*x + 1
	return continued(a/(a+1)*gap, func(m float64) (_, _ float64) {
		before, after := a+(2*m-1), a+(2*m+1)
		shared := (b - m) * x / before * m
		return (a + (m - 1)) / before * ((a + b + (m - 1)) * x) * shared, m + shared + (a+m)/after*(gap+m*(1+y))
	})
}
