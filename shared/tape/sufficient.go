package tape

import (
	"math"
	"slices"

	"github.com/mixwell/mixwell/shared/lanes"
)

// A sum over observations of a linear predictor, or of its square, needs only a
// few sums of the data. Squares are reduced by orthogonal transformations, never
// by expanding them, so a large mean costs no precision.

// predictor is a column as a sum of data times coefficients. Each coefficient is
// the same for all the elements, or for all those of a group.
type predictor struct {
	n       int
	group   []int32 // of each element; nil if there are no grouped parts
	groups  int
	grouped []part
	shared  []part
	offset  *Value
}

type part struct{ data, coefficient *Value }

const mostParts = 64

// asPredictor returns nil if v is not a predictor.
func asPredictor(v *Value) *predictor {
	p := &predictor{n: v.n, offset: Num(0)}
	if !p.add(Num(1), Num(1), v, 0) || len(p.grouped)+len(p.shared) == 0 {
		return nil
	}
	return p
}

// add adds data times factor times v.
func (p *predictor) add(data, factor, v *Value, depth int) bool {
	switch {
	case depth > 2*mostParts || len(p.grouped)+len(p.shared) >= mostParts:
		return false
	case v.IsConstant() && !v.span.Finite():
		return false
	case v.IsConstant() && factor.IsConstant():
		p.offset = p.offset.Add(data.Mul(factor).Mul(v))
	case v.IsConstant():
		p.shared = append(p.shared, part{data.Mul(v), factor})
	case v.n == 1:
		p.shared = append(p.shared, part{data, factor.Mul(v)})
	case v.repeats && (p.group == nil || sameIndex(p.group, v.index)):
		p.group, p.groups, p.grouped = v.index, v.args[0].n, append(p.grouped, part{data, factor.Mul(v.args[0])})
	case v.kind == dot && len(p.shared)+v.args[0].n <= mostParts:
		for k := range v.args[0].n {
			column := make([]float64, v.n)
			for i := range column {
				column[i] = v.floats[i*v.args[0].n+k]
			}
			p.add(data.Mul(Floats(column)), factor, v.args[0].Slice(k, 1), depth)
		}
	case v.kind == elementwise:
		return p.addStep(data, factor, v, depth+1)
	default:
		return false
	}
	return true
}

func (p *predictor) addStep(data, factor, v *Value, depth int) bool {
	x := v.args[0]
	switch v.op {
	case lanes.Neg:
		return p.add(data.Neg(), factor, x, depth)
	case lanes.Add:
		return p.add(data, factor, x, depth) && p.add(data, factor, v.args[1], depth)
	case lanes.Sub:
		return p.add(data, factor, x, depth) && p.add(data.Neg(), factor, v.args[1], depth)
	case lanes.Mul, lanes.MulZero:
		y := v.args[1]
		if y.IsConstant() || y.n == 1 && !x.IsConstant() {
			x, y = y, x
		}
		// Zero times infinity must stay zero, so only finite things may be regrouped.
		regroups := v.op == lanes.Mul || x.span.Finite() && y.span.Finite()
		if regroups && x.IsConstant() && x.span.Finite() {
			return p.add(data.Mul(x), factor, y, depth)
		}
		return regroups && x.n == 1 && !x.IsConstant() && p.add(data, factor.Mul(x), y, depth)
	}
	return false
}

// sumsOfGroups gives the sum that each group belongs to, or nil if some group is
// split between sums.
func (p *predictor) sumsOfGroups(into []int32) []int32 {
	sums := slices.Repeat([]int32{-1}, p.groups)
	for i, g := range p.group {
		if sums[g] >= 0 && sums[g] != into[i] {
			return nil
		}
		sums[g] = into[i]
	}
	return sums
}

// collapse adds factor times v through its sufficient statistics, if v is a
// predictor or the weighted square of one, and that saves work.
func (a *addition) collapse(factor, v *Value) bool {
	root, weight := v, Num(1)
	if v.op == lanes.Mul && v.kind == elementwise && v.args[0].IsConstant() && v.args[0].span.Low >= 0 && v.args[0].span.Finite() {
		root, weight = v.args[1], v.args[0]
	}
	squared := root.kind == elementwise && (root.op == lanes.Mul || root.op == lanes.MulZero) && root.args[0] == root.args[1]
	if squared {
		v = root.args[0]
	}
	if a.oneEach || v.n < 8 {
		return false
	}
	p := asPredictor(v)
	if p == nil {
		return false
	}
	sums, parts := p.sumsOfGroups(a.into), len(p.grouped)+len(p.shared)+1
	rows := len(p.grouped)*p.groups + (len(p.shared)+1)*a.n
	if sums == nil && p.group != nil || squared && (2*rows > p.n || p.n*parts*parts > 500_000_000) {
		return false
	}
	inner := &Totals{Smooth: a.Smooth, n: a.n}
	if squared {
		p.addSquares(inner, weight.Sqrt(), a.into, sums)
	} else {
		p.addSums(inner, a.into, sums)
	}
	a.sums.add(factor, inner.Value())
	return true
}

func (p *predictor) addSums(t *Totals, into, sumsOfGroups []int32) {
	for _, g := range p.grouped {
		t.addPlain(g.data.SumBy(p.group, p.groups).Mul(g.coefficient), sumsOfGroups)
	}
	for _, s := range append(p.shared, part{p.offset, Num(1)}) {
		t.sums.add(s.coefficient, s.data.SumBy(into, t.n))
	}
}

// addPlain is Add with no attempt to take v apart.
func (t *Totals) addPlain(v *Value, into []int32) { t.sums.add(Num(1), v.SumBy(into, t.n)) }

// addSquares reduces the data by modified Gram-Schmidt: first within groups, and
// then what is left within sums.
func (p *predictor) addSquares(t *Totals, weight *Value, into, sumsOfGroups []int32) {
	parts := slices.Concat(p.grouped, p.shared, []part{{p.offset, Num(1)}})
	columns := make([][]float64, len(parts))
	for k, part := range parts {
		columns[k] = slices.Clone(part.data.Mul(weight).full(p.n).floats)
	}
	first := len(p.grouped)
	var shared []*Value
	for _, part := range parts[first:] {
		shared = append(shared, part.coefficient)
	}
	coefficients, width := Concat(shared, slices.Repeat([]int{1}, len(shared))), len(shared)

	for j := range first {
		r, matrix := eliminate(columns[j:], p.group, p.groups), make([]float64, 0, p.groups*width)
		for g := range p.groups {
			for _, column := range r[first-j:] {
				matrix = append(matrix, column[g])
			}
		}
		row := Dot(Floats(matrix), p.groups, width, coefficients)
		for k, part := range parts[j:first] {
			row = Floats(r[k]).MulAdd(part.coefficient, row)
		}
		t.addPlain(row.Square(), sumsOfGroups)
	}
	var matrix []float64
	var sums []int32
	for j := range width {
		r := eliminate(columns[first+j:], into, t.n)
		for sum := range t.n {
			matrix, sums = append(matrix, make([]float64, j)...), append(sums, int32(sum))
			for _, column := range r {
				matrix = append(matrix, column[sum])
			}
		}
	}
	t.addPlain(Dot(Floats(matrix), len(sums), width, coefficients).Square(), sums)
}

// eliminate takes the first column's direction out of the others, within each of
// n groups, and returns each column's length along it.
func eliminate(columns [][]float64, group []int32, n int) [][]float64 {
	along := make([][]float64, len(columns))
	pivot := columns[0]
	for k, column := range columns {
		along[k] = make([]float64, n)
		for i, g := range group {
			along[k][g] += float64(pivot[i] * column[i])
		}
		if k > 0 {
			for i, g := range group {
				column[i] -= float64(along[k][g] * pivot[i])
			}
			continue
		}
		for g, squares := range along[0] {
			along[0][g] = math.Sqrt(squares)
		}
		for i, g := range group {
			if along[0][g] > 0 {
				pivot[i] /= along[0][g]
			}
		}
	}
	return along
}
