package charts

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mixwell/mixwell/coordinator/diagnostics"
	"github.com/mixwell/mixwell/coordinator/plot"
	"github.com/mixwell/mixwell/coordinator/summary"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

// memory is [column][chain][draw].
type memory [][][]float64

func (m memory) Read(columns []int, from, to, stride int) ([][][]float64, error) {
	out := make([][][]float64, len(columns))
	for i, column := range columns {
		for _, chain := range m[column] {
			var draws []float64
			for d := from; d < to; d += stride {
				draws = append(draws, chain[d])
			}
			out[i] = append(out[i], draws)
		}
	}
	return out, nil
}

func simulate(chains, n int, draw func(rng *rand.Rand, chain, i int) float64) [][]float64 {
	rng, x := rand.New(rand.NewPCG(1, uint64(n))), make([][]float64, chains)
	for c := range x {
		for i := range n {
			x[c] = append(x[c], draw(rng, c, i))
		}
	}
	return x
}

func normal(rng *rand.Rand, _, _ int) float64 { return rng.NormFloat64() }

// runOf names its columns x[1], x[2] ...
func runOf(burnin int, columns ...[][]float64) *summary.Run {
	r := &summary.Run{Draws: memory(columns), Chains: len(columns[0]), Thin: 1, Burnin: burnin, Total: len(columns[0][0])}
	for i := range columns {
		r.Columns = append(r.Columns, &mixwellv1.Column{Name: fmt.Sprintf("x[%d]", i+1), Monitored: true})
	}
	return r
}

func albumOf(t testing.TB, r *summary.Run) *Album {
	s, err := summary.Summarise(t.Context(), r, false)
	if err != nil {
		t.Fatal(err)
	}
	return New(t.Context(), r, s, Sampled)
}

func svgOf(t *testing.T, a *Album, name, kind string, rough bool) string {
	t.Helper()
	drawn, err := a.Variables(t.Context(), []string{name}, rough)
	if err != nil {
		t.Fatal(err)
	}
	return drawn[0][slices.IndexFunc(drawn[0], func(c Chart) bool { return c.Kind == kind })].SVG()
}

func holds(t *testing.T, svg string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(svg, text) {
			t.Errorf("%q is not among %s", text, regexp.MustCompile(`(<[^>]*>)+`).ReplaceAllString(svg, "|"))
		}
	}
}

func TestAThinnedHistoryKeepsASpikeAndAStuckStretch(t *testing.T) {
	const n = 30_011
	x := simulate(20, n, normal)
	x[2][17_001], x[19][23_456] = 40, -55 // the last chain has no line of its own
	for i := 9_000; i < 9_050; i++ {      // less than a bin
		x[18][i] = 0.25
	}
	a := albumOf(t, runOf(1000, x))
	for _, rough := range []bool{false, true} {
		trace := newTrace(20, 1000, n, rough, false)
		trace.add(0, x)
		at := func(draw int) float64 { return float64(draw + 1) }
		spikes := trace.spikes(at)
		if len(spikes) != 2 || spikes[0].Y != 40 || spikes[1].Y != -55 || math.Abs(spikes[1].X-23_457) > n/roughBins {
			t.Errorf("the spikes are %v", spikes)
		}
		if !slices.Contains(trace.line(2, at, false), plot.Point{X: 17_002, Y: 40}) {
			t.Error("the third chain's line misses its spike")
		}
		if got := trace.stuck(); !slices.Equal(got, []stretch{{18, 9_000, 9_050, 0.25}}) {
			t.Errorf("the stuck stretches are %v", got)
		}
		if rough && testing.Short() {
			continue
		}
		a.most = 1 << 21
		whole := svgOf(t, a, "x[1]", History, rough)
		holds(t, whole, "stuck: chain 19 for 50 draws", "extreme draw", "burn-in", ">−40<", ">40<")
		a.most = 20 * 1003 // a piece ends within the stretch
		if svgOf(t, a, "x[1]", History, rough) != whole {
			t.Error("reading the history in pieces changes it")
		}
	}
}

func TestOrdinaryRepeatsAreNotStuck(t *testing.T) {
	for _, acceptance := range []float64{0.02, 0.2, 0.9} {
		var value float64
		trace := newTrace(4, 0, 20_000, false, false)
		trace.add(0, simulate(4, 20_000, func(rng *rand.Rand, _, _ int) float64 {
			if rng.Float64() < acceptance {
				value = rng.NormFloat64()
			}
			return value
		}))
		if stuck := trace.stuck(); len(stuck) > 0 {
			t.Errorf("at an acceptance of %v, stuck: %v", acceptance, stuck)
		}
	}
}

func TestWideStartsAreNamedAndDoNotSetTheScale(t *testing.T) {
	x := simulate(4, 1000, normal)
	x[0][0], x[1][0] = 5000, -300
	svg := svgOf(t, albumOf(t, runOf(200, x)), "x[1]", History, false)
	holds(t, svg, "off the scale: −300 to 5000", ">−5<", ">5<")
}

func TestTheDiagramEndsAtTheRatioOfTheSecondHalf(t *testing.T) {
	// In the second half each chain covers 0..99 evenly, the second shifted by 100:
	// the central 80 % is 80 wide within a chain, and 160 pooled.
	x := simulate(2, 1000, func(_ *rand.Rand, c, i int) float64 { return float64(i%100 + 100*c) })
	holds(t, svgOf(t, albumOf(t, runOf(0, x)), "x[1]", GRB, false), "ending at 2.00", "#d62020", "#1a9641", "#1f4fd0")
}

func TestRankHeights(t *testing.T) {
	for name, tc := range map[string]struct{ x, want [][]float64 }{
		"apart":       {[][]float64{{1, 2, 3, 4}, {5, 6, 7, 8}}, [][]float64{{2, 2, 0, 0}, {0, 0, 2, 2}}},
		"interleaved": {[][]float64{{1, 3, 5, 7}, {2, 4, 6, 8}}, [][]float64{{1, 1, 1, 1}, {1, 1, 1, 1}}},
		"equal ties":  {[][]float64{{0, 0, 0, 1}, {0, 1, 0, 0}}, [][]float64{{1, 1, 1, 1}, {1, 1, 1, 1}}},
		// Six zeros share the first three bins, and four are the first chain's.
		"unequal ties": {[][]float64{{0, 0, 0, 0}, {0, 1, 0, 1}}, [][]float64{{4. / 3, 4. / 3, 4. / 3, 0}, {2. / 3, 2. / 3, 2. / 3, 2}}},
	} {
		var sample diagnostics.Sample
		sample.Load(tc.x)
		got := rankHeights(tc.x, &sample, 4)
		if !slices.EqualFunc(slices.Concat(got...), slices.Concat(tc.want...), func(a, b float64) bool { return math.Abs(a-b) < 1e-12 }) {
			t.Errorf("%s: %v, want %v", name, got, tc.want)
		}
	}
	if got := leastLevel([][]float64{{1, 1}, {2, 0}, {1, 1}, {0.5, 1.5}}, 2); !slices.Equal(got, []int{1, 3}) {
		t.Errorf("the least level chains are %v", got)
	}
}

func above(limit float64) summary.Expr {
	return summary.Expr{Text: fmt.Sprint("x[1] > ", limit), Inputs: []int{0}, Event: true, Eval: func(in [][][]float64, chains, n int) [][]float64 {
		return simulate(chains, n, func(_ *rand.Rand, c, i int) float64 { return float64(one(in[0][c][i] > limit)) })
	}}
}

func TestTheDensityAndItsShadedAreaAreRight(t *testing.T) {
	const n, step = 200_000, 2
	for name, tc := range map[string]struct {
		quantile, density func(float64) float64
		tail              float64 // above 1
	}{
		"normal": {
			func(p float64) float64 { return math.Sqrt2 * math.Erfinv(2*p-1) },
			func(x float64) float64 { return math.Exp(-x*x/2) / math.Sqrt(2*math.Pi) }, math.Erfc(1/math.Sqrt2) / 2,
		},
		"half normal": {
			func(p float64) float64 { return math.Sqrt2 * math.Erfinv(p) },
			func(x float64) float64 { return 2 * math.Exp(-x*x/2) / math.Sqrt(2*math.Pi) }, math.Erfc(1 / math.Sqrt2),
		},
	} {
		x := simulate(1, n, func(_ *rand.Rand, _, i int) float64 { return tc.quantile((float64(i) + 0.5) / n) })
		var sample diagnostics.Sample
		sample.Load(x)
		h := newHistogram(x, nil, &sample)
		curve := h.points(h.density(0.05, step), step)
		for _, p := range curve {
			// Smoothing is off by half the bandwidth squared times f'', which is 0.001 at most.
			if math.Abs(p.Y-tc.density(p.X)) > 0.002 {
				t.Fatalf("%s: the density at %v is %v, want %v", name, p.X, p.Y, tc.density(p.X))
			}
		}
		event, area := above(1), 0.0
		region := regions(curve, &variable{expr: &event})[0]
		for i := 1; i < len(region); i++ {
			area += (region[i].X - region[i-1].X) * (region[i].Y + region[i-1].Y) / 2
		}
		if math.Abs(region[0].X-1) > h.cell() || math.Abs(area-tc.tail) > 0.002 {
			t.Errorf("%s: the shade begins at %v and has area %v, want 1 and %v", name, region[0].X, area, tc.tail)
		}
	}
}

func TestAnEventIsShadedWithItsProbability(t *testing.T) {
	r := runOf(0, simulate(4, 1000, func(_ *rand.Rand, c, i int) float64 { return float64((i+c)%4) + 0.5 }))
	r.Exprs = []summary.Expr{above(3), above(9)}
	a := albumOf(t, r)
	holds(t, svgOf(t, a, "x[1]", Density, false), "P(x[1] &gt; 3) = 0.25", "#d55e00")
	holds(t, svgOf(t, a, "x[1] > 9", Density, false), "Posterior of x[1]<", "P(x[1] &gt; 9) &lt; ")
	r.Given = new(above(2))
	holds(t, svgOf(t, albumOf(t, r), "x[1]", Density, false), "given x[1] &gt; 2", "P(x[1] &gt; 3) = 0.5", ">2.6<")
}

func TestCaterpillars(t *testing.T) {
	for n, want := range map[int][]string{3: {">x[1]<", ">x[3]<"}, 900: {"ranked by its median", "up to 3 elements"}} {
		chart, err := albumOf(t, runOf(0, slices.Repeat([][][]float64{simulate(2, 10, normal)}, n)...)).Array("x")
		if err != nil {
			t.Fatal(err)
		}
		holds(t, chart.SVG(), want...)
	}
}

func TestOddDrawsAreDrawnOrExplained(t *testing.T) {
	far := regexp.MustCompile(`NaN|Inf[^o]|d='[^']*\d{5}`)
	pdf, _ := plot.FormatOf("pdf")
	for name, draw := range map[string]func(*rand.Rand, int, int) float64{
		"constant":       func(*rand.Rand, int, int) float64 { return 3 },
		"frozen apart":   func(_ *rand.Rand, c, _ int) float64 { return float64(c) / 3 },
		"missing":        func(*rand.Rand, int, int) float64 { return math.NaN() },
		"some infinite":  func(rng *rand.Rand, _, i int) float64 { return rng.Float64() / float64(i%5) },
		"vast":           func(rng *rand.Rand, _, _ int) float64 { return (2*rng.Float64() - 1) * math.MaxFloat64 },
		"tiny":           func(rng *rand.Rand, _, _ int) float64 { return float64(rng.IntN(9)) * 5e-324 },
		"far from zero":  func(rng *rand.Rand, _, _ int) float64 { return 1e9 + 1e-3*rng.NormFloat64() },
		"rare":           func(_ *rand.Rand, c, i int) float64 { return float64(one(c == 0 && i == 77)) },
		"running away":   func(rng *rand.Rand, _, i int) float64 { return rng.NormFloat64() * math.Exp(float64(5*i)) },
		"large integers": func(rng *rand.Rand, _, _ int) float64 { return 1e17 + float64(16*rng.IntN(4)) },
	} {
		for _, size := range [][3]int{{1, 0, 0}, {3, 1, 0}, {2, 5, 5}, {1, 150, 50}, {17, 80, 30}} {
			x := simulate(size[0], size[1], draw)
			r := runOf(size[2], x, x)
			r.Exprs = []summary.Expr{above(0.5)}
			a := albumOf(t, r)
			fine, err1 := a.Variables(t.Context(), []string{"x[1]", "x[1] > 0.5"}, false)
			rough, err2 := a.Variables(t.Context(), []string{"x[2]"}, true)
			pair, err3 := a.Pair(t.Context(), "x[1]", "x[2]")
			array, err4 := a.Array("x")
			if err := errors.Join(err1, err2, err3, err4); err != nil {
				t.Fatalf("%s %v: %v", name, size, err)
			}
			for _, c := range slices.Concat(fine[0], fine[1], rough[0], []Chart{pair, array}) {
				if bad := far.FindString(c.SVG()); bad != "" {
					t.Errorf("%s %v: the %s has %s", name, size, c.Kind, bad[max(0, len(bad)-30):])
				}
			}
			if size[0] == 17 && !testing.Short() {
				if err := pdf.Write(fine[0][1].Figure, io.Discard); err != nil {
					t.Errorf("%s: %v", name, err)
				}
			}
		}
	}
}

func BenchmarkVariable(b *testing.B) {
	a := albumOf(b, runOf(200, simulate(16, 500, normal)))
	for _, rough := range []bool{false, true} {
		b.Run(fmt.Sprint("rough=", rough), func(b *testing.B) {
			for b.Loop() {
				drawn, _ := a.Variables(b.Context(), []string{"x[1]"}, rough)
				for _, c := range drawn[0] {
					c.SVG()
				}
			}
		})
	}
}
