// Package graph unrolls a model against its data.
//
// Every scalar of every variable is an element, and every instance of a
// statement is a node; both are int32 ids into flat arrays. The instances of a
// statement that have the same shapes throughout form a [Batch], whose
// expression is kept once, with a column of ids at each leaf. A [Scope] turns
// any part of the graph into columns for a tape.
//
// Only unobserved stochastic elements have state. Logical nodes are recomputed
// by whichever tape needs them, so there is nothing to undo after a rejection.
package graph

import (
	"fmt"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/mixwell/mixwell/shared/data"
	"github.com/mixwell/mixwell/shared/dist"
	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tensor"
)

// Limits on the size of a model, checked before the memory is taken.
const (
	MostNodes    = 50_000_000
	MostElements = 200_000_000 // of all variables together, and of any one expression over its loops
	// MostWork is the multiplications of one matrix operation over its loops.
	MostWork = 10_000_000_000
)

const none = -1

// Graph is a compiled model. It is safe for concurrent use.
type Graph struct {
	Variables []*Variable // in the order of their elements
	Batches   []*Batch
	// Free lists the unobserved stochastic elements. An element's place in it is
	// its slot: the row that holds it in a pack's state.
	Free     []int32
	Warnings []string

	byName map[string]*Variable

	// By element.
	value []float64
	known []bool
	owner []int32 // the node that defines it, or none
	slot  []int32

	nodes    []node
	parents  []int32 // each node's, in runs
	children []int32
	childRun []int32 // where each node's children start

	mu       sync.Mutex // guards compiler, which later expressions reuse
	compiler *compiler
}

// node is an instance of a statement, or a hub: a stand-in for a slice of a
// variable, which spares its many readers an edge to each element.
type node struct {
	statement int32 // none for a hub
	batch     int32 // none for a hub, and until the statement is linked
	row       int32 // within the batch
	from, to  int32 // its run of parents
	level     int32 // the longest chain of logical nodes that ends here
	depth     int32 // the longest chain of any nodes that ends here
	status    status
	informed  bool
	loose     bool // a hub for censoring bounds, which may be part of a cycle
}

// Variable is a named array of elements.
type Variable struct {
	Name  string
	Dims  []int // none for a scalar
	First int32 // its first element; the last index runs fastest

	data       *data.Array
	statements []*statement
	declared   *declaration
	progress   progress
	allocated  bool
	complete   bool // every element is data
	used       bool
	hidden     bool // made by the compiler
}

// Size is the number of elements.
func (v *Variable) Size() int { return tensor.Shape(v.Dims).Size() }

// Hidden reports whether the compiler, and not the user, made the variable.
func (v *Variable) Hidden() bool { return v.hidden }

// InModel reports whether any statement defines a part of the variable.
func (v *Variable) InModel() bool { return len(v.statements) > 0 }

// Kind is what a statement does.
type Kind uint8

// The kinds of statement.
const (
	Logical    Kind = iota // x <- ...
	Stochastic             // x ~ ...
	Target                 // target += ...
)

// Batch is the instances of one statement that can be evaluated together.
type Batch struct {
	Kind     Kind
	Dist     *dist.Dist
	Nodes    []int32
	Observed bool // every element of every node is known
	Censored bool

	id        int32
	statement *statement
	domain    *domain
	left      *reference
	right     *term // of a logical or target statement
	args      []*term
	low, high *term
	span      tape.Span
}

// Pos is where the batch's statement stands.
func (b *Batch) Pos() source.Pos { return b.statement.Position() }

// Bounded reports whether the nodes are truncated or censored.
func (b *Batch) Bounded() bool { return b.low != nil || b.high != nil }

// Dims is the shape of each node.
func (b *Batch) Dims() tensor.Shape { return b.left.dims }

// Span bounds the state of the batch's nodes. Tapes rely on it without checking,
// so nothing may put a value outside it into the state.
func (b *Batch) Span() tape.Span { return b.span }

// Hidden reports whether the compiler, and not the user, wrote the statement.
func (b *Batch) Hidden() bool { return b.statement.hidden }

// Variable returns the variable called name, or nil.
func (g *Graph) Variable(name string) *Variable { return g.byName[name] }

// Names lists the user's variables.
func (g *Graph) Names() []string {
	var names []string
	for _, v := range g.Variables {
		if !v.hidden {
			names = append(names, v.Name)
		}
	}
	return names
}

// Len is the number of nodes.
func (g *Graph) Len() int { return len(g.nodes) }

// BatchOf returns the batch that holds a node, or nil if the node is a hub.
func (g *Graph) BatchOf(node int32) *Batch {
	if id := g.nodes[node].batch; id != none {
		return g.Batches[id]
	}
	return nil
}

// Owner returns the node that defines an element, or a negative number.
func (g *Graph) Owner(element int32) int32 { return g.owner[element] }

// Slot returns an element's row in the state, or a negative number.
func (g *Graph) Slot(element int32) int32 { return g.slot[element] }

// Slots returns the rows of free elements in the state.
func (g *Graph) Slots(elements []int32) []int32 { return subset(g.slot, elements) }

// Known returns an element's value, if that is the same in every draw.
func (g *Graph) Known(element int32) (float64, bool) { return g.value[element], g.known[element] }

// Defined reports whether an element is data or has a node.
func (g *Graph) Defined(element int32) bool { return g.known[element] || g.owner[element] != none }

// Elements lists the elements that nodes define, node after node.
func (g *Graph) Elements(nodes ...int32) []int32 {
	var elements []int32
	for _, id := range nodes {
		if b := g.BatchOf(id); b.left != nil {
			elements = b.left.appendElements(elements, g.nodes[id].row)
		}
	}
	return elements
}

// VariableOf returns the variable that holds an element.
func (g *Graph) VariableOf(element int32) *Variable {
	after := sort.Search(len(g.Variables), func(k int) bool { return g.Variables[k].First > element })
	return g.Variables[after-1]
}

// ElementName names an element as R would: b[2,3].
func (g *Graph) ElementName(element int32) string {
	v := g.VariableOf(element)
	if len(v.Dims) == 0 {
		return v.Name
	}
	return v.Name + "[" + strings.ReplaceAll(strings.Trim(fmt.Sprint(v.indexOf(element)), "[]"), " ", ",") + "]"
}

func (v *Variable) indexOf(element int32) []int {
	index, rest := make([]int, len(v.Dims)), int(element-v.First)
	for k, extent := range slices.Backward(v.Dims) {
		index[k], rest = rest%extent+1, rest/extent
	}
	return index
}

// NodeName names a node: b[2,3], p[1,1:4] or target.
func (g *Graph) NodeName(node int32) string {
	elements := g.Elements(node)
	switch len(elements) {
	case 0:
		return "target"
	case 1:
		return g.ElementName(elements[0])
	}
	v := g.VariableOf(elements[0])
	first, last := v.indexOf(elements[0]), v.indexOf(elements[len(elements)-1])
	parts := make([]string, len(first))
	for k := range parts {
		if parts[k] = fmt.Sprint(first[k]); last[k] != first[k] {
			parts[k] += fmt.Sprint(":", last[k])
		}
	}
	return v.Name + "[" + strings.Join(parts, ",") + "]"
}

// subset returns the entries of table at rows. A table of one entry is shared by all rows.
func subset[T any](table []T, rows []int32) []T {
	out := make([]T, len(rows))
	for i, row := range rows {
		out[i] = entry(table, row)
	}
	return out
}

func entry[T any](table []T, row int32) T {
	if len(table) == 1 {
		return table[0]
	}
	return table[row]
}
