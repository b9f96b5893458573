package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mixwell/mixwell/worker/kernel"
)

// Explanation is a plan as a modeller reads it.
type Explanation struct {
	Observed int // values
	Rows     []Row
}

// Row is nodes of one statement that are all treated alike.
type Row struct {
	Nodes   string
	Line    int
	Choices []Choice // without their nodes
}

// Explain sorts the choices by statement.
func (p *Plan) Explain() Explanation {
	g, e := p.Graph, Explanation{}
	// Each node's list of choices is a number, by way of a tree of such lists.
	type branch struct {
		from           int
		kernel, reason string
	}
	lists, numbers, listOf := [][]Choice{nil}, map[branch]int{}, make([]int, g.Len())
	for _, c := range p.Choices {
		for _, node := range c.Nodes {
			at := branch{listOf[node], c.Kernel, c.Reason}
			if _, ok := numbers[at]; !ok {
				numbers[at] = at.from
				if !slices.ContainsFunc(lists[at.from], func(old Choice) bool { return old.Kernel == c.Kernel }) {
					numbers[at], lists = len(lists), append(lists, append(slices.Clip(lists[at.from]), Choice{Kernel: c.Kernel, Reason: c.Reason}))
				}
			}
			listOf[node] = numbers[at]
		}
	}
	type key struct{ line, column, list int }
	var keys []key
	nodes := map[key][]int32{}
	for _, b := range g.Batches {
		if b.Observed {
			e.Observed += len(b.Nodes) * b.Dims().Size()
		}
		for _, node := range b.Nodes {
			if k := (key{b.Pos().Line, b.Pos().Col, listOf[node]}); k.list != 0 {
				if nodes[k] = append(nodes[k], node); len(nodes[k]) == 1 {
					keys = append(keys, k)
				}
			}
		}
	}
	slices.SortStableFunc(keys, func(a, b key) int { return a.line - b.line })
	for _, k := range keys {
		some := nodes[k]
		name := g.NodeName(slices.Min(some))
		switch last := g.NodeName(slices.Max(some)); {
		case len(some) == 2:
			name += ", " + last
		case len(some) > 2:
			name += fmt.Sprintf(" ... %s (%d)", last, len(some))
		}
		e.Rows = append(e.Rows, Row{name, k.line, lists[k.list]})
	}
	return e
}

// Method says what a pack has settled on.
func (p *Plan) Method(r *kernel.Runner) string {
	if p.Contest == nil || !p.Contest.Challenging(r) {
		return strings.Join(slices.DeleteFunc([]string{"Gibbs", "slice", "Metropolis", "direct draw"}, func(family string) bool {
			return !slices.ContainsFunc(p.Choices, func(c Choice) bool { return strings.Contains(c.Kernel, family) })
		}), ", ")
	}
	var standardised, summed []int32
	for _, group := range p.hmc.NonCentred(r) {
		standardised = append(standardised, group.Elements[0])
	}
	for _, s := range p.summed {
		summed = append(summed, s.Pass[0].Elements[0])
	}
	return "Hamiltonian" + p.clause(standardised, "non-centred") + p.clause(summed, "summed out")
}

// clause says what was done to the variables of elements, if there are any.
func (p *Plan) clause(elements []int32, done string) string {
	var names []string
	for _, element := range elements {
		if name := p.Graph.VariableOf(element).Name; !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "; " + strings.Join(names, ", ") + " " + done
}
