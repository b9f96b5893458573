package start_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mixwell/mixwell/worker/internal/testbed"
)

// These are the models for which JAGS needs initial values written by hand.

type simulation struct{ *rand.Rand }

func simulate() simulation { return simulation{rand.New(rand.NewPCG(1, 2))} }

func (s simulation) chance(p float64) int {
	if s.Float64() < p {
		return 1
	}
	return 0
}

func table(rows int, row func(i int) []int) [][]int {
	all := make([][]int, rows)
	for i := range all {
		all[i] = row(i)
	}
	return all
}

func occupancy() testbed.Job {
	s := simulate()
	return testbed.Job{
		Model: `a ~ dnorm(0, 1.0E-4); p ~ dunif(0, 1)
			for (i in 1:150) { z[i] ~ dbern(ilogit(a)); for (j in 1:3) { y[i, j] ~ dbern(z[i] * p) } }`,
		Data: testbed.JSON(map[string]any{"y": table(150, func(int) []int {
			z := s.chance(0.6)
			return []int{z * s.chance(0.4), z * s.chance(0.4), z * s.chance(0.4)}
		})}),
	}
}

func cormackJollySeber() testbed.Job {
	s, first := simulate(), make([]int, 60)
	y := table(len(first), func(i int) []int {
		first[i] = 1 + i%8
		row := make([]int, 10)
		row[first[i]-1] = 1
		for t := first[i]; t < len(row) && s.chance(0.85) == 1; t++ {
			row[t] = s.chance(0.3)
		}
		return row
	})
	return testbed.Job{
		Model: `phi ~ dunif(0, 1); p ~ dunif(0, 1)
			for (i in 1:60) {
				z[i, first[i]] <- 1
				for (t in (first[i] + 1):10) { z[i, t] ~ dbern(phi * z[i, t-1]); y[i, t] ~ dbern(p * z[i, t]) }
			}`,
		Data: testbed.JSON(map[string]any{"y": y, "first": first}),
	}
}

// The states are juvenile, adult and dead, and no animal goes back to an earlier one.
func multiState() testbed.Job {
	s := simulate()
	y := table(40, func(int) []int {
		row, state := []int{1}, 1
		for range 7 {
			if state = max(state, 1+s.chance(0.25), 3*s.chance(0.12)); s.chance(0.4) == 1 {
				row = append(row, state)
			} else {
				row = append(row, 3)
			}
		}
		return row
	})
	return testbed.Job{
		Model: `phi ~ dunif(0, 1); grow ~ dunif(0, 1); p ~ dunif(0, 1)
			move[1, 1:3] <- c(phi * (1 - grow), phi * grow, 1 - phi); move[2, 1:3] <- c(0, phi, 1 - phi); move[3, 1:3] <- c(0, 0, 1)
			see[1, 1:3] <- c(p, 0, 1 - p); see[2, 1:3] <- c(0, p, 1 - p); see[3, 1:3] <- c(0, 0, 1)
			for (i in 1:40) {
				z[i, 1] <- 1
				for (t in 2:8) { z[i, t] ~ dcat(move[z[i, t-1], ]); y[i, t] ~ dcat(see[z[i, t], ]) }
			}`,
		Data: testbed.JSON(map[string]any{"y": y}),
	}
}

// An animal enters once, and half of the rows are of animals that may not exist.
func jollySeber() testbed.Job {
	s := simulate()
	y := table(60, func(i int) []int {
		row := make([]int, 7)
		for t := i % 5; i < 30 && t < len(row) && (t == i%5 || s.chance(0.85) == 1); t++ {
			row[t] = s.chance(0.4)
		}
		return row
	})
	return testbed.Job{
		Model: `phi ~ dunif(0, 1); p ~ dunif(0, 1); psi ~ dunif(0, 1); for (t in 1:7) { entry[t] ~ dunif(0, 1) }
			for (i in 1:60) {
				real[i] ~ dbern(psi); z[i, 1] ~ dbern(entry[1])
				for (t in 2:7) { z[i, t] ~ dbern(phi * z[i, t-1] + entry[t] * prod(1 - z[i, 1:(t-1)])) }
				for (t in 1:7) { y[i, t] ~ dbern(p * z[i, t] * real[i]) }
			}`,
		Data: testbed.JSON(map[string]any{"y": y}),
	}
}

func nMixture() testbed.Job {
	s := simulate()
	return testbed.Job{
		Model: `a ~ dnorm(0, 0.01); p ~ dunif(0, 1); for (i in 1:50) { N[i] ~ dpois(exp(a)); for (j in 1:3) { y[i, j] ~ dbin(p, N[i]) } }`,
		Data: testbed.JSON(map[string]any{"y": table(50, func(i int) []int {
			most := 1 + i*i/5
			return []int{s.IntN(most), s.IntN(most), s.IntN(most)}
		})}),
	}
}

// intervals has 40 values that are each known to lie in an interval of a width, from a place on.
func intervals(prior string, from, width float64) testbed.Job {
	cuts := make([][]float64, 40)
	for i := range cuts {
		cuts[i] = []float64{from + float64(i), from + float64(i) + width}
	}
	return testbed.Job{
		Model: prior + `; seen[i] ~ dinterval(t[i], cut[i, ]) }`,
		Data:  testbed.JSON(map[string]any{"cut": cuts, "seen": slices.Repeat([]int{1, 1, 2, 1, 0}, 8)}),
	}
}

func withInits(job testbed.Job, inits ...string) testbed.Job {
	job.Inits = inits
	return job
}

func TestLatentStatesNeedNoInitialValues(t *testing.T) {
	const normal = `mu ~ dnorm(0, 1.0E-6); tau ~ dgamma(0.001, 0.001); for (i in 1:40) { t[i] ~ dnorm(mu, tau)`
	someStates := slices.Repeat([]any{nil, 1, nil}, 50)
	for name, job := range map[string]testbed.Job{
		"occupancy":           occupancy(),
		"Cormack-Jolly-Seber": cormackJollySeber(),
		"Jolly-Seber":         jollySeber(),
		"N-mixture":           nMixture(),
		"censored times":      intervals(`r ~ dexp(0.1); b ~ dnorm(0, 1.0E-4); for (i in 1:40) { t[i] ~ dweib(r, exp(b))`, 3, 1),
		"narrow and far":      intervals(normal, 5000, 0.001),
		"sum of counts": {
			Model: `p ~ dbeta(1, 1); for (i in 1:4) { a[i] ~ dbin(p, 20); b[i] ~ dbin(0.1, 500); s[i] ~ dsum(a[i], b[i]) }`,
			Data:  `{"s": [0, 17, 400, 520]}`,
		},
		"multi-state":               multiState(),
		"far beyond a narrow prior": intervals(`for (i in 1:40) { t[i] ~ dnorm(0, 1)`, 300, 1e-4),
		"sum of unequal binomials":  {Model: `for (i in 1:8) { a[i] ~ dbin(0.2, i * i) }; s ~ sum(a[])`, Data: `{"s": 200}`},
		"sum of positive terms":     {Model: `a ~ dgamma(2, 1); b ~ dunif(3, 4); d ~ dexp(1); s ~ dsum(a, b, d)`, Data: `{"s": 3.2}`},
		"ordered cut points": {
			Model: `for (k in 1:4) { cut[k] ~ dnorm(0, 0.01) }; for (i in 1:10) { t[i] ~ dnorm(0, 1); y[i] ~ dinterval(t[i], cut[]) }`,
			Data:  `{"y": [0, 1, 2, 3, 4, 4, 3, 2, 1, 0]}`,
		},
		"occupancy, some states given": withInits(occupancy(), testbed.JSON(map[string]any{"z": someStates, "p": 0.9})),
		"survival, rates given":        withInits(cormackJollySeber(), `{"phi": 0.05}`, `{"phi": 0.9, "p": 0.99}`),
		"N-mixture, a low mean given":  withInits(nMixture(), `{"a": -3, "p": 0.5}`),
		"far from the mean given":      withInits(intervals(normal, 5000, 0.001), `{"mu": 0, "tau": 1}`),
		"sum, one term given": {
			Model: `a ~ dpois(2); b ~ dpois(2); d ~ dpois(2); s ~ dsum(a, b, d)`, Data: `{"s": 40}`, Inits: []string{`{"b": 31}`},
		},
	} {
		t.Run(name, func(t *testing.T) { checkStarts(t, job) })
	}
}

// checkStarts asks for valid starts, and that no kernel then leaves the support.
func checkStarts(t *testing.T, job testbed.Job) {
	t.Helper()
	t.Parallel()
	plan := job.Plan(t)
	for index := range testbed.Fewer(2) - 1 {
		plan.Start(t, 1, 1+index)
	}
	p, _ := plan.Start(t, 1, 0)
	column := plan.Column(t, "log density")
	for ; p.Iteration() < 50; p.Step(true) {
		for _, density := range p.Record()[column] {
			if !(math.Abs(density) < math.MaxFloat64) {
				t.Fatalf("the log density is %g at iteration %d", density, p.Iteration())
			}
		}
	}
}

// The density is the product's own, so one start is also checked by hand.
func TestStartOfSurvivalStatesIsPossible(t *testing.T) {
	plan := cormackJollySeber().Plan(t)
	g := plan.Model.Graph
	_, start := plan.Start(t, 1, 0)
	for chain, inits := range start.GetChains() {
		var z []float64
		for _, a := range inits.GetArrays() {
			if a.GetName() == "z" {
				z = a.GetValues()
			}
		}
		if len(z) != 600 {
			t.Fatalf("z has %d elements", len(z))
		}
		for at, alive := range z {
			seen, _ := g.Known(g.Variable("y").First + int32(at))
			if alive == 0 && (seen == 1 || at%10 < 9 && z[at+1] == 1) {
				t.Errorf("chain %d: animal %d is dead at occasion %d, but is seen or lives on", chain, at/10+1, at%10+1)
			}
		}
	}
}
