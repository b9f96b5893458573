package charts

import (
	"context"
	"fmt"

	"github.com/mixwell/mixwell/coordinator/diagnostics"
	"github.com/mixwell/mixwell/coordinator/plot"
	"github.com/mixwell/mixwell/shared/special"
)

const scatterDots = 3200

// Pair returns the joint plot of two variables' kept draws, coloured by chain.
func (a *Album) Pair(ctx context.Context, first, second string) (Chart, error) {
	pair, err := a.find(first, second)
	if err != nil {
		return Chart{}, err
	}
	x, err := a.read(ctx, pair, a.kept())
	if err != nil {
		return Chart{}, err
	}
	title, n := second+" against "+first, len(x[0][0])
	if n == 0 {
		return Chart{Scatter, plot.Notice(title, "There are no draws.", width, width)}, nil
	}
	// Chains take turns, in a few layers, so that none covers the rest.
	const layers = 4
	var dots [layers * shownChains][]plot.Point
	xs, ys, shown := nowhere, nowhere, min(scatterDots, n*a.run.Chains)
	for k := range shown {
		at := k * n * a.run.Chains / shown
		c, dot := at/n, plot.Point{X: x[0][at/n][at%n], Y: x[1][at/n][at%n]}
		layer := k%layers*shownChains + c%shownChains
		dots[layer] = append(dots[layer], dot)
		xs.add(dot.X)
		ys.add(dot.Y)
	}
	p := plot.New(plot.Frame{Title: title, Width: width, Height: width - 20, X: xs.axis(first).Padded(0.03), Y: ys.axis(second).Padded(0.03)})
	for layer, points := range dots {
		p.Dots(plot.Pen{Colour: chainColour(layer), Width: 1.9, Clear: 0.4, Dot: true}, points...)
	}
	if r := diagnostics.JointOf(x).Correlation(0, 1); special.Finite(r) {
		p.Key(plot.Pen{}, "correlation "+fixed(r, 3))
	}
	p.Key(plot.Pen{}, fmt.Sprintf("%d draws, coloured by chain", shown))
	return Chart{Scatter, p.Figure}, nil
}
