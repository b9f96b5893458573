package plot

import "github.com/mixwell/mixwell/shared/special"

// The sizes of text.
const (
	SmallText = 9
	PlainText = 10
	TitleText = 11.5
)

// A Panel is a part of a figure with units of its own. What is drawn on it is
// cut off at its top and bottom.
type Panel struct {
	*Figure
	X, Y                     Axis
	Left, Top, Right, Bottom float64
	keyed                    float64 // where the next key begins
}

// A Frame is the size of a figure and what surrounds its panel.
type Frame struct {
	Title         string
	Width, Height float64
	X, Y          Axis
	Indent        float64 // room at the left, for labels of the caller's own
}

const keyLine = 31 // the baseline of the keys, below the title

// New returns the panel of a new figure, with its title and axes drawn.
func New(frame Frame) *Panel {
	f := &Figure{Title: frame.Title, Width: frame.Width, Height: frame.Height}
	p := &Panel{Figure: f, X: frame.X.usable(), Y: frame.Y.usable(), Top: keyLine + 8, Right: f.Width - 14, Bottom: f.Height - 36}
	yTicks := p.Y.ticks(int((p.Bottom - p.Top) / 18))
	p.Left = max(46, 26+widest(yTicks), frame.Indent)
	var xTicks []tick
	for most := int((p.Right - p.Left) / 38); most >= 2; most-- {
		if xTicks = p.X.ticks(most); float64(len(xTicks))*(widest(xTicks)+16) <= p.Right-p.Left {
			break
		}
	}
	p.keyed = 46
	f.Write(Label{At: Point{p.keyed, 16}, Text: Shorten(frame.Title, TitleText, p.Right-p.keyed), Size: TitleText, Colour: Ink})

	const gap, length = 2, 3.5
	var lines [][]Point
	if !p.X.Bare {
		lines = append(lines, []Point{{p.Left, p.Bottom + gap}, {p.Right, p.Bottom + gap}})
	}
	if !p.Y.Bare {
		lines = append(lines, []Point{{p.Left - gap, p.Top}, {p.Left - gap, p.Bottom}})
	}
	for _, t := range xTicks {
		x := p.At(Point{X: t.value}).X
		lines = append(lines, []Point{{x, p.Bottom + gap}, {x, p.Bottom + gap + length}})
		x = min(x, f.Width-TextWidth(t.text, SmallText)/2-1)
		f.Write(Label{At: Point{x, p.Bottom + 16}, Text: t.text, Size: SmallText, Anchor: Middle, Colour: Ink})
	}
	for _, t := range yTicks {
		y := p.At(Point{Y: t.value}).Y
		lines = append(lines, []Point{{p.Left - gap, y}, {p.Left - gap - length, y}})
		f.Write(Label{At: Point{p.Left - 8, y + 3}, Text: t.text, Size: SmallText, Anchor: End, Colour: Ink})
	}
	f.Draw(Pen{Colour: Ink, Width: 0.6}, lines...)
	f.Write(Label{
		At: Point{(p.Left + p.Right) / 2, f.Height - 6}, Text: Shorten(p.X.Label, PlainText, p.Right-p.Left),
		Size: PlainText, Anchor: Middle, Colour: Ink,
	})
	f.Write(Label{
		At: Point{12, (p.Top + p.Bottom) / 2}, Text: Shorten(p.Y.Label, PlainText, p.Bottom-p.Top),
		Size: PlainText, Anchor: Middle, Colour: Ink, Upwards: true,
	})
	return p
}

// At returns where on the figure a point of the panel lies.
func (p *Panel) At(v Point) Point {
	return Point{p.Left + p.X.share(v.X)*(p.Right-p.Left), p.Bottom - p.Y.share(v.Y)*(p.Bottom-p.Top)}
}

// Key adds an entry to the line below the title: a sample of the pen, unless that
// is the zero Pen, and then the text.
func (p *Panel) Key(pen Pen, text string) {
	x, y := p.keyed, float64(keyLine-3)
	if x > p.Right-30 {
		return
	}
	switch {
	case pen == Pen{}:
	case pen.Width == 0:
		p.Draw(pen, Box(x, y-3.5, x+12, y+3.5))
		x += 15
	case pen.Dot:
		p.Draw(pen, []Point{{x + 2, y}})
		x += 7
	default:
		p.Draw(pen, []Point{{x, y}, {x + 12, y}})
		x += 16
	}
	text = Shorten(text, SmallText, p.Width-x)
	p.Write(Label{At: Point{x, keyLine}, Text: text, Size: SmallText, Colour: Grey})
	p.keyed = x + TextWidth(text, SmallText) + 10
}

// Lines draws paths. They break at points that are not finite.
func (p *Panel) Lines(pen Pen, paths ...[]Point) {
	var pieces [][]Point
	for _, path := range paths {
		points, begin := make([]Point, 0, len(path)), 0
		lift := func() {
			if len(points) > begin {
				pieces, begin = append(pieces, points[begin:]), len(points)
			}
		}
		var last Point
		for i, v := range path {
			at := p.At(v)
			switch {
			case !special.Finite(v.X) || !special.Finite(v.Y):
				lift()
			case i == 0 || !special.Finite(path[i-1].X) || !special.Finite(path[i-1].Y):
				if p.holds(at) {
					points = append(points, at)
				}
			case p.holds(last) || p.holds(at) || (last.Y < p.Top) != (at.Y < p.Top):
				if !p.holds(last) {
					points = append(points, p.towards(last, at))
				}
				if points = append(points, p.towards(at, last)); !p.holds(at) {
					lift()
				}
			}
			last = at
		}
		lift()
	}
	p.Draw(pen, pieces...)
}

func (p *Panel) holds(at Point) bool { return at.Y >= p.Top-1e-6 && at.Y <= p.Bottom+1e-6 }

// towards moves a point along the line to another until it is within the panel.
func (p *Panel) towards(from, to Point) Point {
	if p.holds(from) {
		return from
	}
	y := min(max(from.Y, p.Top), p.Bottom)
	return Point{from.X + (to.X-from.X)*(y-from.Y)/(to.Y-from.Y), y}
}

// Fill draws polygons, pressed inside the panel. It skips points that are NaN.
func (p *Panel) Fill(pen Pen, polygons ...[]Point) {
	var placed [][]Point
	for _, polygon := range polygons {
		points := make([]Point, 0, len(polygon))
		for _, v := range polygon {
			if at := p.At(v); special.Finite(at.X) && special.Finite(at.Y) {
				points = append(points, Point{min(max(at.X, p.Left), p.Right), min(max(at.Y, p.Top), p.Bottom)})
			}
		}
		if len(points) > 2 {
			placed = append(placed, points)
		}
	}
	p.Draw(pen, placed...)
}

// Dots draws the points that lie within the panel.
func (p *Panel) Dots(pen Pen, points ...Point) {
	var dots [][]Point
	for _, v := range points {
		if at := p.At(v); p.holds(at) && at.X >= p.Left && at.X <= p.Right {
			dots = append(dots, []Point{at})
		}
	}
	p.Draw(pen, dots...)
}

// Level draws a line across the panel.
func (p *Panel) Level(pen Pen, y float64) { p.Lines(pen, []Point{{p.X.Low, y}, {p.X.High, y}}) }

// Notice returns a figure that says why there is nothing to draw.
func Notice(title, why string, width, height float64) *Figure {
	p := New(Frame{Title: title, Width: width, Height: height, X: Axis{Bare: true}, Y: Axis{Bare: true}})
	p.Write(Label{At: Point{width / 2, height / 2}, Text: why, Size: PlainText, Anchor: Middle, Colour: Grey})
	return p.Figure
}
