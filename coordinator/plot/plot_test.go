package plot

import (
	"bytes"
	"encoding/xml"
	"errors"
	"image/png"
	"io"
	"math"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTicks(t *testing.T) {
	for _, tc := range []struct {
		axis Axis
		most int
		want string
	}{
		{Axis{Low: -0.03, High: 1.04}, 6, "0 0.2 0.4 0.6 0.8 1.0"},
		{Axis{Low: -12, High: 31}, 5, "−10 0 10 20 30"},
		{Axis{High: 2, Whole: true}, 8, "0 1 2"},
		{Axis{High: 3e6}, 3, "0 1e6 2e6 3e6"},
		{Axis{Low: 1e-9, High: 2.1e-9}, 3, "1.0e−9 1.5e−9 2.0e−9"},
		{Axis{Low: 1e9 - 1.2e-3, High: 1e9 + 1.2e-3}, 3, "999999999.999 1000000000.000 1000000000.001"},
	} {
		var got []string
		for _, tick := range tc.axis.ticks(tc.most) {
			got = append(got, tick.text)
		}
		if strings.Join(got, " ") != tc.want {
			t.Errorf("the ticks of %+v are %q, want %s", tc.axis, got, tc.want)
		}
	}
}

func TestAnyRangeStaysOnTheFigure(t *testing.T) {
	ends := []float64{0, 5e-324, 1e-300, 1, 1 + 0x1p-52, 1e300, math.MaxFloat64, -math.MaxFloat64, math.Inf(1), math.NaN()}
	for _, low := range ends {
		for _, high := range ends {
			axis := Axis{Low: low, High: high}.Padded(0.02)
			p := New(Frame{Width: 300, Height: 200, X: axis, Y: axis})
			p.Lines(Pen{Width: 1}, []Point{{p.X.Low, low}, {p.X.High, high}})
			p.Fill(Pen{}, Box(low, low, high, high))
			for _, s := range p.shapes {
				for _, at := range slices.Concat(s.paths...) {
					if !(at.X >= 0 && at.X <= 300 && at.Y >= 0 && at.Y <= 200) {
						t.Fatalf("from %g to %g, a point is at %v", low, high, at)
					}
				}
			}
		}
	}
}

func TestLinesAreCutAtThePanelsEdgesAndAtGaps(t *testing.T) {
	p := &Panel{Figure: new(Figure), X: Axis{High: 8}, Y: Axis{High: 8}, Right: 8, Bottom: 8}
	p.Lines(Pen{Width: 1}, []Point{{0, 4}, {2, 12}, {3, 12}, {5, -4}, {6, math.NaN()}, {7, 1}, {8, 2}})
	want := [][]Point{{{0, 4}, {1, 0}}, {{3.5, 0}, {4.5, 8}}, {{7, 7}, {8, 6}}}
	if diff := cmp.Diff(want, p.shapes[0].paths); diff != "" {
		t.Error(diff)
	}
}

// specimen has a red square, a half-clear blue line and a green dot.
func specimen(text string) *Figure {
	f := &Figure{Title: text, Width: 400, Height: 100}
	f.Draw(Pen{Colour: 0xff0000}, Box(10, 10, 30, 30))
	f.Draw(Pen{Colour: 0x0000ff, Width: 6, Clear: 0.5}, []Point{{40, 20}, {80, 20}})
	f.Draw(Pen{Colour: 0x00ff00, Width: 8}, []Point{{100, 20}})
	f.Write(Label{At: Point{10, 80}, Text: text, Size: 10})
	return f
}

func file(t *testing.T, f *Figure, format string) *bytes.Buffer {
	var b bytes.Buffer
	writer, _ := FormatOf(format)
	if err := writer.Write(f, &b); err != nil {
		t.Fatal(err)
	}
	return &b
}

const markup = `</text><script>'&amp;" ) Tj \ θ`

func TestTextStaysTextInSVG(t *testing.T) {
	var elements, texts []string
	for decoder := xml.NewDecoder(file(t, specimen(markup+"\x00\u202e\uffff"), "svg")); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			elements = append(elements, token.Name.Local)
		case xml.CharData:
			texts = append(texts, string(token))
		}
	}
	if got := strings.Join(elements, " "); got != "svg title path path path path g text" {
		t.Errorf("the elements are %s", got)
	}
	if want := markup + `\x00\u202e\uffff`; !slices.Equal(texts, []string{want, want}) {
		t.Errorf("the texts are %q", texts)
	}
}

func checkSpecimen(t *testing.T, picture io.Reader, scale int) {
	t.Helper()
	image, err := png.Decode(picture)
	if err != nil {
		t.Fatal(err)
	}
	for x, want := range map[int][3]int{5: {255, 255, 255}, 20: {255, 0, 0}, 60: {127, 127, 255}, 100: {0, 255, 0}} {
		r, g, b, _ := image.At(x*scale, 20*scale).RGBA()
		for i, got := range []uint32{r, g, b} {
			if d := int(got>>8) - want[i]; d < -1 || d > 1 {
				t.Errorf("at %d the colour is %d %d %d, want %v", x, r>>8, g>>8, b>>8, want)
			}
		}
	}
}

func TestPNG(t *testing.T) { checkSpecimen(t, file(t, specimen(markup), "png"), pngScale) }

func TestPDFAsPopplerReadsIt(t *testing.T) {
	poppler := func(name string, args ...string) []byte {
		if _, err := exec.LookPath(name); err != nil {
			t.Skip(name, "is not installed")
		}
		cmd := exec.Command(name, args...)
		cmd.Stdin = file(t, specimen(markup+" 变😀"), "pdf")
		out, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		return out
	}
	checkSpecimen(t, bytes.NewReader(poppler("pdftoppm", "-png", "-r", "144", "-")), 2)
	if got := strings.TrimSpace(string(poppler("pdftotext", "-", "-"))); got != markup+` \u53d8\U0001f600` {
		t.Errorf("the text is %q", got)
	}
}

func TestShortenKeepsBothEnds(t *testing.T) {
	got := Shorten("alpha"+strings.Repeat("x", 1e5)+"[12,3]", 10, 100)
	if !strings.HasPrefix(got, "alpha") || !strings.HasSuffix(got, "[12,3]") || TextWidth(got, 10) > 100 {
		t.Errorf("got %q", got)
	}
}
