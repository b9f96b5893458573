package kernel

import (
	"math"

	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/tape"
)

// Challenger is a kernel that moves many nodes at once, and needs tuning of its own.
type Challenger interface {
	Kernel
	// Watch shows it the state before it begins.
	Watch(r *Runner)
	// Disturbed says that other kernels have moved the state.
	Disturbed(r *Runner)
	// Diverged is 1 in the lanes in which the last step broke down.
	Diverged(r *Runner) lanes.Row
	// Work is the counted cost of one gradient.
	Work() int
}

// Contest decides in burn-in between a sweep node by node and a challenger, by
// the counted work for one effective draw of the slowest element. The clock has no
// say, so the decision is the same on every machine.
//
// Even when the challenger wins, the sweep still runs now and then: the two fail
// in different places.
type Contest struct {
	Sweep      Sweep
	Challenger Challenger
	// After each step of the challenger come Redraws, for what it sums out, and
	// Others, for what it leaves alone. Covered is the rest of Sweep.
	Redraws, Others, Covered Sweep
	// Favoured skips the trial of the sweep.
	Favoured bool
	// PerDraw is the work of keeping a draw, whatever made it.
	PerDraw float64
	// Divergences counts each lane's since burn-in.
	Divergences *tape.Array

	state                             *tape.Array
	origin, last, sum, squares, jumps *tape.Array
	watch, forget                     *tape.Program
}

// The lanes of Contest.state's first row. The second holds the last cost measured
// for the sweep and for the challenger.
const (
	atChallenging = iota // 1 while the challenger runs
	atBegun              // the iteration at which it began, or 0
	atNextCheck
	atWatched   // iterations in this window
	atWork      // and their work
	atDiverged  // and their divergences
	atSweepWork // of one sweep
	atPeriod    // iterations from one sweep to the next, while the challenger runs
)

// atBacked is a lane of the second row: 1 once the challenger has diverged in burn-in.
const atBacked = 2

const (
	firstWatched, firstCheck = 10, 40
	// The challenger tunes for settling iterations and is then watched for judging,
	// which together end before the first mark at which burn-in can.
	settling, judging = 90, 60
	leastTuning       = 25
	// leastGradients is about the fewest that an effective draw ever costs.
	leastGradients = 5
	// sweepShare is the part of the work that the sweep keeps after losing.
	sweepShare = 0.1
)

// Referee completes a contest over the continuous elements in slots.
func (b *Builder) Referee(c Contest, slots []int32) *Contest {
	n, m := len(slots), b.Module
	c.state, c.origin, c.last, c.sum, c.squares, c.jumps = m.Saved(2), m.Saved(n), m.Saved(n), m.Saved(n), m.Saved(n), m.Saved(n)
	c.Divergences = m.Saved(1)
	free := b.FreeScale(slots).Free(b.State.Value().Gather(slots))
	offset, jump := free.Sub(c.origin.Value()), free.Sub(c.last.Value())
	c.forget = m.Compile(c.origin.Set(free), c.last.Set(free), c.sum.Set(zero), c.squares.Set(zero), c.jumps.Set(zero))
	c.watch = m.Compile(c.last.Set(free), c.sum.Set(c.sum.Value().Add(offset)),
		c.squares.Set(offset.MulAdd(offset, c.squares.Value())), c.jumps.Set(jump.MulAdd(jump, c.jumps.Value())))
	return &c
}

// Challenging reports whether the challenger is running.
func (c *Contest) Challenging(r *Runner) bool { return r.Rows(c.state)[0][atChallenging] == 1 }

// Backed reports whether the sweep has as much work as the challenger.
func (c *Contest) Backed(r *Runner) bool { return r.Rows(c.state)[1][atBacked] == 1 }

// Begin starts with the sweep, unless the challenger is favoured.
func (c *Contest) Begin(r *Runner) {
	c.Sweep.Begin(r)
	r.Fill(c.state, 0)
	r.Rows(c.state)[0][atNextCheck] = firstCheck
}

// Step makes one iteration of whichever is in the lead.
func (c *Contest) Step(r *Runner) {
	s, before := &r.Rows(c.state)[0], r.Work
	if !r.Tuning && !c.Favoured && float64(r.Iteration) < s[atBegun]+leastTuning {
		s[atChallenging] = 0 // burn-in was too short for it
	}
	if s[atChallenging] == 0 {
		c.Sweep.Step(r)
		s[atSweepWork] = float64(r.Work - before)
	} else {
		c.Challenger.Step(r)
		c.Redraws.Step(r)
		c.Others.Step(r)
		sweeps := r.Iteration%int64(s[atPeriod]) == 0
		if sweeps {
			c.Covered.Step(r)
		}
		if sweeps || len(c.Others) > 0 {
			c.Challenger.Disturbed(r)
		}
	}
	if r.Tuning {
		c.referee(r, s, float64(r.Work-before))
	} else if s[atChallenging] == 1 {
		for lane, diverged := range c.Challenger.Diverged(r) {
			r.Rows(c.Divergences)[0][lane] += diverged
		}
	}
}

func (c *Contest) referee(r *Runner, s *lanes.Row, work float64) {
	now := float64(r.Iteration)
	if c.Favoured && s[atBegun] == 0 {
		r.Rows(c.state)[1][0] = math.Inf(1)
		c.challenge(r, s)
		return
	}
	if s[atBegun] == 0 && now > firstWatched {
		c.Challenger.Watch(r)
	}
	if now == firstWatched && s[atBegun] == 0 || now == s[atBegun]+settling && s[atBegun] > 0 {
		c.newWindow(r, s)
		return
	}
	r.Run(c.watch)
	s[atWatched], s[atWork] = s[atWatched]+1, s[atWork]+work
	if s[atChallenging] == 1 {
		s[atDiverged] += c.Challenger.Diverged(r).Sum()
	}
	if now < s[atNextCheck] {
		return
	}
	costs, perStep := &r.Rows(c.state)[1], s[atWork]/s[atWatched]
	costs[int(s[atChallenging])] = c.slowest(r, s[atWatched]) * (perStep + c.PerDraw)
	s[atNextCheck] = 2 * now
	// Divergences mark a region that only the sweep can enter, so it gets more time.
	if s[atDiverged] > 0 {
		costs[atBacked] = 1
	}
	switch c.newWindow(r, s); {
	case s[atBegun] == 0:
		if costs[0] > leastGradients*float64(c.Challenger.Work())+c.PerDraw {
			c.challenge(r, s)
		}
	case s[atChallenging] == 0:
		if costs[0] > 1.5*costs[1] {
			s[atChallenging] = 1
			c.Challenger.Disturbed(r)
		}
	case costs[1] > costs[0]:
		s[atChallenging] = 0
	case c.Backed(r):
		s[atPeriod] = math.Ceil(s[atSweepWork] / perStep)
	default:
		s[atPeriod] = math.Ceil(s[atSweepWork] / (sweepShare * perStep))
	}
	s[atPeriod] = max(s[atPeriod], 1)
}

func (c *Contest) challenge(r *Runner, s *lanes.Row) {
	s[atChallenging], s[atBegun] = 1, float64(r.Iteration)
	s[atNextCheck] = s[atBegun] + settling + judging
	s[atPeriod] = max(math.Ceil(s[atSweepWork]/(sweepShare*leastGradients*float64(c.Challenger.Work()))), 1)
	c.Challenger.Begin(r)
}

func (c *Contest) newWindow(r *Runner, s *lanes.Row) {
	r.Run(c.forget)
	s[atWatched], s[atWork], s[atDiverged] = 0, 0, 0
}

// slowest estimates the longest autocorrelation time among the elements, from
// their mean squared jumps over n iterations.
func (c *Contest) slowest(r *Runner, n float64) float64 {
	sums, squares, worst := r.Rows(c.sum), r.Rows(c.squares), 0.5
	for j, jumps := range r.Rows(c.jumps) {
		origin := &r.Rows(c.origin)[j]
		var jumped, mean, spread float64
		for lane := range jumps {
			jumped, mean = jumped+jumps[lane], mean+(origin[lane]+sums[j][lane]/n)/lanes.Width
		}
		for lane := range jumps {
			own := sums[j][lane] / n
			gap := origin[lane] + own - mean
			spread += squares[j][lane] + float64(n*(float64(gap*gap)-float64(own*own)))
		}
		// With lag-one correlation c, the jumps are 2(1-c) variances and the time is (1+c)/(1-c).
		if time := 4*spread/jumped - 1; time > worst {
			worst = min(time, 1e6)
		}
	}
	return worst
}
