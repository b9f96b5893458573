package data

import (
	"maps"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/mixwell/mixwell/shared/source"
)

// cells is the values of one array as text, to be read as numbers or as levels.
type cells struct {
	name  string
	texts []string
	at    func(i int) errorAt
	// mark decides cells such as 1,234 when no other cell of the array does.
	// It may be nil, and may return no mark or both.
	mark func(text string) marks
	// stored reports whether a cell such as 1.234 was stored as a number, which
	// proves its point a decimal one. It is asked of one cell, and may be nil.
	stored func(i int) bool
}

// programCells is for text among the values of JSON or R, where the decimal mark is a point.
func programCells(in *input, name string, texts []string, offsets []int) cells {
	return cells{name: name, texts: texts, at: func(i int) errorAt { return in.at(offsets[i]) }, stored: func(int) bool { return true }}
}

// fill sets the Values of a, and for anything but numbers Levels and NotNumeric.
func (c cells) fill(a *Array) {
	a.Values = make([]float64, len(c.texts))
	var numbers, logicals, words int
	firstWord, firstAmbiguous := -1, -1
	var proved marks
	var proof [comma + 1]int // a cell that proves each mark
	for i, text := range c.texts {
		r := readNumber(text)
		switch {
		case r.with != 0:
			numbers++
			if a.Values[i] = r.point; r.with == comma {
				a.Values[i] = r.comma
			}
			m := r.proof()
			if c.stored != nil && r.ambiguous() && !strings.Contains(text, ",") {
				if c.stored(i) {
					m = point
				}
				c.stored = nil
			}
			if m&^proved != 0 {
				proved, proof[m] = proved|m, i
			}
			if firstAmbiguous < 0 && r.ambiguous() {
				firstAmbiguous = i
			}
		case isMissing(text):
			a.Values[i] = math.NaN()
		default:
			if v, ok := logical(text); ok {
				a.Values[i] = v
				logicals++
			}
			if words++; firstWord < 0 {
				firstWord = i
			}
		}
	}
	switch {
	case words == logicals && numbers == 0:
	case words > numbers:
		c.levels(a, firstWord)
	case words > 0:
		a.spoil(c.notNumber(firstWord).Hintf("write a plain number, or NA for a missing value"))
	case proved == point|comma:
		first, second := min(proof[point], proof[comma]), max(proof[point], proof[comma])
		a.spoil(c.at(second)("%s mixes decimal points and commas: %s and %s", c.name, quote(c.texts[first]), quote(c.texts[second])).
			Hintf("use one decimal mark throughout"))
	case firstAmbiguous >= 0:
		c.settle(a, firstAmbiguous, proved)
	}
}

// settle reads the ambiguous cells, of which first is one, or spoils a.
func (c cells) settle(a *Array, first int, mark marks) {
	text := c.texts[first]
	if mark == 0 && c.mark != nil {
		mark = c.mark(text)
	}
	if mark == point {
		return
	}
	// Among decimal commas, 1.234 may be a slip. Only 1.234,5 or 1.234.567 shows that points group thousands.
	grouped := slices.ContainsFunc(c.texts, func(s string) bool { return strings.Contains(s, ".") && readNumber(s).with == comma })
	for i := first; i < len(c.texts); i++ {
		r := readNumber(c.texts[i])
		if !r.ambiguous() {
			continue
		}
		if mark != comma || !grouped && strings.Contains(c.texts[i], ".") {
			a.spoil(c.at(i)("%s in %s could be %v or %v", quote(c.texts[i]), c.name, r.point, r.comma).
				Hintf("save the numbers with one decimal mark and no thousands separators; if this one is a decimal, add a 0 to its end"))
			return
		}
		a.Values[i] = r.comma
	}
}

func (c cells) notNumber(i int) *source.Error {
	return c.at(i)("%s holds %s, which is not a number", c.name, quote(c.texts[i]))
}

const levelsHint = "text can only be an index, as in effect[%s[i]]; for anything else, code it as numbers"

func (c cells) levels(a *Array, firstWord int) {
	codes := map[string]float64{}
	spellings := map[string]string{}
	for i, text := range c.texts {
		c.texts[i] = norm.NFC.String(text)
		text = c.texts[i]
		if _, seen := codes[text]; seen || text == "" || text == "NA" || text == "#N/A" {
			continue
		}
		if strings.ContainsRune(text, '\uFFFD') { // two levels may have become one
			a.spoil(c.at(i)("%s holds %s, which is not UTF-8 text", c.name, quote(text)).Hintf("save the file as UTF-8"))
			return
		}
		key := loosely(text)
		if twin, ok := spellings[key]; ok {
			a.spoil(c.at(i)("%s holds both %s and %s, which may be one level or two", c.name, quote(twin), quote(text)).
				Hintf("spell them alike, or rename one"))
			return
		}
		codes[text], spellings[key] = 0, text
	}
	a.Levels = slices.Sorted(maps.Keys(codes))
	for i, level := range a.Levels {
		codes[level], a.Levels[i] = float64(i+1), strings.Clone(level)
	}
	for i, text := range c.texts {
		if a.Values[i] = codes[text]; a.Values[i] == 0 {
			a.Values[i] = math.NaN()
		}
	}
	a.NotNumeric = c.notNumber(firstWord).Hintf(levelsHint, c.name)
}

// loosely is equal for levels that differ as by a slip of the hand. Short
// codes keep their case, since it tells the genotype Aa from AA.
func loosely(level string) string {
	if utf8.RuneCountInString(level) <= 2 {
		return level
	}
	return strings.ToLower(strings.TrimSuffix(strings.Join(strings.Fields(norm.NFKC.String(level)), " "), "."))
}

// spoil makes any use of a an error. A file stays readable for a model that leaves a alone.
func (a *Array) spoil(e *source.Error) {
	a.NotNumeric, a.Levels = e, nil
	for i := range a.Values {
		a.Values[i] = math.NaN()
	}
}
