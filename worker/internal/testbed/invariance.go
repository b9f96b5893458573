package testbed

import (
	"fmt"
	"math"
	"slices"

	"github.com/mixwell/mixwell/shared/graph"
	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/special"
	"github.com/mixwell/mixwell/worker/kernel"
)

// Limit is the number of standard errors by which a test function may change. A
// normal passes it once in 26 million, and the suite has some 50,000 functions.
const Limit = 5.5

// Evidence is the outcome of a test of invariance.
type Evidence struct {
	// Z is the largest change in the mean of a test function, in standard errors.
	Z        float64
	Function string
	// Moved is, by slot, the share of replicates in which the kernel changed it.
	Moved []float64
	// Invalid counts the replicates that the kernel left at zero density.
	Invalid int
	// Retuned says that what the kernel saves, tallies aside, changed after tuning.
	Retuned bool
}

// Invariance is a joint-distribution test (Geweke 2004) with independent replicates.
// Each draws every node of a model with no data from its distribution, and applies
// k a few times. If k leaves the conditional of its nodes invariant, the result is
// a draw from the joint as well, so no function of it may have changed its mean.
//
// The builder must be open and hold every node in its terms. It is sealed here.
func Invariance(b *kernel.Builder, k kernel.Kernel) Evidence {
	const pilots, steps = 100, 3
	g := b.Graph
	var nodes []int32
	for _, batch := range g.Batches {
		if batch.Kind == graph.Stochastic {
			nodes = append(nodes, batch.Nodes...)
		}
	}
	forward, whole := b.Forward(nodes), b.Whole()
	b.Seal()
	r := b.NewRunner(lanes.Best())
	for lane, c := range Chains(1, 0) {
		r.Seeds[lane] = c.Seed
	}
	step := func(k kernel.Kernel, gain float64) {
		r.Advance(r.Iteration+1, gain)
		k.Step(r)
	}
	// The log density is the sharpest test of a conditional's width, so it goes with the state.
	observe := func(into []lanes.Row) []lanes.Row {
		r.Evaluate(whole)
		return append(append(into[:0], r.Rows(b.State)...), r.Rows(whole.Proposed)[0])
	}

	// A pilot tunes the kernel, and finds where each variable lies.
	r.Fill(b.Width, 0.5)
	step(forward, 0)
	k.Begin(r)
	var pilot [][]lanes.Row
	for range pilots {
		step(forward, 0)
		pilot = append(pilot, observe(nil))
		step(k, 0.1)
	}

	tuned := r.Save()
	replicates := Fewer(3000)
	c := newComparison(pilot)
	var before, after []lanes.Row
	for range replicates {
		step(forward, 0)
		before = observe(before)
		for range steps {
			step(k, 0)
		}
		after = observe(after)
		c.add(before, after)
	}
	e := c.evidence(g, replicates*lanes.Width)
	r.Fill(b.Accepted, 0)
	e.Retuned = !slices.Equal(r.Save(), tuned)
	return e
}

// comparison adds up the changes in test functions. These are products of powers
// of two variables, each squashed into (-1, 1) so that heavy tails do no harm.
type comparison struct {
	centre, spread []float64
	from, to       []float64
	sums, squares  [][len(forms)]float64 // by pair of variables
	moved          []float64
	invalid        int
}

var forms = [...]string{"%[1]s", "%[1]s²", "%s %s", "%s² %s", "%s %s²", "%s² %s²"}

func newComparison(pilot [][]lanes.Row) *comparison {
	n := len(pilot[0])
	c := &comparison{
		from: make([]float64, n), to: make([]float64, n), moved: make([]float64, n),
		sums: make([][len(forms)]float64, n*n), squares: make([][len(forms)]float64, n*n),
	}
	for j := range n {
		var values []float64
		for _, rows := range pilot {
			values = append(values, rows[j][:]...)
		}
		slices.Sort(values)
		low, high := values[len(values)/10], values[len(values)*9/10]
		if low == high {
			high++
		}
		c.centre, c.spread = append(c.centre, (low+high)/2), append(c.spread, (high-low)/2)
	}
	return c
}

func (c *comparison) add(before, after []lanes.Row) {
	n := len(before)
	for lane := range lanes.Width {
		if density := after[n-1][lane]; !special.Finite(density) {
			c.invalid++
			continue
		}
		for j := range n {
			x, y := (before[j][lane]-c.centre[j])/c.spread[j], (after[j][lane]-c.centre[j])/c.spread[j]
			c.from[j], c.to[j] = x/math.Sqrt(1+x*x), y/math.Sqrt(1+y*y)
		}
		for j := range n {
			if before[j][lane] != after[j][lane] {
				c.moved[j]++
			}
		}
		c.addProducts()
	}
}

// addProducts takes each pair once, and leaves out those in which nothing has moved.
func (c *comparison) addProducts() {
	n := len(c.from)
	for j, u := range c.from {
		v := c.to[j]
		for k, s := range c.from[:j+1] {
			t := c.to[k]
			if u == v && s == t {
				continue
			}
			us, vt := u*s, v*t
			sums, squares := &c.sums[j*n+k], &c.squares[j*n+k]
			for f, d := range [len(forms)]float64{v - u, v*v - u*u, vt - us, v*vt - u*us, vt*t - us*s, vt*vt - us*us} {
				sums[f] += d
				squares[f] += d * d
			}
		}
	}
}

func (c *comparison) evidence(g *graph.Graph, replicates int) Evidence {
	n := len(c.from)
	e := Evidence{Invalid: c.invalid}
	names := make([]string, n)
	for slot, element := range g.Free {
		names[slot] = g.ElementName(element)
		e.Moved = append(e.Moved, c.moved[slot]/float64(replicates))
	}
	names[n-1] = "(log density)"
	for pair, sums := range c.sums {
		for f, sum := range sums {
			// The floor keeps rounding from counting, as in a sum that the kernel preserves.
			if z := math.Abs(sum) / math.Sqrt(c.squares[pair][f]+1e-12); !(z <= e.Z) {
				e.Z, e.Function = z, fmt.Sprintf(forms[f], names[pair/n], names[pair%n])
			}
		}
	}
	return e
}

// Fault says what is wrong with the kernel, or is empty.
func (e Evidence) Fault() string {
	switch {
	case e.Invalid > 0:
		return fmt.Sprintf("%d replicates ended at zero density", e.Invalid)
	case !(e.Z <= Limit):
		return fmt.Sprintf("the mean of %s changed by %.1f standard errors", e.Function, e.Z)
	}
	return ""
}
