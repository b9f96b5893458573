package data

import (
	"cmp"
	"strings"

	"github.com/mixwell/mixwell/shared/source"
)

// A Table is the columns of a CSV file, each named by its heading as it was
// written. A heading may be empty, or repeat another.
type Table struct {
	Columns []*Array
	at      func(row, column int) errorAt
}

// ReadTable reads a CSV file as Read does, but makes no names of its headings.
// The error is a source.Errors.
func ReadTable(file string, raw []byte) (*Table, error) {
	if fault := refuseBinary(file, raw); fault != nil {
		return nil, source.Errors{fault}
	}
	text, err := Text(file, raw)
	if err != nil {
		return nil, err
	}
	in := newInput(file, text)
	in.verbatim = new(Table)
	if _, fault := readCSV(in); fault != nil {
		return nil, source.Errors{fault}
	}
	return in.verbatim, nil
}

// Errorf returns an error at a cell. Rows count from 0, and the header is row -1.
func (t *Table) Errorf(row, column int, format string, args ...any) *source.Error {
	return t.at(row, column)(format, args...)
}

func (t *table) columns() Set {
	t.verbatim.at = t.at
	texts, plain := make([]string, len(t.rows)), t.plainColumns()
	for column, title := range t.header {
		a := &Array{Name: strings.Clone(title), Dims: []int{len(texts)}, Values: plain[column]}
		if t.verbatim.Columns = append(t.verbatim.Columns, a); a.Values != nil {
			continue
		}
		for i, row := range t.rows {
			texts[i] = cell(row, column)
		}
		at := func(i int) errorAt { return t.at(i, column) }
		cells{name: cmp.Or(title, "a column with no heading"), texts: texts, mark: t.mark, at: at}.fill(a)
	}
	return t.verbatim.Columns
}

// plainColumns reads the columns of numbers as programs write them, and gives nil
// for the rest. It goes row by row, as the text lies in memory, which is twice as fast.
func (t *table) plainColumns() [][]float64 {
	columns, pointed := make([][]float64, len(t.header)), make([]bool, len(t.header))
	for c := range columns {
		columns[c] = make([]float64, len(t.rows))
	}
	for i, row := range t.rows {
		for c, values := range columns {
			if values == nil {
				continue
			}
			var ok bool
			if values[i], ok = plainNumber(cell(row, c)); !ok {
				columns[c] = nil
			} else if !pointed[c] {
				pointed[c] = readNumber(row[c]).proof() == point
			}
		}
	}
	for c := range columns {
		if !pointed[c] { // 1.234 could then be 1234
			columns[c] = nil
		}
	}
	return columns
}
