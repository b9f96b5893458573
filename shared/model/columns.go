package model

import (
	"slices"
	"strings"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/builtin"
	"github.com/mixwell/mixwell/shared/dist"
	"github.com/mixwell/mixwell/shared/graph"
	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/shared/tape"
)

// Columns that hold no element of the graph.
const (
	LogDensity int32 = -1 - iota
	Deviance
)

const (
	// MostColumns limits what one run keeps.
	MostColumns = 1_000_000
	// mostWatched limits the parameters that are kept only for the verdict.
	mostWatched = 32

	devianceName = "deviance"
)

func (m *Model) chooseColumns(job *mixwellv1.Job) error {
	monitored, err := m.monitored(job.GetMonitors())
	faults := listOf(err)
	var others []int32
	for _, text := range job.GetExpressions() {
		e, err := m.expression("--expr", text)
		if faults = append(faults, listOf(err)...); err == nil {
			others = append(others, slices.DeleteFunc(e.Reads(), m.isConstant)...)
		}
	}
	if len(faults) > 0 {
		return faults
	}
	kept := map[int32]bool{}
	for k, element := range slices.Concat(monitored, others, m.topLevel(), []int32{LogDensity}) {
		if !kept[element] {
			kept[element] = true
			m.Elements = append(m.Elements, element)
			m.Columns = append(m.Columns, m.column(element, k < len(monitored)))
		}
	}
	if len(m.Columns) > MostColumns {
		return source.Errorf(source.Pos{File: "--monitor"}, "the run would keep %d variables, and the limit is %d", len(m.Columns), MostColumns).
			Hintf("name the variables that you need")
	}
	m.markEvents()
	return nil
}

func (m *Model) isConstant(element int32) bool {
	_, known := m.Graph.Known(element)
	return known || !m.Graph.Defined(element)
}

func (m *Model) monitored(names []string) ([]int32, error) {
	var elements []int32
	var faults source.Errors
	for _, name := range names {
		if strings.TrimSpace(name) == devianceName && m.Graph.Variable(devianceName) == nil {
			elements = append(elements, Deviance)
			continue
		}
		some, err := m.selection("--monitor", name)
		if err == nil && len(some) == 0 {
			err = source.Errorf(source.Pos{File: "--monitor"}, "%s has no elements that the model defines", name).Hintf("check the bounds of the loop that defines it")
		}
		elements, faults = append(elements, some...), append(faults, listOf(err)...)
	}
	if len(names) > 0 {
		return elements, faults.Err()
	}
	var scalars []int32
	for _, v := range m.Graph.Variables {
		if v.Hidden() || v.Size() == 0 || !v.InModel() {
			continue
		}
		for _, at := range builtin.ColumnMajor(v.Dims) {
			if element := v.First + at; m.Graph.Slot(element) >= 0 {
				elements = append(elements, element)
			} else if len(v.Dims) == 0 && !m.isConstant(element) {
				scalars = append(scalars, element)
			}
		}
	}
	return append(elements, scalars...), nil
}

// topLevel lists the parameters that the verdict watches even if the user does
// not: those whose priors have no unknowns, improper ones first.
func (m *Model) topLevel() []int32 {
	g, walker := m.Graph, m.Graph.NewWalker()
	var flat, proper []int32
	for _, b := range g.Batches {
		if b.Kind != graph.Stochastic || b.Observed || b.Dist.Discrete || b.Hidden() || len(b.Nodes)*b.Dims().Size() > mostWatched {
			continue
		}
		for _, node := range b.Nodes {
			if !g.Informed(node) || !b.Dist.Improper && len(walker.Parents(nil, node)) > 0 {
				continue
			}
			if free := slices.DeleteFunc(g.Elements(node), m.isConstant); b.Dist.Improper {
				flat = append(flat, free...)
			} else {
				proper = append(proper, free...)
			}
		}
	}
	all := append(flat, proper...)
	return all[:min(len(all), mostWatched)]
}

func (m *Model) column(element int32, monitored bool) *mixwellv1.Column {
	c := &mixwellv1.Column{Monitored: monitored, Kind: mixwellv1.ColumnKind_COLUMN_KIND_DERIVED}
	switch element {
	case LogDensity:
		c.Name, c.Kind = "log density", mixwellv1.ColumnKind_COLUMN_KIND_LOG_DENSITY
	case Deviance:
		c.Name = devianceName
	default:
		c.Name = m.Graph.ElementName(element)
		if m.isContinuous(element) {
			// An element of a Dirichlet may be zero by construction.
			if b := m.Graph.BatchOf(m.Graph.Owner(element)); b.Dist != dist.Dirichlet {
				c.Kind, c.FlatPrior = mixwellv1.ColumnKind_COLUMN_KIND_PARAMETER, b.Dist.Improper && !b.Hidden()
			}
		}
	}
	return c
}

// markEvents finds the columns that can only be 0 or 1.
func (m *Model) markEvents() {
	g := m.Graph
	byBatch := map[*graph.Batch][]int{}
	for k, element := range m.Elements {
		if element >= 0 && !m.isConstant(element) {
			b := g.BatchOf(g.Owner(element))
			byBatch[b] = append(byBatch[b], k)
		}
	}
	scope := g.NewScope(new(tape.Module).Scratch(len(g.Free)).Value())
	for _, b := range g.Batches {
		var elements []int32
		for _, k := range byBatch[b] {
			elements = append(elements, m.Elements[k])
		}
		if len(elements) > 0 && scope.Elements(elements).Span().IsEvent() {
			for _, k := range byBatch[b] {
				m.Columns[k].Event = true
			}
		}
	}
}
