package summary

import (
	"fmt"
	"math"
	"strings"
	"testing"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

func scanAfter(t *testing.T, text, option string, value any) {
	t.Helper()
	_, rest, _ := strings.Cut(text, option)
	if _, err := fmt.Sscan(strings.NewReplacer(",", " ", "'", " ", ". ", " ").Replace(rest+" "), value); err != nil {
		t.Fatalf("no %s in %q", option, text)
	}
}

func adviceOn(t *testing.T, r *Run, topic string) string {
	t.Helper()
	s, err := Summarise(t.Context(), r, true)
	if err != nil {
		t.Fatal(err)
	}
	for _, a := range s.GetAdvice() {
		if a.GetTopic() == topic {
			return a.GetEvidence() + " " + a.GetAction()
		}
	}
	return ""
}

func TestAChainThatCameInLateIsCaughtAndItsBurninWorks(t *testing.T) {
	for name, offset := range map[string]func(draw int) float64{
		"for a tenth of the draws": func(i int) float64 { return either(i < 200, 22.0, 0) },
		"not far":                  func(i int) float64 { return either(i < 200, -9.0, 0) },
		"briefly, from afar":       func(i int) float64 { return 1e4 * math.Pow(0.5, float64(i)) },
	} {
		x := mapped(seeded(1, 16, 2000).ar1(0.3), func(c, i int, v float64) float64 { return v + either(c == 4, offset(i), 0) })
		r := runOf(parameter("x", x))
		got := verdict(t, r)
		if got.GetConverged() || got.GetWorst().GetRhat() > 1.01 || !strings.Contains(got.GetFindings()[0].GetEvidence(), "Chain 5 came in late") {
			t.Fatalf("%s: %v, %v", name, got.GetWorst(), got.GetFindings())
		}
		if scanAfter(t, got.GetFindings()[0].GetAdvice(), "--burnin", &r.Burnin); r.Burnin > 400 || !verdict(t, r).GetConverged() {
			t.Errorf("%s: a burn-in of %d is not right", name, r.Burnin)
		}
	}
}

func TestHeavyTailsAreNotLateArrivals(t *testing.T) {
	for seed := range either(testing.Short(), 10, 100) * *seeds {
		z := seeded(seed, 16, 400).metropolis()
		for _, f := range []func(float64) float64{
			func(v float64) float64 { return math.Tan(math.Pi / 2 * math.Erf(v/math.Sqrt2)) }, func(v float64) float64 { return math.Exp(3 * v) },
		} {
			x := mapped(z, func(_, _ int, v float64) float64 { return f(v) })
			if c := quickCheck(&subject{}, x, standard{}); c.late.draws > 0 {
				t.Errorf("seed %d: %+v", seed, c.late)
			}
		}
	}
}

func TestImportedDrawsGetNoAdviceAboutOurOptions(t *testing.T) {
	s := seeded(1, 4, 1000)
	settling := mapped(s.ar1(0.5), func(c, i int, v float64) float64 { return v + float64(40*c-60)*math.Pow(0.97, float64(i)) })
	for _, x := range [][][]float64{frozen(s.ar1(0)), apart(s.ar1(0), 2, 9), s.walk(), s.ar1(0.995), s.ar1(0.95), settling} {
		r := runOf(derived("x", x))
		r.Imported = true
		advice := verdict(t, r).GetFindings()[0].GetAdvice()
		if strings.Contains(strings.ReplaceAll(advice, "--drop", ""), "--") || strings.Contains(advice, "--drop") != (&x[0] == &settling[0]) {
			t.Error(advice)
		}
	}
}

func TestThinningAsAdvisedKeepsMostOfTheESS(t *testing.T) {
	s := seeded(1, 16, 8000)
	r := runOf(parameter("fast", s.ar1(0)), parameter("slow", s.ar1(0.9)))
	var every int // the autocorrelation time is 19
	if scanAfter(t, adviceOn(t, r, "thinning"), "--thin", &every); every < 8 || every > 10 {
		t.Errorf("thin by %d", every)
	}
	if advice := adviceOn(t, runOf(parameter("fast", s.ar1(0))), "thinning"); advice != "" {
		t.Error(advice)
	}
}

func TestTheStepAdvisedIsTheBestOne(t *testing.T) {
	for _, step := range []float64{0.1, 40} {
		r := runOf(parameter("x", seeded(1, 8, 500).ar1(0)))
		r.Reports = []*mixwellv1.PackReport{{Acceptance: eight(2 / math.Pi * math.Atan(2/step)), Steps: eight(step)}}
		var advised float64
		if scanAfter(t, adviceOn(t, r, "step"), "--step 'x=", &advised); advised != 2.4 {
			t.Errorf("from %v to %v", step, advised)
		}
	}
}

func TestASlowCorrelatedPairNamesItsCovariate(t *testing.T) {
	s := seeded(1, 8, 2000)
	a, noise := s.ar1(0.95), s.ar1(0)
	r := runOf(parameter("a", a), parameter("other", s.ar1(0.95)), parameter("b", mapped(a, func(c, i int, v float64) float64 { return noise[c][i]/10 - v })))
	r.Covariate = func(name string) *Covariate { return either(name == "b", &Covariate{"age[i]", 41.27, 9}, nil) }
	if got := adviceOn(t, r, "correlation"); !strings.Contains(got, "a and b have a correlation of -0.99") || !strings.Contains(got, "(age[i] - 41.3)") {
		t.Error(got)
	}
}

func TestStoppingOnAnExpressionsError(t *testing.T) {
	r := runOf(parameter("x", seeded(1, 16, 1000).ar1(0)))
	never := above(0, 9)
	infinite := exprOf("1/0", false, 0, func(v float64) float64 { return either(v > 2, math.Inf(1), v) })
	// From 16,000 independent draws, an even chance has an error of 0.004, and an unseen event a bound of 0.00019.
	amount := func(e Expr) Expr { e.Event = false; return e }
	for _, tc := range []struct {
		expr           Expr
		given          *Expr
		target         float64
		done, hopeless bool
	}{
		{above(0, 0), nil, 0.0045, true, false},
		{above(0, 0), nil, 0.0035, false, false},
		{never, nil, 0.00025, true, false},
		{never, nil, 0.00015, false, false},
		{above(0, 0), &never, 0.1, false, false},
		{infinite, nil, 0.1, false, true},
		{amount(above(0, 0)), nil, 0.1, true, false},
		{amount(above(0, 3.4)), nil, 0.1, false, false}, // about 5 visits
		{amount(never), nil, 0.1, false, false},
	} {
		r.Exprs, r.Given, r.TargetMCSE = []Expr{tc.expr}, tc.given, tc.target
		got := verdict(t, r)
		if d, err := new(Judge).Converged(t.Context(), r); err != nil || got.GetConverged() != tc.done || d.Hopeless != tc.hopeless {
			t.Errorf("%s to %v: %v, hopeless %v", tc.expr.Text, tc.target, got.GetFindings(), d.Hopeless)
		}
	}
}

func TestDetailCopesWithAnyDraws(t *testing.T) {
	for _, chains := range []int{1, 2, 20} {
		for _, draws := range []int{0, 1, 2, 3, 5, 8, 21, 52, 240} {
			s := seeded(draws, chains, draws)
			r := runOf(parameter("x", s.metropolis()), derived("c", s.constant(1)), derived("nan", pointwise(s, math.Log)),
				derived("huge", pointwise(s, func(v float64) float64 { return v * 1e300 })), derived("apart", apart(s.constant(0), 1, 1)))
			r.Groups, r.Thin, r.Imported = 4, 1+draws%7, draws%2 == 0
			if got, err := Summarise(t.Context(), r, true); err != nil || (got.GetVariables()[0].GetDetail() != nil) != (draws > 0) {
				t.Errorf("%d chains of %d: %v", chains, draws, err)
			}
		}
	}
}

func TestAHopelessPrecisionIsNotCalledAShortRun(t *testing.T) {
	r := runOf(parameter("x", seeded(1, 16, 1000).ar1(0)))
	r.Exprs, r.TargetMCSE = []Expr{above(0, 0)}, 1e-9
	if got := verdict(t, r).GetFindings(); len(got) != 1 || !strings.Contains(got[0].GetAdvice(), "less precision") {
		t.Errorf("got %v", got)
	}
}
