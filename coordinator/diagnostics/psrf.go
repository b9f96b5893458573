package diagnostics

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"
)

// A Numbering says that draw d is iteration First + d·Step. Some of coda's
// statistics pick their windows by iteration.
type Numbering struct{ First, Step int64 }

// Iteration returns the number of a draw.
func (n Numbering) Iteration(draw int) int64 { return n.First + int64(draw)*n.Step }

// SecondHalf returns the first draw that coda's autoburnin keeps of so many:
// those past half the last iteration.
func (n Numbering) SecondHalf(draws int) int {
	last := n.Iteration(draws - 1)
	if 2*n.First >= last {
		return 0
	}
	return min(int((last+2-2*n.First+2*n.Step-1)/(2*n.Step)), draws-1)
}

// PSRFUpper returns the upper end of the psrf's 95 % interval.
func (m Moments) PSRFUpper() float64 {
	if math.IsNaN(m.PSRF) || !(m.freedomW > 0) {
		return math.NaN()
	}
	between := (1 + 1/m.chains) * m.Between / m.Within * quantileF(0.975, m.chains-1, m.freedomW)
	return math.Sqrt((1 + 2/(m.freedomV+1)) * (m.draws - 1 + between) / m.draws)
}

func quantileF(p, above, below float64) float64 {
	if below > 4e5 && above <= below { // where R, too, goes over to the chi-square limit
		return 2 * mathext.GammaIncRegInv(above/2, p) / above
	}
	x := mathext.InvRegIncBeta(above/2, below/2, p)
	return below / above * x / (1 - x)
}

// PSRFCurve returns the curves of coda's gelman.plot: the psrf and its upper limit
// in the second half of the run so far, at up to 51 last iterations. There are
// none for 50 draws or fewer.
func PSRFCurve(x [][]float64, n Numbering) (last []int64, point, upper []float64) {
	const least, bins = 50, 50
	if len(x) < 2 || len(x[0]) <= least {
		return nil, nil, nil
	}
	draws := len(x[0])
	count := min(max((draws-least)/int(n.Step), 1), bins)
	var windows []Window
	var cuts []int
	for i := range count + 1 {
		to := least + 1 + i*((draws-least)/count)
		if i == count {
			to = draws
		}
		windows, cuts = append(windows, Window{n.SecondHalf(to), to}), append(cuts, n.SecondHalf(to), to)
	}
	slices.Sort(cuts)
	cuts = slices.Compact(cuts)

	// The windows overlap, so each is joined from pieces that are summed once.
	origin, pieces := x[0][draws-1], make([]stretch, 0, len(x)*len(cuts))
	for k := range len(cuts) - 1 {
		for _, chain := range x {
			pieces = append(pieces, stretchOf(chain[cuts[k]:cuts[k+1]], origin))
		}
	}
	chains := make([]stretch, len(x))
	for _, w := range windows {
		clear(chains)
		for k := slices.Index(cuts, w.From); cuts[k] < w.To; k++ {
			for j := range chains {
				chains[j] = chains[j].join(pieces[k*len(x)+j])
			}
		}
		m := momentsOf(chains, origin)
		last, point, upper = append(last, n.Iteration(w.To-1)), append(point, m.PSRF), append(upper, m.PSRFUpper())
	}
	return last, point, upper
}
