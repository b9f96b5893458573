package probe_test

import (
	"strings"
	"testing"

	"github.com/mixwell/mixwell/worker/internal/testbed"
)

// The groups of weak differ by no more than their noise, and those of strong by far more.
const data = `{"weak": [0.3, -0.5, 1.1, 0.2, -0.9, 0.6, 0, -0.2], "strong": [30, -50, 110, 20, -90, 60, 0, -20],
	"x": [-3, -2, -1, -0.5, 0.5, 1, 2, 3], "apart": [0, 0, 0, 0, 1, 1, 1, 1], "mixed": [0, 0, 1, 0, 1, 0, 1, 1],
	"none": 0, "three": 3, "ten": 10, "far": [1000000.2, 1000000.9, 999999.4]}`

func centred(prior, y string) string {
	return prior + `; mu ~ dnorm(0, 1.0E-4); for (j in 1:8) { theta[j] ~ dnorm(mu, 1 / (sd * sd)); ` + y + `[j] ~ dnorm(theta[j], 1) }`
}

func nonCentred(prior, y string) string {
	return prior + `; mu ~ dnorm(0, 1.0E-4); for (j in 1:8) { e[j] ~ dnorm(0, 1); ` + y + `[j] ~ dnorm(mu + sd * e[j], 1) }`
}

const (
	flatLog     = `u ~ dflat(); sd <- exp(u)`
	jeffreys    = `u ~ dflat() T(0, ); target += -log(u); sd <- sqrt(u)`
	flatSD      = `sd ~ dflat() T(0, )`
	haldane     = `u ~ dflat() T(0, 1); target += -log(u) - log(1 - u); `
	slopeOnFlat = `a ~ dnorm(0, 0.1); u ~ dflat(); for (i in 1:8) { logit(p[i]) <- a + u * x[i] }; `
)

// eachFlaws calls check with the flaws that a first pack reports after some iterations, for several seeds.
func eachFlaws(t *testing.T, text string, iterations int, check func(seed uint64, flaws map[string]string)) {
	t.Helper()
	t.Parallel()
	plan := testbed.Job{Model: text, Data: data}.Plan(t)
	for seed := range uint64(testbed.Fewer(8)) {
		p, _ := plan.Start(t, seed, 0)
		for range iterations {
			p.Step(true)
		}
		flaws := map[string]string{}
		for _, f := range p.Report().GetFlaws() {
			flaws[f.GetVariable()] = f.GetEvidence()
		}
		check(seed, flaws)
	}
}

func TestImproperPosteriorsAreFound(t *testing.T) {
	for name, c := range map[string]struct{ model, towards string }{
		"centred, weak data":             {centred(flatLog, "weak"), "-Inf"},
		"centred, strong data":           {centred(flatLog, "strong"), "-Inf"},
		"non-centred, weak data":         {nonCentred(flatLog, "weak"), "-Inf"},
		"non-centred, strong data":       {nonCentred(flatLog, "strong"), "-Inf"},
		"1/variance, centred":            {centred(jeffreys, "strong"), "to 0"},
		"1/variance, non-centred":        {nonCentred(jeffreys, "weak"), "to 0"},
		"1/sd as a target term":          {`u ~ dunif(0, 100); target += -log(u); for (j in 1:8) { b[j] ~ dnorm(0, 1 / (u * u)); strong[j] ~ dnorm(b[j], 1) }`, "to 0"},
		"flat log precision":             {`u ~ dflat(); for (j in 1:8) { b[j] ~ dnorm(0, exp(u)); mixed[j] ~ dbern(ilogit(b[j])) }`, "Inf"},
		"separation":                     {slopeOnFlat + `for (i in 1:8) { apart[i] ~ dbern(p[i]) }`, "+Inf"},
		"separation under a probit link": {`u ~ dflat(); for (i in 1:8) { apart[i] ~ dbern(phi(u * x[i])) }`, "+Inf"},
		"unused":                         {`u ~ dflat(); mu ~ dnorm(0, 1); ten ~ dnorm(mu, 1)`, "Inf"},
		"Haldane with no successes":      {haldane + `none ~ dbin(u, 10)`, "to 0"},
		"Haldane with no failures":       {haldane + `ten ~ dbin(u, 10)`, "to 1"},
		"flat sd of one observation":     {`u ~ dflat() T(0, ); three ~ dnorm(0, 1 / (u * u))`, "+Inf"},
		"only censored times":            {`u ~ dflat(); t ~ dnorm(u, 1); apart[8] ~ dinterval(t, 3)`, "+Inf"},
		"flat logit with no successes":   {`u ~ dflat(); none ~ dbin(ilogit(u), 10)`, "-Inf"},
		"flat log rate with no events":   {`u ~ dflat(); none ~ dpois(exp(u))`, "-Inf"},
		"flat degrees of freedom":        {`u ~ dflat() T(1, ); for (j in 1:8) { weak[j] ~ dt(0, 1, u) }`, "+Inf"},
	} {
		t.Run(name, func(t *testing.T) { checkImproper(t, c.model, c.towards) })
	}
}

func checkImproper(t *testing.T, text, towards string) {
	t.Helper()
	eachFlaws(t, text, 0, func(seed uint64, flaws map[string]string) {
		if !strings.Contains(flaws["u"], "improper") || !strings.Contains(flaws["u"], towards) || len(flaws) != 1 {
			t.Errorf("seed %d: got %q, want u alone to be improper, towards %s", seed, flaws, towards)
		}
	})
}

func TestProperPosteriorsRaiseNoAlarm(t *testing.T) {
	for name, text := range map[string]string{
		"flat sd, centred, weak data":       centred(flatSD, "weak"),
		"flat sd, centred, strong data":     centred(flatSD, "strong"),
		"flat sd, non-centred, weak data":   nonCentred(flatSD, "weak"),
		"flat sd, non-centred, strong data": nonCentred(flatSD, "strong"),
		"flat mean of groups":               `mu ~ dflat(); for (j in 1:8) { theta[j] ~ dnorm(mu, 1); weak[j] ~ dt(theta[j], 1, 2) }`,
		"normal sample":                     flatLog + `; mu ~ dflat(); for (j in 1:8) { weak[j] ~ dnorm(mu, 1 / (sd * sd)) }`,
		"normal sample far away":            jeffreys + `; mu ~ dflat(); for (j in 1:3) { far[j] ~ dnorm(mu, 1 / u) }`,
		"overlap":                           slopeOnFlat + `for (i in 1:8) { mixed[i] ~ dbern(p[i]) }`,
		"overlap under a probit link":       `u ~ dflat(); for (i in 1:8) { mixed[i] ~ dbern(phi(u * x[i])) }`,
		"Haldane with both outcomes":        haldane + `three ~ dbin(u, 10)`,
		"flat log rate":                     `u ~ dflat(); three ~ dpois(exp(u))`,
		"pole with no events":               `u ~ dflat() T(0, ); target += -log(u) / 2; none ~ dpois(u)`,
		"Cauchy tails":                      `u ~ dflat(); three ~ dt(u, 1, 1)`,
		"heavier tails":                     `u ~ dflat(); three ~ dt(u, 1, 0.2)`,
		"bounded and unused":                `u ~ dflat() T(-2, 1000)`,
		"edges from the data":               `u ~ dflat(); three ~ dunif(u - 1000, u + 1000)`,
		"edges from an interval":            `u ~ dflat(); apart[8] ~ dinterval(u / 100, x[1:2])`,
		"very wide":                         `u ~ dflat(); three ~ dnorm(u, 1.0E-30)`,
		"wide on a scale of logarithms":     `u ~ dflat() T(0, ); target += logdensity.lnorm(u, 0, 0.01)`,
	} {
		t.Run(name, func(t *testing.T) {
			eachFlaws(t, text, 200, func(seed uint64, flaws map[string]string) {
				if len(flaws) > 0 {
					t.Errorf("seed %d: %q", seed, flaws)
				}
			})
		})
	}
}
