package syntax

import (
	"slices"
	"strconv"

	"github.com/mixwell/mixwell/shared/source"
)

// From loosest to tightest: ||, &&, !, comparisons, the colon, + and -, * and /,
// %*% and its like, signs, ^. JAGS puts the colon just before the signs instead.

func (p *parser) expr() Expr {
	return p.chain("||", func() Expr { return p.chain("&&", p.comparison) })
}

func (p *parser) chain(op string, operand func() Expr) Expr {
	x := operand()
	for p.sees(op) {
		at := At{p.posOf(p.operator())}
		x = &Binary{at, op, x, operand()}
	}
	return x
}

// operator takes a binary operator and counts it.
func (p *parser) operator() token {
	if p.operators++; p.operators > MaxOperators {
		p.fail(source.Errorf(p.pos(), "the statement has more than %d operators, which is the limit", MaxOperators).
			Hintf("write a long sum with sum() or inprod()"))
	}
	return p.take()
}

func (p *parser) seesComparison() bool {
	return slices.Contains([]string{"<", "<=", ">", ">=", "==", "!="}, p.peek(0).text)
}

func (p *parser) comparison() Expr {
	x := p.arithmetic()
	if !p.seesComparison() {
		return x
	}
	op := p.operator()
	y := p.arithmetic()
	if p.seesComparison() {
		p.fail(source.Errorf(p.pos(), "comparisons cannot be chained").Hintf("join them with &&, as in a < x && x < b"))
	}
	return &Binary{At{p.posOf(op)}, op.text, x, y}
}

// tightness ranks the operators of arithmetic as JAGS does, and is 0 for anything else.
func tightness(op string) int {
	switch op {
	case "+", "-":
		return 1
	case "*", "/":
		return 2
	case "%*%", "%%", "%/%":
		return 3
	case ":":
		return 4
	}
	return 0
}

// arithmetic reads operands and operators as a flat run, since a run with a
// colon in it is grouped in two ways.
func (p *parser) arithmetic() Expr {
	operands := []Expr{p.unary()}
	var ops []token
	colon, colons := 0, 0
	for tightness(p.peek(0).text) > 0 {
		if p.sees(":") {
			if colons > 0 && colon == len(ops)-1 {
				p.fail(source.Errorf(p.pos(), "a range has two ends, not three").Hintf("a range always counts in steps of 1"))
			}
			colon, colons = len(ops), colons+1
		}
		ops = append(ops, p.operator())
		operands = append(operands, p.unary())
	}
	tight := p.group(operands, ops)
	if colons != 1 || len(ops) == 1 { // only JAGS can read 1:3 + 4:6
		return tight
	}
	from, to := p.group(operands[:colon+1], ops[:colon]), p.group(operands[colon+1:], ops[colon+1:])
	return &Range{At{p.posOf(ops[colon])}, from, to, tight}
}

// group joins operands by the operators between them, the tightest first.
func (p *parser) group(operands []Expr, ops []token) Expr {
	next := 0
	var climb func(least int) Expr
	climb = func(least int) Expr {
		x := operands[next]
		for next < len(ops) && tightness(ops[next].text) >= least {
			op := ops[next]
			next++
			at, y := At{p.posOf(op)}, climb(tightness(op.text)+1)
			if op.text == ":" {
				x = &Range{At: at, From: x, To: y}
			} else {
				x = &Binary{at, op.text, x, y}
			}
		}
		return x
	}
	return climb(1)
}

func (p *parser) unary() Expr {
	p.descend()
	defer p.ascend()
	at := At{p.pos()}
	switch {
	case p.accept("-"):
		return &Unary{at, "-", p.unary()}
	case p.accept("+"):
		return p.unary()
	case p.accept("!"):
		return &Unary{at, "!", p.comparison()}
	}
	x := p.primary()
	if p.sees("^") || p.sees("**") {
		at := At{p.posOf(p.operator())}
		return &Binary{at, "^", x, p.unary()}
	}
	return x
}

func (p *parser) primary() Expr {
	t := p.peek(0)
	at := At{p.pos()}
	switch {
	case t.kind == numberToken:
		value, err := strconv.ParseFloat(t.text, 64)
		if err != nil {
			p.fail(source.Errorf(at.Pos, "the number %s is too large", describe(t)).Hintf("the largest is about 1.8e308"))
		}
		p.take()
		return &Number{at, value}
	case p.sees("if", "("):
		p.fail(noIf(at.Pos))
	case t.kind == nameToken && p.peek(1).text == "(":
		return p.call()
	case t.kind == nameToken:
		return p.ref()
	case p.accept("("):
		x := p.expr()
		p.close(t, ")", false)
		return &Paren{at, x}
	}
	p.fail(p.noOperand())
	return nil
}

func (p *parser) call() *Call {
	c := &Call{At: At{p.pos()}, Name: p.peek(0).text}
	p.take()
	if !p.accept("(", ")") {
		c.Args = p.list(")", false)
	}
	return c
}

func (p *parser) ref() *Ref {
	if p.peek(0).kind != nameToken {
		p.fail(p.expected("a variable"))
	}
	r := &Ref{At: At{p.pos()}, Name: p.peek(0).text}
	p.take()
	if p.sees("[") {
		r.Subscripts = p.list("]", true)
	}
	if p.sees("[") {
		p.fail(source.Errorf(p.pos(), "a variable takes one pair of brackets").Hintf("write %s[i, j]", r.Name))
	}
	return r
}

// list reads from an opening bracket to closer. With gaps, an item may be left out.
func (p *parser) list(closer string, gaps bool) []Expr {
	open := p.take()
	var items []Expr
	for {
		if gaps && (p.sees(",") || p.sees(closer)) {
			items = append(items, nil)
		} else {
			items = append(items, p.expr())
		}
		if !p.accept(",") {
			p.close(open, closer, true)
			return items
		}
	}
}

func (p *parser) close(open token, closer string, inList bool) {
	if !p.accept(closer) {
		p.fail(p.unclosed(open, closer, inList))
	}
}
