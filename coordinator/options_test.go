package coordinator

import (
	"errors"
	"math"
	"net/netip"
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
		"--chains":    {{Chains: -1}, {Chains: MaxChains + 1}},
		"--thin":      {{Thin: -1}, {Thin: math.MaxInt64}},
		"--burnin":    {{Burnin: new(int64(-1))}, {Burnin: new(int64(MaxBurnin + 1))}},
		"--draws":     {{Draws: -1}, {Draws: 1e10}, {Draws: 5, UntilEss: 5}},
		"--until-ess": {{UntilEss: math.NaN()}, {UntilEss: math.Inf(1)}, {UntilEss: -1}},
		"--max-time":  {{MaxTime: durationpb.New(0)}, {MaxTime: durationpb.New(-1)}},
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
		var points []float64
		for i, c := range append(chainsOf(seed, 0), chainsOf(seed, 1)...) {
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

func TestOnlyLoopbackIsAccepted(t *testing.T) {
	resolve := func(host string) (ips []netip.Addr, err error) {
		names := map[string]string{"here": "::1 ::ffff:127.0.0.1", "both": "127.0.0.1 192.0.2.1", "localhost": "192.0.2.1"}
		for text := range strings.FieldsSeq(names[host]) {
			ips = append(ips, netip.MustParseAddr(text))
		}
		if ip, err := netip.ParseAddr(host); err == nil {
			ips = append(ips, ip)
		}
		if ips == nil {
			err = errors.New("no such host")
		}
		return ips, err
	}
	for address, want := range map[string]string{
		"127.0.0.1:0": "127.0.0.1:0", "[::1]:7070": "[::1]:7070", "here:7070": "127.0.0.1:7070",
		":7070": "", "0.0.0.0:7070": "", "[::]:7070": "", "192.0.2.1:7070": "", "both:7070": "", "localhost:7070": "",
		"unknown:7070": "", "127.0.0.1": "", "127.0.0.1:70000": "", "7070": "",
	} {
		got, err := loopback(address, resolve)
		if want == "" && wire.InputErrors(err) == nil || want != "" && got.String() != want {
			t.Errorf("%s: got %v, %v; want %q", address, got, err, want)
		}
	}
}
