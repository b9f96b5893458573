package charts

import (
	"fmt"

	"github.com/mixwell/mixwell/coordinator/diagnostics"
	"github.com/mixwell/mixwell/coordinator/plot"
	"github.com/mixwell/mixwell/shared/special"
)

func (a *Album) autocorrelation(v *variable, x [][]float64, rough bool) *plot.Figure {
	title, lags := "Autocorrelation of "+v.name, 50
	if rough {
		lags = 25
	}
	if lags = min(lags, len(x[0])/2); lags < 1 {
		return plot.Notice(title, "There are too few draws.", width, height)
	}
	// A chain that never moves has none, and would cost the others theirs.
	var moving [][]float64
	for _, chain := range x {
		for _, draw := range chain {
			if draw != chain[0] {
				moving = append(moving, chain)
				break
			}
		}
	}
	if len(moving) == 0 {
		return plot.Notice(title, "No chain moves.", width, height)
	}
	var bars [][]plot.Point
	scale, step := extent{-0.1, 1}, float64(max(a.run.Thin, 1))
	for lag, r := range diagnostics.Autocorrelation(moving, lags) {
		if !special.Finite(r) {
			return plot.Notice(title, "Some draws are not finite.", width, height)
		}
		scale.add(r)
		bars = append(bars, plot.Box(step*(float64(lag)-0.33), 0, step*(float64(lag)+0.33), r))
	}
	p := plot.New(plot.Frame{
		Title: title, Width: width, Height: height, Y: scale.axis("autocorrelation"),
		X: plot.Axis{Low: -step, High: step * float64(lags+1), Label: "lag, in iterations", Whole: true},
	})
	p.Level(plot.Pen{Colour: plot.Grey, Width: 0.4}, 0)
	p.Fill(plot.Pen{Colour: blue}, bars...)
	switch {
	case len(moving) < len(x):
		p.Key(plot.Pen{}, fmt.Sprintf("mean of the chains that move, %d of %d", len(moving), len(x)))
	case len(x) > 1:
		p.Key(plot.Pen{}, fmt.Sprintf("mean of %d chains", len(x)))
	}
	return p.Figure
}
