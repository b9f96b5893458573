package model

import (
	"math"
	"slices"

	"github.com/mixwell/mixwell/shared/tape"
)

// KeepsDeviance reports whether the deviance is one of the columns.
func (m *Model) KeepsDeviance() bool { return slices.Contains(m.Elements, Deviance) }

// PlugInDeviance is the deviance with each unobserved element at its posterior
// mean, given by slot: the Dhat of Spiegelhalter et al. (2002). It is NaN where
// the data depend directly on a discrete node, which cannot take its mean.
func (m *Model) PlugInDeviance(means []float64) float64 {
	g := m.Graph
	if len(means) != len(g.Free) {
		return math.NaN()
	}
	var observed []int32
	for _, b := range g.Batches {
		if b.Observed {
			observed = append(observed, b.Nodes...)
		}
	}
	if slices.ContainsFunc(g.NewWalker().Parents(nil, observed...), func(node int32) bool { return g.BatchOf(node).Dist.Discrete }) {
		return math.NaN()
	}
	return g.NewScope(tape.Floats(means)).Deviance().At(0)
}
