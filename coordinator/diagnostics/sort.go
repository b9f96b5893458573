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

// sort fills s.sorted. It radix-sorts on two or three digits that keep the order of
// the values, then compares the few that those leave tied.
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

	var counts [3][1 << digitBits]int32
	digits := 2
	if s.finite && s.evenKeys(spare, fromOrderedBits(low), fromOrderedBits(high), &counts) {
		keys, spare = spare, keys
	} else { // the leading 32 bits in which the values differ
		digits, counts = 3, [3][1 << digitBits]int32{}
		shift := max(bits.Len64(high-low)-32, 0) & 63
		for i, key := range keys {
			key = (key - low) >> shift
			keys[i] = key<<32 | uint64(i)
			counts[0][key&digitMask]++
			counts[1][key>>digitBits&digitMask]++
			counts[2][key>>(2*digitBits)&digitMask]++
		}
	}
	for digit := range digits {
		distribute(spare, keys, &counts[digit], 32+digit*digitBits)
		keys, spare = spare, keys
	}
	s.gather(keys)
}

// evenKeys cuts the range into equal parts, numbered by two digits, and reports
// whether that leaves few ties. It does not for heavy tails, or for very many draws.
func (s *Sample) evenKeys(keys []uint64, low, high float64, counts *[3][1 << digitBits]int32) bool {
	scale := (1<<(2*digitBits) - 1) / (high - low)
	if len(keys) > 1<<18 || !(scale > 0) || math.IsInf(scale, 1) {
		return false
	}
	for i, v := range s.value {
		key := uint64(int64((v - low) * scale))
		keys[i] = key<<32 | uint64(i)
		counts[0][key&digitMask]++
		counts[1][key>>digitBits&digitMask]++
	}
	return slices.Max(counts[1][:]) <= 1<<digitBits/4
}

func fromOrderedBits(key uint64) float64 {
	return math.Float64frombits(key ^ (uint64(int64(^key)>>63) | 1<<63))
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
		if to-from == 2 {
			sorted[from], sorted[i] = sorted[i], sorted[from]
		} else {
			slices.SortFunc(sorted[from:to], func(a, b entry) int { return cmp.Compare(a.value, b.value) })
		}
		i = to
	}
	total := int32(0)
	for i := range sorted {
		total += sorted[i].upTo
		sorted[i].upTo = total
	}
}
