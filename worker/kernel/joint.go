package kernel

import (
	"math"
	"slices"

	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tensor"
)

// LargestJoint is the most elements that one joint proposal moves.
const LargestJoint = 64

// jointRate keeps a joint proposal within the usual 30-60 % band. The optimum
// in many dimensions is 23 %, and this costs under a tenth of it.
const jointRate = 0.36

// joint is vector-at-once Metropolis on the free scale, with the covariance of
// its normal proposal learnt during burn-in (after Haario et al. 2001).
type joint struct {
	*hastings
	repeats      int
	watch, learn *tape.Program
}

// Joint returns a kernel that moves all the elements of u at once, repeats times a
// step. If reports is set, its acceptances count as those of the elements.
func (b *Builder) Joint(u Unit, repeats int, reports bool) Kernel {
	slots, m := b.Graph.Slots(u.Elements), b.Module
	d := len(slots)
	vector := func(v value) tensor.T { return tensor.T{V: v, N: 1, Dims: tensor.ShapeOf(d)} }
	matrix := func(v value) tensor.T { return tensor.T{V: v, N: 1, Dims: tensor.ShapeOf(d, d)} }
	square := func(t tensor.T) value { return tensor.Product(t, t, d, 1, d).V }

	factor, size := m.Saved(d*d), m.Saved(1)
	// Moments over the current window, about its first point so that nothing cancels.
	origin, sum, cross, seen, moves := m.Saved(d), m.Saved(d), m.Saved(d*d), m.Saved(1), m.Saved(1)

	scale, x := b.FreeScale(slots), b.State.Value().Gather(slots)
	free := scale.Free(x)
	newWindow := []tape.Write{origin.Set(free), sum.Set(zero), cross.Set(zero), seen.Set(zero), moves.Set(zero)}
	width := vector(b.Width.Value().Gather(slots))
	rate := jointRate
	if d == 1 {
		rate = oneAtATimeRate
	}
	jump := tensor.Product(vector(b.Random.For(u.Elements).Normal()), matrix(factor.Value()), 1, d, d)
	to := scale.Own(jump.V.MulAdd(size.Value(), free))
	p := proposal{
		pass: Pass{u}, to: to, logRatio: scale.LogSlope(to).Sub(scale.LogSlope(x)).Sum(d),
		begin: append(slices.Clone(newWindow),
			factor.Set(tensor.Product(width, vector(one), d, 1, d).V.Mul(tensor.Identity(d).V)),
			size.Set(num(2/math.Sqrt(float64(d))))),
		tune: func(accepted value) []tape.Write {
			return []tape.Write{size.Set(b.tuned(size.Value(), accepted, rate)), moves.Set(moves.Value().Add(accepted))}
		},
	}
	if reports {
		p.count = b.counter(slots)
	}
	k := &joint{hastings: b.newHastings(p), repeats: repeats}

	offset := vector(free.Sub(origin.Value()))
	k.watch = m.Compile(sum.Set(sum.Value().Add(offset.V)), cross.Set(cross.Value().Add(square(offset))), seen.Set(seen.Value().Plus(1)))

	n := seen.Value()
	within := cross.Value().Sub(square(vector(sum.Value())).Div(n)).Div(n)
	// An accepted move is worth about 1/d of a draw, and d draws are the fewest that span the space.
	draws := laneMean(moves.Value()).Times(lanes.Width / float64(d))
	weight := draws.Div(draws.Plus(float64(d))).Times(0.8)
	old := matrix(factor.Value()).Gram().V
	next := matrix(pooled(within, d).Sub(old).MulAdd(weight, old)).Cholesky()
	usable := next.HalfLogDet().IsFinite()
	k.learn = m.Compile(append(newWindow, factor.Set(usable.Select(next.V, factor.Value())))...)
	return k
}

func (k *joint) Step(r *Runner) {
	for repeat := range k.repeats {
		if repeat > 0 {
			r.Reseed()
		}
		k.hastings.Step(r)
	}
	if r.Tuning {
		if r.Run(k.watch); endsWindow(r.Iteration) {
			r.Run(k.learn)
		}
	}
}

// endsWindow marks windows that grow by a quarter, so that early draws are forgotten.
func endsWindow(iteration int64) bool {
	end := int64(0)
	for end < iteration {
		end += max(end/4, 10)
	}
	return end == iteration
}

var meanOverLanes = &tape.Routine{In: []int{1}, Out: 1, New: func(*lanes.Set) func([]lanes.Row, [][]lanes.Row) {
	return func(out []lanes.Row, in [][]lanes.Row) {
		out[0] = tape.Uniformly(in[0][0].Sum() / lanes.Width)
	}
}}

func laneMean(v value) value { return meanOverLanes.Apply(1, v) }

// pooled averages the lanes' own d by d covariances. Each is taken within its
// chain, so separate modes do not inflate it, and a chain that is still on its
// way in is scaled down to the others' size.
func pooled(covariance value, d int) value {
	const mostRatio = 9 // of a lane's variance to the median lane's
	r := &tape.Routine{In: []int{d * d}, Out: d * d, New: func(*lanes.Set) func([]lanes.Row, [][]lanes.Row) {
		return func(out []lanes.Row, in [][]lanes.Row) {
			weights := tape.Uniformly(1)
			for j := range d {
				variances := in[0][j*d+j]
				slices.Sort(variances[:])
				for lane, variance := range in[0][j*d+j] {
					if most := mostRatio * variances[lanes.Width/2]; most > 0 && variance > most {
						weights[lane] = min(weights[lane], most/variance)
					}
				}
			}
			for i, row := range in[0] {
				total := 0.0
				for lane, x := range row {
					total += float64(weights[lane] * x)
				}
				out[i] = tape.Uniformly(total / lanes.Width)
			}
		}
	}}
	return r.Apply(1, covariance)
}
