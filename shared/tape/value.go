// Package tape turns expressions over columns of rows into programs of vector
// primitives, and runs them.
//
// A [Value] is a column: some number of elements, each a row of eight lanes.
// A column of length one stands for any number of equal elements, so whatever
// does not vary along a column is computed once. Constructors fold constants
// and simplify as they go. A [Module] merges equal values, groups the rest into
// stages that run tile by tile, and lays out the memory of a [Machine].
//
// The result of a program depends only on the program and its inputs, never on
// the instruction set.
package tape

import (
	"fmt"
	"math"
	"slices"

	"github.com/mixwell/mixwell/shared/lanes"
)

type kind uint8

const (
	constant    kind = iota // floats
	read                    // array
	elementwise             // op, over args
	scalarwise              // function, over args
	gather                  // index into the args laid end to end
	pick                    // args[0] at the position that args[1] gives each lane
	sum                     // of args[0]
	sumLog1p                // of log(1 + args[0]), where args[0] >= 0
	sumLog                  // of log(args[0]), where 0 <= args[0] <= 1
	sumBy                   // of args[0], into the elements that index gives
	sumAt                   // of args[0], into the element that args[1] gives each lane
	dot                     // the matrix floats times args[0]
	dotColumns              // args[0] times the matrix floats, which is stored tile by tile, each transposed
	routine                 // routine, over args
	carried                 // a variable of a loop
	repeated                // loop; args are what it reads from outside
)

// Value is an immutable column of rows.
type Value struct {
	kind     kind
	op       lanes.Op
	n        int
	args     []*Value
	floats   []float64
	index    []int32
	repeats  bool // a gather that reads each element of its one source, most of them often
	array    *Array
	function *Function
	routine  *Routine
	loop     *loop
	span     Span
}

// Num returns the constant x.
func Num(x float64) *Value { return Floats([]float64{x}) }

// Floats returns a constant column, and keeps values.
func Floats(values []float64) *Value {
	first := math.Float64bits(values[0])
	if !slices.ContainsFunc(values, func(x float64) bool { return math.Float64bits(x) != first }) {
		values = values[:1]
	}
	return &Value{kind: constant, n: len(values), floats: values, span: spanOf(values)}
}

// Len is the number of elements, or 1 if they are all the same.
func (v *Value) Len() int { return v.n }

// IsConstant reports whether v is known before any program runs.
func (v *Value) IsConstant() bool { return v.kind == constant }

// At returns element i of a constant.
func (v *Value) At(i int) float64 {
	if v.n == 1 {
		return v.floats[0]
	}
	return v.floats[i]
}

// Is reports whether every element of v is the constant x.
func (v *Value) Is(x float64) bool { return v.kind == constant && v.n == 1 && v.floats[0] == x }

// argOf returns v's first argument if v is the primitive op, and otherwise nil.
func (v *Value) argOf(op lanes.Op) *Value {
	if v.kind == elementwise && v.op == op {
		return v.args[0]
	}
	return nil
}

// commonLen is the length of an elementwise result.
func commonLen(args []*Value) int {
	n := 1
	for _, a := range args {
		if a.n != 1 && n != 1 && a.n != n {
			panic(fmt.Sprintf("tape: columns of %d and %d elements", n, a.n))
		}
		n = max(n, a.n)
	}
	return n
}

func allConstant(args []*Value) bool {
	return !slices.ContainsFunc(args, func(a *Value) bool { return a.kind != constant })
}

// sameStep reports whether a and b do the same thing to their arguments.
func sameStep(a, b *Value) bool {
	return a.kind == b.kind && a.op == b.op && a.n == b.n && len(a.args) == len(b.args) &&
		a.array == b.array && a.function == b.function && a.routine == b.routine && a.loop == b.loop &&
		(a.kind != carried || a == b) && sameIndex(a.index, b.index) && sameFloats(a.floats, b.floats)
}

func sameIndex(a, b []int32) bool {
	return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0] || slices.Equal(a, b))
}

func sameFloats(a, b []float64) bool {
	return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0] ||
		slices.EqualFunc(a, b, func(x, y float64) bool { return math.Float64bits(x) == math.Float64bits(y) }))
}

// alike reports whether a and b are the same expression, looking depth deep.
func alike(a, b *Value, depth int) bool {
	return a == b || depth > 0 && sameStep(a, b) &&
		slices.EqualFunc(a.args, b.args, func(x, y *Value) bool { return alike(x, y, depth-1) })
}

// postorder lists the values under roots, each after its arguments. It does not
// look beneath those for which stop is true. Recurrences make these graphs too
// deep for recursion.
func postorder(roots []*Value, stop func(*Value) bool) []*Value {
	type visit struct {
		v    *Value
		next int
	}
	var order []*Value
	var stack []visit
	seen := map[*Value]bool{}
	enter := func(v *Value) {
		if !seen[v] {
			seen[v] = true
			if stop != nil && stop(v) {
				order = append(order, v)
			} else {
				stack = append(stack, visit{v: v})
			}
		}
	}
	for _, root := range roots {
		for enter(root); len(stack) > 0; {
			top := &stack[len(stack)-1]
			if top.next == len(top.v.args) {
				order, stack = append(order, top.v), stack[:len(stack)-1]
				continue
			}
			top.next++
			enter(top.v.args[top.next-1])
		}
	}
	return order
}

// Used lists, in order, the elements of a that v is computed from.
func Used(v *Value, a *Array) []int32 {
	var used []int32
	if v.array == a {
		return Sequence(0, a.n)
	}
	for _, u := range postorder([]*Value{v}, nil) {
		from := int32(0)
		for _, arg := range u.args {
			to := from + int32(arg.n)
			if arg.array == a {
				if u.kind != gather {
					return Sequence(0, a.n)
				}
				for _, i := range u.index {
					if from <= i && i < to {
						used = append(used, i-from)
					}
				}
			}
			from = to
		}
	}
	slices.Sort(used)
	return slices.Compact(used)
}

// Sequence returns the n indices from first on.
func Sequence(first, n int) []int32 {
	index := make([]int32, n)
	for i := range index {
		index[i] = int32(first + i)
	}
	return index
}
