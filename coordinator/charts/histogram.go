package charts

import (
	"math"
	"slices"

	"github.com/mixwell/mixwell/coordinator/diagnostics"
	"github.com/mixwell/mixwell/coordinator/plot"
)

// A histogram counts draws in narrow cells, which add up to bars or are smoothed
// to a density.
type histogram struct {
	extent
	draws          int
	whole          bool      // each cell is one whole number
	all, met       []float64 // shares of all draws; met has those in which the event holds
	floor, ceiling bool      // the draws end abruptly there, as at a bound
	beyond         float64   // the share outside the extent
}

const (
	cells       = 480
	mostWhole   = 120 // whole numbers that get a bar each
	roundNumber = 1 << 50
)

// newHistogram counts x, which the sample holds. event is nil, or is 0 or 1 for each draw.
func newHistogram(x, event [][]float64, sample *diagnostics.Sample) *histogram {
	h := &histogram{extent: nowhere, draws: len(x) * len(x[0]), whole: true}
	// Far tails are left off, or a few draws would squeeze the rest into one bar.
	low, high := sample.Quantile(0.025), sample.Quantile(0.975)
	fence := extent{low - (high-low)*0.6, high + (high-low)*0.6}
	if least := sample.Quantile(0); least > low-1.2*(high-low) {
		fence.low = least
	}
	if greatest := sample.Quantile(1); greatest < high+1.2*(high-low) {
		fence.high = greatest
	}
	if !(high > low) || math.IsInf(high-low, 0) {
		fence = extent{-math.MaxFloat64 / 4, math.MaxFloat64 / 4}
	}
	for _, chain := range x {
		for _, v := range chain {
			if v >= fence.low && v <= fence.high {
				h.low, h.high = min(h.low, v), max(h.high, v)
				h.whole = h.whole && v == math.Trunc(v)
			}
		}
	}
	if h.empty() {
		return nil
	}
	n := cells
	if h.whole = h.whole && h.high-h.low < mostWhole && math.Abs(h.low) < roundNumber; h.whole {
		n, h.low, h.high = int(h.high-h.low)+1, h.low-0.5, h.high+0.5
	}
	h.all, h.met = make([]float64, n), make([]float64, n)
	each, scale := 1/float64(h.draws), float64(n)/(h.high-h.low)
	if math.IsInf(scale, 0) {
		return nil
	}
	for c, chain := range x {
		for i, v := range chain {
			if !(v >= h.low && v <= h.high) {
				h.beyond += each
				continue
			}
			cell := min(int((v-h.low)*scale), n-1)
			if h.all[cell] += each; event != nil && event[c][i] == 1 {
				h.met[cell] += each
			}
		}
	}
	return h
}

// at is the position of a cell's lower edge.
func (h *histogram) at(cell float64) float64 { return h.low + cell*h.cell() }
func (h *histogram) cell() float64           { return (h.high - h.low) / float64(len(h.all)) }

// density finds the bounds, if the draws have any, and smooths them all.
func (h *histogram) density(bandwidth float64, step int) []float64 {
	curve := h.smooth(h.all, bandwidth, step)
	least := 0.06 * slices.Max(curve)
	if h.floor, h.ceiling = curve[0] > least, curve[len(curve)-1] > least; h.floor || h.ceiling {
		return h.smooth(h.all, bandwidth, step)
	}
	return curve
}

func (h *histogram) points(density []float64, step int) []plot.Point {
	line := make([]plot.Point, len(density))
	for i, y := range density {
		line[i] = plot.Point{X: h.at(float64(i * step)), Y: y}
	}
	return line
}

// smooth returns a Gaussian kernel density at every step-th edge of the cells. The
// kernel is reflected at a bound, so that the density keeps its height there.
func (h *histogram) smooth(shares []float64, bandwidth float64, step int) []float64 {
	n := len(shares)
	sd := min(max(bandwidth/h.cell(), 0.6*float64(step), 1), float64(n)/5)
	weights, sum := make([]float64, int(4*sd)+1), 0.0
	for k := range weights {
		z := (float64(k) + 0.5) / sd
		weights[k] = math.Exp(-z * z / 2)
		sum += 2 * weights[k]
	}
	density := make([]float64, n/step+1)
	for i := range density {
		for k, w := range weights {
			left, right := i*step-1-k, i*step+k
			if left >= 0 || h.floor {
				density[i] += w * shares[max(left, -1-left)]
			}
			if right < n || h.ceiling {
				density[i] += w * shares[min(right, 2*n-1-right)]
			}
		}
		density[i] /= sum * h.cell()
	}
	return density
}

// bandwidth is Silverman's rule for so many independent draws. It takes the spread
// within chains if that is less, which keeps separate modes sharp.
func bandwidth(sample *diagnostics.Sample, withinSD, draws float64) float64 {
	spread := math.Inf(1)
	for _, s := range []float64{(sample.Quantile(0.75) - sample.Quantile(0.25)) / 1.349, withinSD} {
		if s > 0 {
			spread = min(spread, s)
		}
	}
	if math.IsInf(spread, 0) {
		return 0
	}
	return 0.9 * spread * math.Pow(draws, -0.2)
}
