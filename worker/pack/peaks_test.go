package pack_test

import (
	"math"
	"math/rand/v2"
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

// A chain that the search leaves on a slope sees the density rise, but no second mode.
func TestASlopeIsNoSecondMode(t *testing.T) {
	t.Parallel()
	x := simulated(50, func(rng *rand.Rand, _ int) float64 { return 20 + 60*rng.Float64() })
	times := simulated(50, func(rng *rand.Rand, i int) float64 { return rng.ExpFloat64() * math.Exp(8-x[i]/20) })
	plan := testbed.Job{
		Model: `a ~ dnorm(0, 1e-4); b ~ dnorm(0, 1e-4); r ~ dexp(0.001); for (i in 1:50) { t[i] ~ dweib(r, exp(a + b * x[i])) }`,
		Data:  testbed.JSON(map[string]any{"x": x, "t": times}),
	}.Plan(t)
	for seed := range uint64(testbed.Fewer(8)) {
		p, _ := plan.Start(t, seed, 0)
		for p.Iteration() < 400 {
			p.Step(p.Iteration() < 300)
		}
		if flaws := p.Report().GetFlaws(); len(flaws) > 0 {
			t.Errorf("seed %d: %v", seed, flaws)
		}
	}
}
