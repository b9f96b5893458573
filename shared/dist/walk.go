package dist

import (
	"errors"

	"github.com/mixwell/mixwell/shared/tensor"
)

// RandomWalk is drw1(precision, positions): a vector whose steps are normal. The
// density leaves the level open; an unobserved walk is also held to a sum of zero,
// which package graph sees to.
var RandomWalk = define(&Dist{
	Name:     "drw1",
	Params:   []Param{precision, {Name: "positions", Rank: Vector}},
	Improper: true,
	shape: func(p []tensor.Shape) (tensor.Shape, error) {
		if p[1].Size() < 2 {
			return nil, errors.New("drw1 needs at least two positions")
		}
		return p[1], nil
	},
	rules: func(p Args) []Rule {
		gaps := steps(p[1])
		return []Rule{{gaps.With(gaps.V.Plus(-1).Abs().LessEq(num(1e-6))).All(), "the positions must go up in steps of 1"}}
	},
	logDensity: func(x tensor.T, p Args) value {
		tau := p[0].V
		return tau.Log().Plus(-logTwoPi).Times(float64(x.Size() - 1)).Sub(tau.Mul(squaredLength(steps(x)))).Times(0.5)
	},
})

func steps(t tensor.T) tensor.T {
	return tensor.Zip(value.Sub, t.Part(1, t.Size()-1), t.Part(0, t.Size()-1))
}
