package plot

import (
	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"golang.org/x/image/font/sfnt"
)

// typeface is the font of PNG and PDF. It has Helvetica's widths, and covers
// Latin, Greek and Cyrillic.
type typeface struct{ *sfnt.Font }

func loadTypeface() (typeface, error) {
	f, err := sfnt.Parse(liberationsansregular.TTF)
	return typeface{f}, err
}

// spell replaces what the font lacks, so that two names never look the same.
func (t typeface) spell(text string) string {
	var buffer sfnt.Buffer
	return spell(text, func(r rune) bool {
		glyph, err := t.GlyphIndex(&buffer, r)
		return err == nil && glyph != 0
	})
}
