package model

import (
	"slices"

	"github.com/mixwell/mixwell/shared/graph"
	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/shared/syntax"
	"github.com/mixwell/mixwell/shared/tape"
)

// Query is a function of the stored draws.
type Query struct {
	Inputs []int // the columns that it reads
	Event  bool  // it can only be 0 or 1

	module          tape.Module
	program         *tape.Program
	columns, result *tape.Array
}

// Query compiles an expression in the model's language. It may read data, stored
// columns, and any node that follows from those. Errors are placed in option.
func (m *Model) Query(option, text string) (*Query, error) {
	e, err := m.expression(option, text)
	if err != nil {
		return nil, err
	}
	g, q := m.Graph, &Query{}
	q.columns, q.result = q.module.Scratch(len(m.Columns)), q.module.Scratch(1)
	notStored := new(tape.Module).Scratch(len(g.Free))
	scope := g.NewScope(notStored.Value())
	for _, event := range []bool{false, true} {
		var elements, columns []int32
		for k, element := range m.Elements {
			if element >= 0 && !m.isConstant(element) && m.Columns[k].GetEvent() == event {
				elements, columns = append(elements, element), append(columns, int32(k))
			}
		}
		if len(elements) == 0 {
			continue
		}
		stored := q.columns.Value().Gather(columns)
		if event {
			stored = stored.Within(tape.Span{High: 1, Whole: true})
		}
		scope.Set(elements, stored)
	}
	v := scope.Expression(e)
	if missing := tape.Used(v, notStored); len(missing) > 0 {
		element := g.Free[missing[0]]
		return nil, source.Errors{source.Errorf(source.Pos{File: option}, "%s needs %s, which the run did not keep", text, g.ElementName(element)).
			Hintf("run again with this --expr, or with %s in --monitor", g.VariableOf(element).Name)}
	}
	for _, k := range tape.Used(v, q.columns) {
		q.Inputs = append(q.Inputs, int(k))
	}
	q.Event, q.program = v.Span().IsEvent(), q.module.Compile(q.result.Set(v))
	q.module.Seal()
	return q, nil
}

func (m *Model) expression(option, text string) (*graph.Expression, error) {
	parsed, err := syntax.ParseExpr(option, text)
	if err != nil {
		return nil, err
	}
	if err := m.checkVariables(parsed); err != nil {
		return nil, quoted(err, option, text)
	}
	e, err := m.Graph.Expression(parsed)
	if err == nil && len(e.Dims()) > 0 {
		err = source.Errors{source.Errorf(parsed.Position(), "%s is %v, but must be a scalar", parsed, e.Dims()).
			Hintf("give an index, or use a function such as sum or max")}
	}
	return e, quoted(err, option, text)
}

// Eval computes the query from inputs[k][chain][draw], where k follows q.Inputs.
func (q *Query) Eval(inputs [][][]float64, chains, draws int) [][]float64 {
	machine := q.module.NewMachine(lanes.Best())
	columns, result := machine.Rows(q.columns), &machine.Rows(q.result)[0]
	out := slices.Collect(slices.Chunk(make([]float64, chains*max(draws, 1)), max(draws, 1)))
	for chain := range out {
		out[chain] = out[chain][:draws]
		for from := 0; from < draws; from += lanes.Width { // a lane is a draw here
			for k, column := range q.Inputs {
				copy(columns[column][:], inputs[k][chain][from:])
			}
			machine.Run(q.program)
			copy(out[chain][from:], result[:])
		}
	}
	return out
}
