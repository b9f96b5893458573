package hamiltonian

import (
	"math"

	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/worker/kernel"
)

// tuner learns how long a trajectory should be.
//
// It climbs the squared jump per unit of time of the coordinates that jump least,
// since the worst variable decides when a run ends. The slope of that criterion
// comes free with each trajectory, from the velocity at its end, as in ChEES
// (Hoffman, Radul and Sountsov 2021).
type tuner struct {
	scalars *tape.Array
	jumps   *tape.Array // lane 0 has each coordinate's recent mean squared jump
}

// The lanes of tuner.scalars.
const (
	atClock    = iota // steps tuned
	atDuration        // the mean length of a trajectory, in time
	atTarget          // the rate of acceptance aimed at
)

const usualTarget, highestTarget = 0.8, 0.95

func newTuner(m *tape.Module, size int) tuner { return tuner{m.Saved(1), m.Saved(size)} }

func (t tuner) begin(r *kernel.Runner) {
	r.Rows(t.scalars)[0] = lanes.Row{atDuration: 1.5, atTarget: usualTarget}
	r.Fill(t.jumps, 0)
}

// steps spreads durations evenly from 0.5 to 1.5 times the mean.
func (t tuner) steps(r *kernel.Runner, stepSize float64) int {
	_, spread := math.Modf(float64(float64(r.Iteration) * 0.6180339887498949))
	steps := math.Round(r.Rows(t.scalars)[0][atDuration] * (0.5 + math.Abs(spread)) / stepSize)
	if !(steps < mostSteps) {
		return mostSteps
	}
	return max(int(steps), 1)
}

func (k *Kernel) tune(r *kernel.Runner, steps int) {
	scalars, chance := &r.Rows(k.tuner.scalars)[0], r.Rows(k.chance)[0]
	scalars[atClock]++
	gain := 1 / math.Sqrt(scalars[atClock]+1)

	// Each lane has its own step, for its own neighbourhood, but learns from all.
	sizes, shared := &r.Rows(k.stepSize)[0], chance.Sum()/lanes.Width
	for lane := range sizes {
		sizes[lane] *= lanes.ScalarExp(1.5 * gain * ((chance[lane]+shared)/2 - scalars[atTarget]))
	}
	if k.Diverged(r).Sum() > 0 && scalars[atClock] > 50 {
		scalars[atTarget] = min(scalars[atTarget]+0.02, highestTarget)
	} else {
		scalars[atTarget] = max(scalars[atTarget]-0.0003, usualTarget)
	}
	usual := median(*sizes)
	for lane, size := range sizes {
		// A lane that has left a tight spot catches up, and one on a plateau does not run ahead.
		if chance[lane] > 0.97 && size < usual {
			size *= math.Sqrt(math.Sqrt(usual / size))
		}
		sizes[lane] = min(size, 1.5*usual)
	}
	duration := scalars[atDuration] * lanes.ScalarExp(0.8*gain*k.lengthening(r, steps, gain))
	// Until the metric has settled, long trajectories buy nothing that it will not.
	scalars[atDuration] = min(max(duration, usual), usual*min(4+scalars[atClock]/2, mostSteps))
	k.metric.watch(r, int(scalars[atClock]), chance.Sum())
}

// costShare is about how fast the cost of a draw grows with its trajectory, since
// a draw also has to be kept and judged.
const costShare = 0.8

// lengthening is the slope of the criterion in the logarithm of the duration, from -1 to 1.
func (k *Kernel) lengthening(r *kernel.Runner, steps int, gain float64) float64 {
	chance, stride := &r.Rows(k.chance)[0], &r.Rows(k.stride)[0]
	speeds, recent, variances := r.Rows(k.speed), r.Rows(k.tuner.jumps), r.Rows(k.metric.variances)
	var slope, weights float64
	for j, jump := range r.Rows(k.jump) {
		var squared, growth float64
		for lane, a := range chance {
			if a > 0 {
				squared += float64(a * jump[lane] * jump[lane])
				growth += float64(a * jump[lane] * speeds[j][lane] * stride[lane])
			}
		}
		mean := &recent[j][0]
		*mean += float64(max(gain, 0.1) * (squared - *mean))
		if slowness := variances[j][0] / *mean; slowness < math.MaxFloat32 {
			weight := float64(slowness * slowness * slowness)
			weight *= weight
			slope, weights = slope+float64(weight*(float64(2*float64(steps)*growth)-float64(costShare*squared)) / *mean), weights+weight
		}
	}
	if !(weights > 0) || math.IsNaN(slope) {
		return 0
	}
	return min(max(slope/weights, -1), 1)
}

// Scout is the kernel as the search for starts needs it: short trajectories, and
// a scale for each lane that follows the curvature along its own way down.
type Scout struct {
	*Kernel
	reset, follow *tape.Program
}

// Scout adds the programs of a scout.
func (k *Kernel) Scout(b *kernel.Builder) Scout {
	m, scale := b.Module, k.metric.frame.scale
	moves, turns := m.Scratch(k.q.Len()), m.Scratch(k.q.Len())
	jump, turn := k.jump.Value().Square(), k.turn.Value().Square()
	usable := jump.Add(turn).IsFinite()
	moved := usable.Select(moves.Value().MulAdd(num(0.7), jump), moves.Value())
	turned := usable.Select(turns.Value().MulAdd(num(0.7), turn), turns.Value())
	wanted := moved.Div(turned).Sqrt().Sqrt()
	wanted = wanted.Min(scale.Value().Times(2)).Max(scale.Value().Times(0.25))
	return Scout{
		Kernel: k,
		reset:  m.Compile(moves.Set(zero), turns.Set(zero), scale.Set(num(0.1))),
		follow: m.Compile(moves.Set(moved), turns.Set(turned), scale.Set(wanted.IsFinite().Select(wanted, scale.Value()))),
	}
}

// Begin forgets the last search.
func (s Scout) Begin(r *kernel.Runner) {
	s.Kernel.Begin(r)
	r.Run(s.reset)
}

// Step makes one short trajectory.
func (s Scout) Step(r *kernel.Runner) {
	s.travel(r, 1)
	r.Run(s.follow)
	sizes := &r.Rows(s.stepSize)[0]
	for lane, chance := range r.Rows(s.chance)[0] {
		sizes[lane] = min(sizes[lane]*lanes.ScalarExp(r.Gain*(chance-0.6)), 1.4)
	}
}
