package diagnostics

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// A recipe makes chains that R can make too: a Lehmer generator drives an
// autoregression that repeats a draw with probability stick.
type recipe struct {
	chains, draws              int
	keep, stick, offset, grain float64 // the offset is the first chain's
}

func (r recipe) make() [][]float64 {
	state := uint64(1)
	uniform := func() float64 {
		state = state * 48271 % 2147483647
		return float64(state) / 2147483647
	}
	x := make([][]float64, r.chains)
	for c := range x {
		v := 0.0
		for range r.draws {
			if uniform() >= r.stick {
				v = float64(r.keep*v) + (uniform() - 0.5)
			}
			x[c] = append(x[c], math.Floor((v+r.offset)*r.grain))
		}
		r.offset = 0
	}
	return x
}

func near(got, want, tolerance float64) bool {
	return got == want || math.IsNaN(got) && math.IsNaN(want) || math.Abs(got-want) <= tolerance*math.Abs(want)
}

func loaded(x [][]float64) *Sample {
	s := new(Sample)
	s.Load(x)
	return s
}

// The answers are from R: rhat, ess_bulk, ess_tail and mcse_mean of posterior
// 1.4.0, gelman.diag(autoburnin = FALSE) of coda 0.19-4, and quantile(x, 0.025).
func TestAgainstR(t *testing.T) {
	nan := math.NaN()
	var s Sample // one for all, so that anything left from an earlier load shows
	for _, tc := range []struct {
		name   string
		recipe recipe
		want   [6]float64
	}{
		{"independent", recipe{4, 500, 0, 0, 0, 1 << 30}, [6]float64{1.00007996998, 1973.13139516, 1972.4701712, 7041042.67517, 0.999952864382, -510871476.625}},
		{"sticky, odd length", recipe{3, 1001, 0.5, 0.6, 0, 1 << 30}, [6]float64{1.00954229622, 417.993734361, 780.533119411, 16957119.673, 1.00608493023, -609600767}},
		{"antithetic", recipe{2, 400, -0.875, 0, 0, 1 << 30}, [6]float64{1.00738604539, 2322.47198959, 501.011667105, 13154113.7449, 1.00071045239, -1261047560.2}},
		{"small integers", recipe{4, 333, 0.5, 0.25, 0, 3}, [6]float64{1.00665237522, 337.026588473, 396.411018794, 0.0564107095743, 1.008195746, -2}},
		{"slow", recipe{2, 9000, 0.984375, 0.5, 0, 1 << 30}, [6]float64{1.01276781359, 95.5194664907, 193.099291331, 162716866.662, 1.00675820085, -3506436865}},
		{"one chain apart", recipe{3, 5001, 0.25, 0, 2, 1 << 30}, [6]float64{1.66283178899, 4.76764402519, 29.4862749899, 586663262.674, 5.7958414506, -522042022.4}},
		{"short", recipe{8, 13, 0.5, 0, 0, 1 << 30}, [6]float64{1.17999168752, 58.55835063, 84.121703854, 45942112.0408, 1.09819126895, -614589761.6}},
		{"one chain", recipe{1, 600, 0.5, 0, 0, 1 << 30}, [6]float64{0.99886411785, 234.006933353, 329.561646301, 23526193.8871, nan, -624258056.6}},
	} {
		x := tc.recipe.make()
		s.Load(x)
		m := MomentsOf(x)
		for i, got := range [6]float64{s.Rhat(), s.ESSBulk(), s.ESSTail(), m.SD / math.Sqrt(s.ESSMean()), m.PSRF, s.Quantile(0.025)} {
			if !near(got, tc.want[i], 1e-9) {
				t.Errorf("%s: figure %d is %v, want %v", tc.name, i, got, tc.want[i])
			}
		}
	}
}

func TestMomentsKeepTheirDigitsBesideALargeMean(t *testing.T) {
	for _, base := range []float64{0, 1e15} {
		got := MomentsOf([][]float64{{base + 1, base + 2, base + 3}, {base + 3, base + 5, base + 7}})
		// The means are 2 and 5, the variances 1 and 4, so V = 2/3 · 2.5 + 3/2 · 4.5.
		if got.Mean != base+3.5 || !near(got.SD, math.Sqrt(4.7), 1e-15) || got.Within != 2.5 || got.Between != 13.5 || !near(got.Ratio, 101.0/30, 1e-15) {
			t.Errorf("about %v: %+v", base, got)
		}
	}
}

func TestUndefinedFiguresAreNaN(t *testing.T) {
	for _, x := range [][][]float64{nil, {{}, {}}, {{1}, {2}}, {{1, 2, 3}, {4, 5, 6}}, {slices.Repeat([]float64{0.1}, 50)}} {
		s := loaded(x)
		location, _ := s.Shifts()
		for i, got := range []float64{s.Rhat(), s.ESSBulk(), s.ESSTail(), s.ESSMean(), location.Size} {
			if !math.IsNaN(got) {
				t.Errorf("%v: figure %d is %v", x, i, got)
			}
		}
	}
	if got := loaded([][]float64{slices.Repeat([]float64{0.1}, 50), slices.Repeat([]float64{0.7}, 50)}).Rhat(); !math.IsInf(got, 1) {
		t.Errorf("chains constant at different values have R-hat %v", got)
	}
}

// awkward returns short chains of values that strain a radix sort.
func awkward(rng *rand.Rand) [][]float64 {
	specials := []float64{0, math.Copysign(0, -1), math.Inf(1), math.Inf(-1), math.NaN(), math.MaxFloat64, -math.MaxFloat64, 5e-324}
	kinds := []func() float64{
		rng.NormFloat64,
		func() float64 { return 1e9 + rng.NormFloat64()*1e-5 },
		func() float64 { return float64(rng.IntN(3)) },
		func() float64 { return math.Float64frombits(rng.Uint64()) },
		func() float64 { return specials[rng.IntN(len(specials))] },
	}
	usual, rare := kinds[rng.IntN(len(kinds))], kinds[rng.IntN(len(kinds))]
	x, draws := make([][]float64, 1+rng.IntN(4)), 1+rng.IntN(150)
	for c := range x {
		v := usual()
		for range draws {
			if u := rng.Float64(); u < 0.05 {
				v = rare()
			} else if u < 0.6 {
				v = usual()
			}
			x[c] = append(x[c], v)
		}
	}
	return x
}

func sortedWindow(x [][]float64, w Window) []float64 {
	var all []float64
	for _, chain := range x {
		for _, v := range chain[w.From:w.To] {
			if math.IsNaN(v) {
				v = math.Inf(1)
			}
			all = append(all, v)
		}
	}
	slices.Sort(all)
	return all
}

func TestOrderStatisticsMatchAPlainSort(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	width := func(x [][]float64, w Window) float64 {
		v := sortedWindow(x, w)
		return v[9*len(v)/10] - v[len(v)/10]
	}
	var s Sample
	for range 300 {
		x := awkward(rng)
		s.Load(x)
		for k, want := range sortedWindow(x, Window{0, len(x[0])}) {
			if got := s.smallest(k + 1); got != want {
				t.Fatalf("draw %d in order is %v, want %v, of %v", k, got, want, x)
			}
		}
		if rhat, bulk := s.Rhat(), s.ESSBulk(); rhat < 0.7 || bulk <= 0 {
			t.Fatalf("R-hat %v and ESS %v, of %v", rhat, bulk, x)
		}
		windows := RunWindows(len(x[0]))
		pooled, within := s.Widths(windows)
		for k, w := range windows {
			sum := 0.0
			for c := range x {
				sum += width(x[c:c+1], w)
			}
			if !near(pooled[k], width(x, w), 0) || !near(within[k], sum/float64(len(x)), 0) {
				t.Fatalf("window %v has widths %v and %v, of %v", w, pooled[k], within[k], x)
			}
		}
	}
}

func TestAutocovariancesMatchTheirDefinition(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var a autocovariance
	for _, n := range []int{3, 8, 39, 41, 360, 361, 2 * 8 * tileRows, 4001} {
		series, streaks := make([]float64, n), make([]int32, n)
		for i := range series {
			series[i], streaks[i] = rng.NormFloat64(), int32(i)
		}
		a.reset(series, n)
		a.add(streaks, 0.25)
		for sums := []float64(nil); len(sums) < n; {
			sums = a.extend()
			for lag, got := range sums {
				want := 0.0
				for i := range n - lag {
					want += (series[i] - 0.25) * (series[i+lag] - 0.25)
				}
				if math.Abs(got-want) > 1e-13*float64(n) {
					t.Fatalf("%d draws, lag %d of %d: got %v, want %v", n, lag, len(sums), got, want)
				}
			}
		}
	}
}

func TestWindows(t *testing.T) {
	if w := BUGSWindows(499); w != nil {
		t.Errorf("499 draws: %v", w)
	}
	if w := BUGSWindows(550); len(w) != 5 || w[0] != (Window{50, 100}) || w[4] != (Window{250, 500}) {
		t.Errorf("550 draws: %v", w)
	}
	if w := BUGSWindows(10_199); len(w) != 100 || w[0] != (Window{50, 101}) {
		t.Errorf("10,199 draws: %v", w)
	}
	for n := 40; n < 300_000; n += 1 + n/50 {
		if w := RunWindows(n); len(w) < 20 || n > 200 && len(w) < 45 || len(w) > 100 || w[0].From != 0 || w[len(w)-1].To != n {
			t.Errorf("%d draws have %d windows: %v", n, len(w), w)
		}
	}
}

func TestADriftDoesNotInflateItsOwnError(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, chains := range []int{1, 16} {
		const total, drift = 64_000, 0.3
		x := make([][]float64, chains)
		for c := range x {
			for i := range total / chains {
				x[c] = append(x[c], rng.NormFloat64()+2*drift*float64(i*chains)/total)
			}
		}
		location, spread := loaded(x).Shifts()
		// The error is itself estimated, to about 20 %.
		size, se := drift/math.Sqrt(1+drift*drift/3), 2/math.Sqrt(total)
		if math.Abs(location.Size-size) > 4*se || !near(location.Error, se, 0.6) || spread.Exceeds(0, 4) {
			t.Errorf("%d chains: location %+v and spread %+v, want %v ± %v and 0", chains, location, spread, size, se)
		}
	}
}

// BenchmarkSample times all the figures of one variable.
func BenchmarkSample(b *testing.B) {
	for _, r := range []recipe{{16, 2000, 0, 0, 0, 1 << 30}, {16, 2000, 0.3, 0.56, 0, 1 << 30}, {16, 50_000, 0.999, 0.56, 0, 1 << 30}} {
		b.Run(fmt.Sprintf("%dx%d/keep=%v", r.chains, r.draws, r.keep), func(b *testing.B) {
			x := r.make()
			s := loaded(x)
			for b.Loop() {
				s.Load(x)
				_ = s.Rhat() + s.ESSBulk() + s.ESSTail() + s.ESSMean()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*r.chains*r.draws), "ns/draw")
		})
	}
}

func TestScoresAreTheNormalQuantiles(t *testing.T) {
	for _, draws := range []int{4, 256, 258, 20_000, 300_000} {
		var table scoreTable
		table.reset(draws)
		for twice := 2; twice <= 2*draws; twice++ {
			if got, want := table.of(0, twice-1), table.exact(twice); math.Abs(got-want) > 1e-11 {
				t.Fatalf("twice the rank %d of %d: got %v, want %v", twice, draws, got, want)
			}
		}
	}
}
