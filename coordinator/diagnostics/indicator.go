package diagnostics

import "math/bits"

// mostBitLags is where the FFT becomes cheaper than counting bits.
const mostBitLags = 1 << 13

// essBelow returns the effective size of the event that a draw is at most limit.
// With a bit for each draw, the products at one lag take an instruction for 64
// draws. It gives up on chains that need very many lags.
func (s *Sample) essBelow(limit float64) (ess float64, ended bool) {
	words, n, h := s.half/64+2, float64(s.half), &s.rest // the last word stays clear
	s.keys[0] = resize(s.keys[0], 2*s.chains*words)
	h.mean, h.variance = resize(h.mean, 2*s.chains), resize(h.variance, 2*s.chains)
	inner := make([]int, 2*s.chains) // ones that have a partner lag ahead, and those that have one lag behind
	for i := range h.mean {
		ones := pack(s.keys[0][i*words:][:words], s.streaksOf(i), s.value, limit)
		h.mean[i], inner[i] = float64(ones)/n, 2*ones
		h.variance[i] = float64(ones) * (1 - h.mean[i]) / (n - 1)
	}
	var sums []float64
	return s.effective(h, 0, len(h.mean), func() []float64 {
		known := len(sums)
		if known >= mostBitLags {
			return nil
		}
		sums = append(sums, make([]float64, min(max(known/2, 8), s.half-known))...)
		for i, mean := range h.mean {
			set := s.keys[0][i*words:][:words]
			for lag := known; lag < len(sums); lag++ {
				sums[lag] += float64(pairs(set, lag)) - mean*float64(inner[i]) + (n-float64(lag))*mean*mean
				inner[i] -= bit(set, lag) + bit(set, s.half-1-lag)
			}
		}
		return sums
	})
}

// pack sets the bits of the draws that are at most limit, and counts them.
func pack(set []uint64, streaks []int32, value []float64, limit float64) (ones int) {
	for w := range set {
		var word uint64
		for i := min(64*w+64, len(streaks)) - 1; i >= 64*w; i-- {
			var below uint64
			if value[streaks[i]] <= limit {
				below = 1
			}
			word = 2*word + below
		}
		set[w] = word
		ones += bits.OnesCount64(word)
	}
	return ones
}

func bit(set []uint64, i int) int { return int(set[i/64] >> (i % 64) & 1) }

// pairs counts the ones that have another lag places on.
func pairs(set []uint64, lag int) (count int) {
	ahead, shift := set[lag/64:], lag%64
	for w := range len(ahead) - 1 {
		count += bits.OnesCount64(set[w] & (ahead[w]>>(shift&63) | ahead[w+1]<<1<<(63-shift&63)))
	}
	return count
}
