package summary

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"testing"

	"google.golang.org/protobuf/proto"
)

// decisions returns those of BurnedIn and Converged.
func decisions(t *testing.T, r *Run) [2]Decision {
	t.Helper()
	var j Judge
	burnedIn, err := j.BurnedIn(t.Context(), r)
	converged, err2 := j.Converged(t.Context(), r)
	if err := errors.Join(err, err2); err != nil {
		t.Fatal(err)
	}
	return [2]Decision{burnedIn, converged}
}

func TestBurnInAndHope(t *testing.T) {
	// settling is a chain's distance from the posterior: 50 at first, shrinking at a rate.
	settling := func(s source, chains int, rate float64) [][]float64 {
		return mapped(s.ar1(0.3), func(c, i int, v float64) float64 { return v + either(c < chains, 50*math.Exp(-rate*float64(i)), 0) })
	}
	for _, tc := range []struct {
		name           string
		draws          int
		columns        func(source) []testColumn
		done, hopeless bool
	}{
		{"settled early", 400, func(s source) []testColumn { return []testColumn{parameter("x", settling(s, 5, 0.05))} }, true, false},
		{"all still coming", 400, func(s source) []testColumn { return []testColumn{parameter("x", settling(s, 8, 0.01))} }, false, false},
		{"straggler", 4000, func(s source) []testColumn { return []testColumn{parameter("x", settling(s, 1, 0.0005))} }, false, false},
		{"straggler that only the density shows to be moving", 4000, func(s source) []testColumn {
			return []testColumn{parameter("x", apart(s.ar1(0.3), 1, 9)), density(settling(s, 1, 0.0005))}
		}, false, false},
		{"slow", 6000, func(s source) []testColumn { return []testColumn{parameter("x", s.ar1(0.999))} }, false, false},
		{"an event that changes slowly", 4000, func(s source) []testColumn {
			return []testColumn{derived("x", apart(s.constant(0), 3, 1)).asEvent()}
		}, false, false},
		{"modes, too soon to say", 400, func(s source) []testColumn { return []testColumn{parameter("x", apart(s.ar1(0), 3, 9))} }, false, false},
		{"modes", 4000, func(s source) []testColumn {
			return []testColumn{parameter("x", apart(s.metropolis(), 3, 9)), density(s.metropolis())}
		}, false, true},
		{"frozen for a while", 1000, func(s source) []testColumn { return []testColumn{parameter("x", frozen(s.ar1(0)))} }, false, false},
		{"frozen for good", 4000, func(s source) []testColumn { return []testColumn{parameter("x", frozen(s.ar1(0)))} }, false, true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			for seed := range *seeds {
				r := runOf(tc.columns(seeded(seed, 8, tc.draws))...)
				r.Burnin = r.Total / 2
				d := decisions(t, r)
				if d[0].Done != tc.done || d[0].Hopeless != tc.hopeless || d[1].Hopeless != tc.hopeless {
					t.Errorf("seed %d: %+v", seed, d)
				}
			}
		})
	}
}

func manyColumns(s source, n int, rho float64) []testColumn {
	columns := make([]testColumn, n)
	for i := range columns {
		columns[i] = parameter(fmt.Sprintf("b[%d]", i+1), s.ar1(rho))
	}
	return columns
}

func TestBurnInAllowsForManyColumns(t *testing.T) {
	r := runOf(manyColumns(seeded(1, 2, 300), 500, 0.3)...)
	r.Burnin = 150
	if worst := summarised(t, r).GetWorst().GetRhat(); worst <= looseRhat || !decisions(t, r)[0].Done {
		t.Errorf("the worst R-hat, by chance, is %v; want it above 1.05 and burn-in ended", worst)
	}
}

func TestAJudgeTriesTheLastFailureFirst(t *testing.T) {
	s := seeded(1, 4, 900)
	r := runOf(append(manyColumns(s, 30, 0), parameter("slow", s.ar1(0.99)))...)
	var j Judge
	for attempt := range 2 {
		reads := &r.Draws.(*memory).reads
		reads.Store(0)
		d, err := j.Converged(t.Context(), r)
		if err != nil || d.Done || d.Worst.GetEssVariable() != "slow" || attempt == 1 && reads.Load() != 1 {
			t.Errorf("attempt %d: %+v, %v, after %d reads", attempt, d, err, reads.Load())
		}
	}
}

func TestGlanceIsBounded(t *testing.T) {
	r := runOf(manyColumns(seeded(1, 2, 5000), 40, 0.9)...)
	worst, err := Glance(t.Context(), r)
	// The true ESS is 10,000/19, and the least of several estimates lies below it.
	if reads := r.Draws.(*memory).reads.Load(); err != nil || reads > glanceColumns || !worst.GetApproximate() ||
		worst.GetEssBulk() < 263 || worst.GetEssBulk() > 526 {
		t.Errorf("%v, %v, after %d reads", worst, err, reads)
	}
}

func TestCoresChangeNothing(t *testing.T) {
	r := runOf(manyColumns(seeded(1, 4, 301), 50, 0.7)...)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	want := summarised(t, r)
	runtime.GOMAXPROCS(7)
	if got := summarised(t, r); !proto.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

type brokenStore struct{ error }

func (b brokenStore) Read([]int, int, int, int) ([][][]float64, error) { return nil, b.error }

func TestErrorsAreNotVerdicts(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	lost := errors.New("lost")
	for want, ctx := range map[error]context.Context{context.Canceled: cancelled, lost: t.Context()} {
		r := runOf(manyColumns(seeded(1, 4, 500), 3, 0)...)
		if errors.Is(want, lost) {
			r.Draws = brokenStore{lost}
		}
		var errs [4]error
		_, errs[0] = Summarise(ctx, r, true)
		_, errs[1] = Glance(ctx, r)
		_, errs[2] = new(Judge).BurnedIn(ctx, r)
		_, errs[3] = new(Judge).Converged(ctx, r)
		for i, err := range errs {
			if !errors.Is(err, want) {
				t.Errorf("call %d: got %v, want %v", i, err, want)
			}
		}
	}
}

// BenchmarkSummarise reads Metropolis draws from memory. Large models reuse eight columns' draws.
func BenchmarkSummarise(b *testing.B) {
	for _, size := range [][2]int{{1000, 3}, {5000, 3}, {500_000, 3}, {20_000, 1000}} {
		b.Run(fmt.Sprintf("16x%dx%d", size[0], size[1]), func(b *testing.B) {
			s := seeded(1, 16, size[0])
			columns := []testColumn{density(s.metropolis())}
			for i := range size[1] {
				if i < 8 {
					columns = append(columns, parameter(fmt.Sprint(i), s.metropolis()))
				} else {
					columns = append(columns, parameter(fmt.Sprint(i), columns[i%8+1].x))
				}
			}
			r := runOf(columns...)
			for b.Loop() {
				summarised(b, r)
			}
		})
	}
}

func TestALongRunIsScreenedButNotHeldBack(t *testing.T) {
	for seed := range 3 * *seeds {
		r := runOf(parameter("x", seeded(seed, 4, 8000).ar1(0.5)))
		reached := summarised(t, r).GetWorst().GetEssBulk()
		for _, factor := range []float64{1, 1.01, 2} {
			r.TargetESS = factor * reached
			if d, err := new(Judge).Converged(t.Context(), r); err != nil || d.Done != (factor == 1) || math.Abs(d.Worst.GetEssBulk()/reached-1) > 0.6 {
				t.Errorf("seed %d, %v times the ESS: %v, %v", seed, factor, d, err)
			}
		}
	}
}

func TestVeryLongRunsAreThinnedNoMoreThanTheTargetAllows(t *testing.T) {
	for _, tc := range []struct {
		total, stride int
		ess, mcse     float64
	}{{1 << 19, 1, 400, 0}, {1 << 20, 8, 400, 0}, {1 << 20, 4, 1 << 20, 0}, {1 << 20, 2, 1e9, 0}, {1 << 20, 2, 400, 1e-4}} {
		if got := (&Run{Chains: 16, Total: tc.total, TargetESS: tc.ess, TargetMCSE: tc.mcse}).keptSpan(); got.stride != tc.stride {
			t.Errorf("%+v: stride %d", tc, got.stride)
		}
	}
}
