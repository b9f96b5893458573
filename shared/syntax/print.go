package syntax

import (
	"math"
	"strconv"
	"strings"
)

// A parsed tree keeps its brackets as Paren nodes, so printing adds none.

func (e *Number) String() string { return sprint(e) }
func (e *Ref) String() string    { return sprint(e) }
func (e *Call) String() string   { return sprint(e) }
func (e *Unary) String() string  { return sprint(e) }
func (e *Binary) String() string { return sprint(e) }
func (e *Paren) String() string  { return sprint(e) }
func (e *Range) String() string  { return sprint(e) }

func sprint(e Expr) string {
	var b strings.Builder
	write(&b, e)
	return b.String()
}

func write(b *strings.Builder, e Expr) {
	switch e := e.(type) {
	case *Number:
		format := byte('g')
		if size := math.Abs(e.Value); 1 <= size && size < 1e15 {
			format = 'f'
		}
		b.WriteString(strconv.FormatFloat(e.Value, format, -1, 64))
	case *Ref:
		b.WriteString(e.Name)
		if e.Subscripts != nil {
			writeList(b, "[", e.Subscripts, ",", "]")
		}
	case *Call:
		b.WriteString(e.Name)
		writeList(b, "(", e.Args, ", ", ")")
	case *Unary:
		b.WriteString(e.Op)
		write(b, e.X)
	case *Binary:
		op := e.Op
		if op != "^" {
			op = " " + op + " "
		}
		writeList(b, "", []Expr{e.X, e.Y}, op, "")
	case *Paren:
		writeList(b, "(", []Expr{e.X}, "", ")")
	case *Range:
		writeList(b, "", []Expr{e.From, e.To}, ":", "")
	}
}

func writeList(b *strings.Builder, open string, items []Expr, between, closer string) {
	b.WriteString(open)
	for i, item := range items {
		if i > 0 {
			b.WriteString(between)
		}
		write(b, item)
	}
	b.WriteString(closer)
}
