package data

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mixwell/mixwell/shared/source"
)

// jsonReader reads numbers straight into their array. encoding/json would box
// each of them, and knows neither positions nor the NaN that Python writes.
type jsonReader struct {
	*input
	next int

	// The array being read.
	array   *Array
	index   []int // of the element being read, from 0
	rank    int   // -1 until a value or an empty array shows it
	hasText bool
	// A second pass over an array with text in it fills these.
	texts   []string
	offsets []int
}

// readJSON reads one object, or a list of them.
func readJSON(in *input) (c contents, err *source.Error) {
	r := &jsonReader{input: in}
	readSet := func() *source.Error {
		if err := r.countArray(r.at(r.next)); err != nil {
			return err
		}
		set, err := r.object()
		c.sets = append(c.sets, set)
		return err
	}
	if r.peek() == '[' {
		c.chains = r.at(r.next)
		err = r.sequence(']', readSet)
	} else {
		err = readSet()
	}
	if r.peek(); err == nil && r.next < len(r.text) {
		err = r.expected("the end of the file").Hintf("a JSON file holds one object; for one object a chain, write [{...}, {...}]")
	}
	return c, err
}

// peek skips space and returns the next byte, or 0 at the end.
func (r *jsonReader) peek() byte {
	for r.next < len(r.text) {
		switch c := r.text[r.next]; {
		case c == ' ' || c == '\n' || c == '\t':
			r.next++
		case c == 0xc2 && strings.HasPrefix(r.text[r.next:], "\u00a0"):
			r.next += 2
		default:
			return c
		}
	}
	return 0
}

func (r *jsonReader) expected(what string) *source.Error {
	if r.next == len(r.text) {
		return r.errorf(len(strings.TrimRight(r.text, " \t\n")), "expected %s, found the end of the file", what)
	}
	c, size := utf8.DecodeRuneInString(r.text[r.next:])
	e := r.errorf(r.next, "expected %s, found %s", what, quote(r.text[r.next:r.next+max(size, r.wordLength())]))
	switch c {
	case '\'', '“', '”', '‘', '’':
		e.Hint = `JSON takes straight double quotes, "`
	case '/', '#':
		e.Hint = "JSON has no comments"
	}
	return e
}

func (r *jsonReader) wordLength() int {
	if n := strings.IndexAny(r.text[r.next:], " \t\n,:[]{}\"\u00a0"); n >= 0 {
		return n
	}
	return len(r.text) - r.next
}

// sequence reads items from an opening bracket to closer. A comma may follow the last.
func (r *jsonReader) sequence(closer byte, item func() *source.Error) *source.Error {
	r.next++
	for r.peek() != closer {
		if err := item(); err != nil {
			return err
		}
		if c := r.peek(); c == ',' {
			r.next++
		} else if c != closer {
			return r.expected(`"," or "` + string(closer) + `"`)
		}
	}
	r.next++
	return nil
}

func (r *jsonReader) object() (Set, *source.Error) {
	if r.peek() != '{' {
		return nil, orHint(r.expected(`"{"`), `give each value a name, as in {"N": 2, "y": [1.5, 2]}`)
	}
	set, seen := Set{}, map[string]source.Pos{}
	err := r.sequence('}', func() *source.Error {
		if r.peek() != '"' {
			return r.expected("a name in double quotes")
		}
		start := r.next
		name, err := r.quoted()
		if err != nil {
			return err
		}
		a := &Array{Name: strings.Clone(name), Pos: r.pos(start)}
		if first, ok := seen[name]; ok {
			return r.errorf(start, "%s is given twice, here and at %s", quote(name), first).Hintf("remove one of them")
		}
		seen[name], set = a.Pos, append(set, a)
		if err := r.countArray(r.at(start)); err != nil {
			return err
		}
		if r.peek() != ':' {
			return r.expected(`":"`)
		}
		r.next++
		return r.fill(a)
	})
	return set, err
}

func (r *jsonReader) quoted() (string, *source.Error) {
	start, escaped := r.next, false
	for r.next++; r.next < len(r.text) && r.text[r.next] != '\n'; r.next++ {
		switch r.text[r.next] {
		case '\\':
			escaped = true
			r.next++
		case '"':
			r.next++
			if !escaped {
				return r.text[start+1 : r.next-1], nil
			}
			var s string
			if json.Unmarshal([]byte(r.text[start:r.next]), &s) != nil {
				return "", r.errorf(start, "this text has a faulty escape").Hintf(`write a backslash as \\`)
			}
			return s, nil
		}
	}
	return "", r.errorf(start, "this quotation mark is never closed")
}

func (r *jsonReader) fill(a *Array) *source.Error {
	start, spent := r.next, r.values
	r.array, r.index, r.rank, r.hasText, r.texts, r.offsets = a, r.index[:0], -1, false, nil, nil
	if err := r.element(); err != nil || !r.hasText {
		return err
	}
	r.next, r.values, r.texts, a.Values = start, spent, make([]string, 0, len(a.Values)), a.Values[:0]
	if err := r.element(); err != nil {
		return err
	}
	programCells(r.input, a.Name, r.texts, r.offsets).fill(a)
	return nil
}

// element reads a value or an array, which must have the shape of those before it.
func (r *jsonReader) element() *source.Error {
	a, depth := r.array, len(r.index)
	if r.peek() != '[' {
		if r.rank < 0 {
			r.rank = depth
		}
		start := r.next
		if err := r.value(); err != nil || r.rank == depth {
			return err
		}
		return r.errorf(start, "%s is a single value, but those before it are arrays", r.row()).Hintf(raggedHint)
	}
	start := r.next
	switch {
	case depth == r.rank:
		return r.errorf(start, "%s is an array, but those before it are single values", r.row()).Hintf(raggedHint)
	case depth == MaxNesting:
		return tooDeep(r.at(start))
	case depth == len(a.Dims):
		a.Dims = append(a.Dims, -1)
	}
	r.index = append(r.index, 0)
	err := r.sequence(']', func() *source.Error {
		err := r.element()
		r.index[depth]++
		return err
	})
	n := r.index[depth]
	r.index = r.index[:depth]
	switch {
	case err != nil:
		return err
	case a.Dims[depth] < 0:
		a.Dims[depth], r.rank = n, len(a.Dims)
	case a.Dims[depth] != n:
		return r.errorf(start, "%s has %s, but the rows before it have %d", r.row(), count(n, "value"), a.Dims[depth]).Hintf(raggedHint)
	}
	return nil
}

const raggedHint = "rows must be of one length; fill the short ones with null"

// row names the element being read, as y[2,] or y[2,3].
func (r *jsonReader) row() string {
	subscripts := make([]string, max(len(r.index), r.rank))
	for i, at := range r.index {
		subscripts[i] = strconv.Itoa(at + 1)
	}
	return r.array.Name + "[" + strings.Join(subscripts, ",") + "]"
}

func (r *jsonReader) value() *source.Error {
	start := r.next
	text := r.text[start : start+numberLength(r.text[start:])]
	v, ok := 0.0, false
	if text != "" && text != "-" {
		var err error
		v, err = strconv.ParseFloat(text, 64)
		ok = err == nil
	}
	if ok {
		r.next += len(text)
	} else {
		var err *source.Error
		if v, text, err = r.word(); err != nil {
			return err
		}
	}
	if r.values++; r.values > MaxValues {
		return tooManyValues(r.at(start))
	}
	r.array.Values = appendDoubling(r.array.Values, v)
	if r.texts != nil {
		r.texts, r.offsets = append(r.texts, text), append(r.offsets, start)
	}
	return nil
}

// word reads any value but a plain number.
func (r *jsonReader) word() (v float64, text string, err *source.Error) {
	switch r.peek() {
	case '{':
		return 0, "", r.errorf(r.next, "%s holds an object, where numbers were expected", r.array.Name).
			Hintf("put each variable at the top of the file, as a number or an array")
	case '"':
		text, err = r.quoted()
		text = strings.TrimSpace(text)
		r.hasText = r.hasText || text != "NA"
		return math.NaN(), text, err
	}
	text = r.text[r.next : r.next+r.wordLength()]
	v, ok := plainNumber(text)
	if !ok {
		v, ok = logical(text)
	}
	if !ok && text != "null" && text != "NaN" && text != "NA" {
		return 0, "", orHint(r.expected("a number in "+r.array.Name), "write numbers like 2, 0.5 or 1e-3, and null for a missing value")
	}
	r.next += len(text)
	if !ok {
		return math.NaN(), "", nil
	}
	return v, text, nil
}
