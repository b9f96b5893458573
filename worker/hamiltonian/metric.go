package hamiltonian

import (
	"slices"

	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tensor"
)

// metric is the covariance S of the velocities. Every coordinate has a scale, and
// after scaling a few features share a full matrix: the dense coordinates, and
// those directions through all the rest in which the scales alone fit worst.
//
// It solves S G S = C, where C and G are the covariances of the draws and of their
// gradients within chains. That is exact for a normal posterior from a handful of
// draws, however badly they have mixed, which is what keeps burn-in short.
type metric struct {
	size, rank  int
	dense, rest []int32

	// The frame in use, and the one in which the present window is measured.
	frame, trial frame
	shape, root  *tape.Array // over the features; root'root is the inverse of shape
	variances    *tape.Array

	draws, gradients               moments
	drawFeatures, gradientFeatures moments
	// misfit is one round of power iteration on the trial's directions, about centre.
	misfit, centre *tape.Array
	window         *tape.Array // lane 0 counts the draws watched, and lane 1 the moves among them
	gradient       *tape.Array
	add, forget    *tape.Program
}

// frame is scales, and orthonormal directions over the rest of the scaled coordinates.
type frame struct{ scale, directions *tape.Array }

// moments are sums over a window, about its first point. The products are all the
// cross products for features, and otherwise only the squares.
type moments struct{ origin, sum, products *tape.Array }

const mostRank = 8

// newMetric takes as many directions as cost well under a gradient of the given work.
func newMetric(c coordinates, position, gradient *tape.Array, work int) metric {
	m := metric{size: c.size, gradient: gradient}
	for _, g := range c.groups {
		if g.Dense {
			m.dense = append(m.dense, tape.Sequence(g.first, g.Size())...)
		} else {
			m.rest = append(m.rest, tape.Sequence(g.first, g.Size())...)
		}
	}
	if len(m.rest) > 0 {
		m.rank = min(mostRank, len(m.rest)/2, work/(12*len(m.rest)))
	}
	d, saved := m.features(), c.Module.Saved
	m.frame, m.trial = frame{saved(m.size), saved(m.rank * len(m.rest))}, frame{saved(m.size), saved(m.rank * len(m.rest))}
	m.shape, m.root, m.variances, m.window = saved(d*d), saved(d*d), saved(m.size), saved(1)
	m.misfit, m.centre = saved(m.rank*len(m.rest)), saved(m.size)

	var add, forget []tape.Write
	follow := func(v value, n int, crossed bool) moments {
		s := moments{origin: saved(n), sum: saved(n)}
		offset := tensor.T{V: v.Sub(s.origin.Value()), N: 1, Dims: tensor.ShapeOf(n)}
		products := offset.V.Square()
		if crossed {
			products = tensor.Product(offset, offset, n, 1, n).V
		}
		s.products = saved(products.Len())
		add = append(add, s.sum.Set(s.sum.Value().Add(offset.V)), s.products.Set(s.products.Value().Add(products)))
		forget = append(forget, s.origin.Set(v), s.sum.Set(zero), s.products.Set(zero))
		return s
	}
	x, g, scale := position.Value(), gradient.Value(), m.trial.scale.Value()
	m.draws, m.gradients = follow(x, m.size, false), follow(g, m.size, false)
	if d > 0 {
		m.drawFeatures, m.gradientFeatures = follow(m.project(x.Div(scale), m.trial), d, true), follow(m.project(g.Mul(scale), m.trial), d, true)
	}
	if m.rank > 0 {
		// Where the scales fit, a draw and its gradient cancel.
		left := g.MulAdd(scale, x.Sub(m.centre.Value()).Div(scale))
		along := m.project(left, m.trial)
		for k := range m.rank {
			more := left.Gather(m.rest).MulAdd(along.Slice(len(m.dense)+k, 1), m.direction(m.misfit, k))
			add = append(add, m.misfit.SetAt(tape.Sequence(k*len(m.rest), len(m.rest)), more))
		}
		forget = append(forget, m.misfit.Set(zero))
	}
	m.add, m.forget = c.Module.Compile(add...), c.Module.Compile(append(forget, m.window.Set(zero))...)
	return m
}

// features is their number. One alone would add nothing to its scale.
func (m metric) features() int {
	if d := len(m.dense) + m.rank; d > 1 || m.rank > 0 {
		return d
	}
	return 0
}

func (m metric) direction(a *tape.Array, k int) value {
	return a.Value().Slice(k*len(m.rest), len(m.rest))
}

// project returns the features of scaled coordinates.
func (m metric) project(v value, f frame) value {
	var parts []value
	var lengths []int
	if len(m.dense) > 0 {
		parts, lengths = []value{v.Gather(m.dense)}, []int{len(m.dense)}
	}
	for k := range m.rank {
		parts = append(parts, m.direction(f.directions, k).Mul(v.Gather(m.rest)).Sum(len(m.rest)))
	}
	return tape.Concat(parts, append(lengths, slices.Repeat([]int{1}, m.rank)...))
}

// shaped multiplies the features of v by a matrix, and leaves all else in v as it is.
func (m metric) shaped(v value, matrix *tape.Array) value {
	if m.features() == 0 {
		return v
	}
	before := m.project(v, m.frame)
	after := before.TimesMatrix(matrix.Value(), m.features())
	rest, places := zero, make([]tape.Place, m.size)
	if len(m.rest) > 0 {
		rest = v.Gather(m.rest)
	}
	for k := range m.rank {
		rest = m.direction(m.frame.directions, k).MulAdd(after.Sub(before).Slice(len(m.dense)+k, 1), rest)
	}
	for k, j := range m.dense {
		places[j] = tape.Place{Column: 0, Element: int32(k)}
	}
	for k, j := range m.rest {
		places[j] = tape.Place{Column: 1, Element: int32(k)}
	}
	return tape.Assemble([]value{after, rest}, places)
}

func (m metric) velocity(momentum value) value {
	return m.shaped(momentum.Mul(m.frame.scale.Value()), m.shape).Mul(m.frame.scale.Value())
}

// momentum turns standard normal noise into a draw with the inverse covariance.
func (m metric) momentum(noise value) value {
	return m.shaped(noise, m.root).Div(m.frame.scale.Value())
}
