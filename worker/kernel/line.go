package kernel

import (
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tensor"
)

// Line is a path through each unit of a pass, along which it can move without
// breaking the constraints among its elements.
type Line struct {
	pass Pass
	from value // where each unit is on its line
	// at gives the elements at a position, and the logarithm of the measure there.
	at    func(u value) (elements, logMeasure value)
	width value // a first guess of the conditional's spread along the line
	// whole says that only the floor of a position matters.
	whole bool
}

func (b *Builder) current(p Pass) tensor.T {
	return p.tensor(b.State.Value().Gather(b.Graph.Slots(p.Elements())))
}

// Along is the line of a single element: its free scale, or the integers.
func (b *Builder) Along(p Pass) Line {
	slots, x := b.Graph.Slots(p.Elements()), b.current(p).V
	if b.Graph.BatchOf(p[0].Nodes[0]).Dist.Discrete {
		return b.shift(p, one)
	}
	scale := b.FreeScale(slots)
	return Line{pass: p, from: scale.Free(x), width: b.Width.Value().Gather(slots), at: func(u value) (value, value) {
		to := scale.Own(u)
		return to, scale.LogSlope(to)
	}}
}

// Exchange is the line that takes from a unit's second element what it adds to its first.
func (b *Builder) Exchange(p Pass) Line {
	return b.shift(p, tensor.T{V: tape.Floats([]float64{1, -1}), N: 1, Dims: tensor.Shape{2}}.Spread(len(p), 2))
}

// ExchangeWithAny is Exchange between element k and another that is picked at random.
func (b *Builder) ExchangeWithAny(p Pass, k int) Line { return b.exchangeWithAny(p, num(float64(k))) }

// ExchangeAnyTwo is Exchange between two elements that are picked at random.
func (b *Builder) ExchangeAnyTwo(p Pass) Line {
	return b.exchangeWithAny(p, b.random(p).Uniform().Times(float64(p.size())).Floor())
}

func (b *Builder) exchangeWithAny(p Pass, k value) Line {
	other := b.random(p).Uniform().Times(float64(p.size() - 1)).Floor()
	other = other.Add(k.LessEq(other))
	is := func(position value) value {
		return tensor.Zip(value.Equal, tensor.Counting(0, p.size()), tensor.Scalar(position)).Spread(len(p), p.size())
	}
	return b.shift(p, is(k).Sub(is(other)))
}

// shift is the straight line from the present elements in a direction.
func (b *Builder) shift(p Pass, direction value) Line {
	x, elements := b.current(p), p.Elements()
	moved := func(by value) value { return tensor.Scalar(by).Spread(len(p), p.size()).MulAdd(direction, x.V) }
	if !b.Graph.BatchOf(p[0].Nodes[0]).Dist.Discrete {
		width := p.tensor(b.Width.Value().Gather(b.Graph.Slots(elements))).Reduce(value.Min)
		return Line{pass: p, from: zero, width: width, at: func(u value) (value, value) { return moved(u), zero }}
	}
	lows, highs := make([]float64, len(elements)), make([]float64, len(elements))
	for i, element := range elements {
		span := b.Graph.BatchOf(b.Graph.Owner(element)).Span()
		lows[i], highs[i] = span.Low, span.High
	}
	low, high := tape.Floats(lows), tape.Floats(highs)
	return Line{
		pass: p, from: b.random(p).Uniform(), whole: true, width: x.Element(0).Abs().Sqrt().Plus(1),
		at: func(u value) (value, value) {
			to := moved(u.Floor())
			inside := to.Max(low).Min(high).Within(low.Span().Union(high.Span()))
			return inside, p.tensor(inside.Equal(to)).All().Guard()
		},
	}
}

// OnSimplex is the line that moves element k of a simplex on the scale of its
// logit, and the other elements in proportion. Zeros stay zeros.
func (b *Builder) OnSimplex(p Pass, k int) Line {
	x := b.current(p)
	isK := tensor.Counting(0, p.size())
	isK.V = isK.V.Equal(num(float64(k)))
	others := x.With(isK.Spread(len(p), p.size()).Select(zero, x.V))
	rest := others.Sum()
	shares := tensor.Zip(value.Div, others, tensor.Scalar(rest))
	live := others.With(zero.Less(others.V)).Sum()
	return Line{pass: p, from: x.Element(k).Log().Sub(rest.Log()), width: num(0.5), at: func(u value) (value, value) {
		own, left := u.Logistic(), u.Neg().Logistic()
		to := tensor.Map(func(v ...value) value { return v[0].Select(v[1], v[2].Mul(v[3])) }, isK, tensor.Scalar(own), shares, tensor.Scalar(left))
		return to.Spread(len(p), p.size()), live.MulAdd(left.Log(), own.Log())
	}}
}

// InFactor is the line that moves element (i, j) of the upper Cholesky factor of a
// positive definite matrix of order d, a diagonal element by its logarithm.
func (b *Builder) InFactor(p Pass, d, i, j int) Line {
	matrix := b.current(p)
	matrix.Dims = tensor.ShapeOf(d, d)
	factor, here := matrix.Cholesky(), tensor.Constant(d, func(row, column int) bool { return row == i && column == j })
	line := Line{pass: p, from: factor.Element(i*d + j), width: factor.Element(j*d + j).Times(0.3)}
	if i == j {
		line.from, line.width = line.from.Log(), num(0.3)
	}
	line.at = func(u value) (value, value) {
		entry, logMeasure := u, zero
		if i == j {
			// A = U'U has a Jacobian in proportion to the product of U[i,i]^(d-i), from i = 0.
			entry, logMeasure = u.Exp(), u.Times(float64(d-i+1))
		}
		moved := tensor.Map(func(v ...value) value { return v[0].Select(v[1], v[2]) }, here, tensor.Scalar(entry), factor)
		return moved.Gram().Spread(len(p), d*d), logMeasure
	}
	return line
}

// Travel returns the elements at a distance along a line, or NaN if that is off its end.
func (b *Builder) Travel(l Line, distance *tape.Value) *tape.Value {
	to, logMeasure := l.at(l.from.Add(distance))
	return b.held(l.pass, to).Add(tensor.Scalar(logMeasure.Sub(logMeasure)).Spread(len(l.pass), l.pass.size()))
}

// held returns to, but the present elements in the units where any of them is frozen.
func (b *Builder) held(p Pass, to value) value {
	if b.Frozen == nil || p.size() == 1 {
		return to
	}
	frozen := p.tensor(b.Frozen.Value().Gather(b.Graph.Slots(p.Elements()))).Reduce(value.Or)
	return tensor.Scalar(frozen).Spread(len(p), p.size()).Select(b.current(p).V, to)
}

// WalkLine returns random-walk Metropolis along a line.
func (b *Builder) WalkLine(l Line) Kernel {
	steps := b.Module.Saved(len(l.pass))
	_, here := l.at(l.from)
	to, there := l.at(b.random(l.pass).Normal().MulAdd(steps.Value(), l.from))
	return b.newHastings(proposal{
		pass: l.pass, to: b.held(l.pass, to), logRatio: there.Sub(here),
		begin: []tape.Write{steps.Set(l.width.Times(2.4))},
		tune: func(accepted value) []tape.Write {
			return []tape.Write{steps.Set(b.tuned(steps.Value(), accepted, oneAtATimeRate))}
		},
	})
}
