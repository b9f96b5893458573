package charts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mixwell/mixwell/coordinator/plot"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/shared/special"
)

const (
	namedElements = 50  // more are ranked, and not named
	rankedColumns = 400 // more share columns
)

var (
	outerPen  = plot.Pen{Colour: blue, Width: 0.7}
	innerPen  = plot.Pen{Colour: blue, Width: 2.4}
	medianPen = plot.Pen{Colour: orange, Width: 4.2, Dot: true}
)

// arrayOf returns "b" for the column b[2,3], and "" for anything else.
func (a *Album) arrayOf(name string) string {
	array, _, found := strings.Cut(name, "[")
	if v := a.variables[name]; !found || v == nil || v.expr != nil {
		return ""
	}
	return array
}

// Elements returns the monitored elements of an array.
func (a *Album) Elements(array string) []*mixwellv1.Variable {
	var rows []*mixwellv1.Variable
	for _, row := range a.answer.GetVariables() {
		if name := row.GetName(); array != "" && strings.HasPrefix(name, array) && a.arrayOf(name) == array {
			rows = append(rows, row)
		}
	}
	return rows
}

// Arrays returns the arrays that have several monitored elements.
func (a *Album) Arrays() []string {
	var arrays []string
	seen := map[string]int{}
	for _, row := range a.answer.GetVariables() {
		array := a.arrayOf(row.GetName())
		if seen[array]++; array != "" && seen[array] == 2 {
			arrays = append(arrays, array)
		}
	}
	return arrays
}

// Array returns the caterpillar plot of an array, from the table's quantiles.
func (a *Album) Array(name string) (Chart, error) {
	rows, title := a.Elements(name), "Elements of "+name
	if len(rows) == 0 {
		return Chart{}, source.Errorf(source.Pos{}, "the run has no array %q", name)
	}
	if a.run.Given != nil {
		title += " given " + a.run.Given.Text
	}
	all, scale := len(rows), nowhere
	rows = slices.DeleteFunc(rows, func(v *mixwellv1.Variable) bool {
		return len(v.GetQuantiles()) < 5 || !special.Finite(v.GetQuantiles()[2])
	})
	for _, row := range rows {
		scale.add(row.GetQuantiles()...)
	}
	if len(rows) == 0 {
		return Chart{Caterpillar, plot.Notice(title, "No element has finite draws.", 1.5*width, height)}, nil
	}
	draw := named
	if len(rows) > namedElements {
		draw = ranked
	}
	p := draw(title, scale.axis(name).Padded(0.03), rows)
	if len(rows) < all {
		p.Key(plot.Pen{}, fmt.Sprintf("%d not finite", all-len(rows)))
	}
	return Chart{Caterpillar, p.Figure}, nil
}

// named gives each element a line of its own.
func named(title string, values plot.Axis, rows []*mixwellv1.Variable) *plot.Panel {
	names, indent := make([]string, len(rows)), 0.0
	for i, row := range rows {
		names[i] = plot.Shorten(row.GetName(), plot.SmallText, 120)
		indent = max(indent, plot.TextWidth(names[i], plot.SmallText)+16)
	}
	n := float64(len(rows))
	p := plot.New(plot.Frame{Title: title, Width: 1.5 * width, Height: 75 + max(11*n, 60), X: values, Y: plot.Axis{High: n, Bare: true}, Indent: indent})
	if p.X.Low < 0 && p.X.High > 0 {
		p.Lines(guidePen, []plot.Point{{}, {Y: n}})
	}
	var outer, inner [][]plot.Point
	var medians []plot.Point
	for i, row := range rows {
		q, y := row.GetQuantiles(), n-float64(i)-0.5
		outer = append(outer, []plot.Point{{X: q[0], Y: y}, {X: q[4], Y: y}})
		inner = append(inner, []plot.Point{{X: q[1], Y: y}, {X: q[3], Y: y}})
		medians = append(medians, plot.Point{X: q[2], Y: y})
		at := plot.Point{X: p.Left - 6, Y: p.At(medians[i]).Y + 3}
		p.Write(plot.Label{At: at, Text: names[i], Size: plot.SmallText, Anchor: plot.End, Colour: plot.Ink})
	}
	p.Lines(outerPen, outer...)
	p.Lines(innerPen, inner...)
	p.Dots(medianPen, medians...)
	p.Key(medianPen, "median")
	p.Key(innerPen, "50 %")
	p.Key(outerPen, "95 % interval")
	return p
}

// ranked sorts the elements by their medians. Where several share a column, it
// spans all their intervals, so that none is hidden.
func ranked(title string, values plot.Axis, rows []*mixwellv1.Variable) *plot.Panel {
	slices.SortStableFunc(rows, func(a, b *mixwellv1.Variable) int { return cmp.Compare(a.GetQuantiles()[2], b.GetQuantiles()[2]) })
	n, columns := len(rows), min(len(rows), rankedColumns)
	p := plot.New(plot.Frame{
		Title: title, Width: 1.5 * width, Height: 1.25 * height, Y: values,
		X: plot.Axis{High: float64(n + 1), Label: "element, ranked by its median", Whole: true},
	})
	var outer, inner [][]plot.Point
	var medians []plot.Point
	gap := 0.2 * float64(one(n <= rankedColumns/2))
	for k := range columns {
		from, to, wide, narrow := k*n/columns, (k+1)*n/columns, nowhere, nowhere
		for _, row := range rows[from:to] {
			q := row.GetQuantiles()
			wide.add(q[0], q[4])
			narrow.add(q[1], q[3])
		}
		left, right := float64(from)+0.5+gap, float64(to)+0.5-gap
		outer, inner = append(outer, plot.Box(left, wide.low, right, wide.high)), append(inner, plot.Box(left, narrow.low, right, narrow.high))
		medians = append(medians, plot.Point{X: float64(from + 1), Y: rows[from].GetQuantiles()[2]})
	}
	half, line := plot.Pen{Colour: 0x5b8db8}, plot.Pen{Colour: orange, Width: 1.2}
	p.Fill(barPen, outer...)
	p.Fill(half, inner...)
	p.Level(guidePen, 0)
	p.Lines(line, append(medians, plot.Point{X: float64(n), Y: rows[n-1].GetQuantiles()[2]}))
	p.Key(line, "median")
	p.Key(half, "50 %")
	p.Key(barPen, "95 % interval")
	if n > columns {
		p.Key(plot.Pen{}, fmt.Sprintf("each column spans up to %d elements", (n+columns-1)/columns))
	}
	return p
}
