package hamiltonian

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/special"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/worker/kernel"
)

// directionsFrom is the first step of tuning at which the trial's directions may
// be used. Before it they have not converged, and the scales still change too much.
const directionsFrom = 35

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
		r.Rows(m.frame.scale)[j], r.Rows(m.variances)[j][0] = tape.Uniformly(scale), scale*scale
	}
	copy(r.Rows(m.trial.scale), r.Rows(m.frame.scale))
	r.Fill(m.frame.directions, 0)
	m.store(r, &mat.Dense{}, &mat.Dense{})
	m.aim(r, func(at int) float64 { return float64(int64(lanes.Mix(uint64(at)+1))) / math.MaxInt64 })
	r.Run(m.forget)
	for j, first := range r.Rows(m.draws.origin) {
		r.Rows(m.centre)[j] = tape.Uniformly(median(first))
	}
}

// store fills out matrices over the first features with the identity.
func (m metric) store(r *kernel.Runner, shape, root mat.Matrix) {
	d := m.features()
	given, _ := shape.Dims()
	for at := range d * d {
		var s, t float64
		if i, j := at/d, at%d; max(i, j) < given {
			s, t = shape.At(i, j), root.At(i, j)
		} else if i == j {
			s, t = 1, 1
		}
		r.Rows(m.shape)[at], r.Rows(m.root)[at] = tape.Uniformly(s), tape.Uniformly(t)
	}
}

// aim makes the trial's directions an orthonormal basis of some vectors, unless
// those are degenerate. Anything less would make the kernel invalid.
func (m metric) aim(r *kernel.Runner, element func(at int) float64) {
	if m.rank == 0 {
		return
	}
	n := len(m.rest)
	vectors := make([]float64, m.rank*n)
	for at := range vectors {
		vectors[at] = element(at)
	}
	for k := range m.rank {
		v := mat.NewVecDense(n, vectors[k*n:][:n])
		first := mat.Norm(v, 2)
		for round := range 2 * k { // twice is enough (Kahan)
			earlier := mat.NewVecDense(n, vectors[round%k*n:][:n])
			v.AddScaledVec(v, -mat.Dot(v, earlier), earlier)
		}
		length := mat.Norm(v, 2)
		if !(length > 1e-10*first && first < math.MaxFloat64) {
			return
		}
		v.ScaleVec(1/length, v)
	}
	for at, x := range vectors {
		r.Rows(m.trial.directions)[at] = tape.Uniformly(x)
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
	if end != clock || window[1] < 2*lanes.Width {
		return
	}
	w := m.weigh(r, window[0])
	scales := m.scales(w)
	// Too few moves to span the features are kept for the next window.
	if window[1] < 1.5*float64(m.features())+2*lanes.Width {
		if clock < directionsFrom {
			copy(r.Rows(m.frame.scale), scales)
		}
		return
	}
	m.learnShape(w, scales, m.rank > 0 && clock >= directionsFrom)
	copy(r.Rows(m.trial.scale), scales)
	m.aim(r, func(at int) float64 { return w.pool(r.Rows(m.misfit)[at]) })
	for j, mean := range r.Rows(m.draws.sum) {
		for lane, origin := range r.Rows(m.draws.origin)[j] {
			mean[lane] = origin + mean[lane]/w.n
		}
		r.Rows(m.centre)[j] = tape.Uniformly(w.pool(mean) / w.pool(tape.Uniformly(1)))
	}
	r.Run(m.forget)
}

// window is n draws of each lane, with a weight for each lane.
type window struct {
	*kernel.Runner
	n       float64
	weights lanes.Row
}

func (w window) pool(row lanes.Row) float64 {
	sum := 0.0
	for lane, x := range row {
		if w.weights[lane] > 0 {
			sum += float64(w.weights[lane] * x)
		}
	}
	return sum / (w.n * lanes.Width)
}

// within is each lane's sum of products of i and j about their means. The sum of
// their plain products is row at.
func (w window) within(s moments, at, i, j int) (scatter lanes.Row) {
	sums := w.Rows(s.sum)
	for lane, product := range w.Rows(s.products)[at] {
		scatter[lane] = product - sums[i][lane]*sums[j][lane]/w.n
	}
	return scatter
}

// weigh scales a lane that is still on its way in down to the others' size.
func (m metric) weigh(r *kernel.Runner, n float64) window {
	w := window{Runner: r, n: n}
	var sizes lanes.Row
	for j, scale := range r.Rows(m.frame.scale) {
		draws, gradients, variance := w.within(m.draws, j, j, j), w.within(m.gradients, j, j, j), scale[0]*scale[0]
		for lane := range sizes {
			sizes[lane] += draws[lane]/variance + float64(gradients[lane]*variance)
		}
	}
	for lane, size := range sizes {
		if size < math.MaxFloat64 {
			w.weights[lane] = min(1, 3*median(sizes)/size)
		}
	}
	return w
}

// scales also notes the variances.
func (m metric) scales(w window) []lanes.Row {
	scales := make([]lanes.Row, m.size)
	for j := range scales {
		variance := w.pool(w.within(m.draws, j, j, j))
		scales[j] = w.Rows(m.frame.scale)[j]
		if scale := math.Sqrt(math.Sqrt(variance / w.pool(w.within(m.gradients, j, j, j)))); scale > 0 && scale < math.MaxFloat64 {
			scales[j], w.Rows(m.variances)[j][0] = tape.Uniformly(scale), variance
		}
	}
	return scales
}

// learnShape puts a new frame and matrix in use. Directions were measured under
// the trial's scales, and so must keep those.
func (m metric) learnShape(w window, scales []lanes.Row, directed bool) {
	all, d := m.features(), min(len(m.dense), m.features())
	if directed {
		d = all
	}
	if d > 0 {
		const ridge = 1e-9
		rescale := func(a int) float64 {
			if a >= len(m.dense) {
				return 1
			}
			return w.Rows(m.trial.scale)[m.dense[a]][0] / scales[m.dense[a]][0]
		}
		draws, gradients := mat.NewSymDense(d, nil), mat.NewSymDense(d, nil)
		for a := range d {
			for b := range a + 1 {
				both, padding := rescale(a)*rescale(b), 1.0
				if a == b {
					padding += ridge
				}
				draws.SetSym(a, b, padding*both*w.pool(w.within(m.drawFeatures, a*all+b, a, b)))
				gradients.SetSym(a, b, padding/both*w.pool(w.within(m.gradientFeatures, a*all+b, a, b)))
			}
		}
		shape, root := geometricMean(draws, gradients)
		if shape == nil {
			directed = false
		} else {
			m.store(w.Runner, shape, root)
		}
	}
	copy(w.Rows(m.frame.scale), scales)
	if directed {
		copy(w.Rows(m.frame.directions), w.Rows(m.trial.directions))
		for _, j := range m.rest {
			w.Rows(m.frame.scale)[j] = w.Rows(m.trial.scale)[j]
		}
	}
}

// geometricMean solves S G S = C, and returns S with a root'root that is its
// inverse. It returns nil unless both are positive definite.
func geometricMean(c, g *mat.SymDense) (shape, root mat.Matrix) {
	d := c.SymmetricDim()
	var factor mat.Cholesky
	if sum := mat.Sum(c) + mat.Sum(g); !special.Finite(sum) || !factor.Factorize(g) {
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
