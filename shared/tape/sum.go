package tape

// Sum adds up the n elements of v.
func (v *Value) Sum(n int) *Value {
	switch {
	case v.n == 1:
		return v.Times(float64(n))
	case v.IsConstant():
		total := 0.0
		for _, x := range v.floats {
			total += x
		}
		return Num(total)
	}
	return &Value{kind: sum, n: 1, args: []*Value{v}, span: v.span.sumOf(n)}
}

// SumBy returns n sums, adding element i of v to sum into[i]. It keeps into.
func (v *Value) SumBy(into []int32, n int) *Value {
	switch {
	case n == 1:
		return v.Sum(len(into))
	case n == len(into) && contiguous(into):
		return v
	case v.IsConstant():
		sums := make([]float64, n)
		for i, at := range into {
			sums[at] += v.At(i)
		}
		return Floats(sums)
	case v.n == 1:
		return Num(1).SumBy(into, n).MulZero(v)
	case v.repeats && v.args[0].n == n && sameIndex(v.index, into):
		return Num(1).SumBy(into, n).Mul(v.args[0])
	}
	return &Value{kind: sumBy, n: n, args: []*Value{v}, index: into, span: v.span.sumOf(len(into))}
}

// SumAt is the reverse of Pick. It returns size sums, each lane adding each of
// the n elements of v to the sum that its own position names.
func (v *Value) SumAt(n int, position *Value, size int) *Value {
	if size <= fewChoices {
		sums, lengths := make([]*Value, size), make([]int, size)
		for k := range sums {
			sums[k], lengths[k] = position.Equal(Num(float64(k))).MulZero(v).Sum(n), 1
		}
		return Concat(sums, lengths)
	}
	return folded(&Value{kind: sumAt, n: size, args: []*Value{v.full(n), position.full(n)}, span: v.span.sumOf(n)})
}

// Dot returns the product of a constant matrix, of the given shape and stored by
// rows, with the column v.
func Dot(matrix *Value, rows, columns int, v *Value) *Value {
	matrix = matrix.full(rows * columns)
	if !v.IsConstant() {
		return &Value{kind: dot, n: rows, floats: matrix.floats, args: []*Value{v.full(columns)}, span: anything}
	}
	out := make([]float64, rows)
	for i := range out {
		for k, x := range matrix.floats[i*columns:][:columns] {
			out[i] += float64(x * v.At(k))
		}
	}
	return Floats(out)
}

// dotDown is Dot with the matrix transposed: v has an element for each row.
func dotDown(matrix []float64, rows, columns int, v *Value) *Value {
	tiled := make([]float64, 0, len(matrix))
	for from := 0; from < rows; from += tileRows {
		for k := range columns {
			for i := from; i < min(from+tileRows, rows); i++ {
				tiled = append(tiled, matrix[i*columns+k])
			}
		}
	}
	return folded(&Value{kind: dotColumns, n: columns, floats: tiled, args: []*Value{v.full(rows)}, span: anything})
}
