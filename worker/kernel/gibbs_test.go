package kernel_test

import (
	"fmt"
	"testing"

	"github.com/mixwell/mixwell/worker/kernel"
)

// always is the share of replicates in which an exact continuous draw moves.
const always = 0.999

func TestGaussianIsInvariant(t *testing.T) {
	checkInvariant(t, (*kernel.Builder).Gaussian, always,
		trial{"mean", `x ~ dnorm(1.5, 0.6); tau ~ dgamma(4, 3)
			for (i in 1:3) { y[i] ~ dnorm(x, tau * c[i]) }`, "x", byElement},
		trial{"effects in one pass", `mu ~ dnorm(1, 2)
			for (j in 1:2) { x[j] ~ dnorm(mu, two[j]) }
			for (i in 1:3) { y[i] ~ dnorm(mu - w[i] * x[g[i]] / 1.5, c[i]) }`, "x", byElement},
		trial{"autoregression", `x[1] ~ dnorm(1, 2)
			for (i in 2:5) { x[i] ~ dnorm(0.3 + 0.8 * x[i-1], 1.7) }
			y ~ dnorm(x[3], 3)`, "x", byElement},
		trial{"lognormal child", `x ~ dnorm(0.5, 2); for (i in 1:2) { y[i] ~ dlnorm(w[i] * x + 1, c[i]) }`, "x", byElement},
		trial{"factor of a product", `x ~ dnorm(0.5, 2); b ~ dnorm(1, 1); y ~ dnorm(b * x + b, 3)`, "x", byElement},
		trial{"used twice", `x ~ dnorm(0.5, 2); u <- 2 * x; y ~ dnorm(u - 0.5 * x + sum(w * x), 0.7)`, "x", byElement},
		trial{"mixture", `for (k in 1:3) { x[k] ~ dnorm(m[k], c[k]) }
			for (i in 1:2) { z[i] ~ dcat(three); y[i] ~ dnorm(x[z[i]], three[z[i]]) }`, "x", byElement},
		trial{"switched by an indicator", `x ~ dnorm(1, 0.8); z ~ dbern(0.6); y ~ dnorm(ifelse(z, 2 * x, -1), 2)`, "x", byElement},
		trial{"truncated", `for (i in 1:3) { x[i] ~ dnorm(m[i], c[i]) T(lo[i], hi[i]); y[i] ~ dnorm(w[i] * x[i], 2) }`, "x", byElement},
		trial{"truncated far out", `x ~ dnorm(0, 1) T(9, ); y ~ dnorm(x, 40)`, "x", byElement},
		trial{"truncated by another node", `b ~ dnorm(0, 1); x ~ dnorm(0.5, 2) T(, b); y ~ dnorm(x, 3)`, "x", byElement},
		trial{"uniform", `for (i in 1:3) { x[i] ~ dunif(lo[i], hi[i]); y[i] ~ dnorm(w[i] * x[i], 2) }`, "x", byElement},
		trial{"uniform, switched off", `x ~ dunif(-2, 3); z ~ dbern(0.5); y ~ dnorm(z * x, 2)`, "x", byElement},
		trial{"uniform, with a covariate of zero", `for (i in 1:3) { x[i] ~ dunif(lo[i], hi[i]); y[i] ~ dnorm(on[i] * x[i], 2) }`, "x", byElement},
		trial{"uniform, in an empty component", `for (k in 1:2) { x[k] ~ dunif(-2, 3) }; z ~ dcat(two); y ~ dnorm(x[z], 2)`, "x", byElement},
		trial{"element of a vector", `x[1:3] ~ dmnorm(m, S); y ~ dnorm(x[1] - 2 * x[3], 2)`, "x", byElement},
		trial{"vector", `x[1:3] ~ dmnorm(m, S); y[1:3] ~ dmnorm(X %*% x, S)`, "x", byNode},
		trial{"multiple of a vector", `x[1:2] ~ dmnorm(two, R); y[1:2] ~ dmnorm(two - 0.4 * x, 5 * R)`, "x", byNode},
		trial{"vectors by covariance", `for (j in 1:2) { x[j, 1:2] ~ dmnorm.vcov(two, R); y[j, 1:2] ~ dmnorm.vcov(x[j, ] * w[j], R) }`, "x", byNode},
		trial{"vectors in a mixture", `for (k in 1:2) { x[k, 1:2] ~ dmnorm(two * k, R) }
			z ~ dcat(two); P[1:2, 1:2] ~ dwish(R, 5); y[1:2] ~ dmnorm(x[z, ], P)`, "x", byNode},
		trial{"regression", `for (k in 1:3) { x[k] ~ dnorm(m[k], c[k]) }; tau ~ dgamma(4, 3)
			for (i in 1:3) { y[i] ~ dnorm(inprod(X[i, ], x) + w[i], tau) }`, "x", asBlock},
		trial{"block of parent and children", `a ~ dnorm(1, 0.5); b ~ dnorm(-1, 2)
			for (j in 1:2) { x[j] ~ dnorm(a, 1.5) }
			for (i in 1:3) { y[i] ~ dnorm(x[g[i]] + b * w[i], c[i]) }`, "a b x", asBlock},
		trial{"block in a mixture", `a ~ dnorm(1, 0.5); b ~ dnorm(-1, 2); mu[1] <- a; mu[2] <- a + b
			for (i in 1:2) { z[i] ~ dcat(two); y[i] ~ dnorm(mu[z[i]], two[z[i]]) }`, "a b", asBlock},
	)
}

func TestGammaIsInvariant(t *testing.T) {
	var trials []trial
	for _, child := range []string{
		"dnorm(w[i], c[i] * x)", "dlnorm(w[i], x / c[i])", "ddexp(w[i], c[i] * x)", "dpois(c[i] * x)", "dexp(c[i] * x)",
		"dgamma(three[i], c[i] * x)", "dweib(three[i], c[i] * x)", "dpar(c[i] * x + x, three[i])", "dpois(on[i] * x)",
	} {
		trials = append(trials, trial{child, fmt.Sprintf(`x ~ dgamma(3.5, 1.7); for (i in 1:3) { y[i] ~ %s }`, child), "x", byElement})
	}
	checkInvariant(t, (*kernel.Builder).Gamma, always, append(trials,
		trial{"exponential prior", `x ~ dexp(0.6); y ~ dpois(2 * x)`, "x", byElement},
		trial{"chi-squared prior", `x ~ dchisqr(5); y ~ dpois(x / 2)`, "x", byElement},
		trial{"small shape", `x ~ dgamma(0.3, 0.5); y ~ dpois(x)`, "x", byElement},
		trial{"one pass", `b ~ dgamma(5, 4); for (j in 1:2) { x[j] ~ dgamma(two[j], b) }
			for (i in 1:3) { y[i] ~ dpois(x[g[i]] * c[i]) }`, "x", byElement},
		trial{"two kinds of child", `x ~ dgamma(3, 2); u ~ dnorm(1, x); y ~ dpois(x * exp(u / 4))`, "x", byElement},
		trial{"mixture", `for (k in 1:2) { x[k] ~ dgamma(two[k] + 1, 2) }
			for (i in 1:2) { z[i] ~ dcat(two); y[i] ~ dnorm(w[z[i]], x[z[i]]) }`, "x", byElement},
		trial{"zero inflation", `x ~ dgamma(3, 1.5); for (i in 1:2) { z[i] ~ dbern(0.6); y[i] ~ dpois(z[i] * x) }`, "x", byElement},
		trial{"change point", `for (k in 1:2) { x[k] ~ dgamma(3, two[k]) }; z ~ dcat(three)
			for (i in 1:3) { y[i] ~ dpois(x[1 + step(i - z - 0.5)]) }`, "x", byElement},
	)...)
}

func TestBetaIsInvariant(t *testing.T) {
	checkInvariant(t, (*kernel.Builder).Beta, always,
		trial{"Bernoulli", `x ~ dbeta(2.5, 1.4); for (i in 1:3) { y[i] ~ dbern(x) }`, "x", byElement},
		trial{"binomial", `for (j in 1:2) { x[j] ~ dbeta(two[j], 0.7) }; for (i in 1:3) { y[i] ~ dbin(x[g[i]], n[i]) }`, "x", byElement},
		trial{"negative binomial", `x ~ dbeta(5, 2); for (i in 1:2) { y[i] ~ dnegbin(x, three[i]) }`, "x", byElement},
		trial{"uniform prior", `x ~ dunif(0, 1); N ~ dpois(4); y ~ dbin(x, N)`, "x", byElement},
		trial{"occupancy", `x ~ dbeta(2, 3); for (i in 1:2) { z[i] ~ dbern(0.6); y[i] ~ dbin(z[i] * x, n[i]) }`, "x", byElement},
		trial{"mixture", `for (k in 1:2) { x[k] ~ dbeta(two[k], 2) }; for (i in 1:2) { z[i] ~ dcat(two); y[i] ~ dbin(x[z[i]], n[i]) }`, "x", byElement},
	)
}

func TestDirichletIsInvariant(t *testing.T) {
	checkInvariant(t, (*kernel.Builder).Dirichlet, always,
		trial{"categorical", `p[1:3] ~ ddirch(three); for (i in 1:3) { y[i] ~ dcat(p[]) }`, "p", byNode},
		trial{"multinomial", `p[1:3] ~ ddirch(three); y[1:3] ~ dmulti(p[], 6); z ~ dcat(p[])`, "p", byNode},
		trial{"one pass", `for (j in 1:2) { p[j, 1:3] ~ ddirch(three * j) }
			for (i in 1:3) { y[i] ~ dcat(p[g[i], ]) }`, "p", byNode},
		trial{"one pass of multinomials", `for (j in 1:2) { p[j, 1:2] ~ ddirch(two) }
			for (i in 1:3) { y[i, 1:2] ~ dmulti(p[g[i], ], n[i]) }`, "p", byNode},
		trial{"Markov chain", `for (j in 1:2) { p[j, 1:2] ~ ddirch(two / j) }; z[1] ~ dcat(two)
			for (i in 2:4) { z[i] ~ dcat(p[z[i-1], ]) }`, "p", byNode},
		trial{"mixture of multinomials", `for (j in 1:2) { p[j, 1:2] ~ ddirch(two / j) }; z ~ dcat(two); y[1:2] ~ dmulti(p[z, ], 5)`, "p", byNode},
		trial{"a weight of zero", `p[1:4] ~ ddirch(gap); y[1:4] ~ dmulti(p[], 5)`, "p", byNode},
	)
}

func TestWishartIsInvariant(t *testing.T) {
	checkInvariant(t, (*kernel.Builder).Wishart, always,
		trial{"order 3", `P[1:3, 1:3] ~ dwish(S, 4.5); for (i in 1:2) { y[i, 1:3] ~ dmnorm(m, P[, ]) }`, "P", byNode},
		trial{"one pass", `for (j in 1:2) { P[j, 1:2, 1:2] ~ dwish(R * j, 3 + j) }
			for (i in 1:3) { y[i, 1:2] ~ dmnorm(two * w[i], P[g[i], , ]) }`, "P", byNode},
		trial{"mixture", `for (j in 1:2) { P[j, 1:2, 1:2] ~ dwish(R, 3 + j) }; z ~ dcat(two); y[1:2] ~ dmnorm(two, P[z, , ])`, "P", byNode},
	)
}

// An interval that is observed needs data, and is tested with whole packs.
func TestConfinedIsInvariant(t *testing.T) {
	checkInvariant(t, (*kernel.Builder).Confined, always,
		trial{"Weibull", `b ~ dgamma(4, 3); for (i in 1:3) { x[i] ~ dweib(three[i], b) T(c[i], ) }`, "x", byElement},
		trial{"normal", `b ~ dnorm(0, 1); for (i in 1:3) { x[i] ~ dnorm(b, 2) T(lo[i], hi[i]) }`, "x", byElement},
	)
}

func TestEnumerateIsInvariant(t *testing.T) {
	checkInvariant(t, (*kernel.Builder).Enumerate, 0.1,
		trial{"two values", `p ~ dbeta(3, 3); for (i in 1:3) { z[i] ~ dbern(p); y[i] ~ dnorm(w[i] * z[i], 0.7) }`, "z", byElement},
		trial{"two values from 1", `z ~ dcat(two); y ~ dpois(two[z])`, "z", byElement},
		trial{"two values, one ruled out", `for (i in 1:2) { z[i] ~ dbern(0.6); y[i] ~ dbin(0.3 * z[i], 2) }`, "z", byElement},
		trial{"survival", `z[1] ~ dbern(0.8); for (i in 2:3) { z[i] ~ dbern(0.6 * z[i-1]) }; y ~ dbern(0.3 * z[2])`, "z", byElement},
		trial{"a few values", `p[1:3] ~ ddirch(three + 2); for (i in 1:2) { z[i] ~ dcat(p[]); y[i] ~ dnorm(m[z[i]], c[z[i]]) }`, "z", byElement},
		trial{"a few values, ragged", `for (i in 1:3) { z[i] ~ dbin(0.4, n[i]); y[i] ~ dbin(0.5, z[i]) }`, "z", byElement},
		trial{"a few values, one of no weight", `z ~ dcat(gap); y ~ dnorm(z, 0.5)`, "z", byElement},
		trial{"hidden Markov chain", `z[1] ~ dcat(three); for (i in 2:4) { z[i] ~ dcat(exp(S[z[i-1], ])) }; y ~ dnorm(w[z[3]], 0.5)`, "z", byElement},
		trial{"many values", `for (i in 1:3) { z[i] ~ dbin(0.55, 2 * n[i]); y[i] ~ dbin(0.4, z[i]) }`, "z", byElement},
		trial{"many values, heavy at the ends", `for (k in 1:11) { q[k] <- 0.2 + abs(k - 5); mu[k] <- sin(k) }
			for (i in 1:2) { z[i] ~ dcat(q[]); y[i] ~ dnorm(mu[z[i]], 2) }`, "z", byElement},
		trial{"truncated count", `z ~ dpois(4) T(2, 12); y ~ dnorm(z, 0.3)`, "z", byElement},
	)
}

func TestLookalikesAreRefused(t *testing.T) {
	for _, group := range []struct {
		kernel string
		build  maker
		trials []trial
	}{
		{"Gaussian", (*kernel.Builder).Gaussian, []trial{
			{"truncated child", `x ~ dnorm(0, 1); y ~ dnorm(x, 1) T(0, )`, "x", byElement},
			{"bound of a child", `x ~ dnorm(0, 1); y ~ dnorm(0, 1) T(x, )`, "x", byElement},
			{"censoring bound of a child", `x ~ dnorm(0, 1); y ~ dnorm(x, 1) I(x, )`, "x", byElement},
			{"bound of a uniform", `x ~ dnorm(0, 1); y ~ dunif(x, 10)`, "x", byElement},
			{"truncated autoregression", `x[1] ~ dnorm(0, 1); for (i in 2:4) { x[i] ~ dnorm(x[i-1], 1) T(0, ) }`, "x", byElement},
			{"mean and precision", `x ~ dnorm(0, 1); y ~ dnorm(x, exp(x))`, "x", byElement},
			{"precision alone", `x ~ dunif(1, 2); y ~ dnorm(0, x)`, "x", byElement},
			{"square", `x ~ dnorm(0, 1); y ~ dnorm(x * x, 1)`, "x", byElement},
			{"divisor", `x ~ dnorm(0, 1); y ~ dnorm(1 / x, 1)`, "x", byElement},
			{"absolute value", `x ~ dnorm(0, 1); y ~ dnorm(abs(x), 1)`, "x", byElement},
			{"maximum", `x ~ dnorm(0, 1); y ~ dnorm(max(x, 0), 1)`, "x", byElement},
			{"link", `x ~ dnorm(0, 1); log(mu) <- x; y ~ dnorm(mu, 1)`, "x", byElement},
			{"its own condition", `x ~ dnorm(0, 1); y ~ dnorm(ifelse(x > 0, x, 2 * x), 1)`, "x", byElement},
			{"its own index", `x ~ dnorm(0, 1); mu[1] <- x; mu[2] <- 2 * x; y ~ dnorm(mu[1 + step(x)], 1)`, "x", byElement},
			{"index of constants", `x ~ dnorm(0, 1); y ~ dnorm(x + w[1 + step(x)], 1)`, "x", byElement},
			{"product in a block", `a ~ dnorm(0, 1); b ~ dnorm(0, 1); y ~ dnorm(a * b, 1)`, "a b", asBlock},
			{"product in a vector", `x[1:2] ~ dmnorm(two, R); y ~ dnorm(x[1] * x[2], 1)`, "x", byNode},
			{"truncation in a block", `a ~ dnorm(0, 1); b ~ dnorm(0, 1) T(0, ); y ~ dnorm(a + b, 1)`, "a b", asBlock},
			{"uniform in a block", `a ~ dnorm(0, 1); b ~ dunif(0, 1); y ~ dnorm(a + b, 1)`, "a b", asBlock},
			{"Student child", `x ~ dnorm(0, 1); y ~ dt(x, 1, 4)`, "x", byElement},
			{"lognormal prior", `x ~ dlnorm(0, 1); y ~ dnorm(x, 1)`, "x", byElement},
			{"target term", `x ~ dnorm(0, 1); y ~ dnorm(x, 1); target += -pow(x, 4)`, "x", byElement},
		}},
		{"Gamma", (*kernel.Builder).Gamma, []trial{
			{"truncated prior", `x ~ dgamma(2, 1) T(1, ); y ~ dpois(x)`, "x", byElement},
			{"truncated child", `x ~ dgamma(2, 1); y ~ dpois(x) T(1, )`, "x", byElement},
			{"censoring bound of a child", `x ~ dgamma(2, 1); y ~ dexp(x) I(x, )`, "x", byElement},
			{"offset", `x ~ dgamma(2, 1); y ~ dpois(x + 0.5)`, "x", byElement},
			{"offset in some children", `x ~ dgamma(2, 1); for (i in 1:3) { y[i] ~ dpois(x + on[i]) }`, "x", byElement},
			{"offset behind an index", `x ~ dgamma(2, 1); mu[1] <- x; mu[2] <- x + 1; z ~ dcat(two); y ~ dpois(2 * mu[z])`, "x", byElement},
			{"sum of rates", `for (k in 1:2) { x[k] ~ dgamma(2, 1) }; y ~ dpois(sum(x[]))`, "x", byElement},
			{"inner product of rates", `for (k in 1:3) { x[k] ~ dgamma(2, 1) }; for (i in 1:3) { y[i] ~ dpois(inprod(abs(X[i, ]), x)) }`, "x", byElement},
			{"mean and precision", `x ~ dgamma(2, 1); y ~ dnorm(x, x)`, "x", byElement},
			{"variance", `x ~ dgamma(2, 1); y ~ dnorm(0, 1 / x)`, "x", byElement},
			{"square", `x ~ dgamma(2, 1); y ~ dnorm(0, x * x)`, "x", byElement},
			{"shape", `x ~ dgamma(2, 1); y ~ dgamma(x, 2)`, "x", byElement},
			{"shape and rate", `x ~ dgamma(2, 1); y ~ dgamma(x, x)`, "x", byElement},
			{"scale of a Pareto", `x ~ dgamma(2, 1); y ~ dpar(2, x)`, "x", byElement},
			{"its own index", `x ~ dgamma(2, 1); y ~ dpois(x * two[1 + step(x - 1)])`, "x", byElement},
			{"Student child", `x ~ dgamma(2, 1); y ~ dt(0, x, 4)`, "x", byElement},
			{"lognormal prior", `x ~ dlnorm(0, 1); y ~ dpois(x)`, "x", byElement},
		}},
		{"Beta", (*kernel.Builder).Beta, []trial{
			{"half", `x ~ dbeta(2, 2); y ~ dbern(x * 0.5)`, "x", byElement},
			{"product of probabilities", `x ~ dbeta(2, 2); q ~ dbeta(2, 2); y ~ dbern(x * q)`, "x", byElement},
			{"twice", `x ~ dbeta(2, 20); z ~ dbin(0.5, 2); y ~ dbern(x * z)`, "x", byElement},
			{"square", `x ~ dbeta(2, 2); y ~ dbern(x * x)`, "x", byElement},
			{"false positives", `x ~ dbeta(2, 2); z ~ dbern(0.5); y ~ dbern(z * x + 0.01)`, "x", byElement},
			{"truncated prior", `x ~ dbeta(2, 2) T(0.5, ); y ~ dbern(x)`, "x", byElement},
			{"narrow uniform above", `x ~ dunif(0, 0.5); y ~ dbern(x)`, "x", byElement},
			{"narrow uniform below", `x ~ dunif(0.5, 1); y ~ dbern(x)`, "x", byElement},
			{"truncated child", `x ~ dbeta(2, 2); y ~ dbin(x, 5) T(1, )`, "x", byElement},
			{"size as well", `x ~ dbeta(2, 2); y ~ dnegbin(x, 3 * x)`, "x", byElement},
			{"Poisson child", `x ~ dbeta(2, 2); y ~ dpois(x)`, "x", byElement},
		}},
		{"Dirichlet", (*kernel.Builder).Dirichlet, []trial{
			{"part of the vector", `p[1:3] ~ ddirch(three); y ~ dcat(p[1:2])`, "p", byNode},
			{"reweighted", `p[1:3] ~ ddirch(three); y ~ dcat(p[] * c[])`, "p", byNode},
			{"reweighted by a node", `p[1:3] ~ ddirch(three); for (k in 1:3) { q[k] <- p[k] * c[k] }; y ~ dcat(q[])`, "p", byNode},
			{"reversed", `p[1:3] ~ ddirch(three); for (k in 1:3) { q[k] <- p[4 - k] }; y ~ dcat(q[])`, "p", byNode},
			{"column", `for (j in 1:3) { p[j, 1:3] ~ ddirch(three) }; y ~ dcat(p[, 1])`, "p", byNode},
			{"longer vector", `p[1:3] ~ ddirch(three); p[4] <- 0.5; y ~ dcat(p[])`, "p", byNode},
			{"its own index", `for (j in 1:2) { p[j, 1:3] ~ ddirch(three) }; y ~ dcat(p[1 + step(p[1, 1] - p[2, 1]), ])`, "p", byNode},
			{"trials as well", `p[1:3] ~ ddirch(three); y[1:3] ~ dmulti(p[], 1 + round(5 * p[1]))`, "p", byNode},
			{"Bernoulli child", `p[1:3] ~ ddirch(three); y ~ dcat(p[]); z ~ dbern(p[1])`, "p", byNode},
			{"Dirichlet child", `p[1:3] ~ ddirch(three); q[1:3] ~ ddirch(p[])`, "p", byNode},
		}},
		{"Wishart", (*kernel.Builder).Wishart, []trial{
			{"covariance", `P[1:2, 1:2] ~ dwish(R, 4); y[1:2] ~ dmnorm.vcov(two, P[, ])`, "P", byNode},
			{"inverse", `P[1:2, 1:2] ~ dwish(R, 4); y[1:2] ~ dmnorm(two, inverse(P[, ]))`, "P", byNode},
			{"corner", `P[1:3, 1:3] ~ dwish(S, 4); y[1:2] ~ dmnorm(two, P[1:2, 1:2])`, "P", byNode},
			{"sum", `P[1:2, 1:2] ~ dwish(R, 4); y[1:2] ~ dmnorm(two, P[, ] + R)`, "P", byNode},
			{"mean as well", `P[1:2, 1:2] ~ dwish(R, 4); y[1:2] ~ dmnorm(P[1, ], P[, ])`, "P", byNode},
			{"Student child", `P[1:2, 1:2] ~ dwish(R, 4); y[1:2] ~ dmt(two, P[, ], 5)`, "P", byNode},
		}},
		{"Confined", (*kernel.Builder).Confined, []trial{
			{"another child", `x ~ dnorm(0, 1); y ~ dnorm(x, 1)`, "x", byElement},
			{"target term", `x ~ dnorm(0, 1); target += x`, "x", byElement},
		}},
	} {
		for _, c := range group.trials {
			t.Run(group.kernel+"/"+c.name, func(t *testing.T) {
				b := newBuilder(t, c.model)
				if c.sweep(b, group.build) != nil {
					t.Error("the kernel took the model")
				}
			})
		}
	}
}
