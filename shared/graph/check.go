package graph

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mixwell/mixwell/shared/dist"
	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/shared/syntax"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tensor"
)

// checkConstants finds the first constant node of each statement that is not a
// number. That is a fault if anything reads it, and it reports whether none is.
func (c *compiler) checkConstants(order []int32) (fine bool) {
	isNaN := func(element int32) bool { return c.known[element] && math.IsNaN(c.value[element]) }
	spoilt, seen := map[int32]bool{}, map[*statement]bool{}
	var elements []int32
	fine = true
	for _, id := range order {
		n, b := &c.nodes[id], c.BatchOf(id)
		if n.status != fixed {
			continue
		}
		if len(spoilt) > 0 && slices.ContainsFunc(c.parentsOf(id), func(p int32) bool { return spoilt[p] }) {
			spoilt[id] = true
		} else if b != nil {
			elements = b.left.appendElements(elements[:0], n.row)
			k := slices.IndexFunc(elements, isNaN)
			if k < 0 {
				continue
			}
			if spoilt[id] = true; c.childRun[id] < c.childRun[id+1] || c.shared[elements[k]] {
				_, fine = c.report(c.notANumber(elements[k])), false
			} else if fault := c.notANumber(elements[k]); !seen[b.statement] {
				c.Warnings, seen[b.statement] = append(c.Warnings, fmt.Sprintf("%v: %s", fault.Pos, fault.Message)), true
			}
		}
	}
	return fine
}

func (c *compiler) notANumber(element int32) *source.Error {
	return source.Errorf(c.BatchOf(c.owner[element]).Pos(), "%s is not a number", c.ElementName(element)).
		Hintf("look for 0/0, the log or root of a negative number, or inverse or logdet of a matrix that is not symmetric and positive definite")
}

// checkLaws finds the parameters and data that are wrong whatever the unknowns
// are, and narrows the spans of discrete nodes.
func (c *compiler) checkLaws() {
	var m tape.Module
	scope := c.NewScope(m.Scratch(max(len(c.Free), 2)).Value())
	// What a faulty statement defines could be anything. So, nearly always, could
	// the far end of a recurrence, which is slow to build.
	const deepest = 100
	var unknown []int32
	for element, id := range c.owner {
		if id != none && !c.known[element] && (c.nodes[id].batch == none || c.nodes[id].level > deepest) {
			unknown = append(unknown, int32(element))
		}
	}
	scope.Set(unknown, m.Scratch(len(unknown)+1).Value())
	for _, b := range c.Batches {
		if b.Kind != Stochastic {
			continue
		}
		if b.Dist == dist.Sample && !b.Observed && slices.ContainsFunc(b.Nodes, c.Informed) {
			_ = c.report(source.Errorf(b.Pos(), "%s is unobserved and has data below it, which %s does not allow", b.statement.left, b.Dist.Name).
				Hintf("give it in the data, or use a dbern for each item"))
		}
		law, x := scope.Law(b.Nodes), scope.Value(b.Nodes)
		rules := law.ParamRules()
		if b.Observed {
			rules = append(rules, law.ValueRules(x)...)
			rules = append(rules, dist.Rule{Holds: x.With(x.V.IsFinite()).All(), Text: "the value must be finite"})
		}
		if fault := c.firstBroken(b, law, x, rules); fault != nil {
			_ = c.report(fault)
			continue
		}
		if b.Observed && b.Dist.Discrete && x.V.IsConstant() && !x.V.Span().Whole {
			c.Warnings = append(c.Warnings, fmt.Sprintf("%v: some observed counts of %s are not whole numbers; %s is extended to them by the gamma function",
				b.Pos(), b.left.variable.Name, b.Dist.Name))
		}
		if low, high := law.Range(); b.Dist.Discrete && !b.Observed {
			b.span.Low, b.span.High = max(b.span.Low, math.Ceil(low.Span().Low)), min(b.span.High, math.Floor(high.Span().High))
		}
	}
}

func (c *compiler) firstBroken(b *Batch, law dist.Law, x tensor.T, rules []dist.Rule) *source.Error {
	for _, rule := range rules {
		if !rule.Holds.IsConstant() || rule.Holds.Is(1) {
			continue
		}
		var rows []int
		for row := range b.Nodes {
			if rule.Holds.At(row) == 0 {
				rows = append(rows, row)
			}
		}
		fault := c.Broken(b.Nodes[rows[0]], rule.Text, law, x, rows[0])
		if len(rows) > 1 {
			fault.Message += fmt.Sprintf(" (and so for %d more, the next being %s)", len(rows)-1, c.NodeName(b.Nodes[rows[1]]))
		}
		if b.Observed && b.left.variable.data != nil && strings.HasPrefix(rule.Text, "the value") {
			return fault.Hintf("check %s (a missing value is NA or null), or choose a distribution that allows this value", b.left.variable.origin())
		}
		return fault.Hintf("check the values and the order of the arguments: %s", signature(b.Dist))
	}
	return nil
}

// Broken describes a stochastic node that breaks a rule, with the numbers
// involved as far as they are constants. The node is the given instance of law and x.
func (g *Graph) Broken(node int32, rule string, law dist.Law, x tensor.T, instance int) *source.Error {
	b := g.BatchOf(node)
	stmt := b.statement.Stmt.(*syntax.Sample)
	show := func(t tensor.T, written syntax.Expr) string {
		values := t.Instance(instance)
		if values == nil {
			return written.String()
		}
		return ShowValues(values)
	}
	var text strings.Builder
	text.WriteString(g.NodeName(node))
	if values := x.Instance(instance); values != nil {
		text.WriteString(" = " + ShowValues(values))
	}
	args := make([]string, len(law.Args))
	for k, a := range law.Args {
		args[k] = show(a, stmt.Dist.Args[k])
	}
	fmt.Fprintf(&text, " is impossible under %s(%s)", stmt.Dist.Name, strings.Join(args, ", "))
	if law.Bounded() {
		var low, high string
		if law.Low != nil {
			low = show(tensor.Scalar(law.Low), stmt.Bounds[0].Lower)
		}
		if law.High != nil {
			high = show(tensor.Scalar(law.High), stmt.Bounds[0].Upper)
		}
		fmt.Fprintf(&text, " %c(%s, %s)", stmt.Bounds[0].Kind, low, high)
	}
	return source.Errorf(b.Pos(), "%s: %s", text.String(), rule)
}

// ShowValues writes a number, or several in brackets.
func ShowValues(values []float64) string {
	texts := make([]string, len(values))
	for k, x := range values {
		texts[k] = fmt.Sprintf("%.7g", x)
	}
	if len(texts) == 1 {
		return texts[0]
	}
	return "c(" + listed(texts) + ")"
}

func signature(d *dist.Dist) string { return d.Name + "(" + strings.Join(d.ParamNames(), ", ") + ")" }
