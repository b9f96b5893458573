package graph

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/mixwell/mixwell/shared/data"
	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/shared/syntax"
)

func readData(t testing.TB, text string) data.Set {
	t.Helper()
	if text == "" {
		return nil
	}
	set, err := data.Read("data", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func compile(t testing.TB, model string, given data.Set) (*Graph, error) {
	t.Helper()
	file, err := syntax.Parse("model", model)
	if err != nil {
		t.Fatal(err)
	}
	return Compile(file, given)
}

// chunk is one model of a test file, padded so that its lines keep their numbers.
type chunk struct{ model, data string }

func chunks(t testing.TB, file string) []chunk {
	raw, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	var all []chunk
	lines := 0
	for text := range strings.SplitSeq(string(raw), "\n---") {
		_, rest, _ := strings.Cut(text, "\n#data ")
		given, _, _ := strings.Cut(rest, "\n")
		all = append(all, chunk{strings.Repeat("\n", lines) + text, given})
		lines += strings.Count(text, "\n")
		lines++
	}
	return all
}

func says(e *source.Error, want string) bool {
	text := e.Message + " " + e.Hint
	for piece := range strings.SplitSeq(want, " ... ") {
		var found bool
		if _, text, found = strings.Cut(text, piece); !found {
			return false
		}
	}
	return true
}

func allocated(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestErrors(t *testing.T) {
	const file = "testdata/errors.bug"
	for _, c := range chunks(t, file) {
		var err error
		if bytes := allocated(func() { _, err = compile(t, c.model, readData(t, c.data)) }); bytes > 30<<20 {
			t.Errorf("%d MB taken to refuse %s", bytes>>20, strings.TrimSpace(c.model))
		}
		faults, _ := errors.AsType[source.Errors](err)
		for k, line := range strings.Split(c.model, "\n") {
			_, wants, marked := strings.Cut(line, "### ")
			if !marked || strings.HasPrefix(line, "#") {
				continue
			}
			for want := range strings.SplitSeq(wants, " && ") {
				at := slices.IndexFunc(faults, func(e *source.Error) bool { return e.Pos.Line == k+1 && says(e, want) })
				if at < 0 {
					t.Errorf("%s:%d: no error says %q", file, k+1, want)
					continue
				}
				if faults[at].Hint == "" {
					t.Errorf("%s:%d: the error has no hint", file, k+1)
				}
				faults = slices.Delete(faults, at, at+1)
			}
		}
		for _, e := range faults {
			t.Errorf("%s: unexpected %v", file, e)
		}
	}
}

func TestEndlessChainOfStatementsIsRefused(t *testing.T) {
	const n = 10_100
	for _, statement := range []string{"a%d <- a%d\n", "a%d[1] <- q[a%d[1]]\n"} {
		var model strings.Builder
		for i := range n {
			fmt.Fprintf(&model, statement, i, i+1)
		}
		_, err := compile(t, fmt.Sprintf("model { %s a%d <- 1; q <- c(1, 1) }", &model, n), nil)
		if err == nil || !strings.Contains(err.Error(), "a chain of over 10000 statements") {
			t.Errorf("%s: got %.200v", statement, err)
		}
	}
}

func TestTextIsOnlyAnIndex(t *testing.T) {
	given := readData(t, "site,y\nnorth,1\neast,2\nnorth,3\n")
	g, err := compile(t, `model {
		for (k in 1:max(site)) { b[k] ~ dnorm(0, 1) }
		for (i in 1:length(site)) { y[i] ~ dnorm(b[site[i]], 1) }
	}`, given)
	if err != nil || g.Variable("b").Size() != 2 || len(g.Warnings) != 1 || !strings.Contains(g.Warnings[0], `site is text, numbered as levels: 1 = "`) {
		t.Fatalf("got %v", err)
	}
	for _, use := range []string{"y[1] ~ dnorm(site[1], 1)", "site[1] ~ dpois(1)", "m <- y[site[1] + 1]"} {
		if _, err := compile(t, "model {"+use+"}", given); err == nil || !strings.Contains(err.Error(), "data:2") {
			t.Errorf("%s: got %v, want an error that names the cell", use, err)
		}
	}
}

func TestWarnings(t *testing.T) {
	g, err := compile(t, "data { k <- 2 * j } model { m ~ dexp(k); y ~ dpois(m); r <- n / n }", readData(t, "list(y = 1.5, n = 0, j = 1, spare = 2)"))
	if err != nil {
		t.Fatal(err)
	}
	want := []string{"r is not a number", "counts of y are not whole numbers", "does not use these data: spare"}
	if !slices.EqualFunc(g.Warnings, want, strings.Contains) {
		t.Errorf("got %q, want %q", g.Warnings, want)
	}
}

func FuzzCompile(f *testing.F) {
	for _, file := range []string{"testdata/errors.bug", "testdata/models.bug"} {
		for _, c := range chunks(f, file) {
			var lines []string
			for line := range strings.Lines(c.model) {
				if code, _, _ := strings.Cut(line, "#"); strings.TrimSpace(code) != "" {
					lines = append(lines, strings.TrimSpace(code))
				}
			}
			f.Add(strings.Join(lines, "\n"), c.data)
		}
	}
	f.Fuzz(func(t *testing.T, model, given string) {
		file, err := syntax.Parse("model", model)
		if err != nil || large.MatchString(model+" "+given) {
			return
		}
		set, _ := data.Read("data", []byte(given))
		g, err := Compile(file, set)
		if faults, _ := errors.AsType[source.Errors](err); (g == nil) != (len(faults) > 0) {
			t.Fatalf("got a graph and faults, or neither: %v", err)
		}
		if g != nil {
			evaluate(g, make([]float64, len(g.Free)), logDensity)
		}
	})
}

// large keeps the fuzzer from models that are merely large.
var large = regexp.MustCompile(`[^.\d]\d{3,}|\d\.?[eE]\+?0*[1-9]([^\d]|$)`)
