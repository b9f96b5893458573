package dist

import "github.com/mixwell/mixwell/shared/tape"

// With a small shape, much of a gamma or beta distribution lies closer to an end
// than doubles can tell. A draw from there is stored as NearZero or NearOne, and
// such a value stands for the whole tail beyond it, as a censored one would.
// Reading it as a point would pull an unknown shape upwards.
const (
	NearZero = 1e-300
	NearOne  = 1 - 0x1p-46 // far enough from 1 for the doubles below it to be dense
)

func offZero(x value) value { return x.Max(num(NearZero)) }

// tailAt turns the log density of x into that of the tail, up to a constant, where
// x is at the edge. The tail of t^(shape-1) is that density over the shape.
func tailAt(edge float64, x, shape *tape.Value) value {
	if x.IsConstant() || shape.IsConstant() {
		return zero
	}
	return x.Equal(num(edge)).MulZero(shape.Log()).Neg()
}
