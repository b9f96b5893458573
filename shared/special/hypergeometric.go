package special

import "math"

// An urn is Fisher's non-central hypergeometric distribution: the probability of j
// is proportional to C(n1, j) C(n2, m1-j) psi^j.
type urn struct{ n1, n2, m1, psi float64 }

// LogHypergeometricNorm is the log of the sum over j of C(n1, j) C(n2, m1-j) psi^j.
// The counts are whole, with m1 <= n1 + n2 <= 1e12, and psi is positive and finite.
func LogHypergeometricNorm(n1, n2, m1, psi float64) float64 {
	u := urn{n1, n2, m1, psi}
	if !u.legal() {
		return nan
	}
	return u.logSum(u.support())
}

// LogHypergeometricLower is log P(X <= x), where the terms of LogHypergeometricNorm
// give the distribution of X.
func LogHypergeometricLower(x, n1, n2, m1, psi float64) float64 {
	return urn{n1, n2, m1, psi}.tail(x).lower()
}

// LogHypergeometricUpper is log P(X > x).
func LogHypergeometricUpper(x, n1, n2, m1, psi float64) float64 {
	return urn{n1, n2, m1, psi}.tail(x).upper()
}

func (u urn) legal() bool {
	count := func(n float64) bool { return n >= 0 && n == math.Floor(n) }
	return count(u.n1) && count(u.n2) && count(u.m1) && u.m1 <= u.n1+u.n2 && u.n1+u.n2 <= 1e12 && positive(u.psi)
}

func (u urn) support() (lo, hi float64) { return max(0, u.m1-u.n2), min(u.n1, u.m1) }

func (u urn) tail(x float64) tail {
	lo, hi := u.support()
	switch x = math.Floor(x); {
	case !u.legal() || math.IsNaN(x):
		return tail{logp: nan}
	case x < lo || x >= hi:
		return tail{logZero, x >= hi}
	}
	logOdds := u.logSum(lo, x) - u.logSum(x+1, hi)
	small := -math.Abs(logOdds)
	return tail{small - log1p(exp(small)), logOdds > 0}
}

// ratio is term j+1 over term j. It falls as j grows.
func (u urn) ratio(j float64) float64 {
	return (u.n1 - j) * (u.m1 - j) / ((j + 1) * (u.n2 - u.m1 + j + 1)) * u.psi
}

// logSum adds the terms from lo to hi, working outwards from the largest.
func (u urn) logSum(lo, hi float64) float64 {
	peak := lo
	for end := hi; peak < end; {
		if middle := math.Floor((peak + end) / 2); u.ratio(middle) > 1 {
			peak = middle + 1
		} else {
			end = middle
		}
	}
	rest := 0.0
	for j, term := peak, 1.0; j < hi && term > negligible; j++ {
		term *= u.ratio(j)
		rest += term
	}
	for j, term := peak, 1.0; j > lo && term > negligible; j-- {
		term /= u.ratio(j - 1)
		rest += term
	}
	return logChoose(u.n1, peak) + logChoose(u.n2, u.m1-peak) + peak*log(u.psi) + log1p(rest)
}

func logChoose(n, j float64) float64 {
	j = min(j, n-j)
	if j == 0 {
		return 0
	}
	return stirlingError(n) - stirlingError(j) - stirlingError(n-j) - logRoot2Pi +
		j*log(n/j) - (n-j+0.5)*log1p(-j/n) - log(j)/2
}
