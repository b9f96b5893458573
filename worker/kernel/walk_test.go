package kernel_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/worker/kernel"
)

// scalars have every kind of bound: none, one, two, and those that move.
var scalars = []trial{
	{"no bound", `x ~ dt(1, 2, 4); y ~ dpois(exp(x / 3))`, "x", byElement},
	{"several modes", `x ~ dbeta(1, 1.5); y ~ dnorm(cos(20 * x * x), 30)`, "x", byElement},
	{"lower bound", `for (i in 1:2) { x[i] ~ dgamma(two[i], 1.5); y[i] ~ dnorm(x[i], 2) }`, "x", byElement},
	{"lower bound away from zero", `x ~ dpar(3, 2); y ~ dnorm(x, 2)`, "x", byElement},
	{"upper bound", `x ~ dlogis(1, 1.5) T(, 0.7); y ~ dnorm(x, 1)`, "x", byElement},
	{"two bounds", `for (i in 1:3) { x[i] ~ dunif(lo[i], hi[i]); y[i] ~ dt(x[i], 2, 3) }`, "x", byElement},
	{"pole at a bound", `x ~ dbeta(0.6, 2); y ~ dbin(x / 2, 6)`, "x", byElement},
	{"moving bounds", `b ~ dgamma(4, 2); x ~ dunif(0, b); y ~ dnorm(x, 1) T(x - 1, )`, "b x", byElement},
	{"truncated child", `x ~ dnorm(0.5, 0.5); for (i in 1:2) { y[i] ~ dnorm(x, 1) T(c[i], ) }`, "x", byElement},
	{"neighbours", `x[1] ~ dexp(1); for (i in 2:5) { x[i] ~ dgamma(3, 3 / (0.5 + x[i-1] / 2)) }`, "x", byElement},
	{"shared children", `a ~ dnorm(0, 1); b ~ dlnorm(0, 3); for (i in 1:3) { y[i] ~ dlogis(a * w[i], b) }`, "a b", byElement},
	{"through an index", `for (k in 1:2) { x[k] ~ dexp(two[k]) }; z ~ dcat(two); y ~ dt(x[z], 3, 4)`, "x", byElement},
	{"element of a vector", `x[1:2] ~ dmt(two, R, 5); y ~ dbern(ilogit(x[1] - x[2]))`, "x", byElement},
}

func walk(kind kernel.Walk) maker {
	return func(b *kernel.Builder, p kernel.Pass) kernel.Kernel { return b.Metropolis(p, kind, nil) }
}

func TestMetropolisIsInvariant(t *testing.T) {
	for name, kind := range map[string]kernel.Walk{"uniform": kernel.UniformWalk, "normal": kernel.NormalWalk, "free": kernel.FreeWalk} {
		t.Run(name, func(t *testing.T) { checkInvariant(t, walk(kind), 0.5, scalars...) })
	}
}

// Single units share densities, which grow to cover each other's blankets.
func TestSharedDensitiesAreInvariant(t *testing.T) {
	oneByOne := func(b *kernel.Builder, names []string) (passes []kernel.Pass) {
		for _, p := range byElement(b, names) {
			for _, u := range p {
				passes = append(passes, kernel.Pass{u})
			}
		}
		return passes
	}
	checkInvariant(t, walk(kernel.FreeWalk), 0.5, trial{"chain", `x[1] ~ dnorm(0, 1); for (i in 2:14) { x[i] ~ dt(0.7 * x[i-1], 2, 5) }`, "x", oneByOne})
}

func TestJointIsInvariant(t *testing.T) {
	joint := func(b *kernel.Builder, p kernel.Pass) kernel.Kernel { return b.Joint(p[0], 2, true) }
	checkInvariant(t, joint, 0.5,
		trial{"one element", `x ~ dgamma(2, 1); y ~ dnorm(x, 2)`, "x", asBlock},
		trial{"correlated", `x[1:3] ~ dmnorm(m, S); y ~ dt(sum(x), 2, 4)`, "x", asBlock},
		trial{"every kind of bound", `a ~ dnorm(1, 1); b ~ dgamma(3, 2); p ~ dunif(-1, 2); u ~ dnorm(a, 1) T(, 1.5)
			y ~ dnorm(a + p + u, b)`, "a b p u", asBlock},
		trial{"moving bound", `b ~ dgamma(4, 2); x ~ dunif(0, b); y ~ dnorm(x, 1)`, "b x", asBlock},
	)
}

// lines gives the lines on which a pass moves.
type lines func(b *kernel.Builder, p kernel.Pass) []kernel.Line

func along(b *kernel.Builder, p kernel.Pass) []kernel.Line    { return []kernel.Line{b.Along(p)} }
func exchange(b *kernel.Builder, p kernel.Pass) []kernel.Line { return []kernel.Line{b.Exchange(p)} }
func anyTwo(b *kernel.Builder, p kernel.Pass) []kernel.Line {
	return []kernel.Line{b.ExchangeAnyTwo(p)}
}

func eachElement(line func(*kernel.Builder, kernel.Pass, int) kernel.Line) lines {
	return func(b *kernel.Builder, p kernel.Pass) (all []kernel.Line) {
		for k := range p[0].Elements {
			all = append(all, line(b, p, k))
		}
		return all
	}
}

func inFactor(b *kernel.Builder, p kernel.Pass) (all []kernel.Line) {
	d := b.Graph.BatchOf(p[0].Nodes[0]).Dims().Order()
	for i := range d {
		for j := i; j < d; j++ {
			all = append(all, b.InFactor(p, d, i, j))
		}
	}
	return all
}

type mover func(*kernel.Builder, kernel.Line) kernel.Kernel

var movers = map[string]mover{"slice": (*kernel.Builder).Slice, "walk": (*kernel.Builder).WalkLine}

func (l lines) by(move mover) maker {
	return func(b *kernel.Builder, p kernel.Pass) kernel.Kernel {
		var sweep kernel.Sweep
		for _, line := range l(b, p) {
			sweep = append(sweep, move(b, line))
		}
		return sweep
	}
}

var (
	simplex = trial{"simplex", `for (j in 1:2) { p[j, 1:3] ~ ddirch(three * j); y[j] ~ dnorm(p[j, 1] - p[j, 2], 9) }`, "p", byNode}
	matrix  = trial{"order 3", `P[1:3, 1:3] ~ dwish(S, 5); y[1:3] ~ dmt(m, P[, ], 4)`, "P", byNode}
)

// A walk remembers its density, so any other kernel must tell it of a move.
func TestKernelsTakeTurns(t *testing.T) {
	for name, first := range map[string]maker{"slice": lines(along).by(movers["slice"]), "Gibbs": (*kernel.Builder).Gaussian} {
		both := func(b *kernel.Builder, p kernel.Pass) kernel.Kernel {
			return kernel.Sweep{first(b, p), walk(kernel.FreeWalk)(b, p)}
		}
		checkInvariant(t, both, always, trial{name, `for (i in 1:3) { x[i] ~ dnorm(1, 0.5); y[i] ~ dnorm(x[i], 2) }`, "x", byElement})
	}
}

func TestFreeScale(t *testing.T) {
	inf := math.Inf(1)
	for _, c := range []struct{ low, high, x, free, slope float64 }{
		{-inf, inf, 3, 3, 1},
		{1, inf, 4, math.Log(3), 3},
		{-inf, 5, 3, -math.Ln2, 2},
		{-1, 4, 2, math.Log(1.5), 1.2},
	} {
		s := kernel.Scale{Low: tape.Num(c.low), High: tape.Num(c.high)}
		got := []float64{s.Free(tape.Num(c.x)).At(0), s.Own(tape.Num(c.free)).At(0), s.LogSlope(tape.Num(c.x)).At(0)}
		if want := []float64{c.free, c.x, math.Log(c.slope)}; !floats.EqualApprox(got, want, 1e-14) {
			t.Errorf("between %g and %g, Free, Own and LogSlope give %v, want %v", c.low, c.high, got, want)
		}
	}
}

func TestLinesAreInvariant(t *testing.T) {
	for _, kind := range []struct {
		name   string
		lines  lines
		moved  float64
		trials []trial
	}{
		{"free scale", along, 0.5, scalars},
		{"integers", along, 0.15, []trial{
			{"count", `for (i in 1:2) { x[i] ~ dpois(n[i]); y[i] ~ dbin(0.4, x[i]) }`, "x", byElement},
			{"near zero", `x ~ dpois(0.8); y ~ dnorm(x, 0.5)`, "x", byElement},
			{"large", `x ~ dnegbin(0.02, 4); y ~ dpois(x / 10)`, "x", byElement},
			{"two ends", `for (i in 1:2) { x[i] ~ dbin(0.6, n[i]); y[i] ~ dnorm(x[i], 0.5) }`, "x", byElement},
			{"an index", `x ~ dcat(three); y ~ dnorm(m[x], c[x])`, "x", byElement},
		}},
		{"exchange", exchange, 0.15, []trial{
			{"continuous", `for (i in 1:2) { a[i] ~ dgamma(two[i], 1); b[i] ~ dnorm(a[i], 0.5); y[i] ~ dnorm(b[i], 1) }`, "a b", inPairs},
			{"discrete", `for (i in 1:2) { a[i] ~ dpois(two[i]); b[i] ~ dbin(0.4, n[i]); y[i] ~ dnorm(a[i], 0.5) }`, "a b", inPairs},
		}},
		{"exchange with any", eachElement((*kernel.Builder).ExchangeWithAny), 0.15, []trial{
			{"multinomial", `for (j in 1:2) { x[j, 1:3] ~ dmulti(three, n[j]); y[j] ~ dnorm(x[j, 1] - x[j, 3], 0.5) }`, "x", byNode},
		}},
		{"exchange of any two", anyTwo, 0.1, []trial{
			{"counts", `for (i in 1:3) { x[i] ~ dpois(n[i]) }; y ~ dnorm(x[1] - x[3], 0.5)`, "x", asBlock},
		}},
		{"simplex", eachElement((*kernel.Builder).OnSimplex), 0.5, []trial{
			simplex,
			{"two elements", `p[1:2] ~ ddirch(two); y ~ dbin(p[1] / 2, 5)`, "p", byNode},
			{"a weight of zero", `p[1:4] ~ ddirch(gap); y ~ dnorm(p[1], 9)`, "p", byNode},
		}},
		{"Cholesky factor", inFactor, 0.5, []trial{
			matrix,
			{"one pass", `for (j in 1:2) { P[j, 1:2, 1:2] ~ dwish(R, 2 + j); y[j] ~ dnorm(P[j, 1, 2], 1) }`, "P", byNode},
		}},
	} {
		for name, move := range movers {
			t.Run(name+"/"+kind.name, func(t *testing.T) { checkInvariant(t, kind.lines.by(move), kind.moved, kind.trials...) })
		}
	}
}
