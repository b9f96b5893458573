package data

import (
	"bytes"
	"slices"
	"strings"

	"github.com/mixwell/mixwell/shared/source"
)

// Read reads a data file, telling its format by its content. The error is a source.Errors.
func Read(file string, raw []byte) (Set, error) {
	c, err := read(file, raw)
	if err != nil {
		return nil, err
	}
	if c.chains != nil && len(c.sets) > 1 {
		return nil, source.Errors{c.chains("the file holds %d sets of values, but data are one set", len(c.sets)).
			Hintf("give initial values with --inits; save a table as CSV, or with one array for each column")}
	}
	return Merge(c.sets...)
}

// ReadInits reads initial values: one set, or one for each chain. It drops the
// state of JAGS's random number generator. The error is a source.Errors.
func ReadInits(file string, raw []byte) ([]Set, error) {
	c, err := read(file, raw)
	if err != nil {
		return nil, err
	}
	var errs source.Errors
	for i, set := range c.sets {
		set, twice := merge(slices.DeleteFunc(set, func(a *Array) bool { return strings.HasPrefix(a.Name, ".RNG.") }))
		c.sets[i], errs = set, append(errs, twice...)
	}
	if err := errs.Err(); err != nil {
		return nil, err
	}
	return c.sets, nil
}

// contents is what a file holds.
type contents struct {
	sets   []Set
	chains errorAt // set if they are the members of one list, and so alternatives
}

// add puts arrays into the last set.
func (c *contents) add(arrays ...*Array) {
	if len(c.sets) == 0 {
		c.sets = []Set{nil}
	}
	last := &c.sets[len(c.sets)-1]
	*last = append(*last, arrays...)
}

func read(file string, raw []byte) (contents, error) {
	if err := checkSize(file, raw); err != nil {
		return contents{}, err
	}
	var c contents
	var fault *source.Error
	if bytes.HasPrefix(raw, []byte("PK\x03\x04")) {
		c, fault = readWorkbook(file, raw)
	} else if fault = refuseBinary(file, raw); fault == nil {
		text, err := Text(file, raw)
		if err != nil {
			return c, err
		}
		c, fault = readText(newInput(file, text))
	}
	if fault == nil && len(c.sets) == 0 {
		fault = noData(file)
	}
	if fault != nil {
		return c, source.Errors{fault}
	}
	return c, nil
}

func noData(file string) *source.Error {
	return source.Errorf(source.Pos{File: file}, "the file holds no data")
}

// refuseBinary names the formats that people are likely to try and that are not read.
func refuseBinary(file string, raw []byte) *source.Error {
	for _, format := range []struct{ magic, name, fix string }{
		{"\xd0\xcf\x11\xe0", "an old Excel workbook, or one with a password", "save it as .xlsx or CSV, without a password"},
		{"\x1f\x8b", "compressed, or an .RData or .rds file", "unpack it, or load it in R and save the values with dump()"},
		{"CDOo", "a WinBUGS .odc document", "open it in WinBUGS and save it as plain text"},
	} {
		if bytes.HasPrefix(raw, []byte(format.magic)) {
			return source.Errorf(source.Pos{File: file}, "the file is %s", format.name).Hintf("%s", format.fix)
		}
	}
	return nil
}

var (
	jsonStart  = pattern(`^((//.*|/\*(?s:.*?)\*/)\s*)*(\{|\[\s*[-\d{\["\]])`)
	modelStart = pattern(`^model\s*\{`)
	// A list or a WinBUGS table may have a title.
	listLine = pattern(`(?m)^[^#\n(,;"]*\b(list|structure|data\.frame) *\(\s*(#.*\s*)*(\)|[\pL."'` + "`" + `][^\s=(),]*\s*[=(])`)
	// A heading with nothing but more headings on its line.
	rectangleLine = pattern(`(?m)^[ \t]*(\pL[\pL\pN\pM._]*[ \t]*\[[ \t]*(,[ \t\d]*)*\][ \t\pZ]*)+(#.*)?$`)
)

func readText(in *input) (contents, *source.Error) {
	const reach = 1 << 13
	first := scanR(in.text, 0)
	second := scanR(in.text, first.end)
	top := in.text[first.offset:min(first.offset+reach, len(in.text))]
	switch {
	case first.kind == rEnd:
		return contents{}, nil
	case strings.Contains(top, "\x00"):
		return contents{}, source.Errorf(source.Pos{File: in.file}, "the file is not text").Hintf("save it as UTF-8 text, or as .xlsx")
	case jsonStart().MatchString(top):
		return readJSON(in)
	case strings.HasPrefix(top, "```"):
		return contents{}, in.errorf(first.offset, "the data are inside a Markdown code block").Hintf("remove the lines with ```")
	case modelStart().MatchString(top):
		return contents{}, in.errorf(first.offset, "this is a model, where data were expected").
			Hintf("keep the model, the data and the initial values in separate files")
	case (second.is("<-") || second.is("=")) && !excelHint().MatchString(in.text), listLine().MatchString(top), rectangleLine().MatchString(top):
		return readR(in)
	}
	set, err := readCSV(in)
	return contents{sets: []Set{set}}, err
}
