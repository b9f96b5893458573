package data

// This file finds the table in a sheet of cells that a person has laid out.

import (
	"slices"
	"strings"

	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/shared/syntax"
)

// sampleRows is how far down a sheet we look to learn its layout.
const sampleRows = 200

// sheet is the rows of a CSV file or a worksheet that are not blank.
type sheet struct {
	*input
	rows []sheetRow
	at   func(row sheetRow, column int) errorAt
	// strict is set if rows are written out in full, so that a short one is a fault.
	strict    bool
	usualMark marks
	stored    func(row sheetRow, column int) bool // as in table
}

type sheetRow struct {
	cells      []string
	place      int  // what at needs to find the row
	afterBlank bool // a blank row stands above it
	mayBeNamed bool // its first cell is not the start of a value that a separator has split
}

func filled(cells []string) int {
	n := 0
	for _, text := range cells {
		if text != "" {
			n++
		}
	}
	return n
}

// used is the number of cells up to the last that is not empty.
func used(cells []string) int {
	n := len(cells)
	for n > 0 && cells[n-1] == "" {
		n--
	}
	return n
}

func isNumber(text string) bool { return readNumber(text).with != 0 }

func isWord(text string) bool { return !isMissing(text) && !isNumber(text) }

// columnKinds says which columns mostly hold numbers, and how many columns are in use.
func columnKinds(rows []sheetRow) (numeric []bool, width int) {
	var numbers, words, counts []int
	inBody := false // words above the first number are titles and headings
	for _, row := range rows {
		counts = append(counts, filled(row.cells))
		inBody = inBody || slices.ContainsFunc(row.cells, isNumber)
		for c, text := range row.cells {
			if c == len(numbers) {
				numbers, words = append(numbers, 0), append(words, 0)
			}
			if isNumber(text) {
				numbers[c]++
			} else if !isMissing(text) && inBody {
				words[c]++
			}
		}
	}
	for c := range numbers {
		numeric = append(numeric, numbers[c] > 0 && numbers[c] >= words[c])
	}
	return numeric, slices.Max(counts)
}

// findHeader returns the row that names the columns. Titles above it fill
// fewer cells, look less like names, or have a blank row under them.
func (s *sheet) findHeader() (header int, numeric []bool, err *source.Error) {
	sample := s.rows[:min(len(s.rows), sampleRows)]
	numeric, width := columnKinds(sample)
	hasNumbers := slices.Contains(numeric, true)
	header, best := -1, 0
	for i, row := range sample {
		var names, numbers, words int // the last two in numeric columns
		for c, text := range row.cells {
			if isWord(text) && (syntax.IsName(text) || subscripted().MatchString(text)) {
				names++
			}
			if numeric[c] && isNumber(text) {
				numbers++
			} else if numeric[c] && isWord(text) {
				words++
			}
		}
		score := filled(row.cells)
		wide := 2*score > width || score > 0 && row.cells[0] == "" && score == width-1 // row names have no heading
		// The data begin here, unless this is a line such as "Year, 2020" above a wider table.
		if numbers > 0 && words == 0 && (score == width || header >= 0 && filled(sample[header].cells) == width) {
			if header < 0 && names > 0 && countsUp(row) {
				return i, numeric, nil
			}
			if header < 0 {
				return 0, nil, s.at(row, 0)("the table has no header").Hintf("add a first row that names the columns, with no # before it")
			}
			break
		}
		if !wide || hasNumbers && words == 0 {
			continue
		}
		if hasNumbers { // otherwise the rows of data may look like names too
			score += names
		}
		if score > best || score == best && hasNumbers && row.afterBlank {
			header, best = i, score
		}
	}
	return max(header, 0), numeric, nil
}

// countsUp reports whether the numbers in a row are headings such as 2019, 2020 or 1, 2, 3.
func countsUp(row sheetRow) bool {
	var numbers []float64
	for _, text := range row.cells {
		if isNumber(text) {
			if !isDigits(text) {
				return false
			}
			numbers = append(numbers, readNumber(text).point)
		}
	}
	n := len(numbers)
	years := 1000 <= numbers[0] && numbers[n-1] < 2200
	return slices.IsSorted(numbers) && (years || n > 1 && numbers[0] == 1 && numbers[n-1] == float64(n))
}

func (s *sheet) arrays() (Set, *source.Error) {
	first, numeric, err := s.findHeader()
	if err != nil {
		return nil, err
	}
	header, body := s.rows[first], s.rows[first+1:]
	body = body[:len(body)-footnotes(header, body, numeric)]
	if len(body) == 0 {
		return nil, s.at(header, 0)("found no data under what looks like a header").
			Hintf("a data file is JSON, R's dump or dput, a WinBUGS list or table, CSV or xlsx")
	}
	names, shift := header.cells, 0
	if s.strict && hasRowNames(names, body) {
		names, shift = append([]string{""}, names...), 1
	}
	t := table{input: s.input, header: names, usualMark: s.usualMark, rows: make([][]string, len(body))}
	for i, row := range body {
		if err := s.checkRow(names, row); err != nil {
			return nil, err
		}
		if !s.spend(float64(max(len(names)-len(row.cells), 0))) {
			return nil, tooManyValues(s.at(row, 0))
		}
		t.rows[i] = row.cells
	}
	if err := s.checkTotal(body); err != nil {
		return nil, err
	}
	t.at = func(row, column int) errorAt {
		if row < 0 {
			return s.at(header, column-shift)
		}
		return s.at(body[row], column)
	}
	if s.stored != nil {
		t.stored = func(row, column int) bool { return s.stored(body[row], column) }
	}
	set, err := t.arrays()
	if gap := slices.IndexFunc(body[1:], func(row sheetRow) bool { return row.afterBlank }); err == nil && gap >= 0 && isOneColumn(names, body) {
		set[0].spoil(s.at(body[gap+1], 0)("the blank row above this one could be a missing value of %s, or just a gap", set[0].Name).
			Hintf("write NA in it, or remove it"))
	}
	return set, err
}

func isOneColumn(names []string, body []sheetRow) bool {
	return filled(names) == 1 && !slices.ContainsFunc(body, func(row sheetRow) bool { return filled(row.cells) > 1 })
}

// footnotes counts the rows at the bottom that are a lone piece of text at the left and cannot be data.
func footnotes(header sheetRow, body []sheetRow, numeric []bool) int {
	notes := 0
	for i, row := range slices.Backward(body) {
		column := used(row.cells) - 1
		if filled(row.cells) != 1 || !isWord(row.cells[column]) || filled(header.cells[:min(column, len(header.cells))]) > 0 {
			break
		}
		text := row.cells[column]
		prose := strings.Contains(text, " ") && !inNumber[text[0]]
		wide := filled(header.cells) > 1
		if text == "END" || text[0] == '#' && prose || row.afterBlank && (wide || prose) && i > 0 ||
			wide && prose && (column < len(numeric) && numeric[column] || len(row.cells) < used(header.cells) || strings.Contains(text, ":")) {
			notes = len(body) - i
		}
	}
	return notes
}

// hasRowNames reports whether each row opens with a name that has no heading, as R's write.table has it.
func hasRowNames(names []string, body []sheetRow) bool {
	seen := map[string]bool{}
	for _, row := range body {
		name := row.cells[0]
		if len(row.cells) != len(names)+1 || seen[name] || !row.mayBeNamed {
			return false
		}
		seen[name] = true
	}
	// A delimiter at the end of every row adds a cell too.
	return slices.ContainsFunc(body, func(row sheetRow) bool { return row.cells[len(names)] != "" })
}

func (s *sheet) checkRow(names []string, row sheetRow) *source.Error {
	switch n := len(row.cells); {
	case !s.strict:
	case n < used(names):
		return s.at(row, n-1)("this row has %s, but the header has %d", count(n, "cell"), used(names)).
			Hintf("write NA for each missing value")
	case used(row.cells) > len(names):
		return s.at(row, len(names))("this row has %s, but the header has %d", count(used(row.cells), "cell"), len(names)).
			Hintf("put quotes round a value that has the separator in it, such as a number with a comma")
	}
	return nil
}

// checkTotal refuses a last row that sums the others up: it would pass for one more observation.
func (s *sheet) checkTotal(body []sheetRow) *source.Error {
	last := body[len(body)-1]
	column := slices.IndexFunc(last.cells, isWord)
	if column < 0 {
		return nil
	}
	label := last.cells[column]
	summaries := []string{"total", "totals", "grand total", "sum", "mean", "average", "summe", "gesamt"}
	if !slices.Contains(summaries, strings.ToLower(strings.TrimSuffix(label, ":"))) ||
		slices.ContainsFunc(body[:len(body)-1], func(row sheetRow) bool { return cell(row.cells, column) == label }) {
		return nil
	}
	return s.at(last, column)("the last row, %s, looks like a summary of the others", quote(label)).
		Hintf("remove it, or rename it if it is data")
}
