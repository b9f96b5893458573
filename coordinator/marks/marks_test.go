package marks

import (
	"slices"
	"testing"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

type options = mixwellv1.RunOptions

// walk follows a course whose question number i is answered by answer(i).
func walk(o *options, answer func(i int) (done, hopeless bool)) ([]Mark, mixwellv1.Stop) {
	c := New(o, 3)
	var marks []Mark
	for i := 0; ; i++ {
		marks = append(marks, c.Next())
		if stop := c.Pass(answer(i)); stop != mixwellv1.Stop_STOP_UNSPECIFIED {
			return marks, stop
		}
	}
}

func TestCourses(t *testing.T) {
	for _, tc := range []struct {
		name           string
		options        *options
		done, hopeless []int
		want           []Mark
		stop           mixwellv1.Stop
	}{
		{"automatic", &options{Chains: 16, Thin: 1}, []int{1, 3}, nil,
			[]Mark{{200, 200, 200, BurnedIn}, {250, 250, 250, BurnedIn}, {350, 350, 250, Converged}, {375, 375, 250, Converged}},
			mixwellv1.Stop_STOP_CONVERGED},
		{"thinned", &options{Chains: 16, Thin: 10}, []int{0, 1}, nil,
			[]Mark{{100, 1000, 1000, BurnedIn}, {200, 2000, 1000, Converged}}, mixwellv1.Stop_STOP_CONVERGED},
		{"hopeless", &options{Chains: 16, Thin: 1}, nil, []int{0, 1},
			[]Mark{{200, 200, 200, BurnedIn}, {300, 300, 200, Converged}}, mixwellv1.Stop_STOP_HOPELESS},
		// Iterations 1, 4, 7 and 10 are burn-in.
		{"both given", &options{Chains: 16, Thin: 3, Burnin: new(int64(10)), Draws: 5}, nil, nil,
			[]Mark{{9, 27, 10, Nothing}}, mixwellv1.Stop_STOP_DRAWS},
		{"no burn-in", &options{Chains: 16, Thin: 1, Burnin: new(int64(0))}, []int{0}, nil,
			[]Mark{{100, 100, 0, Converged}}, mixwellv1.Stop_STOP_CONVERGED},
	} {
		got, stop := walk(tc.options, func(i int) (bool, bool) { return slices.Contains(tc.done, i), slices.Contains(tc.hopeless, i) })
		if !slices.Equal(got, tc.want) || stop != tc.stop {
			t.Errorf("%s: got %v, %v; want %v, %v", tc.name, got, stop, tc.want, tc.stop)
		}
	}
}

func TestAnUndecidedRunEndsAndItsMarksIgnoreTheTarget(t *testing.T) {
	never := func(int) (bool, bool) { return false, false }
	short, stop := walk(&options{Chains: 16, Thin: 1, UntilEss: 2000}, never)
	if last := short[len(short)-1]; stop != mixwellv1.Stop_STOP_CEILING || last.Draws != 300_000 || last.TuneUntil != 50_000 {
		t.Fatalf("ended at %v with %v", last, stop)
	}
	long, _ := walk(&options{Chains: 16, Thin: 1, UntilEss: 1e5}, never)
	if n := len(short) - 1; !slices.Equal(short[:n], long[:n]) {
		t.Errorf("the marks differ:\n%v\n%v", short, long)
	}
	fixed, _ := walk(&options{Chains: 16, Thin: 1, Draws: 7}, never)
	if n := len(fixed) - 1; !slices.Equal(short[:n], fixed[:n]) {
		t.Errorf("the marks of burn-in differ:\n%v\n%v", short, fixed)
	}
}

func TestCeilings(t *testing.T) {
	for _, tc := range []struct {
		chains       int32
		columns      int
		ess          float64
		burnin, kept int64
	}{
		{16, 3, 400, 50_000, 250_000},
		{16, 3, 4000, 50_000, 500_000},
		{4, 3, 2000, 50_000, 1_000_000},
		{16, 1024, 2000, 2730, 13_653}, // 2^14 draws, split 1 to 5
		{4, 1024, 2000, 2730, 4 * 13_653},
		{16, 20_000, 2000, 2000, 8000},
		{1, 3, 1e9, 50_000, MaxDraws},
	} {
		c := New(&options{Chains: tc.chains, Thin: 1, UntilEss: tc.ess}, tc.columns)
		if c.BurninCeiling != tc.burnin || c.KeptCeiling != tc.kept {
			t.Errorf("%+v: ceilings %d and %d", tc, c.BurninCeiling, c.KeptCeiling)
		}
	}
}

func TestSeekFindsEveryMarkAgain(t *testing.T) {
	for _, o := range []*options{
		{Chains: 16, Thin: 1}, {Chains: 16, Thin: 3, Draws: 70}, {Chains: 16, Thin: 3, Burnin: new(int64(10))}, {Chains: 128, Groups: 16, Thin: 1},
	} {
		for _, burninMarks := range []int{1, 4, 1000} {
			c := New(o, 3)
			for i, stop := 1, mixwellv1.Stop_STOP_UNSPECIFIED; stop == mixwellv1.Stop_STOP_UNSPECIFIED; i++ {
				again := New(o, 3)
				if burnin, known := c.Burnin(); known {
					again.Seek(&burnin, c.Next().Draws)
				} else {
					again.Seek(nil, c.Next().Draws)
				}
				done := c.Next().Question == BurnedIn && i == burninMarks
				before := again.Next() == c.Next()
				if stop = c.Pass(done, false); !before || again.Pass(done, false) != stop || stop == 0 && again.Next() != c.Next() {
					t.Fatalf("%v: from mark %d, %v is not %v", o, i, again.Next(), c.Next())
				}
			}
		}
	}
}

func TestMoreChainsToAGroupAreJudgedSooner(t *testing.T) {
	for chains, want := range map[int32]int64{16: 100, 32: 50, 128: 20, 8192: 20} {
		if got := New(&options{Chains: chains, Groups: 16, Thin: 1, Burnin: new(int64(0))}, 3).Next().Draws; got != want {
			t.Errorf("%d chains are first judged at %d draws, want %d", chains, got, want)
		}
	}
}
