package graph

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/mixwell/mixwell/shared/data"
	"github.com/mixwell/mixwell/shared/syntax"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tape/tapetest"
)

func logDensity(s *Scope) *tape.Value {
	var nodes []int32
	for _, b := range s.g.Batches {
		if b.Kind != Logical {
			nodes = append(nodes, b.Nodes...)
		}
	}
	return s.Total(nodes)
}

// evaluate runs a program of the state.
func evaluate(g *Graph, state []float64, build func(*Scope) *tape.Value) float64 {
	return tapetest.Draws(1, func(_ tape.Random, in tapetest.Input) *tape.Value {
		return build(g.NewScope(in(append(state, 0, 0)...))) // a state of one element would stand for any number
	})[0][0]
}

func expression(t *testing.T, g *Graph, text string) func(*Scope) *tape.Value {
	t.Helper()
	if build := map[string]func(*Scope) *tape.Value{"lp": logDensity, "deviance": (*Scope).Deviance}[text]; build != nil {
		return build
	}
	parsed, err := syntax.ParseExpr("want", text)
	if err != nil {
		t.Fatal(err)
	}
	e, err := g.Expression(parsed)
	if err != nil {
		t.Fatal(err)
	}
	return func(s *Scope) *tape.Value { return s.Expression(e) }
}

// stateOf wants given to have a number for each free element, and for no other.
func stateOf(t *testing.T, g *Graph, given data.Set) []float64 {
	state := slices.Repeat([]float64{math.NaN()}, len(g.Free))
	for _, a := range given {
		for k, x := range a.Values {
			element := g.Variable(a.Name).First + int32(k)
			if slot := g.Slot(element); slot >= 0 {
				state[slot] = x
			} else if !math.IsNaN(x) {
				t.Errorf("%s is not free", g.ElementName(element))
			}
		}
	}
	if slot := slices.IndexFunc(state, math.IsNaN); slot >= 0 {
		t.Errorf("%s is free", g.ElementName(g.Free[slot]))
	}
	return state
}

func TestModelsAgainstHandComputation(t *testing.T) {
	const file = "testdata/models.bug"
	for _, c := range chunks(t, file) {
		g, err := compile(t, c.model, readData(t, c.data))
		if err != nil {
			t.Errorf("%s: %v", file, err)
			continue
		}
		var state []float64
		for k, line := range strings.Split(c.model, "\n") {
			if at, ok := strings.CutPrefix(line, "#at "); ok {
				state = stateOf(t, g, readData(t, at))
			}
			if claim, ok := strings.CutPrefix(line, "#want "); ok {
				left, right, _ := strings.Cut(claim, " = ")
				got, want := evaluate(g, state, expression(t, g, left)), evaluate(g, state, expression(t, g, right))
				if math.IsNaN(want) || !tapetest.Near(got, want, 1e-12) && (!math.IsInf(want, -1) || !math.IsNaN(got)) {
					t.Errorf("%s:%d: %s is %v, want %v", file, k+1, left, got, want)
				}
			}
		}
	}
}

func mustCompile(t testing.TB, model string, given data.Set) *Graph {
	t.Helper()
	g, err := compile(t, model, given)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func (g *Graph) namesOf(nodes []int32) string {
	var names []string
	for _, id := range nodes {
		names = append(names, g.NodeName(id))
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func TestBlanketsAndEvidence(t *testing.T) {
	g := mustCompile(t, `model {
		m ~ dnorm(0, 1); k ~ dcat(c(1, 1)); low ~ dnorm(0, 1)
		for (j in 1:2) { b[j] ~ dnorm(m, 1); twice[j] <- 2 * b[j] }
		y[1] ~ dnorm(twice[1], 1); y[2] ~ dnorm(b[k], 1); y[3] ~ dnorm(sum(twice[]), 1)
		after ~ dnorm(y[1], 1)
		held ~ dnorm(0, 1) C(low, )
	}`, readData(t, "list(y = c(1, 2, NA))"))
	node := func(name string, k int32) int32 { return g.Owner(g.Variable(name).First + k) }
	w := g.NewWalker()
	var informed []int32
	for _, element := range g.Free {
		if g.Informed(g.Owner(element)) {
			informed = append(informed, g.Owner(element))
		}
	}
	for want, got := range map[string][]int32{
		"y[1] y[2] y[3]":         w.Dependants(nil, false, node("b", 0)),
		"y[2]":                   w.Dependants(nil, true, node("b", 1)),
		"held":                   w.Dependants(nil, true, node("low", 0)),
		"b[1] b[2] k":            w.Parents(nil, node("y", 1)),
		"":                       w.Parents(nil, node("after", 0)),
		"b[1] b[2] held k low m": informed,
	} {
		if g.namesOf(got) != want {
			t.Errorf("got %q, want %q", g.namesOf(got), want)
		}
	}
}

func TestSpansOfDiscreteNodes(t *testing.T) {
	g := mustCompile(t, "model { k ~ dcat(c(1, 1, 1)); n ~ dbin(0.5, k); c ~ dpois(1) T(1.5, 6.5) }", nil)
	for name, want := range map[string][2]float64{"k": {1, 3}, "n": {0, 3}, "c": {2, 6}} {
		if got := g.BatchOf(g.Owner(g.Variable(name).First)).Span(); got != (tape.Span{Low: want[0], High: want[1], Whole: true}) {
			t.Errorf("%s spans %v, want %v", name, got, want)
		}
	}
}

func TestEachMapAddsUpToZero(t *testing.T) {
	g := mustCompile(t, "model { for (t in 1:2) { b[t, 1:3] ~ car.normal(c(3, 1), c(1, 1), c(1, 0, 1), t) } u ~ drw1(1, 1:2) }", nil)
	var got []string
	for _, set := range g.ZeroSums() {
		got = append(got, fmt.Sprint(len(set), g.ElementName(set[0]), g.ElementName(set[len(set)-1])))
	}
	if want := []string{"2b[1,1]b[1,3]", "2b[2,1]b[2,3]", "2u[1]u[2]"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestDataBlockDrawsOnce(t *testing.T) {
	const n = 4000
	draws := func() []float64 {
		g := mustCompile(t, fmt.Sprintf("data { for (i in 1:%d) { a[i] ~ dnorm(3, 1); y[i] ~ dnorm(2 * a[i], 1) } } model { m ~ dnorm(y[1], 1) }", n), nil)
		return g.value[g.Variable("y").First:][:n]
	}
	y := draws()
	if !slices.Equal(y, draws()) {
		t.Error("two compilations drew different data")
	}
	if mean, variance := stat.MeanVariance(y, nil); math.Abs(mean-6) > 4*math.Sqrt(5./n) || math.Abs(variance-5) > 4*5*math.Sqrt(2./n) {
		t.Errorf("mean %v and variance %v, want 6 and 5", mean, variance)
	}
}

// growing are models whose compilation must take time and memory in proportion to N.
var growing = map[string]string{
	"multilevel": `model {
		for (i in 1:N) { y[i] ~ dbern(p[i]); logit(p[i]) <- a[g[i]] + b * x[i] }
		for (j in 1:G) { a[j] ~ dnorm(0, tau) }
		b ~ dnorm(0, 0.01); tau ~ dgamma(1, 1) }`,
	"recurrence": `model {
		s[1] <- 0; a ~ dunif(0, 1)
		for (t in 2:N) { s[t] <- a * s[t - 1] + x[t]; y[t] ~ dnorm(s[t], 1) } }`,
	"constant recurrence": `model {
		s[1] <- 0; u[1] <- 1; m ~ dnorm(s[N], 1)
		for (t in 2:N) { s[t] <- s[t - 1] + x[t] * u[t - 1]; u[t] <- -u[t - 1] } }`,
	"hidden Markov": `model {
		z[1] ~ dcat(P[1, ])
		for (k in 1:2) { P[k, 1:2] ~ ddirch(c(1, 1)); p[k] ~ dunif(0, 1) }
		for (t in 2:N) { z[t] ~ dcat(P[z[t - 1], ]); y[t] ~ dbern(p[z[t]]) } }`,
	"random lag": `model {
		lag ~ dcat(c(1, 1)); s[1] ~ dnorm(0, 1); s[2] ~ dnorm(0, 1)
		for (t in 3:N) { s[t] ~ dnorm(s[t - lag], 1) } }`,
	"chain of indices": `model {
		next <- c(2, 3, 1); k[1] <- 1; m ~ dnorm(k[N], 1)
		for (t in 2:N) { k[t] <- next[k[t - 1]] } }`,
	"shared sum": `model {
		for (i in 1:N) { b[i] ~ dnorm(0, 1); y[i] ~ dnorm(b[i] - mean(b[]), 1) } }`,
}

func synthetic(n int) data.Set {
	groups := n * 4 / 85
	column := func(name string, of func(i int) int) *data.Array {
		a := &data.Array{Name: name, Dims: []int{n}, Values: make([]float64, n)}
		for i := range a.Values {
			a.Values[i] = float64(of(i))
		}
		return a
	}
	return data.Set{
		{Name: "N", Values: []float64{float64(n)}}, {Name: "G", Values: []float64{float64(groups)}},
		column("y", func(i int) int { return i * i % 7 % 2 }), column("x", func(i int) int { return i%11 - 5 }),
		column("g", func(i int) int { return i*7919%groups + 1 }),
	}
}

func TestMemoryGrowsLinearly(t *testing.T) {
	for name, model := range growing {
		cost := func(n int) float64 {
			given := synthetic(n)
			return float64(allocated(func() { mustCompile(t, model, given) })) / float64(n)
		}
		if small, large := cost(1000), cost(8000); large > 1.5*small {
			t.Errorf("%s: %.0f bytes for each of 1,000 and %.0f for each of 8,000", name, small, large)
		}
	}
}

func BenchmarkCompile(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(growing)) {
		for _, n := range []int{25_000, 100_000, 425_000} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				given := synthetic(n)
				b.ReportAllocs()
				for b.Loop() {
					mustCompile(b, growing[name], given)
				}
			})
		}
	}
}
