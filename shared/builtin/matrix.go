package builtin

import (
	"fmt"

	"github.com/mixwell/mixwell/shared/dist"
	"github.com/mixwell/mixwell/shared/tensor"
)

// conform reads a and b as matrices that can be multiplied. A vector on the left
// is a row and one on the right is a column, unless only the other way fits.
func conform(a, b tensor.Shape) (rows, inner, columns int, err error) {
	readings := func(s tensor.Shape, left bool) [][2]int {
		switch {
		case len(s) > 2:
			return nil
		case len(s) == 2:
			return [][2]int{{s[0], s[1]}}
		case left:
			return [][2]int{{1, s.Size()}, {s.Size(), 1}}
		}
		return [][2]int{{s.Size(), 1}, {1, s.Size()}}
	}
	for _, x := range readings(a, true) {
		for _, y := range readings(b, false) {
			if x[1] == y[0] && (x[1] > 1 || len(a) == 0 || len(b) == 0) {
				return x[0], x[1], y[1], nil
			}
		}
	}
	return 0, 0, 0, fmt.Errorf("%%*%% cannot multiply %v by %v", a, b)
}

func init() {
	define(&Function{
		Name: "%*%", Params: []string{"x", "y"},
		Shape: func(args []tensor.Shape) (tensor.Shape, error) {
			rows, _, columns, err := conform(args[0], args[1])
			return tensor.ShapeOf(rows, columns), err
		},
		Eval: func(args []tensor.T) tensor.T {
			rows, inner, columns, _ := conform(args[0].Dims, args[1].Dims)
			return tensor.Product(args[0], args[1], rows, inner, columns)
		},
		Work: func(args []tensor.Shape) float64 {
			rows, inner, columns, _ := conform(args[0], args[1])
			return float64(rows) * float64(inner) * float64(columns)
		},
	})
	define(&Function{
		Name: "outer product", Params: []string{"x", "y"},
		Shape: func(args []tensor.Shape) (tensor.Shape, error) {
			return tensor.ShapeOf(args[0].Size(), args[1].Size()), nil
		},
		Eval: func(args []tensor.T) tensor.T {
			return tensor.Product(args[0], args[1], args[0].Size(), 1, args[1].Size())
		},
	})
	define(&Function{
		Name: "t", Params: []string{"x"},
		Shape: func(args []tensor.Shape) (tensor.Shape, error) {
			switch s := args[0]; len(s) {
			case 0, 1:
				return s, nil
			case 2:
				return tensor.Shape{s[1], s[0]}, nil
			}
			return nil, fmt.Errorf("t cannot transpose %v", args[0])
		},
		Eval: func(args []tensor.T) tensor.T { return args[0].Transpose() },
	})
	// As in JAGS, these two are for symmetric positive definite matrices. Any other gives NaN.
	define(&Function{
		Name: "inverse", Params: []string{"x"}, Shape: ranks("inverse", likeFirst, dist.Matrix), Work: FactoringWork,
		Eval: func(args []tensor.T) tensor.T {
			inverse := args[0].Inverse()
			return inverse.Where(args[0].Symmetric().And(inverse.Diagonal().Sum().IsFinite()))
		},
	})
	define(&Function{
		Name: "logdet", Params: []string{"x"}, Shape: ranks("logdet", scalarResult, dist.Matrix), Work: FactoringWork,
		Eval: func(args []tensor.T) tensor.T {
			return tensor.Scalar(args[0].Cholesky().HalfLogDet().Times(2)).Where(args[0].Symmetric())
		},
	})
}

// FactoringWork is the Work of a function that factors the largest square matrix among args.
func FactoringWork(args []tensor.Shape) float64 {
	d := 0.0
	for _, s := range args {
		d = max(d, float64(s.Order()))
	}
	return d * d * d
}
