package diagnostics

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/mathext"
)

// HPD returns the shortest interval that holds a share p of the draws, as coda's
// HPDinterval does.
func (s *Sample) HPD(p float64) (low, high float64) {
	total := s.chains * s.draws
	low, high = math.NaN(), math.NaN()
	if total < 2 || !s.finite {
		return low, high
	}
	gap := min(max(int(math.RoundToEven(p*float64(total))), 1), total-1)
	for k := 1; k+gap <= total; k++ {
		if from, to := s.smallest(k), s.smallest(k+gap); !(to-from >= high-low) {
			low, high = from, to
		}
	}
	return low, high
}

// LateRange returns the least and the greatest draw in the chains' second halves.
func (s *Sample) LateRange() (low, high float64) {
	if s.half == 0 {
		return math.NaN(), math.NaN()
	}
	late := func(e entry) bool {
		batch, _ := slices.BinarySearch(s.bounds, e.streak+1)
		return batch < len(s.bounds) && (batch-1)/s.batches%2 == 1
	}
	last := len(s.sorted) - 1
	for !late(s.sorted[last]) {
		last--
	}
	return s.sorted[slices.IndexFunc(s.sorted, late)].value, s.sorted[last].value
}

// Percentile returns the draw that BUGS gives as the p quantile.
func (s *Sample) Percentile(p float64) float64 {
	total := s.chains * s.draws
	if total == 0 {
		return math.NaN()
	}
	return s.smallest(min(int(p*float64(total))+1, total))
}

// MAD returns the median distance from the median, scaled to equal a normal's sd.
func (s *Sample) MAD() float64 {
	total, median := s.chains*s.draws, s.Quantile(0.5)
	if total == 0 || !s.finite {
		return math.NaN()
	}
	// The k draws nearest the median are consecutive in sorted order.
	kth := func(k int) float64 {
		first := 1 + sort.Search(total-k, func(i int) bool { return median-s.smallest(i+1) < s.smallest(i+k+1)-median })
		return max(median-s.smallest(first), s.smallest(first+k-1)-median)
	}
	return 1.4826 * (kth((total+1)/2) + kth(total/2+1)) / 2
}

// QuantileError returns the effective size and the MC error of the p quantile.
func (s *Sample) QuantileError(p float64) (ess, mcse float64) {
	ess = s.essQuantile(p)
	if math.IsNaN(ess) {
		return ess, ess
	}
	total := float64(s.chains * s.draws)
	place := func(level float64) float64 { return total * mathext.InvRegIncBeta(ess*p+1, ess*(1-p)+1, level) }
	low, high := max(math.Floor(place(0.1586553)), 1), min(math.Ceil(place(0.8413447)), total)
	return ess, (s.smallest(int(high)) - s.smallest(int(low))) / 2
}

// SDError returns the MC error of the sd, given the mean, by the delta method.
func (s *Sample) SDError(mean float64) float64 {
	if s.half < 3 || s.Constant() || !s.finite {
		return math.NaN()
	}
	s.spare = resize(s.spare, len(s.value))
	var second, fourth float64
	for i, v := range s.value {
		square := (v - mean) * (v - mean)
		weighted := square * float64(s.length[i]) / float64(s.chains*s.draws)
		s.spare[i], second, fourth = square, second+weighted, fourth+weighted*square
	}
	s.measure(&s.rest, s.spare)
	return math.Sqrt((fourth - second*second) / s.ess(s.spare, &s.rest, 0, 2*s.chains) / second / 4)
}
