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
	texts := make([]string, len(t.rows))
	for column, title := range t.header {
		for i, row := range t.rows {
			texts[i] = cell(row, column)
		}
		a := &Array{Name: strings.Clone(title), Dims: []int{len(texts)}}
		at := func(i int) errorAt { return t.at(i, column) }
		cells{name: cmp.Or(title, "a column with no heading"), texts: texts, mark: t.mark, at: at}.fill(a)
		t.verbatim.Columns = append(t.verbatim.Columns, a)
	}
	return t.verbatim.Columns
}
