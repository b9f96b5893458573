package summary

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

func TestRowsLeaveOutBurnIn(t *testing.T) {
	r := runOf(parameter("x", [][]float64{{99, 1, 2, 3, 4}, {-99, 5, 6, 7, 8}}))
	r.Burnin, r.Thin = 1, 10
	s := summarised(t, r)
	v := s.GetVariables()[0]
	got := append([]float64{v.GetMean(), v.GetSd(), v.GetWithin(), v.GetBetween()}, v.GetQuantiles()...)
	want := []float64{4.5, math.Sqrt(6), 5.0 / 3, 32, 1.175, 2.75, 4.5, 6.25, 7.825}
	if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-12 }) || s.GetDraws() != 4 || s.GetBurnin() != 10 {
		t.Errorf("got %v, want %v, in %v", got, want, s)
	}
}

// Over many runs, errors divided by their MC errors must be standard normal.
func TestMCErrorsAreCalibrated(t *testing.T) {
	normal := distuv.UnitNormal
	given := above(0, 1)
	tail := normal.Survival(1)
	for _, tc := range []struct {
		given *Expr
		truth [2]float64 // of x and of x > 1.5
	}{
		{nil, [2]float64{0, normal.Survival(1.5)}},
		{&given, [2]float64{normal.Prob(1) / tail, normal.Survival(1.5) / tail}},
	} {
		const runs = 60
		var scores [2][]float64
		for seed := range runs {
			r := runOf(parameter("x", seeded(seed, 4, 800).metropolis()))
			r.Exprs, r.Given = []Expr{above(0, 1.5)}, tc.given
			for i, v := range summarised(t, r).GetVariables() {
				scores[i] = append(scores[i], (v.GetMean()-tc.truth[i])/v.GetMcseMean())
			}
		}
		for i, z := range scores {
			if mean, sd := stat.MeanStdDev(z, nil); !(math.Abs(mean) < 3.5/math.Sqrt(runs) && math.Abs(sd-1) < 3.5/math.Sqrt(2*runs)) {
				t.Errorf("given %v, row %d: scores have mean %v and sd %v", tc.given != nil, i, mean, sd)
			}
		}
	}
}

func TestEventsNeverOrAlwaysSeenGetBounds(t *testing.T) {
	s := seeded(1, 8, 2000)
	r := runOf(parameter("x", s.ar1(0)), parameter("slow", s.ar1(0.6)))
	r.Exprs = []Expr{above(0, 9), above(0, -9), above(0, 0)}
	half := above(0, 0)
	for _, r.Given = range []*Expr{nil, &half} {
		got := verdict(t, r)
		v, want := got.GetVariables(), 3/got.GetVariables()[1].GetEssBulk()
		if r.Given != nil {
			want /= got.GetGiven().GetProbability()
		}
		never, always := v[2], v[3]
		if never.GetMean() != 0 || math.Abs(never.GetUpperBound()/want-1) > 1e-12 || !math.IsNaN(never.GetMcseMean()) || !math.IsNaN(never.GetLowerBound()) ||
			always.GetMean() != 1 || math.Abs((1-always.GetLowerBound())/want-1) > 1e-9 || !math.IsNaN(always.GetMcseMean()) ||
			!math.IsNaN(v[4].GetUpperBound()) || !got.GetConverged() {
			t.Errorf("want a bound of %v in %v", want, v[2:])
		}
	}
}

func TestConditions(t *testing.T) {
	x := seeded(1, 8, 1000).ar1(0)
	r := runOf(parameter("x", x))
	r.Exprs = []Expr{exprOf("log(x)", false, 0, math.Log)}
	if got := verdict(t, r); !math.IsNaN(got.GetVariables()[1].GetMean()) || !strings.Contains(fmt.Sprint(got.GetNotes()), "log(x) are infinite or NaN") {
		t.Errorf("unconditionally: %v", got)
	}

	positive := above(0, 0)
	r.Given = &positive
	met := slices.DeleteFunc(slices.Concat(x...), func(v float64) bool { return v <= 0 })
	got := verdict(t, r)
	logMean := -(0.5772156649 + math.Ln2) / 2 // of a half-normal
	if c, v := got.GetGiven(), got.GetVariables(); c.GetDraws() != int64(len(met)) || c.GetProbability() != float64(len(met))/8000 ||
		math.Abs(v[0].GetMean()-stat.Mean(met, nil)) > 1e-12 || math.Abs(v[0].GetSd()-stat.StdDev(met, nil)) > 1e-12 || v[0].GetQuantiles()[0] <= 0 ||
		!(math.Abs(v[1].GetMean()-logMean) < 4*v[1].GetMcseMean()) || len(got.GetNotes()) > 0 {
		t.Errorf("given x > 0: %v", got)
	}

	impossible := above(0, 9)
	r.Given = &impossible
	got = verdict(t, r)
	if !got.GetConverged() || !math.IsNaN(got.GetVariables()[0].GetMean()) || !(got.GetGiven().GetUpperBound() > 0) ||
		len(got.GetNotes()) != 1 || !strings.Contains(got.GetNotes()[0], "never met") {
		t.Errorf("given x > 9: %v", got)
	}
}

func TestAWideExpressionIsEvaluatedInPieces(t *testing.T) {
	r := runOf(parameter("x", seeded(1, 4, 1001).ar1(0)))
	r.Exprs = []Expr{exprOf("x again", false, 0, func(v float64) float64 { return v })}
	r.Exprs[0].Inputs = make([]int, 2000)
	v := summarised(t, r).GetVariables()
	if reads := r.Draws.(*memory).reads.Load(); v[0].GetMean() != v[1].GetMean() || v[0].GetEssBulk() != v[1].GetEssBulk() || reads < 4*2000 {
		t.Errorf("%d reads gave %v", reads, v)
	}
}

func TestAcceptanceIsAdviceFromLiveChains(t *testing.T) {
	r := runOf(manyColumns(seeded(1, 10, 500), 4, 0)...)
	r.Reports = []*mixwellv1.PackReport{{}, {}}
	for _, rate := range []float64{0.25, 0.5, 0.75, math.NaN()} {
		for lane := range 16 {
			report := r.Reports[lane/8]
			report.Acceptance = append(report.Acceptance, either(lane < 10, rate, 0))
			report.Steps = append(report.Steps, either(lane < 10, 2*rate, 99))
		}
	}
	s := verdict(t, r)
	var got []string
	for _, v := range s.GetVariables() {
		got = append(got, fmt.Sprintf("%v %v %s", v.GetAcceptance(), v.GetStep(), v.GetStepAdvice()))
	}
	if want := []string{"0.25 0.5 stuck: lower the step", "0.5 1 ", "0.75 1.5 tracking: raise the step", "NaN NaN "}; !slices.Equal(got, want) || !s.GetConverged() {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCurvesStartAtIterationOne(t *testing.T) {
	s := seeded(1, 4, 600)
	far := mapped(s.ar1(0.8), func(c, i int, v float64) float64 { return v + either(i < 10, 100*float64(c), 0) })
	r := runOf(parameter("quick", s.ar1(0)), parameter("slow", far))
	r.Burnin, r.Thin = 100, 3
	got := summarised(t, r)
	c := got.GetVariables()[1].GetBgr()
	last := len(c.GetLast()) - 1
	if got.GetBgrVariable() != "slow" || got.GetVariables()[0].GetBgr() != nil || last < 49 ||
		c.GetFirst()[0] != 1 || c.GetLast()[last] != 1+599*3 || c.GetRatio()[0] < 50 || c.GetRatio()[last] > 1.1 {
		t.Errorf("%s: %v", got.GetBgrVariable(), c)
	}
	if all, err := Summarise(t.Context(), r, true); err != nil || all.GetVariables()[0].GetBgr() == nil {
		t.Errorf("no curve with detail: %v", err)
	}
}

func TestStarts(t *testing.T) {
	dispersion := func(seed, chains, parameters int, scale func(i int) float64) *mixwellv1.Dispersion {
		s := seeded(seed, chains, 800/chains)
		r := runOf(manyColumns(s, parameters, 0)...)
		for pack := 0; 8*pack < chains; pack++ {
			start := new(mixwellv1.PackStart)
			for i := range 8 * parameters {
				start.Columns = append(start.Columns, either(8*pack+i%8 < chains, scale(i/8)*s.NormFloat64(), 1e6))
			}
			r.Starts = append(r.Starts, start)
		}
		return summarised(t, r).GetStarts()
	}
	if d := dispersion(1, 16, 100, func(int) float64 { return 10 }); !d.GetOverdispersed() || math.Abs(d.GetMedianRatio()-10) > 1 {
		t.Errorf("wide starts: %v", d)
	}
	d := dispersion(1, 12, 100, func(i int) float64 { return either(i == 6, 0.05, 10) })
	if d.GetOverdispersed() || !slices.Equal(d.GetNarrow(), []string{"b[7]"}) || !strings.Contains(d.GetStatement(), "not overdispersed for b[7]") {
		t.Errorf("one narrow: %v", d)
	}
	if d := dispersion(1, 2, 1, func(int) float64 { return 0 }); len(d.GetNarrow()) != 1 {
		t.Errorf("equal starts: %v", d)
	}
	if d := dispersion(1, 1, 1, func(int) float64 { return 10 }); d != nil {
		t.Errorf("one chain: %v", d)
	}
	for _, chains := range []int{2, 4, 16} {
		misled := 0
		for seed := range *seeds {
			if d := dispersion(seed, chains, 100, func(int) float64 { return 1 }); d.GetOverdispersed() || len(d.GetNarrow()) > 0 {
				misled++
			}
		}
		// The rate is 1 in 100 by design; allow three standard errors.
		if expected := float64(*seeds) / 100; float64(misled) > expected+3*math.Sqrt(expected) {
			t.Errorf("%d chains drawn from the posterior were called wide or narrow %d times", chains, misled)
		}
	}
}
