//go:build unix

package pack_test

import (
	"syscall"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/samplemv"

	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/model"
	"github.com/mixwell/mixwell/worker/internal/testbed"
	"github.com/mixwell/mixwell/worker/pack"
)

// Run these with -cpu 1. Their rates are per second of processor time, which a
// busy machine changes less than it does the clock's.

func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// measure reports the rate of work, each call of which makes so many iterations of one chain.
func measure(b *testing.B, iterations int, work func()) {
	b.ReportAllocs()
	began := processorTime(b)
	for b.Loop() {
		work()
	}
	b.ReportMetric(float64(b.N*iterations)/(processorTime(b)-began).Seconds(), "chain-iterations/s")
}

// tuned returns a pack after burn-in, with its programs bound.
func tuned(b *testing.B, job testbed.Job, set *lanes.Set) *pack.Pack {
	p, _ := job.PlanFor(b, set).Start(b, 1, 0)
	for i := range 420 {
		p.Step(i < 400)
	}
	return p
}

func benchmarkPacks(b *testing.B, job testbed.Job) {
	// The sets give the same bits, so the quickest can do the burn-in for all.
	checkpoint := tuned(b, job, lanes.Best()).Checkpoint()
	for _, set := range lanes.Available() {
		b.Run(job.Sampler+"/"+set.Name, func(b *testing.B) {
			p := job.PlanFor(b, set).New()
			if err := p.Restore(testbed.Chains(1, 0), checkpoint); err != nil {
				b.Fatal(err)
			}
			iterate := func() {
				p.Step(false)
				p.Record()
			}
			iterate()
			measure(b, lanes.Width, iterate)
		})
	}
}

func benchmarkVector(b *testing.B, d density) {
	benchmarkPacks(b, d.job.With(model.Vector))
	b.Run("gonum", func(b *testing.B) {
		// The proposal has the posterior's covariance, scaled as is best for a normal target.
		p := tuned(b, d.job, lanes.Best())
		size := len(p.Record()) - 1
		pilot := mat.NewDense(200, size, nil)
		for i := range 200 {
			p.Step(false)
			pilot.SetRow(i, laneOf(p.Record()[:size], i%lanes.Width))
		}
		var covariance mat.SymDense
		stat.CovarianceMatrix(&covariance, pilot, nil)
		covariance.ScaleSym(2.38*2.38/float64(size), &covariance)
		r := newRand()
		proposal, ok := samplemv.NewProposalNormal(&covariance, r)
		if !ok {
			b.Fatal("the pilot's covariance is singular")
		}
		const batch = 200
		sampler := samplemv.MetropolisHastingser{Initial: pilot.RawRowView(0), Target: d, Proposal: proposal, Src: r}
		draws := mat.NewDense(batch, size, nil)
		measure(b, batch, func() {
			sampler.Sample(draws)
			copy(sampler.Initial, draws.RawRowView(batch-1))
		})
	})
}

func BenchmarkStudentT(b *testing.B) { benchmarkVector(b, studentT(500)) }
func BenchmarkLogistic(b *testing.B) { benchmarkVector(b, logisticRegression(10000, 20)) }

func (s sweeper) benchmark(b *testing.B) { measure(b, 1, func() { s.sweep() }) }

// Under auto an iteration may be a whole Hamiltonian trajectory, so it is not like for like.
func benchmarkSweeps(b *testing.B, job testbed.Job) {
	benchmarkPacks(b, job.With(model.Gibbs))
	benchmarkPacks(b, job.With(model.Auto))
}

func BenchmarkOccupancy(b *testing.B) {
	sliced := occupancy(500, true)
	benchmarkSweeps(b, sliced.job)
	b.Run("scalar/slice", sliced.benchmark)
	b.Run("scalar/walk", occupancy(500, false).benchmark)
}

func BenchmarkMixture(b *testing.B) {
	s := mixture(1000)
	benchmarkSweeps(b, s.job)
	b.Run("scalar", s.benchmark)
}
