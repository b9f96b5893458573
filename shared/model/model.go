// Package model checks a job and compiles it: the graph, the columns to store,
// the initial values and the steps. The coordinator and every worker compile
// the same job to the same result.
package model

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strings"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/graph"
	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/shared/syntax"
	"github.com/mixwell/mixwell/shared/wire"
)

// The samplers.
const (
	Auto       = "auto"
	Gibbs      = "gibbs"
	Metropolis = "metropolis"
	Normal     = "normal"
	Vector     = "vector"
)

// Samplers lists the values of --sampler.
var Samplers = []string{Auto, Gibbs, Metropolis, Normal, Vector}

// Model is a compiled job. It is safe for concurrent use.
type Model struct {
	Graph   *graph.Graph
	Columns []*mixwellv1.Column
	// Elements gives the element that each column holds, or LogDensity or Deviance.
	Elements []int32
	Inits    []Inits
	Sampler  string
	Steps    map[int32]float64 // by slot
	NoAdapt  bool
	Warnings []string

	name, text string
}

// Compile checks and compiles a job. An error means bad input, and is a [source.Errors].
func Compile(job *mixwellv1.Job) (*Model, error) {
	m := &Model{name: job.GetModelName(), text: job.GetModelText(), Sampler: job.GetSampler(), NoAdapt: job.GetNoAdapt()}
	if m.name == "" {
		m.name = "model"
	}
	file, err := syntax.Parse(m.name, m.text)
	if err != nil {
		return nil, err
	}
	given, err := wire.Set(job.GetData())
	if err != nil {
		return nil, err
	}
	if len(file.DataFiles) > 0 && len(given) == 0 {
		return nil, source.Errors{source.Errorf(source.Pos{File: m.name}, "the model's header names data files, but a model cannot open files").
			Hintf("give them with --data")}
	}
	if m.Graph, err = graph.Compile(file, given); err != nil {
		return nil, m.Quote(err)
	}
	m.Warnings = slices.Clone(m.Graph.Warnings)
	if len(m.Graph.Free) == 0 {
		return nil, source.Errors{source.Errorf(source.Pos{File: m.name}, "the model has no unobserved stochastic node, so there is nothing to sample").
			Hintf("give each unknown a distribution with ~, and leave it out of the data")}
	}
	var faults source.Errors
	for _, err := range []error{m.chooseColumns(job), m.readInits(job.GetInits()), m.readSteps(job.GetSteps()), m.chooseSampler()} {
		faults = append(faults, listOf(err)...)
	}
	if err := faults.Err(); err != nil {
		return nil, m.Quote(err)
	}
	return m, nil
}

// Quote gives the errors in err that point into the model their lines of text.
func (m *Model) Quote(err error) error {
	list := listOf(err)
	if list == nil {
		return err
	}
	list.Quote(m.name, m.text)
	return list
}

func listOf(err error) source.Errors {
	if one, ok := errors.AsType[*source.Error](err); ok {
		return source.Errors{one}
	}
	list, _ := errors.AsType[source.Errors](err)
	return list
}

func (m *Model) chooseSampler() error {
	if m.Sampler == "" {
		m.Sampler = Auto
	}
	option := source.Pos{File: "--sampler"}
	switch {
	case !slices.Contains(Samplers, m.Sampler):
		return source.Errorf(option, "there is no sampler called %q", m.Sampler).Hintf("choose from %s", strings.Join(Samplers, ", "))
	case len(m.Steps) == 0 || m.Sampler == Metropolis || m.Sampler == Normal:
	case m.Sampler == Auto:
		m.Sampler = Metropolis
	default:
		return source.Errorf(option, "%s takes no --step", m.Sampler).Hintf("use --sampler %s or %s", Metropolis, Normal)
	}
	return nil
}

// readSteps lets the step of an element override that of its whole variable.
func (m *Model) readSteps(steps map[string]float64) error {
	var faults source.Errors
	m.Steps = map[int32]float64{}
	for _, name := range slices.Sorted(maps.Keys(steps)) {
		faults = append(faults, listOf(m.readStep(name, steps[name]))...)
	}
	return faults.Err()
}

func (m *Model) readStep(name string, d float64) error {
	option := source.Pos{File: "--step"}
	elements, err := m.selection(option.File, name)
	if err != nil {
		return err
	}
	if !(d > 0) || math.IsInf(d, 1) {
		return source.Errorf(option, "the step of %s is %g, but must be positive", name, d).Hintf("try about three of its posterior standard deviations")
	}
	elements = slices.DeleteFunc(elements, func(element int32) bool { return !m.isContinuous(element) })
	if len(elements) == 0 {
		return source.Errorf(option, "%s is not a continuous parameter, so it has no step", name).Hintf("name an unobserved node on the left of a ~")
	}
	for _, slot := range m.Graph.Slots(elements) {
		m.Steps[slot] = d
	}
	return nil
}

func (m *Model) isContinuous(element int32) bool {
	return m.Graph.Slot(element) >= 0 && !m.Graph.BatchOf(m.Graph.Owner(element)).Dist.Discrete
}

// selection lists the elements that an option's text names.
func (m *Model) selection(option, text string) ([]int32, error) {
	e, err := syntax.ParseExpr(option, text)
	if err != nil {
		return nil, err
	}
	ref, ok := e.(*syntax.Ref)
	if !ok {
		return nil, source.Errorf(e.Position(), "%s is not a variable or a part of one", e).Hintf("use --expr for a function of the draws")
	}
	if err := m.checkVariables(ref); err != nil {
		return nil, quoted(err, option, text)
	}
	elements, err := m.Graph.Select(ref)
	return elements, quoted(err, option, text)
}

// checkVariables finds names in an option that the model does not have.
func (m *Model) checkVariables(e syntax.Expr) error {
	var faults source.Errors
	syntax.Walk(e, func(e syntax.Expr) bool {
		if ref, ok := e.(*syntax.Ref); ok && m.Graph.Variable(ref.Name) == nil {
			fault := source.Errorf(ref.Pos, "the model has no variable called %s", ref.Name)
			if near := source.Nearest(ref.Name, m.Graph.Names()); near != "" {
				fault = fault.Hintf("did you mean %s?", near)
			}
			faults = append(faults, fault)
		}
		return true
	})
	return faults.Err()
}

func quoted(err error, option, text string) error {
	listOf(err).Quote(option, text)
	return err
}
