// Package diagnostics measures whether chains agree and how much they have
// learned, following Gelman and Rubin (1992), Brooks and Gelman (1998) and
// Vehtari et al. (2021). Draws are indexed [chain][draw], with chains of equal
// length, and are never modified. A statistic that is undefined, as for constant
// or too few draws, is NaN. No result depends on the CPU's instruction set.
package diagnostics

import (
	"math"

	"gonum.org/v1/gonum/stat"
)

// Moments holds the statistics that rest on means and variances alone.
type Moments struct {
	Mean, SD float64 // of all draws together
	Within   float64 // W, the mean of the chains' variances
	Between  float64 // B, n times the variance of the chains' means
	Ratio    float64 // V/W, where V = (n-1)/n W + (1 + 1/m) B/n
	PSRF     float64 // the root of Ratio, corrected for V's degrees of freedom

	chains, draws      float64
	freedomV, freedomW float64
}

// MomentsOf returns the moments of x. Those that compare chains need two chains.
func MomentsOf(x [][]float64) Moments {
	if len(x) == 0 || len(x[0]) == 0 {
		return momentsOf(nil, 0)
	}
	return momentsOf(stretchesOf(x), x[0][0])
}

// A stretch sums up consecutive draws. Its mean is an offset from some draw,
// which keeps its digits when the mean is large.
type stretch struct{ draws, mean, squares float64 }

func stretchOf(draws []float64, origin float64) stretch {
	offset, squares := scatter(draws)
	return stretch{float64(len(draws)), draws[0] - origin + offset, squares}
}

// stretchesOf returns each chain as a stretch, about the first draw of all.
func stretchesOf(x [][]float64) []stretch {
	chains := make([]stretch, len(x))
	for j, chain := range x {
		chains[j] = stretchOf(chain, x[0][0])
	}
	return chains
}

// join is the update of Chan, Golub and LeVeque (1979).
func (a stretch) join(b stretch) stretch {
	n, gap := a.draws+b.draws, b.mean-a.mean
	return stretch{n, a.mean + gap*(b.draws/n), a.squares + b.squares + gap*(a.draws*b.draws/n)*gap}
}

// variance is 0 for a single draw.
func (a stretch) variance() float64 { return a.squares / max(a.draws-1, 1) }

func momentsOf(chains []stretch, origin float64) Moments {
	nan := math.NaN()
	out := Moments{Mean: nan, SD: nan, Within: nan, Between: nan, Ratio: nan, PSRF: nan}
	if len(chains) == 0 {
		return out
	}
	m, n := float64(len(chains)), chains[0].draws
	means, variances := make([]float64, len(chains)), make([]float64, len(chains))
	squares := 0.0
	for j, chain := range chains {
		means[j], variances[j] = chain.mean, chain.squares/(n-1)
		squares += chain.squares
	}
	grand := stat.Mean(means, nil)
	if math.IsNaN(grand) || math.IsInf(grand, 0) {
		return out
	}
	gaps, b := means, 0.0
	for j, mean := range means {
		gaps[j] = (mean - grand) * (mean - grand)
		b += gaps[j]
	}
	out.Mean, out.SD = origin+grand, math.Sqrt((squares+n*b)/(m*n-1))
	out.Within = stat.Mean(variances, nil)
	if m < 2 {
		return out
	}
	b /= m - 1
	c := 1 + 1/m
	v := (n-1)/n*out.Within + c*b
	out.Between, out.Ratio = n*b, v/out.Within

	// The sampling variance of V, as in Gelman and Rubin's equation 4.
	varW := stat.Variance(variances, nil) / m
	varB := 2 * out.Between * out.Between / (m - 1)
	covWB := n / m * stat.Covariance(variances, gaps, nil)
	varV := ((n-1)*(n-1)*varW + c*c*varB + 2*(n-1)*c*covWB) / (n * n)
	out.chains, out.draws, out.freedomV, out.freedomW = m, n, 2*v*v/varV, 2*out.Within*out.Within/varW
	out.PSRF = math.Sqrt((1 + 2/(out.freedomV+1)) * out.Ratio)
	return out
}

// RhatUnsplit returns R-hat of the whole chains, with no ranks and no correction.
func (m Moments) RhatUnsplit() float64 {
	return math.Sqrt((m.draws - 1 + m.Between/m.Within) / m.draws)
}

// scatter returns the mean of chain, as an offset from its first draw, and the
// sum of squares about that mean. Both are exactly 0 for a constant chain.
func scatter(chain []float64) (offset, squares float64) {
	origin, sum := chain[0], 0.0
	for _, v := range chain {
		v -= origin
		sum += v
		squares += v * v
	}
	offset = sum / float64(len(chain))
	if math.IsInf(squares, 1) {
		return offset, squares
	}
	return offset, max(squares-sum*offset, 0)
}
