package builtin

import (
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/mixwell/mixwell/shared/syntax"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tape/tapetest"
	"github.com/mixwell/mixwell/shared/tensor"
)

var (
	nan, inf = math.NaN(), math.Inf(1)

	arrays = map[string]struct {
		dims   tensor.Shape
		values []float64
	}{
		"v":      {tensor.Shape{2}, []float64{1, 2}},
		"w":      {tensor.Shape{3}, []float64{3, 1, 2}},
		"ties":   {tensor.Shape{5}, []float64{2, 7, 2, -1, 7}},
		"M":      {tensor.Shape{2, 3}, []float64{1, 3, 5, 2, 4, 6}}, // matrix(1:6, 2)
		"P":      {tensor.Shape{2, 2}, []float64{2, 1, 1, 3}},
		"skew":   {tensor.Shape{2, 2}, []float64{4, 2, 1, 3}},
		"saddle": {tensor.Shape{2, 2}, []float64{1, 2, 2, 1}},
		"cube":   {tensor.Shape{2, 2, 2}, []float64{1, 5, 3, 7, 2, 6, 4, 8}}, // array(1:8, c(2, 2, 2))
	}
)

// evaluate gives e for n instances, which have the same numbers in memory of their own.
func evaluate(e syntax.Expr, n int, in tapetest.Input) (tensor.T, error) {
	var f *Function
	var operands []syntax.Expr
	switch e := e.(type) {
	case *syntax.Number:
		return tensor.Scalar(in(e.Value)), nil
	case *syntax.Ref:
		return tensor.T{V: in(slices.Repeat(arrays[e.Name].values, n)...), N: n, Dims: arrays[e.Name].dims}, nil
	case *syntax.Paren:
		return evaluate(e.X, n, in)
	case *syntax.Unary:
		f, operands = Unary(e.Op), []syntax.Expr{e.X}
	case *syntax.Binary:
		f, operands = Named(e.Op), []syntax.Expr{e.X, e.Y}
	case *syntax.Call:
		f, operands = Named(e.Name), e.Args
	}
	var args []tensor.T
	var shapes []tensor.Shape
	for _, operand := range operands {
		a, err := evaluate(operand, n, in)
		if err != nil {
			return a, err
		}
		args, shapes = append(args, a), append(shapes, a.Dims)
	}
	dims, err := f.Shape(shapes)
	if err != nil {
		return tensor.T{}, err
	}
	result := f.Eval(args)
	if !slices.Equal(dims, result.Dims) {
		panic(f.Name + " gives a shape other than it promised")
	}
	return result, nil
}

func parse(t *testing.T, text string) syntax.Expr {
	t.Helper()
	e, err := syntax.ParseExpr("test", text)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func constants(values ...float64) *tape.Value { return tape.Floats(values) }

func check(t *testing.T, text string, share float64, want []float64) {
	t.Helper()
	e := parse(t, text)
	for _, n := range []int{1, 3} {
		for way, got := range tapetest.EveryWay(t, n*len(want), func(in tapetest.Input) *tape.Value {
			result, err := evaluate(e, n, in)
			if err != nil || result.Size() != len(want) {
				t.Fatalf("%s gives %v, %v", text, result.Dims, err)
			}
			return result.Spread(n, len(want))
		}) {
			if !slices.EqualFunc(got, slices.Repeat(want, n), func(a, b float64) bool { return tapetest.Near(a, b, share) }) {
				t.Errorf("%s, %s: %v, want %v", text, way, got, want)
			}
		}
	}
}

// The values are those of JAGS 4.3.1, or follow from the definition where it has no
// such function. Matrices are listed by rows.
var exact = map[string][]float64{
	"-2^2": {-4}, "2^3^2": {512}, "7/2": {3.5}, "2 + 3 * 4 - 1": {13}, "1 || 0 && 0": {1}, "1 && 0.5": {1}, "2 || 0": {1}, "!2": {0}, "!0": {1},
	"-7 %% 3": {2}, "-7 %/% 2": {-4}, "w < 2": {0, 1, 0}, "w <= 2": {0, 1, 1}, "w > 2": {1, 0, 0}, "w >= 2": {1, 0, 1}, "w == 2": {0, 0, 1}, "w != 2": {1, 1, 0},
	"equals(0.1 * 30, 3)": {1}, "equals(0.1 * 3, 0.3)": {0}, "0 * log(0)": {0}, "exp(1000) * 0": {0}, "0 / log(0)": {0}, "prod(0, 1/0)": {0},
	"step(0)": {1}, "step(-1e-300)": {0}, "round(2.5)": {3}, "round(-2.5)": {-2}, "round(-2.6)": {-3}, "trunc(-2.7)": {-2}, "trunc(2.7)": {2},
	"abs(-v)": {1, 2}, "sqrt(16)": {4}, "sqrt(-1)": {nan}, "log(-1)": {nan}, "exp(0)": {1}, "log(1)": {0}, "loggam(-0.5)": {nan}, "logfact(0)": {0}, "logfact(1)": {0},
	"pow(0, 0)": {1}, "pow(0, 2.5)": {0}, "pow(-2, 3)": {-8}, "pow(-2, 20)": {1 << 20}, "pow(-8, 1/3)": {nan}, "pow(3, w)": {27, 3, 9}, "v^v": {1, 4},
	"logit(0)": {-inf}, "logit(1)": {inf}, "logit(0.5)": {0}, "probit(0)": {-inf}, "probit(1)": {inf}, "cloglog(1)": {inf}, "phi(0)": {0.5}, "ilogit(0)": {0.5},
	"ifelse(v > 1, v, 0)": {0, 2}, "ifelse(0, log(-1), 4)": {4}, "M * 2 - M": {1, 3, 5, 2, 4, 6},
	"sum(M, v)": {24}, "prod(v, w)": {12}, "max(M, v)": {6}, "min(ties, 0)": {-1}, "max(ties)": {7}, "mean(M)": {3.5}, "sd(w)": {1},
	"inprod(w, w)": {14}, "inprod(M, t(M))": {86}, "inprod(M, c(M))": {91}, "c(v, 7, M)": {1, 2, 7, 1, 2, 3, 4, 5, 6}, "c(cube)": {1, 2, 3, 4, 5, 6, 7, 8},
	"sort(ties)": {-1, 2, 2, 7, 7}, "order(ties)": {4, 1, 3, 2, 5}, "rank(ties)": {2, 4, 3, 1, 5}, "sort(M)": {1, 2, 3, 4, 5, 6}, "order(-M)": {6, 5, 4, 3, 2, 1},
	"rank(w, 1)": {3}, "rank(ties, 1)": {3}, "rank(w, 4)": {nan}, "ranked(w, 2)": {2}, "ranked(w, 4)": {nan},
	"interp.lin(1.5, v, c(10, 20))": {15}, "interp.lin(0, v, c(10, 20))": {10}, "interp.lin(9, sort(w), w)": {2}, "interp.lin(2, sort(w), w)": {1},
	"interp.lin(1.5, c(2, 1), v)": {nan},
	"t(M)":                        {1, 2, 3, 4, 5, 6}, "v %*% v": {5}, "t(v) %*% v": {5}, "v %*% M": {5, 11, 17}, "M %*% w": {16, 22}, "t(w) %*% t(M)": {16, 22},
	"M %*% t(M)": {35, 44, 44, 56}, "skew %*% P": {10, 10, 5, 10}, "v %*% P %*% v": {18},
	"inverse(skew)": {nan, nan, nan, nan}, "inverse(saddle)": {nan, nan, nan, nan}, "inverse(-2)": {nan}, "logdet(skew)": {nan}, "logdet(saddle)": {nan}, "logdet(-P)": {nan},
	"qpois(0, 2)": {0}, "qpois(1, 2)": {inf}, "qbin(1, 0.3, 4)": {4}, "qnorm(0, 0, 1)": {-inf}, "qgamma(0, 2, 1)": {0}, "qgamma(1, 2, 1)": {inf}, "qbeta(1, 2, 3)": {1},
	"qnorm(1.1, 0, 1)": {nan}, "qnegbin(0.8, 0.35, 2.5)": {7}, "qhyper(0.5, 6, 9, 7, 2.5)": {4}, "qpois(ppois(c(0, 3, 9), 3.7), 3.7)": {0, 3, 9},
	"dlnorm(0, 0, 1)": {0}, "dgamma(0, 0.5, 1)": {inf}, "dnorm(0, 0, -1)": {nan}, "pgamma(-1, 2, 1)": {0}, "pgamma(1, 2, -1)": {nan}, "dnorm(0/0, 0, 1)": {nan},
	"logdensity.bin(5, 0.3, 4)": {-inf}, "logdensity.mnorm(v, v, skew)": {nan}, "logdensity.interval(1, 1.5, v)": {0},
}

// The values are those of Go's package math, or of JAGS 4.3.1 where they are written out.
var rounded = map[string][]float64{
	"exp(1.3)": {math.Exp(1.3)}, "log(7)": {math.Log(7)}, "pow(2.5, -1.7)": {math.Pow(2.5, -1.7)}, "pow(-2, -3)": {-0.125},
	"loggam(4.5)": {math.Log(math.Gamma(4.5))}, "logfact(5)": {math.Log(120)}, "logfact(-0.5)": {0.57236494292470008},
	"logit(0.2)": {math.Log(0.25)}, "ilogit(-700)": {math.Exp(-700)}, "phi(-20)": {math.Erfc(20/math.Sqrt2) / 2}, "probit(0.3)": {math.Sqrt2 * math.Erfinv(-0.4)},
	"cloglog(1e-20)": {math.Log(1e-20)}, "icloglog(0.3)": {-math.Expm1(-math.Exp(0.3))}, "icloglog(-50)": {math.Exp(-50)},
	"sin(0.7)": {math.Sin(0.7)}, "cos(0.7)": {math.Cos(0.7)}, "tan(0.7)": {math.Tan(0.7)},
	"arcsin(0.7)": {math.Asin(0.7)}, "arccos(0.7)": {math.Acos(0.7)}, "arctan(7)": {math.Atan(7)}, "asin(2)": {nan}, "acos(1)": {0}, "atan(1)": {math.Pi / 4},
	"sinh(c(-3, 1e-20))": {math.Sinh(-3), 1e-20}, "cosh(-3)": {math.Cosh(3)}, "tanh(c(-0.3, 1e-20, 900))": {math.Tanh(-0.3), 1e-20, 1},
	"arcsinh(c(-3, 0, 1e-20, 1e-200, 1e200))": {math.Asinh(-3), 0, 1e-20, 1e-200, math.Asinh(1e200)}, "asinh(1)": {math.Asinh(1)},
	"arccosh(c(1, 3, 1e200, 0.5))": {0, math.Acosh(3), math.Acosh(1e200), nan}, "acosh(-3)": {nan},
	"arctanh(c(-0.3, 1e-20, 1))": {math.Atanh(-0.3), 1e-20, inf}, "atanh(2)": {nan},
	"sd(M)": {1.8708286933869707}, "sd(1e9 + w)": {1}, "inverse(P)": {0.6, -0.2, -0.2, 0.4}, "inverse(4)": {0.25}, "logdet(P)": {math.Log(5)},
	"dnorm(v, 0, 1)": {0.241970724519143365, 0.053990966513188063}, "pnorm(v, 0, 1)": {0.84134474606854293, 0.97724986805182079},
	"ddexp(1, 0, 2)": {0.1353352832366127}, "dexp(1, 2)": {0.2706705664732254}, "pdexp(1, 0, 2)": {0.93233235838169359},
	"pgen.gamma(1.3, 2, 0.7, 1.5)": {0.21586259005055303}, "pnt(1.3, 0.5, 2, 4)": {0.80578869209607384},
	"phyper(3, 6, 9, 7, 2.5)": {0.41989062160723911}, "pnchisqr(1.3, 3, 2)": {0.12581262660124026},
	"qt(0.9, 1, 3, 4.5)": {1.8665365420863222}, "qgamma(0.01, 3.5, 0.25)": {2.4780846111358596}, "qbeta(0.3, 2.5, 7)": {0.17680146270511077},
	"qf(0.95, 3, 7.5)": {4.1944196734961068}, "qweib(0.3, 1.7, 0.3)": {1.1071505360780927}, "qlogis(0.2, 2, 3)": {1.5379018796267032},
	"qdexp(0.2, 1, 2)": {0.54185463406292245}, "qpar(0.9, 2.5, 1.5)": {3.76782964726437}, "qnchisqr(0.4, 3, 2)": {3.3228552519553949},
	"qgen.gamma(0.4, 2, 0.7, 1.5)": {1.7676769217690884}, "qlnorm(0.4, -0.5, 2.5)": {0.51673207090361351}, "qnt(0.4, 0.5, 2, 4)": {0.33901278127423368},
	"logdensity.cat(1, w)": {-0.69314718055994518}, "logdensity.wish(P, P, 2)": {-9.22630529075224}, "logdensity.mnorm(v, v, P)": {-1.0331581101922955},
	"logdensity.sample(c(1, 0, 1), w, 2)": {-0.60613580357031549}, "logdensity.dirch(c(0.2, 0.8), v)": {0.47000362924573558},
}

func TestExactValues(t *testing.T) {
	for text, want := range exact {
		check(t, text, 0, want)
	}
}

func TestRoundedValues(t *testing.T) {
	for text, want := range rounded {
		check(t, text, 1e-11, want) // JAGS sums its series to about 1e-12
	}
}

func TestEveryFunctionIsTested(t *testing.T) {
	called := map[string]bool{}
	for _, table := range []map[string][]float64{exact, rounded} {
		for text := range table {
			syntax.Walk(parse(t, text), func(e syntax.Expr) bool {
				if call, ok := e.(*syntax.Call); ok {
					called[call.Name] = true
				}
				return true
			})
		}
	}
	for _, name := range Names() {
		if !called[name] {
			t.Errorf("no test calls %s", name)
		}
	}
}

func TestConstantPowersAreRoundedCorrectly(t *testing.T) {
	for _, base := range []float64{2, 10, 0.1, -3, 1.0001} {
		exactly := big.NewRat(1, 1)
		for k := 1.0; k <= 22; k++ {
			exactly.Mul(exactly, new(big.Rat).SetFloat64(base))
			want, _ := exactly.Float64()
			inverse, _ := new(big.Rat).Inv(exactly).Float64()
			if got := power(num(base), constants(k, -k)); got.At(0) != want || got.At(1) != inverse {
				t.Errorf("%v^±%v = %v and %v, want %v and %v", base, k, got.At(0), got.At(1), want, inverse)
			}
		}
	}
	for text, want := range map[string]float64{ // as in R
		"8^(1/3)": 2, "1000^(1/3)": 9.999999999999998, "16^0.25": 2, "9^1.5": 27, "4^-0.5": 0.5, "2^-900": 0x1p-900, "0^-1": inf, "1^(1/0)": 1, "10^400": inf,
	} {
		if got, _ := evaluate(parse(t, text), 1, constants); got.V.At(0) != want {
			t.Errorf("%s = %v, want %v", text, got.V.At(0), want)
		}
	}
}

func TestShapesThatDoNotFit(t *testing.T) {
	for text, want := range map[string]string{
		"v + w":                      "+ cannot combine a vector of 2 with a vector of 3",
		"M * t(M)":                   "* cannot combine a 2 x 3 matrix with a 3 x 2 matrix",
		"ifelse(v, w, 0)":            "ifelse cannot combine",
		"M %*% v":                    "%*% cannot multiply a 2 x 3 matrix by a vector of 2",
		"v %*% w":                    "%*% cannot multiply a vector of 2 by a vector of 3",
		"cube %*% v":                 "%*% cannot multiply a 2 x 2 x 2 array",
		"t(cube)":                    "t cannot transpose a 2 x 2 x 2 array",
		"inverse(M)":                 "argument 1 of inverse must be a square matrix, but is a 2 x 3 matrix",
		"logdet(v)":                  "must be a square matrix, but is a vector of 2",
		"inprod(v, w)":               "inprod needs arguments of one length",
		"interp.lin(1, v, w)":        "interp.lin needs points of one length",
		"interp.lin(v, v, v)":        "argument 1 of interp.lin must be a scalar",
		"rank(w, v)":                 "argument 2 of rank must be a scalar",
		"logdensity.norm(v, 0, 1)":   "the first argument of logdensity.norm must be a scalar",
		"logdensity.norm(1, v, 1)":   "the mean of dnorm must be a scalar, but is a vector of 2",
		"logdensity.mnorm(w, w, P)":  "the mean is a vector of 3, which does not fit a 2 x 2 matrix",
		"logdensity.rw1(1, 2, 3)":    "drw1 needs at least two positions",
		"logdensity.multi(v, w, 3)":  "must be a vector of 3, but is a vector of 2",
		"logdensity.wish(P, M, 3.5)": "the scale of dwish must be a square matrix",
	} {
		if _, err := evaluate(parse(t, text), 1, constants); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestOtherNamesAreNotFunctions(t *testing.T) {
	for _, name := range []string{"", "p", "dcat", "pmnorm", "rnorm", "logdensity.", "logdensity.nothing"} {
		if Named(name) != nil {
			t.Errorf("%q is a function", name)
		}
	}
}
