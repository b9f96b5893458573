package diagnostics

import "math/bits"

// A Window is the draws From to To-1 of every chain, numbered from 0.
type Window struct{ From, To int }

// BUGSWindows returns the windows of the BUGS diagram for chains of n draws:
// the second half of the run so far, at every 100th draw or each hundredth of
// the run. There are none below 500 draws.
func BUGSWindows(n int) []Window {
	bin := max(100, n/100)
	if n/bin < 5 {
		return nil
	}
	windows := make([]Window, n/bin)
	for k := range windows {
		last := (k + 1) * bin
		windows[k] = Window{last / 2, last}
	}
	return windows
}

// RunWindows returns windows that show a run of n draws from its very start.
// The first is draws 0 to 3; each later one is the second half of the run so
// far, in bins that grow to a 56th of the run. The last ends at n.
func RunWindows(n int) []Window {
	if n < 4 {
		return nil
	}
	windows := []Window{{0, 4}}
	for last, bin := 4, (n+55)/56; last < n; {
		last = min(last+min(last/4, bin), n)
		windows = append(windows, Window{last / 2, last})
	}
	return windows
}

// Widths returns the Gelman-Rubin-Brooks curves: for each window, the width of
// the central 80 % of all chains together, and the mean of each chain's own.
// Windows must not be empty, and neither of their ends may move backwards.
func (s *Sample) Widths(windows []Window) (pooled, within []float64) {
	pooled, within = make([]float64, len(windows)), make([]float64, len(windows))
	if len(windows) == 0 {
		return pooled, within
	}
	order := tally{place: make([]int32, len(s.sorted)), value: make([]float64, len(s.sorted))}
	for i, e := range s.sorted {
		order.place[e.streak], order.value[i] = int32(i), e.value
	}
	s.slide(&order, 0, s.chains, windows, pooled)

	// Dealing the sorted streaks out to their chains leaves each chain sorted.
	chainOf, ends := make([]int32, len(s.sorted)), make([]int32, s.chains+1)
	for c := range s.chains {
		for _, streak := range s.streakOf[c*s.draws:][:s.draws] {
			chainOf[streak] = int32(c)
		}
	}
	for _, c := range chainOf {
		ends[c+1]++
	}
	for c := range s.chains {
		ends[c+1] += ends[c]
	}
	values, dealt := order.value, make([]int32, s.chains)
	for _, e := range s.sorted {
		c := chainOf[e.streak]
		order.place[e.streak], values[ends[c]+dealt[c]] = dealt[c], e.value
		dealt[c]++
	}
	for c := range s.chains {
		order.value = values[ends[c]:ends[c+1]]
		s.slide(&order, c, c+1, windows, within)
	}
	for k := range within {
		within[k] /= float64(s.chains)
	}
	return pooled, within
}

// slide adds to widths that of the chains from to to-1 in each window. Each draw
// enters the tally once and leaves it once.
func (s *Sample) slide(t *tally, from, to int, windows []Window, widths []float64) {
	t.reset()
	var held Window
	for k, w := range windows {
		for c := from; c < to; c++ {
			chain := s.streakOf[c*s.draws:]
			t.add(chain[held.To:w.To], 1)
			t.add(chain[held.From:w.From], -1)
		}
		held = w
		n := (to - from) * (w.To - w.From)
		widths[k] += t.nth(9*n/10) - t.nth(n/10)
	}
}

// A tally counts a window's draws by their place in sorted order, and in blocks
// of about the square root of the places, so that an order statistic is two short scans.
type tally struct {
	place         []int32   // by streak
	value         []float64 // by place
	counts, block []int32
	shift         int
}

func (t *tally) reset() {
	t.shift = bits.Len(uint(len(t.value))) / 2
	t.counts, t.block = resize(t.counts, len(t.value)), resize(t.block, len(t.value)>>t.shift+1)
	clear(t.counts)
	clear(t.block)
}

func (t *tally) add(streaks []int32, change int32) {
	for _, streak := range streaks {
		place := t.place[streak]
		t.counts[place] += change
		t.block[place>>(t.shift&31)] += change
	}
}

// nth returns the value with n draws before it.
func (t *tally) nth(n int) float64 {
	left, i := int32(n), 0
	for ; left >= t.block[i]; i++ {
		left -= t.block[i]
	}
	for i <<= t.shift; left >= t.counts[i]; i++ {
		left -= t.counts[i]
	}
	return t.value[i]
}
