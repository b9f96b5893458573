package data

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mixwell/mixwell/shared/source"
)

// rValue is a vector with its attributes, or a list.
type rValue struct {
	values   []float64
	texts    []string // beside values, if any element is text
	offsets  []int    // of each text
	dims     []int
	rowMajor bool // else the first index runs fastest, as in R
	levels   []string
	items    []rItem

	isScalar, isNull, isList, isFrame bool
}

// rItem is an argument of a call or a member of a list.
type rItem struct {
	name   string
	offset int
	value  *rValue
}

func (r *rReader) value() (*rValue, *source.Error) {
	if r.token.kind == rName && r.peek().is("(") {
		return r.call()
	}
	v := &rValue{}
	if r.token.kind == rName && r.token.text == "NULL" {
		r.advance()
		v.isNull = true
		return v, nil
	}
	err := r.appendLiteral(v)
	v.isScalar = len(v.values) == 1
	return v, err
}

// operand reads a value that is to be built on, which only R's order allows.
func (r *rReader) operand() (*rValue, *source.Error) {
	start := r.token.offset
	v, err := r.value()
	if err == nil && v.rowMajor {
		err = r.errorf(start, "an array that is filled by row cannot stand inside another call in %s", r.name)
	}
	return v, err
}

// appendLiteral reads a string, a number or a range of numbers onto the end of v.
func (r *rReader) appendLiteral(v *rValue) *source.Error {
	start := r.token
	if r.values++; r.values > MaxValues {
		return tooManyValues(r.at(start.offset))
	}
	if start.kind == rString {
		r.advance()
		v.appendText(strings.TrimSpace(start.text), start.offset)
		return nil
	}
	from, err := r.number()
	if err != nil {
		return err
	}
	v.appendNumber(from, start.offset)
	if !r.accept(":") {
		return nil
	}
	to, err := r.number()
	if err != nil {
		return err
	}
	steps := math.Floor(math.Abs(to-from) + 1e-10)
	if math.IsNaN(steps) {
		return r.errorf(start.offset, "a range in %s has a missing end", r.name)
	}
	if !r.spend(steps) {
		return tooManyValues(r.at(start.offset))
	}
	v.values = slices.Grow(v.values, int(steps))
	for i := range int(steps) {
		v.appendNumber(from+math.Copysign(float64(i+1), to-from), start.offset)
	}
	return nil
}

func (v *rValue) appendNumber(x float64, offset int) {
	v.values = appendDoubling(v.values, x)
	if v.texts != nil {
		v.texts, v.offsets = append(v.texts, numberText(x)), append(v.offsets, offset)
	}
}

func (v *rValue) appendText(text string, offset int) {
	for _, x := range v.values[len(v.texts):] {
		v.texts, v.offsets = append(v.texts, numberText(x)), append(v.offsets, offset)
	}
	v.values, v.texts, v.offsets = append(v.values, math.NaN()), append(v.texts, text), append(v.offsets, offset)
}

// appendElement copies element i of from.
func (v *rValue) appendElement(from *rValue, i, offset int) {
	if from.texts != nil {
		v.appendText(from.texts[i], from.offsets[i])
	} else {
		v.appendNumber(from.values[i], offset)
	}
}

func numberText(x float64) string {
	if math.IsNaN(x) {
		return "NA"
	}
	return strconv.FormatFloat(x, 'g', -1, 64)
}

func (r *rReader) number() (float64, *source.Error) {
	sign := 1.0
	if r.accept("-") {
		sign = -1
	}
	x, ok := 0.0, false
	switch text := r.token.text; {
	case r.token.kind == rNumber:
		var err error
		x, err = strconv.ParseFloat(strings.TrimSuffix(text, "L"), 64)
		ok = err == nil
	case r.token.kind != rName:
	case text == "NA", text == "NaN", text == "NA_real_", text == "NA_integer_", text == "NA_character_":
		x, ok = math.NaN(), true
	case text == "Inf":
		x, ok = math.Inf(1), true
	default:
		x, ok = logical(text)
	}
	if !ok {
		return 0, orHint(r.expected("a number"), "write numbers like 2, 0.5 or 1.0E-3, and NA for a missing value")
	}
	r.advance()
	return sign * x, nil
}

// arguments reads from an opening bracket to its close, calling each at every
// value. A comma may follow the last.
func (r *rReader) arguments(each func(name string, offset int) *source.Error) *source.Error {
	open := r.advance()
	if r.depth++; r.depth > MaxNesting {
		return tooDeep(r.at(open.offset))
	}
	for !r.accept(")") {
		if r.token.kind == rEnd {
			return r.errorf(open.offset, `this "(" is never closed`).Hintf(`add the missing ")"; the file may have been cut short`)
		}
		name, offset := "", r.token.offset
		if (r.token.kind == rName || r.token.kind == rString) && r.peek().is("=") {
			name = r.advance().text
			r.advance()
		}
		if err := each(name, offset); err != nil {
			return err
		}
		if !r.accept(",") && !r.token.is(")") && r.token.kind != rEnd {
			return r.expected(`"," or ")"`)
		}
	}
	r.depth--
	return nil
}

// skipValue passes over an attribute of no use here, whatever it holds.
func (r *rReader) skipValue() {
	for depth := 0; r.token.kind != rEnd && (depth > 0 || !r.token.is(",") && !r.token.is(")")); r.advance() {
		if r.token.is("(") {
			depth++
		} else if r.token.is(")") {
			depth--
		}
	}
}
