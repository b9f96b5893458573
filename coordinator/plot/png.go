package plot

import (
	"io"
	"math"

	"git.sr.ht/~sbinet/gg"
	"golang.org/x/image/font"
	"golang.org/x/image/font/opentype"
)

// pngScale is the pixels in a point: 360 to the inch.
const pngScale = 5

// strokePoints is how much of a line is drawn at once: the rasteriser takes time with
// the square of the edges that cross a row.
const strokePoints = 32

func (f *Figure) png(w io.Writer) error {
	letters, err := loadTypeface()
	if err != nil {
		return err
	}
	c := gg.NewContext(int(f.Width*pngScale), int(f.Height*pngScale))
	c.SetRGB(1, 1, 1)
	c.Clear()
	for _, s := range f.shapes {
		paint(c, s)
	}
	faces := map[float64]font.Face{}
	for _, l := range f.labels {
		if faces[l.Size] == nil {
			if faces[l.Size], err = opentype.NewFace(letters.Font, &opentype.FaceOptions{Size: l.Size, DPI: 72 * pngScale}); err != nil {
				return err
			}
		}
		x, y := l.At.X*pngScale, l.At.Y*pngScale
		c.Push()
		c.SetFontFace(faces[l.Size])
		c.SetRGB255(l.Colour.rgb())
		if l.Upwards {
			c.RotateAbout(-math.Pi/2, x, y)
		}
		c.DrawStringAnchored(letters.spell(l.Text), x, y, float64(l.Anchor), 0)
		c.Pop()
	}
	return c.EncodePNG(w)
}

func paint(c *gg.Context, s shape) {
	r, g, b := s.pen.Colour.rgb()
	c.SetRGBA255(r, g, b, int(255*(1-s.pen.Clear)))
	c.SetLineWidth(s.pen.Width * pngScale)
	if c.SetDash(); s.pen.Dashed {
		c.SetDash(dash * pngScale)
	}
	for _, path := range s.paths {
		if len(path) == 1 {
			c.DrawCircle(path[0].X*pngScale, path[0].Y*pngScale, s.pen.Width*pngScale/2)
		}
	}
	c.Fill()
	for _, path := range s.paths {
		c.NewSubPath()
		for i, p := range path {
			c.LineTo(p.X*pngScale, p.Y*pngScale)
			if s.pen.Width > 0 && i%strokePoints == strokePoints-1 {
				c.Stroke()
				c.MoveTo(p.X*pngScale, p.Y*pngScale)
			}
		}
	}
	if s.pen.Width == 0 {
		c.Fill()
	} else {
		c.Stroke()
	}
}
