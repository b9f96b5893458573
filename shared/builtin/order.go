package builtin

import (
	"cmp"
	"slices"

	"github.com/mixwell/mixwell/shared/dist"
	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tensor"
)

// ordered sorts each lane of each instance of x, ties by position. It calls put
// with each rank and the position that holds it, both from 0.
func ordered(x tensor.T, put func(out []lanes.Row, lane, rank, position int)) tensor.T {
	x, size := flat(x), x.Size()
	r := &tape.Routine{In: []int{size}, Out: size, New: func(*lanes.Set) func([]lanes.Row, [][]lanes.Row) {
		order := make([]int, size)
		return func(out []lanes.Row, in [][]lanes.Row) {
			for lane := range lanes.Width {
				for i := range order {
					order[i] = i
				}
				slices.SortFunc(order, func(i, j int) int { return cmp.Or(cmp.Compare(in[0][i][lane], in[0][j][lane]), i-j) })
				for rank, position := range order {
					put(out, lane, rank, position)
				}
			}
		}
	}}
	return x.With(r.Apply(x.N, x.V))
}

// sorted picks the elements in their order, so that gradients can pass through.
func sorted(x tensor.T) tensor.T {
	order := ordered(x, func(out []lanes.Row, lane, rank, position int) { out[rank][lane] = float64(position) })
	starts := make([]float64, x.N*x.Size())
	for i := range starts {
		starts[i] = float64(i - i%x.Size())
	}
	return order.With(tape.Pick(flat(x).V, len(starts), order.V.Add(tape.Floats(starts))).Within(x.V.Span()))
}

func positions(t tensor.T) tensor.T {
	return t.With(t.V.Within(tape.Span{Low: 1, High: float64(t.Size()), Whole: true}))
}

func asVector(args []tensor.Shape) (tensor.Shape, error) { return tensor.ShapeOf(args[0].Size()), nil }

func init() {
	define(&Function{
		Name: "sort", Params: []string{"x"}, Shape: asVector,
		Eval: func(args []tensor.T) tensor.T { return sorted(args[0]) },
	})
	define(&Function{
		Name: "order", Params: []string{"x"}, Shape: asVector,
		Eval: func(args []tensor.T) tensor.T {
			return positions(ordered(args[0], func(out []lanes.Row, lane, rank, position int) {
				out[rank][lane] = float64(position + 1)
			}))
		},
	})
	define(&Function{
		Name: "ranked", Params: []string{"x", "k"}, Shape: ranks("ranked", scalarResult, dist.Vector, dist.Scalar),
		Eval: func(args []tensor.T) tensor.T { return tensor.Scalar(sorted(args[0]).At(args[1].V)) },
	})
	// JAGS's rank(x) gives every rank. WinBUGS's rank(x, k) counts the elements up to x[k].
	define(&Function{
		Name: "rank", Params: []string{"x", "k"}, Fewest: 1, Most: 2,
		Shape: ranks("rank", func(args []tensor.Shape) (tensor.Shape, error) {
			if len(args) == 2 {
				return nil, nil
			}
			return asVector(args)
		}, dist.AnyShape, dist.Scalar),
		Eval: func(args []tensor.T) tensor.T {
			if len(args) == 2 {
				own := tensor.Scalar(flat(args[0]).At(args[1].V))
				return tensor.Scalar(tensor.Zip(value.LessEq, args[0], own).Sum()).Where(own.V.Equal(own.V))
			}
			return positions(ordered(args[0], func(out []lanes.Row, lane, rank, position int) {
				out[position][lane] = float64(rank + 1)
			}))
		},
	})
}
