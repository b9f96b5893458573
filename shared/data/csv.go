package data

import (
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/mixwell/mixwell/shared/source"
)

// noSeparator leaves each line one cell.
const noSeparator = '\x1f'

// excelHint is the first line by which Excel is told the separator.
var excelHint = pattern(`^"?sep=([,;|\t])"?[,;\t]*\n`)

func readCSV(in *input) (Set, *source.Error) {
	start := tableStart(in.text)
	separator := findSeparator(in.text[start:])
	if hint := excelHint().FindStringSubmatch(in.text); hint != nil {
		separator = rune(hint[1][0])
	}
	s := &sheet{input: in, strict: true, usualMark: point}
	if separator == ';' {
		s.usualMark = comma
	}
	s.at = (&csvLocator{input: in, separator: separator}).cell
	r, afterBlank := newCSVReader(in.text[start:], separator), false
	for {
		offset := start + int(r.InputOffset())
		place := len(in.text) - len(strings.TrimLeft(in.text[offset:], "\n"))
		// The reader takes a whole line at once, so its cells are counted first.
		if line := in.text[place:lineEnd(in.text, place)]; len(line) > MaxArrays && strings.Count(line, string(separator)) >= MaxArrays {
			return nil, tooManyArrays(in.at(place))
		}
		record, err := r.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, in.errorf(place, "this row has a quotation mark that is out of place or never closed").
				Hintf(`put the whole cell in quotes, and write a quotation mark inside it twice: "5"" pipe"`)
		}
		if !in.spend(float64(len(record))) {
			return nil, tooManyValues(in.at(place))
		}
		record = trimCells(record, separator)
		quoted := in.text[place] == '"'
		row := sheetRow{record, place, afterBlank || place > offset, quoted || separator == '\t'}
		if len(record) == 1 && record[0] == "" && quoted { // how pandas writes a missing value in a lone column
			record[0] = "NA"
		}
		if afterBlank = filled(record) == 0; !afterBlank && !isComment(in.text[place:]) {
			s.rows = append(s.rows, row)
		}
	}
	if len(s.rows) == 0 {
		return nil, noData(in.file)
	}
	return s.arrays()
}

// isComment leaves out a heading "#" and spreadsheet errors such as #N/A.
func isComment(line string) bool {
	return strings.HasPrefix(line, "# ") || strings.HasPrefix(line, "##")
}

// tableStart passes over the lines at the top that need not be valid CSV.
func tableStart(text string) int {
	start := len(excelHint().FindString(text))
	for start < len(text) && (isComment(text[start:]) || text[start] == '\n') {
		start = min(lineEnd(text, start)+1, len(text))
	}
	return start
}

func newCSVReader(text string, separator rune) *csv.Reader {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.FieldsPerRecord = separator, -1
	r.TrimLeadingSpace = separator != '\t' // it would take an empty cell for space
	return r
}

func trimCells(record []string, separator rune) []string {
	for i, text := range record {
		record[i] = strings.TrimSpace(text)
	}
	if separator == ' ' && len(record) > 1 && record[len(record)-1] == "" {
		return record[:len(record)-1]
	}
	return record
}

// csvLocator finds a cell by reading its row again, which saves keeping the place of every cell.
type csvLocator struct {
	*input
	separator rune
	// The row last read.
	reader       *csv.Reader
	place, width int
}

func (l *csvLocator) cell(row sheetRow, column int) errorAt {
	if l.reader == nil || l.place != row.place {
		l.place, l.reader = row.place, newCSVReader(l.text[row.place:], l.separator)
		record, _ := l.reader.Read() // it was read once without fault
		l.width = len(record)
	}
	offset := row.place
	if 0 <= column && column < l.width {
		line, col := l.reader.FieldPos(column)
		for ; line > 1; line-- {
			offset = lineEnd(l.text, offset) + 1
		}
		offset = min(offset+col-1, len(l.text))
	}
	return l.at(offset)
}

// findSeparator returns the one that splits the most rows into the same number of cells.
func findSeparator(text string) rune {
	best, most := rune(noSeparator), 0
	for _, separator := range "\t;|, " {
		if n := evenRows(text, separator); n > most {
			best, most = separator, n
		}
	}
	return best
}

// evenRows counts the rows of the commonest width above one, near the top of text.
// It is 0 if what looks like a separator is more likely part of a lone column's values.
func evenRows(text string, separator rune) int {
	const sampleBytes = 1 << 20
	r := newCSVReader(text[:min(len(text), sampleBytes)], separator)
	rowsOfWidth, rows := map[int]int{}, 0
	splitsValues, splitsProse := true, true
	for range sampleRows {
		record, err := r.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if record = trimCells(record, separator); err != nil || filled(record) == 0 {
			continue
		}
		rows++
		if len(record) > 1 {
			rowsOfWidth[len(record)]++
			splitsValues = splitsValues && isNumber(strings.Join(record, string(separator)))
			splitsProse = splitsProse && !slices.ContainsFunc(record, isNumber)
		}
	}
	most := 0
	for _, n := range rowsOfWidth {
		most = max(most, n)
	}
	// A title with a comma or a space in it does not make a table of what follows.
	if splitsValues || separator == ' ' && (splitsProse || 2*most <= rows) || most == 1 && rows > 2 {
		return 0
	}
	return most
}
