package plot

import (
	"io"

	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"codeberg.org/go-pdf/fpdf"
)

// pdf writes one page of the figure's own size, with its font embedded.
func (f *Figure) pdf(w io.Writer) error {
	letters, err := loadTypeface()
	if err != nil {
		return err
	}
	d := fpdf.NewCustom(&fpdf.InitType{UnitStr: "pt", Size: fpdf.SizeType{Wd: f.Width, Ht: f.Height}})
	d.SetTitle(letters.spell(f.Title), true)
	d.AddUTF8FontFromBytes("LiberationSans", "", liberationsansregular.TTF)
	d.AddPage()
	d.SetLineCapStyle("round")
	d.SetLineJoinStyle("round")
	for _, s := range f.shapes {
		trace(d, s)
	}
	d.SetAlpha(1, "Normal")
	for _, l := range f.labels {
		text := letters.spell(l.Text)
		d.SetFont("LiberationSans", "", l.Size)
		d.SetTextColor(l.Colour.rgb())
		d.TransformBegin()
		if l.Upwards {
			d.TransformRotate(90, l.At.X, l.At.Y)
		}
		d.Text(l.At.X-float64(l.Anchor)*d.GetStringWidth(text), l.At.Y, text)
		d.TransformEnd()
	}
	return d.Output(w)
}

func trace(d *fpdf.Fpdf, s shape) {
	d.SetAlpha(1-s.pen.Clear, "Normal")
	d.SetDrawColor(s.pen.Colour.rgb())
	d.SetFillColor(s.pen.Colour.rgb())
	d.SetLineWidth(s.pen.Width)
	var dashes []float64
	if s.pen.Dashed {
		dashes = []float64{dash}
	}
	d.SetDashPattern(dashes, 0)
	for _, path := range s.paths {
		d.MoveTo(path[0].X, path[0].Y)
		for _, p := range path[min(1, len(path)-1):] { // a dot is a line of no length
			d.LineTo(p.X, p.Y)
		}
	}
	if s.pen.Width == 0 {
		d.DrawPath("F")
	} else {
		d.DrawPath("D")
	}
}
