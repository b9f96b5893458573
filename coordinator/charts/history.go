package charts

import (
	"fmt"
	"math"
	"slices"

	"github.com/mixwell/mixwell/coordinator/plot"
)

var (
	bandPen  = plot.Pen{Colour: 0x8fa3b5, Clear: 0.55}
	stuckPen = plot.Pen{Colour: 0x000000, Width: 1.8}
	spikePen = plot.Pen{Colour: 0x000000, Width: 2.6, Dot: true}
)

// keyedChains is the most that the history has room to name. The ranks name them all.
const keyedChains = 4

// history draws the chains. Its scale holds every kept draw, but only so much of
// burn-in as leaves them room: overdispersed starts would flatten them to a line.
func (a *Album) history(v *variable, t *trace, rough bool) *plot.Figure {
	title, label, w := "History of "+v.name, v.name, float64(2*width)
	if v.event {
		title, label, w = "Running probability of "+v.name, "share of draws so far", width
	}
	all := t.kept
	if all.add(t.early.low, t.early.high); all.empty() {
		return plot.Notice(title, "There are no finite draws.", w, height)
	}
	scale := all
	if room := (t.kept.high - t.kept.low) / 2; room > 0 {
		scale = extent{max(all.low, t.kept.low-room), min(all.high, t.kept.high+room)}
	}
	at := func(draw int) float64 { return float64(a.run.Iteration(draw)) }
	p := plot.New(plot.Frame{
		Title: title, Width: w, Height: height, Y: scale.axis(label).Padded(0.02),
		X: plot.Axis{Low: at(0) - 1, High: at(t.total - 1), Label: "iteration", Whole: true},
	})
	if a.markBurnin(p) {
		if scale == all || v.event {
			p.Key(burninPen, "burn-in")
		} else {
			p.Key(burninPen, fmt.Sprintf("burn-in (off the scale: %s to %s)", short(t.early.low), short(t.early.high)))
		}
	}
	if rough || len(t.bins) < a.run.Chains {
		p.Fill(bandPen, t.outline(at))
		p.Key(bandPen, "range of all chains")
	}
	for c := range t.bins {
		pen := plot.Pen{Colour: chainColour(c), Width: 0.5, Clear: min(0.3, 0.06*float64(len(t.bins)-1))}
		if rough || v.event {
			pen.Width = 0.8
		}
		p.Lines(pen, t.line(c, at, rough))
	}
	switch {
	case v.event && a.run.Given == nil && v.row != nil:
		p.Level(guidePen, v.row.GetMean())
		p.Key(guidePen, "estimate")
	case rough:
		p.Key(plot.Pen{}, fmt.Sprintf("lines: binned means of %d chains", len(t.bins)))
	case len(t.bins) < a.run.Chains:
		p.Key(plot.Pen{}, fmt.Sprintf("lines: %d of %d chains", len(t.bins), a.run.Chains))
	}
	if stuck := t.stuck(); len(stuck) > 0 {
		for _, s := range stuck {
			p.Lines(stuckPen, []plot.Point{{X: at(s.from), Y: s.value}, {X: at(s.to - 1), Y: s.value}})
		}
		p.Key(stuckPen, fmt.Sprintf("stuck: chain %d for %d draws", stuck[0].chain+1, stuck[0].to-stuck[0].from))
	}
	if spikes := t.spikes(at); len(spikes) > 0 && !v.event && t.total > 2*len(t.band) {
		p.Dots(spikePen, spikes...)
		p.Key(spikePen, "extreme draw")
	}
	if t.odd > 0 {
		p.Key(plot.Pen{}, fmt.Sprintf("not finite: %d draws", t.odd))
	}
	if chains := a.run.Chains; chains > 1 && chains <= keyedChains && !rough && !v.event {
		for c := range chains {
			p.Key(plot.Pen{Colour: chainColour(c), Width: 1.2}, fmt.Sprint("chain ", c+1))
		}
	}
	return p.Figure
}

// markBurnin shades the iterations of burn-in, and reports whether there are any.
func (a *Album) markBurnin(p *plot.Panel) bool {
	end := float64(a.run.Iteration(a.burnin()))
	switch {
	case a.stage == BurningIn:
		end = p.X.High
	case a.burnin() == 0:
		return false
	}
	p.Fill(burninPen, plot.Box(p.X.Low, p.Y.Low, end, p.Y.High))
	return true
}

// spikes returns the bins' extremes that lie far outside a typical bin. A thin
// line alone would hardly show them.
func (t *trace) spikes(at func(int) float64) []plot.Point {
	var lows, highs []float64
	for _, e := range t.band {
		lows, highs = append(lows, e.low), append(highs, e.high)
	}
	slices.Sort(lows)
	slices.Sort(highs)
	low, high := lows[len(lows)/10], highs[len(highs)*9/10]
	var spikes []plot.Point
	for k, e := range t.band {
		for _, y := range []float64{e.low, e.high} {
			if room := (high - low) / 2; room > 0 && t.edge(k) >= t.burnin && (y < low-room || y > high+room) {
				spikes = append(spikes, plot.Point{X: (at(t.edge(k)) + at(t.edge(k+1)-1)) / 2, Y: y})
			}
		}
	}
	return spikes
}

// line passes through each bin's extremes, in the order that they came, or its mean.
func (t *trace) line(chain int, at func(int) float64, means bool) []plot.Point {
	line := make([]plot.Point, 0, 2*len(t.band))
	for k, b := range t.bins[chain] {
		low, high := plot.Point{X: at(b.lowAt), Y: b.low}, plot.Point{X: at(b.highAt), Y: b.high}
		switch from, to := t.edge(k), t.edge(k+1); {
		case means:
			line = append(line, plot.Point{X: (at(from) + at(to-1)) / 2, Y: b.sum / float64(to-from)})
		case b.empty():
			line = append(line, plot.Point{Y: math.NaN()})
		case b.lowAt == b.highAt:
			line = append(line, low)
		case b.lowAt < b.highAt:
			line = append(line, low, high)
		default:
			line = append(line, high, low)
		}
	}
	return line
}

// outline goes round the band in steps, so that a spike is as wide as its bin.
func (t *trace) outline(at func(int) float64) []plot.Point {
	var upper, lower []plot.Point
	for k, e := range t.band {
		if from, to := at(t.edge(k))-1, at(t.edge(k+1))-1; !e.empty() {
			upper = append(upper, plot.Point{X: from, Y: e.high}, plot.Point{X: to, Y: e.high})
			lower = append(lower, plot.Point{X: from, Y: e.low}, plot.Point{X: to, Y: e.low})
		}
	}
	slices.Reverse(lower)
	return append(upper, lower...)
}
