package syntax

// This file words the errors: it guesses which slip lies behind an unexpected token.

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mixwell/mixwell/shared/source"
)

func describe(t token) string {
	if short := fmt.Sprintf("%.40s", t.text); short != t.text {
		return fmt.Sprintf("%q", short+"...")
	}
	return fmt.Sprintf("%q", t.text)
}

func (p *parser) expected(what string) *source.Error {
	switch t := p.peek(0); t.kind {
	case endToken:
		return source.Errorf(p.pos(), "expected %s, found the end of the %s", what, p.whole)
	case badToken, quotedToken:
		return badText(p.pos(), t)
	default:
		return source.Errorf(p.pos(), "expected %s, found %s", what, describe(t))
	}
}

// expectedHint is expected with a hint, unless the token has a better one of its own.
func (p *parser) expectedHint(what, hint string) *source.Error {
	e := p.expected(what)
	if !p.peek(0).isForeign() {
		e.Hint = hint
	}
	return e
}

func badText(pos source.Pos, t token) *source.Error {
	r, _ := utf8.DecodeRuneInString(t.text)
	switch {
	case strings.HasPrefix(t.text, "/*"):
		return source.Errorf(pos, "this comment is never closed").Hintf("end it with */")
	case strings.HasPrefix(t.text, "//"):
		return source.Errorf(pos, "// does not start a comment in BUGS").Hintf("use #")
	case numberLength(t.text) > 0:
		return source.Errorf(pos, "%s is neither a number nor a name", describe(t)).
			Hintf("a product needs its *, a name starts with a letter, and a number is written like 2, 0.5 or 1.0E-3")
	case r == utf8.RuneError || r == 0:
		return source.Errorf(pos, "this character is not UTF-8 text").Hintf("type it again, or save the model as plain text in UTF-8")
	}
	e := source.Errorf(pos, "unexpected character %q", r)
	if r > unicode.MaxASCII {
		e.Message += fmt.Sprintf(" (%U)", r)
		e.Hint = "it may have come from a PDF or a word processor; type it again"
	}
	switch r {
	case '"', '\'', '`', '“', '”', '‘', '’':
		e.Hint = "a model has no quoted text; if it comes from an R script, keep only model { ... }"
	case '&', '|':
		e.Hint = "write && for and, || for or, and commas between arguments"
	case '%':
		e.Hint = "comments start with #, and the matrix product is %*%"
	case '$':
		e.Hint = "name a column by itself, as x and not d$x"
	case '.', '_':
		e.Hint = "a name starts with a letter"
	case '?':
		e.Hint = "write ifelse(condition, a, b)"
	case '←':
		e.Hint = "write <-"
	case '≤', '≥', '≠':
		e.Hint = "write <=, >= or !="
	}
	return e
}

func (p *parser) noOperand() *source.Error {
	switch before := p.tokens[max(p.next-1, 0)].text; {
	case p.sees(",") && (before == "," || before == "("), p.sees(")") && before == ",":
		return p.expectedHint("a value", "an argument is missing, or there is a comma too many")
	case p.sees("["):
		return p.expectedHint("a value", "square brackets are for subscripts; group with ( ) and make a vector with c(1, 2)")
	}
	return p.expected("a value")
}

// afterOperand explains a token that can neither continue nor end an expression.
func (p *parser) afterOperand(what string) *source.Error {
	switch {
	case p.sees("<-"):
		return p.expectedHint(what, "to compare with a negative number, leave a space: a < -1")
	case p.sees("="):
		return p.expectedHint(what, "compare with ==; arguments go by position and have no names")
	case p.sees("["):
		return p.expectedHint(what, "only a variable takes subscripts; give this value a name first")
	case p.sees("("):
		return p.expectedHint(what, "a product needs its *")
	}
	return p.expected(what)
}

func (p *parser) unclosed(open token, closer string, inList bool) *source.Error {
	t := p.peek(0)
	if t.kind == endToken || p.seesStatementLine() || slices.Contains([]string{"{", "}", ";", "~"}, t.text) ||
		p.sees("<-") && closer == "]" {
		return source.Errorf(p.posOf(open), "this %q is never closed", open.text).Hintf("add the missing %q", closer)
	}
	what := fmt.Sprintf("%q", closer)
	if inList {
		what = `"," or ` + what
	}
	switch {
	case p.sees(")"), p.sees("]"):
		return p.expectedHint(what, fmt.Sprintf("the %q at %d:%d is still open", open.text, open.line, open.col))
	case t.kind != nameToken && t.kind != numberToken:
		return p.afterOperand(what)
	case inList:
		return p.expectedHint(what, "a comma or an operator is missing before "+describe(t))
	}
	return p.expectedHint(what, "an operator is missing before "+describe(t))
}

// afterRightSide returns nil if the next token could begin a statement.
func (p *parser) afterRightSide() *source.Error {
	switch t := p.peek(0); {
	case t.kind == endToken, t.kind == nameToken, p.sees(";"), p.sees("}"), t.first && t.isForeign():
		return nil
	case p.sees(")"), p.sees("]"):
		return source.Errorf(p.pos(), "this %q closes nothing", t.text).Hintf("remove it, or add the bracket that opens it")
	case p.sees(","):
		return p.expectedHint("an operator or a new statement", "decimals take a point, and statements need no comma between them")
	}
	// In `a <- b +` followed by `c <- 1`, the sum has swallowed c.
	for i := p.next - 1; i > 0 && !p.tokens[i+1].first && (p.sees("<-") || p.sees("~") || p.sees("=")); i-- {
		if before := p.tokens[i-1]; p.tokens[i].first && before.kind == symbolToken && !strings.Contains(")]{};", before.text) {
			return source.Errorf(p.posOf(before), "expected a value after %q", before.text).
				Hintf("a line break does not end a statement, so this one runs into the next")
		}
	}
	return p.afterOperand("an operator or a new statement")
}

func (p *parser) afterDistribution() *source.Error {
	if p.sees(")") || p.sees("]") {
		return p.afterRightSide()
	}
	return p.expectedHint("a new statement after the distribution", "~ takes one distribution, as in dnorm(mu, tau); use <- for arithmetic")
}

func noIf(pos source.Pos) *source.Error {
	return source.Errorf(pos, "BUGS has no if or else").
		Hintf("choose between values with x <- ifelse(condition, a, b), or loop over just the cases that apply")
}

var stanTypes = []string{"real", "int", "vector", "row_vector", "matrix", "array", "simplex"}

const stanHint = "this looks like Stan; mixwell reads BUGS, which has no types and puts priors and likelihood in one model { ... }"

// foreignStatement returns nil unless what follows cannot open a relation.
func (p *parser) foreignStatement() *source.Error {
	t, after := p.peek(0), p.peek(1)
	switch {
	case t.kind != nameToken:
		return p.expected("a statement")
	case p.sees("if", "("), p.sees("else", "{"), t.text == "else" && after.kind == nameToken:
		return noIf(p.pos())
	case p.sees("while", "("), t.text == "for" && after.kind == nameToken:
		return source.Errorf(p.pos(), "a loop is written for (i in 1:N) { ... }")
	case slices.Contains(stanTypes, t.text) && (after.kind == nameToken || after.text == "<"):
		return source.Errorf(p.pos(), "BUGS has no declaration %q", t.text).Hintf(stanHint)
	case t.text == "var" && after.kind == nameToken, p.sees("data", "{"):
		return source.Errorf(p.pos(), "%s cannot stand inside a block", t.text).Hintf("move it before model { ... }")
	case p.sees("list", "("):
		return dataInModel(p.pos())
	case p.sees("T", "("), p.sees("I", "("), p.sees("C", "("):
		return source.Errorf(p.pos(), "%s(,) must follow a distribution", t.text).Hintf("write x ~ dnorm(0, 1) %s(0, )", t.text)
	}
	return nil
}

func badLink(pos source.Pos, link string) *source.Error {
	if link == "D" {
		return source.Errorf(pos, "differential equations, written D(x, t), are not supported")
	}
	return source.Errorf(pos, "%s(...) cannot begin a statement", link).
		Hintf("the left side is a variable, or a link function of one variable such as logit(p[i])")
}

func (p *parser) noRelation(start source.Pos, link string, left *Ref) *source.Error {
	const what = `"<-" or "~"`
	switch t := p.peek(0); {
	case t.isForeign():
		return p.expected(what)
	case left.Name == "T" && len(left.Subscripts) == 2:
		return source.Errorf(start, "T[,] does not truncate in BUGS").Hintf("use round brackets: T(0, )")
	case p.sees("<", "-"):
		return p.expectedHint(what, "write <- without a space inside it")
	case p.sees("+="):
		return p.expectedHint(what, "only target takes +=; a variable is defined once, so add terms up with sum()")
	case p.sees("-") && p.peek(1).kind == nameToken && p.peek(2).text == "(":
		return p.expectedHint(what, "a distribution follows a tilde, ~")
	case t.first || t.kind == endToken || p.sees(";") || p.sees("}"):
		shown := left.String()
		if link != "" {
			shown = link + "(" + shown + ")"
		}
		return source.Errorf(start, "expected %s after %.60s", what, shown).
			Hintf("an operator may be missing before it; a comment starts with #")
	}
	return p.expectedHint(what, "a statement is x <- value or x ~ distribution; a comment starts with #")
}

func (p *parser) unclosedBlock(opener token) *source.Error {
	what := "block"
	if opener.text == "for" {
		what = "loop"
	}
	return source.Errorf(p.posOf(opener), "the \"{\" of this %s is never closed", what).
		Hintf("a \"}\" is missing, at its end or at the end of a loop inside it")
}

func dataInModel(pos source.Pos) *source.Error {
	return source.Errorf(pos, "data or initial values cannot stand in the model file").
		Hintf("move them to files of their own, and give those with --data and --inits")
}

func (p *parser) outsideBlock(afterModel bool) *source.Error {
	t := p.peek(0)
	switch {
	case t.isForeign():
		return badText(p.pos(), t)
	case slices.Contains([]string{"parameters", "transformed", "generated", "functions"}, t.text) && p.peek(1).text != "<-":
		return source.Errorf(p.pos(), "BUGS has no %s block", t.text).Hintf(stanHint)
	case afterModel && p.sees("}"):
		return source.Errorf(p.pos(), "this \"}\" closes nothing").Hintf("remove it, or add the \"{\" that a loop above is missing")
	case afterModel && p.seesStatementLine() && !p.seesData():
		return source.Errorf(p.pos(), "this statement stands after the end of the model").
			Hintf("there is a \"}\" too many above it, or a loop without its \"{\"")
	case p.seesData():
		return dataInModel(p.pos())
	case afterModel:
		return p.expectedHint("the end of the file", "a comment starts with #")
	}
	return p.expectedHint(`"model {"`, "put the statements inside model { ... }, and # before any text above it")
}

// seesData reports whether a WinBUGS list or table comes next, perhaps under a short title.
func (p *parser) seesData() bool {
	for i := range 6 {
		t, after := p.peek(i), p.peek(i+1).text
		if t.text == "list" && after == "(" || t.first && after == "[" && p.peek(i+2).text == "]" && p.peek(i+3).kind != symbolToken {
			return true
		}
		if t.first && after == "[" && p.peek(i+2).text == "," && p.peek(i+5).kind == nameToken {
			return true
		}
	}
	return false
}
