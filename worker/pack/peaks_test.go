package pack_test

import (
	"testing"

	"github.com/mixwell/mixwell/worker/internal/testbed"
)

// Half the mass is at each mode, and the narrow one swallows chains while they tune.
func TestAModeThatTheChainsHaveLeftIsAFlaw(t *testing.T) {
	t.Parallel()
	plan := testbed.Job{Model: `x ~ dflat(); target += log(exp(-50 * (x + 5)^2) / 0.1 + exp(-(x - 5)^2 / 2))`}.Plan(t)
	for seed := range uint64(testbed.Fewer(40)) {
		p, _ := plan.Start(t, seed, 0)
		var narrow, wide bool
		for p.Iteration() < 1200 {
			p.Step(p.Iteration() < 1000)
			for _, x := range p.Record()[0] {
				narrow, wide = narrow || x < -4 && p.Iteration() > 1000, wide || x > 0 && p.Iteration() > 1000
			}
		}
		if flawed := len(p.Report().GetFlaws()) > 0; !flawed && (!narrow || !wide) {
			t.Errorf("seed %d: the kept draws miss a mode, and nothing is reported", seed)
		}
	}
}
