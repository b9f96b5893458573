package pack_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/model"
	"github.com/mixwell/mixwell/worker/internal/testbed"
)

// chainMoments gives, for each monitor, each of 24 chains' mean and mean square.
// It also returns the methods that the packs settled on.
func chainMoments(t *testing.T, job testbed.Job, burnin, draws int) (moments [][]float64, methods string) {
	t.Helper()
	plan := job.Plan(t)
	moments = make([][]float64, 2*len(job.Monitors))
	for index := range 3 {
		p, _ := plan.Start(t, 1, index)
		for range burnin {
			p.Step(true)
		}
		sums := make([]lanes.Row, len(moments))
		for range draws {
			p.Step(false)
			for k, row := range p.Record()[:len(job.Monitors)] {
				for lane, x := range row {
					sums[2*k][lane] += x / float64(draws)
					sums[2*k+1][lane] += x * x / float64(draws)
				}
			}
		}
		for k := range sums {
			moments[k] = append(moments[k], sums[k][:]...)
		}
		methods += p.Report().GetMethod() + "\n"
	}
	return moments, methods
}

func simulated(n int, draw func(rng *rand.Rand, i int) float64) []float64 {
	rng, values := rand.New(rand.NewPCG(uint64(n), 7)), make([]float64, n)
	for i := range values {
		values[i] = draw(rng, i)
	}
	return values
}

func coin(p float64) func(*rand.Rand, int) float64 {
	return func(rng *rand.Rand, _ int) float64 { return math.Floor(rng.Float64() + p) }
}

// The Gibbs sweep rewrites nothing, and is itself tested against exact answers.
func TestRewritesLeaveThePosteriorAsItIs(t *testing.T) {
	for _, c := range []struct {
		name, method string
		gibbsBurnin  int
		job          testbed.Job
	}{
		{"effects", "theta non-centred", 600, testbed.Job{
			Model: `mu ~ dnorm(0, 0.25); s ~ dunif(0.05, 3); for (j in 1:10) { theta[j] ~ dnorm(mu, pow(s, -2)); y[j] ~ dnorm(theta[j], 0.5) }`,
			Data:  `{"y": [1.2, -0.3, 0.5, 2.2, 0.1, 0.9, -1.1, 1.4, 0.3, 0.8]}`, Monitors: []string{"mu", "s", "theta[4]"},
		}},
		{"series", "h non-centred", 600, testbed.Job{
			Model: `r ~ dunif(0.3, 0.95); s ~ dunif(0.1, 0.6); h[1] ~ dnorm(0, 4)
				for (t in 2:20) { h[t] ~ dnorm(0.1 + r * h[t - 1], pow(s, -2)) }
				for (t in 1:20) { y[t] ~ dnorm(0, exp(-h[t])) }`,
			Data:     testbed.JSON(map[string]any{"y": simulated(20, func(rng *rand.Rand, i int) float64 { return rng.NormFloat64() * (1 + float64(i)/10) })}),
			Monitors: []string{"r", "s", "h[20]"},
		}},
		{"mixture", "z summed out", 600, testbed.Job{
			Model: `w[1:3] ~ ddirch(c(2, 2, 2)); for (k in 1:3) { mu[k] ~ dnorm(k, 9) }
				for (i in 1:120) { z[i] ~ dcat(w[]); y[i] ~ dnorm(mu[z[i]], 1) }`,
			Data:     testbed.JSON(map[string]any{"y": simulated(120, func(rng *rand.Rand, i int) float64 { return rng.NormFloat64() + float64(1+i%3) })}),
			Monitors: []string{"w[1]", "w[2]", "mu[3]", "z[1]"},
		}},
		{"occupancy", "z summed out", 600, testbed.Job{
			Model:    `a ~ dnorm(0, 1); p ~ dbeta(2, 6); for (i in 1:150) { z[i] ~ dbern(ilogit(a)); y[i] ~ dbin(z[i] * p, 2) }; n <- sum(z[])`,
			Data:     testbed.JSON(map[string]any{"y": simulated(150, coin(0.2))}),
			Monitors: []string{"a", "p", "n"},
		}},
		// The forty unseen times hold r back, and the sweep needs thousands of iterations to forget its start.
		{"censoring", "t summed out", 6000, testbed.Job{
			Model: `r ~ dgamma(4, 2); b ~ dnorm(-3, 0.1); for (i in 1:6) { seen[i] ~ dweib(r, exp(b)) }
				for (i in 1:40) { t[i] ~ dweib(r, exp(b)); late[i] ~ dinterval(t[i], 9) }`,
			Data:     testbed.JSON(map[string]any{"seen": []float64{3, 5, 6.5, 7, 8, 8.8}, "late": simulated(40, coin(1))}),
			Monitors: []string{"r", "b"},
		}},
		{"zero sum", "Hamiltonian", 600, testbed.Job{
			Model: `s[1:8] ~ car.normal(adj[], rep(1, 14), num[], tau); tau ~ dgamma(4, 2); a ~ dflat()
				for (i in 1:8) { y[i] ~ dpois(exp(a + s[i])) }`,
			Data:     `{"adj": [2, 1, 3, 2, 4, 3, 5, 4, 6, 5, 7, 6, 8, 7], "num": [1, 2, 2, 2, 2, 2, 2, 1], "y": [1, 0, 3, 2, 7, 9, 4, 6]}`,
			Monitors: []string{"a", "tau", "s[1]", "s[8]"},
		}},
		{"low rank", "Hamiltonian", 600, testbed.Job{
			Model:    `a ~ dnorm(0, 0.25); for (j in 1:110) { u[j] ~ dnorm(0, 1); y[j] ~ dt(a + u[j], 9, 5); v[j] ~ dbern(ilogit(a + u[j])) }`,
			Data:     testbed.JSON(map[string]any{"v": simulated(110, coin(0.5)), "y": simulated(110, func(rng *rand.Rand, _ int) float64 { return rng.NormFloat64() })}),
			Monitors: []string{"a", "u[1]"},
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			rewritten, methods := chainMoments(t, c.job.With(model.Auto), 250, testbed.Fewer(1200))
			if !strings.Contains(methods, c.method) {
				t.Fatalf("no pack has %q:\n%s", c.method, methods)
			}
			plain, _ := chainMoments(t, c.job.With(model.Gibbs), c.gibbsBurnin, testbed.Fewer(2400))
			for k := range plain {
				a, sdA := stat.MeanStdDev(rewritten[k], nil)
				b, sdB := stat.MeanStdDev(plain[k], nil)
				if se := math.Hypot(sdA, sdB) / math.Sqrt(float64(len(plain[k]))); !(math.Abs(a-b) < 5*se) {
					t.Errorf("moment %d of %s is %.5g rewritten and %.5g plain, with a standard error of %.2g", k%2+1, c.job.Monitors[k/2], a, b, se)
				}
			}
		})
	}
}
