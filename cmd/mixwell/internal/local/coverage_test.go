package local

import (
	"flag"
	"math"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mixwell/mixwell/cmd/mixwell/internal/client"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

var coverageSeeds = flag.Uint64("coverage", 4, "how many seeds each problem of known answer is run with; docs/diagnostics.md has 100")

// Each run stops by itself, and gives two intervals: for the mean of x, and for the probability of an event.
func TestIntervalsFromTheMCErrorCoverTheTruth(t *testing.T) {
	const (
		counts  = "data { y <- 20 } model { y ~ dpois(4 * x); x ~ dgamma(1, 1) }"
		chained = "data { y <- 1 } model { y ~ dnorm(x, 1); x ~ dnorm(a, 10); a ~ dnorm(0, 1) }"
		trials  = "data { y <- 7 } model { y ~ dbin(x, 20); x ~ dbeta(2, 3) }"
		heavy   = "data { y <- 1; z <- 3 } model { y ~ dt(x, 1, 3); z ~ dt(x, 1, 3); x ~ dunif(-8, 12) }" // symmetric about 2
	)
	rate, share, normal := distuv.Gamma{Alpha: 21, Beta: 5}, distuv.Beta{Alpha: 9, Beta: 16}, distuv.Normal{Mu: 1.1 / 2.1, Sigma: math.Sqrt(1.1 / 2.1)}
	covered, all := 0, 0
	with(t, 2, func(c *client.Client) {
		for k, p := range []struct {
			name, model, sampler, event string
			mean, probability, mcse     float64
			chains                      int32
		}{
			{"gamma by Metropolis", counts, "metropolis", "x > 5", rate.Mean(), rate.Survival(5), 0, 16},
			{"beta by Gibbs", trials, "auto", "x > 0.5", share.Mean(), share.Survival(0.5), 0, 16},
			{"correlated normals by a random walk", chained, "normal", "x > 0", normal.Mean(), normal.Survival(0), 0, 16},
			{"gamma, stopped on an event's error", counts, "normal", "x > 6", rate.Mean(), rate.Survival(6), 0.003, 16},
			{"Student's t, 64 chains sharing starts", heavy, "auto", "x > 2", 2, 0.5, 0, 64},
		} {
			var hits [2]int
			for i := range *coverageSeeds {
				job := &mixwellv1.Job{ModelText: p.model, Sampler: p.sampler, Monitors: []string{"x"}, Expressions: []string{p.event}}
				run, err := c.Submit(t.Context(), job, &mixwellv1.RunOptions{Seed: new(1000*uint64(k) + i), Chains: p.chains, Expressions: job.GetExpressions(), UntilMcse: p.mcse})
				if err != nil {
					t.Fatal(err)
				}
				end, err := c.Follow(t.Context(), run.GetId(), client.Listener{})
				if err != nil || !end.GetSummary().GetConverged() {
					t.Fatalf("%s, seed %d: %v, %v", p.name, i, end.GetSummary().GetFindings(), err)
				}
				for j, truth := range []float64{p.mean, p.probability} {
					if v := end.GetSummary().GetVariables()[j]; math.Abs(v.GetMean()-truth) <= 1.96*v.GetMcseMean() {
						hits[j]++
					}
				}
			}
			t.Logf("%s: %d means and %d probabilities of %d", p.name, hits[0], hits[1], *coverageSeeds)
			covered, all = covered+hits[0]+hits[1], all+2*int(*coverageSeeds)
		}
	})
	// Three binomial standard errors below 95 %: with 100 seeds, 93 %.
	if t.Logf("%d of %d intervals cover the truth", covered, all); float64(covered)/float64(all) < 0.95-3*math.Sqrt(0.95*0.05/float64(all)) {
		t.Fail()
	}
}
