package diagnostics

// This file is for many short chains, in groups that each share a start. A group
// is given for each chain, and the groups are numbered from 0 without gaps.

import (
	"math"
	"slices"
)

// NestedRhat returns the nested R-hat of Margossian et al. (2024), of the draws as
// they are. It compares groups where R-hat compares chains, so it asks for an ESS
// from each group and not from each chain.
func NestedRhat(x [][]float64, group []int) float64 {
	if len(x) == 0 || len(x[0]) == 0 {
		return math.NaN()
	}
	return nested(stretchesOf(x), group)
}

func nested(chains []stretch, group []int) float64 {
	means := make([]stretch, slices.Max(group)+1) // of each group's chains
	variances := make([]float64, len(means))
	for c, chain := range chains {
		means[group[c]] = means[group[c]].join(stretch{1, chain.mean, 0})
		variances[group[c]] += chain.variance()
	}
	var all stretch
	within := 0.0
	for g, own := range means {
		all = all.join(stretch{1, own.mean, 0})
		within += own.variance() + variances[g]/own.draws
	}
	return math.Sqrt(1 + all.squares/(all.draws-1)/(within/all.draws))
}

// RhatNested returns the larger nested R-hat of the rank-normalised draws and of
// the folded ones.
func (s *Sample) RhatNested(group []int) float64 {
	if !s.rank() {
		return math.NaN()
	}
	of := func(h *halves) float64 {
		chains, n := make([]stretch, s.chains), float64(s.half)
		for i, mean := range h.mean {
			chains[i/2] = chains[i/2].join(stretch{n, mean, (n - 1) * h.variance[i]})
		}
		return nested(chains, group)
	}
	return larger(of(&s.location), of(&s.spread))
}

// Persistence says how far chains keep to their own ways, in the rank-normalised
// draws (location) and in the folded ones (spread). It is the share of the variance
// that a chain's two halves have in common. Like R-hat² - 1 it measures lasting
// differences between chains, but a short run adds only noise to it. So it sees
// modes that the chains of every group fall into alike, which nested R-hat cannot.
func (s *Sample) Persistence() (location, spread Shift) {
	if !s.rank() || s.chains < 2 {
		undefined := Shift{math.NaN(), math.NaN()}
		return undefined, undefined
	}
	return s.location.persistence(), s.spread.persistence()
}

func (h *halves) persistence() Shift {
	var early, late stretch
	common := 0.0
	for i := 0; i < len(h.mean); i += 2 {
		gap := h.mean[i] - early.mean
		early, late = early.join(stretch{1, h.mean[i], 0}), late.join(stretch{1, h.mean[i+1], 0})
		common += gap * (h.mean[i+1] - late.mean)
	}
	within, ofMeans := h.variances(0, len(h.mean))
	scale := (early.draws - 1) * (within + ofMeans)
	return Shift{max(common, 0) / scale, math.Sqrt(early.squares*late.squares/(early.draws-1)) / scale}
}
