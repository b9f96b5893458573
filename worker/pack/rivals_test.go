package pack_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/worker/internal/testbed"
)

// This file has the benchmarks' models, each with simulated data and with the scalar
// Go that one would write by hand for it.

func newRand() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func bernoulli(r *rand.Rand, p float64) float64 {
	if r.Float64() < p {
		return 1
	}
	return 0
}

func softplus(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) }

// density is a model with its log density, up to a constant, over the job's monitors.
type density struct {
	job     testbed.Job
	logProb func(x []float64) float64
}

func (d density) LogProb(x []float64) float64 { return d.logProb(x) }

func studentT(n int) density {
	errors, y := distuv.StudentsT{Mu: 3, Sigma: 2, Nu: 3.5, Src: newRand()}, make([]float64, n)
	for i := range y {
		y[i] = errors.Rand()
	}
	return density{testbed.Job{
		Model: `mu ~ dnorm(0, 1.0E-4); sigma ~ dunif(0, 100); nu ~ dgamma(2, 0.1)
			for (i in 1:length(y)) { y[i] ~ dt(mu, 1 / (sigma * sigma), nu) }`,
		Data: testbed.JSON(map[string]any{"y": y}), Monitors: []string{"mu", "sigma", "nu"},
	}, func(x []float64) float64 {
		mu, sigma, nu := x[0], x[1], x[2]
		if sigma <= 0 || sigma >= 100 || nu <= 0 {
			return math.Inf(-1)
		}
		total, scale := 0.0, 1/(sigma*sigma*nu)
		for _, value := range y {
			total += math.Log(1 + (value-mu)*(value-mu)*scale)
		}
		upper, _ := math.Lgamma((nu + 1) / 2)
		lower, _ := math.Lgamma(nu / 2)
		return float64(n)*(upper-lower+math.Log(scale)/2) - (nu+1)/2*total - 0.5e-4*mu*mu + math.Log(nu) - 0.1*nu
	}}
}

// The covariates j and k have the correlation 0.3^|j-k|.
func logisticRegression(n, covariates int) density {
	r, slopes := newRand(), make([]float64, covariates)
	for k := range slopes {
		slopes[k] = 0.35 * r.NormFloat64()
	}
	all, rows, y := make([]float64, n*covariates), make([][]float64, n), make([]float64, n)
	for i := range rows {
		rows[i] = all[i*covariates:][:covariates]
		last := r.NormFloat64()
		for k := range rows[i] {
			last = 0.3*last + math.Sqrt(1-0.09)*r.NormFloat64()
			rows[i][k] = last
		}
		y[i] = bernoulli(r, logistic(floats.Dot(rows[i], slopes)-0.5))
	}
	return density{testbed.Job{
		Model: `alpha ~ dnorm(0, 0.04); for (k in 1:K) { beta[k] ~ dnorm(0, 0.16) }
			for (i in 1:length(y)) { logit(p[i]) <- alpha + inprod(X[i, ], beta[]); y[i] ~ dbern(p[i]) }`,
		Data: testbed.JSON(map[string]any{"K": covariates, "X": rows, "y": y}), Monitors: []string{"alpha", "beta"},
	}, func(x []float64) float64 {
		alpha, beta := x[0], x[1:]
		total := -0.02*alpha*alpha - 0.08*floats.Dot(beta, beta)
		for i, row := range rows {
			eta := alpha + floats.Dot(row, beta)
			total += y[i]*eta - softplus(eta)
		}
		return total
	}}
}

// sweeper is a model with one chain's sweep, which returns the job's monitors.
type sweeper struct {
	job   testbed.Job
	sweep func() []float64
}

// logit is a logistic regression over some of its rows, with a prior precision of 0.25.
type logit struct {
	x               [][]float64 // by coefficient, then row
	y, coefficients []float64
	rows            []int
	eta             []float64
}

func (l *logit) predict(row int) (eta float64) {
	for k, c := range l.coefficients {
		eta += c * l.x[k][row]
	}
	return eta
}

// shifted is the log density with coefficient k moved by delta.
func (l *logit) shifted(k int, delta float64) float64 {
	c, x := l.coefficients[k]+delta, l.x[k]
	total := -0.125 * c * c
	for _, row := range l.rows {
		eta := l.eta[row] + delta*x[row]
		total += l.y[row]*eta - softplus(eta)
	}
	return total
}

// update moves each coefficient, by a shrinking slice or by a random walk. It keeps
// the predictors and the present density from one to the next.
func (l *logit) update(r *rand.Rand, sliced bool) {
	sd := 2.3 / math.Sqrt(float64(len(l.rows))) // about that of a conditional
	for _, row := range l.rows {
		l.eta[row] = l.predict(row)
	}
	present := l.shifted(0, 0)
	for k := range l.coefficients {
		level, left := present-r.ExpFloat64(), -6*sd*r.Float64()
		for right := left + 6*sd; ; {
			delta := 2.4 * sd * r.NormFloat64()
			if sliced {
				delta = left + (right-left)*r.Float64()
			}
			if proposed := l.shifted(k, delta); proposed > level {
				present, l.coefficients[k] = proposed, l.coefficients[k]+delta
				for _, row := range l.rows {
					l.eta[row] += delta * l.x[k][row]
				}
				break
			}
			if !sliced {
				break
			}
			if delta < 0 {
				left = delta
			} else {
				right = delta
			}
		}
		if k+1 < len(l.coefficients) {
			present += 0.125 * (l.coefficients[k]*l.coefficients[k] - l.coefficients[k+1]*l.coefficients[k+1])
		}
	}
}

func newLogit(r *rand.Rand, n int, coefficients ...float64) *logit {
	l := &logit{coefficients: coefficients, y: make([]float64, n), eta: make([]float64, n)}
	for k := range coefficients {
		l.x = append(l.x, make([]float64, n))
		for row := range n {
			if l.x[k][row] = 1; k > 0 {
				l.x[k][row] = r.NormFloat64()
			}
		}
	}
	for row := range n {
		l.y[row], l.rows = bernoulli(r, logistic(l.predict(row))), append(l.rows, row)
	}
	return l
}

// The sweep weighs only the sites with no detection, and leaves the visits to empty ones out.
func occupancy(n int, sliced bool) sweeper {
	const visits = 4
	r := newRand()
	sites, detection := newLogit(r, n, 0.2, 1, -0.6), newLogit(r, n*visits, -0.6, -0.7)
	y, wind, seen := make([][]float64, n), make([][]float64, n), make([]bool, n)
	for i := range n {
		y[i], wind[i] = detection.y[i*visits:][:visits], detection.x[1][i*visits:][:visits]
		floats.Scale(sites.y[i], y[i])
		seen[i] = floats.Sum(y[i]) > 0
	}
	monitors := make([]float64, 6)
	return sweeper{testbed.Job{
		Model: `for (k in 1:3) { beta[k] ~ dnorm(0, 0.25) }; for (k in 1:2) { alpha[k] ~ dnorm(0, 0.25) }; occupied <- sum(z[])
			for (i in 1:length(forest)) {
				logit(psi[i]) <- beta[1] + beta[2] * forest[i] + beta[3] * height[i]; z[i] ~ dbern(psi[i])
				for (j in 1:4) { logit(p[i, j]) <- alpha[1] + alpha[2] * wind[i, j]; y[i, j] ~ dbern(z[i] * p[i, j]) }
			}`,
		Data:     testbed.JSON(map[string]any{"forest": sites.x[1], "height": sites.x[2], "wind": wind, "y": y}),
		Monitors: []string{"alpha", "beta", "occupied"},
	}, func() []float64 {
		detection.rows = detection.rows[:0]
		for i := range n {
			if !seen[i] {
				against := math.Exp(-sites.predict(i))
				for j := range visits {
					against *= 1 + math.Exp(detection.predict(i*visits+j))
				}
				sites.y[i] = bernoulli(r, 1/(1+against))
			}
			for j := range visits * int(sites.y[i]) {
				detection.rows = append(detection.rows, i*visits+j)
			}
		}
		sites.update(r, sliced)
		detection.update(r, sliced)
		return append(append(append(monitors[:0], detection.coefficients...), sites.coefficients...), float64(len(detection.rows)/visits))
	}}
}

// The sweep draws the labels and gathers their sums in one pass, with one exponential for each.
func mixture(n int) sweeper {
	r, y := newRand(), make([]float64, n)
	for i := range y {
		if y[i] = r.NormFloat64() - 1; r.Float64() < 0.4 {
			y[i] = 0.8*r.NormFloat64() + 2
		}
	}
	low, gap, weight, tau, monitors := -1.0, 3.0, 0.5, [2]float64{1, 1}, make([]float64, 6)
	return sweeper{testbed.Job{
		Model: `w[1:2] ~ ddirch(ones[]); low ~ dnorm(0, 0.01); gap ~ dnorm(0, 0.01) T(0, ); mu[1] <- low; mu[2] <- low + gap
			for (k in 1:2) { tau[k] ~ dgamma(1, 1); sigma[k] <- 1 / sqrt(tau[k]) }
			for (i in 1:length(y)) { z[i] ~ dcat(w[]); y[i] ~ dnorm(mu[z[i]], tau[z[i]]) }`,
		Data: testbed.JSON(map[string]any{"y": y, "ones": []int{1, 1}}), Monitors: []string{"mu", "sigma", "w"},
	}, func() []float64 {
		var count, sum, squares [2]float64
		base := math.Log((1-weight)/weight) + math.Log(tau[1]/tau[0])/2
		for _, x := range y {
			first, second, k := x-low, x-low-gap, 0
			if r.Float64()*(1+math.Exp(base+(tau[0]*first*first-tau[1]*second*second)/2)) > 1 {
				k = 1
			}
			count[k], sum[k], squares[k] = count[k]+1, sum[k]+x, squares[k]+x*x
		}
		weight = distuv.Beta{Alpha: 1 + count[0], Beta: 1 + count[1], Src: r}.Rand()
		draw := func(pull, precision float64) float64 { return pull/precision + r.NormFloat64()/math.Sqrt(precision) }
		low = draw(tau[0]*sum[0]+tau[1]*(sum[1]-count[1]*gap), 0.01+tau[0]*count[0]+tau[1]*count[1])
		for gap = 0; gap <= 0; {
			gap = draw(tau[1]*(sum[1]-count[1]*low), 0.01+tau[1]*count[1])
		}
		for k, mu := range [2]float64{low, low + gap} {
			tau[k] = distuv.Gamma{Alpha: 1 + count[k]/2, Beta: 1 + (squares[k]-2*mu*sum[k]+count[k]*mu*mu)/2, Src: r}.Rand()
		}
		return append(monitors[:0], low, low+gap, 1/math.Sqrt(tau[0]), 1/math.Sqrt(tau[1]), weight, 1-weight)
	}}
}

func TestRivalDensitiesAreTheModels(t *testing.T) {
	for _, d := range []density{studentT(50), logisticRegression(300, 5)} {
		plan := d.job.Plan(t)
		p, _ := plan.Start(t, 1, 0)
		rows, last := p.Record(), plan.Column(t, "log density")
		var gaps lanes.Row
		for lane := range gaps {
			gaps[lane] = rows[last][lane] - d.LogProb(laneOf(rows[:last], lane))
		}
		if !(floats.Max(gaps[:])-floats.Min(gaps[:]) < 1e-8) {
			t.Errorf("%v: the densities differ by %v, which is not constant", d.job.Monitors, gaps)
		}
	}
}

func laneOf(rows []lanes.Row, lane int) []float64 {
	x := make([]float64, len(rows))
	for k := range x {
		x[k] = rows[k][lane]
	}
	return x
}

func TestRivalSweepsAgreeWithPacks(t *testing.T) {
	const monitors, batches = 6, 24
	for name, s := range map[string]sweeper{"sliced occupancy": occupancy(100, true), "walked occupancy": occupancy(100, false), "mixture": mixture(400)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, _ := s.job.Plan(t).Start(t, 1, 0)
			for range 300 {
				p.Step(true)
				s.sweep()
			}
			var gaps [monitors][batches]float64 // between the means of long batches
			length := testbed.Fewer(200)
			for batch := range batches {
				for range length {
					p.Step(false)
					rows := p.Record()
					for k, x := range s.sweep() {
						gaps[k][batch] += (x - stat.Mean(rows[k][:], nil)) / float64(length)
					}
				}
			}
			for k := range gaps {
				if gap, sd := stat.MeanStdDev(gaps[k][:], nil); !(math.Abs(gap) < 6*sd/math.Sqrt(batches)) {
					t.Errorf("the means of column %d differ by %.3g ± %.2g", k, gap, sd/math.Sqrt(batches))
				}
			}
		})
	}
}

// The mode in which one component is empty has a log likelihood some 90 below the other's.
func TestNoChainStartsInAModeWithoutMass(t *testing.T) {
	t.Parallel()
	plan := mixture(1000).job.Plan(t)
	for seed := range uint64(testbed.Fewer(10)) {
		p, _ := plan.Start(t, seed, 0)
		for range 200 {
			p.Step(true)
		}
		for chain, weight := range p.Record()[plan.Column(t, "w[1]")] {
			if weight < 0.1 || weight > 0.9 {
				t.Errorf("seed %d: chain %d has w[1] = %.4f after burn-in", seed, chain, weight)
			}
		}
	}
}
