package data

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mixwell/mixwell/shared/source"
)

type rKind uint8

const (
	rEnd rKind = iota
	rName
	rNumber // with its sign
	rString // without its quotes
	rSymbol
)

type rToken struct {
	kind        rKind
	text        string
	offset, end int
}

// is reports whether t is the given punctuation.
func (t rToken) is(symbol string) bool { return t.kind == rSymbol && t.text == symbol }

// skipBlank returns the offset of the first character that is neither space nor comment.
func skipBlank(text string, i int) int {
	for i < len(text) {
		switch c := text[i]; {
		case c == ' ' || c == '\n' || c == '\t':
			i++
		case c == '#':
			i = lineEnd(text, i)
		case c > ' ' && c < utf8.RuneSelf:
			return i
		default:
			r, size := utf8.DecodeRuneInString(text[i:])
			if !unicode.IsSpace(r) && r != '\x1a' && r != '\ufeff' && r != '\u200b' {
				return i
			}
			i += size
		}
	}
	return i
}

func lineEnd(text string, i int) int {
	if n := strings.IndexByte(text[i:], '\n'); n >= 0 {
		return i + n
	}
	return len(text)
}

// scanR returns the first token of R at or after offset.
func scanR(text string, offset int) rToken {
	start := skipBlank(text, offset)
	s := text[start:]
	token := func(kind rKind, n int) rToken { return rToken{kind, s[:n], start, start + n} }
	if s == "" {
		return token(rEnd, 0)
	}
	if n := rNumberLength(s); n > 0 {
		return token(rNumber, n)
	}
	switch r, size := utf8.DecodeRuneInString(s); {
	case unicode.IsLetter(r) || r == '.':
		n := strings.IndexFunc(s, func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) && r != '.' && r != '_'
		})
		if n < 0 {
			n = len(s)
		}
		return token(rName, n)
	case r == '"' || r == '\'' || r == '`':
		for i := 1; i < len(s); i++ {
			switch s[i] {
			case '\\':
				i++
			case s[0]:
				return rToken{rString, unescape(s[1:i]), start, start + i + 1}
			}
		}
		return token(rSymbol, 1)
	case strings.HasPrefix(s, "<-"):
		return token(rSymbol, 2)
	case r == '\u2212' || r == '\u2013': // a minus sign, as a PDF has it
		return rToken{rSymbol, "-", start, start + size}
	default:
		return token(rSymbol, size)
	}
}

// rNumberLength takes in any letters that follow the digits, so that 12abc is one faulty number.
func rNumberLength(s string) int {
	i := 0
	if s[0] == '-' || s[0] == '+' {
		i++
	}
	if i < len(s) && s[i] == '.' {
		i++
	}
	if i == len(s) || s[i] < '0' || s[i] > '9' {
		return 0
	}
	for i++; i < len(s); i++ {
		const lower = 'a' - 'A'
		c, before := s[i], s[i-1]|lower
		sign := (c == '-' || c == '+') && (before == 'e' || before == 'p')
		if (c < '0' || c > '9') && c != '.' && !sign && (c|lower < 'a' || c|lower > 'z') {
			break
		}
	}
	return i
}

func unescape(s string) string {
	if strings.Contains(s, `\`) {
		if plain, err := strconv.Unquote(`"` + s + `"`); err == nil {
			return strings.ToValidUTF8(plain, "\uFFFD")
		}
	}
	return s
}

// rReader reads the part of R that dump and dput write, and the WinBUGS
// formats that grew out of it. Nothing is evaluated but a few constructors.
type rReader struct {
	*input
	token    rToken
	before   int  // where the last token ended
	depth    int  // of calls
	members  int  // of the file and of its lists, so far
	assigned bool // the value being read stands on the right of <-
	inList   bool
	name     string // of the variable being read, for messages
}

func (r *rReader) advance() rToken {
	t := r.token
	r.before, r.token = t.end, scanR(r.text, t.end)
	return t
}

func (r *rReader) peek() rToken { return scanR(r.text, r.token.end) }

func (r *rReader) accept(symbol string) bool {
	if !r.token.is(symbol) {
		return false
	}
	r.advance()
	return true
}

func (r *rReader) expected(what string) *source.Error {
	if r.name != "" {
		what += " in " + r.name
	}
	if r.token.kind == rEnd {
		return r.errorf(r.before, "expected %s, found the end of the file", what)
	}
	e := r.errorf(r.token.offset, "expected %s, found %s", what, quote(r.token.text))
	if r.token.kind == rSymbol {
		switch r.token.text {
		case "“", "”", "‘", "’":
			e.Hint = `use straight quotes, "`
		case `"`, "'", "`":
			e.Hint = "this quotation mark is never closed"
		case "+", "-", "*", "/", "^":
			e.Hint = "a data file holds numbers and no arithmetic"
		}
	}
	return e
}
