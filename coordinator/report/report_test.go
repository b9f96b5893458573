package report

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mixwell/mixwell/coordinator/summary"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

// columns computes its draws: noise, about a level that may differ between chains.
type columns []float64

const chains, draws = 4, 200

func (apart columns) Read(wanted []int, from, to, stride int) ([][][]float64, error) {
	out := make([][][]float64, len(wanted))
	for i, column := range wanted {
		for c := range chains {
			var x []float64
			for d := from; d < to; d += stride {
				x = append(x, apart[column]*float64(c)+rand.New(rand.NewPCG(uint64(column*chains+c), uint64(d))).NormFloat64())
			}
			out[i] = append(out[i], x)
		}
	}
	return out, nil
}

func reportOf(t *testing.T, apart columns, names ...string) *Report {
	r := &Report{Files: []string{"draws.csv"}, Run: &summary.Run{Draws: apart, Chains: chains, Thin: 1, Total: draws, TargetESS: 100}}
	for i := range apart {
		if i >= len(names) {
			names = append(names, fmt.Sprintf("b[%d]", i))
		}
		r.Run.Columns = append(r.Run.Columns, &mixwellv1.Column{Name: names[i], Monitored: true})
	}
	var err error
	if r.Summary, err = summary.Summarise(t.Context(), r.Run, false); err != nil {
		t.Fatal(err)
	}
	r.Words.Cells = make([][]string, len(apart))
	return r
}

func unpack(t *testing.T, page, id string, into any) {
	t.Helper()
	_, rest, _ := strings.Cut(page, `id="`+id+`">`)
	text, _, _ := strings.Cut(rest, "<")
	z, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(text)))
	if err == nil {
		err = json.NewDecoder(z).Decode(into)
	}
	if err != nil {
		t.Fatal(id, err)
	}
}

func TestTheWorstAreDrawnInFullAndTheRestWithinLimits(t *testing.T) {
	apart := make(columns, 150)
	apart[140], apart[7], apart[90] = 3, 1, 0.5
	r := reportOf(t, apart)
	r.Words.Findings = []Item{{Variable: "b[90]", Label: "stuck"}, {Variable: "no such column"}}
	var page bytes.Buffer
	if err := r.writeHTML(t.Context(), &page, limits{fine: 3, drawn: 1000, reading: 80 * chains * draws}); err != nil {
		t.Fatal(err)
	}
	var o Overview
	unpack(t, page.String(), "overview", &o)
	if len(o.Variables) != 150 || !slices.Equal(o.Worst[:3], []int{90, 140, 7}) || o.Variables[90].Fault != "stuck" {
		t.Fatalf("%d variables, the worst being %v", len(o.Variables), o.Worst[:3])
	}
	for rank, i := range o.Worst {
		v := o.Variables[i]
		if (v.At != nil) != (rank < 80) || v.Rough != (rank >= 3 && rank < 80) {
			t.Fatalf("number %d is %+v", rank, v)
		}
		if v.At != nil && rank%13 == 1 {
			var bundle [][]Picture
			unpack(t, page.String(), fmt.Sprint("bundle-", v.At[0]), &bundle)
			if pictures := bundle[v.At[1]]; len(pictures) != 5 || !strings.Contains(pictures[1].SVG, ">History of "+v.Name+"<") {
				t.Errorf("%s has the wrong plots", v.Name)
			}
		}
	}
	if got := o.Pairs[0]; got.Name != "b[7]" || got.Second != "b[140]" || len(o.Arrays) != 1 {
		t.Errorf("the first pair is %+v, and the arrays %+v", got, o.Arrays)
	}
	if outside := regexp.MustCompile(`https?:|(src|href)="[^d]`).FindString(page.String()); outside != "" {
		t.Errorf("the page refers to %s", outside)
	}
}

func TestFilesHaveSafeNamesOfTheirOwn(t *testing.T) {
	names := []string{"../../up", "-rf", "a[1,2]", "A.1.2", "a_1_2", "<>", "θ", strings.Repeat("long", 100)}
	var got []string
	for figure, err := range reportOf(t, make(columns, len(names)), names...).Figures(t.Context(), Choice{Variables: names, Kinds: []string{"grb"}}) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, strings.TrimSuffix(figure.Name, "-grb"))
	}
	if want := []string{"up", "rf", "a_1_2", "A_1_2~2", "a_1_2~3", "variable", "θ", names[7][:50]}; !slices.Equal(got, want) {
		t.Errorf("the names are %q, want %q", got, want)
	}
}

func TestTheCommandNamesEverythingThatFixesTheDraws(t *testing.T) {
	from := func(file, name string) *mixwellv1.Array {
		return &mixwellv1.Array{Name: name, Values: []float64{math.Pi}, Position: &mixwellv1.Position{File: file}}
	}
	got := command(&mixwellv1.Job{
		ModelName: "-it's $(a).bug", Data: []*mixwellv1.Array{from("d.csv", "x"), from("d.csv", "y"), from("--set", "N")},
		Inits:    []*mixwellv1.Inits{{Arrays: []*mixwellv1.Array{from("i.json", "a")}}, {Arrays: []*mixwellv1.Array{from("i.json", "a")}}},
		Monitors: []string{"a", "b[1,2]"}, Sampler: "normal", Steps: map[string]float64{"a": 0.5}, NoAdapt: true,
	}, &mixwellv1.RunOptions{
		Seed: new(uint64(7)), Chains: 8, Burnin: new(int64(0)), Thin: 2, UntilEss: 1e6, UntilMcse: 0.001, Expressions: []string{"a > 0"}, Given: "a < 9",
		Running: []string{"u", "v"},
	})
	const want = `mixwell run './-it'\''s $(a).bug' --data d.csv --set 'N=3.141592653589793' --inits i.json --monitor 'a,b[1,2]' ` +
		`--running u,v --expr 'a > 0' --given 'a < 9' --sampler normal --step 'a=0.5' --no-adapt --seed 7 --chains 8 --burnin 0 --thin 2 --until-ess 1e+06 --until-mcse 0.001`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
