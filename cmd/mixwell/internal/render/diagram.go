package render

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/special"
)

const (
	labelWidth  = 8
	widestPlot  = 78
	widthLevels = 9
)

// ratioLevels are the rows of the ratio's panel. They crowd towards 1, where the
// difference between 1.05 and 1.2 matters.
var ratioLevels = []float64{1, 1.02, 1.05, 1.1, 1.2, 1.5, 2, 5}

// A timeline maps iterations to a plot's columns on a log scale, since all the
// interest of a healthy run lies in its first hundredth.
type timeline struct {
	last    []int64 // of each point's window
	columns int
	burnin  int // the column in which it ends, or -1
}

func (t timeline) position(iteration int64) float64 {
	from, to := float64(t.last[0]), float64(t.last[len(t.last)-1])
	return math.Log(float64(iteration)/from) / math.Log(to/from) * float64(t.columns-1)
}

// resample returns a curve's value in each column, joining its points by lines.
func (t timeline) resample(curve []float64) []float64 {
	values, k := make([]float64, t.columns), 1
	for c := range values {
		for k < len(t.last)-1 && t.position(t.last[k]) < float64(c) {
			k++
		}
		left, right := t.position(t.last[k-1]), t.position(t.last[k])
		part := (float64(c) - left) / (right - left)
		switch a, b := curve[k-1], curve[k]; {
		case a > 0 && b > 0 && special.Finite(a) && special.Finite(b):
			values[c] = math.Exp((1-part)*math.Log(a) + part*math.Log(b))
		case part < 0.5:
			values[c] = a
		default:
			values[c] = b
		}
	}
	return values
}

// diagram draws the pooled and within-chain widths above their ratio.
func (p *page) diagram(c *mixwellv1.Curve, burnin int64) {
	n := len(c.GetLast())
	if n < 2 || len(c.GetPooled()) != n || len(c.GetWithin()) != n || len(c.GetRatio()) != n {
		p.prose("", "There are too few draws to draw it.")
		return
	}
	t := timeline{last: c.GetLast(), columns: min(p.width-labelWidth-2, widestPlot), burnin: -1}
	if burnin > 0 && burnin <= t.last[n-1] {
		t.burnin = max(int(math.Round(t.position(burnin))), 0)
	}

	pooled, within := t.resample(c.GetPooled()), t.resample(c.GetWithin())
	levels, scale := widthScale(slices.Concat(pooled, within))
	p.prose("", "80 % width of the latest half"+scale+": o pooled, . within chains, * both")
	grid := t.grid(len(levels))
	for x := range t.columns {
		low, high := nearest(levels, within[x]), nearest(levels, pooled[x])
		grid.mark(x, low, '.')
		if grid.mark(x, high, 'o'); low == high {
			grid.mark(x, high, '*')
		}
	}
	p.panel(grid, func(level int) string {
		if level%2 == 1 {
			return ""
		}
		return axisLabel(levels[level])
	})

	p.prose("", fmt.Sprintf("Their ratio, which ends at %s", nearOne(c.GetRatio()[n-1])))
	grid = t.grid(len(ratioLevels))
	for x, ratio := range t.resample(c.GetRatio()) {
		grid.mark(x, nearest(ratioLevels, ratio), 'x')
	}
	p.panel(grid, func(level int) string {
		if level == len(ratioLevels)-1 {
			return fmt.Sprint(ratioLevels[level], "+")
		}
		return fmt.Sprint(ratioLevels[level])
	})
	p.axis(t)
}

// widthScale returns the rows of the widths' panel, from the bottom.
func widthScale(widths []float64) (levels []float64, name string) {
	widths = slices.DeleteFunc(widths, func(w float64) bool { return !(w > 0) || !special.Finite(w) })
	if len(widths) == 0 {
		widths = []float64{1}
	}
	low, high := slices.Min(widths), slices.Max(widths)
	logarithmic := high > 8*low
	for i := range widthLevels {
		part := float64(i) / (widthLevels - 1)
		if logarithmic {
			levels, name = append(levels, math.Exp((1-part)*math.Log(low)+part*math.Log(high))), " (log scale)"
		} else {
			levels = append(levels, part*high)
		}
	}
	return levels, name
}

func axisLabel(x float64) string {
	if text := significant(x, 2); x < 1e4 && len(text) <= labelWidth {
		return text
	}
	return strconv.FormatFloat(x, 'e', 1, 64)
}

// nearest returns the level closest to x, by ratio where it can, or -1 for NaN.
func nearest(levels []float64, x float64) int {
	if math.IsNaN(x) {
		return -1
	}
	for i := range len(levels) - 1 {
		between := levels[i]/2 + levels[i+1]/2
		if levels[0] > 0 {
			between = math.Sqrt(levels[i]) * math.Sqrt(levels[i+1])
		}
		if x < between {
			return i
		}
	}
	return len(levels) - 1
}

// A grid is a panel's characters, by level and column.
type grid [][]byte

func (t timeline) grid(levels int) grid {
	g := make(grid, levels)
	for level := range g {
		g[level] = bytes.Repeat([]byte{' '}, t.columns)
		g.mark(t.burnin, level, ':')
	}
	return g
}

func (g grid) mark(column, level int, symbol byte) {
	if column >= 0 && level >= 0 {
		g[level][column] = symbol
	}
}

func (p *page) panel(g grid, label func(level int) string) {
	for level, row := range slices.Backward(g) {
		p.line(fmt.Sprintf("%*s |%s", labelWidth, label(level), row))
	}
}

// axis labels the last iteration, then as many round ones as there is room for.
func (p *page) axis(t timeline) {
	rule, labels := bytes.Repeat([]byte{'-'}, t.columns), bytes.Repeat([]byte{' '}, t.columns)
	first, last := t.last[0], t.last[len(t.last)-1]
	ticks := []int64{last, first}
	for _, lead := range []int64{1, 3} {
		for tick := lead; tick < last && tick < math.MaxInt64/10; tick *= 10 {
			if tick > first {
				ticks = append(ticks, tick)
			}
		}
	}
	for _, tick := range ticks {
		text, column := strconv.FormatInt(tick, 10), int(math.Round(t.position(tick)))
		from := min(max(column-len(text)/2, 0), t.columns-len(text))
		if len(bytes.TrimSpace(labels[max(from-2, 0):min(from+len(text)+2, t.columns)])) == 0 {
			copy(labels[from:], text)
			rule[column] = '+'
		}
	}
	margin := strings.Repeat(" ", labelWidth+2)
	p.line(margin + string(rule))
	p.line(margin + string(labels))
	caption := "iteration (log scale)"
	if t.burnin >= 0 {
		caption += "; burn-in ends at the dotted line"
	}
	p.prose(margin, caption)
}
