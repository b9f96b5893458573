package hamiltonian

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tensor"
	"github.com/mixwell/mixwell/worker/kernel"
)

// metric is the covariance S of the velocities: a scale for every coordinate, and
// a full matrix over the dense ones after scaling.
//
// It solves S G S = C, where C and G are the covariances of the draws and of their
// gradients within chains. That is exact for a normal posterior from a handful of
// draws, however badly they have mixed, which is what keeps burn-in short.
type metric struct {
	size  int
	dense []int32

	scale, variances *tape.Array
	shape, root      *tape.Array // root'root is the inverse of shape
	draws, gradients moments
	window           *tape.Array // lane 0 counts the draws watched, and lane 1 the moves among them
	gradient         *tape.Array
	add, forget      *tape.Program
}

// moments are sums over a window, about its first point.
type moments struct{ origin, sum, squares, cross *tape.Array }

func newMetric(c coordinates, position, gradient *tape.Array) metric {
	m := metric{size: c.size, gradient: gradient}
	for _, g := range c.groups {
		if g.Dense {
			m.dense = append(m.dense, tape.Sequence(g.first, g.Size())...)
		}
	}
	if len(m.dense) < 2 {
		m.dense = nil
	}
	d, saved := len(m.dense), c.Module.Saved
	m.scale, m.variances, m.shape, m.root, m.window = saved(m.size), saved(m.size), saved(d*d), saved(d*d), saved(1)
	var add, forget []tape.Write
	follow := func(a *tape.Array) moments {
		s := moments{saved(m.size), saved(m.size), saved(m.size), saved(d * d)}
		offset := a.Value().Sub(s.origin.Value())
		add = append(add, s.sum.Set(s.sum.Value().Add(offset)), s.squares.Set(offset.MulAdd(offset, s.squares.Value())))
		forget = append(forget, s.origin.Set(a.Value()), s.sum.Set(zero), s.squares.Set(zero), s.cross.Set(zero))
		if d > 0 {
			part := tensor.T{V: offset.Gather(m.dense), N: 1, Dims: tensor.ShapeOf(d)}
			add = append(add, s.cross.Set(s.cross.Value().Add(tensor.Product(part, part, d, 1, d).V)))
		}
		return s
	}
	m.draws, m.gradients = follow(position), follow(gradient)
	m.add, m.forget = c.Module.Compile(add...), c.Module.Compile(append(forget, m.window.Set(zero))...)
	return m
}

// shaped multiplies the dense coordinates of v by a matrix.
func (m metric) shaped(v value, matrix *tape.Array) value {
	if m.dense == nil {
		return v
	}
	places := make([]tape.Place, m.size)
	for j := range places {
		places[j].Element = int32(j)
	}
	for k, j := range m.dense {
		places[j] = tape.Place{Column: 1, Element: int32(k)}
	}
	return tape.Assemble([]value{v, v.Gather(m.dense).TimesMatrix(matrix.Value(), len(m.dense))}, places)
}

func (m metric) velocity(momentum value) value {
	return m.shaped(momentum.Mul(m.scale.Value()), m.shape).Mul(m.scale.Value())
}

// momentum turns standard normal noise into a draw with the inverse covariance.
func (m metric) momentum(noise value) value { return m.shaped(noise, m.root).Div(m.scale.Value()) }

// begin takes its scales from the size of the gradient in the median lane.
func (m metric) begin(r *kernel.Runner) {
	for j, g := range r.Rows(m.gradient) {
		for lane := range g {
			g[lane] = math.Abs(g[lane])
		}
		scale := 1 / median(g)
		if !(scale > 0 && scale < math.MaxFloat32) {
			scale = 1
		}
		r.Rows(m.scale)[j], r.Rows(m.variances)[j][0] = tape.Uniformly(scale), scale*scale
	}
	if d := len(m.dense); d > 0 {
		identity := mat.NewDiagDense(d, nil)
		for k := range d {
			identity.SetDiag(k, 1)
		}
		m.store(r, identity, identity)
	}
	r.Run(m.forget)
}

func (m metric) store(r *kernel.Runner, shape, root mat.Matrix) {
	d := len(m.dense)
	for at := range d * d {
		r.Rows(m.shape)[at], r.Rows(m.root)[at] = tape.Uniformly(shape.At(at/d, at%d)), tape.Uniformly(root.At(at/d, at%d))
	}
}

// watch adds a draw, and learns at the end of each window. Windows grow by half.
func (m metric) watch(r *kernel.Runner, clock int, moves float64) {
	r.Run(m.add)
	window := &r.Rows(m.window)[0]
	window[0], window[1] = window[0]+1, window[1]+moves
	end := 0
	for end < clock {
		end += 5 + end/2
	}
	if end == clock && window[1] >= 2*lanes.Width {
		// Too few moves to span the dense coordinates are kept for the next window.
		spans := window[1] >= 1.5*float64(len(m.dense))+2*lanes.Width
		if m.learn(r, window[0], spans); spans {
			r.Run(m.forget)
		}
	}
}

// scatter is each lane's sum of products of two coordinates about their means.
func (s moments) scatter(r *kernel.Runner, products *lanes.Row, i, j int32, n float64) (within lanes.Row) {
	sums := r.Rows(s.sum)
	for lane := range within {
		within[lane] = products[lane] - sums[i][lane]*sums[j][lane]/n
	}
	return within
}

func (m metric) learn(r *kernel.Runner, n float64, spans bool) {
	scales := r.Rows(m.scale)
	own := func(s moments, j int) lanes.Row { return s.scatter(r, &r.Rows(s.squares)[j], int32(j), int32(j), n) }

	// A lane that is still on its way in is scaled down to the others' size.
	var sizes, weights lanes.Row
	for j := range m.size {
		draws, gradients, variance := own(m.draws, j), own(m.gradients, j), scales[j][0]*scales[j][0]
		for lane := range sizes {
			sizes[lane] += draws[lane]/variance + float64(gradients[lane]*variance)
		}
	}
	for lane, size := range sizes {
		if size < math.MaxFloat64 {
			weights[lane] = min(1, 3*median(sizes)/size)
		}
	}
	pool := func(row lanes.Row) float64 {
		sum := 0.0
		for lane, x := range row {
			if weights[lane] > 0 {
				sum += float64(weights[lane] * x)
			}
		}
		return sum / (n * lanes.Width)
	}
	for j := range m.size {
		draws := pool(own(m.draws, j))
		if scale := math.Sqrt(math.Sqrt(draws / pool(own(m.gradients, j)))); scale > 0 && scale < math.MaxFloat64 {
			scales[j], r.Rows(m.variances)[j][0] = tape.Uniformly(scale), draws
		}
	}
	d := len(m.dense)
	if d == 0 || !spans {
		return
	}
	const ridge = 1e-9
	draws, gradients := mat.NewSymDense(d, nil), mat.NewSymDense(d, nil)
	for a, i := range m.dense {
		for b, j := range m.dense[:a+1] {
			both := scales[i][0] * scales[j][0]
			c, g := pool(m.draws.scatter(r, &r.Rows(m.draws.cross)[a*d+b], i, j, n))/both, pool(m.gradients.scatter(r, &r.Rows(m.gradients.cross)[a*d+b], i, j, n))*both
			if a == b {
				c, g = c*(1+ridge), g*(1+ridge)
			}
			draws.SetSym(a, b, c)
			gradients.SetSym(a, b, g)
		}
	}
	if shape, root := geometricMean(draws, gradients); shape != nil {
		m.store(r, shape, root)
	}
}

// geometricMean solves S G S = C, and returns S with a root'root that is its
// inverse. It returns nil unless both are positive definite.
func geometricMean(c, g *mat.SymDense) (shape, root mat.Matrix) {
	d := c.SymmetricDim()
	var factor mat.Cholesky
	if sum := mat.Sum(c) + mat.Sum(g); math.IsNaN(sum-sum) || !factor.Factorize(g) {
		return nil, nil
	}
	// With G = U'U and U C U' = V L V', the root is L^(-1/4) V' U.
	var u mat.TriDense
	var middle, vectors, r, inverse mat.Dense
	factor.UTo(&u)
	middle.Product(&u, c, u.T())
	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(d, middle.RawMatrix().Data), true) {
		return nil, nil
	}
	eigen.VectorsTo(&vectors)
	powers := eigen.Values(nil)
	for k, x := range powers {
		if powers[k] = 1 / math.Sqrt(math.Sqrt(x)); !(x > 0) {
			return nil, nil
		}
	}
	r.Product(mat.NewDiagDense(d, powers), vectors.T(), &u)
	if inverse.Inverse(&r) != nil {
		return nil, nil
	}
	s := mat.NewSymDense(d, nil)
	s.SymOuterK(1, &inverse)
	return s, &r
}
