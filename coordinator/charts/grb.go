package charts

import (
	"slices"

	"github.com/mixwell/mixwell/coordinator/diagnostics"
	"github.com/mixwell/mixwell/coordinator/plot"
	"github.com/mixwell/mixwell/shared/special"
)

// The colours are those of WinBUGS.
var (
	ratioPen  = plot.Pen{Colour: 0xd62020, Width: 1.3}
	pooledPen = plot.Pen{Colour: 0x1a9641, Width: 1.9}
	withinPen = plot.Pen{Colour: 0x1f4fd0, Width: 1}
)

// grb draws the Gelman-Rubin-Brooks diagram of the sample, which holds a.whole().
// As in WinBUGS, both widths are divided by the largest, and each window is drawn at
// its first iteration. Windows that end before WinBUGS's first are drawn too, but do
// not set the scale: they show the starts, which can be vastly wider.
func (a *Album) grb(v *variable, sample *diagnostics.Sample, rough bool) *plot.Figure {
	title, over := "Gelman-Rubin-Brooks diagram of "+v.name, a.whole()
	if plot.TextWidth(title, plot.TitleText) > width-60 {
		title = "GRB diagram of " + v.name
	}
	n := (over.to + over.stride - 1) / over.stride
	windows := diagnostics.RunWindows(n)
	if bugs := diagnostics.BUGSWindows(n); a.stage == Imported && bugs != nil {
		windows = bugs
	}
	switch {
	case a.run.Chains < 2:
		return plot.Notice(title, "It needs two chains.", width, height)
	case len(windows) < 2:
		return plot.Notice(title, "There are too few draws.", width, height)
	case sample.Constant():
		return plot.Notice(title, "The draws are constant.", width, height)
	}
	if rough {
		windows = everyOther(everyOther(windows))
	}
	pooled, within := sample.Widths(windows)
	settled := slices.IndexFunc(windows, func(w diagnostics.Window) bool { return w.To >= min(100, n/5) })
	widths := nowhere
	widths.add(slices.Concat(pooled[settled:], within[settled:])...)
	if !(widths.high > 0) {
		return plot.Notice(title, "The central 80 % of the draws has no width.", width, height)
	}

	var curves [3][]plot.Point
	top := extent{0, 1.15}
	for k, w := range windows {
		x, ratio := float64(a.run.Iteration(w.From*over.stride)), pooled[k]/within[k]
		for i, y := range [3]float64{pooled[k] / widths.high, within[k] / widths.high, ratio} {
			curves[i] = append(curves[i], plot.Point{X: x, Y: y})
		}
		if k < settled {
			ratio = min(ratio, 2)
		}
		top.add(ratio)
	}
	last := curves[2][len(windows)-1]
	p := plot.New(plot.Frame{
		Title: title, Width: width, Height: height,
		X: plot.Axis{Low: float64(a.run.Iteration(0) - 1), High: last.X, Label: "first iteration of window", Whole: true},
		Y: plot.Axis{High: 1.05 * top.high, Label: "ratio and scaled widths"},
	})
	p.Level(guidePen, 1)
	p.Lines(pooledPen, curves[0])
	p.Lines(withinPen, curves[1])
	p.Lines(ratioPen, curves[2])
	p.Key(pooledPen, "pooled")
	p.Key(withinPen, "within")
	switch {
	case last.Y < 100:
		p.Key(ratioPen, "ratio, ending at "+fixed(last.Y, 2))
	case special.Finite(last.Y):
		p.Key(ratioPen, "ratio, ending at "+short(last.Y))
	default:
		p.Key(ratioPen, "ratio, undefined")
	}
	return p.Figure
}

// everyOther keeps the first window and the last.
func everyOther(windows []diagnostics.Window) []diagnostics.Window {
	var fewer []diagnostics.Window
	for k, w := range windows {
		if k%2 == 0 || k == len(windows)-1 {
			fewer = append(fewer, w)
		}
	}
	return fewer
}
