package tensor

import (
	"math"

	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/tape"
)

// mostSpeltOut is the most multiplications in a product of two matrices for which
// each gets an index of its own. Beyond it the indices would outgrow the matrices.
const mostSpeltOut = 1 << 12

// Product multiplies a, read as rows by inner, with b, read as inner by columns.
func Product(a, b T, rows, inner, columns int) T {
	n := Instances(a, b)
	out := T{N: n, Dims: ShapeOf(rows, columns)}
	switch {
	case columns == 1 && b.N == 1 && a.V.IsConstant() && a.V.Span().Finite():
		out.V = tape.Dot(a.V, n*rows, inner, b.V)
	case rows == 1 && columns == 1 && a.N == 1 && b.V.IsConstant() && b.V.Span().Finite():
		out.V = tape.Dot(b.V, n, inner, a.V)
	case rows > 1 && columns > 1 && rows*inner*columns > mostSpeltOut:
		out.V = multiplier(rows, inner, columns).Apply(n, a.V, b.V)
	default:
		var left, right []int32
		for i := range rows {
			for j := range columns {
				for k := range inner {
					left, right = append(left, int32(i*inner+k)), append(right, int32(k*columns+j))
				}
			}
		}
		pairs := Shape{len(left)}
		terms := Zip((*tape.Value).MulZero, a.Take(left, pairs), b.Take(right, pairs))
		out.V = sumRuns(terms.V, n*rows*columns, inner)
	}
	return out
}

// multiplier builds each row of a product from multiples of the second matrix's rows.
func multiplier(rows, inner, columns int) *tape.Routine {
	return &tape.Routine{In: []int{rows * inner, inner * columns}, Out: rows * columns, New: func(set *lanes.Set) func([]lanes.Row, [][]lanes.Row) {
		call := new(lanes.Call)
		return func(out []lanes.Row, in [][]lanes.Row) {
			clear(out)
			for i := range rows {
				row := lanes.Tile(out[i*columns:])
				for k := range inner {
					*call = lanes.Call{Dst: row, A: lanes.Same(&in[0][i*inner+k]), B: lanes.Tile(in[1][k*columns:]), C: row}
					set.Funcs[lanes.MulAdd](call, 0, columns)
				}
			}
		}
	}}
}

// Inner is the sum of the products of a's and b's elements.
func Inner(a, b T) *tape.Value { return Product(a, b, 1, a.Size(), 1).V }

// Apply returns the square matrix t times the vector x.
func (t T) Apply(x T) T { return Product(t, x, x.Size(), x.Size(), 1) }

// Transpose swaps the two indices of a matrix, and leaves a vector as it is.
func (t T) Transpose() T {
	if len(t.Dims) < 2 {
		return t
	}
	rows, columns := t.Dims[0], t.Dims[1]
	var offsets []int32
	for j := range columns {
		for i := range rows {
			offsets = append(offsets, int32(i*columns+j))
		}
	}
	return t.Take(offsets, Shape{columns, rows})
}

// Diagonal returns the diagonal of a square matrix.
func (t T) Diagonal() T {
	d := t.Dims.Order()
	offsets := make([]int32, d)
	for i := range offsets {
		offsets[i] = int32(i*d + i)
	}
	return t.Take(offsets, ShapeOf(d))
}

// Constant returns the shared d by d matrix whose elements are of(i, j).
func Constant(d int, of func(i, j int) bool) T {
	values := make([]float64, d*d)
	for at := range values {
		if of(at/d, at%d) {
			values[at] = 1
		}
	}
	return T{tape.Floats(values), 1, ShapeOf(d, d)}
}

// Identity returns the shared d by d identity matrix.
func Identity(d int) T { return Constant(d, func(i, j int) bool { return i == j }) }

// Cholesky returns the upper triangular U with t = U'U.
func (t T) Cholesky() T { return t.With(t.V.Cholesky(t.N, t.Dims.Order())) }

// Solve returns X with tX = b, or with t'X = b, for an upper triangular t.
func (t T) Solve(b T, transposed bool) T {
	n, d := Instances(t, b), t.Dims.Order()
	return T{tape.Solve(t.V, b.V, n, d, b.Size()/d, transposed), n, b.Dims}
}

// HalfLogDet is the logarithm of the determinant of a triangular t, which is half
// that of the matrix whose Cholesky factor t is.
func (t T) HalfLogDet() *tape.Value {
	diagonal := t.Diagonal()
	return diagonal.With(diagonal.V.Log()).Sum()
}

// Gram returns t't for a square t. The result is exactly symmetric.
func (t T) Gram() T {
	d := t.Dims.Order()
	return Product(t.Transpose(), t, d, d, d)
}

// Symmetric is 1 for the instances of a square matrix that equal their transposes.
// Matrices that users compute element by element do so only to rounding, so each
// pair is measured against its own row's and column's scale.
func (t T) Symmetric() *tape.Value {
	d := int32(t.Dims.Order())
	if d == 1 {
		return tape.Num(1)
	}
	var above, below, rows, columns []int32
	for i := range d {
		for j := i + 1; j < d; j++ {
			above, below, rows, columns = append(above, i*d+j), append(below, j*d+i), append(rows, i), append(columns, j)
		}
	}
	pairs, scale := ShapeOf(len(above)), t.Diagonal()
	scale.V = scale.V.Abs().Sqrt().Times(1e-3)
	gaps := Zip((*tape.Value).Sub, t.Take(above, pairs), t.Take(below, pairs))
	return gaps.With(gaps.V.Abs().LessEq(Zip((*tape.Value).Mul, scale.Take(rows, pairs), scale.Take(columns, pairs)).V)).All()
}

// Where returns t in the instances where a condition holds, and NaN in the others.
func (t T) Where(condition *tape.Value) T {
	return Zip(func(holds, v *tape.Value) *tape.Value { return holds.Select(v, tape.Num(math.NaN())) }, Scalar(condition), t)
}

// Inverse inverts a positive definite matrix, of which it reads the upper triangle.
func (t T) Inverse() T { return t.Cholesky().Solve(Identity(t.Dims.Order()), true).Gram() }
