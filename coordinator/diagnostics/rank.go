package diagnostics

import (
	"math"
	"sort"

	"gonum.org/v1/gonum/mathext"
)

// A scoreTable holds the normal scores for one number of draws, which all the
// variables of a run share.
type scoreTable struct {
	draws int
	lower []float64 // by twice the rank, up to the middle
}

func (t *scoreTable) exact(twice int) float64 {
	return mathext.NormalQuantile((float64(twice)/2 - 0.375) / (float64(t.draws) + 0.25))
}

// reset takes all but the far tail from Taylor series, each over a 128th of the
// distance to the end or less, which makes them good to 1e-12.
func (t *scoreTable) reset(draws int) {
	if t.draws == draws {
		return
	}
	t.draws, t.lower = draws, resize(t.lower, draws+2)
	for from, reach := 1, 0; from < len(t.lower); from += 2*reach + 1 {
		reach = min(from/256, (len(t.lower)-from-1)/2)
		z := t.exact(from + reach)
		if t.lower[from] = z; reach == 0 {
			continue
		}
		// Unlike math.Exp, math.Expm1 gives the same bits on every instruction set.
		slope := math.Sqrt(2*math.Pi) * (1 + math.Expm1(z*z/2)) / (2*float64(draws) + 0.5)
		second, third, fourth := z/2, (1+2*z*z)/6, z*(7+6*z*z)/24
		for d := -reach; d <= reach; d++ {
			u := float64(d) * slope
			t.lower[from+reach+d] = z + u + u*u*(second+u*(third+u*fourth))
		}
	}
}

// of returns Blom's score for a tie of count draws with the given number below it.
func (t *scoreTable) of(below, count int) float64 {
	twice := 2*below + count + 1
	if twice > t.draws+1 {
		return -t.lower[2*(t.draws+1)-twice]
	}
	return t.lower[twice]
}

// rank scores the draws and their distances from the median. It reports whether
// the statistics of split chains are defined.
func (s *Sample) rank() bool {
	if s.half < 2 || s.Constant() {
		return false
	}
	if !s.ranked {
		s.ranked = true
		s.scores.reset(2 * s.chains * s.half)
		s.bulk, s.spare = resize(s.bulk, len(s.value)), resize(s.spare, len(s.value))
		s.score(s.bulk)
		s.measure(&s.location, s.bulk)
		s.scoreFolded(s.spare)
		s.measure(&s.spread, s.spare)
	}
	return true
}

// weight is how many draws entry i adds to the ranks, which leave out the
// middle draws of odd chains.
func (s *Sample) weight(i int) int {
	e := &s.sorted[i]
	switch {
	case e.streak >= s.bounds[len(s.bounds)-1]:
		return 0
	case i == 0:
		return int(e.upTo)
	}
	return int(e.upTo - s.sorted[i-1].upTo)
}

func (s *Sample) score(series []float64) {
	sorted, below, middle := s.sorted, 0, s.bounds[len(s.bounds)-1]
	for i := 0; i < len(sorted); {
		for ; 0 < i && i+1 < len(sorted) && sorted[i].value != sorted[i+1].value && sorted[i].streak < middle; i++ { // the usual case
			count := int(sorted[i].upTo - sorted[i-1].upTo)
			series[sorted[i].streak] = s.scores.of(below, count)
			below += count
		}
		end, count := i+1, s.weight(i)
		for ; end < len(sorted) && sorted[end].value == sorted[i].value; end++ {
			count += s.weight(end)
		}
		z := s.scores.of(below, count)
		for ; i < end; i++ {
			series[sorted[i].streak] = z
		}
		below += count
	}
}

// scoreUntied does scoreFolded's work until it meets a tie or nears either end.
// Which side is nearer cannot be predicted, so it picks one without a branch.
func (s *Sample) scoreUntied(series []float64, median float64, left, right, below int) (_, _, _ int) {
	sorted, middle := s.sorted, s.bounds[len(s.bounds)-1]
	distance := func(i int) int64 { return int64(math.Float64bits(sorted[i].value-median) &^ (1 << 63)) }
	for left >= 2 && right+1 < len(sorted) {
		toLeft, toRight := distance(left-1), distance(right)
		side := int((toLeft - toRight) >> 63) // -1 for the left, 0 for the right
		i := right + side&(left-1-right)
		if toLeft == toRight || distance(i) == distance(i+1+2*side) || sorted[i].streak >= middle {
			break
		}
		count := int(sorted[i].upTo - sorted[i-1].upTo)
		series[sorted[i].streak] = s.scores.of(below, count)
		left, right, below = left+side, right+1+side, below+count
	}
	return left, right, below
}

// scoreFolded ranks |x - median| without a second sort, by walking outwards
// from the median on both sides.
func (s *Sample) scoreFolded(series []float64) {
	median := s.Quantile(0.5)
	if math.IsNaN(median) || math.IsInf(median, 0) {
		median = 0
	}
	sorted, below := s.sorted, 0
	// The entries in [left, right) have been scored.
	right := sort.Search(len(sorted), func(i int) bool { return sorted[i].value >= median })
	for left := right; left > 0 || right < len(sorted); {
		left, right, below = s.scoreUntied(series, median, left, right, below)
		from, to, count := left, right, 0
		var distance float64
		if to == len(sorted) || from > 0 && median-sorted[from-1].value < sorted[to].value-median {
			distance = median - sorted[from-1].value
		} else {
			distance = sorted[to].value - median
		}
		for ; from > 0 && median-sorted[from-1].value == distance; from-- {
			count += s.weight(from - 1)
		}
		for ; to < len(sorted) && sorted[to].value-median == distance; to++ {
			count += s.weight(to)
		}
		z := s.scores.of(below, count)
		for ; left > from; left-- {
			series[sorted[left-1].streak] = z
		}
		for ; right < to; right++ {
			series[sorted[right].streak] = z
		}
		below += count
	}
}
