package dist

import (
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tape/tapetest"
	"github.com/mixwell/mixwell/shared/tensor"
)

type input = tapetest.Input

var inf = math.Inf(1)

func numbers(text string) []float64 {
	var values []float64
	for _, field := range strings.Fields(text) {
		x, err := strconv.ParseFloat(field, 64)
		if err != nil {
			panic(err)
		}
		values = append(values, x)
	}
	return values
}

// array reads a scalar, a vector, or a matrix whose rows end in slashes.
func array(text string, in input) tensor.T {
	values, rows := numbers(strings.ReplaceAll(text, "/", " ")), strings.Count(text, "/")+1
	return tensor.T{V: in(values...), N: 1, Dims: tensor.ShapeOf(rows, len(values)/rows)}
}

// lawOf reads "dnorm 0 1 T 0 Inf". If a parameter is an array, commas part them.
func lawOf(text string, in input) Law {
	text, bounds, _ := strings.Cut(text, " T ")
	name, rest, _ := strings.Cut(text, " ")
	law, params := Law{Dist: Named(name)}, strings.Fields(rest)
	if strings.Contains(rest, ",") {
		params = strings.Split(strings.TrimSuffix(rest, ","), ",")
	}
	for _, p := range params {
		law.Args = append(law.Args, array(p, in))
	}
	if ends := numbers(bounds); ends != nil {
		if ends[0] > -inf {
			law.Low = in(ends[0])
		}
		if ends[1] < inf {
			law.High = in(ends[1])
		}
	}
	return law
}

func constants(values ...float64) value { return tape.Floats(values) }

// point is a line of testdata/reference.txt, which testdata/reference.R writes.
type point struct {
	law                      string
	x, density, lower, upper float64
}

func reference(t *testing.T) []point {
	raw, err := os.ReadFile("testdata/reference.txt")
	if err != nil {
		t.Fatal(err)
	}
	var points []point
	for line := range strings.Lines(string(raw)) {
		parts := strings.Split(line, " | ")
		want := numbers(parts[2])
		points = append(points, point{parts[0], numbers(parts[1])[0], want[0], want[1], want[2]})
	}
	return points
}

// sameLog allows for the digits that R's own series give, and takes NaN for -Inf.
func sameLog(got, want float64) bool {
	return tapetest.Near(got, want, 1e-9) || math.Abs(got-want) < 1e-9 || want == -inf && math.IsNaN(got)
}

func checkDensity(t *testing.T, law, x string, want float64) {
	t.Helper()
	for way, got := range tapetest.EveryWay(t, 1, func(in input) value { return lawOf(law, in).LogDensity(array(x, in)) }) {
		if !sameLog(got[0], want) {
			t.Errorf("%s at %s, %s: log density %v, want %v", law, x, way, got[0], want)
		}
	}
}

func TestDensitiesAgreeWithR(t *testing.T) {
	covered := map[*Dist]bool{}
	for _, p := range reference(t) {
		covered[lawOf(p.law, constants).Dist] = true
		checkDensity(t, p.law, strconv.FormatFloat(p.x, 'g', -1, 64), p.density)
	}
	for _, name := range Names() {
		if d := Named(name); d.HasTails() && !covered[d] {
			t.Errorf("%s has no reference values", name)
		}
	}
}

func TestTailsAgreeWithR(t *testing.T) {
	for _, p := range reference(t) {
		for way, got := range tapetest.EveryWay(t, 2, func(in input) value {
			lower, upper := lawOf(p.law, in).Tails(in(p.x))
			return tape.Concat([]value{lower, upper}, []int{1, 1})
		}) {
			for k, want := range []float64{p.lower, p.upper} {
				if !sameLog(got[k], want) || math.IsNaN(got[k]) {
					t.Errorf("%s at %v, %s: tails %v, want %v and %v", p.law, p.x, way, got, p.lower, p.upper)
				}
			}
		}
	}
}

func TestQuantilesInvertRsTails(t *testing.T) {
	for _, p := range reference(t) {
		discrete := lawOf(p.law, constants).Discrete
		if p.lower == -inf || p.upper == -inf {
			continue
		}
		lower, upper := p.lower, p.upper
		if discrete { // to the middle of the step, which rounding cannot miss
			half := p.density - math.Ln2
			lower, upper = lower+math.Log1p(-math.Exp(half-lower)), max(upper, half)+math.Log1p(math.Exp(-math.Abs(upper-half)))
		}
		for way, got := range tapetest.EveryWay(t, 1, func(in input) value { return lawOf(p.law, in).Quantile(in(lower), in(upper)) }) {
			if !tapetest.Near(got[0], p.x, 1e-7) && (p.x != 0 || math.Abs(got[0]) > 1e-9) {
				t.Errorf("%s, %s: quantile %v, want %v", p.law, way, got[0], p.x)
			}
		}
	}
}

const (
	definiteP = "2 .5 -.3 / .5 1.5 .2 / -.3 .2 1"
	definiteX = "1 .2 .1 / .2 2 -.4 / .1 -.4 .7"
)

func TestOtherDensities(t *testing.T) {
	for _, tc := range []struct {
		law, x string
		want   float64
	}{
		// The logdensity functions of JAGS 4.3.1.
		{"dmnorm 1 .5 -.5," + definiteP, ".3 -1 2", -7.9061954016036911},
		{"dmnorm.vcov 1 .5 -.5," + definiteP, ".3 -1 2", -7.9017337774223249},
		{"dmt 1 .5 -.5," + definiteP + ", 4.5", ".3 -1 2", -6.845278373030923},
		{"dwish " + definiteP + ", 5.5", definiteX, -8.1774941030163735},
		{"ddirch .5 2 3.5,", ".1 .3 .6", 1.6844088802663815},
		{"ddirch 2 0 3,", ".4 0 .6", 0.5469646703818638},
		{"dmulti .5 2 3.5, 7", "2 0 5", -4.6202733655160131},
		{"dmulti 1 0 3, 7", "2 0 5", -1.1664766467752621},
		{"dcat .5 2 3.5,", "2", -1.0986122886681096},
		{"dsample .5 2 3.5 1 .1, 3", "1 0 0 1 1", -5.6920472184377804},
		{"drw1 2.5, 2 3 4", ".3 -1 2", -14.284086334535189},
		{"dnt 1.5 .3 2.5", "-.7", -2.385196060278763},
		{"dhyper 6 9 7 .3", "4", -3.7548440619077046},
		{"df 5 2.5", "2.2", -2.1080375393997777},
		{"dgen.gamma .5 3 2.5", ".6", -2.7574314044164967},
		{"dnchisqr 2.5 20", "30", -3.6618285924533218},
		// R's dnbinom, at sizes that are too large for a difference of lgammas.
		{"dnegbin 0x0.ffffffffffp0 1e13", "7", -2.16607547312326},
		// R's densities less the logarithm of the probability enclosed.
		{"dnorm .5 4 T 0 2", "1", -0.551431832191751},
		{"dnorm 0 1 T 40 Inf", "40.01", 3.28945348054913},
		{"dnorm 0 1 T -Inf -40", "-40.01", 3.28945348054913},
		{"dnorm 0 1 T 40 40.05", "40.01", 3.43447657383163},
		{"dnorm 0 1 T -40.05 -40", "-40.01", 3.43447657383163},
		{"dpois 3.7 T 2 5", "2", -1.43945195828125},
		{"dpois 3.7 T 2 5", "5", -1.60879806155282},
		{"dpois 3.7 T 1.5 5.5", "5", -1.60879806155282},
		{"dpois 1e-12 T 1 Inf", "1", -5e-13},
		{"dgamma 2 1 T 899 Inf", "900", -1},
		{"dbin .3 12 T -4 3", "3", -0.720136570470371},
		// By definition.
		{"dpois 3.7 T 3 3", "3", 0}, {"dpois 3.7 T 2 5", "1", -inf}, {"dpois 3.7 T 2 5", "6", -inf},
		{"dnorm 0 1 T 1 1", "1", -inf}, {"dnorm 0 1 T 2 1", "1.5", -inf}, {"dpois 0 T 1 Inf", "1", -inf},
		{"dflat", "1e300", 0}, {"dflat T 0 Inf", "-1", -inf},
		{"dcat 1 0 3,", "2", -inf}, {"dcat 1 3,", "0", -inf}, {"dcat 1 3,", "3", -inf}, {"dcat 1 3,", "1.5", -inf},
		{"dbern .3", ".5", -inf}, {"dmulti 1 3, 0", "0 0", 0}, {"dmulti 1 3, 4", "1 2", -inf}, {"dmulti 0 3, 4", "1 3", -inf},
		{"ddirch 2 3,", ".4 .5", -inf}, {"ddirch 2 0 3,", ".4 .1 .5", -inf},
		{"dsample 1 2 3, 0", "0 0 0", 0}, {"dsample 1 2 3, 3", "1 1 1", 0}, {"dsample 1 2 3, 2", "1 0 0", -inf},
		{"dwish 1 0 / 0 1, 3", "1 2 / 2 1", -inf}, {"dwish 1 0 / 0 1, 3", "1 .1 / .2 1", -inf}, {"dwish 1 0 / 0 1, 2", "1 1 / 1 1", -inf},
		{"dinterval 2, 1 2 3", "1", 0}, {"dinterval 2.1, 1 2 3", "2", 0}, {"dinterval 2, 1 2 3", "2", -inf}, {"dinterval 0, -Inf Inf", "1", 0},
		{"dsum .1 .2", ".3", 0}, {"dsum 1 2", "4", -inf}, {"dsum 1 2, 3 4", "4 6", 0}, {"sum 1 2, 3", "6", 0}, {"sum 1 2, 3", "5", -inf},
		// JAGS rounds a tie to the even neighbour here, though not in round().
		{"dround 1.234 2", "1.23", 0}, {"dround 2.5 0", "2", 0}, {"dround 3.5 0", "4", 0}, {"dround -0.125 2", "-0.12", 0},
		{"dround 25 -1", "20", 0}, {"dround 1.26 1", "1.2", -inf},
	} {
		checkDensity(t, tc.law, tc.x, tc.want)
	}
}

func TestCensoringDoesNotRenormalise(t *testing.T) {
	law := lawOf("dexp 2 T 1 Inf", constants)
	law.Censored = true
	got := law.LogDensity(tensor.Scalar(constants(3, 0.5)))
	if !sameLog(got.At(0), math.Ln2-6) || !sameLog(got.At(1), -inf) {
		t.Errorf("log densities %v and %v", got.At(0), got.At(1))
	}
}

func TestOnlyObservedCountsMayBeFractions(t *testing.T) {
	ways := tapetest.EveryWay(t, 1, func(in input) value { return lawOf("dpois 2", in).LogDensity(array("1.5", in)) })
	if want := 1.5*math.Ln2 - 2 - math.Log(math.Gamma(2.5)); !sameLog(ways["folded"][0], want) || !sameLog(ways["at run time"][0], -inf) {
		t.Errorf("got %v, want %v for data and no density for an unknown", ways, want)
	}
}

// checkIllegal wants a rule to name the fault, and the density to be zero without that rule's help.
func checkIllegal(t *testing.T, law, x string) {
	t.Helper()
	checkDensity(t, law, x, -inf)
	if !slices.ContainsFunc(lawOf(law, constants).ParamRules(), func(r Rule) bool { return r.Holds.Is(0) }) {
		t.Errorf("%s breaks no rule", law)
	}
}

func TestIllegalScalarParametersGiveNoDensity(t *testing.T) {
	illegal := map[Domain][]string{Positive: {"0", "-0.5", "-1", "-2"}, NonNegative: {"-0.5", "-1"}, Probability: {"-0.1", "1.1"}}
	for _, p := range reference(t) {
		fields := strings.Fields(p.law)
		for k, param := range Named(fields[0]).Params {
			for _, bad := range illegal[param.Domain] {
				changed := slices.Clone(fields)
				changed[k+1] = bad
				checkIllegal(t, strings.Join(changed, " "), strconv.FormatFloat(p.x, 'g', -1, 64))
			}
		}
	}
}

func TestOtherIllegalParametersGiveNoDensity(t *testing.T) {
	for _, matrix := range []string{"1 2 / 2 1", "1 1 / 1 1", "-1 0 / 0 -1", "0 0 / 0 0", "2 1 / .5 2", "1e9 1 / 10 1", "1 NaN / NaN 1"} {
		checkIllegal(t, "dmnorm 0 0,"+matrix, "1 2")
		checkIllegal(t, "dmnorm.vcov 0 0,"+matrix, "1 2")
		checkIllegal(t, "dmt 0 0,"+matrix+", 3", "1 2")
		checkIllegal(t, "dwish "+matrix+", 3", "1 0 / 0 1")
	}
	for law, x := range map[string]string{
		"dunif 2 1": "1.5", "dunif 1 1": "1", "dnorm NaN 1": "0", "dhyper 2 3 6 1": "2", "dcat 0 0,": "1", "dcat 2 -1,": "1",
		"ddirch 2 -1,": ".5 .5", "dmulti 2 -1, 3": "3 0", "dwish 1 0 / 0 1, 1": "1 0 / 0 1", "dmt 0 0, 1 0 / 0 1, 0": "1 1",
		"dinterval 0, 2 1": "0", "dsample 1 0, 1": "1 0", "dsample 1 2, 3": "1 1", "drw1 -1, 1 2": "0 1", "drw1 1, 1 3": "0 1",
	} {
		checkIllegal(t, law, x)
	}
}

func TestLinksStayFiniteFarFromTheMode(t *testing.T) {
	for _, tc := range []struct {
		name    string
		p       func(value) value
		odds, x float64
		want    float64
	}{
		{"logit", value.Logistic, 800, 0, -800},
		{"logit", value.Logistic, -800, 1, -800},
		{"probit", func(v value) value { return v.LogPhi().Exp() }, 40, 0, -804.608442013754}, // pnorm(-40, log = TRUE)
		{"cloglog", func(v value) value { return v.Exp().Neg().Expm1().Neg() }, 7, 0, -math.Exp(7)},
	} {
		for _, law := range []func(p value) Law{
			func(p value) Law { return Law{Dist: Bernoulli, Args: Scalars(p)} },
			func(p value) Law { return Law{Dist: Binomial, Args: Scalars(p, one)} },
		} {
			got := tapetest.EveryWay(t, 1, func(in input) value { return law(tc.p(in(tc.odds))).LogDensity(tensor.Scalar(num(tc.x))) })
			if !sameLog(got["at run time"][0], tc.want) {
				t.Errorf("%s of %s %v at %v: %v, want %v", law(one).Name, tc.name, tc.odds, tc.x, got["at run time"], tc.want)
			}
		}
	}
}
