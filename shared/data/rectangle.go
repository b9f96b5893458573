package data

import (
	"strings"
	"unicode"

	"github.com/mixwell/mixwell/shared/source"
)

// rectangleColumn matches a heading of a WinBUGS table, such as y[] or x[,2], and what may follow it.
var rectangleColumn = pattern(`^(\pL[\pL\pN\pM._]*[ \t]*\[[ \t\d,]*\])([\s\pZ#\pL]|$)`)

// readRectangle reads a WinBUGS table from its first heading, and returns the offset after its END.
func readRectangle(in *input, offset int) (Set, int, *source.Error) {
	var header []string
	var offsets []int // of the headings, and then of the cells
	for {
		match := rectangleColumn().FindStringSubmatch(in.text[offset:])
		if match == nil {
			break
		}
		if len(header) == MaxArrays {
			return nil, offset, tooManyArrays(in.at(offset))
		}
		header, offsets = append(header, match[1]), append(offsets, offset)
		offset = skipBlank(in.text, offset+len(match[1]))
	}
	width := len(header)
	if width == 0 || offset < len(in.text) && !strings.Contains(in.text[offsets[width-1]:offset], "\n") {
		return nil, offset, in.errorf(offset, "expected a heading such as y[] or x[,1]")
	}
	var texts []string
	rowStart := 0 // the cell that begins the current row
	for offset < len(in.text) {
		end := len(in.text)
		if n := strings.IndexFunc(in.text[offset:], func(r rune) bool { return unicode.IsSpace(r) || r == '#' }); n >= 0 {
			end = offset + n
		}
		text := in.text[offset:end]
		if strings.EqualFold(text, "END") {
			offset = end
			break
		}
		if !in.spend(1) {
			return nil, offset, tooManyValues(in.at(offset))
		}
		texts, offsets = append(texts, text), append(offsets, offset)
		offset = skipBlank(in.text, end)
		// A row may wrap, but one that ends inside a line has lost or gained a value.
		endsLine := offset == len(in.text) || strings.Contains(in.text[end:offset], "\n")
		if len(texts)%width == 0 {
			if !endsLine && width > 1 && !strings.HasPrefix(in.text[offset:], "END") {
				break
			}
			rowStart = len(texts)
		}
	}
	if rowStart < len(texts) {
		return nil, offset, unevenRow(in, offsets[width+rowStart], width)
	}
	t := table{input: in, header: header, usualMark: point}
	for ; len(texts) > 0; texts = texts[width:] {
		t.rows = append(t.rows, texts[:width])
	}
	t.at = func(row, column int) errorAt { return in.at(offsets[(row+1)*width+column]) }
	set, err := t.arrays()
	return set, offset, err
}

func unevenRow(in *input, offset, width int) *source.Error {
	line, _, _ := strings.Cut(in.text[offset:lineEnd(in.text, offset)], "#")
	n := 0
	for range strings.FieldsSeq(line) {
		n++
	}
	return in.errorf(offset, "this line has %s, but the header has %s", count(n, "value"), count(width, "column")).
		Hintf("write NA for each missing value, and END after the last row")
}
