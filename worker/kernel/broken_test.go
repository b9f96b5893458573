package kernel_test

import (
	"fmt"
	"testing"

	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/worker/internal/testbed"
	"github.com/mixwell/mixwell/worker/kernel"
)

// These tests show that the test of invariance fails when a kernel is wrong.

func checkCaught(t *testing.T, e testbed.Evidence) {
	t.Helper()
	if e.Z <= testbed.Limit {
		t.Errorf("the broken kernel passed: no mean changed by more than %.1f standard errors", e.Z)
	}
}

func TestWrongAcceptanceRatioIsCaught(t *testing.T) {
	c := trial{"", `x ~ dgamma(3, 2); y ~ dnorm(x, 2)`, "x", byElement}
	// A step of s in log x has the log ratio s.
	stepInLogs := func(share float64) maker {
		return func(b *kernel.Builder, p kernel.Pass) kernel.Kernel {
			return b.Hastings(p, func(x *tape.Value, r tape.Random) (to, logRatio *tape.Value) {
				s := r.Normal()
				return x.Mul(s.Exp()), s.Times(share)
			})
		}
	}
	if fault := c.evidence(t, newBuilder(t, c.model), stepInLogs(1)).Fault(); fault != "" {
		t.Errorf("with the right ratio, %s", fault)
	}
	for _, share := range []float64{0, -1, 0.6} {
		t.Run(fmt.Sprint(share, " of the Jacobian"), func(t *testing.T) { checkCaught(t, c.evidence(t, newBuilder(t, c.model), stepInLogs(share))) })
	}
}

func TestLineWithoutItsMeasureIsCaught(t *testing.T) {
	for _, c := range []struct {
		trial
		lines lines
	}{
		{trial{"free scale", `x ~ dgamma(3, 2); y ~ dnorm(x, 2)`, "x", byElement}, along},
		{simplex, eachElement((*kernel.Builder).OnSimplex)},
		{matrix, inFactor},
	} {
		for name, move := range movers {
			t.Run(name+"/"+c.name, func(t *testing.T) {
				t.Parallel()
				broken := func(b *kernel.Builder, l kernel.Line) kernel.Kernel { return move(b, l.WithoutMeasure()) }
				checkCaught(t, c.evidence(t, newBuilder(t, c.model), c.lines.by(broken)))
			})
		}
	}
}

// Each kernel is built from a model in which one number is wrong.
func TestWrongConditionalIsCaught(t *testing.T) {
	for _, c := range []struct {
		trial
		build        maker
		right, wrong float64
	}{
		{trial{"Gaussian", `x ~ dnorm(1, 0.6); y ~ dnorm(x, %g)`, "x", byElement}, (*kernel.Builder).Gaussian, 2, 3},
		{trial{"Gaussian block", `a ~ dnorm(0, 1); b ~ dnorm(0, 1); y ~ dnorm(a + %g * b, 4)`, "a b", asBlock}, (*kernel.Builder).Gaussian, 1, 1.3},
		{trial{"Gamma", `x ~ dgamma(%g, 2); y ~ dpois(x)`, "x", byElement}, (*kernel.Builder).Gamma, 3, 3.5},
		{trial{"Beta", `x ~ dbeta(%g, 2); y ~ dbin(x, 4)`, "x", byElement}, (*kernel.Builder).Beta, 3, 3.5},
		{trial{"Dirichlet", `p[1:3] ~ ddirch(three + %g); y ~ dcat(p[])`, "p", byNode}, (*kernel.Builder).Dirichlet, 0.1, 0.4},
		{trial{"Wishart", `P[1:2, 1:2] ~ dwish(R, %g); y[1:2] ~ dmnorm(two, P[, ])`, "P", byNode}, (*kernel.Builder).Wishart, 4, 4.5},
		{trial{"Confined", `x ~ dexp(%g) T(1, )`, "x", byElement}, (*kernel.Builder).Confined, 1, 1.2},
		{trial{"Enumerate", `z ~ dbern(%g); y ~ dnorm(z, 1)`, "z", byElement}, (*kernel.Builder).Enumerate, 0.4, 0.48},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			// The two graphs have the same shape, so one builder can serve both in turn.
			b := newBuilder(t, fmt.Sprintf(c.model, c.wrong))
			sweep := c.sweep(b, c.build)
			b.Graph = newBuilder(t, fmt.Sprintf(c.model, c.right)).Graph
			checkCaught(t, testbed.Invariance(b, sweep))
		})
	}
}
