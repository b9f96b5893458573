package data

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/mixwell/mixwell/shared/source"
)

// readWorkbook reads the table of each visible sheet. Sheets of notes are passed over.
func readWorkbook(file string, raw []byte) (c contents, fault *source.Error) {
	damaged := func(cause any) *source.Error {
		return source.Errorf(source.Pos{File: file}, "cannot be read as an xlsx workbook: %v", cause).Hintf("save the table as .xlsx or CSV")
	}
	defer func() {
		if cause := recover(); cause != nil { // excelize trusts the indices in a damaged file
			fault = damaged(cause)
		}
	}()
	// With equal limits nothing is unzipped to a temporary file.
	book, err := excelize.OpenReader(bytes.NewReader(raw),
		excelize.Options{RawCellValue: true, UnzipSizeLimit: MaxFileSize, UnzipXMLSizeLimit: MaxFileSize})
	if err != nil {
		return c, damaged(err)
	}
	defer book.Close()
	names := book.GetSheetList()
	if len(names) == 0 {
		return c, damaged("it has no sheets")
	}
	in, uncomputed := &input{file: file}, uncomputedCells(book)
	for _, name := range names {
		if visible, err := book.GetSheetVisible(name); err != nil || !visible {
			continue
		}
		s := newWorksheet(in, book, name)
		if err := readSheet(book, name, s); err != nil {
			return c, damaged(err)
		}
		if in.values > MaxValues {
			return c, tooManyValues(sheetCell(file, name, 1, 1))
		}
		if fault := checkComputed(book, file, name, uncomputed); fault != nil {
			return c, fault
		}
		if len(s.rows) == 0 {
			continue
		}
		set, fault := s.arrays()
		hasNumbers := slices.ContainsFunc(s.rows, func(row sheetRow) bool { return slices.ContainsFunc(row.cells, isNumber) })
		if fault != nil && (hasNumbers || len(names) == 1) {
			return c, fault
		}
		c.add(set...)
	}
	return c, nil
}

func newWorksheet(in *input, book *excelize.File, name string) *sheet {
	return &sheet{
		input: in, usualMark: point,
		at: func(row sheetRow, column int) errorAt { return sheetCell(in.file, name, row.place, column+1) },
		stored: func(row sheetRow, column int) bool {
			cell, _ := excelize.CoordinatesToCellName(column+1, row.place)
			kind, err := book.GetCellType(name, cell)
			return err == nil && (kind == excelize.CellTypeUnset || kind == excelize.CellTypeNumber)
		},
	}
}

// readSheet stops early once the limit on values is passed.
func readSheet(book *excelize.File, name string, s *sheet) error {
	rows, err := book.Rows(name)
	if err != nil {
		return err
	}
	defer rows.Close()
	afterBlank := false
	for number := 1; s.values <= MaxValues && rows.Next(); number++ {
		if number > excelize.TotalRows {
			return excelize.ErrMaxRows
		}
		cells, err := rows.Columns(excelize.Options{RawCellValue: true})
		if err != nil {
			return err
		}
		row := sheetRow{cells: trimCells(cells, noSeparator), place: number, afterBlank: afterBlank}
		s.values += len(cells)
		if afterBlank = filled(cells) == 0; !afterBlank {
			s.rows = append(s.rows, row)
		}
	}
	return rows.Error()
}

// sheetCell names a place as a spreadsheet's formulas do: data.xlsx:Sheet1!B3.
func sheetCell(file, sheet string, row, column int) errorAt {
	return func(format string, args ...any) *source.Error {
		letters, _ := excelize.ColumnNumberToName(column)
		return source.Errorf(source.Pos{File: fmt.Sprintf("%s:%s!%s%d", file, sheet, letters, row)}, format, args...)
	}
}

var emptyFormula = pattern(`<c r="([A-Z]+\d+)"([^>]*)><f[^<]*</f>(?:<v ?/>|<v></v>)?</c>`)

// uncomputedCells returns, for each sheet that has one, a formula that a script wrote and no
// spreadsheet has worked out. Read as they are, such cells would pass for missing values.
func uncomputedCells(book *excelize.File) []string {
	var cells []string
	for path, content := range book.Pkg.Range {
		name, _ := path.(string)
		xml, _ := content.([]byte)
		if !strings.HasPrefix(name, "xl/worksheets/") || !bytes.Contains(xml, []byte("</f>")) {
			continue
		}
		for _, match := range emptyFormula().FindAllSubmatch(xml, -1) {
			// A formula may well give empty text.
			if !bytes.Contains(match[2], []byte(`t="str"`)) || bytes.HasSuffix(match[0], []byte("</f></c>")) {
				cells = append(cells, string(match[1]))
				break
			}
		}
	}
	slices.Sort(cells)
	return cells
}

func checkComputed(book *excelize.File, file, sheet string, cells []string) *source.Error {
	for _, name := range cells {
		formula, _ := book.GetCellFormula(sheet, name)
		value, _ := book.GetCellValue(sheet, name)
		if column, row, err := excelize.CellNameToCoordinates(name); err == nil && formula != "" && value == "" {
			return sheetCell(file, sheet, row, column)("the formula in this cell has no saved result").
				Hintf("open the workbook in a spreadsheet program and save it")
		}
	}
	return nil
}
