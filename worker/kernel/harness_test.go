package kernel_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/mixwell/mixwell/shared/graph"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/worker/internal/testbed"
	"github.com/mixwell/mixwell/worker/kernel"
)

// constants are the data of every model here. None is a default such as 0 or 1
// that could hide a missing factor, and no stochastic node is among them.
const constants = `{
	"c": [0.6, 1.7, 1.1], "w": [-1.2, 0.4, 2.1], "n": [3, 7, 5], "g": [2, 1, 2], "on": [1, 0, 1],
	"lo": [-0.5, 0.3, -2], "hi": [1.5, 0.9, 0.2], "m": [0.5, -1, 0.3], "two": [1.5, 2.5], "three": [0.8, 2, 3.5], "gap": [1.5, 0, 2.5, 1],
	"X": [[1, -0.7, 0.2], [1, 0.9, 1.4], [1, 1.6, -0.8]],
	"R": [[2, 0.7], [0.7, 1.2]], "S": [[2, 0.7, -0.4], [0.7, 1.2, 0.3], [-0.4, 0.3, 1.6]]}`

// A cut makes passes of the named variables.
type cut func(b *kernel.Builder, names []string) []kernel.Pass

// A maker builds the kernel of a pass, or returns nil.
type maker func(b *kernel.Builder, p kernel.Pass) kernel.Kernel

// trial is a kernel on some variables of a model.
type trial struct {
	name, model string
	moves       string // names, with spaces between
	cut         cut
}

func elementsOf(g *graph.Graph, names []string) []int32 {
	var elements []int32
	for _, name := range names {
		v := g.Variable(name)
		elements = append(elements, tape.Sequence(int(v.First), v.Size())...)
	}
	return elements
}

func nodesOf(g *graph.Graph, elements []int32) []int32 {
	var nodes []int32
	for _, element := range elements {
		nodes = append(nodes, g.Owner(element))
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

func coloured(units func(*graph.Graph, []int32) []kernel.Unit) cut {
	return func(b *kernel.Builder, names []string) (passes []kernel.Pass) {
		for _, nodes := range b.Graph.ByBatch(nodesOf(b.Graph, elementsOf(b.Graph, names))) {
			passes = append(passes, b.Passes(units(b.Graph, nodes), math.MaxInt)...)
		}
		return passes
	}
}

var (
	byElement = coloured(kernel.ElementUnits)
	byNode    = coloured(kernel.NodeUnits)
)

func asBlock(b *kernel.Builder, names []string) []kernel.Pass {
	elements := elementsOf(b.Graph, names)
	return []kernel.Pass{{{Nodes: nodesOf(b.Graph, elements), Elements: elements}}}
}

// inPairs pairs each element of the first variable with its like in the second.
func inPairs(b *kernel.Builder, names []string) []kernel.Pass {
	var units []kernel.Unit
	second := elementsOf(b.Graph, names[1:])
	for i, first := range elementsOf(b.Graph, names[:1]) {
		pair := []int32{first, second[i]}
		units = append(units, kernel.Unit{Nodes: nodesOf(b.Graph, pair), Elements: pair})
	}
	return b.Passes(units, math.MaxInt)
}

func newBuilder(t *testing.T, model string) *kernel.Builder {
	t.Helper()
	return kernel.NewBuilder(testbed.Job{Model: model, Data: constants}.Compile(t).Graph, false, false)
}

// sweep builds the kernel of each pass. It is nil if any is refused.
func (c trial) sweep(b *kernel.Builder, build maker) kernel.Sweep {
	var sweep kernel.Sweep
	for _, p := range c.cut(b, strings.Fields(c.moves)) {
		k := build(b, p)
		if k == nil {
			return nil
		}
		sweep = append(sweep, k)
	}
	return sweep
}

func (c trial) evidence(t *testing.T, b *kernel.Builder, build maker) testbed.Evidence {
	t.Helper()
	sweep := c.sweep(b, build)
	if sweep == nil {
		t.Fatal("the kernel refused the model")
	}
	return testbed.Invariance(b, sweep)
}

// checkInvariant also asks that the kernel moves each of its own elements in at
// least a share of the replicates, and never any other.
func checkInvariant(t *testing.T, build maker, leastMoved float64, trials ...trial) {
	t.Helper()
	for _, c := range trials {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			b := newBuilder(t, c.model)
			e := c.evidence(t, b, build)
			if fault := e.Fault(); fault != "" {
				t.Error(fault)
			}
			if e.Retuned {
				t.Error("the kernel went on learning after tuning")
			}
			own := elementsOf(b.Graph, strings.Fields(c.moves))
			for slot, element := range b.Graph.Free {
				name := b.Graph.ElementName(element)
				// An element called p[2] in a model with the weights gap is zero by construction.
				moves := slices.Contains(own, element) && (name != "p[2]" || !strings.Contains(c.model, "ddirch(gap)"))
				if moves && e.Moved[slot] < leastMoved || !moves && e.Moved[slot] > 0 {
					t.Errorf("%s moved in %.3f of the replicates", name, e.Moved[slot])
				}
			}
		})
	}
}
