package builtin

import (
	"fmt"

	"github.com/mixwell/mixwell/shared/dist"
	"github.com/mixwell/mixwell/shared/tensor"
)

// reduction defines a function of all the elements of any number of arguments.
func reduction(name string, f func(a, b value) value, each func(tensor.T) value) {
	define(&Function{Name: name, Params: []string{"x"}, Fewest: 1, Shape: scalarResult, Eval: func(args []tensor.T) tensor.T {
		v := each(args[0])
		for _, a := range args[1:] {
			v = f(v, each(a))
		}
		return tensor.Scalar(v)
	}})
}

func summary(name string, f func(tensor.T) value) {
	define(&Function{Name: name, Params: []string{"x"}, Shape: scalarResult, Eval: func(args []tensor.T) tensor.T {
		return tensor.Scalar(f(args[0]))
	}})
}

func mean(x tensor.T) value { return x.Sum().Div(num(float64(x.Size()))) }

func init() {
	reduction("sum", value.Add, tensor.T.Sum)
	for name, f := range map[string]func(a, b value) value{"prod": value.MulZero, "min": value.Min, "max": value.Max} {
		reduction(name, f, func(x tensor.T) value { return x.Reduce(f) })
	}
	summary("mean", mean)
	summary("sd", func(x tensor.T) value {
		deviations := tensor.Zip(value.Sub, x, tensor.Scalar(mean(x)))
		return deviations.With(deviations.V.Square()).Sum().Div(num(float64(x.Size() - 1))).Sqrt()
	})
	define(&Function{
		Name: "inprod", Params: []string{"x", "y"},
		Shape: func(args []tensor.Shape) (tensor.Shape, error) {
			if args[0].Size() != args[1].Size() {
				return nil, fmt.Errorf("inprod needs arguments of one length, but has %v and %v", args[0], args[1])
			}
			return nil, nil
		},
		Eval: func(args []tensor.T) tensor.T { return tensor.Scalar(tensor.Inner(flat(args[0]), flat(args[1]))) },
	})
	define(&Function{
		Name: "c", Params: []string{"x"}, Fewest: 1,
		Shape: func(args []tensor.Shape) (tensor.Shape, error) {
			size := 0
			for _, s := range args {
				size += s.Size()
			}
			return tensor.ShapeOf(size), nil
		},
		Eval: func(args []tensor.T) tensor.T {
			parts := make([]tensor.T, len(args))
			for k, a := range args {
				parts[k] = flat(a)
			}
			return tensor.Join(parts...)
		},
	})
	define(&Function{
		Name: "interp.lin", Params: []string{"x", "xs", "ys"},
		Shape: ranks("interp.lin", func(args []tensor.Shape) (tensor.Shape, error) {
			if args[1].Size() != args[2].Size() {
				return nil, fmt.Errorf("interp.lin needs points of one length, but has %v and %v", args[1], args[2])
			}
			return nil, nil
		}, dist.Scalar, dist.Vector, dist.Vector),
		Eval: func(args []tensor.T) tensor.T {
			return tensor.Scalar(interpolate(args[0], args[1], args[2])).Where(args[1].Increasing())
		},
	})
}

// flat makes a vector of an array, as R and JAGS do.
func flat(t tensor.T) tensor.T {
	if len(t.Dims) < 2 {
		return t
	}
	return t.Take(ColumnMajor(t.Dims), tensor.ShapeOf(t.Size()))
}

// ColumnMajor lists the offsets of an array's elements with the first index
// running fastest, which is the order in which R and JAGS flatten it.
func ColumnMajor(dims []int) []int32 {
	offsets := []int32{0}
	stride := tensor.Shape(dims).Size()
	for _, extent := range dims {
		stride /= max(extent, 1)
		var next []int32
		for i := range extent {
			for _, at := range offsets {
				next = append(next, at+int32(i*stride))
			}
		}
		offsets = next
	}
	return offsets
}

// interpolate is linear between the points, and flat beyond their ends.
func interpolate(x, xs, ys tensor.T) value {
	last := xs.Size() - 1
	if last == 0 {
		return ys.V
	}
	passed := tensor.Zip(value.LessEq, xs, x).Sum()
	left := passed.Plus(-1).Max(zero).Min(num(float64(last - 1)))
	right := left.Plus(1)
	share := x.V.Sub(xs.Pick(left)).Div(xs.Pick(right).Sub(xs.Pick(left))).Max(zero).Min(one)
	return share.MulAdd(ys.Pick(right).Sub(ys.Pick(left)), ys.Pick(left))
}
