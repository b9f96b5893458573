package data

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/shared/syntax"
)

// table is a header and the rows under it, from a file of any format.
type table struct {
	*input
	header []string
	rows   [][]string                    // a short row ends in empty cells
	at     func(row, column int) errorAt // the header is row -1
	// usualMark is the decimal mark of such files, taken when no cell shows one.
	usualMark marks
	// stored reports whether a cell is a number and not text. It is slow, and nil for a text file.
	stored func(row, column int) bool
	proved *marks // by any cell, once that is needed
}

func cell(row []string, column int) string {
	if column < len(row) {
		return row[column]
	}
	return ""
}

// heading is a column of a table and the part of an array that it gives.
type heading struct {
	column int
	pos    source.Pos
	at     []int // the subscripts after the first
}

var subscripted = pattern(`^(.+?)\s*\[([\s\d,]*)\]$`)

// arrays gives a vector for each column, except that x[,1], x[,2] ... make one array.
func (t *table) arrays() (Set, *source.Error) {
	if t.verbatim != nil {
		return t.columns(), nil
	}
	var names []string
	headings := map[string][]heading{}
	exact := map[string]bool{}
	for _, title := range t.header {
		exact[title] = true
	}
	for column, title := range t.header {
		var name string
		h := heading{column: column, pos: t.at(-1, column)("").Pos}
		if match := subscripted().FindStringSubmatch(title); match != nil && syntax.IsName(match[1]) && !isDigits(match[2]) {
			var ok bool
			name = match[1]
			if h.at, ok = columnSubscripts(match[2]); !ok {
				return nil, t.at(-1, column)("cannot read the heading %s", quote(title)).
					Hintf("the first subscript is empty and the others count from 1, as in y[] or x[,2]")
			}
		} else if name = makeName(title); title == "" || name != title && exact[name] {
			continue
		}
		if headings[name] == nil {
			names = append(names, name)
		}
		headings[name] = append(headings[name], h)
	}
	set := Set{}
	for _, name := range names {
		a, err := t.array(name, headings[name])
		if err != nil {
			return nil, err
		}
		set = append(set, a)
	}
	return set, nil
}

func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

func columnSubscripts(text string) (at []int, ok bool) {
	parts := strings.SplitN(text, ",", MaxNesting)
	for _, part := range parts[1:] {
		i, err := strconv.Atoi(strings.TrimSpace(part))
		if err != nil || i < 1 {
			return nil, false
		}
		at = append(at, i)
	}
	return at, strings.TrimSpace(parts[0]) == ""
}

// makeName spells a heading as R's read.csv does: "body mass" as body.mass, and "2020" as X2020.
func makeName(title string) string {
	name := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || r == '_' {
			return r
		}
		return '.'
	}, strings.Clone(title))
	if !syntax.IsName(name) && !strings.HasPrefix(title, ".") {
		return "X" + name
	}
	return name
}

func (t *table) array(name string, headings []heading) (*Array, *source.Error) {
	at := func(format string, args ...any) *source.Error {
		return t.at(-1, headings[0].column)(format, args...)
	}
	if err := t.countArray(at); err != nil {
		return nil, err
	}
	dims := append([]int{len(t.rows)}, headings[0].at...)
	for _, h := range headings {
		if len(h.at) != len(dims)-1 {
			return nil, t.at(-1, h.column)("the headings of %s have different numbers of subscripts", name)
		}
		for d, i := range h.at {
			dims[d+1] = max(dims[d+1], i)
		}
	}
	if !t.spend(math.Max(tableSize(dims)-float64(len(headings)*len(t.rows)), 0)) {
		return nil, tooManyValues(at)
	}
	a := &Array{Name: strings.Clone(name), Dims: dims, Pos: headings[0].pos}
	width := int(product(dims[1:]))
	if len(dims) > 1 {
		a.Given = make([]bool, width)
	}
	var twice *source.Error
	columns := map[int]int{} // of the table, by column of the array
	c := cells{name: name, mark: t.mark, texts: make([]string, len(t.rows)*width)}
	for _, h := range headings {
		k := offsetOf(h.at, dims[1:])
		if first, ok := columns[k]; ok {
			if twice == nil && slices.ContainsFunc(t.rows, func(row []string) bool { return cell(row, first) != cell(row, h.column) }) {
				twice = t.at(-1, h.column)("columns %d and %d are both called %s", first+1, h.column+1, quote(t.header[first])).
					Hintf("rename one of them")
			}
			continue
		}
		if columns[k] = h.column; a.Given != nil {
			a.Given[k] = true
		}
		for i, row := range t.rows {
			c.texts[i*width+k] = cell(row, h.column)
		}
	}
	c.at = func(i int) errorAt { return t.at(i/width, columns[i%width]) }
	if t.stored != nil {
		c.stored = func(i int) bool { return t.provedMarks()&comma == 0 || t.stored(i/width, columns[i%width]) }
	}
	if c.fill(a); twice != nil {
		a.spoil(twice)
	}
	return a, nil
}

// mark is the decimal mark of an ambiguous cell, going by the whole table.
func (t *table) mark(text string) marks {
	if proved := t.provedMarks(); proved != 0 {
		return proved
	}
	if strings.Contains(text, ",") == (t.usualMark == comma) {
		return t.usualMark
	}
	return 0
}

func (t *table) provedMarks() marks {
	if t.proved == nil {
		t.proved = new(marks)
		for _, row := range t.rows {
			for _, text := range row {
				*t.proved |= readNumber(text).proof()
			}
		}
	}
	return *t.proved
}
