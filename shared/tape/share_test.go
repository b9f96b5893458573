package tape_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/tape"
)

func TestSharedTilesChangeNoBit(t *testing.T) {
	const n, groups, width = 20_011, 37, 5
	rng := rand.New(rand.NewPCG(1, 2))
	matrix, group := make([]float64, n*width), make([]int32, n)
	for i := range matrix {
		matrix[i], group[i/width] = rng.NormFloat64(), rng.Int32N(groups)
	}
	var m tape.Module
	x := m.Scratch(groups + width)
	eta := tape.Dot(tape.Floats(matrix), n, width, x.Value().Slice(groups, width)).Add(x.Value().Gather(group))
	sine := &tape.Function{Of: func(x []float64) float64 { return math.Sin(x[0]) }}
	density := eta.Softplus().Add(eta.Logistic().Times(0.5).Log()).Add(sine.Apply(eta)).Total(n)
	binned := eta.SumAt(n, eta.Abs().Floor(), 9)
	total, gradient, bins, column := m.Scratch(1), m.Scratch(x.Len()), m.Scratch(9), m.Scratch(n)
	program := m.Compile(total.Set(density), gradient.Set(tape.Gradient(density, x)), bins.Set(binned), column.Set(eta.Exp()))
	m.Seal()

	alone, helped := m.NewMachine(lanes.Best()), m.NewMachine(lanes.Best())
	helped.Cores = tape.NewCores(4)
	for range 5 {
		for i := range alone.Rows(x) {
			for lane := range lanes.Width {
				alone.Rows(x)[i][lane] = rng.NormFloat64()
			}
		}
		copy(helped.Rows(x), alone.Rows(x))
		alone.Run(program)
		helped.Run(program)
		for k, a := range []*tape.Array{total, gradient, bins, column} {
			if !slices.Equal(alone.Rows(a), helped.Rows(a)) {
				t.Fatalf("result %d differs when cores share the tiles", k)
			}
		}
	}
}
