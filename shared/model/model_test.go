package model

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/data"
	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/shared/wire"
)

type job = mixwellv1.Job

const example = `model {
	mu ~ dflat(); tau ~ dgamma(1, 1)
	sigma <- 1 / sqrt(tau); above <- step(mu); k <- 2
	for (i in 1:2) {
		z[i] ~ dbern(0.5)
		for (j in 1:2) { b[i, j] ~ dnorm(mu, tau) }
		m[i] <- b[i, 1] + z[i] * b[i, 2]
		y[i] ~ dnorm(m[i], 1)
	}
	holed[2] <- mu
}`

func arrays(t *testing.T, text string) []*mixwellv1.Array {
	t.Helper()
	set, err := data.Read("data", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return wire.Arrays(set)
}

func inits(t *testing.T, texts ...string) []*mixwellv1.Inits {
	var sets []*mixwellv1.Inits
	for _, text := range texts {
		read, err := data.ReadInits("inits", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		sets = append(sets, &mixwellv1.Inits{Arrays: wire.Arrays(read[0])})
	}
	return sets
}

// compile fills in the example unless j has a model.
func compile(t *testing.T, j *job) (*Model, error) {
	if j.ModelText == "" {
		j.ModelText, j.Data = example, arrays(t, `{"y": [1, null], "spare": [5, 6], "other": 3}`)
	}
	return Compile(j)
}

func mustCompile(t *testing.T, j *job) *Model {
	t.Helper()
	m, err := compile(t, j)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// columns lists the columns, in brackets those that are not monitored, and with a ? the events.
func columns(m *Model) string {
	var names []string
	for _, c := range m.Columns {
		name := c.Name
		if c.Event {
			name += "?"
		}
		if !c.Monitored {
			name = "(" + name + ")"
		}
		names = append(names, name)
	}
	return strings.Join(names, " ")
}

func TestColumns(t *testing.T) {
	for want, j := range map[string]*job{
		"mu tau z[1]? z[2]? b[1,1] b[2,1] b[1,2] b[2,2] y[2] sigma above? (log density)": {},
		"b[2,1] b[2,2] m[1] deviance (mu) (tau) (log density)":                           {Monitors: []string{"b[2, ]", "m[k - 1]", "b[2,1]", "deviance"}},
		"holed[2] y[1] y[2] tau (mu) (log density)":                                      {Monitors: []string{"holed", "y", "tau"}},
		"mu (m[1]) (m[2]) (tau) (log density)":                                           {Monitors: []string{"mu"}, Expressions: []string{"sum(m) > y[1]"}},
	} {
		if got := columns(mustCompile(t, j)); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestInits(t *testing.T) {
	m := mustCompile(t, &job{Inits: inits(t, `{"mu": 2, "b": [[1, null], [3, 4]], "y": [1, 9], ".RNG.seed": 1}`, `{"tua": 1, "sigma": 1, "y": [5, null]}`)})
	var given []string
	for slot, x := range m.Inits[0].Values {
		if !math.IsNaN(x) {
			given = append(given, fmt.Sprint(m.Graph.ElementName(m.Graph.Free[slot]), "=", x))
		}
	}
	if want := "mu=2 b[1,1]=1 b[2,1]=3 b[2,2]=4 y[2]=9"; strings.Join(given, " ") != want {
		t.Errorf("got %v, want %s", given, want)
	}
	want := []string{"does not use these data", "tua is ignored, since the model has no such node", "sigma are ignored", "y are ignored"}
	if !slices.EqualFunc(m.Warnings, want, strings.Contains) {
		t.Errorf("got %q, want %q", m.Warnings, want)
	}
}

func TestStepOfAnElementOverridesItsVariables(t *testing.T) {
	m := mustCompile(t, &job{Steps: map[string]float64{"b[1,2]": 3, "b": 0.5}})
	got := map[string]float64{}
	for slot, step := range m.Steps {
		got[m.Graph.ElementName(m.Graph.Free[slot])] = step
	}
	if len(got) != 4 || got["b[1,2]"] != 3 || got["b[2,2]"] != 0.5 || m.Sampler != Metropolis {
		t.Errorf("got %v for %s", got, m.Sampler)
	}
}

func TestErrors(t *testing.T) {
	for _, tc := range []struct {
		job  *job
		want []string // a piece of each error
	}{
		{&job{ModelName: "m.bug", ModelText: "model {\n  a ~ dnorm(b, 1)\n}"}, []string{"m.bug:2:13: b is not in the data, and no statement defines it\n      a ~ dnorm(b, 1)\n"}},
		{&job{ModelText: "model { a <- 1 }"}, []string{"nothing to sample"}},
		{&job{Monitors: []string{"sigam", "b[3,1]", "mu + 1", "holed[1]", "b[", "m[z[1] + 1]"}}, []string{
			"holed[1] has no elements that the model defines", "no variable called sigam", "the indices of b run from 1 to 2", "--monitor:1:", "mu + 1 is not a variable", "must be known before sampling",
		}},
		{&job{Expressions: []string{"b", "exq(mu)", "mu + nu + xi"}}, []string{"must be a scalar", "did you mean exp?", "no variable called nu", "no variable called xi"}},
		{&job{Steps: map[string]float64{"mu": 0}}, []string{"the step of mu is 0, but must be positive"}},
		{&job{Steps: map[string]float64{"z": 1}}, []string{"z is not a continuous parameter"}},
		{&job{Steps: map[string]float64{"mu": 1}, Sampler: Gibbs}, []string{"gibbs takes no --step"}},
		{&job{Inits: inits(t, `{"b": [1, 2], "z": [0, 2]}`)}, []string{"b is a vector of 2, but in the model it is a 2 x 2 matrix", "z[2] = 2 is not one that dbern can give"}},
		{&job{Sampler: "gibs", Monitors: []string{"nu"}, Inits: inits(t, `{"z": [0.5, 0]}`)}, []string{"no variable called nu", `no sampler called "gibs"`, "z[1] = 0.5"}},
	} {
		_, err := compile(t, tc.job)
		faults, _ := errors.AsType[source.Errors](err)
		if !slices.EqualFunc(faults, tc.want, func(e *source.Error, want string) bool { return strings.Contains(e.Error(), want) }) {
			t.Errorf("got %v\nwant %q", err, tc.want)
		}
	}
}

func TestQueries(t *testing.T) {
	const chains, draws = 2, 11
	m := mustCompile(t, &job{Monitors: []string{"mu", "tau", "z", "b[1, ]"}})
	stored := func(name string, chain, draw int) float64 {
		if name[0] == 'z' {
			return float64((chain + draw + int(name[2])) % 2)
		}
		return float64(len(name)+int(name[len(name)-2])%3) + float64(chain)/2 + float64(draw)
	}
	type reader = func(name string) float64
	var wg sync.WaitGroup // queries are safe to make at once, even of data that the model never read
	for text, tc := range map[string]struct {
		event bool
		want  func(reader) float64
	}{
		"sigma * spare[2] + y[1]": {false, func(x reader) float64 { return 6/math.Sqrt(x("tau")) + 1 }},
		"m[1] - other":            {false, func(x reader) float64 { return x("b[1,1]") + x("z[1]")*x("b[1,2]") - 3 }},
		"b[1, z[2] + 1]":          {false, func(x reader) float64 { return x(fmt.Sprintf("b[1,%g]", x("z[2]")+1)) }},
		"mu >= 9 && z[1]":         {true, func(x reader) float64 { return min(math.Floor(x("mu")/9), 1) * x("z[1]") }},
		"1 - z[1]":                {true, func(x reader) float64 { return 1 - x("z[1]") }},
		"k + 1":                   {false, func(reader) float64 { return 3 }},
	} {
		wg.Go(func() {
			q, err := m.Query("--expr", text)
			if err != nil || q.Event != tc.event {
				t.Errorf("%s: got %+v, %v", text, q, err)
				return
			}
			inputs := make([][][]float64, len(q.Inputs))
			for k, column := range q.Inputs {
				inputs[k] = make([][]float64, chains)
				for i := range chains * draws {
					inputs[k][i/draws] = append(inputs[k][i/draws], stored(m.Columns[column].Name, i/draws, i%draws))
				}
			}
			got := q.Eval(inputs, chains, draws)
			for i := range chains * draws {
				if want := tc.want(func(name string) float64 { return stored(name, i/draws, i%draws) }); !(math.Abs(got[i/draws][i%draws]-want) < 1e-12) {
					t.Errorf("%s: draw %d is %v, want %v", text, i, got[i/draws][i%draws], want)
				}
			}
		})
	}
	wg.Wait()
	if _, err := m.Query("--given", "m[2] > 0"); err == nil || !strings.Contains(err.Error(), "--given: m[2] > 0 needs b[2,1], which the run did not keep") {
		t.Errorf("got %v", err)
	}
}
