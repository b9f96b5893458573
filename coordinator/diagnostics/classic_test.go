package diagnostics

import (
	"math"
	"slices"
	"testing"
)

func combined(x, y [][]float64, f func(a, b float64) float64) [][]float64 {
	z := make([][]float64, len(x))
	for c := range x {
		for i := range x[c] {
			z[c] = append(z[c], f(x[c][i], y[c][i]))
		}
	}
	return z
}

func wantNear(t *testing.T, name string, got []float64, want ...float64) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a, b float64) bool { return near(a, b, 1e-9) }) {
		t.Errorf("%s: got %v, want %v", name, got, want)
	}
}

func figures(values ...float64) []float64 { return values }

// Each name is the call of coda 0.19-4 or posterior 1.4.0 that gave the answers,
// with the draws numbered 101, 103, ...
func TestFurtherStatisticsAgainstR(t *testing.T) {
	x, y := recipe{3, 1001, 0.5, 0.6, 0.125, 1 << 30}.make(), recipe{3, 1001, 0.75, 0, 0, 1 << 30}.make()
	s, m, n := loaded(x), MomentsOf(x), Numbering{101, 2}
	wantNear(t, "gelman.diag(autoburnin = FALSE)", figures(m.PSRFUpper()), 1.06704961659)
	last, point, upper := PSRFCurve(x, n)
	wantNear(t, "gelman.plot", figures(float64(len(last)), float64(last[19]), point[19], upper[19], point[50], upper[50]),
		51, 923, 1.03980265658, 1.1362846781, 1.02736590281, 1.09425208723)
	wantNear(t, "effectiveSize, summary", figures(Spectral(x)), 420.205176209, 16824145.3589)
	wantNear(t, "geweke.diag", figures(Geweke(x[0], n)), 0.341246456146)

	settling := slices.Clone(x[0])
	for i := range settling {
		settling[i] += (1 << 30) * math.Exp(-float64(i)/60)
	}
	h := HeidelbergerWelch(settling)
	wantNear(t, "heidel.diag", figures(float64(h.Start+1), h.P, h.Mean, h.Halfwidth), 102, 0.819850170095, 116546881.853, 55254608.6319)
	r := RafteryLewis(x[0], n, loaded(x[:1]).Quantile(0.025), 0.025, 0.02)
	wantNear(t, "raftery.diag(r = 0.02)", figures(r.Burnin, r.Total, r.Least), 26, 2024, 235)
	wantNear(t, "HPDinterval", figures(s.HPD(0.95)), -598519540, 644951578)
	lags := Autocorrelation(x, 50)
	wantNear(t, "autocorr.diag", figures(lags[1], lags[50]), 0.76540178483, 0.0466269414785)
	wantNear(t, "rhat_basic, mcse_sd, mad", figures(s.RhatBasic(), m.RhatUnsplit(), s.SDError(m.Mean), s.MAD()),
		1.01715782605, 1.01341285151, 7169715.23691, 397606234.381)
	wantNear(t, "ess_quantile, mcse_quantile", figures(s.QuantileError(0.05)), 705.199937844, 21201411)

	// coda stops at the constant and at the sum, so it was given only the first three.
	j := JointOf([][][]float64{
		x, y, combined(x, y, func(a, b float64) float64 { return a*a/(1<<30) + b }),
		combined(x, y, func(_, _ float64) float64 { return 2.5 }), combined(x, y, func(a, b float64) float64 { return a + b }),
	})
	_, mpsrf, dimensions := j.MPSRF()
	wantNear(t, "crosscorr, mpsrf", figures(j.Correlation(1, 2), j.Correlation(0, 3), mpsrf, float64(dimensions)), 0.964588217101, math.NaN(), 1.02093861618, 3)
}

func TestSmallCasesByHand(t *testing.T) {
	// The groups' means are 2 and 6, and in each the chains' means and their draws both have variance 2.
	wantNear(t, "nested R-hat", figures(NestedRhat([][]float64{{0, 2}, {4, 6}, {2, 4}, {6, 8}}, []int{0, 1, 0, 1})), math.Sqrt(1+8.0/4))
	// Batches of 2 and 3 draws have means 1 and 6, about a mean of 4.
	wantNear(t, "batch means", figures(BatchError([][]float64{{0, 2, 5, 6, 7}})), math.Sqrt(2*(9+4)/5.0))
	s := loaded([][]float64{{-9, 9, 8, 2, 3}, {7, 7, 7, 1, 2}})
	wantNear(t, "late range", figures(s.LateRange()), 1, 3)
	wantNear(t, "percentile", figures(s.Percentile(0.5)), 7)
}

func TestCodasFaultsAreNotCopied(t *testing.T) {
	x := recipe{1, 1000, 0.5, 0, 0, 1 << 30}.make()
	large, _ := Spectrum(x[0])
	tiny, _ := Spectrum(combined(x, x, func(v, _ float64) float64 { return v * 0x1p-100 })[0])
	wantNear(t, "on a tiny scale", figures(tiny), large*0x1p-200)
	for i := range 450 {
		x[0][i] += 1 << 36
	}
	if h := HeidelbergerWelch(x[0]); h.Passed {
		t.Errorf("a gross jump passes: %+v", h)
	}
}

// Chains at different levels need every lag, which is more than bits are counted for.
func TestCountingBitsAgreesWithTheFFT(t *testing.T) {
	for _, r := range []recipe{{2, 129, 0.9, 0.5, 0, 1 << 30}, {3, 3000, 0.5, 0, 1, 1 << 30}, {2, 2*mostBitLags + 4000, 0.5, 0, 1, 1 << 30}} {
		x := r.make()
		s := loaded(x)
		limit := s.Quantile(0.3)
		below := combined(x, x, func(v, _ float64) float64 { return float64(1 + min(int(math.Copysign(1, limit-v)), 0)) })
		ess, _ := s.QuantileError(0.3)
		wantNear(t, "ESS of a quantile", figures(ess), loaded(below).ESSMean())
	}
}
