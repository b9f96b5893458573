package start_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/model"
	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/worker/internal/testbed"
)

// startsOf gives each column at the starts of the 16 chains of a default run.
// Every start must have a finite density.
func startsOf(t *testing.T, plan testbed.Plan, seed uint64) map[string][]float64 {
	t.Helper()
	starts := map[string][]float64{}
	for index := range 2 {
		_, start := plan.Start(t, seed, index)
		for k, c := range plan.Model.Columns {
			starts[c.GetName()] = append(starts[c.GetName()], start.GetColumns()[k*lanes.Width:][:lanes.Width]...)
		}
	}
	for chain, density := range starts["log density"] {
		if !(math.Abs(density) < math.MaxFloat64) {
			t.Fatalf("seed %d: chain %d starts at the log density %g", seed, chain, density)
		}
	}
	return starts
}

func distinct(x []float64) int { return len(slices.Compact(slices.Sorted(slices.Values(x)))) }

// sample is 20 evenly spaced values with the given mean and standard deviation.
func sample(mean, sd float64) string {
	y := make([]float64, 20)
	for i := range y {
		y[i] = mean + sd*(float64(i)-9.5)/math.Sqrt(35)
	}
	return testbed.JSON(map[string]any{"y": y})
}

func TestStartsAreWiderThanThePosterior(t *testing.T) {
	const likelihood = `for (i in 1:20) { y[i] ~ dnorm(mu, tau) }; logTau <- log(tau); `
	for _, c := range []struct {
		name, priors string
		mean, sd     float64
	}{
		{"vague", `mu ~ dnorm(0, 1.0E-6); tau ~ dgamma(0.001, 0.001)`, 3, 2},
		{"vague and far", `mu ~ dnorm(0, 1.0E-6); tau ~ dgamma(0.001, 0.001)`, 2500, 0.5},
		{"flat", `mu ~ dflat(); s ~ dflat(); tau <- exp(s)`, 3, 2},
		{"flat and far", `mu ~ dflat(); s ~ dflat(); tau <- exp(s)`, -4e6, 10},
		{"flat and narrow", `mu ~ dflat(); s ~ dflat(); tau <- exp(s)`, 0.02, 1e-5},
		{"flat and wide", `mu ~ dflat(); s ~ dflat() T(0, ); target += -log(s); tau <- 1 / (s * s)`, 1e8, 1e7},
	} {
		for _, sampler := range []string{model.Auto, model.Metropolis} {
			t.Run(c.name+"/"+sampler, func(t *testing.T) {
				t.Parallel()
				// The posterior of mu is t on 19 degrees. That of tau is gamma of shape 9.5, whose
				// logarithm has the variance trigamma(9.5) = 0.111.
				want := testbed.Posterior{
					"mu":     {Mean: c.mean, Variance: c.sd * c.sd / 20 * 19 / 17},
					"logTau": {Mean: -2*math.Log(c.sd) - 0.054, Variance: 0.111},
				}
				plan := testbed.Job{Model: likelihood + c.priors, Data: sample(c.mean, c.sd), Sampler: sampler}.Plan(t)
				for seed := range uint64(testbed.Fewer(4)) {
					starts := startsOf(t, plan, seed)
					for name, m := range want {
						x, sd := starts[name], math.Sqrt(m.Variance)
						if distinct(x) < len(x) {
							t.Errorf("seed %d: some chains share a start of %s: %v", seed, name, x)
						}
						if ratio := stat.StdDev(x, nil) / sd; !(ratio > 1.2) {
							t.Errorf("seed %d: the starts of %s are %.2f times as wide as its posterior", seed, name, ratio)
						}
						if slices.Min(x) > m.Mean || slices.Max(x) < m.Mean {
							t.Errorf("seed %d: the starts of %s are all on one side of %g: %v", seed, name, m.Mean, x)
						}
					}
				}
			})
		}
	}
}

func TestBothModesGetChains(t *testing.T) {
	for _, c := range []struct{ first, second, firstSD, secondSD, firstWeight float64 }{
		{-10, 10, 1, 1, 0.5},
		{-3, 40, 0.3, 1, 0.5},
		{10, 30, 1, 1, 0.5},
		{0, 100, 1, 1, 0.5},
		{-1000, -1100, 2, 2, 0.5},
		{0, 20, 2, 0.2, 0.5},
		{0, 20, 0.1, 1.5, 0.5},
		{-8, 8, 0.5, 0.5, 0.95},
		{10, 30, 1, 1, 0.02},
		{0.01, 0.03, 0.001, 0.001, 0.5},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			// The larger term is taken out of the sum, which would otherwise underflow.
			plan := testbed.Job{Model: fmt.Sprintf(`x ~ dflat()
				a <- log(%[5]g) + logdensity.norm(x, %[1]g, pow(%[3]g, -2))
				b <- log(1 - %[5]g) + logdensity.norm(x, %[2]g, pow(%[4]g, -2))
				target += max(a, b) + log(1 + exp(-abs(a - b)))
				inFirst <- a > b`, c.first, c.second, c.firstSD, c.secondSD, c.firstWeight)}.Plan(t)
			for seed := range uint64(testbed.Fewer(8)) {
				if starts := startsOf(t, plan, seed); distinct(starts["inFirst"]) != 2 {
					t.Errorf("seed %d: every chain starts in one mode: %.4g", seed, starts["x"])
				}
			}
		})
	}
}

func TestMirroredModesOfAModelGetChains(t *testing.T) {
	for name, text := range map[string]string{
		"sign":   `x ~ dnorm(0, 1.0E-4); for (i in 1:20) { y[i] ~ dnorm(x * x, 1) }; side <- x > 0`,
		"labels": `for (k in 1:2) { mu[k] ~ dnorm(0, 1.0E-4) }; for (i in 1:20) { z[i] ~ dbern(0.5); y[i] ~ dnorm(mu[z[i] + 1], 1) }; side <- mu[1] > mu[2]`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			plan := testbed.Job{Model: text, Data: testbed.JSON(map[string]any{"y": slices.Repeat([]float64{20, 31, 21, 30}, 5)})}.Plan(t)
			for seed := range uint64(testbed.Fewer(4)) {
				if distinct(startsOf(t, plan, seed)["side"]) != 2 {
					t.Errorf("seed %d: every chain starts in one mode", seed)
				}
			}
		})
	}
}

func TestInitialValues(t *testing.T) {
	job := testbed.Job{Model: `mu ~ dnorm(0, 1.0E-6); tau ~ dgamma(0.001, 0.001); for (k in 1:2) { b[k] ~ dnorm(0, 1) }
		for (i in 1:20) { y[i] ~ dnorm(mu + b[1] * sin(i) + b[2] * cos(i), tau) }`, Data: sample(3, 2)}
	for name, c := range map[string]struct {
		inits []string
		given []map[string]float64
	}{
		"whole":   {[]string{`{"mu": 40, "tau": 2, "b": [0.5, -1]}`}, []map[string]float64{{"mu": 40, "tau": 2, "b[1]": 0.5, "b[2]": -1}}},
		"partial": {[]string{`{"tau": 2, "b": [null, -1]}`}, []map[string]float64{{"tau": 2, "b[2]": -1}}},
		"several": {[]string{`{"mu": -500}`, `{"mu": 0, "tau": 7}`, `{"mu": 500}`}, []map[string]float64{{"mu": -500}, {"mu": 0, "tau": 7}, {"mu": 500}}},
	} {
		t.Run(name, func(t *testing.T) {
			job.Inits = c.inits
			starts := startsOf(t, job.Plan(t), 1)
			for chain, given := range c.given {
				for variable, want := range given {
					if got := starts[variable][chain]; got != want {
						t.Errorf("chain %d starts with %s = %g, want %g", chain, variable, got, want)
					}
				}
			}
			for _, variable := range []string{"mu", "tau", "b[1]", "b[2]"} {
				if x := starts[variable]; distinct(x) < len(x) {
					t.Errorf("some chains share a start of %s: %v", variable, x)
				}
			}
			// The posterior's standard deviation is 0.5, so the sets are far apart.
			for chain, got := range starts["mu"] {
				if want, ok := c.given[chain%len(c.given)]["mu"]; ok && math.Abs(got-want) > 20 {
					t.Errorf("chain %d starts with mu = %g, which is not around %g", chain, got, want)
				}
			}
		})
	}
}

func TestInitialValueOnABoundCanMove(t *testing.T) {
	for _, sampler := range model.Samplers {
		plan := testbed.Job{Model: `x ~ dunif(0, 5); y ~ dt(x, 1, 4)`, Data: `{"y": 2}`, Inits: []string{`{"x": 0}`}, Sampler: sampler}.Plan(t)
		p, _ := plan.Start(t, 1, 0)
		highest := 0.0
		for range 300 {
			p.Step(true)
			highest = max(highest, p.Record()[0][0])
		}
		if highest < 2 {
			t.Errorf("%s: the chain got no further than %g", sampler, highest)
		}
	}
}

func TestNoValidStart(t *testing.T) {
	checkRefusal(t, testbed.Job{Model: "\nN ~ dpois(5)\ny ~ dbin(0.5, N)", Data: `{"y": 7}`, Inits: []string{`{"N": 3}`}},
		"model.bug:3:1", "initial values give no valid start", "N = 3", "inits.json")
	checkRefusal(t, testbed.Job{Model: "\nN ~ dbin(0.5, 4)\nfor (i in 1:2) { y[i] ~ dbin(0.5, N) }", Data: `{"y": [1, 7]}`},
		"model.bug:3:18", "no valid start was found", "y[2] = 7", "N = ", "--inits")
	checkRefusal(t, testbed.Job{Model: "\nx ~ dnorm(0, 1)\ntarget += log(-1 - x * x)"},
		"model.bug:3:1", "no valid start was found", "target", "x = ")
}

func TestNoValidStartBlamesTheData(t *testing.T) {
	checkRefusal(t, testbed.Job{Model: "\ntop ~ dunif(0, 5)\nfor (i in 1:2) { y[i] ~ dunif(0, top) }", Data: `{"y": [1, 7]}`},
		"model.bug:3:18", "y[2] = 7", "top = ")
	checkRefusal(t, testbed.Job{Model: "\nx ~ dunif(1, 2)\ntarget += log(-x)"}, "model.bug:3:1", "target", "x = ")
}

func checkRefusal(t *testing.T, job testbed.Job, wanted ...string) {
	t.Helper()
	_, err := job.Plan(t).New().Start(context.Background(), testbed.Chains(1, 0))
	if _, ok := errors.AsType[source.Errors](err); !ok {
		t.Fatalf("got %v, want an error in the input", err)
	}
	for _, want := range wanted {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%q is not in:\n%v", want, err)
		}
	}
}
