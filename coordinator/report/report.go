// Package report shows a run as a page: written to one file, or live through the
// dashboard. Every figure and sentence is made in Go; the page's script only lays
// them out, and always as text.
package report

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/mixwell/mixwell/coordinator/charts"
	"github.com/mixwell/mixwell/coordinator/summary"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

// A Report is a run and what is known of it.
type Report struct {
	Run     *summary.Run
	Summary *mixwellv1.Summary
	Words   Words

	Info *mixwellv1.RunInfo // nil for another program's draws
	Job  *mixwellv1.FolderJob
	// Files are where another program's draws came from.
	Files []string
}

// Words is a summary as the terminal words it.
type Words struct {
	Heading  string     `json:"heading"`
	Verdict  string     `json:"verdict"`
	Findings []Item     `json:"findings,omitempty"`
	Advice   []Item     `json:"advice,omitempty"`
	Remarks  []string   `json:"remarks,omitempty"`  // on the run
	Captions []string   `json:"captions,omitempty"` // on the table
	Headings []string   `json:"headings,omitempty"`
	Cells    [][]string `json:"-"` // by variable, then heading
}

// An Item is a finding or a piece of advice.
type Item struct {
	Variable string `json:"variable,omitempty"`
	Label    string `json:"label,omitempty"`
	Evidence string `json:"evidence"`
	Action   string `json:"action,omitempty"`
	Mild     bool   `json:"mild,omitempty"` // more draws are all it takes
}

// An Overview is all of a page but its plots.
type Overview struct {
	Words
	Title     string    `json:"title"`
	Converged bool      `json:"converged"`
	Going     bool      `json:"going"` // the run had not ended
	Ending    string    `json:"ending,omitempty"`
	Variables []Subject `json:"variables,omitempty"` // expressions, scalars, then arrays
	Worst     []int     `json:"worst,omitempty"`     // of Variables
	Pairs     []Subject `json:"pairs,omitempty"`
	Arrays    []Subject `json:"arrays,omitempty"`
	Record    Record    `json:"record"`
}

// A Subject is something that has plots: a variable, a pair or an array.
type Subject struct {
	Name   string   `json:"name"`
	Second string   `json:"second,omitempty"`
	Cells  []string `json:"cells,omitempty"`
	Fault  string   `json:"fault,omitempty"`
	Mild   bool     `json:"mild,omitempty"`
	Rough  bool     `json:"rough,omitempty"`
	At     []int    `json:"at,omitempty"` // in a file: the bundle with its plots, and their place in it
}

const (
	mostPairs  = 6
	mostArrays = 200
)

// BurningIn reports whether the run has no kept draws.
func (r *Report) BurningIn() bool {
	return r.Info != nil && (r.Info.BurninDraws == nil || r.Info.GetBurninDraws() >= r.Info.GetStoredDraws())
}

// Album returns the run's plots.
func (r *Report) Album(ctx context.Context) *charts.Album {
	stage := charts.Sampled
	switch {
	case r.Info == nil:
		stage = charts.Imported
	case r.BurningIn():
		stage = charts.BurningIn
	}
	return charts.New(ctx, r.Run, r.Summary, stage)
}

// Overview finds what there is to show.
func (r *Report) Overview(ctx context.Context) (*Overview, error) {
	o := &Overview{
		Words: r.Words, Title: r.Info.GetModelName(), Converged: r.Summary.GetConverged(), Record: r.record(),
		Going: r.Info != nil && r.Info.GetPhase() != mixwellv1.Phase_PHASE_ENDED, Ending: r.Info.GetStopMessage(),
	}
	if len(r.Files) > 0 {
		o.Title = r.Files[0]
	}
	if len(r.Files) > 1 {
		o.Title += " and others"
	}
	album := r.Album(ctx)
	r.list(o, album)
	arrays := album.Arrays()
	for _, name := range arrays[:min(len(arrays), mostArrays)] {
		o.Arrays = append(o.Arrays, Subject{Name: name})
	}
	// A condition goes with whatever it reads, and makes two lines of dots.
	events := map[string]bool{}
	for _, c := range r.Run.Columns {
		if c.GetEvent() {
			events[c.GetName()] = true
		}
	}
	pairs, err := summary.Correlated(ctx, r.Run, 10*mostPairs)
	for _, pair := range pairs {
		if len(o.Pairs) < mostPairs && !events[pair.GetFirst()] && !events[pair.GetSecond()] {
			o.Pairs = append(o.Pairs, Subject{Name: pair.GetFirst(), Second: pair.GetSecond()})
		}
	}
	return o, err
}

// list fills in the variables, and ranks them: those with findings as the verdict
// lists them, then by R-hat where it is too high, then by the smaller ESS.
func (r *Report) list(o *Overview, album *charts.Album) {
	type standing struct{ finding, rhat, ess float64 }
	var standings []standing
	place := map[string]int{}
	add := func(name string, cells []string, row *mixwellv1.Variable) {
		if _, listed := place[name]; listed || !album.Has(name) {
			return
		}
		s := standing{finding: math.Inf(1), ess: math.Inf(1)}
		if row.GetRhat() > 1.01 {
			s.rhat = row.GetRhat()
		}
		for _, ess := range []float64{row.GetEssBulk(), row.GetEssTail()} {
			if ess < s.ess {
				s.ess = ess
			}
		}
		place[name], standings = len(standings), append(standings, s)
		o.Variables = append(o.Variables, Subject{Name: name, Cells: cells})
	}
	rows := r.Summary.GetVariables()
	columns := max(0, len(rows)-len(r.Run.Exprs))
	for i := columns; i < len(rows); i++ {
		add(rows[i].GetName(), r.Words.Cells[i], rows[i])
	}
	for _, i := range scalarsFirst(rows[:columns]) {
		add(rows[i].GetName(), r.Words.Cells[i], rows[i])
	}
	for k, f := range r.Words.Findings {
		add(f.Variable, nil, nil) // if it is not monitored
		if i, ok := place[f.Variable]; ok && o.Variables[i].Fault == "" {
			o.Variables[i].Fault, o.Variables[i].Mild, standings[i].finding = f.Label, f.Mild, float64(k)
		}
	}
	for i := range standings {
		o.Worst = append(o.Worst, i)
	}
	slices.SortStableFunc(o.Worst, func(i, j int) int {
		a, b := standings[i], standings[j]
		return cmp.Or(cmp.Compare(a.finding, b.finding), cmp.Compare(b.rhat, a.rhat), cmp.Compare(a.ess, b.ess))
	})
}

// scalarsFirst orders a list so that a long array does not bury what follows it.
func scalarsFirst[T interface{ GetName() string }](list []T) []int {
	var scalars, elements []int
	for i, item := range list {
		if strings.Contains(item.GetName(), "[") {
			elements = append(elements, i)
		} else {
			scalars = append(scalars, i)
		}
	}
	return append(scalars, elements...)
}

// A Picture is a plot as the page gets it.
type Picture struct {
	Kind string `json:"kind"`
	SVG  string `json:"svg"`
}

// Pictures draws charts for the page.
func Pictures(all ...charts.Chart) []Picture {
	pictures := make([]Picture, len(all))
	for i, c := range all {
		pictures[i] = Picture{c.Kind, c.SVG()}
	}
	return pictures
}
