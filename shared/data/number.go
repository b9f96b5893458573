package data

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// numberLength measures the run of characters at the start of s that could be a decimal number.
func numberLength(s string) int {
	for i := range len(s) {
		if !inNumber[s[i]] {
			return i
		}
	}
	return len(s)
}

var inNumber = func() (table [256]bool) {
	for _, c := range "0123456789+-.eE" {
		table[c] = true
	}
	return table
}()

// plainNumber reads a decimal number as programs write it, or an infinity.
func plainNumber(s string) (float64, bool) {
	switch s {
	case "Inf", "+Inf", "inf", "Infinity":
		return math.Inf(1), true
	case "-Inf", "-inf", "-Infinity":
		return math.Inf(-1), true
	}
	if s == "" || numberLength(s) < len(s) {
		return 0, false
	}
	v, err := strconv.ParseFloat(s, 64)
	return v, err == nil
}

// isMissing reports whether s stands for a missing value among numbers.
func isMissing(s string) bool {
	switch s {
	case "", "NA", "na", "NaN", "nan", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", ".":
		return true
	}
	return false
}

func logical(s string) (float64, bool) {
	switch s {
	case "TRUE", "True", "true", "T":
		return 1, true
	case "FALSE", "False", "false", "F":
		return 0, true
	}
	return 0, false
}

// marks is a set of decimal marks.
type marks uint8

const (
	point marks = 1 << iota
	comma
)

var (
	groupedPoint = pattern(`^[-+]?[1-9]\d{0,2}((,\d{3})+|( \d{3})+|('\d{3})+|(,\d\d)+,\d{3})(\.\d*)?$`)
	groupedComma = pattern(`^[-+]?[1-9]\d{0,2}((\.\d{3})+|( \d{3})+|('\d{3})+)(,\d*)?$`)
	typeset      = strings.NewReplacer("\u2212", "-", "\u00a0", " ", "\u202f", " ", "\u2009", " ", "\u2019", "'")
	ungroupPoint = strings.NewReplacer(",", "", " ", "", "'", "")
	ungroupComma = strings.NewReplacer(".", "", " ", "", "'", "", ",", ".")
)

// A reading is what a cell means with each decimal mark that it can be read with.
type reading struct {
	with         marks
	point, comma float64
}

// readNumber reads a number as people write it, perhaps with its thousands grouped.
func readNumber(s string) reading {
	var r reading
	if v, ok := plainNumber(s); ok {
		dot := strings.IndexByte(s, '.')
		if dot < 0 {
			return reading{point | comma, v, v}
		}
		r = reading{with: point, point: v}
		if dot != len(s)-4 {
			return r
		}
	} else {
		if s = typeset.Replace(s); s == "" || !inNumber[s[0]] && s[0] != ',' {
			return r
		}
		plain := s
		if strings.ContainsAny(s, ", '") && groupedPoint().MatchString(s) {
			plain = ungroupPoint.Replace(s)
		}
		if v, ok := plainNumber(plain); ok {
			r = reading{with: point, point: v}
		}
	}
	if strings.ContainsAny(s, ". '") {
		if !groupedComma().MatchString(s) {
			return r
		}
		s = ungroupComma.Replace(s)
	}
	if v, ok := plainNumber(strings.Replace(s, ",", ".", 1)); ok {
		r.with, r.comma = r.with|comma, v
	}
	return r
}

// proof is the decimal mark that the cell must have been written with, if there is just one.
func (r reading) proof() marks {
	if r.with == point|comma {
		return 0
	}
	return r.with
}

// ambiguous reports whether the decimal mark changes the value, as in 1,234.
func (r reading) ambiguous() bool {
	return r.with == point|comma && r.point != r.comma
}

// appendDoubling copies a long array less often than append, which grows it by a quarter.
func appendDoubling(values []float64, v float64) []float64 {
	if len(values) == cap(values) {
		values = slices.Grow(values, len(values))
	}
	return append(values, v)
}
