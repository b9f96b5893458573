// Package plot draws figures and writes them as SVG, PNG or PDF. A figure is a
// list of shapes and labels, so that all three formats show the same thing.
//
// It stands in for gonum/plot, whose fonts and tables would slow the start of
// every command: see docs/report.md.
package plot

import (
	"io"
	"strconv"
	"strings"
	"unicode"
)

// A Point is in a figure's points, from its top left, or in a panel's own units.
type Point struct{ X, Y float64 }

// A Colour is 0xRRGGBB.
type Colour uint32

func (c Colour) rgb() (r, g, b int) { return int(c >> 16), int(c >> 8 & 255), int(c & 255) }

// The colours of text and axes.
const (
	Ink  Colour = 0x222222
	Grey Colour = 0x666666
)

// A Pen says how a shape is drawn.
type Pen struct {
	Colour Colour
	Width  float64 // of a line or a dot; 0 fills the shape
	Clear  float64 // transparency, from 0 to 1
	Dashed bool
	Dot    bool // its key is a dot
}

// An Anchor is the share of a label that lies before its position.
type Anchor float64

// The anchors.
const (
	Start  Anchor = 0
	Middle Anchor = 0.5
	End    Anchor = 1
)

// A Label is one line of text, placed by its baseline.
type Label struct {
	At      Point
	Text    string
	Size    float64
	Anchor  Anchor
	Colour  Colour
	Upwards bool
}

// A shape is lines, filled polygons or, where a path is one point, dots.
type shape struct {
	pen   Pen
	paths [][]Point
}

// A Figure is measured in points, 72 to the inch. Its labels lie over its shapes.
type Figure struct {
	Title         string // for readers that cannot see it
	Width, Height float64
	Rough         bool // SVG may round to half a point, which makes it smaller

	shapes []shape
	labels []Label
}

// Draw adds paths as one shape.
func (f *Figure) Draw(pen Pen, paths ...[]Point) {
	if len(paths) > 0 {
		f.shapes = append(f.shapes, shape{pen, paths})
	}
}

// Write adds a label.
func (f *Figure) Write(l Label) {
	if l.Text = legible(l.Text); l.Text != "" {
		f.labels = append(f.labels, l)
	}
}

// Box returns the corners of a rectangle.
func Box(x0, y0, x1, y1 float64) []Point { return []Point{{x0, y0}, {x1, y0}, {x1, y1}, {x0, y1}} }

// A Format is a kind of file.
type Format struct {
	MediaType string
	Write     func(*Figure, io.Writer) error
}

// FormatOf returns the format "svg", "png" or "pdf".
func FormatOf(name string) (f Format, ok bool) {
	switch name {
	case "svg":
		return Format{"image/svg+xml", func(f *Figure, w io.Writer) error {
			_, err := io.WriteString(w, f.SVG())
			return err
		}}, true
	case "png":
		return Format{"image/png", (*Figure).png}, true
	case "pdf":
		return Format{"application/pdf", (*Figure).pdf}, true
	}
	return Format{}, false
}

// legible spells out what is invisible, could reorder a line, or is not XML.
func legible(text string) string {
	return spell(text, unicode.IsGraphic)
}

// spell writes as an escape, such as \u202e, each rune that cannot be shown.
func spell(text string, shown func(rune) bool) string {
	var b strings.Builder
	for _, r := range text {
		if shown(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return b.String()
}

// TextWidth estimates a label's width, since SVG leaves the font to its viewer.
func TextWidth(text string, size float64) float64 {
	var ems float64
	for _, r := range text {
		switch {
		case strings.ContainsRune(" .,:;'()[]ijlftr-", r):
			ems += 0.3
		case r > 0x2e7f:
			ems++
		case unicode.IsUpper(r) || r == 'm' || r == 'w' || r == '%':
			ems += 0.78
		default:
			ems += 0.56
		}
	}
	return ems * size
}

// Shorten cuts the middle out of a text that is too wide. The end stays, because
// that is where the elements of an array differ.
func Shorten(text string, size, width float64) string {
	text = legible(text)
	runes := []rune(text)
	for keep := min(len(runes)/2, int(width)); keep > 0 && TextWidth(text, size) > width; keep-- {
		text = string(runes[:keep]) + "…" + string(runes[len(runes)-keep:])
	}
	return text
}
