package syntax

import (
	"slices"
	"strings"

	"github.com/mixwell/mixwell/shared/source"
)

// file reads declarations, the data block and the model block, in any order.
func (p *parser) file(f *File) {
	seen := map[string]bool{}
	named := false // BUGS 0.6 puts declarations between `model name;` and the brace
	for p.peek(0).kind != endToken {
		switch t := p.peek(0); {
		case p.accept(";"):
		case p.sees("var"), named && p.peek(1).kind == nameToken && slices.Contains([]string{"const", "data", "inits"}, t.text):
			if !p.attempt(func() { p.declaration(f) }) {
				p.skipToBlock()
			}
		case p.accept("data", "{"):
			p.once(seen, t, "data")
			f.Data = append(f.Data, p.block(t)...)
		case p.modelHeader(), named && p.accept("{"):
			p.once(seen, t, "model")
			f.Model, named = p.block(t), false
		case p.sees("model") && p.peek(1).kind == nameToken && p.peek(2).text == ";":
			p.next, named = p.next+3, true
		default:
			p.report(p.outsideBlock(seen["model"]))
			p.take()
			p.skipToBlock()
		}
	}
	if !seen["model"] && len(p.errors) == 0 {
		p.report(source.Errorf(p.pos(), "the file has no model").Hintf("a model is written model { ... }"))
	}
}

func (p *parser) once(seen map[string]bool, at token, block string) {
	if seen[block] {
		p.report(source.Errorf(p.posOf(at), "the file has a second %s block", block).Hintf("keep one %s block in a file", block))
	}
	seen[block] = true
}

// modelHeader takes what opens the model, up to its brace: `model`, `model;`,
// `model name;`, or the head of the R function that R2WinBUGS keeps a model in.
func (p *parser) modelHeader() bool {
	start := p.next
	if t := p.take(); strings.EqualFold(t.text, "model") {
		if p.peek(0).kind == nameToken {
			p.take()
		}
		p.accept(";")
		if p.accept("{") {
			return true
		}
	}
	p.next = start
	if p.take().kind == nameToken && (p.accept("<-") || p.accept("=")) && p.accept("function", "(", ")", "{") {
		return true
	}
	p.next = start
	return false
}

func (p *parser) skipToBlock() {
	for p.peek(0).kind != endToken && !p.sees("model", "{") && !p.sees("data", "{") {
		p.take()
	}
}

func (p *parser) declaration(f *File) {
	switch keyword := p.take().text; keyword {
	case "var":
		f.Vars = append(f.Vars, p.variables()...)
	case "const":
		for more := true; more; more = p.accept(",") {
			p.operators = 0
			left := p.ref()
			if !p.accept("=") {
				p.fail(p.expected(`"="`))
			}
			f.Data = append(f.Data, &Assign{At: left.At, Left: left, Right: p.expr()})
		}
	default:
		for !p.accept(";") {
			if t := p.peek(0); t.kind != nameToken && t.kind != quotedToken && t.text != "," {
				p.fail(p.expected(`";"`))
			}
			if t := p.take(); t.kind == quotedToken && keyword == "data" {
				f.DataFiles = append(f.DataFiles, strings.Trim(t.text, `"`))
			}
		}
	}
}

func (p *parser) variables() []*Ref {
	var vars []*Ref
	for {
		p.operators = 0
		vars = append(vars, p.ref())
		if !p.accept(",") || p.sees("model", "{") || p.sees("data", "{") {
			break
		}
	}
	if t := p.peek(0); t.kind == nameToken && t.text != "model" && t.text != "data" && t.text != "var" {
		p.fail(p.expected(`"," or ";"`).Hintf("put commas between the variables of a var declaration"))
	}
	return vars
}

// block reads statements up to the brace that closes what opener began.
func (p *parser) block(opener token) []Stmt {
	p.descend()
	defer p.ascend()
	var list []Stmt
	for !p.accept("}") {
		if p.peek(0).kind == endToken || p.sees("model", "{") {
			p.report(p.unclosedBlock(opener))
			break
		}
		start := p.next
		if !p.attempt(func() { list = append(list, p.statement()...) }) {
			if p.next == start {
				p.take()
			}
			p.skipStatement()
		}
	}
	return list
}

// skipStatement moves past a faulty statement. It stops at braces, so that
// they stay paired and the statements between them are still checked.
func (p *parser) skipStatement() {
	for p.peek(0).kind != endToken && !p.sees("{") && !p.sees("}") && !p.accept(";") && !p.seesStatementLine() {
		p.take()
	}
}

// seesStatementLine reports whether the next token opens a line that looks like a statement.
func (p *parser) seesStatementLine() bool {
	if t := p.peek(0); !t.first || t.kind != nameToken {
		return false
	}
	if p.sees("for", "(") {
		return true
	}
	for i := 1; !p.peek(i).first && p.peek(i).kind != endToken; i++ {
		switch p.peek(i).text {
		case "<-", "~", "=", "+=":
			return true
		}
	}
	return false
}

// statement gives no statement for a lone semicolon, and any number for a block.
func (p *parser) statement() []Stmt {
	p.operators = 0
	t := p.peek(0)
	at := At{p.pos()}
	switch {
	case p.accept(";"):
		return nil
	case p.accept("{"):
		return p.block(t)
	case p.accept("for", "("):
		return []Stmt{p.loop(t)}
	case p.accept("target", "+="):
		return []Stmt{&Target{at, p.rightSide()}}
	}
	if e := p.foreignStatement(); e != nil {
		p.fail(e)
	}
	return []Stmt{p.relation()}
}

func (p *parser) loop(keyword token) *For {
	open := p.tokens[p.next-1]
	if p.peek(0).kind != nameToken || p.peek(1).text != "in" {
		p.report(source.Errorf(p.pos(), "expected a counter and \"in\" after \"for (\"").Hintf("a loop is written for (i in 1:N) { ... }"))
		for line := p.peek(0).line; p.peek(0).line == line && p.peek(0).kind != endToken && !p.sees("{"); {
			p.take()
		}
		panic(bailout{})
	}
	loop := &For{At: At{p.posOf(keyword)}, Counter: p.take().text}
	p.take()
	loop.Over = p.expr()
	p.close(open, ")", false)
	if p.accept("{") {
		loop.Body = p.block(keyword)
		return loop
	}
	if p.sees(";") {
		p.fail(p.expected("the body of the loop").Hintf("remove the semicolon"))
	}
	p.descend()
	defer p.ascend()
	loop.Body = p.statement()
	return loop
}

func (p *parser) relation() Stmt {
	at := At{p.pos()}
	var link string
	var left *Ref
	if p.peek(1).text == "(" {
		link = p.take().text
		open := p.take()
		left = p.ref()
		if !p.sees(")") && !p.seesStatementLine() && !p.sees("<-") {
			p.fail(badLink(at.Pos, link))
		}
		p.close(open, ")", false)
	} else {
		left = p.ref()
	}
	switch {
	case p.accept("<-"), p.accept("="):
		return &Assign{at, link, left, p.rightSide()}
	case !p.sees("~"):
		p.fail(p.noRelation(at.Pos, link, left))
	case link != "":
		p.fail(source.Errorf(at.Pos, "%s(...) cannot stand on the left of ~", link).
			Hintf("give the distribution to a new variable z, and write %s(%s) <- z", link, left))
	}
	p.take()
	return p.sample(at, left)
}

func (p *parser) sample(at At, left *Ref) *Sample {
	if p.peek(0).kind != nameToken {
		p.fail(p.expected("a distribution after ~"))
	}
	s := &Sample{At: at, Left: left}
	if p.peek(1).text == "(" {
		s.Dist = p.call()
	} else {
		s.Dist = &Call{At: At{p.pos()}, Name: p.peek(0).text}
		p.take()
	}
	for {
		// A model kept in an R function needs one of these before its bounds.
		start := p.next
		_ = p.accept(";") || p.accept("%_%")
		if !p.sees("T", "(") && !p.sees("I", "(") && !p.sees("C", "(") {
			p.next = start
			break
		}
		s.Bounds = append(s.Bounds, p.bounds())
	}
	if t := p.peek(0); t.kind == symbolToken && t.text != ";" && t.text != "}" && t.text != "{" {
		p.fail(p.afterDistribution())
	}
	return s
}

func (p *parser) bounds() *Bounds {
	b := &Bounds{At: At{p.pos()}, Kind: p.peek(0).text[0]}
	p.take()
	ends := p.list(")", true)
	if len(ends) != 2 {
		p.fail(source.Errorf(b.Pos, "%c(,) takes a lower and an upper bound", b.Kind).
			Hintf("keep the comma when one end is open, as in %c(0, )", b.Kind))
	}
	b.Lower, b.Upper = ends[0], ends[1]
	return b
}

// rightSide reads the expression that ends a statement.
func (p *parser) rightSide() Expr {
	e := p.expr()
	if err := p.afterRightSide(); err != nil {
		p.fail(err)
	}
	return e
}
