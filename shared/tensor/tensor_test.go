package tensor_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tape/tapetest"
	"github.com/mixwell/mixwell/shared/tensor"
)

func normals(rng *rand.Rand, n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = rng.NormFloat64()
	}
	return values
}

func check(t *testing.T, what any, want []float64, build func(tapetest.Input) *tape.Value) {
	t.Helper()
	for way, got := range tapetest.EveryWay(t, len(want), build) {
		if !floats.EqualApprox(got, want, 1e-11) {
			t.Errorf("%v, %s: %v, want %v", what, way, got, want)
		}
	}
}

func TestProductAgreesWithGonum(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, size := range [][3]int{{1, 1, 1}, {1, 5, 1}, {4, 3, 1}, {1, 3, 4}, {3, 1, 2}, {2, 3, 4}, {17, 20, 70}} {
		rows, inner, columns := size[0], size[1], size[2]
		for _, instances := range [][2]int{{1, 1}, {3, 1}, {1, 3}, {3, 3}} {
			a, b := normals(rng, instances[0]*rows*inner), normals(rng, instances[1]*inner*columns)
			var want []float64
			for i := range max(instances[0], instances[1]) {
				var product mat.Dense
				product.Mul(mat.NewDense(rows, inner, a[i%instances[0]*rows*inner:][:rows*inner]),
					mat.NewDense(inner, columns, b[i%instances[1]*inner*columns:][:inner*columns]))
				want = append(want, product.RawMatrix().Data...)
			}
			for known := range 3 { // data on either side have paths of their own
				check(t, []any{size, instances, known}, want, func(in tapetest.Input) *tape.Value {
					sides := []*tape.Value{in(a...), in(b...), nil}
					sides[known] = tape.Floats([][]float64{a, b, a}[known])
					return tensor.Product(tensor.T{V: sides[0], N: instances[0], Dims: tensor.ShapeOf(rows, inner)},
						tensor.T{V: sides[1], N: instances[1], Dims: tensor.ShapeOf(inner, columns)}, rows, inner, columns).V
				})
			}
		}
	}
}

func TestInverseAndDeterminantAgreeWithGonum(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, d := range []int{1, 2, 5, 30} {
		var matrices, inverses, logDets []float64
		for range 2 {
			var a, inverse mat.Dense
			root := mat.NewDense(d, 3*d, normals(rng, 3*d*d))
			a.Mul(root, root.T())
			if err := inverse.Inverse(&a); err != nil {
				t.Fatal(err)
			}
			logDet, _ := mat.LogDet(&a)
			matrices, inverses, logDets = append(matrices, a.RawMatrix().Data...), append(inverses, inverse.RawMatrix().Data...), append(logDets, logDet/2)
		}
		two := func(in tapetest.Input) tensor.T {
			return tensor.T{V: in(matrices...), N: 2, Dims: tensor.ShapeOf(d, d)}
		}
		check(t, d, inverses, func(in tapetest.Input) *tape.Value { return two(in).Inverse().V })
		check(t, d, logDets, func(in tapetest.Input) *tape.Value { return two(in).Cholesky().HalfLogDet() })
		check(t, d, []float64{1, 1}, func(in tapetest.Input) *tape.Value { return two(in).Inverse().Symmetric() })
	}
}

func TestInstancesStayApart(t *testing.T) {
	three := func(in tapetest.Input) tensor.T {
		return tensor.T{V: in(1, 2, 3, 9, 5, 4, 7, 7, 8), N: 3, Dims: tensor.Shape{3}}
	}
	check(t, "sum", []float64{6, 18, 22}, func(in tapetest.Input) *tape.Value { return three(in).Sum() })
	check(t, "largest", []float64{3, 9, 8}, func(in tapetest.Input) *tape.Value { return three(in).Reduce((*tape.Value).Max) })
	check(t, "increasing", []float64{1, 0, 0}, func(in tapetest.Input) *tape.Value { return three(in).Increasing() })
	check(t, "at", []float64{3, 9, 7}, func(in tapetest.Input) *tape.Value { return three(in).At(in(3, 1, 2)) })
	check(t, "join", []float64{1, 0, -1, 9, 0, -2, 7, 0, -3}, func(in tapetest.Input) *tape.Value {
		return tensor.Join(three(in).Part(0, 1), tensor.Scalar(in(0)), tensor.Scalar(in(-1, -2, -3))).V
	})
	for way, got := range tapetest.EveryWay(t, 3, func(in tapetest.Input) *tape.Value { return three(in).At(in(4, 0, 1.5)) }) {
		if slices.ContainsFunc(got, func(x float64) bool { return !math.IsNaN(x) }) {
			t.Errorf("%s: indices that name nothing read %v", way, got)
		}
	}
}
