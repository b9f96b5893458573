package lanes

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

// typical draws an argument such as a sampler would give op.
func typical(op Op, rng *rand.Rand) float64 {
	switch op {
	case Sqrt, Log, Log1p, Lgamma:
		return 10 * rng.ExpFloat64()
	case NormalQuantile, Compound:
		return rng.Float64()
	case Pick, PickAdd:
		return float64(rng.IntN(20))
	}
	return 2 * rng.NormFloat64()
}

func typicalRows(op Op, n int) []Row {
	rng := rand.New(rand.NewPCG(1, 2))
	rows := NewRows(n)
	for i := range rows {
		for l := range Width {
			rows[i][l] = typical(op, rng)
		}
	}
	return rows
}

// benchCall returns a call of op that is good for any from+n up to total, and n up to 64.
func benchCall(op Op, total int) *Call {
	const size = 20
	in, out := typicalRows(op, total), NewRows(64)
	floats, indices := make([]float64, total*size), make([]int32, total)
	for i := range floats {
		floats[i] = float64(i % 7)
		indices[i/size] = int32(i * 13 / size % 64)
	}
	c := &Call{Dst: Tile(out), A: Column(in), B: Tile(in[64:]), C: Same(&in[0]), Size: size}
	switch op {
	case Spread, Dot:
		c.A = Floats(floats)
	case Gather:
		c.A, c.B = Tile(in), Indices(indices)
	case Scatter, ScatterAdd:
		c.B = Indices(indices)
	case Sum, Compound:
		c.Dst = Same(&out[0])
	case Pick:
		c.A = Tile(in)
	}
	return c
}

func perRow(b *testing.B, n int) {
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/row")
}

func BenchmarkOps(b *testing.B) {
	for _, set := range Available() {
		for op := range Op(NumOps) {
			for _, n := range []int{1, 64} {
				b.Run(fmt.Sprintf("%s/%v/n=%d", set.Name, op, n), func(b *testing.B) {
					// Functions that branch get more inputs than a predictor can learn.
					total := 128
					if op >= Exp && op <= NormalQuantile {
						total = 4096
					}
					f, c := set.Funcs[op], benchCall(op, total)
					b.ResetTimer()
					for i := range b.N {
						f(c, i*n&(total-1), n)
					}
					perRow(b, n)
				})
			}
		}
	}
}

// BenchmarkRegression is Dot over a design matrix of 10,240 by 20.
func BenchmarkRegression(b *testing.B) {
	const total = 10240
	c := benchCall(Dot, total)
	for _, set := range Available() {
		b.Run(set.Name, func(b *testing.B) {
			for b.Loop() {
				for from := 0; from < total; from += 64 {
					set.Funcs[Dot](c, from, 64)
				}
			}
			perRow(b, total)
		})
	}
}

// BenchmarkMath is what the portable set has to keep level with.
func BenchmarkMath(b *testing.B) {
	for _, op := range []Op{Exp, Log, Log1p, Softplus} {
		b.Run(op.String(), func(b *testing.B) {
			in, out := typicalRows(op, 4096), NewRows(1)
			b.ResetTimer()
			for i := range b.N {
				for l, x := range &in[i%4096] {
					switch op {
					case Exp:
						out[0][l] = math.Exp(x)
					case Log:
						out[0][l] = math.Log(x)
					case Log1p:
						out[0][l] = math.Log1p(x)
					default:
						out[0][l] = math.Log1p(math.Exp(x))
					}
				}
			}
			perRow(b, 1)
		})
	}
}
