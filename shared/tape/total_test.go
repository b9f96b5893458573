package tape_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/tape"
)

// density grows an expression like a log density's: data, parameters that all
// elements share and effects of groups, under sums, products and squares.
func (g *grower) density(n int, groupings [][]int32, depth int) twin {
	both := func(v *tape.Value, of func(i, lane int) float64) twin { return twin{v: v, rows: tabulate(n, of)} }
	if depth == 0 {
		index := groupings[g.rng.IntN(len(groupings))]
		switch g.rng.IntN(8) {
		case 0, 1:
			return g.constant(n, -3*g.rng.IntN(2), 3)
		case 2:
			return g.constant(1, -2, 2)
		case 3:
			return g.array(1, -3, 3)
		case 4:
			return g.array(n, -3, 3)
		case 5:
			x, b := g.constant(2*n, -2, 2), g.array(2, -2, 2)
			return both(tape.Dot(x.v, n, 2, b.v), func(i, l int) float64 { return x.at(2*i, l)*b.at(0, l) + x.at(2*i+1, l)*b.at(1, l) })
		}
		effects := g.array(groups, -3, 3)
		return both(effects.v.Gather(index), func(i, l int) float64 { return effects.at(int(index[i]), l) })
	}
	a, b := g.density(n, groupings, depth-1), g.density(n, groupings, g.rng.IntN(depth))
	if g.rng.IntN(2) == 0 {
		a, b = b, a
	}
	switch g.rng.IntN(10) {
	case 0, 1:
		return both(a.v.Add(b.v), func(i, l int) float64 { return a.at(i, l) + b.at(i, l) })
	case 2, 3:
		return both(a.v.Sub(b.v), func(i, l int) float64 { return a.at(i, l) - b.at(i, l) })
	case 4, 5:
		return both(a.v.Mul(b.v), func(i, l int) float64 { return a.at(i, l) * b.at(i, l) })
	case 6:
		return both(a.v.MulZero(b.v), func(i, l int) float64 { return a.at(i, l) * b.at(i, l) })
	case 7:
		return both(a.v.Neg().Softplus(), func(i, l int) float64 { return max(-a.at(i, l), 0) + math.Log1p(math.Exp(-math.Abs(a.at(i, l)))) })
	}
	return both(a.v.Square(), func(i, l int) float64 { return a.at(i, l) * a.at(i, l) })
}

const groups = 4

// Totals take sums apart in ways that depend on how an expression is built, so
// they need expressions of the kind that they look for.
func TestTotalsAgreeWithPlainSums(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := &grower{T: t, rng: rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))}
		n := choose(g, 9, 70, 2*tileRows+3)
		groupings := [][]int32{make([]int32, n), make([]int32, n)}
		for i := range n {
			groupings[0][i], groupings[1][i] = int32(i*groups/n), int32(i%groups)
		}
		var writes []tape.Write
		var results []*tape.Array
		var wants []twin
		for range 8 {
			w := g.density(n, groupings[:1+g.rng.IntN(2)], 1+g.rng.IntN(3))
			w.rows = tabulate(n, w.at)
			w.slack = 1e-11 * (1 + w.size())
			for _, sums := range []int{1, 2, groups} {
				into := make([]int32, n)
				for i := range into {
					into[i] = groupings[0][i] % int32(sums)
				}
				totals := tape.NewTotals(sums)
				totals.Smooth = g.rng.IntN(4) == 0
				totals.Add(w.v, into)
				result := g.module.Scratch(sums)
				writes, results = append(writes, result.Set(totals.Value())), append(results, result)
				wants = append(wants, scattered(nil, w, sums, func(i, _ int) int { return int(into[i]) }))
			}
		}
		program := g.module.Compile(writes...)
		g.module.Seal()
		for _, set := range lanes.Available() {
			machine := g.machine(set)
			machine.Run(program)
			for k, want := range wants {
				compare(t, set, machine.Rows(results[k]), want.rows, want.slack)
			}
		}
	})
}
