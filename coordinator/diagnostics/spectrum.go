package diagnostics

import (
	"math"
	"slices"
	"sync"

	"github.com/mixwell/mixwell/shared/lanes"
)

// A plainLags is an autocovariance of draws that are each their own streak.
type plainLags struct {
	autocovariance
	identity []int32
}

var spareLags = sync.Pool{New: func() any { return new(plainLags) }}

// lagSums returns the sums of products about the chain's mean, for the lags from 0
// to most or to the end of the chain.
func lagSums(chain []float64, most int) []float64 {
	a := spareLags.Get().(*plainLags)
	defer spareLags.Put(a)
	for len(a.identity) < len(chain) {
		a.identity = append(a.identity, int32(len(a.identity)))
	}
	offset, _ := scatter(chain)
	a.reset(chain, len(chain))
	a.add(a.identity[:len(chain)], chain[0]+offset)
	sums := a.through((most+lanes.Width-1)/lanes.Width + 1)
	a.series = nil
	return slices.Clone(sums[:min(most+1, len(sums))])
}

// Autocorrelation returns it for the lags from 0 to lags, averaged over the chains
// that move, as coda's autocorr.diag does. Lags past the chains' end are NaN.
func Autocorrelation(x [][]float64, lags int) []float64 {
	mean, moving := make([]float64, lags+1), make([]float64, lags+1)
	for _, chain := range x {
		if len(chain) == 0 {
			break
		}
		if sums := lagSums(chain, lags); sums[0] > 0 {
			for lag, sum := range sums {
				mean[lag] += sum / sums[0]
				moving[lag]++
			}
		}
	}
	for lag := range mean {
		mean[lag] /= moving[lag]
	}
	return mean
}

// Spectrum returns a chain's spectral density at zero, which is n times the variance
// of its mean, from the autoregression with the least AIC, and that one's order.
// It is 0 for a straight line. Unlike coda's, it does not depend on the units.
func Spectrum(chain []float64) (density float64, order int) {
	if len(chain) < 3 {
		return math.NaN(), 0
	}
	n := float64(len(chain))
	sums := lagSums(chain, int(10*math.Log10(n)))
	if math.IsNaN(sums[0]) || math.IsInf(sums[0], 1) {
		return math.NaN(), 0
	}
	if straight(chain, sums[0]) {
		return 0, 0
	}
	// Levinson and Durbin's recursion solves the Yule-Walker equations of every order.
	phi, before := make([]float64, len(sums)), make([]float64, len(sums))
	squares, least := sums[0], n*math.Log(sums[0])
	density = squares / (n - 1)
	for q := 1; q < len(sums); q++ {
		partial := sums[q]
		for k := 1; k < q; k++ {
			partial -= phi[k] * sums[q-k]
		}
		partial /= squares
		copy(before, phi[:q])
		phi[q] = partial
		total := partial
		for k := 1; k < q; k++ {
			phi[k] -= partial * before[q-k]
			total += phi[k]
		}
		squares *= 1 - partial*partial
		if aic := n*math.Log(squares) + 2*float64(q); aic < least {
			least, order, density = aic, q, squares/(n-float64(q)-1)/((1-total)*(1-total))
		}
	}
	return density, order
}

// straight reports whether a line accounts for all of a chain's sum of squares.
func straight(chain []float64, squares float64) bool {
	n, cross := float64(len(chain)), 0.0
	for i, v := range chain {
		cross += (float64(i) - (n-1)/2) * (v - chain[0])
	}
	return cross/(n*(n*n-1)/12)*cross >= (1-1e-13)*squares
}

// Spectral returns coda's effective size, a sum over chains that ignores their
// disagreement, and its time-series standard error of the mean.
func Spectral(x [][]float64) (size, standardError float64) {
	var densities, draws float64
	for _, chain := range x {
		density, _ := Spectrum(chain)
		if math.IsNaN(density) {
			return density, density
		}
		if s := stretchOf(chain, chain[0]); density > 0 {
			size += s.draws * s.variance() / density
		}
		densities, draws = densities+density, draws+float64(len(chain))
	}
	return size, math.Sqrt(densities / float64(len(x)) / draws)
}

// BatchError returns the MC error of the mean as BUGS computes it, from the means
// of batches of about √n draws.
func BatchError(x [][]float64) float64 {
	if len(x) == 0 || len(x[0]) == 0 {
		return math.NaN()
	}
	n, origin := len(x[0]), x[0][0]
	size := int(math.Sqrt(float64(n)))
	count := n / size
	short := count - (n - count*size) // the batches after these have one draw more
	var all stretch
	var means []float64
	for _, chain := range x {
		for b := range count {
			batch := stretchOf(chain[b*size+max(b-short, 0):(b+1)*size+max(b+1-short, 0)], origin)
			all, means = all.join(batch), append(means, batch.mean)
		}
	}
	squares := 0.0
	for _, mean := range means {
		squares += (mean - all.mean) * (mean - all.mean)
	}
	return math.Sqrt(float64(size) * squares / float64(len(means)-1) / all.draws)
}
