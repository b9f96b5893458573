package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

const (
	mostRows   = 40
	lastRows   = 10 // expressions come last, and are never the ones to drop
	widestName = 28 // a longer name gets a line to itself
)

// A column without a heading holds text, not numbers.
type column struct {
	heading string
	cell    func(variable) string
}

// table is rows, and says what it left out.
func (p *page) table(s *mixwellv1.Summary, groups ...[]column) []variable {
	shown := p.rows(s, groups...)
	if all := s.GetVariables(); len(shown) < len(all) {
		p.prose("", fmt.Sprintf("These are %d of %d variables. For all of them, use --json.", len(shown), len(all)))
		p.hiddenAdvice(all, shown)
	}
	return shown
}

// rows writes the groups of columns side by side or, if they do not fit, one
// below the other. It returns the variables that it showed.
func (p *page) rows(s *mixwellv1.Summary, groups ...[]column) []variable {
	shown, skipped := shorten(s)
	if len(shown) == 0 {
		return nil
	}
	names, nameWidth := []string{""}, 0
	for _, v := range shown {
		name := harmless(v.GetName())
		if names = append(names, name); cells(name) <= widestName {
			nameWidth = max(nameWidth, cells(name))
		}
	}
	blocks := [][]string{layOut(slices.Concat(groups...), shown)}
	if nameWidth+len(blocks[0][0]) > p.width {
		blocks = blocks[:0]
		for _, group := range groups {
			blocks = append(blocks, layOut(group, shown))
		}
	}
	for _, block := range blocks {
		if block[0] == "" { // no column has anything in it
			continue
		}
		p.line("")
		for i, figures := range block {
			name := names[i]
			if cells(name) > nameWidth {
				p.line(name)
				name = ""
			}
			p.line(runewidth.FillRight(name, nameWidth) + figures)
			if skipped[i] > 0 {
				p.line(fmt.Sprintf("... %d more", skipped[i]))
			}
		}
	}
	return shown
}

func (p *page) hiddenAdvice(all, shown []variable) {
	var advice []string
	counts := map[string]int{}
	for _, v := range all {
		if a := v.GetStepAdvice(); a != "" && !slices.Contains(shown, v) {
			if counts[a]++; counts[a] == 1 {
				advice = append(advice, a)
			}
		}
	}
	for _, a := range advice {
		p.prose("", fmt.Sprintf("For %d of those not shown, %s.", counts[a], a))
	}
}

// layOut returns the headings and then a line for each variable, all of one
// length. A column with nothing in it is left out.
func layOut(columns []column, rows []variable) []string {
	lines := make([]string, len(rows)+1)
	for _, c := range columns {
		texts := make([]string, len(rows))
		for i, v := range rows {
			texts[i] = harmless(c.cell(v))
		}
		if !slices.ContainsFunc(texts, func(t string) bool { return t != absent && t != "" }) && c.heading != "mean" && c.heading != "R-hat" {
			continue
		}
		fill := runewidth.FillRight
		if c.heading != "" {
			fill = runewidth.FillLeft
			alignPoints(texts)
		}
		texts = append([]string{c.heading}, texts...)
		width := cells(slices.MaxFunc(texts, func(a, b string) int { return cells(a) - cells(b) }))
		for i, text := range texts {
			lines[i] += "  " + fill(text, width)
		}
	}
	return lines
}

// alignPoints pads numbers on the right, so that their units line up.
func alignPoints(texts []string) {
	fraction := func(text string) int {
		if point := strings.IndexAny(text, ".e%"); point >= 0 {
			return len(text) - point
		}
		return 0
	}
	longest := 0
	for _, text := range texts {
		longest = max(longest, fraction(text))
	}
	for i, text := range texts {
		texts[i] += strings.Repeat(" ", longest-fraction(text))
	}
}

// shorten picks the rows of a long table: the scalars, the first elements of each
// array, and whatever the verdict names. skipped[i] were left out after the first i.
func shorten(s *mixwellv1.Summary) (shown []variable, skipped map[int]int) {
	all := s.GetVariables()
	place := make([]int, len(all)) // in its array
	for i := 1; i < len(all); i++ {
		if array := arrayOf(all[i].GetName()); array != "" && array == arrayOf(all[i-1].GetName()) {
			place[i] = place[i-1] + 1
		}
	}
	var picked []int
	for _, each := range []int{len(all), 10, 5, 3, 1} {
		picked = picked[:0]
		for i := range all {
			if place[i] < each {
				picked = append(picked, i)
			}
		}
		if len(picked) <= mostRows {
			break
		}
	}
	if len(picked) > mostRows {
		picked = slices.Delete(picked, mostRows-lastRows, len(picked)-lastRows)
	}

	named := []string{s.GetBgrVariable(), s.GetWorst().GetRhatVariable(), s.GetWorst().GetEssVariable()}
	for _, f := range s.GetFindings() {
		named = append(named, f.GetVariable())
	}
	skipped = map[int]int{}
	for i, v := range all {
		if slices.Contains(picked, i) || slices.Contains(named, v.GetName()) {
			shown = append(shown, v)
		} else {
			skipped[len(shown)]++
		}
	}
	return shown, skipped
}

// arrayOf returns "b" for "b[2,3]", and "" for a scalar or an expression.
func arrayOf(name string) string {
	array, indices, found := strings.Cut(name, "[")
	if !found || strings.TrimLeft(indices, "0123456789,") != "]" || strings.ContainsAny(array, " ()<>=+-*/^!&|") {
		return ""
	}
	return array
}
