package data

import (
	"archive/zip"
	"bytes"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
)

func TestTablesAsPeopleSaveThem(t *testing.T) {
	var cases []readCase
	for _, text := range []string{
		"g,x,n\nb,1.5,1200\na,NA,3\nb,-0.25,4\n",
		"g\tx\tn\nb\t1.5\t1200\na\t\t3\nb\t-0.25\t4",
		"g;x;n\nb;1,5;1200\na;;3\nb;-0,25;4\n",
		"g;x;n\nb;1,5;1.200,0\na;#N/A;3\nb;−0,25;4\n",
		"sep=;\ng;x;n\nb;1.5;1 200\na;.;3\nb;-0.25;4\n",
		"g,x,n\nb,1.5,\"1,200\"\na,n/a,3\nb,-.25,4\n",
		"g , x , n,\n b , 1.5, \"1200\",\na,,3,\nb,-2.5E-1,+4,\n",
		"Survey, spring 2020\n\ng,x,n\nb,1.5,1200\n\n,,\na,,3\nb,-0.25,4\n\nSource: field notes\n",
		"Survey;;\nYear;2020\n;;\ng;x;n\nb;1,5;1200\na;;3\nb;-0,25;4\nCounted by hand: twice;;\n",
		"# from the 5\" logger\ng,x,n\nb,1.5,1200\n# a gap, here\na,,3\nb,-0.25,4\n",
		`"","g","x","n"` + "\n\"1\",\"b\",1.5,1200\n\"2\",\"a\",NA,3\n\"3\",\"b\",-0.25,4\n", // write.csv
		`"g" "x" "n"` + "\n\"1\" \"b\" 1.5 1200\n\"5\" \"a\" NA 3\n\"7\" \"b\" -0.25 4\n",    // write.table
		"g\tx\tn\n1\tb\t1.5\t1200\n2\ta\tNA\t3\n3\tb\t-0.25\t4\n",
		"  g      x     n\n  b    1.5  1200 \n  a     NA     3\n  b  -0.25     4\n",
	} {
		cases = append(cases, readCase{text, "g[3]=2 1 2{a|b}; x[3]=1.5 NaN -0.25; n[3]=1200 3 4"})
	}
	checkReads(t, cases)
}

func TestColumns(t *testing.T) {
	checkReads(t, []readCase{
		{"x\n1,5\n2,25\n", "x[2]=1.5 2.25"},
		{"My data, raw\nx\n1\n\"\"\n3\n\n", "x[3]=1 NaN 3"},
		{"town\nNew York\nSan Jose\n", "town[2]=1 2{New York|San Jose}"},
		{"x;y\n1,234;2,5\n", "x[1]=1.234; y[1]=2.5"},
		{"x;y\n1,234;2\n", "x[1]=1.234; y[1]=2"},
		{"x,y\n1.234,2\n", "x[1]=1.234; y[1]=2"},
		{"a,b,c\nTRUE,F,F\nfalse,T,M\n", "a[2]=1 0; b[2]=0 1; c[2]=1 2{F|M}"},
		{"gene,site\nAA,e\u0301\nAa,\u00e9\n", "gene[2]=1 2{AA|Aa}; site[2]=1 1{é}"},
		{"plot,y\nB2,1\n10,2\nA1,3\n", "plot[3]=3 1 2{10|A1|B2}; y[3]=1 2 3"},
		{"plot name,y (kg)\nB2,1\nA1,2\n10,3\n", "plot.name[3]=3 2 1{10|A1|B2}; y..kg.[3]=1 2 3"},
		{"site,2019,2020\na,7,5\n", "site[1]=1{a}; X2019[1]=7; X2020[1]=5"},
		{"a b,a.b\n1,2\n", "a.b[1]=2"},
		{"x,y\n1,<0.1\n2,3\n3,4\n", "x[3]=1 2 3; y[3]=NaN NaN NaN!"},
		{"x,y,y\n1,2,3\n", "x[1]=1; y[1]=NaN!"},
	})
	checkFaults(t, []readCase{
		{"é,y\né,2\né,two\né,4\n", `f:3:3: y holds "two", which is not a number`},
		{"x,y\n1,oops\n2,3\n", `f:2:3: y holds "oops"`},
		{"x,y\n1,2\n3,4\n,not measured\n", `f:4:2: y holds "not measured"`},
		{"x,y\ncm,kg\n1,2\n3,4\n", `f:2:1: x holds "cm"`},
		{"x,y\n\"1,234\",2\n", `f:2:1: "1,234" in x could be 1234 or 1.234`},
		{"x;y\n1.234;2\n", `f:2:1: "1.234" in x could be 1.234 or 1234`},
		{"x;y\n1,5;2\n1.234;2\n", `f:3:1: "1.234" in x could be`},
		{"x;y\n1,5;2\n2.5;2\n", "f:3:1: x mixes decimal points and commas"},
		{"x,y\n1,5,2\n2,5,3\n3,4\n", "f:2:5: this row has 3 cells, but the header has 2"},
		{"x,y\n1,5,2\n2,5,3\n", "f:2:5: this row has 3 cells, but the header has 2"},
		{"x,y,z\n1,2,3\n4,5\n6,7,8\n", "f:3:3: this row has 2 cells, but the header has 3"},
		{"x,y\n1,\"2\n3,4\n", "f:2:1: this row has a quotation mark"},
		{"x\n1\n\n3\n", "f:4:1: the blank row above this one could be a missing value of x"},
		{"1,2,3\n4,5,6\n", "f:1:1: the table has no header"},
		{"x,y\n", "f:1:1: found no data"},
		{"g,y\na,1\nb,2\nTotal,3\n", `f:4:1: the last row, "Total", looks like a summary`},
		{"g,y\nnorth,1\nNorth.,2\n", `f:3:1: g holds both "north" and "North."`},
		{"g,y\nZ\xfcrich,1\n", "f:2:1: g holds \"Z\uFFFDrich\", which is not UTF-8"},
	})
}

func TestLevelsNameACellOfText(t *testing.T) {
	set, err := Read("f", []byte("y,g\n1,\n2,north\n"))
	if err != nil {
		t.Fatal(err)
	}
	if got := set[1].NotNumeric.Error(); !strings.HasPrefix(got, `f:3:3: g holds "north"`) {
		t.Errorf("got %s", got)
	}
}

// workbook writes each table to a sheet, from cell B2, with its numbers shown rounded.
func workbook(t testing.TB, edit func(*excelize.File) error, tables ...[][]any) string {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	book := excelize.NewFile()
	rounded, err := book.NewStyle(&excelize.Style{NumFmt: 1})
	must(err)
	for i, rows := range tables {
		name := "Sheet" + string(rune('1'+i))
		_, err := book.NewSheet(name)
		must(err)
		must(book.SetColStyle(name, "B:E", rounded))
		for r, row := range rows {
			must(book.SetSheetRow(name, "B"+string(rune('2'+r)), &row))
		}
	}
	if edit != nil {
		must(edit(book))
	}
	buffer, err := book.WriteToBuffer()
	must(err)
	return buffer.String()
}

func TestWorkbook(t *testing.T) {
	table := [][]any{{"A title"}, {}, {"g", "x", "on"}, {"b", 1.234, true}, {}, {"a", nil, false}, {"b", "0.1"}}
	const want = "g[3]=2 1 2{a|b}; x[3]=1.234 NaN 0.1; on[3]=1 0 NaN"
	hide := func(book *excelize.File) error { return book.SetSheetVisible("Sheet2", false) }
	checkReads(t, []readCase{
		{workbook(t, nil, table), want},
		{workbook(t, nil, table, [][]any{{"Just a note"}}, [][]any{{"N"}, {3}}), want + "; N[1]=3"},
		{workbook(t, nil, [][]any{{"x", "y"}, {1.234, "1,5"}}), "x[1]=1.234; y[1]=1.5"},
		{workbook(t, hide, table, [][]any{{"x"}, {3}}), want},
	})

	var bomb bytes.Buffer
	archive := zip.NewWriter(&bomb)
	if _, err := archive.CreateRaw(&zip.FileHeader{Name: "xl/worksheets/sheet1.xml", Method: zip.Deflate, UncompressedSize64: 1 << 40}); err != nil {
		t.Fatal(err)
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	formula := func(book *excelize.File) error { return book.SetCellFormula("Sheet1", "C7", "C5*2") }
	checkFaults(t, []readCase{
		{workbook(t, nil, [][]any{{"x"}, {1}, {"#DIV/0!"}, {2}}), `f:Sheet1!B4: x holds "#DIV/0!"`},
		{workbook(t, nil, [][]any{{"x"}, {1.234}, {"1,5"}}), "f:Sheet1!B4: x mixes decimal points and commas"},
		{workbook(t, nil, table, [][]any{{"x"}, {3}}), "f:Sheet2!B2: x is given twice with different values, here and at f:Sheet1!C4"},
		{workbook(t, nil, [][]any{{"x", "y"}, {"1.200", "1,5"}}), `f:Sheet1!B3: "1.200" in x could be 1.2 or 1200`},
		{workbook(t, formula, table), "f:Sheet1!C7: the formula in this cell has no saved result"},
		{workbook(t, nil), "f: the file holds no data"},
		{bomb.String(), "f: cannot be read as an xlsx workbook: unzip size exceeds"},
	})
}
