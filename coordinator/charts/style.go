package charts

import (
	"math"
	"strconv"
	"strings"

	"github.com/mixwell/mixwell/coordinator/plot"
	"github.com/mixwell/mixwell/shared/special"
)

// The size of a plot, in points. A history is twice as wide.
const width, height = 300, 200

// shownChains is the most chains that a plot tells apart.
const shownChains = 16

// The first eight are after Okabe and Ito, for readers who confuse red and green.
var chainColours = [shownChains]plot.Colour{
	0x0072b2, 0xe69f00, 0x009e73, 0xcc79a7, 0x56b4e9, 0xd55e00, 0x7f7f7f, 0xbcb422,
	0x332288, 0x88ccaa, 0x882255, 0x44aa99, 0xaa7744, 0x9988dd, 0x117733, 0xee8877,
}

func chainColour(chain int) plot.Colour { return chainColours[chain%shownChains] }

const (
	blue   plot.Colour = 0x1f4e79
	orange plot.Colour = 0xd55e00
)

var (
	guidePen  = plot.Pen{Colour: plot.Grey, Width: 0.6, Dashed: true}
	burninPen = plot.Pen{Colour: 0xeeeeee}
	barPen    = plot.Pen{Colour: 0xbcd3e8}
)

// extent is the range of some finite values. It starts as nowhere.
type extent struct{ low, high float64 }

var nowhere = extent{math.Inf(1), math.Inf(-1)}

func (e *extent) add(values ...float64) {
	for _, v := range values {
		if special.Finite(v) {
			e.low, e.high = min(e.low, v), max(e.high, v)
		}
	}
}

func (e extent) empty() bool { return e.low > e.high }

func (e extent) axis(label string) plot.Axis {
	return plot.Axis{Low: e.low, High: e.high, Label: label}
}

func short(x float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	return minus(strconv.FormatFloat(rounded, 'g', -1, 64))
}

func fixed(x float64, places int) string { return minus(strconv.FormatFloat(x, 'f', places, 64)) }

func minus(number string) string { return strings.ReplaceAll(number, "-", "−") }
