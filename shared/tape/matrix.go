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
	return r.Apply(n, u, b)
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
