package report

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/mixwell/mixwell/coordinator/charts"
	"github.com/mixwell/mixwell/shared/source"
)

// A Choice says which plots are wanted as files.
type Choice struct {
	// Variables are elements, arrays or expressions. With none, the worst variables,
	// the most correlated pairs and the arrays are drawn.
	Variables []string
	Kinds     []string // all, if empty
}

// A Figure is a plot and a name for its file, unlike any other's and with no extension.
type Figure struct {
	Name string
	charts.Chart
}

const (
	defaultVariables = 10
	mostVariables    = 1000
)

var variableKinds = []string{charts.GRB, charts.History, charts.Density, charts.Autocorrelation, charts.Ranks}

// Kinds lists the kinds of plot.
func Kinds() []string { return append(slices.Clone(variableKinds), charts.Scatter, charts.Caterpillar) }

func (c Choice) wants(kinds ...string) bool {
	return len(c.Kinds) == 0 || slices.ContainsFunc(kinds, func(kind string) bool { return slices.Contains(c.Kinds, kind) })
}

// Figures draws the chosen plots, one subject at a time. It ends at an error.
func (r *Report) Figures(ctx context.Context, c Choice) iter.Seq2[Figure, error] {
	return func(yield func(Figure, error) bool) {
		album, names := r.Album(ctx), fileNames{}
		o, err := r.subjects(ctx, album, c)
		if err != nil {
			yield(Figure{}, err)
			return
		}
		emit := func(subject string, err error, drawn ...charts.Chart) bool {
			if err != nil {
				yield(Figure{}, err)
				return false
			}
			stem := names.stem(subject)
			return !slices.ContainsFunc(drawn, func(chart charts.Chart) bool {
				return c.wants(chart.Kind) && !yield(Figure{stem + "-" + chart.Kind, chart}, nil)
			})
		}
		for _, s := range o.Variables {
			if drawn, err := album.Variables(ctx, []string{s.Name}, false); !emit(s.Name, err, slices.Concat(drawn...)...) {
				return
			}
		}
		for _, s := range o.Pairs {
			if chart, err := album.Pair(ctx, s.Name, s.Second); !emit(s.Name+" "+s.Second, err, chart) {
				return
			}
		}
		for _, s := range o.Arrays {
			if chart, err := album.Array(s.Name); !emit(s.Name, err, chart) {
				return
			}
		}
	}
}

// subjects returns an overview with just what was chosen. Two variables make a pair.
func (r *Report) subjects(ctx context.Context, album *charts.Album, c Choice) (*Overview, error) {
	o, where := new(Overview), source.Pos{File: "--variable"}
	names := c.Variables
	if len(names) == 0 {
		all, err := r.Overview(ctx)
		if err != nil {
			return nil, err
		}
		o.Pairs, o.Arrays, names = all.Pairs, all.Arrays, album.Asked()
		for _, i := range all.Worst[:min(len(all.Worst), defaultVariables)] {
			names = append(names, all.Variables[i].Name)
		}
	}
	listed := map[string]bool{}
	add := func(to *[]Subject, name string) {
		if !listed[name] {
			listed[name], *to = true, append(*to, Subject{Name: name})
		}
	}
	for _, name := range names {
		if !album.Has(name) {
			name = strings.Join(strings.Fields(name), "") // as in b[2, 3]
		}
		switch elements := album.Elements(name); {
		case album.Has(name):
			add(&o.Variables, name)
		case len(elements) == 0:
			return nil, source.Errorf(where, "there is no variable or array %q", name).Hintf("name it as the summary does; an expression needs --expr too")
		default:
			add(&o.Arrays, name)
			for _, row := range elements {
				add(&o.Variables, row.GetName())
			}
		}
	}
	if len(c.Variables) > 0 && len(o.Variables) == 2 {
		o.Pairs = []Subject{{Name: o.Variables[0].Name, Second: o.Variables[1].Name}}
	}
	for _, part := range []struct {
		subjects *[]Subject
		kinds    []string
	}{{&o.Variables, variableKinds}, {&o.Pairs, []string{charts.Scatter}}, {&o.Arrays, []string{charts.Caterpillar}}} {
		if !c.wants(part.kinds...) {
			*part.subjects = nil
		}
	}
	if len(o.Variables) > mostVariables {
		return nil, source.Errorf(where, "that is %d variables, and the limit is %d", len(o.Variables), mostVariables).
			Hintf("name some elements, or add --plot caterpillar")
	}
	return o, nil
}

// fileNames holds those given out, in lower case: some file systems ignore case.
type fileNames map[string]bool

// stem keeps a subject's letters and digits, so it can be neither a path nor an option.
func (taken fileNames) stem(subject string) string {
	words := strings.FieldsFunc(subject, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	runes := []rune(strings.Join(words, "_"))
	base := string(runes[:min(len(runes), 50)])
	if base == "" {
		base = "variable"
	}
	stem := base
	for n := 2; taken[strings.ToLower(stem)]; n++ {
		stem = fmt.Sprintf("%s~%d", base, n)
	}
	taken[strings.ToLower(stem)] = true
	return stem
}
