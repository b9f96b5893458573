package data

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mixwell/mixwell/shared/source"
)

// Limits on one file.
const (
	MaxFileSize = 1 << 30    // bytes; for a workbook, also once unzipped
	MaxValues   = 50_000_000 // numbers and cells, with those that 1:n and rep() stand for
	MaxArrays   = 100_000    // named values or columns
	MaxNesting  = 32         // brackets inside one another, and dimensions of an array
)

// Text returns raw as valid UTF-8. It goes by a byte-order mark if there is
// one, and puts U+FFFD for bytes that are not text.
func Text(file string, raw []byte) (string, error) {
	if err := checkSize(file, raw); err != nil {
		return "", err
	}
	var decoded strings.Builder
	decoded.Grow(len(raw))
	if _, err := io.Copy(&decoded, transform.NewReader(bytes.NewReader(raw), unicode.BOMOverride(transform.Nop))); err != nil {
		return "", source.Errors{source.Errorf(source.Pos{File: file}, "cannot be read as text: %v", err)}
	}
	text := decoded.String()
	if !utf8.ValidString(text) { // many times faster than the repair
		text = strings.ToValidUTF8(text, "\uFFFD")
	}
	return text, nil
}

func checkSize(file string, raw []byte) error {
	if len(raw) > MaxFileSize {
		return source.Errors{source.Errorf(source.Pos{File: file}, "the file is larger than the limit of %d MiB", MaxFileSize>>20)}
	}
	return nil
}

// input is a file being read, with what it has used of the limits. Readers
// keep byte offsets and ask for a position only when they need one.
type input struct {
	file, text     string // lines end in \n
	values, arrays int
	verbatim       *Table // if set, it takes a table's columns as they are
	// The last position asked for, so that asking in order takes linear time.
	offset, line, col int
}

func newInput(file, text string) *input {
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	return &input{file: file, text: text, line: 1, col: 1}
}

func (in *input) pos(offset int) source.Pos {
	if offset < in.offset {
		back := in.text[offset:in.offset]
		if lines := strings.Count(back, "\n"); lines == 0 {
			in.offset, in.col = offset, in.col-utf8.RuneCountInString(back)
		} else {
			in.offset, in.line, in.col = strings.LastIndexByte(in.text[:offset], '\n')+1, in.line-lines, 1
		}
	}
	passed := in.text[in.offset:offset]
	if lines := strings.Count(passed, "\n"); lines > 0 {
		in.line, in.col = in.line+lines, 1
		passed = passed[strings.LastIndexByte(passed, '\n')+1:]
	}
	in.offset, in.col = offset, in.col+utf8.RuneCountInString(passed)
	return source.Pos{File: in.file, Line: in.line, Col: in.col}
}

// errorf returns an error at offset. It quotes the line unless that is long,
// since a data file may be one line of many megabytes.
func (in *input) errorf(offset int, format string, args ...any) *source.Error {
	const reach = 1000
	e := source.Errorf(in.pos(offset), format, args...)
	from, to := max(offset-reach, 0), min(offset+reach, len(in.text))
	if start := from + strings.LastIndexByte(in.text[from:offset], '\n') + 1; start > from || from == 0 {
		line, _, _ := strings.Cut(in.text[start:to], "\n")
		e.Excerpt = strings.Clone(strings.ToValidUTF8(line, ""))
	}
	return e
}

// errorAt makes an error at some place that its maker knows, in any format.
type errorAt func(format string, args ...any) *source.Error

func (in *input) at(offset int) errorAt {
	return func(format string, args ...any) *source.Error { return in.errorf(offset, format, args...) }
}

// spend counts n more values, before memory is taken for them, and reports whether they fit.
func (in *input) spend(n float64) bool {
	if !(n <= float64(MaxValues-in.values)) {
		return false
	}
	in.values += int(n)
	return true
}

func tooManyValues(at errorAt) *source.Error {
	return at("the file holds more than %d million values, which is the limit", MaxValues/1_000_000)
}

func (in *input) countArray(at errorAt) *source.Error {
	if in.arrays++; in.arrays > MaxArrays {
		return tooManyArrays(at)
	}
	return nil
}

func tooManyArrays(at errorAt) *source.Error {
	return at("the file holds more than %d variables or columns, which is the limit", MaxArrays)
}

func tooDeep(at errorAt) *source.Error {
	return at("brackets or dimensions go more than %d deep, which is the limit", MaxNesting)
}

// orHint gives e a hint unless it has one.
func orHint(e *source.Error, hint string) *source.Error {
	e.Hint = cmp.Or(e.Hint, hint)
	return e
}

// pattern compiles on first use, to keep the program's start quick.
func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

// quote shows a user's text in a message, cut short if it is long.
func quote(text string) string {
	if short := fmt.Sprintf("%.40s", text); short != text {
		text = short + "..."
	}
	return fmt.Sprintf("%q", text)
}

// count is "1 value" or "3 values".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
