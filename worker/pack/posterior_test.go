package pack_test

import (
	"maps"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/model"
	"github.com/mixwell/mixwell/worker/internal/testbed"
)

// Observed data fold into constants and sums, so they take other paths than the
// unobserved children of the kernels' own tests. These posteriors are known.

type (
	posterior = testbed.Posterior
	moments   = testbed.Moments
)

var (
	between  = testbed.Between
	counting = testbed.Counting
)

func gammaMoments(shape, rate float64) moments {
	return moments{Mean: shape / rate, Variance: shape / (rate * rate)}
}

func betaMoments(a, b float64) moments {
	return moments{Mean: a / (a + b), Variance: a * b / ((a + b) * (a + b) * (a + b + 1))}
}

func normal(x, mean, precision float64) float64 {
	return (math.Log(precision) - precision*(x-mean)*(x-mean)) / 2
}

func gamma(x, shape, rate float64) float64 { return distuv.Gamma{Alpha: shape, Beta: rate}.LogProb(x) }
func poisson(k, mean float64) float64      { return distuv.Poisson{Lambda: mean}.LogProb(k) }
func binomial(k, p, n float64) float64     { return distuv.Binomial{N: n, P: p}.LogProb(k) }
func logistic(x float64) float64           { return 1 / (1 + math.Exp(-x)) }
func phi(z float64) float64                { return math.Erfc(-z/math.Sqrt2) / 2 }

func check(t *testing.T, text, data string, want posterior, samplers ...string) {
	t.Helper()
	t.Parallel()
	for _, sampler := range append(samplers, model.Gibbs, model.Auto) {
		t.Run(sampler, func(t *testing.T) { want.Check(t, testbed.Job{Model: text, Data: data, Sampler: sampler}) })
	}
}

var walks = []string{model.Metropolis, model.Normal, model.Vector}

func TestNormalSampleFarFromTheOrigin(t *testing.T) {
	// Under the prior 1/tau, mu is t with n-1 degrees, and tau is gamma. The sum of squares is 143.
	var y []float64
	for i := range 12 {
		y = append(y, 1e7+float64(i))
	}
	check(t, `mu ~ dflat(); tau ~ dgamma(1.0E-9, 1.0E-9); for (i in 1:12) { y[i] ~ dnorm(mu, tau) }`, testbed.JSON(map[string]any{"y": y}),
		posterior{"mu": {Mean: 1e7 + 5.5, Variance: 143.0 / 9 / 12}, "tau": gammaMoments(5.5, 143.0/2)}, walks...)
}

func TestRegressionWithMissingValueAndForecast(t *testing.T) {
	x, y := []float64{1, 2, 4, 5, 7}, []float64{2.1, 2.4, 4.9, 5.2, 8.3}
	precision, pull := mat.NewDense(2, 2, []float64{0.5, 0, 0, 2}), mat.NewVecDense(2, []float64{0.5, 0})
	for i := range x {
		row := mat.NewVecDense(2, []float64{1, x[i]})
		precision.RankOne(precision, 3, row, row)
		pull.AddScaledVec(pull, 3*y[i], row)
	}
	var covariance mat.Dense
	if err := covariance.Inverse(precision); err != nil {
		t.Fatal(err)
	}
	line := func(a, b, noise float64) moments {
		v := mat.NewVecDense(2, []float64{a, b})
		return moments{Mean: mat.Inner(v, &covariance, pull), Variance: mat.Inner(v, &covariance, v) + noise}
	}
	check(t, `a ~ dnorm(1, 0.5); b ~ dnorm(0, 2); for (i in 1:6) { y[i] ~ dnorm(a + b * x[i], 3) }; total <- a + b`,
		`{"x": [1, 2, 4, 5, 7, 9], "y": [2.1, 2.4, 4.9, 5.2, 8.3, null]}`,
		posterior{"a": line(1, 0, 0), "b": line(0, 1, 0), "total": line(1, 1, 0), "y[6]": line(1, 9, 1.0/3)}, walks...)
}

func TestConjugateFamilies(t *testing.T) {
	check(t, `
		for (j in 1:2) { lambda[j] ~ dgamma(1.5, 0.5); p[j] ~ dbeta(0.5, 2) }
		for (i in 1:4) { count[i] ~ dpois(lambda[g[i]] * time[i]); hits[i] ~ dbin(p[g[i]], n[i]); kind[i] ~ dcat(w[]) }
		rate ~ dexp(2); for (i in 1:4) { time[i] ~ dweib(2, rate) }
		w[1:3] ~ ddirch(alpha); cells[1:3] ~ dmulti(w[], 6)
		P[1:2, 1:2] ~ dwish(R, 3); for (i in 1:2) { v[i, 1:2] ~ dmnorm(centre, P[, ]) }`,
		`{"g": [2, 1, 2, 2], "time": [0.5, 2, 1, 3], "count": [0, 7, 2, 4], "n": [5, 8, 0, 3], "hits": [5, 0, 0, 1], "kind": [3, 3, 1, 3],
		"alpha": [0.5, 1, 2], "cells": [4, 0, 2], "R": [[2, 1], [1, 3]], "centre": [1, 1], "v": [[2, 1], [2, 3]]}`,
		posterior{
			"lambda[1]": gammaMoments(8.5, 2.5), "lambda[2]": gammaMoments(7.5, 5), "rate": gammaMoments(5, 16.25),
			"p[1]": betaMoments(0.5, 10), "p[2]": betaMoments(6.5, 4), "w[1]": betaMoments(5.5, 8), "w[2]": betaMoments(1, 12.5),
			// The scale becomes [4 3; 3 7], with the inverse [7 -3; -3 4] / 19, on 5 degrees.
			"P[1,1]": {Mean: 5 * 7.0 / 19, Variance: 5 * 2 * 49.0 / 361}, "P[1,2]": {Mean: -5 * 3.0 / 19, Variance: 5 * (9 + 28.0) / 361},
		})
}

func TestPartlyObservedNormalVector(t *testing.T) {
	// Given x[2] = 3, the precision of the others is [2 0.5; 0.5 1], and their pull is -2 (0.6, -0.4).
	check(t, `x[1:3] ~ dmnorm(m, P)`, `{"x": [null, 3, null], "m": [0, 1, 0], "P": [[2, 0.6, 0.5], [0.6, 3, -0.4], [0.5, -0.4, 1]]}`,
		posterior{"x[1]": {Mean: -1.6 / 1.75, Variance: 1 / 1.75}, "x[3]": {Mean: 2.2 / 1.75, Variance: 2 / 1.75}}, model.Metropolis)
}

func TestLogisticRegression(t *testing.T) {
	x, y := []float64{-1, 0, 1, 2, 3}, []float64{1, 2, 2, 5, 6}
	check(t, `a ~ dnorm(0, 0.25); b ~ dnorm(0, 0.25); for (i in 1:5) { logit(p[i]) <- a + b * x[i]; y[i] ~ dbin(p[i], 6) }`,
		testbed.JSON(map[string]any{"x": x, "y": y}),
		testbed.Integrate(func(v []float64) float64 {
			total := normal(v[0], 0, 0.25) + normal(v[1], 0, 0.25)
			for i := range x {
				total += binomial(y[i], logistic(v[0]+v[1]*x[i]), 6)
			}
			return total
		}, between("a", -5, 3), between("b", -2, 5)), walks...)
}

func TestTruncatedAndCensoredChildrenDiffer(t *testing.T) {
	want := testbed.Integrate(func(v []float64) float64 {
		truncated := normal(v[0], 0, 1) + normal(1.5, v[0], 1) - math.Log(phi(v[0]-1))
		return truncated + normal(v[1], 0, 1) + math.Log(phi(v[1]-1))
	}, between("a", -7, 7), between("b", -7, 7))
	want["d"] = moments{Mean: 0, Variance: 1} // a truncated child that is not observed says nothing
	check(t, `a ~ dnorm(0, 1); y ~ dnorm(a, 1) T(1, ); b ~ dnorm(0, 1); u ~ dnorm(b, 1) I(1, ); d ~ dnorm(0, 1); v ~ dnorm(d, 1) T(1, )`,
		`{"y": 1.5}`, want, model.Metropolis)
}

func TestIntervalCensoring(t *testing.T) {
	// The times are 0.7, under 1, between 2 and 3, over 4, and between 0.5 and 0.6.
	check(t, `rate ~ dgamma(2, 1); for (i in 1:5) { t[i] ~ dexp(rate); seen[i] ~ dinterval(t[i], cut[i, ]) }`,
		`{"t": [0.7, null, null, null, null], "seen": [0, 0, 1, 2, 1], "cut": [[1, 2], [1, 2], [2, 3], [3, 4], [0.5, 0.6]]}`,
		testbed.Integrate(func(v []float64) float64 {
			r := v[0]
			within := func(a, b float64) float64 { return math.Log(math.Exp(-r*a) - math.Exp(-r*b)) }
			return gamma(r, 2, 1) + gamma(0.7, 1, r) + within(0, 1) + gamma(v[1], 1, r) - 4*r + within(0.5, 0.6)
		}, between("rate", 0, 5), between("t[3]", 2, 3)), model.Metropolis)
}

func TestIntervalsOfOtherKinds(t *testing.T) {
	// One interval is on a function of its node, one has a random cut, and one a second child.
	want := testbed.Integrate(func(v []float64) float64 { return normal(v[0], 0, 1) + normal(v[1], 0, 1) + normal(2, v[1], 1) },
		between("a", 0, 0.5), between("d", -6, 1))
	// For standard normals, u - cut is half-normal with variance 2, and independent of u + cut.
	want["u"] = moments{Mean: 1 / math.Sqrt(math.Pi), Variance: 1 - 1/math.Pi}
	want["cut"] = moments{Mean: -1 / math.Sqrt(math.Pi), Variance: 1 - 1/math.Pi}
	check(t, `a ~ dnorm(0, 1); one[1] ~ dinterval(2 * a + 1, ends); u ~ dnorm(0, 1); cut ~ dnorm(0, 1); one[2] ~ dinterval(u, cut)
		d ~ dnorm(0, 1); y ~ dnorm(d, 1); none ~ dinterval(d, 1)`, `{"one": [1, 1], "none": 0, "ends": [1, 2], "y": 2}`, want)
}

func TestIntervalsThatOnlyLookPlain(t *testing.T) {
	want := posterior{}
	for name, ends := range map[string][2]float64{"shifted": {0, 1}, "scaled": {0.5, 1}, "own": {-8, 1}, "bounded": {1.5, 2}, "t[1]": {2, 3}, "t[2]": {-1, 0}} {
		maps.Copy(want, testbed.Integrate(func(v []float64) float64 { return normal(v[0], 0, 1) }, between(name, ends[0], ends[1])))
	}
	check(t, `shifted ~ dnorm(0, 1); one[1] ~ dinterval(shifted + 1, ends); scaled ~ dnorm(0, 1); one[2] ~ dinterval(2 * scaled, ends)
		own ~ dnorm(0, 1); one[3] ~ dinterval(own, 2 * own - 1); bounded ~ dnorm(0, 1) T(1.5, ); one[4] ~ dinterval(bounded, ends)
		for (i in 1:3) { t[i] ~ dnorm(0, 1); one[4 + i] ~ dinterval(t[order[i]], cut[i, ]) }`,
		`{"one": [1, 1, 1, 1, 1, 1, 1], "ends": [1, 2], "order": [2, 3, 1], "cut": [[-1, 0], [0, 1], [2, 3]]}`, want)
}

func TestRoundedObservation(t *testing.T) {
	check(t, `x ~ dnorm(1, 4); y ~ dround(x, 0)`, `{"y": 2}`,
		testbed.Integrate(func(v []float64) float64 { return normal(v[0], 1, 4) }, between("x", 1.5, 2.5)))
}

func TestObservedSums(t *testing.T) {
	// Given their sum, Poisson counts are multinomial, and gammas of one rate a scaled Dirichlet.
	share := betaMoments(2, 3)
	check(t, `for (k in 1:7) { n[k] ~ dpois(k) }; total ~ sum(n[])
		a ~ dgamma(2, 1.5); b ~ dgamma(3, 1.5); four ~ dsum(a, b, known); known ~ dnorm(0, 1)
		for (k in 1:2) { u[k] ~ dnorm(k, 1); v[k] ~ dnorm(0, 0.5) }; pair[1:2] ~ dsum(u[], v[])`,
		`{"total": 20, "four": 5, "known": 1, "pair": [4, -1]}`,
		posterior{
			"n[1]": {Mean: 20.0 / 28, Variance: 20.0 * 27 / 784}, "n[7]": {Mean: 5, Variance: 3.75},
			"a":    {Mean: 4 * share.Mean, Variance: 16 * share.Variance},
			"u[1]": {Mean: 2, Variance: 2.0 / 3}, "v[2]": {Mean: -2, Variance: 2.0 / 3},
		}, model.Metropolis)
}

// Only one pair of terms can make an exchange, so every pair must have its turn.
func TestSumWithTermsThatMustBeZero(t *testing.T) {
	p, _ := testbed.Job{
		Model: `for (j in 1:14) { x[j] ~ dpois(rate[j]) }; s ~ sum(x[])`,
		Data:  `{"s": 5, "rate": [1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2]}`, Monitors: []string{"x[1]"},
	}.Plan(t).Start(t, 1, 0)
	first := p.Record()[0]
	var moved [lanes.Width]bool
	for slices.Contains(moved[:], false) {
		if p.Step(false); p.Iteration() > 10000 {
			t.Fatalf("by chain, x[1] has moved: %v", moved)
		}
		for lane, x := range p.Record()[0] {
			moved[lane] = moved[lane] || x != first[lane]
		}
	}
}

func TestConditionalAutoregression(t *testing.T) {
	// On a ring of six areas the Fourier modes are independent, with the eigenvalues
	// 2 - 2 cos(2πk/6). The constant mode is held at zero.
	y := []float64{1.5, 0.2, -1, -2.5, 0.4, 2}
	const n = 6
	given := func(tau float64) (logEvidence, mean, variance float64) {
		for k := 1.0; k < n; k++ {
			prior, projection := tau*(2-2*math.Cos(2*math.Pi*k/n)), 0.0
			for j := range y {
				sin, cos := math.Sincos(2 * math.Pi * k * float64(j) / n)
				projection += y[j] * (sin + cos) / math.Sqrt(n) // Hartley's real basis
			}
			logEvidence += normal(projection, 0, 1/(1/prior+0.5))
			mean += 2 * projection / (prior + 2) / math.Sqrt(n)
			variance += 1 / (prior + 2) / n
		}
		return logEvidence, mean, variance
	}
	check(t, `s[1:6] ~ car.normal(adj[], weight[], num[], tau); tau ~ dgamma(3, 2); for (i in 1:6) { y[i] ~ dnorm(s[i], 2) }`,
		`{"y": [1.5, 0.2, -1, -2.5, 0.4, 2], "num": [2, 2, 2, 2, 2, 2], "adj": [6, 2, 1, 3, 2, 4, 3, 5, 4, 6, 5, 1], "weight": [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]}`,
		testbed.Integrate(func(v []float64) float64 {
			logEvidence, mean, variance := given(v[0])
			return gamma(v[0], 3, 2) + logEvidence + normal(v[1], mean, 1/variance)
		}, between("tau", 0, 9), between("s[1]", -3, 5)))
}

func TestOccupancy(t *testing.T) {
	seen := []float64{2, 0, 1, 0, 0, 3}
	check(t, `psi ~ dbeta(1, 1); p ~ dunif(0, 1); for (i in 1:6) { z[i] ~ dbern(psi); y[i] ~ dbin(z[i] * p, 3) }`, testbed.JSON(map[string]any{"y": seen}),
		testbed.Integrate(func(v []float64) float64 {
			psi, p := v[0], v[1]
			absent, missed := 1-psi, psi*(1-p)*(1-p)*(1-p)
			return 3*math.Log(psi) + 6*math.Log(p) + 3*math.Log(1-p) + 2*math.Log(absent+missed) + math.Log(v[2]*missed+(1-v[2])*absent)
		}, between("psi", 0, 1), between("p", 0, 1), counting("z[2]", 0, 1)), model.Metropolis)
}

func TestUnknownNumberOfTrials(t *testing.T) {
	check(t, `N ~ dpois(12); p ~ dbeta(4, 4); for (i in 1:3) { y[i] ~ dbin(p, N) }`, `{"y": [5, 8, 6]}`,
		testbed.Integrate(func(v []float64) float64 {
			n, p := v[0], v[1]
			return poisson(n, 12) + 3*math.Log(p*(1-p)) + binomial(5, p, n) + binomial(8, p, n) + binomial(6, p, n)
		}, counting("N", 8, 60), between("p", 0, 1)), model.Vector)
}

func TestChangePoint(t *testing.T) {
	y := []float64{4, 5, 3, 6, 2, 4, 1, 2, 0, 1, 2, 0}
	check(t, `for (k in 1:2) { rate[k] ~ dgamma(2, 1) }; last ~ dcat(rep(1, 12)); for (i in 1:12) { y[i] ~ dpois(rate[1 + (i > last)]) }`,
		testbed.JSON(map[string]any{"y": y}),
		testbed.Integrate(func(v []float64) float64 {
			total := gamma(v[1], 2, 1) + gamma(v[2], 2, 1)
			for i, count := range y {
				rate := v[1]
				if float64(i) >= v[0] {
					rate = v[2]
				}
				total += count*math.Log(rate) - rate
			}
			return total
		}, counting("last", 1, 12), between("rate[1]", 0, 14), between("rate[2]", 0, 14)))
}

func TestMixtureOfNormals(t *testing.T) {
	y := []float64{-1.2, -0.3, 0.4, 1.9, 2.6}
	check(t, `w[1:2] ~ ddirch(alpha); mu[1] ~ dnorm(-1, 1); mu[2] ~ dnorm(2, 1); for (i in 1:5) { z[i] ~ dcat(w[]); y[i] ~ dnorm(mu[z[i]], tau[z[i]]) }`,
		testbed.JSON(map[string]any{"y": y, "alpha": []int{2, 3}, "tau": []float64{1, 2}}),
		testbed.Integrate(func(v []float64) float64 {
			total := math.Log(v[0]) + 2*math.Log(1-v[0]) + normal(v[1], -1, 1) + normal(v[2], 2, 1)
			for _, x := range y {
				total += math.Log(v[0]*math.Exp(normal(x, v[1], 1)) + (1-v[0])*math.Exp(normal(x, v[2], 2)))
			}
			return total
		}, between("w[1]", 0, 1), between("mu[1]", -6, 5), between("mu[2]", -4, 7)), model.Normal)
}

func TestBoundedCoefficient(t *testing.T) {
	check(t, `a ~ dnorm(0, 1); b ~ dnorm(0, 1) T(0, ); d ~ dunif(-1, 0.5); for (i in 1:2) { y[i] ~ dnorm(a + b * x[i] + d * i, 2) }`, `{"x": [1, -1], "y": [0.3, 1.4]}`,
		testbed.Integrate(func(v []float64) float64 {
			return normal(v[0], 0, 1) + normal(v[1], 0, 1) + normal(0.3, v[0]+v[1]+v[2], 2) + normal(1.4, v[0]-v[1]+2*v[2], 2)
		}, between("a", -5, 6), between("b", 0, 5), between("d", -1, 0.5)), model.Vector)
}

func TestSimplexThatIsNotConjugate(t *testing.T) {
	// A child that reads two of three cells says nothing of the third.
	rest, share := betaMoments(5, 4), betaMoments(2+3, 3+1)
	second := func(m moments) float64 { return m.Variance + m.Mean*m.Mean }
	mean := rest.Mean * share.Mean
	check(t, `p[1:3] ~ ddirch(alpha); for (i in 1:4) { y[i] ~ dcat(p[1:2]) }`, `{"alpha": [2, 3, 4], "y": [1, 1, 2, 1]}`,
		posterior{"p[3]": betaMoments(4, 5), "p[1]": {Mean: mean, Variance: second(rest)*second(share) - mean*mean}})
}

// A long column of data runs in several tiles, and its sums are collapsed.
func TestManyObservations(t *testing.T) {
	const n = 700
	var y, groups []float64
	var counts, sums [3]float64
	for i := range n {
		g := i * i % 5 % 3
		y, groups = append(y, float64(i%7+g)), append(groups, float64(g+1))
		counts[g], sums[g] = counts[g]+1, sums[g]+y[i]
	}
	check(t, `for (j in 1:3) { mu[j] ~ dnorm(0, 2); rate[j] ~ dgamma(3, 2) }
		for (i in 1:700) { y[i] ~ dnorm(mu[g[i]], 0.25); k[i] ~ dpois(rate[g[i]]) }`, testbed.JSON(map[string]any{"y": y, "k": y, "g": groups}),
		posterior{
			"mu[2]":   {Mean: sums[1] / (8 + counts[1]), Variance: 4 / (8 + counts[1])},
			"rate[1]": gammaMoments(3+sums[0], 2+counts[0]),
		}, model.Metropolis)
}

// A third of each v lies closer to 1 than a double can tell.
func TestShapeOfEffectsThatRoundToTheirBound(t *testing.T) {
	// With v summed out, 20 successes of 20 have chance a B(21, a).
	want := testbed.Integrate(func(v []float64) float64 {
		return gamma(v[0], 1, 1) + 5*(math.Log(v[0])+mathext.Lbeta(21, v[0]))
	}, between("a", 0, 1.2))
	check(t, `a ~ dgamma(1, 1); for (k in 1:5) { v[k] ~ dbeta(1, a); y[k] ~ dbin(v[k], 20) }`, `{"y": [20, 20, 20, 20, 20]}`, want)
}

func TestShapeOfGammaEffects(t *testing.T) {
	counts := []float64{0, 0, 0, 0, 0, 0, 30, 5}
	want := testbed.Integrate(func(v []float64) float64 {
		density := gamma(v[0], 2, 4)
		for _, y := range counts { // negative binomial
			density += v[0]*math.Log(0.1/1.1) - math.Log(v[0]+y) - mathext.Lbeta(v[0], y+1)
		}
		return density
	}, between("a", 0, 1.5))
	check(t, `a ~ dgamma(2, 4); for (i in 1:8) { l[i] ~ dgamma(a, 0.1); y[i] ~ dpois(l[i]) }`, testbed.JSON(map[string]any{"y": counts}), want)
}
