package syntax

import "github.com/mixwell/mixwell/shared/source"

// Limits on a model's text. Nesting and operators together bound the depth of
// a tree, so a pass over it may recurse.
const (
	MaxFileSize  = 8 << 20 // bytes
	MaxNesting   = 200     // loops, brackets, signs and powers inside one another
	MaxOperators = 10_000  // binary operators in one statement
	MaxErrors    = 20      // syntax errors reported for one file
)

// Parse reads a model. The error is a source.Errors with every fault found.
func Parse(file, text string) (*File, error) {
	f := new(File)
	if err := run(file, text, "file", func(p *parser) { p.file(f) }); err != nil {
		return nil, err
	}
	return f, nil
}

// ParseExpr reads text that is one expression. The error is a source.Errors.
func ParseExpr(file, text string) (Expr, error) {
	var e Expr
	err := run(file, text, "expression", func(p *parser) {
		e = p.expr()
		if p.peek(0).kind != endToken {
			p.fail(p.afterOperand("an operator"))
		}
	})
	if err != nil {
		return nil, err
	}
	return e, nil
}

type parser struct {
	name      string // of the file
	whole     string // what messages call the input
	tokens    []token
	next      int
	nesting   int
	operators int // in the current statement
	errors    source.Errors
	stopped   bool // no more errors are wanted
}

// bailout unwinds the parser from a fault to the nearest attempt.
type bailout struct{}

func run(file, text, whole string, parse func(*parser)) error {
	if len(text) > MaxFileSize {
		return source.Errors{source.Errorf(source.Pos{File: file}, "the %s is larger than the limit of %d MiB", whole, MaxFileSize>>20).
			Hintf("write repeated statements as a loop, and keep numbers in a data file")}
	}
	p := &parser{name: file, whole: whole, tokens: scan(text)}
	p.attempt(func() { parse(p) })
	p.errors.Quote(file, text)
	return p.errors.Err()
}

// attempt reports whether parse got to its end.
func (p *parser) attempt(parse func()) (ok bool) {
	nesting := p.nesting
	defer func() {
		if r := recover(); r != nil && r != (bailout{}) {
			panic(r)
		}
		p.nesting = nesting
	}()
	parse()
	return true
}

func (p *parser) report(e *source.Error) {
	n := len(p.errors)
	switch {
	case p.stopped, n > 0 && p.errors[n-1].Pos == e.Pos:
	case n == MaxErrors:
		p.errors = append(p.errors, source.Errorf(p.pos(), "stopped after %d errors", MaxErrors))
		p.stop()
	default:
		p.errors = append(p.errors, e)
	}
}

func (p *parser) fail(e *source.Error) {
	p.report(e)
	panic(bailout{})
}

// stop gives up on the rest of the text.
func (p *parser) stop() {
	p.stopped, p.next = true, len(p.tokens)-1
}

// descend guards a recursion. The caller defers ascend.
func (p *parser) descend() {
	if p.nesting++; p.nesting > MaxNesting {
		p.report(source.Errorf(p.pos(), "loops and brackets are nested more than %d deep, which is the limit", MaxNesting).
			Hintf("give the inner parts names of their own"))
		p.stop()
		panic(bailout{})
	}
}

func (p *parser) ascend() { p.nesting-- }

func (p *parser) peek(ahead int) token {
	return p.tokens[min(p.next+ahead, len(p.tokens)-1)]
}

func (p *parser) take() token {
	t := p.peek(0)
	if t.kind != endToken {
		p.next++
	}
	return t
}

// sees reports whether the next tokens are spelled as given.
func (p *parser) sees(texts ...string) bool {
	for i, text := range texts {
		if p.peek(i).text != text {
			return false
		}
	}
	return true
}

func (p *parser) accept(texts ...string) bool {
	if !p.sees(texts...) {
		return false
	}
	p.next += len(texts)
	return true
}

func (p *parser) posOf(t token) source.Pos {
	return source.Pos{File: p.name, Line: int(t.line), Col: int(t.col)}
}

func (p *parser) pos() source.Pos { return p.posOf(p.peek(0)) }
