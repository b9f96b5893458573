package diagnostics

import (
	"math"
	"sort"
)

// A Sample is the draws of one variable, sorted once for all the statistics
// that need ranks or quantiles. Each statistic is computed when asked for. The
// zero value is ready for Load, and loading it again reuses its memory. It is
// not safe for concurrent use.
//
// A rejected proposal repeats a draw, so most of the work is done on streaks:
// stretches of equal, consecutive draws. A transformation of the draws, such as
// their normal scores, is a "series" with one value for each streak.
type Sample struct {
	chains, draws int
	half          int // draws in each half of a chain; an odd chain has one between
	batches       int // in each half; no streak crosses from one to the next
	finite        bool

	value    []float64 // by streak
	length   []int32   // by streak
	streakOf []int32   // by chain*draws + draw
	bounds   []int32   // each batch's first streak, then the first middle draw's
	sorted   []entry

	bulk, spare            []float64 // series: the normal scores, and any other
	ranked                 bool      // whether bulk, location and spread are set
	location, spread, rest halves

	keys   [2][]uint64
	scores scoreTable
	lags   autocovariance
}

// An entry is a streak in sorted order.
type entry struct {
	value  float64
	streak int32
	upTo   int32 // draws in this entry and those before it
}

// Load replaces the sample's draws by x, which must number under 2³¹. For ranks
// and quantiles, NaN counts as +Inf.
func (s *Sample) Load(x [][]float64) {
	s.chains, s.draws, s.ranked = len(x), 0, false
	if len(x) > 0 {
		s.draws = len(x[0])
	}
	s.half = s.draws / 2
	// Few chains need more batches, for a standard error that is itself steady.
	s.batches = min(max(64/max(s.chains, 1), 4), 16, s.half)
	s.findStreaks(x)
	s.sort()
}

func (s *Sample) findStreaks(x [][]float64) {
	total := s.chains * s.draws
	s.value, s.length, s.streakOf = resize(s.value, total), resize(s.length, total), resize(s.streakOf, total)
	s.bounds = s.bounds[:0]
	count := 0
	for h := range 2 * s.chains {
		for b := range s.batches {
			from, to := s.halfStart(h)+s.batchStart(b), s.halfStart(h)+s.batchStart(b+1)
			s.bounds = append(s.bounds, int32(count))
			count = s.addStreaks(count, x[h/2][from:to], s.streakOf[h/2*s.draws+from:])
		}
	}
	s.bounds = append(s.bounds, int32(count))
	if s.draws%2 == 1 {
		for c, chain := range x {
			count = s.addStreaks(count, chain[s.half:s.half+1], s.streakOf[c*s.draws+s.half:])
		}
	}
	s.value, s.length = s.value[:count], s.length[:count]
}

// addStreaks appends the streaks of x after the first count, and returns the new count.
func (s *Sample) addStreaks(count int, x []float64, streakOf []int32) int {
	value, length := s.value, s.length
	k, previous := count-1, ^math.Float64bits(x[0])
	for i, v := range x {
		bits := math.Float64bits(v)
		change := bits ^ previous
		k += int((change | -change) >> 63) // no branch, since acceptance cannot be predicted
		previous = bits
		value[k], length[k], streakOf[i] = v, int32(i+1), int32(k)
	}
	for i := k; i > count; i-- {
		length[i] -= length[i-1]
	}
	return k + 1
}

// halfStart is where half h begins in chain h/2.
func (s *Sample) halfStart(h int) int { return h % 2 * (s.draws - s.half) }

// batchStart is where batch b begins in its half.
func (s *Sample) batchStart(b int) int { return b * s.half / s.batches }

// Finite reports whether no draw is infinite or NaN.
func (s *Sample) Finite() bool { return s.finite }

// Constant reports whether the draws differ by no more than rounding, as those
// of a sum of proportions do.
func (s *Sample) Constant() bool {
	if len(s.sorted) == 0 {
		return true
	}
	low, high := s.sorted[0].value, s.sorted[len(s.sorted)-1].value
	return low == high || s.finite && high-low <= 0x1p-48*math.Abs(high)
}

// Quantile returns the p quantile of all draws, R's type 7, for p in [0, 1].
func (s *Sample) Quantile(p float64) float64 {
	if len(s.sorted) == 0 {
		return math.NaN()
	}
	whole, part := math.Modf(1 + float64(s.chains*s.draws-1)*p)
	low := s.smallest(int(whole))
	if part == 0 {
		return low
	}
	if high := s.smallest(int(whole) + 1); high != low {
		return (1-part)*low + part*high
	}
	return low
}

// smallest returns the kth smallest draw, from 1.
func (s *Sample) smallest(k int) float64 {
	return s.sorted[sort.Search(len(s.sorted), func(i int) bool { return int(s.sorted[i].upTo) >= k })].value
}

func resize[T any](v []T, n int) []T {
	if cap(v) < n {
		// The slack spares a new buffer for each variable with a few more streaks.
		return make([]T, n, n+n/8)
	}
	return v[:n]
}
