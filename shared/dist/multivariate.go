package dist

import (
	"fmt"
	"math"
	"slices"

	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tensor"
)

var meanVector = Param{Name: "mean", Rank: Vector}

func shapeOfFirst(p []tensor.Shape) (tensor.Shape, error) { return p[0], nil }

func meanAndMatrix(p []tensor.Shape) (tensor.Shape, error) {
	if p[0].Size() != p[1].Order() {
		return nil, fmt.Errorf("the mean is %v, which does not fit %v", p[0], p[1])
	}
	return p[0], nil
}

func symmetric(name string, m tensor.T) []Rule {
	return []Rule{{m.Symmetric(), "the " + name + " must be symmetric"}}
}

// definite is implied by any density that takes the matrix's determinant from its factor.
func definite(name string, m tensor.T) []Rule {
	return []Rule{{m.Cholesky().HalfLogDet().IsFinite(), "the " + name + " must be positive definite"}}
}

// ofParam applies a rule for matrices to parameter k.
func ofParam(k int, name string, rule func(string, tensor.T) []Rule) func(Args) []Rule {
	return func(p Args) []Rule { return rule(name, p[k]) }
}

func squaredLength(t tensor.T) value { return t.With(t.V.Square()).Sum() }

// mahalanobis returns (x - mean)' P (x - mean), and half the log determinant of P.
func mahalanobis(x, mean, precision tensor.T) (distance, halfLogDet value) {
	factor := precision.Cholesky()
	return squaredLength(factor.Apply(tensor.Zip(value.Sub, x, mean))), factor.HalfLogDet()
}

func standardNormals(r tape.Random, dims tensor.Shape) tensor.T {
	return tensor.T{V: r.Each(dims.Size()).Normal(), N: r.Len(), Dims: dims}
}

// MultiNormal is dmnorm(mean, precision).
var MultiNormal = define(&Dist{
	Name:    "dmnorm",
	Params:  []Param{meanVector, {Name: "precision", Rank: Matrix}},
	shape:   meanAndMatrix,
	rules:   ofParam(1, "precision", symmetric),
	implied: ofParam(1, "precision", definite),
	logDensity: func(x tensor.T, p Args) value {
		distance, halfLogDet := mahalanobis(x, p[0], p[1])
		return halfLogDet.Sub(distance.Times(0.5)).Plus(-float64(x.Size()) * logTwoPi / 2)
	},
	draw: func(r tape.Random, p Args) value {
		return tensor.Zip(value.Add, p[0], p[1].Cholesky().Solve(standardNormals(r, p[0].Dims), false)).V
	},
})

// MultiNormalCovariance is dmnorm.vcov(mean, covariance).
var MultiNormalCovariance = define(&Dist{
	Name:    "dmnorm.vcov",
	Params:  []Param{meanVector, {Name: "covariance", Rank: Matrix}},
	shape:   meanAndMatrix,
	rules:   ofParam(1, "covariance", symmetric),
	implied: ofParam(1, "covariance", definite),
	logDensity: func(x tensor.T, p Args) value {
		factor := p[1].Cholesky()
		distance := squaredLength(factor.Solve(tensor.Zip(value.Sub, x, p[0]), true))
		return distance.Times(-0.5).Sub(factor.HalfLogDet()).Plus(-float64(x.Size()) * logTwoPi / 2)
	},
	draw: func(r tape.Random, p Args) value {
		return tensor.Zip(value.Add, p[0], p[1].Cholesky().Transpose().Apply(standardNormals(r, p[0].Dims))).V
	},
})

var _ = define(&Dist{
	Name:    "dmt",
	Params:  []Param{meanVector, {Name: "precision", Rank: Matrix}, freedom},
	shape:   meanAndMatrix,
	rules:   ofParam(1, "precision", symmetric),
	implied: ofParam(1, "precision", definite),
	logDensity: func(x tensor.T, p Args) value {
		distance, halfLogDet := mahalanobis(x, p[0], p[1])
		k, d := p[2].V, float64(x.Size())
		return studentConstant(k, d).Add(halfLogDet).Sub(k.Plus(d).Times(0.5).Mul(distance.Div(k).Log1p()))
	},
	draw: func(r tape.Random, p Args) value {
		normal := p[1].Cholesky().Solve(standardNormals(r, p[0].Dims), false)
		return tensor.Zip(value.Add, p[0], tensor.Zip(value.Mul, normal, tensor.Scalar(studentStretch(r, p[2].V)))).V
	},
})

// Wishart is dwish(R, k), with mean k inverse(R).
var Wishart = define(&Dist{
	Name:   "dwish",
	Params: []Param{{Name: "scale", Rank: Matrix}, freedom},
	shape:  shapeOfFirst,
	rules: func(p Args) []Rule {
		enough := num(float64(p[0].Dims.Order() - 1)).Less(p[1].V)
		return append(symmetric("scale", p[0]), Rule{enough, "the degrees of freedom must exceed the number of rows less one"})
	},
	implied:      ofParam(0, "scale", definite),
	valid:        func(x tensor.T, _ Args) []Rule { return symmetric("value", x) },
	impliedValid: func(x tensor.T) []Rule { return definite("value", x) },
	logDensity: func(x tensor.T, p Args) value {
		order, k := x.Dims.Order(), p[1].V
		d := float64(order)
		halves := halvedFreedoms(k, order)
		constant := halves.With(halves.V.Lgamma()).Sum().Add(k.Times(d * math.Ln2 / 2)).Plus(d * (d - 1) / 4 * (logTwoPi - math.Ln2))
		determinants := k.Plus(-d - 1).Mul(x.Cholesky().HalfLogDet()).Add(k.Mul(p[0].Cholesky().HalfLogDet()))
		return determinants.Sub(tensor.Inner(p[0], x).Times(0.5)).Sub(constant)
	},
	// Bartlett's decomposition.
	draw: func(r tape.Random, p Args) value {
		d, n := p[0].Dims.Order(), r.Len()
		chi := GammaDraw(r.Each(d), halvedFreedoms(p[1].V, d).Spread(n, d)).Times(2).Sqrt()
		rowOf := make([]int32, d*d)
		for at := range rowOf {
			rowOf[at] = int32(at / d)
		}
		diagonal := tensor.T{V: chi, N: n, Dims: tensor.ShapeOf(d)}.Take(rowOf, p[0].Dims)
		below := tensor.Zip(value.Mul, tensor.Constant(d, func(i, j int) bool { return i > j }), standardNormals(r, p[0].Dims))
		triangle := tensor.Zip(value.Add, below, tensor.Zip(value.Mul, tensor.Identity(d), diagonal))
		return p[0].Cholesky().Solve(triangle, false).Transpose().Gram().V
	},
})

// halvedFreedoms is k/2, (k-1)/2, ... for d elements.
func halvedFreedoms(k value, d int) tensor.T {
	t := tensor.Zip(value.Sub, tensor.Scalar(k), tensor.Counting(0, d))
	return t.With(t.V.Times(0.5))
}

// Dirichlet is ddirch(weights). A weight of zero makes its element exactly zero.
var Dirichlet = define(&Dist{
	Name:    "ddirch",
	Params:  []Param{weights},
	shape:   shapeOfFirst,
	rules:   someWeight,
	support: zeroToOne,
	valid: func(x tensor.T, _ Args) []Rule {
		return []Rule{{x.Sum().Plus(-1).Abs().LessEq(num(1e-6)), "the elements must add up to 1"}}
	},
	logDensity: func(x tensor.T, p Args) value {
		return tensor.Zip(func(x, a value) value {
			return a.Select(a.Plus(-1).MulZero(x.Log()).Sub(a.Lgamma()).Add(tailAt(NearZero, x, a)), x.Not().Guard())
		}, x, p[0]).Sum().Add(lgammaFromBelow(p[0].Sum()))
	},
	draw: func(r tape.Random, p Args) value {
		size := p[0].Size()
		logs := tensor.T{V: LogGammaDraw(r.Each(size), p[0].Spread(r.Len(), size)), N: r.Len(), Dims: p[0].Dims}
		parts := tensor.Zip(value.Sub, logs, tensor.Scalar(logs.Reduce(value.Max)))
		parts.V = parts.V.Exp()
		shares := tensor.Zip(value.Div, parts, tensor.Scalar(parts.Sum()))
		return tensor.Zip(func(x, weight value) value { return weight.Select(offZero(x), zero) }, shares, p[0]).V
	},
}, "ddirich")

// Multinomial is dmulti(weights, trials). The weights are divided by their sum.
var Multinomial = define(&Dist{
	Name:       "dmulti",
	Params:     []Param{weights, trials},
	Discrete:   true,
	Fractional: true,
	shape:      shapeOfFirst,
	rules:      someWeight,
	support:    func(p Args) (low, high value) { return zero, p[1].V },
	valid: func(x tensor.T, p Args) []Rule {
		return []Rule{{x.Sum().Sub(p[1].V).Abs().LessEq(num(1e-6)), "the counts must add up to the number of trials"}}
	},
	logDensity: func(x tensor.T, p Args) value {
		n := p[1].V
		cells := tensor.Zip(value.MulZero, x, p[0].With(p[0].V.Log())).Sum()
		ways := logFactorial(n).Sub(x.With(logFactorial(x.V)).Sum())
		return cells.Sub(n.MulZero(p[0].Sum().Log())).Add(ways)
	},
	draw: func(r tape.Random, p Args) value {
		size := p[0].Size()
		rest := make([]value, size+1) // the weight from each cell on
		rest[size] = zero
		for k := size - 1; k >= 0; k-- {
			rest[k] = rest[k+1].Add(p[0].Element(k))
		}
		counts, left := make([]tensor.T, size), p[1].V
		for k := range size - 1 {
			count := binomialDraw(r, rest[k].Select(p[0].Element(k).Div(rest[k]), zero), left)
			counts[k], left = tensor.T{V: count, N: r.Len()}, left.Sub(count)
		}
		counts[size-1] = tensor.T{V: left, N: r.Len()}
		return tensor.Join(counts...).V
	},
})

// sameShapes is the shape of arguments that must all have the same one.
func sameShapes(p []tensor.Shape) (tensor.Shape, error) {
	for _, s := range p {
		if !slices.Equal(s, p[0]) {
			return nil, fmt.Errorf("the terms must have one shape, but one is %v and another %v", p[0], s)
		}
	}
	return p[0], nil
}
