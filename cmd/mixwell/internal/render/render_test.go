package render

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

var nan = math.NaN()

// normal is the row of a normal variable whose chains agree.
func normal(name string, mean, sd, mcse float64) variable {
	return &mixwellv1.Variable{
		Name: name, Mean: mean, Sd: sd, McseMean: mcse,
		Quantiles: []float64{mean - 1.96*sd, mean - 0.67*sd, mean, mean + 0.67*sd, mean + 1.96*sd},
		EssBulk:   2500.7, EssTail: 3000, Rhat: 1.0042, Within: sd * sd, Between: 4 * sd * sd, VarianceRatio: 1.0031, Psrf: 1.0016,
		Acceptance: nan, Step: nan, UpperBound: nan, LowerBound: nan,
	}
}

func event(name string, p, mcse float64) variable {
	v := normal(name, p, math.Sqrt(p*(1-p)), mcse)
	v.Event = true
	return v
}

func summaryOf(variables ...variable) *mixwellv1.Summary {
	return &mixwellv1.Summary{
		Converged: true, Variables: variables, Chains: 16, Draws: 900, Burnin: 100, Thin: 1,
		Worst: &mixwellv1.Worst{Rhat: 1.0042, RhatVariable: "x", EssBulk: 2500.7, EssVariable: "x"},
	}
}

type layout func(io.Writer, *mixwellv1.Summary, int) error

func printed(t *testing.T, write layout, s *mixwellv1.Summary, width int) string {
	t.Helper()
	var b strings.Builder
	if err := write(&b, s, width); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func wantIn(t *testing.T, got string, parts ...string) {
	t.Helper()
	rest := strings.Join(strings.Fields(got), " ")
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("no %q, in its turn, in\n%s", part, got)
		}
	}
}

func TestTable(t *testing.T) {
	x := normal("x", 12.21678, 0.36842, 0.00663)
	x.Acceptance, x.Step, x.StepAdvice = 0.7512, 0.25, "tracking: raise the step"
	want := `16 chains of 900 draws, after 100 iterations of burn-in.

             mean       sd       2.5%        50%     97.5%  MC error  of sd
x          12.217    0.368     11.495     12.217    12.939    0.0066  1.8%
b[2,3]  -1234      250      -1724      -1234      -744       20       8.0%*

        ESS bulk  ESS tail  R-hat  accepted   step
x           2500      3000  1.004     75.1%  0.250  tracking: raise the step
b[2,3]      2500      3000  1.004      -     -
* The MC error should be under 5 % of the sd.

Converged: R-hat is at most 1.004 (x), bulk ESS at least 2500 (x), and location
and spread are level.
`
	s := summaryOf(x, normal("b[2,3]", -1234.2, 250, 20))
	if diff := cmp.Diff(want, printed(t, Summary, s, 80)); diff != "" {
		t.Error(diff)
	}
	wantIn(t, printed(t, Summary, s, 200), "of sd ESS bulk", "1.8% 2500")
	wantIn(t, printed(t, Diagnosis, s, 200), "W B V/W psrf", "x 0.1357 0.5429 1.003 1.002 2500")
}

func TestDigitsSuitTheMCError(t *testing.T) {
	never, always := event("", 0, nan), event("", 1, nan)
	never.UpperBound, always.LowerBound = 0.00123, 0.99877
	for want, v := range map[string]variable{
		"0.018":           event("", 0.0182048, 0.0016),
		"0.0002":          event("", 0.0001875, 0.00013),
		"0.00009":         event("", 0.00009375, 0.00011),
		"<0.0012":         never,
		">0.9988":         always,
		"0.00":            normal("", -0.001, 1, 0.02),
		"1000000000.0002": normal("", 1e9+2e-4, 0.01, 2e-4),
		"1.23e-12":        normal("", 1.2345e-12, 1e-12, 2e-14),
		"1.23e+30":        normal("", 1.2345e30, 1e30, 2e28),
		"2.5":             normal("", 2.5, 0, nan),
		"-":               normal("", nan, nan, nan),
	} {
		if got := mean(v); got != want {
			t.Errorf("%v ± %v is shown as %s, want %s", v.GetMean(), v.GetMcseMean(), got, want)
		}
	}
	heavy := normal("", 5000, 1e5, 900)
	heavy.Quantiles = []float64{0.00312, 0.4, 1.234, 4, 40.52}
	if got := []string{quantile(0)(heavy), quantile(2)(heavy)}; !slices.Equal(got, []string{"0.003", "1.2"}) {
		t.Errorf("heavy-tailed quantiles are shown as %v", got)
	}
}

func TestLongTablesKeepWhatMatters(t *testing.T) {
	s := summaryOf()
	for i := range 1000 {
		s.Variables = append(s.Variables, normal(fmt.Sprintf("b[%d]", i+1), 0, 1, 0.02))
	}
	s.Variables[899].StepAdvice = "stuck: lower the step"
	s.Variables = append(s.Variables, normal("sigma", 1, 1, 0.02), event("b[1] > b[2]", 0.5, 0.01))
	s.Worst.EssVariable = "b[500]"
	wantIn(t, printed(t, Summary, s, 200), "b[10] ", "... 489 more b[500] ", "... 500 more sigma", "b[1] > b[2] 0.50",
		"13 of 1002 variables", "--json", "For 1 of those not shown, stuck: lower the step.")
}

func TestDiagram(t *testing.T) {
	p := &page{width: 41}
	p.diagram(&mixwellv1.Curve{
		Last: []int64{1, 10, 100, 1000}, Pooled: []float64{256, 16, 1, 1}, Within: []float64{1, 1, 1, 1}, Ratio: []float64{256, 16, 1, 1},
	}, 100)
	// Ten columns make a decade, over which the pooled width falls by four rows.
	want := `     256 |oo                  :
         |  oo                :
      64 |    ooo             :
         |       oo           :
      16 |         ooo        :
         |            oo      :
     4.0 |              ooo   :
         |                 oo :
     1.0 |...................************
Their ratio, which ends at 1.000
      5+ |xxxxxxxxxxxxxxxx    :
       2 |                xxx :
     1.5 |                    :
     1.2 |                   x:
     1.1 |                    :
    1.05 |                    :
    1.02 |                    :
       1 |                    xxxxxxxxxxx
          +----+----+----+----+---------+
          1    3   10   30   100     1000
`
	if got := p.text.String(); !strings.Contains(got, want) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestTheVerdictComesLastWithItsAdviceOnce(t *testing.T) {
	s := summaryOf(normal("x", 0, 1, 0.02))
	s.Converged, s.FindingsOmitted, s.Notes = false, 3, []string{"Mind this."}
	s.Starts = &mixwellv1.Dispersion{Statement: "Wide starts."}
	s.Given = &mixwellv1.Condition{Text: "x > 9", Mcse: nan, UpperBound: 0.0015}
	for _, name := range []string{"x", "y"} {
		s.Findings = append(s.Findings, &mixwellv1.Finding{
			Kind: mixwellv1.FindingKind_FINDING_KIND_SEPARATE_MODES, Variable: name, Evidence: "Apart.", Advice: "Constrain it.",
		})
	}
	wantIn(t, printed(t, Summary, s, 80), "Given x > 9, which no draw meets: its probability is below 0.0015", "Wide starts. Note: Mind this. NOT CONVERGED",
		"x: separate modes. Apart. - y: separate modes. Apart. What to try: Constrain it. - And 3 more")
}

func TestNamesCannotSteerTheTerminal(t *testing.T) {
	const name = "a\x1b[2J\r\u202e\u009b\nb"
	v := normal(name, 0, 1, 0.02)
	v.Bgr = new(mixwellv1.Curve)
	s := summaryOf(v)
	s.Converged, s.Notes, s.Given = false, []string{name}, &mixwellv1.Condition{Text: name}
	s.Findings = []*mixwellv1.Finding{{Variable: name, Evidence: name, Advice: name}}
	got := printed(t, Summary, s, 80)
	if strings.ContainsFunc(got, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) || !strings.Contains(got, `a\x1b[2J\r\u202e\u009b b`) {
		t.Errorf("%q", got)
	}
}

func TestAnyFiguresCanBePrinted(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	values := []float64{nan, math.Inf(1), math.Inf(-1), 0, 1, -1, 0.3, 5e-324, 1e-200, 1e200, math.MaxFloat64}
	odd := func() float64 { return values[rng.IntN(len(values))] }
	for i := range 500 {
		v := normal("x", odd(), odd(), odd())
		v.Event, v.Rhat, v.UpperBound, v.LowerBound, v.Bgr = i%2 == 0, odd(), odd(), odd(), new(mixwellv1.Curve)
		for k := range int64(i % 5) {
			c := v.Bgr
			c.Last, c.Pooled, c.Within, c.Ratio = append(c.Last, 4+k*k*k*1000), append(c.Pooled, odd()), append(c.Within, odd()), append(c.Ratio, odd())
		}
		s := summaryOf(v)
		s.BgrVariable = "x"
		var encoded strings.Builder
		got := printed(t, Summary, s, i%150) + printed(t, Diagnosis, s, i%150)
		if err := JSON(&encoded, s, nil); err != nil || strings.Contains(got, "NaN") || strings.Contains(got, "%!") {
			t.Fatalf("%v, with\n%s", err, got)
		}
	}
	wantIn(t, printed(t, Summary, new(mixwellv1.Summary), 0), "NOT CONVERGED")
}

func TestJSON(t *testing.T) {
	v := event("x > 1", 0, nan)
	v.Rhat, v.UpperBound = math.Inf(1), 0.0015
	v.Bgr = &mixwellv1.Curve{First: []int64{1}, Last: []int64{4}, Pooled: []float64{1}, Within: []float64{0}, Ratio: []float64{math.Inf(1)}}
	var b strings.Builder
	if err := JSON(&b, summaryOf(v), map[string]any{"seed": uint64(1<<63 + 1), "converged": "no"}); err != nil {
		t.Fatal(err)
	}
	var got struct {
		Converged bool
		Seed      uint64
		Variables []map[string]json.RawMessage
		Findings  json.RawMessage
	}
	if err := json.Unmarshal([]byte(b.String()), &got); err != nil || !got.Converged || got.Seed != 1<<63+1 || string(got.Findings) != "[]" {
		t.Fatalf("%v, in %s", err, &b)
	}
	for key, want := range map[string]string{
		"name": `"x > 1"`, "mean": "0", "sd": "0", "mcse_mean": "null", "ess_bulk": "2500.7", "ess_tail": "3000", "rhat": "null",
		"acceptance": "null", "step_advice": "null", "upper_bound": "0.0015", "within": "0", "between": "0", "variance_ratio": "1.0031", "psrf": "1.0016",
		"bgr": `{"first":[1],"last":[4],"pooled":[1],"ratio":[null],"within":[0]}`,
	} {
		if value := string(got.Variables[0][key]); value != want {
			t.Errorf("%s is %s, want %s", key, value, want)
		}
	}
}
