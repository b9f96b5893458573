package summary

import (
	"fmt"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

// memory is a store that counts the columns read from it.
type memory struct {
	columns [][][]float64
	reads   atomic.Int64
}

func (m *memory) Read(columns []int, from, to, stride int) ([][][]float64, error) {
	m.reads.Add(int64(len(columns)))
	out := make([][][]float64, len(columns))
	for i, column := range columns {
		for _, chain := range m.columns[column] {
			if from < 0 || from >= to || to > len(chain) {
				return nil, fmt.Errorf("draws %d to %d of %d", from, to, len(chain))
			}
			picked := chain[from:to]
			if stride > 1 {
				picked = nil
				for d := from; d < to; d += stride {
					picked = append(picked, chain[d])
				}
			}
			out[i] = append(out[i], picked)
		}
	}
	return out, nil
}

type testColumn struct {
	*mixwellv1.Column
	x [][]float64
}

func parameter(name string, x [][]float64) testColumn {
	return testColumn{&mixwellv1.Column{Name: name, Monitored: true, Kind: mixwellv1.ColumnKind_COLUMN_KIND_PARAMETER}, x}
}

func derived(name string, x [][]float64) testColumn {
	return testColumn{&mixwellv1.Column{Name: name, Monitored: true, Kind: mixwellv1.ColumnKind_COLUMN_KIND_DERIVED}, x}
}

func density(x [][]float64) testColumn {
	return testColumn{&mixwellv1.Column{Name: "lp", Kind: mixwellv1.ColumnKind_COLUMN_KIND_LOG_DENSITY}, x}
}

func (c testColumn) asEvent() testColumn { c.Event = true; return c }
func (c testColumn) hidden() testColumn  { c.Monitored = false; return c }
func (c testColumn) flat() testColumn    { c.FlatPrior = true; return c }

// runOf returns a run with no burn-in that asks for an ESS of 400.
func runOf(columns ...testColumn) *Run {
	store := new(memory)
	r := &Run{Draws: store, Chains: len(columns[0].x), Total: len(columns[0].x[0]), Thin: 1, TargetESS: 400}
	for _, c := range columns {
		store.columns, r.Columns = append(store.columns, c.x), append(r.Columns, c.Column)
	}
	return r
}

func exprOf(text string, event bool, column int, f func(float64) float64) Expr {
	return Expr{text, []int{column}, event, func(inputs [][][]float64, _, _ int) [][]float64 {
		return mapped(inputs[0], func(_, _ int, v float64) float64 { return f(v) })
	}}
}

func above(column int, limit float64) Expr {
	return exprOf(fmt.Sprint("x > ", limit), true, column, func(v float64) float64 { return either(v > limit, 1.0, 0) })
}

// A source makes seeded chains.
type source struct {
	*rand.Rand
	chains, draws int
}

func seeded(seed, chains, draws int) source {
	return source{rand.New(rand.NewPCG(uint64(seed), 1)), chains, draws}
}

func (s source) fill(next func(previous float64) float64) [][]float64 {
	x := make([][]float64, s.chains)
	for c := range x {
		x[c] = make([]float64, s.draws)
		v := s.NormFloat64()
		for i := range x[c] {
			v = next(v)
			x[c][i] = v
		}
	}
	return x
}

// ar1 is stationary and standard normal, with an autocorrelation time of (1+rho)/(1-rho).
func (s source) ar1(rho float64) [][]float64 {
	return s.fill(func(v float64) float64 { return rho*v + math.Sqrt(1-rho*rho)*s.NormFloat64() })
}

// metropolis samples a standard normal, accepting 44 % of its proposals.
func (s source) metropolis() [][]float64 {
	return s.fill(func(v float64) float64 {
		if to := v + 2.4*s.NormFloat64(); (to*to-v*v)/2 < s.ExpFloat64() {
			return to
		}
		return v
	})
}

func (s source) walk() [][]float64 {
	return s.fill(func(v float64) float64 { return v + s.NormFloat64() })
}

func (s source) constant(v float64) [][]float64 {
	return s.fill(func(float64) float64 { return v })
}

func mapped(x [][]float64, f func(chain, draw int, v float64) float64) [][]float64 {
	y := make([][]float64, len(x))
	for c, chain := range x {
		y[c] = make([]float64, len(chain))
		for i, v := range chain {
			y[c][i] = f(c, i, v)
		}
	}
	return y
}

// apart moves the first so many chains by gap.
func apart(x [][]float64, chains int, gap float64) [][]float64 {
	return mapped(x, func(c, _ int, v float64) float64 { return v + either(c < chains, gap, 0) })
}

// frozen holds chain 3 still.
func frozen(x [][]float64) [][]float64 {
	return mapped(x, func(c, _ int, v float64) float64 { return either(c == 2, 0.67, v) })
}

func summarised(t testing.TB, r *Run) *mixwellv1.Summary {
	t.Helper()
	s, err := Summarise(t.Context(), r, false)
	if err != nil {
		t.Fatal(err)
	}
	return s
}
