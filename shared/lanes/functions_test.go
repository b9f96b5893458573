package lanes

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mathext"
)

// wideExp is math.Exp, which overflows a little early on amd64 and underflows so on arm64.
func wideExp(x float64) float64 {
	switch {
	case x > 709:
		return math.Exp(x-1) * math.E
	case x < -740:
		return math.Exp(x+64) * math.Exp(-64)
	}
	return math.Exp(x)
}

// wideLog is math.Log, which on amd64 is wrong for subnormals.
func wideLog(x float64) float64 {
	if x > 0 && x < 0x1p-1022 {
		return math.Log(x*0x1p100) - 100*math.Ln2
	}
	return math.Log(x)
}

// wideLgamma avoids math.Lgamma near its roots, where that is out by up to 3e-15.
func wideLgamma(x float64) float64 {
	switch {
	case x < 0:
		return math.NaN()
	case x < 1e-20:
		return -wideLog(x)
	case x < 10:
		return math.Log(math.Gamma(x))
	}
	y, _ := math.Lgamma(x)
	return y
}

// wideLogPhi puts back the rounding of erfc's argument, which a tail magnifies.
func wideLogPhi(x float64) float64 {
	t := math.Abs(x)
	switch {
	case x < -30:
		z := 1 / (x * x)
		return -t/2*t - math.Log(t) - math.Log(2*math.Pi)/2 + math.Log1p(-z*(1-3*z*(1-5*z*(1-7*z*(1-9*z*(1-11*z))))))
	case x > 40:
		return 0
	}
	const rest = -4.833646656726457e-17 // √½ less its nearest float64
	a := t * (math.Sqrt2 / 2)
	lost := math.FMA(t, math.Sqrt2/2, -a) + t*rest
	tail := math.Erfc(a)/2 - lost*wideExp(-a*a)/math.SqrtPi
	return when(x > 0, math.Log1p(-tail), math.Log(tail))
}

// Each bound, in ulps, allows for the reference's error as well as ours.
var functions = []struct {
	op        Op
	scalar    func(float64) float64
	reference func(float64) float64
	ulps      float64
}{
	{Exp, ScalarExp, wideExp, 3},
	{Log, ScalarLog, wideLog, 2},
	{Log1p, ScalarLog1p, math.Log1p, 2},
	{Expm1, ScalarExpm1, func(x float64) float64 { return when(x > 709, wideExp(x), math.Expm1(x)) }, 3},
	{Softplus, nil, func(x float64) float64 { return max(x, 0) + math.Log1p(wideExp(-math.Abs(x))) }, 4},
	{Logistic, nil, func(x float64) float64 { return wideExp(min(x, 0)) / (1 + wideExp(-math.Abs(x))) }, 4},
	{Lgamma, ScalarLgamma, wideLgamma, 8},
	{LogPhi, ScalarLogPhi, wideLogPhi, 8},
	{NormalQuantile, ScalarNormalQuantile, func(p float64) float64 {
		switch {
		case p > 0 && p < 0x1p-1022: // gonum rests on math.Log
			return farQuantile(wideLog(p))
		case p >= 0 && p <= 1:
			return mathext.NormalQuantile(p)
		}
		return math.NaN()
	}, 8},
}

// farQuantile solves the asymptotic series of log Φ(-x), for x near 38.
func farQuantile(logp float64) float64 {
	x := 38.0
	for range 20 {
		z := 1 / (x * x)
		x = math.Sqrt(2 * (math.Log1p(-z*(1-3*z*(1-5*z*(1-7*z*(1-9*z))))) - math.Log(x*math.Sqrt(2*math.Pi)) - logp))
	}
	return -x
}

// near allows no error at all in zeros, infinities and NaN.
func near(got, want, ulps float64) bool {
	size := math.Abs(want)
	return same(got, want) || got != want && size > 0 && size < math.Inf(1) &&
		math.Abs(got-want) <= ulps*(size-math.Nextafter(size, 0))
}

func TestFunctions(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	in, out := NewRows(5000), NewRows(5000)
	for i := range len(in) * Width {
		x := anyFloat(rng)
		if i/2 < len(specials) {
			x = math.Copysign(specials[i/2], float64(1-i%2*2))
		}
		in[i/Width][i%Width] = x
	}
	for _, f := range functions {
		for _, set := range Available() {
			set.Funcs[f.op](&Call{Dst: Column(out), A: Column(in)}, 0, len(in))
			for i := range len(in) * Width {
				x, got := in[i/Width][i%Width], out[i/Width][i%Width]
				want := f.reference(x)
				// Near the roots the reference is good only absolutely; see TestLgammaNearRoots.
				if f.op == Lgamma && math.Abs(want) < 1 && math.Abs(got-want) < 1e-15 {
					want = got
				}
				if !near(got, want, f.ulps) {
					t.Errorf("%s %v(%v) = %v, want %v", set.Name, f.op, x, got, want)
					break
				}
				if f.scalar != nil && !same(f.scalar(x), got) {
					t.Errorf("%s %v(%v) = %v, but the scalar form gives %v", set.Name, f.op, x, got, f.scalar(x))
					break
				}
			}
		}
	}
}

func TestExactPoints(t *testing.T) {
	for _, tc := range []struct {
		op      Op
		x, want float64
	}{
		{Exp, 0, 1}, {Log, 1, 0}, {Logistic, 0, 0.5}, {Lgamma, 1, 0}, {Lgamma, 2, 0}, {NormalQuantile, 0.5, 0},
	} {
		for _, set := range Available() {
			if got := apply(set, tc.op, tc.x, 0, 0); !same(got, tc.want) {
				t.Errorf("%s %v(%v) = %v, want %v", set.Name, tc.op, tc.x, got, tc.want)
			}
		}
	}
}

func TestLgammaNearRoots(t *testing.T) {
	// From mpmath's loggamma, at 50 digits.
	for _, tc := range [][2]float64{
		{0.5, 0.5723649429247001},
		{0.9, 0.06637623973474295},
		{0.999999999999, 5.772028958989666e-13},
		{1.000000001, -5.772157118381039e-10},
		{1.197, -0.0845012604539798},
		{1.4616, -0.12148629003589732},
		{1.5, -0.12078223763524522},
		{1.99999, -4.227811104241674e-06},
		{2.00000000000001, 4.318341110149868e-15},
		{2.49, 0.2776758614151702},
		{2.6, 0.35741186354897986},
	} {
		if got := ScalarLgamma(tc[0]); !near(got, tc[1], 8) {
			t.Errorf("Lgamma(%v) = %v, want %v", tc[0], got, tc[1])
		}
	}
}
