package pack_test

import (
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"sync"
	"testing"

	"google.golang.org/protobuf/proto"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/model"
	"github.com/mixwell/mixwell/worker/internal/testbed"
	"github.com/mixwell/mixwell/worker/pack"
)

// menagerie has a node for every kernel. Its long loops make a slice dearer than a walk.
var menagerie = testbed.Job{
	Model: `
		a ~ dflat(); b ~ dnorm(0, 0.1); d ~ dnorm(0, 1) T(0, ); tau ~ dgamma(1, 1); next ~ dnorm(a, tau)
		for (i in 1:4) { y[i] ~ dnorm(a + b * x[i] + d, tau) }
		p ~ dbeta(1, 1); w[1:3] ~ ddirch(x[1:3]); P[1:2, 1:2] ~ dwish(R, 3); m[1:2] ~ dmnorm(x[1:2], R); v[1, 1:2] ~ dmnorm(m[], P[, ])
		for (i in 1:4) { z[i] ~ dbern(0.5); N[i] ~ dpois(4); count[i] ~ dbin(p * z[i], N[i]); few[i] ~ dcat(w[]); y2[i] ~ dt(x[few[i]], 1, nu) }
		nu ~ dgamma(2, 0.1); many ~ dbin(0.5, 12); y3 ~ dnorm(many, 1)
		q[1:2] ~ ddirch(x[1:2]); Q[1:2, 1:2] ~ dwish(R, 3); cells[1:2] ~ dmulti(q[] * x[1:2], 5); v[2, 1:2] ~ dmt(cells[], Q[, ], 4)
		t ~ dweib(2, 1); late ~ dinterval(t, 1.5); e ~ dpois(2); f ~ dpois(3); total ~ dsum(e, f)
		s[1:3] ~ car.normal(adj[], weight[], num[], 2)
		for (k in 1:2) { beta[k] ~ dnorm(0, 1) }; M ~ dpois(20)
		for (i in 1:140) { hit[i] ~ dbin(ilogit(beta[1] + beta[2] * sin(i)), M) }`,
	Data: testbed.JSON(map[string]any{
		"x": []int{1, 2, 3, 5}, "y": []float64{1.2, 2.9, 3.1, 6}, "y2": []int{1, 3, 2, 9}, "y3": 7, "count": []int{0, 3, 0, 1},
		"R": [][]int{{2, 1}, {1, 2}}, "v": [][]int{{1, 3}, {2, 2}}, "late": 1, "total": 6,
		"adj": []int{2, 1, 3, 2}, "weight": []int{1, 1, 1, 1}, "num": []int{1, 2, 1}, "hit": slices.Repeat([]int{7, 12, 9, 10}, 35),
	}),
}

// small is cheap enough for auto to add a joint proposal.
var small = testbed.Job{
	Model: `mu ~ dnorm(0, 0.01); sigma ~ dunif(0, 10); for (i in 1:4) { y[i] ~ dt(mu, 1 / sigma^2, 4) }`,
	Data:  `{"y": [1.2, 2.9, 3.1, 6]}`,
}

// funnel is one on which the sweep mixes badly, so that auto tries gradients.
var funnel = testbed.Job{
	Model: `mu ~ dnorm(0, 0.1); sd ~ dunif(0, 5); for (j in 1:8) { b[j] ~ dnorm(mu, 1 / sd^2); z[j] ~ dbern(0.8); y[j] ~ dbin(z[j] * ilogit(b[j]), 4) }`,
	Data:  `{"y": [1, 2, 0, 2, 3, 1, 2, 0]}`,
}

func forEachJob(t *testing.T, test func(*testing.T, testbed.Job)) {
	t.Helper()
	given, fixed := small, small
	given.Inits = []string{`{"mu": 2}`}
	fixed.Steps, fixed.NoAdapt = map[string]float64{"mu": 2}, true
	t.Run("small", func(t *testing.T) { test(t, small) })
	t.Run("normal", func(t *testing.T) { test(t, small.With(model.Normal)) })
	t.Run("gradients", func(t *testing.T) { test(t, funnel) })
	t.Run("inits", func(t *testing.T) { test(t, given) })
	t.Run("fixed steps", func(t *testing.T) { test(t, fixed) })
	samplers := []string{model.Vector, model.Auto, model.Gibbs, model.Metropolis}
	for _, sampler := range samplers[:testbed.Fewer(len(samplers))] {
		t.Run(sampler, func(t *testing.T) { test(t, menagerie.With(sampler)) })
	}
}

// The burn-in spans many of the windows in which a covariance is learnt, and a whole contest of kernels.
const burnin, length = 200, 230

// trace is all that a pack shows after each iteration.
type trace struct {
	records     [][]lanes.Row
	checkpoints []*mixwellv1.Checkpoint
	reports     []*mixwellv1.PackReport
}

func run(p *pack.Pack) trace { return runUntil(p, length) }

func runUntil(p *pack.Pack, end int64) trace {
	var tr trace
	for {
		tr.records, tr.checkpoints = append(tr.records, slices.Clone(p.Record())), append(tr.checkpoints, p.Checkpoint())
		if tr.reports = append(tr.reports, p.Report()); p.Iteration() == end {
			return tr
		}
		p.Step(p.Iteration() < burnin)
	}
}

func sameBits(a, b lanes.Row) bool {
	return slices.EqualFunc(a[:], b[:], func(x, y float64) bool { return math.Float64bits(x) == math.Float64bits(y) })
}

// checkPartOf asks that tr is the same as whole, over its own iterations.
func (tr trace) checkPartOf(t *testing.T, what string, whole trace) {
	t.Helper()
	from := int(tr.checkpoints[0].GetIteration())
	for i := range tr.records {
		if !slices.EqualFunc(tr.records[i], whole.records[from+i], sameBits) {
			t.Fatalf("%s: the draws differ at iteration %d", what, from+i)
		}
		if !proto.Equal(tr.checkpoints[i], whole.checkpoints[from+i]) {
			t.Fatalf("%s: the checkpoints differ at iteration %d", what, from+i)
		}
		if !proto.Equal(tr.reports[i], whole.reports[from+i]) {
			t.Fatalf("%s: the reports differ at iteration %d", what, from+i)
		}
	}
}

func TestRestoreGivesTheSameBits(t *testing.T) {
	t.Parallel()
	forEachJob(t, func(t *testing.T, job testbed.Job) {
		plan := job.Plan(t)
		p, _ := plan.Start(t, 1, 0)
		whole := run(p)
		used, _ := plan.Start(t, 2, 1)
		// Backwards, so that what a used pack is left with never belongs to the checkpoint.
		for i, checkpoint := range slices.Backward(whole.checkpoints) {
			end := min(int64(i)+2, length)
			if p = used; i%100 == 15 {
				p, end = plan.New(), length
			}
			if err := p.Restore(testbed.Chains(1, 0), checkpoint); err != nil {
				t.Fatal(err)
			}
			runUntil(p, end).checkPartOf(t, "restored", whole)
		}
	})
}

func TestReusedPackEqualsANewOne(t *testing.T) {
	t.Parallel()
	forEachJob(t, func(t *testing.T, job testbed.Job) {
		plan := job.Plan(t)
		used, _ := plan.Start(t, 2, 0)
		other := run(used)
		p, want := plan.Start(t, 1, 1)
		whole := run(p)
		if slices.EqualFunc(other.records[length], whole.records[length], sameBits) {
			t.Fatal("other seeds gave the same draws")
		}
		got, err := used.Start(context.Background(), testbed.Chains(1, 1))
		if err != nil || !proto.Equal(got, want) {
			t.Fatalf("the starts differ (error: %v)", err)
		}
		run(used).checkPartOf(t, "reused", whole)

		// Thinning records only some iterations, which must change nothing.
		if err := used.Restore(testbed.Chains(1, 1), whole.checkpoints[0]); err != nil {
			t.Fatal(err)
		}
		for used.Iteration() < length {
			used.Step(used.Iteration() < burnin)
		}
		run(used).checkPartOf(t, "unrecorded", whole)
	})
}

func TestInstructionSetsGiveTheSameBits(t *testing.T) {
	t.Parallel()
	forEachJob(t, func(t *testing.T, job testbed.Job) {
		p, want := job.Plan(t).Start(t, 3, 0)
		whole := run(p)
		for _, set := range lanes.Available() {
			if set == lanes.Best() {
				continue
			}
			p, got := job.PlanFor(t, set).Start(t, 3, 0)
			if !proto.Equal(got, want) {
				t.Fatalf("%s: the starts differ", set.Name)
			}
			run(p).checkPartOf(t, set.Name, whole)
		}
	})
}

func TestStepAndRecordDoNotAllocate(t *testing.T) {
	forEachJob(t, func(t *testing.T, job testbed.Job) {
		plan := job.Plan(t)
		p, _ := plan.Start(t, 1, 0)
		// The Hamiltonian's metric is factorised by gonum, a few times in a burn-in.
		for plan.Model.Sampler == model.Auto && p.Iteration() < burnin {
			p.Step(true)
		}
		first, chains := p.Checkpoint(), testbed.Chains(1, 0)
		// AllocsPerRun makes one run unmeasured, in which each program is bound.
		allocations := func(iterations int64) float64 {
			return testing.AllocsPerRun(1, func() {
				if err := p.Restore(chains, first); err != nil {
					t.Fatal(err)
				}
				for p.Iteration() < iterations {
					p.Step(p.Iteration() < burnin)
					p.Record()
				}
			})
		}
		runtime.GC()
		if got := allocations(burnin+100) - allocations(0); got != 0 {
			t.Errorf("from iteration %d on, there were %g allocations", first.GetIteration(), got)
		}
	})
}

func TestPacksOfOnePlanRunAtOnce(t *testing.T) {
	t.Parallel()
	plan := menagerie.Plan(t)
	var traces [3]trace
	var group sync.WaitGroup
	for k := range traces {
		group.Go(func() {
			p := plan.New()
			if _, err := p.Start(context.Background(), testbed.Chains(1, 0)); err != nil {
				t.Error(err)
				return
			}
			traces[k] = run(p)
		})
	}
	group.Wait()
	for _, tr := range traces[1:] {
		tr.checkPartOf(t, "concurrent", traces[0])
	}
}

// Kept draws must come from a fixed kernel: after burn-in, only the tallies may change.
func TestTuningEndsWithBurnIn(t *testing.T) {
	plan := small.With(model.Normal).Plan(t)
	p, _ := plan.Start(t, 1, 0)
	steps := func(iterations int, tuning bool) []float64 {
		for range iterations {
			p.Step(tuning)
		}
		return p.Report().GetSteps()[:lanes.Width]
	}
	first, tuned := steps(0, true), steps(50, true)
	if slices.Equal(first, tuned) {
		t.Error("burn-in did not change the steps")
	}
	if later := steps(50, false); !slices.Equal(later, tuned) {
		t.Errorf("the steps went from %v to %v after burn-in", tuned, later)
	}
}

func TestGivenStepIsKeptAndAcceptanceCountsMoves(t *testing.T) {
	job := small
	job.Steps, job.NoAdapt = map[string]float64{"mu": 2.5}, true
	plan := job.Plan(t)
	p, _ := plan.Start(t, 1, 0)
	for range 100 {
		p.Step(true)
	}
	const draws = 500
	mu := plan.Column(t, "mu")
	var moves lanes.Row
	for range draws {
		before := p.Record()[mu]
		p.Step(false)
		for lane, x := range p.Record()[mu] {
			if x != before[lane] {
				moves[lane]++
			}
		}
	}
	report := p.Report()
	for lane, moved := range moves {
		if at := mu*lanes.Width + lane; report.GetSteps()[at] != 2.5 || report.GetAcceptance()[at] != moved/draws {
			t.Errorf("chain %d moved %g of the time, and reports %g with the step %g", lane, moved/draws, report.GetAcceptance()[at], report.GetSteps()[at])
		}
	}
}

func TestTunedAcceptanceIsWithinTheBand(t *testing.T) {
	for _, sampler := range walks {
		plan := small.With(sampler).Plan(t)
		p, _ := plan.Start(t, 1, 0)
		for i := range 6000 {
			p.Step(i < 2000)
		}
		for k, rate := range p.Report().GetAcceptance()[:2*lanes.Width] {
			if !(0.3 <= rate && rate <= 0.6) {
				t.Errorf("%s: chain %d accepts %.2f of the proposals for %s", sampler, k%lanes.Width, rate, plan.Model.Columns[k/lanes.Width].GetName())
			}
		}
	}
}

func TestVectorProposalLearnsARidge(t *testing.T) {
	t.Parallel()
	// The two are correlated at -0.9999, on scales a thousand apart.
	const r = -0.9999
	posterior{"x[1]": {Mean: 5, Variance: 1e4}, "x[2]": {Mean: -3, Variance: 0.01}}.Check(t, testbed.Job{
		Model: `x[1:2] ~ dmnorm.vcov(m, S)`, Sampler: model.Vector,
		Data: testbed.JSON(map[string]any{"m": []int{5, -3}, "S": [][]float64{{1e4, 10 * r}, {10 * r, 0.01}}}),
	})
}

func TestCheckpointOfAnotherModelIsRefused(t *testing.T) {
	p, _ := small.Plan(t).Start(t, 1, 0)
	other := testbed.Job{Model: `x ~ dnorm(0, 1)`}.Plan(t).New()
	if other.Restore(testbed.Chains(1, 0), p.Checkpoint()) == nil {
		t.Error("the checkpoint was taken")
	}
}

func TestStartCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	if _, err := small.Plan(t).New().Start(ctx, testbed.Chains(1, 0)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
}
