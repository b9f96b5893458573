// Package charts draws the plots of a run: each kind once, for the report, the
// dashboard and the files for papers. Memory does not grow with a run's length.
package charts

import (
	"context"
	"slices"
	"sync"

	"github.com/mixwell/mixwell/coordinator/diagnostics"
	"github.com/mixwell/mixwell/coordinator/plot"
	"github.com/mixwell/mixwell/coordinator/summary"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/source"
)

// The kinds of plot.
const (
	GRB             = "grb"
	History         = "history"
	Density         = "density"
	Autocorrelation = "autocorrelation"
	Ranks           = "ranks"
	Scatter         = "scatter"
	Caterpillar     = "caterpillar"
)

// A Chart is a figure and its kind.
type Chart struct {
	Kind string
	*plot.Figure
}

// An Album draws one run. It is safe for concurrent use.
type Album struct {
	run       *summary.Run
	answer    *mixwellv1.Summary
	stage     Stage
	most      int // the values of one variable that are held at once
	variables map[string]*variable
	given     func() ([][]float64, error)
}

// A Stage says what a run's draws are.
type Stage int

// The stages.
const (
	Sampled   Stage = iota // burn-in, if there was any, and then kept draws
	BurningIn              // all burn-in, whose second half stands in for kept draws
	Imported               // another program's draws
)

type variable struct {
	name   string
	column int
	expr   *summary.Expr       // nil for a column
	row    *mixwellv1.Variable // nil if it is not monitored
	shade  *variable           // the first event that reads it
	event  bool
}

// shadedInputs is the most variables that an event may read and still be shaded on each.
const shadedInputs = 4

// New returns the album of a run. The run may have more draws than the answer saw.
// The context must last as long as the album.
func New(ctx context.Context, run *summary.Run, answer *mixwellv1.Summary, stage Stage) *Album {
	a := &Album{run: run, answer: answer, stage: stage, most: 1 << 21, variables: make(map[string]*variable, len(run.Columns))}
	for i, c := range run.Columns {
		a.variables[c.GetName()] = &variable{name: c.GetName(), column: i, event: c.GetEvent()}
	}
	for i := range run.Exprs {
		e := &run.Exprs[i]
		if a.variables[e.Text] != nil {
			continue
		}
		v := &variable{name: e.Text, expr: e, event: e.Event}
		a.variables[e.Text] = v
		for _, column := range e.Inputs {
			if input := a.column(column); e.Event && len(e.Inputs) <= shadedInputs && input.shade == nil {
				input.shade = v
			}
		}
	}
	for _, row := range answer.GetVariables() {
		if v := a.variables[row.GetName()]; v != nil {
			v.row = row
		}
	}
	a.given = sync.OnceValues(func() ([][]float64, error) {
		if run.Given == nil {
			return nil, nil
		}
		return a.readOne(ctx, &variable{expr: run.Given}, a.kept())
	})
	return a
}

func (a *Album) column(i int) *variable { return a.variables[a.run.Columns[i].GetName()] }

// Has reports whether name is a stored variable or an expression.
func (a *Album) Has(name string) bool { return a.variables[name] != nil }

// Asked returns the expressions, and the variables on which they are shaded.
func (a *Album) Asked() []string {
	var names []string
	for _, e := range a.run.Exprs {
		names = append(names, e.Text)
		for _, column := range e.Inputs {
			if v := a.column(column); v.shade != nil {
				names = append(names, v.name)
			}
		}
	}
	return names
}

func (a *Album) find(names ...string) ([]*variable, error) {
	found := make([]*variable, len(names))
	for i, name := range names {
		if found[i] = a.variables[name]; found[i] == nil {
			return nil, source.Errorf(source.Pos{}, "the run has no variable %q", name)
		}
	}
	return found, nil
}

// Variables returns the plots of each named variable. Rough ones have fewer points.
// Names in the order of their columns are read fastest.
func (a *Album) Variables(ctx context.Context, names []string, rough bool) ([][]Chart, error) {
	all, err := a.find(names...)
	if err != nil {
		return nil, err
	}
	sample := samples.Get().(*diagnostics.Sample)
	defer samples.Put(sample)
	var out [][]Chart
	for group := range slices.Chunk(all, max(1, a.most/max(1, a.run.Chains*a.run.Total))) {
		draws, err := a.gather(ctx, group, rough)
		for i := 0; err == nil && i < len(group); i++ {
			var charts []Chart
			charts, err = a.draw(ctx, group[i], &draws[i], sample)
			out = append(out, charts)
		}
		if err != nil {
			return nil, err
		}
	}
	return out, nil
}

var samples = sync.Pool{New: func() any { return new(diagnostics.Sample) }}

func (a *Album) draw(ctx context.Context, v *variable, d *draws, sample *diagnostics.Sample) ([]Chart, error) {
	var charts []Chart
	if !v.event { // whose 80 % width is 0 or 1
		sample.Load(d.all)
		charts = append(charts, Chart{GRB, a.grb(v, sample, d.rough)})
	}
	charts = append(charts, Chart{History, a.history(v, d.trace, d.rough)})
	sample.Load(d.kept)
	ranks := Chart{Ranks, rankPlot(v, d.kept, sample, d.rough)}
	lags := Chart{Autocorrelation, a.autocorrelation(v, d.latest, d.rough)}
	density, err := a.density(ctx, v, d, sample)
	if charts = append(charts, Chart{Density, density}, lags); !v.event {
		charts = append(charts, ranks)
	}
	for _, c := range charts {
		if c.Figure != nil {
			c.Rough = d.rough
		}
	}
	return charts, err
}
