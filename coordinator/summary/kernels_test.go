package summary

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

func eight(v float64) []float64 { return slices.Repeat([]float64{v}, 8) }

// With y = 0 ~ N(theta, 1) and theta ~ N(0, 1) a posteriori, D is theta² + c, and both pD and pV are 1.
func TestDIC(t *testing.T) {
	theta := seeded(1, 10, 4000).ar1(0)
	r := runOf(parameter("theta", theta), derived("deviance", mapped(theta, func(_, _ int, v float64) float64 { return 7 + v*v })))
	given := above(0, 1) // which must change nothing
	r.Given, r.Deviance = &given, &Deviance{"deviance", func(means []float64) float64 { return 7 + means[0]*means[0] }}
	if d := verdict(t, r).GetDic(); !math.IsNaN(d.GetPd()) || !strings.Contains(d.GetRemark(), "did not get as far") {
		t.Errorf("with no reports: %v", d)
	}
	r.Reports = []*mixwellv1.PackReport{{NodeMeans: eight(0.25)}, {NodeMeans: []float64{-1, -1, 9, 9, 9, 9, 9, 9}}}
	d := verdict(t, r).GetDic()
	// Over 40,000 draws of a chi-square, the standard errors are 0.007 for the mean and 0.019 for half the variance.
	if !scalar.EqualWithinAbs(d.GetDhat(), 7, 1e-12) || math.Abs(d.GetPd()-1) > 4*0.007 || math.Abs(d.GetPv()-1) > 4*0.019 ||
		d.GetDic() != d.GetDbar()+d.GetPd() || d.GetDicPv() != d.GetDbar()+d.GetPv() || d.GetRemark() != "" {
		t.Error(d)
	}
	r.Deviance.PlugIn = func([]float64) float64 { return math.NaN() }
	if got := verdict(t, r).GetDic(); !math.IsNaN(got.GetDic()) || got.GetPv() != d.GetPv() || !strings.Contains(got.GetRemark(), "discrete") {
		t.Errorf("with a discrete parent: %v", got)
	}
	if r.Deviance = nil; verdict(t, r).GetDic() != nil {
		t.Error("a node that is merely called deviance has a DIC")
	}
}

func TestDivergencesAreANoteUpToOnePerCent(t *testing.T) {
	r := runOf(parameter("x", seeded(1, 10, 1000).ar1(0)))
	r.Burnin, r.Thin = 500, 2
	for _, count := range []int64{0, 1, 100, 101} {
		r.Reports = []*mixwellv1.PackReport{{Method: "Gibbs"}, {Method: "Hamiltonian", Divergences: []int64{0, count, 999, 0, 0, 0, 0, 0}}}
		s := verdict(t, r)
		noted := strings.Contains(fmt.Sprint(s.GetNotes()), "diverged")
		if s.GetDivergences() != count || s.GetConverged() != (count <= 100) || noted != (count == 1 || count == 100) ||
			count > 100 && s.GetFindings()[0].GetKind() != kindDiverge {
			t.Errorf("%d divergences: %v, %v", count, s.GetFindings(), s.GetNotes())
		}
		if m := s.GetMethods(); len(m) != 2 || m[0].GetChains() != 8 || m[1].GetText() != "Hamiltonian" || m[1].GetChains() != 2 {
			t.Error(m)
		}
		if d, err := new(Judge).Converged(t.Context(), r); err != nil || d.Hopeless {
			t.Error(d, err)
		}
	}
	r.Reports[1].Swept = true
	if s := verdict(t, r); !s.GetConverged() || s.GetDivergences() != 101 || !strings.Contains(fmt.Sprint(s.GetNotes()), "node by node") {
		t.Errorf("with a sweep: %v, %v", s.GetFindings(), s.GetNotes())
	}
}

func TestOnlyAStepIsBlamedOnTheStep(t *testing.T) {
	nan := math.NaN()
	for name, tc := range map[string]struct {
		acceptance, step float64
		blamed           bool
	}{"Metropolis": {0.01, 5, true}, "joint proposal": {0.01, nan, false}, "Gibbs": {nan, nan, false}} {
		s := seeded(1, 16, 1000)
		for _, x := range [][][]float64{frozen(s.ar1(0)), s.ar1(0.995)} {
			r := runOf(parameter("x", x))
			r.Reports = []*mixwellv1.PackReport{{Acceptance: eight(tc.acceptance), Steps: eight(tc.step)}, {Acceptance: eight(nan), Steps: eight(nan)}}
			got := verdict(t, r)
			if advice := got.GetFindings()[0].GetAdvice(); strings.Contains(advice, "--s") != tc.blamed || (got.GetVariables()[0].GetStepAdvice() != "") != tc.blamed {
				t.Errorf("%s: %q and %q", name, advice, got.GetVariables()[0].GetStepAdvice())
			}
		}
	}
}

func TestAnUnvisitedModeBlocksTheVerdictButLeavesHope(t *testing.T) {
	r := runOf(parameter("x", seeded(1, 16, 500).ar1(0)))
	r.Reports = []*mixwellv1.PackReport{{Flaws: []*mixwellv1.Flaw{{Variable: "x", MayPass: true}}}}
	if got := verdict(t, r); got.GetConverged() || got.GetFindings()[0].GetKind() != kindModes {
		t.Error(got.GetFindings())
	}
	if d := decisions(t, r); !d[0].Done || d[1].Done || d[1].Hopeless {
		t.Error(d)
	}
}
