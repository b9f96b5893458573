package charts

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/mixwell/mixwell/coordinator/diagnostics"
	"github.com/mixwell/mixwell/coordinator/plot"
	"github.com/mixwell/mixwell/shared/special"
)

var (
	shadePen = plot.Pen{Colour: orange, Clear: 0.45}
	curvePen = plot.Pen{Colour: blue, Width: 1.2}
)

// density draws v's posterior, whose kept draws the sample holds. An event is shown
// on the first variable that it reads. The sample is left holding anything.
func (a *Album) density(ctx context.Context, v *variable, d *draws, sample *diagnostics.Sample) (*plot.Figure, error) {
	x, shade := d.kept, v.shade
	var event [][]float64
	var err error
	if v.event && v.expr != nil && len(v.expr.Inputs) > 0 && len(v.expr.Inputs) <= shadedInputs {
		v, shade, event = a.column(v.expr.Inputs[0]), v, x
		if x, err = a.readOne(ctx, v, a.kept()); err != nil {
			return nil, err
		}
		sample.Load(x)
	} else if shade != nil {
		if event, err = a.readOne(ctx, shade, a.kept()); err != nil {
			return nil, err
		}
	}
	given, err := a.given()
	if err != nil {
		return nil, err
	}
	title, spread := "Posterior of "+v.name, math.Sqrt(diagnostics.MomentsOf(x).Within)
	if given != nil {
		title, x, event = title+" given "+a.run.Given.Text, pick(x, given), pick(event, given)
		sample.Load(x)
	}
	switch {
	case len(x[0]) == 0:
		return plot.Notice(title, "There are no draws.", width, height), nil
	case sample.Constant() && sample.Finite() && !v.event:
		return plot.Notice(title, fmt.Sprintf("Every draw is %.7g.", x[0][0]), width, height), nil
	}
	h := newHistogram(x, event, sample)
	if h == nil {
		return plot.Notice(title, "There are too few distinct, finite draws.", width, height), nil
	}
	var p *plot.Panel
	if h.whole {
		p = masses(title, v, h)
	} else {
		draws := float64(h.draws)
		if ess := v.row.GetEssBulk(); ess > 0 {
			draws = min(draws, max(ess, 1000))
		}
		p = densities(title, v, shade, h, bandwidth(sample, spread, draws), d.rough)
	}
	if shade != nil {
		p.Key(shadePen, probability(shade))
	}
	if h.beyond > 0 {
		p.Key(plot.Pen{}, short(roundUp(100*h.beyond))+" % off the scale")
	}
	return p.Figure, nil
}

// roundUp keeps one digit.
func roundUp(x float64) float64 {
	unit := math.Pow10(int(math.Floor(math.Log10(x))))
	return math.Ceil(x/unit-1e-6) * unit
}

// pick returns, as one chain, the draws in which the condition holds.
func pick(x, condition [][]float64) [][]float64 {
	if x == nil {
		return nil
	}
	var picked []float64
	for c, chain := range x {
		for i, v := range chain {
			if condition[c][i] == 1 {
				picked = append(picked, v)
			}
		}
	}
	return [][]float64{picked}
}

func probability(event *variable) string {
	text, row := "P("+plot.Shorten(event.name, plot.SmallText, 110)+")", event.row
	switch mean, mcse := row.GetMean(), row.GetMcseMean(); {
	case row == nil || !special.Finite(mean):
		return text
	case mean == 0 && row.GetUpperBound() > 0:
		return text + " < " + short(row.GetUpperBound())
	case mean == 1 && row.GetLowerBound() > 0:
		return text + " > 1 − " + short(1-row.GetLowerBound())
	case mcse > 0 && special.Finite(mcse):
		places := int(-math.Floor(math.Log10(min(mcse, mean, 1-mean))))
		return text + " = " + fixed(mean, places) + " (MC error " + fixed(mcse, max(places, int(-math.Floor(math.Log10(mcse))))) + ")"
	default:
		return text + " = " + short(mean)
	}
}

// masses draws a bar for each whole number.
func masses(title string, v *variable, h *histogram) *plot.Panel {
	x := h.axis(v.name).Padded(0.02)
	x.Whole = true
	p := plot.New(plot.Frame{Title: title, Width: width, Height: height, X: x, Y: plot.Axis{High: 1.04 * slices.Max(h.all), Label: "probability"}})
	var all, met [][]plot.Point
	for i := range h.all {
		left, right := h.at(float64(i)+0.1), h.at(float64(i)+0.9)
		if all = append(all, plot.Box(left, h.met[i], right, h.all[i])); h.met[i] > 0 {
			met = append(met, plot.Box(left, 0, right, h.met[i]))
		}
	}
	p.Fill(plot.Pen{Colour: blue, Clear: 0.35}, all...)
	p.Fill(shadePen, met...)
	return p
}

// densities draws the histogram, the kernel density and the event's part of it.
func densities(title string, v, shade *variable, h *histogram, bandwidth float64, rough bool) *plot.Panel {
	step, perBar := 2, 12
	if rough {
		step, perBar = 10, 24
	}
	if !rough && h.draws < 2000 {
		perBar *= 2
	}
	for perBar > 3 && !rough && float64(perBar)*h.cell() > 5*bandwidth { // as between separate modes
		perBar /= 2
	}
	curve := h.density(bandwidth, step)
	bars, top := []plot.Point{{X: h.low}}, slices.Max(curve)
	for i := 0; i < len(h.all); i += perBar {
		var y float64
		for _, share := range h.all[i : i+perBar] {
			y += share / (float64(perBar) * h.cell())
		}
		bars, top = append(bars, plot.Point{X: h.at(float64(i)), Y: y}, plot.Point{X: h.at(float64(i + perBar)), Y: y}), max(top, y)
	}
	p := plot.New(plot.Frame{Title: title, Width: width, Height: height, X: h.axis(v.name).Padded(0.02), Y: plot.Axis{High: 1.04 * top, Label: "density"}})
	p.Fill(barPen, append(bars, plot.Point{X: h.high}))
	if !rough && perBar > 3 {
		var gaps [][]plot.Point
		for i := 2; i+1 < len(bars); i += 2 {
			gaps = append(gaps, []plot.Point{{X: bars[i].X}, {X: bars[i].X, Y: min(bars[i].Y, bars[i+1].Y)}})
		}
		p.Lines(plot.Pen{Colour: 0xffffff, Width: 0.5}, gaps...)
	}
	switch {
	case shade == nil:
	case len(shade.expr.Inputs) == 1:
		p.Fill(shadePen, regions(h.points(curve, step), shade)...)
	default: // the density of the draws in which it holds, whose area is its probability
		p.Fill(shadePen, append(h.points(h.smooth(h.met, bandwidth, step), step), plot.Point{X: h.high}, plot.Point{X: h.low}))
	}
	p.Lines(curvePen, h.points(curve, step))
	return p
}

// regions returns the areas under a curve in which an event of one variable holds.
func regions(curve []plot.Point, event *variable) [][]plot.Point {
	const finer = 8
	var xs, ys []float64
	for i := range finer*(len(curve)-1) + 1 {
		from, to, t := curve[i/finer], curve[min(i/finer+1, len(curve)-1)], float64(i%finer)/finer
		xs, ys = append(xs, from.X+t*(to.X-from.X)), append(ys, from.Y+t*(to.Y-from.Y))
	}
	holds := event.expr.Eval([][][]float64{{xs}}, 1, len(xs))[0]
	var areas [][]plot.Point
	var area []plot.Point
	for i, x := range xs {
		if holds[i] != 1 {
			continue
		}
		first, last := i == 0 || holds[i-1] != 1, i == len(xs)-1 || holds[i+1] != 1
		if first {
			area = []plot.Point{{X: x}}
		}
		if first || last || i%finer == 0 {
			area = append(area, plot.Point{X: x, Y: ys[i]})
		}
		if last {
			areas = append(areas, append(area, plot.Point{X: x}))
		}
	}
	return areas
}
