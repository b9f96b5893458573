package coordinator

import (
	"math"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/durationpb"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/wire"
)

func TestDefaults(t *testing.T) {
	o, err := complete(nil)
	if err != nil || o.Seed == nil || o.Chains != 16 || o.Thin != 1 || o.UntilEss != 2000 || o.Burnin != nil {
		t.Errorf("got %v, %v", o, err)
	}
	o, err = complete(&mixwellv1.RunOptions{Seed: new(uint64(0)), Draws: 5})
	if err != nil || o.GetSeed() != 0 || o.UntilEss != 400 {
		t.Errorf("got %v, %v", o, err)
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	for option, list := range map[string][]*mixwellv1.RunOptions{
		"--chains":     {{Chains: -1}, {Chains: MaxChains + 1}},
		"--thin":       {{Thin: -1}, {Thin: math.MaxInt64}},
		"--burnin":     {{Burnin: new(int64(-1))}, {Burnin: new(int64(MaxBurnin + 1))}},
		"--draws":      {{Draws: -1}, {Draws: 1e10}, {Draws: 5, UntilEss: 5}},
		"--until-ess":  {{UntilEss: math.NaN()}, {UntilEss: math.Inf(1)}, {UntilEss: -1}},
		"--until-mcse": {{UntilMcse: 1}, {UntilMcse: math.NaN(), Expressions: []string{"x"}}, {UntilMcse: 1, Draws: 1, Expressions: []string{"x"}}},
		"--max-time":   {{MaxTime: durationpb.New(0)}, {MaxTime: durationpb.New(-1)}},
	} {
		for _, o := range list {
			if _, err := complete(o); wire.InputErrors(err) == nil || !strings.HasPrefix(err.Error(), option+": ") {
				t.Errorf("%v: %v", o, err)
			}
		}
	}
}

func TestChainsAreDistinctAndEvenlyDispersed(t *testing.T) {
	seen := map[uint64]bool{}
	for seed := range uint64(50) {
		o := &mixwellv1.RunOptions{Seed: &seed, Chains: 16, Groups: 16}
		var points []float64
		for i, c := range append(chainsOf(o, 0), chainsOf(o, 1)...) {
			if int(c.Index) != i || seen[c.Seed] || c.Dispersion < 0 || c.Dispersion >= 1 {
				t.Fatalf("seed %d: chain %d is %v", seed, i, c)
			}
			seen[c.Seed], points = true, append(points, c.Dispersion)
		}
		for _, n := range []int{2, 4, 8, 16} {
			sorted := slices.Sorted(slices.Values(points[:n]))
			for i := 1; i < n; i++ {
				if sorted[i]-sorted[i-1] != 1/float64(n) {
					t.Fatalf("seed %d: the first %d chains are at %v", seed, n, sorted)
				}
			}
		}
	}
}

func TestGroupsShareStartsButNotSeeds(t *testing.T) {
	for _, tc := range [][3]int32{{4, 0, 4}, {16, 0, 16}, {17, 0, 17}, {32, 16, 16}, {100, 0, 20}, {128, 17, 32}, {128, 500, 128}, {8192, 1, 16}} {
		if got := groupsOf(tc[0], int(tc[1])); got != tc[2] {
			t.Errorf("%d chains with %d inits have %d groups, want %d", tc[0], tc[1], got, tc[2])
		}
	}
	o := &mixwellv1.RunOptions{Seed: new(uint64(3)), Chains: 64, Groups: 16}
	for lane, c := range chainsOf(o, 5) {
		first := chainsOf(o, 1)[lane]
		if c.Group != first.Index || c.GroupSeed != first.Seed || c.Dispersion != first.Dispersion || c.Seed == first.Seed {
			t.Errorf("%v is not in the group of %v", c, first)
		}
	}
}
