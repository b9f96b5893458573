package syntax

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	nameToken
	numberToken
	symbolToken
	quotedToken // a file name in a BUGS 0.6 header
	badToken    // text that is no part of the language
)

type token struct {
	text      string
	line, col int32
	kind      tokenKind
	first     bool // nothing stands before it on its line
}

func (t token) isForeign() bool { return t.kind == badToken || t.kind == quotedToken }

// symbols lists longer spellings before their prefixes.
var symbols = []string{
	"%*%", "%/%", "%_%", "%%", "<-", "<=", ">=", "==", "!=", "&&", "||", "+=", "**",
	"(", ")", "[", "]", "{", "}", ",", ";", ":", "~", "=", "+", "-", "*", "/", "^", "<", ">", "!",
}

// typeset undoes what a PDF or a word processor does to a model, wherever the
// character has one meaning. It keeps the number of characters, and so the columns.
var typeset = strings.NewReplacer(
	"\u2212", "-", "\u2010", "-", "\u2011", "-", "\u2013", "-",
	"\u223c", "~", "\u02dc", "~", "\uff5e", "~",
	"\u2217", "*", "\u00d7", "*", "\u02c6", "^",
	"\ufeff", " ", "\u200b", " ", "\x1a", " ",
)

// IsName reports whether s can name a variable in a model.
func IsName(s string) bool {
	return s != "" && nameLength(s) == len(s)
}

func nameLength(s string) int {
	for i, r := range s {
		inner := r == '.' || r == '_' || unicode.IsDigit(r) || unicode.IsMark(r)
		if !unicode.IsLetter(r) && (i == 0 || !inner) {
			return i
		}
	}
	return len(s)
}

func numberLength(s string) int {
	digitsEnd := func(i int) int {
		for i < len(s) && '0' <= s[i] && s[i] <= '9' {
			i++
		}
		return i
	}
	n := digitsEnd(0)
	if n < len(s) && s[n] == '.' {
		if n = digitsEnd(n + 1); n == 1 {
			return 0
		}
	}
	if n > 0 && n+1 < len(s) && (s[n] == 'e' || s[n] == 'E') {
		from := n + 1
		if s[from] == '+' || s[from] == '-' {
			from++
		}
		if end := digitsEnd(from); end > from {
			return end
		}
	}
	return n
}

// scan splits text into tokens, of which the last is an endToken.
func scan(text string) []token {
	text = typeset.Replace(text)
	var tokens []token
	line, col, first := int32(1), int32(1), true
	end := token{line: 1, col: 1}
	for text != "" {
		n := blankLength(text)
		blank := n > 0
		if !blank {
			var kind tokenKind
			kind, n = nextToken(text)
			tokens = append(tokens, token{text[:n], line, col, kind, first})
			first = false
		}
		for i, r := range text[:n] {
			col++
			if r == '\n' || r == '\r' && !strings.HasPrefix(text[i+1:], "\n") {
				line, col, first = line+1, 1, true
			}
		}
		if !blank {
			end.line, end.col = line, col
		}
		text = text[n:]
	}
	return append(tokens, end)
}

// blankLength measures the space or the comment that s opens with.
func blankLength(s string) int {
	switch r, n := utf8.DecodeRuneInString(s); {
	case unicode.IsSpace(r):
		return n
	case r == '#':
		return lineLength(s)
	case strings.HasPrefix(s, "/*"):
		if n := strings.Index(s[2:], "*/"); n >= 0 {
			return n + 4
		}
	}
	return 0
}

func lineLength(s string) int {
	if n := strings.IndexAny(s, "\r\n"); n >= 0 {
		return n
	}
	return len(s)
}

func nextToken(s string) (kind tokenKind, length int) {
	if n := nameLength(s); n > 0 {
		return nameToken, n
	}
	if n := numberLength(s); n > 0 {
		// Read apart, the pieces of 2x or 1.2.3 would start another statement.
		if tail := nameLength(s[n:]) + numberLength(s[n:]); tail > 0 {
			return badToken, n + tail
		}
		return numberToken, n
	}
	switch {
	case strings.HasPrefix(s, "/*"):
		return badToken, len(s)
	case strings.HasPrefix(s, "//"):
		return badToken, lineLength(s)
	case s[0] == '"':
		if n := strings.IndexAny(s[1:], "\"\r\n") + 1; n > 0 && s[n] == '"' {
			return quotedToken, n + 1
		}
	}
	for _, symbol := range symbols {
		if strings.HasPrefix(s, symbol) {
			return symbolToken, len(symbol)
		}
	}
	_, n := utf8.DecodeRuneInString(s)
	return badToken, n
}
