package testbed

import (
	"maps"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/stat"

	"github.com/mixwell/mixwell/shared/lanes"
)

// Moments is the mean and the variance of a variable.
type Moments struct{ Mean, Variance float64 }

// Posterior gives the moments of variables by name.
type Posterior map[string]Moments

// Axis is the points and weights over which to integrate or sum one variable.
type Axis struct {
	name            string
	points, weights []float64
}

// Between is an axis of Gauss-Legendre quadrature.
func Between(name string, low, high float64) Axis {
	const n = 64
	a := Axis{name, make([]float64, n), make([]float64, n)}
	quad.Legendre{}.FixedLocations(a.points, a.weights, low, high)
	return a
}

// Counting is an axis of whole numbers, ends included.
func Counting(name string, low, high int) Axis {
	a := Axis{name: name}
	for k := low; k <= high; k++ {
		a.points, a.weights = append(a.points, float64(k)), append(a.weights, 1)
	}
	return a
}

// Integrate gives the moments of each axis under a log density, which need not be
// normalised but must be within the range of math.Exp.
func Integrate(logDensity func(x []float64) float64, axes ...Axis) Posterior {
	x, sums, squares, total := make([]float64, len(axes)), make([]float64, len(axes)), make([]float64, len(axes)), 0.0
	var visit func(depth int, weight float64)
	visit = func(depth int, weight float64) {
		if depth < len(axes) {
			for i, point := range axes[depth].points {
				x[depth] = point
				visit(depth+1, weight*axes[depth].weights[i])
			}
			return
		}
		weight *= math.Exp(logDensity(x))
		total += weight
		for k, point := range x {
			sums[k] += weight * point
			squares[k] += weight * point * point
		}
	}
	visit(0, 1)
	p := Posterior{}
	for k, a := range axes {
		mean := sums[k] / total
		p[a.name] = Moments{mean, squares[k]/total - mean*mean}
	}
	return p
}

// Check runs the job and compares its means and variances with those of p. The
// standard errors come from the spread among 32 chains, so they allow for any
// autocorrelation; a t variable of 31 degrees passes 6 about once in a million.
func (p Posterior) Check(t *testing.T, job Job) {
	t.Helper()
	const packs, burnin, limit = 4, 300, 6
	job.Monitors = slices.Sorted(maps.Keys(p))
	plan, draws := job.Plan(t), Fewer(2000)
	first, second := make([][]float64, len(p)), make([][]float64, len(p)) // by variable and chain
	for index := range packs {
		pack, _ := plan.Start(t, 1, index)
		for range burnin {
			pack.Step(true)
		}
		sums, squares := make([]lanes.Row, len(p)), make([]lanes.Row, len(p))
		want := make([]Moments, len(p))
		for k := range want {
			want[k] = p[plan.Model.Columns[k].GetName()]
		}
		for range draws {
			pack.Step(false)
			for k, row := range pack.Record()[:len(p)] {
				for lane, x := range row {
					z := (x - want[k].Mean) / math.Sqrt(want[k].Variance)
					sums[k][lane] += z / float64(draws)
					squares[k][lane] += (z*z - 1) / float64(draws)
				}
			}
		}
		for k := range sums {
			first[k], second[k] = append(first[k], sums[k][:]...), append(second[k], squares[k][:]...)
		}
	}
	for k, name := range job.Monitors {
		off, sd := stat.MeanStdDev(first[k], nil)
		se := sd / math.Sqrt(packs*lanes.Width)
		if !(math.Abs(off) <= limit*se) {
			t.Errorf("the mean of %s is off %.5g by %.4f sd, with a standard error of %.4f", name, p[name].Mean, off, se)
		}
		// Chains that crawl would pass any comparison.
		if ess := 1 / (se * se); !(ess > float64(draws*packs*lanes.Width)/100) {
			t.Errorf("%s has only %.0f effective draws", name, ess)
		}
		off, sd = stat.MeanStdDev(second[k], nil)
		if se = sd / math.Sqrt(packs*lanes.Width); !(math.Abs(off) <= limit*se+1e-9) {
			t.Errorf("the variance of %s is %.4f times %.5g, with a standard error of %.4f", name, 1+off, p[name].Variance, se)
		}
	}
}
