package diagnostics

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

const (
	digitBits = 11
	digitMask = 1<<digitBits - 1
)

// sort fills s.sorted. It radix-sorts on the leading 32 bits in which the values
// differ, then compares the few that those bits leave tied.
func (s *Sample) sort() {
	n := len(s.value)
	s.sorted = resize(s.sorted, n)
	s.finite = true
	if n == 0 {
		return
	}
	keys, spare := resize(s.keys[0], n), resize(s.keys[1], n)
	s.keys = [2][]uint64{keys, spare}

	low, high := uint64(math.MaxUint64), uint64(0)
	for i, v := range s.value {
		if math.IsNaN(v) {
			v, s.value[i] = math.Inf(1), math.Inf(1)
		}
		key := orderedBits(v)
		keys[i], low, high = key, min(low, key), max(high, key)
	}
	s.finite = low > orderedBits(math.Inf(-1)) && high < orderedBits(math.Inf(1))

	shift := max(bits.Len64(high-low)-32, 0) & 63
	var counts [3][1 << digitBits]int32
	for i, key := range keys {
		key = (key - low) >> shift
		keys[i] = key<<32 | uint64(i)
		counts[0][key&digitMask]++
		counts[1][key>>digitBits&digitMask]++
		counts[2][key>>(2*digitBits)&digitMask]++
	}
	for digit := range counts {
		distribute(spare, keys, &counts[digit], 32+digit*digitBits)
		keys, spare = spare, keys
	}
	s.gather(keys)
}

// orderedBits maps floats to integers that sort in the same order.
func orderedBits(v float64) uint64 {
	b := math.Float64bits(v)
	return b ^ (uint64(int64(b)>>63) | 1<<63)
}

// distribute is one stable pass of the radix sort.
func distribute(dst, src []uint64, counts *[1 << digitBits]int32, shift int) {
	next := int32(0)
	for d, count := range counts {
		counts[d] = next
		next += count
	}
	for _, key := range src {
		slot := &counts[key>>(shift&63)&digitMask]
		dst[*slot] = key
		*slot++
	}
}

// gather turns the sorted keys into entries and settles their ties.
func (s *Sample) gather(keys []uint64) {
	sorted, value, length := s.sorted[:len(keys)], s.value, s.length
	for i, key := range keys {
		streak := int32(key)
		sorted[i] = entry{value[streak], streak, length[streak]}
	}
	for i := 1; i < len(sorted); i++ {
		if sorted[i-1].value <= sorted[i].value {
			continue
		}
		from, to := i-1, i+1
		for from > 0 && keys[from-1]>>32 == keys[i]>>32 {
			from--
		}
		for to < len(keys) && keys[to]>>32 == keys[i]>>32 {
			to++
		}
		slices.SortFunc(sorted[from:to], func(a, b entry) int { return cmp.Compare(a.value, b.value) })
		i = to
	}
	total := int32(0)
	for i := range sorted {
		total += sorted[i].upTo
		sorted[i].upTo = total
	}
}
