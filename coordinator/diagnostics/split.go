package diagnostics

import (
	"math"

	"gonum.org/v1/gonum/stat"
)

// halves describes a series in each half chain: 2c and 2c+1 for chain c.
type halves struct {
	mean, variance []float64
	batch          []float64 // the means of each half's batches
}

func (s *Sample) measure(out *halves, series []float64) {
	out.mean, out.variance = resize(out.mean, 2*s.chains), resize(out.variance, 2*s.chains)
	out.batch = resize(out.batch, 2*s.chains*s.batches)
	n := float64(s.half)
	for h := range out.mean {
		origin := series[s.bounds[h*s.batches]] // so that a constant half has no variance at all
		var total, squares float64
		for b := range s.batches {
			i := h*s.batches + b
			values := series[s.bounds[i]:s.bounds[i+1]]
			lengths := s.length[s.bounds[i]:][:len(values)]
			sum := 0.0
			for k, v := range values {
				v -= origin
				weighted := v * float64(lengths[k])
				sum += weighted
				squares += weighted * v
			}
			out.batch[i] = origin + sum/float64(s.batchStart(b+1)-s.batchStart(b))
			total += sum
		}
		out.mean[h], out.variance[h] = origin+total/n, max(squares-total*total/n, 0)/(n-1)
	}
}

// variances returns W and the variance of the means, over halves from to to-1.
func (h *halves) variances(from, to int) (within, ofMeans float64) {
	within = stat.Mean(h.variance[from:to], nil)
	for _, mean := range h.mean[from:to] {
		if mean != h.mean[from] {
			return within, stat.Variance(h.mean[from:to], nil)
		}
	}
	return within, 0 // exactly, whatever the rounding of their mean
}

func (h *halves) rhat(draws int) float64 {
	within, ofMeans := h.variances(0, len(h.mean))
	return math.Sqrt(1 - 1/float64(draws) + ofMeans/within)
}

// Rhat returns the larger split R-hat of the rank-normalised draws and of the
// folded ones. It is +Inf for chains that are constant at different values.
func (s *Sample) Rhat() float64 {
	if !s.rank() {
		return math.NaN()
	}
	return larger(s.location.rhat(s.half), s.spread.rhat(s.half))
}

func larger(location, spread float64) float64 {
	if spread > location { // two equally common values fold to a constant, and spread is NaN
		return spread
	}
	return location
}

// RhatBasic returns the split R-hat of the draws as they are.
func (s *Sample) RhatBasic() float64 {
	if s.half < 2 || s.Constant() || !s.finite {
		return math.NaN()
	}
	s.measure(&s.rest, s.value)
	return s.rest.rhat(s.half)
}

// Outermost returns the chain with the half whose mean normal score is furthest
// from 0, and that distance. Among hundreds of chains, one that lies apart from
// all the others hardly moves R-hat.
func (s *Sample) Outermost() (chain int, score float64) {
	if !s.rank() {
		return 0, math.NaN()
	}
	for h, mean := range s.location.mean {
		if math.Abs(mean) > score {
			chain, score = h/2, math.Abs(mean)
		}
	}
	return chain, score
}

// A Shift is the change in a series' mean from the first half of the draws to
// the second, over all chains, in standard deviations of the series.
type Shift struct {
	Size, Error float64 // the change and its standard error
}

// Exceeds reports whether the shift is above both size and so many standard errors.
func (s Shift) Exceeds(size, errors float64) bool {
	return math.Abs(s.Size) > max(size, errors*s.Error)
}

// Shifts says whether the draws are level: it compares the halves of the
// rank-normalised draws (location) and of the folded ones (spread).
func (s *Sample) Shifts() (location, spread Shift) {
	if !s.rank() || s.batches < 3 {
		undefined := Shift{math.NaN(), math.NaN()}
		return undefined, undefined
	}
	return s.location.shift(s.batches), s.spread.shift(s.batches)
}

// shift takes the larger of two standard errors, neither of which a common
// drift inflates. That from neighbouring batch means is steady even with one
// chain; that from the chains' own shifts holds however slowly they mix.
func (h *halves) shift(batches int) Shift {
	chains := len(h.mean) / 2
	var sum, squares float64
	for i := 1; i < len(h.batch); i++ {
		if i%batches != 0 {
			step := h.batch[i] - h.batch[i-1]
			sum += step
			squares += step * step
		}
	}
	steps := float64(2 * chains * (batches - 1))
	batchVariance := max(squares-sum*sum/steps, 0) / (steps - 1) / 2
	variance := 2 * batchVariance / float64(batches) // of one chain's shift

	sum, squares = 0, 0
	for c := range chains {
		change := h.mean[2*c+1] - h.mean[2*c]
		sum += change
		squares += change * change
	}
	m := float64(chains)
	if chains > 1 {
		variance = max(variance, (squares-sum*sum/m)/(m-1))
	}
	within, ofMeans := h.variances(0, len(h.mean))
	sd := math.Sqrt(within + ofMeans)
	return Shift{sum / m / sd, math.Sqrt(variance/m) / sd}
}
