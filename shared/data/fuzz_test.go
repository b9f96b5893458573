package data

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/mixwell/mixwell/shared/source"
)

// checkPromises holds any input to what the package promises of its results.
func checkPromises(t *testing.T, raw []byte) {
	sets, err := ReadInits("f", raw)
	if err == nil {
		var merged Set
		merged, err = Merge(sets...)
		sets = append(sets, merged)
	}
	if err != nil && (!errors.As(err, new(source.Errors)) || err.Error() == "") {
		t.Fatalf("the error is a %T: %v", err, err)
	}
	for _, set := range sets {
		for _, a := range set {
			if product(a.Dims) != float64(len(a.Values)) {
				t.Fatalf("%s has dimensions %v and %d values", a.Name, a.Dims, len(a.Values))
			}
			if a.Levels != nil && a.NotNumeric == nil {
				t.Fatalf("%s has levels, but passes for numbers", a.Name)
			}
			for _, v := range a.Values {
				if a.NotNumeric != nil && !math.IsNaN(v) && (v < 1 || v > float64(len(a.Levels))) {
					t.Fatalf("%s has %d levels and the value %v", a.Name, len(a.Levels), v)
				}
			}
		}
	}
}

func fuzzFrom(f *testing.F, seeds ...string) {
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(checkPromises)
}

func FuzzJSON(f *testing.F) {
	fuzzFrom(f, sameData[0], `[{"g": ["a", "\u00e9", null], "e": [[], []]}, {"x": -1e3, "t": true, "n": "NA"}]`)
}

func FuzzR(f *testing.F) {
	fuzzFrom(f, sameData[1], sameData[2], sameData[3],
		`f <- structure(1:2, levels = c("a", "b"), class = "factor"); m = matrix(rep(c("a", NA), 2), ncol = 2, byrow = T)`,
		`list(list(d = data.frame(x = as.integer(numeric(2)))), structure(list(array(0, 1:2)), .Names = "a"))`)
}

func FuzzTable(f *testing.F) {
	fuzzFrom(f, sameData[4], sameData[5], "list(N=1)\ny[,1]\n1\nEND\nlist()\ny[,2] g[]\n2 a\nEND",
		"Title\n\n\"\",g,x\n\"1\",\"a\nb\",\"1,234.5\"\n,,\n2,c,NA\n\nSource: here\n", "sep=;\nx\n1,5\n", "a b\n\"1\" 2 3\n")
}

// FuzzWorksheet varies the XML of a sheet, since changes to the zip itself would only fail its checksum.
func FuzzWorksheet(f *testing.F) {
	const path = "xl/worksheets/sheet1.xml"
	raw := workbook(f, nil, [][]any{{"g", "x"}, {"a", 1.5}, {"b", true}})
	book, err := zip.NewReader(strings.NewReader(raw), int64(len(raw)))
	if err != nil {
		f.Fatal(err)
	}
	f.Add([]byte(`<worksheet><sheetData><row r="1"><c r="A1" t="s"><v>0</v></c></row>` +
		`<row r="2"><c r="A2"><f>1+1</f><v>2</v></c><c r="B2" t="inlineStr"><is><t>a</t></is></c></row></sheetData></worksheet>`))
	f.Fuzz(func(t *testing.T, sheet []byte) {
		var out bytes.Buffer
		archive := zip.NewWriter(&out)
		var errs []error
		for _, file := range book.File {
			if file.Name != path {
				errs = append(errs, archive.Copy(file))
			}
		}
		w, err := archive.CreateHeader(&zip.FileHeader{Name: path})
		if err == nil {
			_, err = io.Copy(w, bytes.NewReader(sheet))
		}
		if err := errors.Join(append(errs, err, archive.Close())...); err != nil {
			t.Fatal(err)
		}
		checkPromises(t, out.Bytes())
	})
}
