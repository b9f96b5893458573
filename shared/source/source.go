// Package source locates faults in the text that a user gave: a model, a data
// file or an option. Every error of this package means bad input.
package source

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Pos is a place in a file. Lines and columns count from 1, columns in
// characters. A zero Line stands for the file as a whole.
type Pos struct {
	File      string
	Line, Col int
}

func (p Pos) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Col)
}

// Error says where something is wrong, what, and how to mend it.
type Error struct {
	Pos     Pos
	Message string
	Hint    string // the likely fix, if one is known
	Excerpt string // the line at Pos, if it is known
}

// Errorf returns an error at pos.
func Errorf(pos Pos, format string, args ...any) *Error {
	return &Error{Pos: pos, Message: fmt.Sprintf(format, args...)}
}

// Hintf sets the likely fix and returns e.
func (e *Error) Hintf(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

func (e *Error) Error() string {
	var b strings.Builder
	if where := e.Pos.String(); where != "" {
		b.WriteString(where + ": ")
	}
	b.WriteString(e.Message)
	if e.Excerpt != "" {
		line, caret := pointAt(e.Excerpt, e.Pos.Col)
		fmt.Fprintf(&b, "\n    %s\n    %s^", line, strings.Repeat(" ", caret))
	}
	if e.Hint != "" {
		b.WriteString("\n  hint: " + e.Hint)
	}
	return b.String()
}

// pointAt cuts line down to the neighbourhood of col, without control
// characters, and says where in the result col lies.
func pointAt(line string, col int) (shown string, caret int) {
	const reach = 80
	runes := []rune(line)
	at := min(max(col-1, 0), len(runes))
	from, to := max(at-reach, 0), min(at+reach, len(runes))
	for i, r := range runes[from:to] {
		if r < ' ' || 0x7f <= r && r < 0xa0 {
			runes[from+i] = ' '
		}
	}
	return string(runes[from:to]), at - from
}

// Errors is every fault found in one input.
type Errors []*Error

func (list Errors) Error() string {
	texts := make([]string, len(list))
	for i, e := range list {
		texts[i] = e.Error()
	}
	return strings.Join(texts, "\n")
}

// Err returns the list in the order of its positions, or nil if it is empty.
func (list Errors) Err() error {
	if len(list) == 0 {
		return nil
	}
	slices.SortStableFunc(list, func(a, b *Error) int {
		return cmp.Or(cmp.Compare(a.Pos.File, b.Pos.File), a.Pos.Line-b.Pos.Line, a.Pos.Col-b.Pos.Col)
	})
	return list
}

// Quote gives each error in the named file its line of text.
func (list Errors) Quote(file, text string) {
	if len(list) == 0 {
		return
	}
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n")
	for _, e := range list {
		if e.Pos.File == file && 0 < e.Pos.Line && e.Pos.Line <= len(lines) {
			e.Excerpt = lines[e.Pos.Line-1]
		}
	}
}
