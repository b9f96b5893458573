package dist

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tape/tapetest"
	"github.com/mixwell/mixwell/shared/tensor"
)

// sample returns draws of 8 * rows instances, as [element][draw].
func sample(law string, rows int) [][]float64 {
	size := lawOf(law, constants).dims().Size()
	elements := make([][]float64, size)
	for i, row := range tapetest.Draws(rows*size, func(r tape.Random, in input) value {
		return lawOf(law, in).Draw(r.For(tape.Sequence(0, rows)))
	}) {
		elements[i%size] = append(elements[i%size], row[:]...)
	}
	return elements
}

// checkFit holds the draws' distribution function to the law's, at about 100 points,
// within the Dvoretzky-Kiefer-Wolfowitz band for a chance of 1e-5.
func checkFit(t *testing.T, text string, rows int) {
	t.Helper()
	law, draws := lawOf(text, constants), sample(text, rows)[0]
	slices.Sort(draws)
	n := len(draws)
	if ends := law.LogDensity(tensor.Scalar(constants(draws[0], draws[n-1]))); !ends.IsFinite().Is(1) {
		t.Errorf("%s: the extreme draws %v and %v have log densities %v and %v", text, draws[0], draws[n-1], ends.At(0), ends.At(1))
	}
	if law.Discrete && !constants(draws...).Span().Whole {
		t.Errorf("%s: some draws are not whole", text)
	}
	band := math.Sqrt(math.Log(2/1e-5) / float64(2*n))
	for k := n / 400; k < n; k += n / 100 {
		x := draws[k]
		if x <= NearZero && x > 0 || x == NearOne { // all that lies beyond is rounded to these
			continue
		}
		upTo := law
		upTo.High = num(x)
		want := upTo.LogMass()
		if law.Bounded() {
			want = want.Sub(law.LogMass())
		}
		count, _ := slices.BinarySearch(draws, math.Nextafter(x, inf))
		if got := float64(count) / float64(n); !(math.Abs(got-math.Exp(want.At(0))) < band) {
			t.Errorf("%s: %.4f of the draws are at most %v, want %.4f", text, got, x, math.Exp(want.At(0)))
			return
		}
	}
}

func TestDrawsFollowTheirDistribution(t *testing.T) {
	for _, law := range strings.Split("dnorm 1.5 4, dlnorm -.5 2.5, dlogis 2 3, ddexp 1 2, dunif -2 5, dexp 2.5, dweib 1.7 .3, dpar 2.5 1.5, "+
		"dgamma 3.5 .25, dgamma 1 4, dgamma .4 3, dgamma .001 .001, dgamma 1e7 2, dchisqr .5, dchisqr 5.5, dgen.gamma 2 .7 1.5, dgen.gamma .01 2 .5, "+
		"dbeta 2.5 7, dbeta .5 .5, dbeta .002 .004, dbeta 900 3000, df 3 7.5, dt 1 3 .5, dt 1 3 4.5, dt 1 3 1e9, dnt .5 2 4, dnchisqr 3 2, dnchisqr .5 70, "+
		"dbern .3, dbern 0, dbern 1, dpois 0, dpois .05, dpois 3.7, dpois 9.99, dpois 10, dpois 37.5, dpois 1e6, dpois 3e10, "+
		"dbin .3 0, dbin 0 5, dbin 1 5, dbin .3 12, dbin .8 12, dbin .5 19, dbin .5 20, dbin .1 100, dbin .93 400, dbin 1e-8 3e8, dbin .4 1e7, "+
		"dnegbin .35 2.5, dnegbin .01 .02, dnegbin .2 60, dnegbin 1 2, dnegbin .5 0", ", ") {
		checkFit(t, law, 4000)
	}
	checkFit(t, "dhyper 6 9 7 2.5", 500)
}

func TestTruncatedDrawsFollowTheirDistribution(t *testing.T) {
	for _, law := range strings.Split("dnorm .5 4 T 0 2, dnorm 0 1 T 40 Inf, dnorm 0 1 T -Inf -40, dnorm 0 1 T -40.05 -40, dnorm 0 1e-8 T 0 1, "+
		"dlnorm 0 1 T 1e5 Inf, dlogis 2 3 T 300 301, ddexp 1 2 T 0 Inf, dunif -2 5 T 1 9, dexp 2.5 T 400 Inf, dexp 1 T 0 1e-20, dweib 1.7 .3 T 90 Inf, "+
		"dpar 2.5 1.5 T 0 2, dgamma 2 1 T 899 Inf, dgamma .001 .001 T .01 100, dgamma 50 7 T -Inf .1, dchisqr 5.5 T 1 Inf, dbeta 2.5 7 T .9 Inf, "+
		"dt 0 .16 1 T 0 Inf, dt 1 3 4.5 T -Inf -1e6, df 3 7.5 T 1 Inf, dgen.gamma 2 .7 1.5 T 3 Inf, "+
		"dbern .3 T 1 Inf, dpois 3.7 T 2 5, dpois 3.7 T 1.5 5.5, dpois 1e-9 T 1 Inf, dpois 3 T 200 Inf, dpois 500 T -Inf 10, dpois 3.7 T 3 3, "+
		"dbin .3 12 T 11 Inf, dbin .3 12 T -4 3, dnegbin .35 2.5 T 1 Inf, dhyper 6 9 7 2.5 T 2 4", ", ") {
		checkFit(t, law, 100)
	}
}

// checkMean allows 4.5 standard errors.
func checkMean(t *testing.T, what string, n int, want float64, each func(i int) float64) {
	t.Helper()
	var sum, squares float64
	for i := range n {
		x := each(i) - want
		sum, squares = sum+x, squares+x*x
	}
	if !(math.Abs(sum) <= 4.5*math.Sqrt(squares)) {
		t.Errorf("%s: mean %v, want %v", what, want+sum/float64(n), want)
	}
}

func TestHugeCountsKeepTheirSpread(t *testing.T) {
	for law, moments := range map[string][2]float64{"dpois 1e18": {1e18, 1e18}, "dbin .25 1.6e17": {4e16, 3e16}} {
		x := sample(law, 2000)[0]
		checkMean(t, law, len(x), 0, func(i int) float64 { return x[i] - moments[0] })
		checkMean(t, law+" squared", len(x), moments[1], func(i int) float64 { return (x[i] - moments[0]) * (x[i] - moments[0]) })
	}
}

func TestMultivariateMoments(t *testing.T) {
	const precision = "2 1 / 1 3"
	inverse := []float64{.6, -.2, -.2, .4}
	times := func(factor float64, of func(i, j int) float64) func(i, j int) float64 {
		return func(i, j int) float64 { return factor * of(i, j) }
	}
	sigma := func(i, j int) float64 { return inverse[2*i+j] }
	shares := func(p ...float64) func(i, j int) float64 {
		return func(i, j int) float64 {
			if i == j {
				return p[i] * (1 - p[i])
			}
			return -p[i] * p[j]
		}
	}
	for _, tc := range []struct {
		law        string
		mean       []float64
		covariance func(i, j int) float64
	}{
		{"dmnorm 1 -2," + precision, []float64{1, -2}, sigma},
		{"dmnorm.vcov 1 -2, .6 -.2 / -.2 .4", []float64{1, -2}, sigma},
		{"dmt 1 -2," + precision + ", 12", []float64{1, -2}, times(1.2, sigma)},
		{"dwish " + precision + ", 2.5", []float64{1.5, -.5, -.5, 1}, func(a, b int) float64 {
			return 2.5 * (sigma(a/2, b/2)*sigma(a%2, b%2) + sigma(a/2, b%2)*sigma(a%2, b/2))
		}},
		{"ddirch .5 0 1.5 3,", []float64{.1, 0, .3, .6}, times(1./6, shares(.1, 0, .3, .6))},
		{"ddirch .001 .003,", []float64{.25, .75}, times(1/1.004, shares(.25, .75))},
		{"dmulti 1 0 3 6 0, 8", []float64{.8, 0, 2.4, 4.8, 0}, times(8, shares(.1, 0, .3, .6, 0))},
		{"dmulti 1 3 6, 500", []float64{50, 150, 300}, times(500, shares(.1, .3, .6))},
		{"dcat 1 0 3 6 0,", []float64{3.4}, func(int, int) float64 { return .1 + 2.7 + 9.6 - 3.4*3.4 }},
		// The pairs have weights 2, 3 and 6, so the item left out is the first 6 times in 11.
		{"dsample 1 2 3, 2", []float64{5. / 11, 8. / 11, 9. / 11}, shares(6./11, 3./11, 2./11)},
	} {
		x := sample(tc.law, 2000)
		n := len(x[0])
		for a, mean := range tc.mean {
			checkMean(t, tc.law, n, mean, func(i int) float64 { return x[a][i] })
			for b := range a + 1 {
				checkMean(t, tc.law+" covariance", n, tc.covariance(a, b), func(i int) float64 { return (x[a][i] - mean) * (x[b][i] - tc.mean[b]) })
			}
		}
		law, flat := lawOf(tc.law, constants), make([]float64, 0, n*len(x))
		for i := range n {
			for a := range x {
				flat = append(flat, x[a][i])
			}
		}
		if !law.LogDensity(tensor.T{V: constants(flat...), N: n, Dims: law.dims()}).IsFinite().Is(1) {
			t.Errorf("%s: some draw has no finite log density", tc.law)
		}
	}
}

func TestEachInstanceHasItsOwnParameters(t *testing.T) {
	const n = 3000
	means := slices.Repeat([]float64{0.5, 80, 9}, n/3) // both samplers in one batch
	rows := tapetest.Draws(n, func(r tape.Random, in input) value {
		return Law{Dist: Poisson, Args: Scalars(in(means...))}.Draw(r.For(tape.Sequence(0, n)))
	})
	for k, mean := range means[:3] {
		checkMean(t, "dpois", n/3*lanes.Width, mean, func(i int) float64 { return rows[i/lanes.Width*3+k][i%lanes.Width] })
	}
}

func TestCensoredDrawsWithoutTailsStayInside(t *testing.T) {
	for _, law := range []string{"dcat 1 1 1 1, T 2 3", "dmnorm 0 5, 1 0 / 0 1 T 2 3"} {
		if span := constants(slices.Concat(sample(law, 20)...)...).Span(); span.Low != 2 || span.High != 3 {
			t.Errorf("%s: draws span %v", law, span)
		}
	}
}
