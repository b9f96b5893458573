package diagnostics

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// A Joint is how several variables vary together, within chains and between them.
type Joint struct {
	chains, draws float64
	// In units of each variable's sd: the sums of products about the chains' means,
	// and those means, by variable and chain. Both are 0 for a variable with no sd.
	products mat.SymDense
	means    *mat.Dense
}

// JointOf takes [variable][chain][draw], with at least one of each.
func JointOf(variables [][][]float64) *Joint {
	m, n := len(variables[0]), len(variables[0][0])
	j := &Joint{chains: float64(m), draws: float64(n), means: mat.NewDense(len(variables), m, nil)}
	centred := mat.NewDense(len(variables), m*n, nil)
	for v, x := range variables {
		chains := stretchesOf(x)
		all := momentsOf(chains, x[0][0])
		if !(all.SD > 0x1p-48*math.Abs(all.Mean)) || math.IsInf(all.SD, 1) {
			continue
		}
		means, row := j.means.RawRowView(v), centred.RawRowView(v)
		for c, chain := range x {
			means[c] = chains[c].mean / all.SD
			for i, value := range chain {
				row[c*n+i] = (value - x[0][0] - chains[c].mean) / all.SD
			}
		}
		floats.AddConst(-stat.Mean(means, nil), means)
	}
	j.products = *mat.NewSymDense(len(variables), nil)
	const tile = 512 // draws of all variables that stay in the cache together
	for from := 0; from < m*n; from += tile {
		to := min(from+tile, m*n)
		for a := range variables {
			for b := a; b < len(variables); b++ {
				j.products.SetSym(a, b, j.products.At(a, b)+floats.Dot(centred.RawRowView(a)[from:to], centred.RawRowView(b)[from:to]))
			}
		}
	}
	return j
}

// Correlation returns that of two variables over all draws, as coda's crosscorr does.
func (j *Joint) Correlation(a, b int) float64 {
	total := func(a, b int) float64 {
		return j.products.At(a, b) + j.draws*floats.Dot(j.means.RawRowView(a), j.means.RawRowView(b))
	}
	return max(min(total(a, b)/math.Sqrt(total(a, a)*total(b, b)), 1), -1)
}

// MPSRF returns the multivariate psrf as Brooks and Gelman (1998) define it and as
// coda computes it, and the number of dimensions. A direction in which no chain
// moves, such as a constant or a sum of other variables, is left out.
func (j *Joint) MPSRF() (published, coda float64, dimensions int) {
	var within mat.EigenSym
	if j.chains < 2 || j.draws < 2 || !within.Factorize(&j.products, true) { //nolint:misspell // gonum's name
		return math.NaN(), math.NaN(), 0
	}
	// Where W is the identity, the largest eigenvalue of W⁻¹b is that of b.
	var axes, whitened mat.Dense
	within.VectorsTo(&axes)
	whitened.Mul(axes.T(), j.means)
	for k, squares := range within.Values(nil) {
		scale := 0.0
		if variance := squares / (j.chains * (j.draws - 1)); variance > 1e-10 {
			scale, dimensions = 1/math.Sqrt(variance), dimensions+1
		}
		floats.Scale(scale, whitened.RawRowView(k))
	}
	var ofMeans mat.SymDense
	var between mat.EigenSym
	ofMeans.SymOuterK(1/(j.chains-1), &whitened)
	if dimensions == 0 || !between.Factorize(&ofMeans, false) { //nolint:misspell // gonum's name
		return math.NaN(), math.NaN(), 0
	}
	largest, shrink := floats.Max(between.Values(nil)), (j.draws-1)/j.draws
	return shrink + (1+1/j.chains)*largest, math.Sqrt(shrink + (1+1/float64(dimensions))*largest), dimensions
}
