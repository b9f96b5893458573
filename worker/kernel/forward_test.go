package kernel_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/worker/internal/testbed"
	"github.com/mixwell/mixwell/worker/kernel"
)

// Every test of invariance stands on Forward, so it is held to closed forms. The
// statements come children first, and some depend on others of their own loop.
func TestForwardDrawsFromTheJoint(t *testing.T) {
	b := newBuilder(t, `
		y ~ dpois(2 * lambda)
		lambda ~ dgamma(3, 2)
		for (i in 1:3) { x[i] ~ dnorm(0.5 * x[i+1] + 1, 4) }
		x[4] ~ dnorm(2, 0.25)
		u ~ dnorm(m[z], 1)
		z ~ dcat(p[])
		p[1:3] ~ ddirch(n)`)
	g := b.Graph
	forward := b.Forward(nodesOf(g, g.Free))
	b.Seal()
	r := b.NewRunner(lanes.Best())
	for lane, c := range testbed.Chains(2, 0) {
		r.Seeds[lane] = c.Seed
	}
	draws := map[string][]float64{}
	for iteration := range int64(5000) {
		r.Advance(iteration+1, 0)
		forward.Step(r)
		for slot, row := range r.Rows(b.State) {
			name := g.ElementName(g.Free[slot])
			draws[name] = append(draws[name], row[:]...)
		}
	}
	for _, c := range []struct {
		first, second string
		want          float64 // the mean of their product, or of the first alone
	}{
		{"y", "", 3},
		{"y", "y", 3 + 4*0.75 + 9},
		{"y", "lambda", 2 * (0.75 + 2.25)},
		{"x[1]", "", 2},
		{"x[1]", "x[1]", 4 + 4.0/64 + 0.25*(1+0.25+0.0625)},
		{"x[1]", "x[4]", 4 + 4.0/8},
		{"u", "", (3*0.5 - 7 + 5*0.3) / 15},
		{"u", "z", (3*0.5 - 2*7 + 3*5*0.3) / 15},
		{"z", "p[1]", (3*4 + 2*3*7 + 3*3*5) / (15.0 * 16)},
	} {
		products := append([]float64(nil), draws[c.first]...)
		for i, x := range draws[c.second] {
			products[i] *= x
		}
		mean, sd := stat.MeanStdDev(products, nil)
		if se := sd / math.Sqrt(float64(len(products))); !(math.Abs(mean-c.want) <= testbed.Limit*se) {
			t.Errorf("the mean of %s %s is %.4f ± %.4f, want %.4f", c.first, c.second, mean, se, c.want)
		}
	}
}

func TestForwardOfSomeNodesIsInvariant(t *testing.T) {
	forward := func(b *kernel.Builder, p kernel.Pass) kernel.Kernel { return b.Forward(p.Nodes()) }
	checkInvariant(t, forward, always, trial{"leaves", `a ~ dgamma(3, 2); x ~ dnorm(a, a); for (i in 1:2) { y[i] ~ dt(x * w[i], a, 5) T(lo[i], ) }`, "x y", asBlock})
}
