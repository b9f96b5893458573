package kernel

import (
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tensor"
)

// hastings is the Metropolis-Hastings step, in logs, for the units of a pass.
type hastings struct {
	density                      *Density
	begin, propose, accept, tune *tape.Program
}

// proposal describes a Metropolis-Hastings kernel to newHastings.
type proposal struct {
	pass Pass
	to   value // the proposed elements, unit after unit
	// logRatio is, for each unit, the logarithm of the chance of proposing the way
	// back over that of the way there, with any Jacobian.
	logRatio value
	begin    []tape.Write
	// tune and count are given each unit's acceptance, while tuning and after.
	tune, count func(accepted value) []tape.Write
}

func (b *Builder) newHastings(p proposal) *hastings {
	slots, n := b.Graph.Slots(p.pass.Elements()), len(p.pass)
	k := &hastings{density: b.Density(p.pass), begin: b.Module.Compile(p.begin...)}

	// Where a proposal has overflowed, to - to is NaN, and no density clears that.
	overflow := p.pass.tensor(p.to.Sub(p.to)).Sum()
	threshold := b.Module.Scratch(n)
	state := b.State.Value().Gather(slots)
	k.propose = b.Module.Compile(
		b.before.SetAt(slots, state),
		b.Update(slots, p.to),
		threshold.Set(b.random(p.pass).Uniform().Log().Sub(p.logRatio).Add(overflow)))

	accepted := k.density.accepts(threshold.Value())
	kept := tensor.Scalar(accepted).Spread(n, p.pass.size()).Select(state, b.before.Value().Gather(slots))
	finish := func(more func(value) []tape.Write) *tape.Program {
		writes := []tape.Write{b.State.SetAt(slots, kept), k.density.settle(accepted)}
		if more != nil {
			writes = append(writes, more(accepted)...)
		}
		return b.Module.Compile(writes...)
	}
	k.accept, k.tune = finish(p.count), finish(p.tune)
	return k
}

// random returns a source with an element for each unit of p.
func (b *Builder) random(p Pass) tape.Random { return b.Random.For(tape.Sequence(0, len(p))) }

func (k *hastings) Begin(r *Runner) { r.Run(k.begin) }

func (k *hastings) Step(r *Runner) {
	r.Refresh(k.density)
	r.Run(k.propose)
	r.Evaluate(k.density)
	if r.Tuning {
		r.Run(k.tune)
	} else {
		r.Run(k.accept)
	}
}

// Walk is a kind of random-walk proposal for one element.
type Walk uint8

const (
	// UniformWalk is the classic x + U(-d, d).
	UniformWalk Walk = iota
	// NormalWalk is x + N(0, d²).
	NormalWalk
	// FreeWalk is NormalWalk on the free scale.
	FreeWalk
)

// oneAtATimeRate is the best rate of acceptance in one dimension (Gelman, Roberts
// and Gilks 1996), and the middle of the usual 30-60 % band.
const oneAtATimeRate = 0.44

// Metropolis returns a random walk for a pass of single elements. Steps gives,
// by slot, sizes to begin with in place of those that the widths suggest.
func (b *Builder) Metropolis(p Pass, walk Walk, steps map[int32]float64) Kernel {
	slots := b.Graph.Slots(p.Elements())
	x, step := b.State.Value().Gather(slots), b.Step.Value().Gather(slots)
	random, scale := b.random(p), b.FreeScale(slots)

	// These multiples of a normal's standard deviation are accepted at about the target rate.
	first, noise := b.Width.Value().Gather(slots).Times(2.4), random.Normal()
	if walk == UniformWalk {
		first, noise = first.Times(1.45), random.Uniform().MulAdd(num(2), num(-1))
	}
	if walk != FreeWalk {
		first, scale = first.Mul(scale.LogSlope(scale.Own(b.Centre.Value().Gather(slots))).Exp()), OwnScale
	}
	given := make([]float64, len(slots))
	for i, slot := range slots {
		given[i] = steps[slot]
	}
	to := scale.Own(noise.MulAdd(step, scale.Free(x)))
	return b.newHastings(proposal{
		pass: p, to: to, logRatio: scale.LogSlope(to).Sub(scale.LogSlope(x)),
		begin: []tape.Write{b.Step.SetAt(slots, tape.Floats(given).Select(tape.Floats(given), first))},
		tune: func(accepted value) []tape.Write {
			return []tape.Write{b.Step.SetAt(slots, b.tuned(step, accepted, oneAtATimeRate))}
		},
		count: b.counter(slots),
	})
}

// counter tallies acceptances against slots.
func (b *Builder) counter(slots []int32) func(value) []tape.Write {
	return func(accepted value) []tape.Write {
		return []tape.Write{b.Accepted.SetAt(slots, b.Accepted.Value().Gather(slots).Add(accepted))}
	}
}
