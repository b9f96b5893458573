package charts

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/mixwell/mixwell/coordinator/diagnostics"
	"github.com/mixwell/mixwell/coordinator/plot"
)

// rankHeights returns each chain's histogram of ranks among all draws (Vehtari et
// al. 2021), scaled so that uniform is 1. Equal draws share their ranks evenly, so
// a discrete variable that mixes is level too.
func rankHeights(x [][]float64, sample *diagnostics.Sample, bins int) [][]float64 {
	// Class 2k holds the draws between cuts k-1 and k, and 2k+1 those equal to cut k.
	var cuts [32]float64
	for k := range cuts {
		if cuts[k] = math.Inf(1); k < bins-1 {
			cuts[k] = sample.Quantile(float64(k+1) / float64(bins))
		}
	}
	counts, totals := make([][64]float64, len(x)), [64]float64{}
	for c, chain := range x {
		for _, v := range chain {
			k := 0
			for half := 16; half > 0; half /= 2 {
				k += half * one(cuts[(k+half-1)&31] < v)
			}
			counts[c][(2*k+one(cuts[k&31] == v))&63]++
		}
		for class, n := range counts[c] {
			totals[class] += n
		}
	}
	heights := make([][]float64, len(x))
	for c := range heights {
		heights[c] = make([]float64, bins)
	}
	perBin, from := float64(len(x)*len(x[0]))/float64(bins), 0.0
	for class, n := range totals {
		for b := int(from / perBin); n > 0 && b < bins && float64(b)*perBin < from+n; b++ {
			share := (min(from+n, float64(b+1)*perBin) - max(from, float64(b)*perBin)) / n
			for c := range heights {
				heights[c][b] += counts[c][class] * share * float64(len(x)) / perBin
			}
		}
		from += n
	}
	return heights
}

// one compiles to no branch, which the ranks of random draws would mispredict.
func one(b bool) int {
	if b {
		return 1
	}
	return 0
}

// leastLevel returns, in order, the chains whose histograms are furthest from uniform.
func leastLevel(heights [][]float64, most int) []int {
	chains, distance := make([]int, len(heights)), make([]float64, len(heights))
	for c, bars := range heights {
		chains[c] = c
		for _, h := range bars {
			distance[c] += (h - 1) * (h - 1)
		}
	}
	slices.SortStableFunc(chains, func(a, b int) int { return cmp.Compare(distance[b], distance[a]) })
	return slices.Sorted(slices.Values(chains[:min(most, len(chains))]))
}

func rankPlot(v *variable, x [][]float64, sample *diagnostics.Sample, rough bool) *plot.Figure {
	title, bins, most := "Ranks of "+v.name+", by chain", 20, shownChains
	if rough {
		bins, most = 10, roughChains
	}
	switch {
	case len(x) < 2:
		return plot.Notice(title, "It needs two chains.", width, height)
	case len(x[0]) < 4:
		return plot.Notice(title, "There are too few draws.", width, height)
	case sample.Constant():
		return plot.Notice(title, "The draws are constant.", width, height)
	}
	bins = min(bins, max(len(x[0])/10, 3)) // emptier bins would show only noise
	heights := rankHeights(x, sample, bins)
	chains, tallest := leastLevel(heights, most), 1.8
	for _, c := range chains {
		tallest = max(tallest, slices.Max(heights[c]))
	}
	across := int(math.Ceil(math.Sqrt(float64(len(chains)))))
	down := (len(chains) + across - 1) / across
	p := plot.New(plot.Frame{
		Title: title, Width: width, Height: height,
		X: plot.Axis{High: float64(across), Label: "rank among all kept draws", Bare: true},
		Y: plot.Axis{High: float64(down), Bare: true},
	})
	p.Left, p.Bottom = 30, p.Bottom+16
	gap := (plot.TextWidth(strconv.Itoa(len(x)), 7) + 9) / (p.Right - p.Left) * float64(across) // for the chain's number
	var levels [][]plot.Point
	for i, c := range chains {
		left, floor, barWidth := float64(i%across)+gap, float64(down-1-i/across), (1-gap)/float64(bins)
		outline := []plot.Point{{X: left, Y: floor}}
		for b, h := range heights[c] {
			y := floor + 0.88*h/tallest
			outline = append(outline, plot.Point{X: left + float64(b)*barWidth, Y: y}, plot.Point{X: left + float64(b+1)*barWidth, Y: y})
		}
		p.Fill(plot.Pen{Colour: chainColour(c), Clear: 0.2}, append(outline, plot.Point{X: left + 1 - gap, Y: floor}))
		levels = append(levels, []plot.Point{{X: left, Y: floor + 0.88/tallest}, {X: left + 1 - gap, Y: floor + 0.88/tallest}})
		at := p.At(plot.Point{X: left, Y: floor})
		p.Write(plot.Label{At: plot.Point{X: at.X - 2, Y: at.Y}, Text: strconv.Itoa(c + 1), Size: 7, Anchor: plot.End, Colour: plot.Grey})
	}
	pen := plot.Pen{Colour: plot.Ink, Width: 0.5, Dashed: true}
	p.Lines(pen, levels...)
	p.Key(pen, "uniform")
	if len(chains) < len(x) {
		p.Key(plot.Pen{}, fmt.Sprintf("the %d least uniform of %d chains", len(chains), len(x)))
	}
	return p.Figure
}
