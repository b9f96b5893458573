package start_test

import (
	"testing"

	"github.com/mixwell/mixwell/worker/internal/testbed"
)

// Given effects that are all equal, a spread of zero would be infinitely likely.
func TestEqualEffectsDoNotDragTheirSpreadToZero(t *testing.T) {
	plan := testbed.Job{
		Model:    `for (j in 1:6) { b[j] ~ dt(0, pow(s, -2), 4); y[j] ~ dnorm(b[j], 4) }; s ~ dunif(0, 50)`,
		Data:     `{"y": [-9, 4, 12, -3, 7, -6]}`,
		Inits:    []string{`{"b": [0, 0, 0, 0, 0, 0]}`},
		Monitors: []string{"s"},
	}.Plan(t)
	for seed := range uint64(4) {
		p, _ := plan.Start(t, seed, 0)
		for lane, s := range p.Record()[0] {
			if s < 0.01 {
				t.Errorf("seed %d: chain %d starts with s = %g", seed, lane+1, s)
			}
		}
	}
}
