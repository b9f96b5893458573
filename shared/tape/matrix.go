package tape

import "github.com/mixwell/mixwell/shared/lanes"

// Cholesky factors n symmetric d by d matrices, each lane its own. It reads the
// upper triangles and returns upper triangular factors U, with A = U'U, stored
// by rows. A matrix that is not positive definite has NaN on its diagonal.
func (v *Value) Cholesky(n, d int) *Value {
	r := &Routine{In: []int{d * d}, Out: d * d, New: func(set *lanes.Set) func([]lanes.Row, [][]lanes.Row) {
		k := &rowKit{set: set}
		return func(u []lanes.Row, in [][]lanes.Row) {
			copy(u, in[0])
			for j := range d {
				row := u[j*d:][:d]
				clear(row[:j])
				k.divideByRoot(row[j:], &row[j])
				for i := j + 1; i < d; i++ {
					k.subtractMultiple(u[i*d+i:][:d-i], row[i:], &row[i])
				}
			}
		}
	}}
	return r.Apply(n, v)
}

// Solve returns X with UX = B, or with U'X = B if transposed, for n pairs of an
// upper triangular d by d matrix U and a d by m matrix B.
func Solve(u, b *Value, n, d, m int, transposed bool) *Value {
	r := &Routine{In: []int{d * d, d * m}, Out: d * m, New: func(set *lanes.Set) func([]lanes.Row, [][]lanes.Row) {
		k := &rowKit{set: set}
		return func(x []lanes.Row, in [][]lanes.Row) {
			u := in[0]
			copy(x, in[1])
			for step := range d {
				j := d - 1 - step
				if transposed {
					j = step
				}
				solved := x[j*m:][:m]
				k.run(lanes.Div, solved, lanes.Tile(solved), lanes.Same(&u[j*d+j]))
				switch {
				case transposed && m == 1 && j+1 < d:
					k.subtractMultiple(x[j+1:], u[j*d+j+1:], &x[j])
				case transposed:
					for i := j + 1; i < d; i++ {
						k.subtractMultiple(x[i*m:][:m], solved, &u[j*d+i])
					}
				default:
					for i := range j {
						k.subtractMultiple(x[i*m:][:m], solved, &u[i*d+j])
					}
				}
			}
		}
	}}
	r.Adjoint = func(_, derivative *Value, args []*Value, k int) *Value {
		if k == 0 || args[1].n < n*d*m {
			return nil
		}
		return Solve(args[0], derivative, n, d, m, !transposed)
	}
	return r.Apply(n, u, b)
}

// TimesMatrix returns the d elements of v, as a row, times a d by d matrix.
func (v *Value) TimesMatrix(matrix *Value, d int) *Value {
	r := &Routine{In: []int{d, d * d}, Out: d, New: func(set *lanes.Set) func([]lanes.Row, [][]lanes.Row) {
		k := &rowKit{set: set}
		return func(out []lanes.Row, in [][]lanes.Row) {
			k.run(lanes.Mul, out, lanes.Tile(in[1]), lanes.Same(&in[0][0]))
			for j := 1; j < d; j++ {
				k.run(lanes.MulAdd, out, lanes.Tile(in[1][j*d:]), lanes.Same(&in[0][j]))
			}
		}
	}}
	return r.Apply(1, v, matrix)
}

// Recur returns the n elements x[t] = a[t] + b[t] x[t-1], with x[0] = a[0].
func Recur(a, b *Value, n int) *Value {
	r := &Routine{In: []int{n, n}, Out: n, New: func(*lanes.Set) func([]lanes.Row, [][]lanes.Row) {
		return func(x []lanes.Row, in [][]lanes.Row) {
			x[0] = in[0][0]
			for t := 1; t < n; t++ {
				a, b, last, next := &in[0][t], &in[1][t], &x[t-1], &x[t]
				next[0], next[1], next[2], next[3] = a[0]+float64(b[0]*last[0]), a[1]+float64(b[1]*last[1]), a[2]+float64(b[2]*last[2]), a[3]+float64(b[3]*last[3])
				next[4], next[5], next[6], next[7] = a[4]+float64(b[4]*last[4]), a[5]+float64(b[5]*last[5]), a[6]+float64(b[6]*last[6]), a[7]+float64(b[7]*last[7])
			}
		}
	}}
	// The adjoint is the same recurrence run backwards.
	var back *Value
	reversed, following := make([]int32, n), make([]int32, n)
	for t := range reversed {
		reversed[t], following[t] = int32(n-1-t), int32(min(n-t, n-1))
	}
	var owed *Value
	r.Adjoint = func(x, derivative *Value, _ []*Value, k int) *Value {
		if owed != derivative {
			owed, back = derivative, Recur(derivative.Gather(reversed), b.Gather(following), n).Gather(reversed)
		}
		if k == 0 {
			return back
		}
		return back.Mul(Concat([]*Value{Num(0), x}, []int{1, n - 1}))
	}
	return r.Apply(1, a, b)
}

// rowKit does row operations with the primitives, without allocating.
type rowKit struct {
	set    *lanes.Set
	call   lanes.Call
	factor [1]lanes.Row
}

func (k *rowKit) run(op lanes.Op, dst []lanes.Row, a, b lanes.Operand) {
	k.call = lanes.Call{Dst: lanes.Tile(dst), A: a, B: b, C: lanes.Tile(dst)}
	k.set.Funcs[op](&k.call, 0, len(dst))
}

// divideByRoot divides x by the square root of pivot.
func (k *rowKit) divideByRoot(x []lanes.Row, pivot *lanes.Row) {
	k.run(lanes.Sqrt, k.factor[:], lanes.Same(pivot), lanes.Operand{})
	k.run(lanes.Div, x, lanes.Tile(x), lanes.Same(&k.factor[0]))
}

// subtractMultiple takes factor times x from y.
func (k *rowKit) subtractMultiple(y, x []lanes.Row, factor *lanes.Row) {
	k.run(lanes.Neg, k.factor[:], lanes.Same(factor), lanes.Operand{})
	k.run(lanes.MulAdd, y, lanes.Tile(x), lanes.Same(&k.factor[0]))
}
