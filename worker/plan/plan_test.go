package plan_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/mixwell/mixwell/shared/model"
	"github.com/mixwell/mixwell/worker/internal/testbed"
	"github.com/mixwell/mixwell/worker/kernel"
	"github.com/mixwell/mixwell/worker/plan"
)

const constants = `{"w": [-1.2, 0.4, 2.1], "g": [2, 1, 2], "two": [1.5, 2.5], "R": [[2, 0.7], [0.7, 1.2]], "y": [1, 0, 3]}`

func TestChoices(t *testing.T) {
	for _, c := range []struct {
		name, sampler, model string
		want                 map[string]string // the kernel of each variable
	}{
		{"regression", model.Gibbs, `a ~ dflat(); b ~ dnorm(0, 1); tau ~ dgamma(1, 1); next ~ dnorm(a, tau)
			for (i in 1:3) { y[i] ~ dnorm(a + b * w[i], tau) }`,
			map[string]string{"a": "Gibbs, normal, as one block", "b": "Gibbs, normal, as one block", "tau": "Gibbs, gamma", "next": "direct draw"}},
		{"product", model.Gibbs, `a ~ dnorm(0, 1); b ~ dnorm(0, 1); s ~ dunif(0, 5); for (i in 1:3) { y[i] ~ dnorm(a * b, 1 / s) }`,
			map[string]string{"a": "Gibbs, normal", "b": "Gibbs, normal", "s": "slice"}},
		{"counts", model.Gibbs, `p ~ dbeta(1, 1); z ~ dbern(0.5); N ~ dpois(5); for (i in 1:3) { y[i] ~ dbin(p * z, N) }`,
			map[string]string{"p": "Gibbs, beta", "z": "Gibbs, by enumeration", "N": "slice over the integers"}},
		{"conjugate vectors", model.Gibbs, `p[1:2] ~ ddirch(two); g[1] ~ dcat(p[]); P[1:2, 1:2] ~ dwish(R, 3); y[1:2] ~ dmnorm(two, P[, ])`,
			map[string]string{"p": "Gibbs, Dirichlet", "P": "Gibbs, Wishart"}},
		{"other vectors", model.Gibbs, `p[1:2] ~ ddirch(two); P[1:2, 1:2] ~ dwish(R, 3); x[1:2] ~ dmulti(p[] * two, 4); y[1:2] ~ dmt(x[], P[, ], 4)`,
			map[string]string{"p": "slice on the simplex", "P": "slice in the Cholesky factor", "x": "slice between two cells"}},
		{"observed functions", model.Gibbs, `t ~ dexp(1); y[1] ~ dinterval(t, two); a ~ dpois(2); b ~ dpois(1); y[3] ~ dsum(a, b)`,
			map[string]string{"t": "Gibbs, from the prior within bounds", "a": "slice between two terms of a fixed sum", "b": "slice between two terms of a fixed sum"}},
		{"classic", model.Metropolis, `mu ~ dnorm(0, 1); tau ~ dgamma(1, 1); z ~ dbern(0.5); next ~ dnorm(mu, tau); y[1] ~ dnorm(mu + z, tau)`,
			map[string]string{"mu": "Metropolis, uniform step", "tau": "Metropolis, uniform step", "z": "Gibbs, by enumeration", "next": "direct draw"}},
		{"classic with no data", model.Metropolis, `x ~ dnorm(0, 1)`, map[string]string{"x": "Metropolis, uniform step"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := testbed.Job{Model: c.model, Data: constants, Sampler: c.sampler}.Compile(t)
			p, err := plan.New(m)
			if err != nil {
				t.Fatal(err)
			}
			got := map[string]string{}
			for _, choice := range p.Choices {
				for _, element := range m.Graph.Elements(choice.Nodes...) {
					name := m.Graph.VariableOf(element).Name
					if !strings.Contains(got[name], choice.Kernel) {
						got[name] += choice.Kernel
					}
				}
			}
			if !maps.Equal(got, c.want) {
				t.Errorf("got %q\nwant %q", got, c.want)
			}
		})
	}
}

var models = map[string]string{
	"multilevel": `mu ~ dnorm(1, 1); b ~ dnorm(0, 2); s ~ dunif(0.3, 2); tau ~ dgamma(4, 3)
			for (j in 1:2) { a[j] ~ dnorm(mu, 1 / (s * s)) }
			for (i in 1:3) { u[i] ~ dnorm(a[g[i]] + b * w[i], tau) }`,
	"products and bounds": `a ~ dnorm(1, 2); b ~ dnorm(0, 1); d ~ dnorm(0, 1) T(0, ); e ~ dunif(-1, a * a)
			for (i in 1:3) { u[i] ~ dnorm(a * b * w[i] + d + e, 1) }`,
	"mixture": `p[1:2] ~ ddirch(two); for (k in 1:2) { mu[k] ~ dnorm(k, 1); tau[k] ~ dgamma(3, 2) }
			for (i in 1:2) { z[i] ~ dcat(p[]); u[i] ~ dnorm(mu[z[i]], tau[z[i]]) }`,
	"counts": `a ~ dnorm(1, 4); b ~ dnorm(0, 4); p ~ dbeta(3, 3)
			for (i in 1:2) { N[i] ~ dpois(exp(a + b * w[i])); u[i] ~ dbin(p, N[i]) }`,
	"vectors": `P[1:2, 1:2] ~ dwish(R, 4); x[1:2] ~ dmnorm(two, P[, ]); q[1:2] ~ ddirch(two); u[1:2] ~ dmt(x[] * q[], P[, ], 5)`,
	"series": `rho ~ dunif(0, 0.9); tau ~ dgamma(4, 3); x[1] ~ dnorm(0, 1); for (i in 2:4) { x[i] ~ dnorm(0.5 + rho * x[i-1], tau) }
		for (i in 1:2) { r[i] ~ dlnorm(rho, tau); u[i] ~ dpois(r[i] * exp(x[2 * i] / 3)) }`,
}

// planOf adds a term of zero, which keeps the nodes above it from being drawn forward.
func planOf(t *testing.T, text, sampler string) *plan.Plan {
	t.Helper()
	p, err := plan.New(testbed.Job{Model: text + "\ntarget += 0 * sum(u[])", Data: constants, Sampler: sampler}.Compile(t))
	if err != nil {
		t.Fatal(err)
	}
	if len(p.Forward) > 0 {
		t.Fatal("some nodes are drawn forward")
	}
	return p
}

func checkInvariant(t *testing.T, p *plan.Plan, k kernel.Kernel) {
	t.Helper()
	e := testbed.Invariance(p.Builder, k)
	if fault := e.Fault(); fault != "" {
		t.Error(fault)
	}
	if least := slices.Min(e.Moved); least < 0.1 {
		t.Errorf("%s moved in %.3f of the replicates", p.Graph.ElementName(p.Graph.Free[slices.Index(e.Moved, least)]), least)
	}
}

// Whatever a sampler chooses, its whole sweep must be invariant and move everything.
func TestSweepsAreInvariant(t *testing.T) {
	for name, text := range models {
		for _, sampler := range []string{model.Auto, model.Vector} {
			t.Run(name+"/"+sampler, func(t *testing.T) {
				t.Parallel()
				p := planOf(t, text, sampler)
				if p.Contest != nil {
					checkInvariant(t, p, p.Contest.Sweep)
				} else {
					checkInvariant(t, p, p.Sweep)
				}
			})
		}
	}
}

// challenge is a contest's challenger with the kernels that follow it, whether or not it would win.
type challenge struct {
	*kernel.Contest
	steps int
}

func (c *challenge) Step(r *kernel.Runner) {
	const watched = 30
	switch c.steps++; {
	case c.steps < watched:
		c.Challenger.Watch(r)
	case c.steps == watched:
		c.Challenger.Begin(r)
	default:
		c.Challenger.Disturbed(r) // the test draws a new state between steps
		c.Challenger.Step(r)
		c.Redraws.Step(r)
		c.Others.Step(r)
	}
}

func TestChallengersAreInvariant(t *testing.T) {
	for name, text := range models {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := planOf(t, text, model.Auto)
			if p.Contest == nil {
				t.Fatal("the model has no challenger")
			}
			checkInvariant(t, p, &challenge{Contest: p.Contest})
		})
	}
}

func TestSumsThatCannotBeSampledAreRefused(t *testing.T) {
	for want, text := range map[string]string{
		"is computed":                      `a ~ dnorm(0, 1); b ~ dnorm(0, 1); d <- 2 * b; y[1] ~ dsum(a, d)`,
		"held by another constraint":       `a ~ dpois(1); b ~ dpois(1); d ~ dpois(1); y[1] ~ dsum(a, b); y[3] ~ dsum(b, d)`,
		"discrete and some continuous":     `a ~ dpois(1); b ~ dnorm(0, 1); y[1] ~ dsum(a, b)`,
		"a node, named with known indices": `for (k in 1:2) { a[k] ~ dpois(1) }; z ~ dcat(two); b ~ dpois(1); y[1] ~ dsum(a[z], b)`,
	} {
		_, err := plan.New(testbed.Job{Model: text, Data: constants}.Compile(t))
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "model.bug:1:") {
			t.Errorf("%s: got %v, want an error at its line with %q", text, err, want)
		}
	}
}
