package imported

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mixwell/mixwell/shared/data"
	"github.com/mixwell/mixwell/shared/source"
)

// A role is what a column holds, other than a variable's draws.
type role int

const (
	chainRole role = iota
	iterationRole
	drawRole // like an iteration, but it may run on through the chains
	burninRole
	divergentRole
	roles
)

// headings are those of posterior, ArviZ, ggmcmc and CmdStanPy, in lower case.
var headings = [roles][]string{
	chainRole:     {".chain", "chain__", "chain", "chains"},
	iterationRole: {".iteration", "iter__", "iteration", "iterations", "iter"},
	drawRole:      {".draw", "draw__", "draw"},
	burninRole:    {".burnin"},
	divergentRole: {stanDivergent},
}

// A table is a CSV file's columns, sorted by what they hold.
type table struct {
	*data.Table
	column    [roles]int // -1 if there is none
	variables []int
	texts     []string // the headings of columns that hold text
}

func readTable(f file, warn func(string)) ([]*chain, error) {
	f, stan := withoutComments(f)
	if method := stan["method"]; method != "" && !strings.HasPrefix(method, "sampl") {
		return nil, f.errorf(0, "this is the output of Stan's method %q, not a Markov chain", method)
	}
	cut := f.errorf(strings.Count(f.text, "\n")+1, "the last line is cut off").Hintf(cutHint)
	if stan != nil && f.unfinished() {
		return nil, cut
	}
	cells, err := data.ReadTable(f.name, []byte(f.text))
	t := table{Table: cells}
	if err == nil {
		err = t.sortColumns()
	}
	if list, ok := errors.AsType[source.Errors](err); ok && list[0].Pos.Line > 1 && list[0].Pos.Line == cut.Pos.Line || err == nil && f.unfinished() && t.endsEmpty() {
		return nil, cut
	}
	if err != nil {
		return nil, err
	}
	for _, name := range t.texts {
		warn(fmt.Sprintf("the column %q of %s holds text, and is left out", name, f.name))
	}
	chains, err := t.chains(f.name)
	if err == nil && stan != nil {
		err = stan.apply(f, chains[0])
	}
	return chains, err
}

// endsEmpty reports whether the last value is missing, and the one above it is not.
func (t *table) endsEmpty() bool {
	values := t.Columns[len(t.Columns)-1].Values
	return len(values) > 1 && math.IsNaN(values[len(values)-1]) && !math.IsNaN(values[len(values)-2])
}

func (t *table) sortColumns() error {
	for r := range t.column {
		t.column[r] = -1
		for _, heading := range slices.Backward(headings[r]) {
			// A variable can be called chain too, but would hardly be a count.
			if i := slices.IndexFunc(t.Columns, func(a *data.Array) bool {
				return strings.EqualFold(a.Name, heading) && (heading[0] == '.' || !slices.ContainsFunc(a.Values, fractional))
			}); i >= 0 {
				t.column[r] = i
			}
		}
	}
	// Otherwise text may be all that tells chains, or variables, apart.
	ordered := t.column[iterationRole] >= 0 || t.column[divergentRole] >= 0
	for i, a := range t.Columns {
		switch r := slices.Index(t.column[:], i); {
		case r < 0 && (isRowNames(a) || strings.HasSuffix(a.Name, "__") && a.Name != stanDensity):
		case r < 0 && a.Levels != nil && ordered:
			t.texts = append(t.texts, a.Name)
		case a.NotNumeric != nil && (a.Levels == nil || r != int(chainRole)):
			if a.Levels != nil {
				a.NotNumeric.Hint = "a table of draws has a row for each draw, and a column of numbers for each variable"
			}
			return source.Errors{a.NotNumeric}
		case r < 0:
			t.variables = append(t.variables, i)
		case slices.ContainsFunc(a.Values, math.IsNaN):
			return source.Errors{t.Errorf(slices.IndexFunc(a.Values, math.IsNaN), i, "this row has no %s", a.Name)}
		}
	}
	if len(t.variables) == 0 {
		return source.Errors{t.Errorf(-1, 0, "the table has no variables")}
	}
	return nil
}

func fractional(v float64) bool { return math.Abs(v-math.Trunc(v)) > 0 }

// isRowNames knows what R and pandas call the row names of a file that they read back.
func isRowNames(a *data.Array) bool {
	if a.Name == "X" || a.Name == "index" {
		for i, v := range a.Values {
			if v != a.Values[0]+float64(i) {
				return false
			}
		}
		return true
	}
	return a.Name == "" || a.Name == "...1" || strings.HasPrefix(a.Name, "Unnamed: ")
}

// pick returns a column's values in the given rows, or nil if there is no such column.
func (t *table) pick(column int, rows []int) []float64 {
	if column < 0 {
		return nil
	}
	values := make([]float64, len(rows))
	for i, row := range rows {
		values[i] = t.Columns[column].Values[row]
	}
	return values
}

// chains sorts the rows by chain and iteration, since a spreadsheet may have sorted them otherwise.
func (t *table) chains(file string) ([]*chain, error) {
	rowsOf := map[float64][]int{}
	for row := range t.Columns[0].Values {
		id := 0.0
		if t.column[chainRole] >= 0 {
			id = t.Columns[t.column[chainRole]].Values[row]
		}
		rowsOf[id] = append(rowsOf[id], row)
	}
	var names []string
	fromStan := slices.ContainsFunc(t.Columns, func(a *data.Array) bool { return a.Name == stanDensity })
	for _, i := range t.variables {
		if names = append(names, t.Columns[i].Name); fromStan {
			names[len(names)-1] = stanName(t.Columns[i].Name)
		}
	}
	order := t.column[iterationRole]
	if order < 0 {
		order = t.column[drawRole]
	}
	var chains []*chain
	for _, id := range slices.Sorted(maps.Keys(rowsOf)) {
		rows := rowsOf[id]
		if err := t.sortRows(rows, order); err != nil {
			return nil, err
		}
		c := &chain{file: file, names: names, divergent: t.pick(t.column[divergentRole], rows)}
		if len(rowsOf) > 1 {
			c.label = strconv.FormatFloat(id, 'f', -1, 64)
		}
		for _, i := range t.variables {
			c.values = append(c.values, t.pick(i, rows))
		}
		for i, flag := range t.pick(t.column[burninRole], rows) {
			if flag == 1 {
				c.burnin = i + 1
			}
		}
		c.number(t.pick(order, rows))
		chains = append(chains, c)
	}
	return chains, nil
}

func (t *table) sortRows(rows []int, order int) error {
	if order < 0 {
		return nil
	}
	by := t.Columns[order]
	slices.SortStableFunc(rows, func(a, b int) int { return cmp.Compare(by.Values[a], by.Values[b]) })
	for i := 1; i < len(rows); i++ {
		if by.Values[rows[i]] == by.Values[rows[i-1]] {
			return t.Errorf(rows[i], order, "%s %v comes twice in one chain", by.Name, by.Values[rows[i]]).
				Hintf("give each draw one row, with a column of numbers for each variable, and number the chains in a column .chain")
		}
	}
	return nil
}
