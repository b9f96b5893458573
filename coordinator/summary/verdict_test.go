package summary

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

// With hundreds of seeds, expect chance to mislabel a few of the slow and short runs.
var seeds = flag.Int("seeds", 1, "how many seeds each verdict is tried with")

// verdict returns the summary, having checked that a Judge agrees with it.
func verdict(t *testing.T, r *Run) *mixwellv1.Summary {
	t.Helper()
	s := summarised(t, r)
	d, err := new(Judge).Converged(t.Context(), r)
	if err != nil || d.Done != s.GetConverged() || d.Done && (d.Hopeless || !proto.Equal(d.Summary, s)) {
		t.Fatalf("Converged = %v, %v, but the summary is %v", d, err, s)
	}
	return s
}

func pointwise(s source, f func(float64) float64) [][]float64 {
	return mapped(s.metropolis(), func(_, _ int, v float64) float64 { return f(v) })
}

func TestHealthyRunsRaiseNoAlarm(t *testing.T) {
	for name, column := range map[string]func(source) testColumn{
		"metropolis": func(s source) testColumn { return parameter("x", s.metropolis()) },
		"antithetic": func(s source) testColumn { return parameter("x", s.ar1(-0.5)) },
		"large mean": func(s source) testColumn {
			return parameter("x", pointwise(s, func(v float64) float64 { return 1e9 + v/1000 }))
		},
		"tiny scale": func(s source) testColumn {
			return parameter("x", pointwise(s, func(v float64) float64 { return v * 1e-30 }))
		},
		"cauchy": func(s source) testColumn {
			return parameter("x", pointwise(s, func(v float64) float64 { return math.Tan(math.Pi / 2 * math.Erf(v/math.Sqrt2)) }))
		},
		"constant": func(s source) testColumn { return derived("x", s.constant(2.5)) },
		"constant but for rounding": func(s source) testColumn {
			return derived("x", apart(s.constant(1), 5, 0x1p-52))
		},
		"small integers": func(s source) testColumn { return derived("x", pointwise(s, math.Round)) },
		"even odds": func(s source) testColumn {
			return derived("x", pointwise(s, func(v float64) float64 { return either(v > 0, 1.0, 0) })).asEvent()
		},
		"rare event": func(s source) testColumn {
			return derived("x", pointwise(s, func(v float64) float64 { return either(v > 3.3, 1.0, 0) })).asEvent()
		},
		"one long visit in one chain": func(s source) testColumn {
			return derived("x", mapped(s.constant(0), func(c, i int, _ float64) float64 { return either(c == 0 && i < 90, 1.0, 0) })).asEvent()
		},
		"NaN half the time": func(s source) testColumn { return derived("x", pointwise(s, math.Log)) },
		"infinite at times": func(s source) testColumn {
			return derived("x", pointwise(s, func(v float64) float64 { return v / math.Round(v) }))
		},
		"always NaN":               func(s source) testColumn { return derived("x", s.constant(math.NaN())) },
		"constant log density":     func(s source) testColumn { return density(s.constant(0)) },
		"unmonitored and derived":  func(s source) testColumn { return derived("x", s.walk()).hidden() },
		"log density a little off": func(s source) testColumn { return density(apart(s.ar1(0), 4, 0.4)) },
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range *seeds {
				s := seeded(seed, 8, 2001)
				if got := verdict(t, runOf(parameter("ok", s.ar1(0)), column(s))); !got.GetConverged() {
					t.Errorf("seed %d: %v", seed, got.GetFindings())
				}
			}
		})
	}
}

func TestFaultsAreNamedAndToldApart(t *testing.T) {
	ramp := func(s source, i int) float64 { return float64(i) / float64(s.draws) }
	for _, tc := range []struct {
		name   string
		column func(source) testColumn
		kind   mixwellv1.FindingKind
		says   string
	}{
		{"two modes", func(s source) testColumn { return parameter("x", apart(s.metropolis(), 7, 8)) }, kindModes, "the median is"},
		{"one chain in another mode", func(s source) testColumn { return parameter("x", apart(s.metropolis(), 1, 8)) }, kindModes, "in chain 1."},
		{"unequal scales", func(s source) testColumn {
			return parameter("x", mapped(s.metropolis(), func(c, _ int, v float64) float64 { return either(c < 8, 4*v, v) }))
		}, kindModes, "80 % width"},
		{"constant at different values", func(s source) testColumn { return derived("x", apart(s.constant(0), 1, 1)).asEvent() }, kindModes, "infinite"},
		{"unmonitored with a flat prior", func(s source) testColumn { return parameter("x", apart(s.metropolis(), 7, 8)).hidden().flat() }, kindModes, "T(0,)"},
		{"frozen chain", func(s source) testColumn { return parameter("x", frozen(s.metropolis())) }, kindStuck, "chain 3,"},
		{"frozen and unmonitored", func(s source) testColumn { return parameter("x", frozen(s.metropolis())).hidden() }, kindStuck, "--step"},
		{"frozen and derived", func(s source) testColumn { return derived("x", frozen(s.metropolis())) }, kindStuck, "chain 3,"},
		{"constant parameter", func(s source) testColumn { return parameter("x", s.constant(1)) }, kindStuck, "any chain"},
		{"drift of a quarter sd", func(s source) testColumn {
			return parameter("x", mapped(s.ar1(0), func(_, i int, v float64) float64 { return v + ramp(s, i)/2 }))
		}, kindDrift, "move up together"},
		{"drift of many sd", func(s source) testColumn {
			return parameter("x", mapped(s.metropolis(), func(_, i int, v float64) float64 { return v - 20*ramp(s, i) }))
		}, kindDrift, "--burnin 2000"},
		{"widening", func(s source) testColumn {
			return parameter("x", mapped(s.ar1(0), func(_, i int, v float64) float64 { return v * (1 + ramp(s, i)) }))
		}, kindDrift, "widen together"},
		{"straggler", func(s source) testColumn {
			return parameter("x", mapped(s.ar1(0.3), func(c, i int, v float64) float64 { return v + either(c == 4, 9*(1-ramp(s, i)), 0) }))
		}, kindDrift, "not chain 5"},
		{"climbing log density", func(s source) testColumn {
			c := density(mapped(s.ar1(0), func(_, i int, v float64) float64 { return v + ramp(s, i) }))
			c.Name = "x"
			return c
		}, kindDrift, "move up"},
		{"tracking off", func(s source) testColumn {
			return parameter("x", mapped(s.walk(), func(_, i int, v float64) float64 { return v * (1 + 9*ramp(s, i)) }))
		}, kindTracking, "improper"},
		{"flung far early on", func(s source) testColumn {
			return parameter("x", mapped(s.ar1(0.9999), func(_, i int, v float64) float64 { return either(i < 20, v, 1e6*v) })).flat()
		}, kindTracking, "began with"},
		{"hardly moving", func(s source) testColumn { return parameter("x", s.ar1(0.9999)) }, kindSlow, "over 100 times as long"},
		{"overflow", func(s source) testColumn {
			return parameter("x", pointwise(s, func(v float64) float64 { return v * 1e308 }))
		}, kindTracking, "not finite"},
		{"slow", func(s source) testColumn { return parameter("x", s.ar1(0.992)) }, kindSlow, "--sampler vector"},
		{"too short", func(s source) testColumn { return parameter("x", s.ar1(0.93)) }, kindMore, "resume RUN --draws"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			for seed := range *seeds {
				s := seeded(seed, 16, 1000)
				got := verdict(t, runOf(parameter("ok", s.ar1(0)), tc.column(s)))
				if got.GetConverged() {
					t.Fatalf("seed %d: converged", seed)
				}
				f := got.GetFindings()[0]
				if len(got.GetFindings()) != 1 || f.GetVariable() != "x" || f.GetKind() != tc.kind || !strings.Contains(f.GetEvidence()+f.GetAdvice(), tc.says) {
					t.Errorf("seed %d: got %v, want %v saying %q", seed, got.GetFindings(), tc.kind, tc.says)
				}
			}
		})
	}
}

func TestRandomWalksNeverConverge(t *testing.T) {
	runs, tracking := max(5**seeds, 40), 0
	for seed := range runs {
		got := verdict(t, runOf(parameter("x", seeded(seed, 16, 500).walk())))
		if got.GetConverged() {
			t.Fatalf("seed %d: converged", seed)
		}
		if got.GetFindings()[0].GetKind() == kindTracking {
			tracking++
		}
	}
	if t.Logf("%d of %d called tracking off", tracking, runs); 5*tracking < 4*runs {
		t.Fail()
	}
}

func TestADriftThatRhatPassesIsCaught(t *testing.T) {
	x := mapped(seeded(1, 16, 2000).ar1(0), func(_, i int, v float64) float64 { return v + either(i < 1000, 0, 0.2) })
	got := verdict(t, runOf(parameter("x", x)))
	if v := got.GetVariables()[0]; v.GetRhat() > 1.01 || v.GetVarianceRatio() > 1.001 || got.GetFindings()[0].GetKind() != kindDrift {
		t.Errorf("R-hat %v, ratio %v, findings %v", v.GetRhat(), v.GetVarianceRatio(), got.GetFindings())
	}
}

func TestOneStrayChainAmongHundredsIsCaught(t *testing.T) {
	got := verdict(t, runOf(parameter("x", apart(seeded(1, 1024, 100).ar1(0), 1, 9))))
	if got.GetWorst().GetRhat() > 1.01 || got.GetConverged() || got.GetFindings()[0].GetKind() != kindModes {
		t.Errorf("worst %v, findings %v", got.GetWorst(), got.GetFindings())
	}
}

// Short chains make a shift of 0.1 sd common, so only its standard error guards it.
func TestManyVariablesRaiseNoDriftAlarm(t *testing.T) {
	for _, chains := range []int{1, 2, 4, 16} {
		s := seeded(chains, chains, 1600/chains)
		var columns []testColumn
		for i := range 50 * *seeds {
			columns = append(columns, parameter(fmt.Sprint("x", i), s.ar1(0.3)))
		}
		// Any other kind would be listed before "more draws".
		for _, f := range summarised(t, runOf(columns...)).GetFindings() {
			if f.GetKind() != kindMore {
				t.Errorf("%d chains: %v", chains, f)
			}
		}
	}
}

func TestTheDrawsAskedForAreEnough(t *testing.T) {
	x := seeded(1, 16, 8000).ar1(0.85)
	r := runOf(parameter("x", x))
	r.Total, r.TargetESS = 400, 2000
	advice := verdict(t, r).GetFindings()[0].GetAdvice()
	// An autocorrelation time of 12.3 asks for 1,540 draws.
	if _, err := fmt.Sscanf(advice[strings.Index(advice, "--draws"):], "--draws %d", &r.Total); err != nil || r.Total > 2*1540 {
		t.Fatalf("advice %q: %v", advice, err)
	}
	if got := verdict(t, r); !got.GetConverged() {
		t.Errorf("after %d draws: %v", r.Total, got.GetFindings())
	}
}

func TestARunPassesEveryTargetUpToItsESS(t *testing.T) {
	r := runOf(parameter("x", seeded(1, 16, 1500).metropolis()))
	r.Exprs = []Expr{above(0, 1), above(0, 3.5), above(0, 9)}
	rows := summarised(t, r).GetVariables()
	reached := min(rows[0].GetEssBulk(), rows[1].GetEssBulk()) // the rarer events never hold a run back
	for _, target := range []float64{1, 400, 2000, reached, reached + 1, 1e9} {
		r.TargetESS = target
		if got := verdict(t, r).GetConverged(); got != (target <= reached) {
			t.Errorf("with ESS %v and target %v, converged = %v", reached, target, got)
		}
	}
}

func TestExpressionsAreJudged(t *testing.T) {
	s := seeded(1, 8, 1000)
	r := runOf(parameter("ok", s.ar1(0)), derived("x", apart(s.ar1(0), 4, 5)).hidden())
	r.Exprs = []Expr{above(1, 2.5)}
	if got := verdict(t, r); got.GetConverged() || got.GetFindings()[0].GetVariable() != "x > 2.5" {
		t.Error(got.GetFindings())
	}
}

func TestUnmonitoredParametersThatDisagreeAreNoted(t *testing.T) {
	s := seeded(1, 8, 1000)
	got := verdict(t, runOf(parameter("ok", s.ar1(0)), parameter("label", apart(s.ar1(0), 4, 5)).hidden()))
	if !got.GetConverged() || len(got.GetVariables()) != 1 || !strings.Contains(fmt.Sprint(got.GetNotes()), "label (R-hat 1.") {
		t.Error(got.GetFindings(), got.GetNotes())
	}
}

func TestAFlawRulesOutConvergence(t *testing.T) {
	r := runOf(parameter("x", seeded(1, 16, 500).ar1(0)))
	report := &mixwellv1.PackReport{Flaws: []*mixwellv1.Flaw{{Variable: "tau", Evidence: "Flat.", Advice: "Mend it."}}}
	r.Reports = []*mixwellv1.PackReport{report, report}
	want := &mixwellv1.Finding{Kind: kindFlaw, Variable: "tau", Evidence: "Flat.", Advice: "Mend it."}
	if got := verdict(t, r).GetFindings(); len(got) != 1 || !proto.Equal(got[0], want) {
		t.Error(got)
	}
	for _, d := range decisions(t, r) {
		if d.Done || !d.Hopeless {
			t.Error(d)
		}
	}
}

func TestFindingsAreCappedWorstFirst(t *testing.T) {
	s := seeded(1, 4, 400)
	columns := []testColumn{parameter("short", s.ar1(0.8))}
	for i := range 30 {
		columns = append(columns, parameter(fmt.Sprint("b", i), apart(s.ar1(0), 2, either(i == 17, 9.0, 2))))
	}
	got := verdict(t, runOf(append(columns, parameter("still", s.constant(0)))...))
	if f := got.GetFindings(); len(f) != 10 || got.GetFindingsOmitted() != 22 || f[0].GetVariable() != "still" || f[1].GetVariable() != "b17" {
		t.Error(f, got.GetFindingsOmitted())
	}
}

func TestAParameterIsBlamedBeforeWhatDerivesFromIt(t *testing.T) {
	s := seeded(1, 8, 1000)
	r := runOf(derived("echo", apart(s.ar1(0), 3, 5)), derived("copy", s.ar1(0.995)), parameter("x", s.ar1(0.995)))
	r.Reports = []*mixwellv1.PackReport{{Acceptance: slices.Concat(slices.Repeat([]float64{math.NaN()}, 16), slices.Repeat([]float64{0.002}, 8))}}
	r.Reports[0].Steps = r.Reports[0].GetAcceptance()
	got := verdict(t, r)
	if f := got.GetFindings(); len(f) != 2 || got.GetFindingsOmitted() != 1 || got.GetBgrVariable() != "x" || f[0].GetVariable() != "x" ||
		!strings.Contains(f[0].GetAdvice(), "lower the step") || f[1].GetAdvice() != f[0].GetAdvice() {
		t.Error(f)
	}
}

func TestTinyRunsAreNotConverged(t *testing.T) {
	for _, chains := range []int{1, 2, 9} {
		for draws := range fewestDraws {
			s := seeded(draws, chains, draws)
			r := runOf(parameter("x", s.metropolis()), derived("c", s.constant(1)), density(s.ar1(0)))
			given := above(0, 0)
			r.TargetESS, r.Exprs, r.Given, r.Burnin = 0, []Expr{above(0, 9)}, &given, draws%3
			if got := verdict(t, r); got.GetConverged() || got.GetFindings()[0].GetKind() != kindMore {
				t.Errorf("%d chains of %d: %v", chains, draws, got.GetFindings())
			}
			if _, err := Glance(t.Context(), r); err != nil || decisions(t, r)[0].Done {
				t.Errorf("%d chains of %d: burned in, or %v", chains, draws, err)
			}
		}
	}
}

func TestOneChainComesWithAWarning(t *testing.T) {
	got := verdict(t, runOf(parameter("x", seeded(1, 1, 5000).metropolis())))
	if !got.GetConverged() || !strings.Contains(fmt.Sprint(got.GetNotes()), "One chain") || !math.IsNaN(got.GetVariables()[0].GetPsrf()) {
		t.Error(got.GetFindings(), got.GetNotes())
	}
}
