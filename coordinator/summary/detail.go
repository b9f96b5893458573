package summary

import (
	"math"

	"github.com/mixwell/mixwell/coordinator/diagnostics"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

const (
	testedChains = 16 // the first so many get the tests of a single chain
	listedLags   = 50
	hpdLevel     = 0.95
	// Raftery and Lewis's quantile and accuracy, and a lower one for short chains.
	lowQuantile, fineAccuracy, roughAccuracy = 0.025, 0.005, 0.02
)

// detail returns the statistics that the verdict does not need.
func (e *examination) detail(x [][]float64, sample *diagnostics.Sample, moments diagnostics.Moments) *mixwellv1.Detail {
	n := len(x[0])
	if n == 0 || !sample.Finite() {
		return nil
	}
	numbering := e.run.numbering(e.kept)
	late := make([][]float64, len(x))
	for c, chain := range x {
		late[c] = chain[numbering.SecondHalf(n):]
	}
	halved := diagnostics.MomentsOf(late)
	d := &mixwellv1.Detail{
		PsrfUpper: moments.PSRFUpper(), PsrfAutoburnin: halved.PSRF, PsrfAutoburninUpper: halved.PSRFUpper(), PsrfCurve: new(mixwellv1.PsrfCurve),
		RhatSplit: sample.Rhat(), RhatBasic: sample.RhatBasic(), RhatUnsplit: moments.RhatUnsplit(), RhatNested: diagnostics.NestedRhat(x, e.run.groupOf()),
		EssMean: sample.ESSMean(), McseSd: sample.SDError(moments.Mean), McseBatch: diagnostics.BatchError(x), Mad: sample.MAD(),
		Autocorrelation: diagnostics.Autocorrelation(x, min(listedLags, n-1)),
	}
	d.PsrfCurve.Last, d.PsrfCurve.Point, d.PsrfCurve.Upper = diagnostics.PSRFCurve(x, numbering)
	d.EssSpectral, d.McseSpectral = diagnostics.Spectral(x)
	d.HpdLow, d.HpdHigh = sample.HPD(hpdLevel)
	for _, p := range []float64{0.05, 0.5, 0.95} {
		q := &mixwellv1.Quantile{Probability: p, Value: sample.Quantile(p)}
		q.Ess, q.Mcse = sample.QuantileError(p)
		d.Quantiles = append(d.Quantiles, q)
	}
	for _, p := range []float64{0.025, 0.5, 0.975} {
		d.Percentiles = append(d.Percentiles, sample.Percentile(p))
	}
	for _, chain := range x[:min(len(x), testedChains)] {
		d.Chains = append(d.Chains, testChain(chain, numbering))
	}
	return d
}

func testChain(chain []float64, numbering diagnostics.Numbering) *mixwellv1.ChainTests {
	density, order := diagnostics.Spectrum(chain)
	level := diagnostics.HeidelbergerWelch(chain)
	t := &mixwellv1.ChainTests{
		SpectrumZero: density, ArOrder: int32(order), Geweke: diagnostics.Geweke(chain, numbering),
		Stationary: level.Passed, StationaryP: level.P, StationaryFrom: either(level.Passed, float64(level.Start+1), math.NaN()),
		StationaryMean: level.Mean, Halfwidth: level.Halfwidth, HalfwidthPassed: level.Precise,
		RafteryAccuracy: either(float64(len(chain)) >= diagnostics.LeastDraws(lowQuantile, fineAccuracy), fineAccuracy, roughAccuracy),
	}
	withSample([][]float64{chain}, func(own *diagnostics.Sample) {
		t.HpdLow, t.HpdHigh = own.HPD(hpdLevel)
		length := diagnostics.RafteryLewis(chain, numbering, own.Quantile(lowQuantile), lowQuantile, t.RafteryAccuracy)
		t.RafteryBurnin, t.RafteryTotal, t.RafteryLeast, t.RafteryDependence = length.Burnin, length.Total, length.Least, length.Dependence()
	})
	return t
}
