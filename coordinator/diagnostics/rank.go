package diagnostics

import (
	"math"
	"sort"

	"gonum.org/v1/gonum/mathext"
)

// A scoreTable remembers the normal scores for one number of draws, which all
// the variables of a run share.
type scoreTable struct {
	draws int
	lower []float64 // by twice the rank, up to the middle; 0 until it is needed
}

func (t *scoreTable) reset(draws int) {
	if t.draws != draws {
		t.draws, t.lower = draws, resize(t.lower, draws+2)
		clear(t.lower)
	}
}

// of returns Blom's score for a tie of count draws with the given number below it.
func (t *scoreTable) of(below, count int) float64 {
	twice, sign := 2*below+count+1, 1.0
	if twice > t.draws+1 {
		twice, sign = 2*(t.draws+1)-twice, -1
	}
	if t.lower[twice] == 0 {
		t.lower[twice] = mathext.NormalQuantile((float64(twice)/2 - 0.375) / (float64(t.draws) + 0.25))
	}
	return sign * t.lower[twice]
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
	sorted, below := s.sorted, 0
	for i := 0; i < len(sorted); {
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
