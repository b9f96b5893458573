package special

import (
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"gonum.org/v1/gonum/mathext"
)

var functions = map[string]any{
	"LogNormalCDF": LogNormalCDF, "NormalQuantileOfLog": NormalQuantileOfLog,
	"LogGammaLower": LogGammaLower, "LogGammaUpper": LogGammaUpper, "LogBetaLower": LogBetaLower,
	"LogNoncentralChiSquareDensity": LogNoncentralChiSquareDensity,
	"LogNoncentralChiSquareLower":   LogNoncentralChiSquareLower,
	"LogNoncentralChiSquareUpper":   LogNoncentralChiSquareUpper,
	"LogNoncentralTDensity":         LogNoncentralTDensity,
	"LogNoncentralTLower":           LogNoncentralTLower,
	"LogHypergeometricNorm":         LogHypergeometricNorm,
	"LogHypergeometricLower":        LogHypergeometricLower,
	"LogHypergeometricUpper":        LogHypergeometricUpper,
}

func call(name string, args []float64) float64 {
	var in []reflect.Value
	for _, x := range args {
		in = append(in, reflect.ValueOf(x))
	}
	return reflect.ValueOf(functions[name]).Call(in)[0].Float()
}

// check asks for 11 digits of the log itself, even where that is close to 0.
func check(t *testing.T, name string, rows [][]float64) {
	t.Helper()
	for _, row := range rows {
		args, want := row[:len(row)-1], row[len(row)-1]
		got := call(name, args)
		if got != want && !(math.Abs(got/want-1) < 1e-11) && (!math.IsNaN(got) || !math.IsNaN(want)) {
			t.Errorf("%s%v = %v, want %v", name, args, got, want)
		}
	}
}

func TestEdges(t *testing.T) {
	check(t, "LogNormalCDF", [][]float64{{-inf, -inf}, {-1e200, -inf}, {inf, 0}, {nan, nan}})
	check(t, "NormalQuantileOfLog", [][]float64{{-inf, -inf}, {0, inf}, {-math.Ln2, 0}, {1e-9, nan}, {nan, nan}})
	check(t, "LogGammaLower", [][]float64{{2, 0, -inf}, {2, -1, -inf}, {2, inf, 0}, {0, 1, nan}, {inf, 1, nan}, {1, nan, nan}})
	check(t, "LogGammaUpper", [][]float64{{2, 0, 0}, {2, -inf, 0}, {2, inf, -inf}, {1, 1e300, -1e300}, {-1, 1, nan}})
	check(t, "LogBetaLower", [][]float64{{2, 3, 0, -inf}, {2, 3, -1, -inf}, {2, 3, 1, 0}, {2, 3, inf, 0}, {0, 1, 0.5, nan}, {1, 1, nan, nan}})
	check(t, "LogNoncentralChiSquareDensity", [][]float64{
		{-1, 2, 1, -inf}, {inf, 2, 1, -inf}, {0, 1, 1, inf}, {0, 2, 3, -1.5 - math.Ln2}, {0, 3, 1, -inf},
		{3, 2, 0, -1.5 - math.Ln2}, {1, 0, 1, nan}, {1, 1, -1, nan},
	})
	check(t, "LogNoncentralChiSquareLower", [][]float64{{0, 2, 1, -inf}, {inf, 2, 1, 0}, {1, 1, inf, nan}})
	check(t, "LogNoncentralChiSquareUpper", [][]float64{{-1, 2, 1, 0}, {inf, 2, 1, -inf}, {3, 2, 0, -1.5}, {nan, 1, 1, nan}})
	check(t, "LogNoncentralTDensity", [][]float64{{inf, 2, 1, -inf}, {1, 1, 0, -math.Log(2 * math.Pi)}, {3, inf, 1, -2 - logRoot2Pi}, {1, 0, 1, nan}})
	check(t, "LogNoncentralTLower", [][]float64{{-inf, 2, 1, -inf}, {inf, 2, 1, 0}, {0, 3, 0, -math.Ln2}, {1, 1, 0, math.Log(0.75)}, {1, 1, inf, nan}})
	check(t, "LogHypergeometricNorm", [][]float64{{0, 0, 0, 2, 0}, {2, 2, 5, 1, nan}, {2.5, 2, 1, 1, nan}, {2, 2, 1, 0, nan}, {inf, 2, 1, 1, nan}})
	check(t, "LogHypergeometricLower", [][]float64{{1, 5, 2, 4, 3, -inf}, {4, 5, 2, 4, 3, 0}, {0.5, 1, 1, 1, 3, math.Log(0.25)}, {nan, 5, 2, 4, 3, nan}})
	check(t, "LogHypergeometricUpper", [][]float64{{-inf, 5, 2, 4, 3, 0}, {4, 5, 2, 4, 3, -inf}, {1, -1, 2, 1, 3, nan}})
}

func TestQuantileInvertsCDF(t *testing.T) {
	for x := -1e150; x < -0.01; x /= 1.1 {
		check(t, "NormalQuantileOfLog", [][]float64{{LogNormalCDF(x), x}})
		if x > -37 {
			check(t, "NormalQuantileOfLog", [][]float64{{LogNormalCDF(-x), -x}})
		}
	}
}

func TestAgainstGonum(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		a, b, x := math.Exp(10*rng.Float64()-5), math.Exp(10*rng.Float64()-5), rng.Float64()
		for name, pair := range map[string][2]float64{
			"P": {LogGammaLower(a, b), mathext.GammaIncReg(a, b)},
			"Q": {LogGammaUpper(a, b), mathext.GammaIncRegComp(a, b)},
			"I": {LogBetaLower(a, b, x), mathext.RegIncBeta(a, b, x)},
		} {
			if got, want := math.Exp(pair[0]), pair[1]; !(math.Abs(got-want) <= 1e-11*want+1e-300) {
				t.Errorf("%s at %v, %v, %v = %v, want %v", name, a, b, x, got, want)
			}
		}
	}
}

// With one degree of freedom, the variable is the square of a normal one. This
// reaches mixtures far too wide to add up term by term.
func TestWideChiSquare(t *testing.T) {
	for _, mean := range []float64{50, 1 << 10, 1 << 16} {
		for _, z := range []float64{-20, -1, 0, 3, 40} {
			x, delta := (mean+z)*(mean+z), mean*mean
			check(t, "LogNoncentralChiSquareDensity", [][]float64{{x, 1, delta, -z*z/2 - logRoot2Pi - math.Log(2*(mean+z))}})
			check(t, "LogNoncentralChiSquareLower", [][]float64{{x, 1, delta, LogNormalCDF(z)}})
			check(t, "LogNoncentralChiSquareUpper", [][]float64{{x, 1, delta, LogNormalCDF(-z)}})
		}
	}
}

// A sampler would stick for ever at a log density of +Inf, and wrongly reject NaN.
func TestExtremeArguments(t *testing.T) {
	sizes := []float64{1e-300, 1e-20, 0.5, 2, 1e4, 1e11, 1e100, 1e300}
	for _, a := range sizes {
		for _, b := range sizes {
			for _, c := range sizes {
				for name, args := range map[string][]float64{
					"LogGammaLower": {a, b}, "LogGammaUpper": {a, b}, "LogBetaLower": {min(a, 1e11), b, c / (1 + c)},
					"LogNoncentralChiSquareDensity": {a, b, c}, "LogNoncentralChiSquareUpper": {a, b, c},
					"LogNoncentralTDensity": {a, b, -c}, "LogNoncentralTLower": {a, b, c},
				} {
					if got := call(name, args); !(got < inf) {
						t.Errorf("%s%v = %v", name, args, got)
					}
				}
			}
		}
	}
}
