package plot

import (
	"fmt"
	"html"
	"math"
	"strconv"
)

// SVG returns the figure as a document that can also stand inside a page: it has
// no ids, styles, scripts or links.
func (f *Figure) SVG() string {
	w := svgWriter{b: make([]byte, 0, 4096), grain: 1}
	if f.Rough {
		w.grain = 5
	}
	w.b = fmt.Appendf(w.b, `<svg xmlns='http://www.w3.org/2000/svg' width='%[1]gpt' height='%[2]gpt' viewBox='0 0 %[1]g %[2]g' role='img' `+
		`font-family='Helvetica,Arial,Liberation Sans,sans-serif' stroke-linecap='round' stroke-linejoin='round'>`+
		`<title>%[3]s</title><path fill='#fff' d='M0 0H%[1]gV%[2]gH0z'/>`, f.Width, f.Height, html.EscapeString(legible(f.Title)))
	for _, s := range f.shapes {
		w.shape(s)
	}
	for i, l := range f.labels {
		if i == 0 || l.Size != f.labels[i-1].Size || l.Anchor != f.labels[i-1].Anchor || l.Colour != f.labels[i-1].Colour {
			if i > 0 {
				w.text("</g>")
			}
			w.text("<g font-size='").number(l.Size).text("' fill='").colour(l.Colour)
			w.text("' text-anchor='").text([]string{"start", "middle", "end"}[int(2*l.Anchor)]).text("'>")
		}
		w.label(l)
	}
	if len(f.labels) > 0 {
		w.text("</g>")
	}
	return string(w.text("</svg>").b)
}

type svgWriter struct {
	b     []byte
	grain int // coordinates are multiples of so many tenths
}

func (w *svgWriter) text(s string) *svgWriter {
	w.b = append(w.b, s...)
	return w
}

func (w *svgWriter) number(x float64) *svgWriter {
	w.b = strconv.AppendFloat(w.b, x, 'g', 3, 64)
	return w
}

func (w *svgWriter) colour(c Colour) *svgWriter {
	w.text("#")
	for shift := 20; shift >= 0; shift -= 4 {
		w.b = append(w.b, "0123456789abcdef"[c>>shift&15])
	}
	return w
}

func (w *svgWriter) round(x float64) int { return int(math.Round(x*10/float64(w.grain))) * w.grain }

func (w *svgWriter) tenths(n int) *svgWriter {
	if n < 0 {
		w.b, n = append(w.b, '-'), -n
	}
	if w.b = strconv.AppendInt(w.b, int64(n/10), 10); n%10 != 0 {
		w.b = append(w.b, '.', byte('0'+n%10))
	}
	return w
}

func (w *svgWriter) shape(s shape) {
	if s.pen.Width == 0 {
		w.text("<path fill='").colour(s.pen.Colour)
	} else {
		w.text("<path fill='none' stroke='").colour(s.pen.Colour).text("' stroke-width='").number(s.pen.Width)
	}
	if s.pen.Clear > 0 {
		w.text("' opacity='").number(1 - s.pen.Clear)
	}
	if s.pen.Dashed {
		w.text("' stroke-dasharray='").number(dash)
	}
	w.text("' d='")
	// Steps are shorter than positions and repeat more often, so they compress better.
	var x, y int
	for _, path := range s.paths {
		for i, p := range path {
			dx, dy := w.round(p.X)-x, w.round(p.Y)-y
			x, y = x+dx, y+dy
			switch {
			case i == 0:
				w.text("m").tenths(dx).text(" ").tenths(dy)
			case dx == 0:
				w.text("v").tenths(dy)
			case dy == 0:
				w.text("h").tenths(dx)
			default:
				w.text("l").tenths(dx).text(" ").tenths(dy)
			}
		}
		if len(path) == 1 {
			w.text("h0")
		}
	}
	w.text("'/>")
}

// dash is the length of a dash and of the gap after it.
const dash = 3

func (w *svgWriter) label(l Label) {
	x, y := w.round(l.At.X), w.round(l.At.Y)
	w.text("<text ")
	if l.Upwards {
		x, y = -y, x
		w.text("transform='rotate(-90)' ")
	}
	w.text("x='").tenths(x).text("' y='").tenths(y).text("'>").text(html.EscapeString(l.Text)).text("</text>")
}
