package tape

import "github.com/mixwell/mixwell/shared/lanes"

// Routine is a step that needs whole blocks of rows at once, such as a matrix
// factorisation.
type Routine struct {
	In  []int // rows in one block of each argument
	Out int   // rows in one block of the result
	// New returns the function that fills one block. Each machine calls it once,
	// so the function may own buffers.
	New func(set *lanes.Set) func(out []lanes.Row, in [][]lanes.Row)
	// Adjoint, if there is one, returns d times the derivative of the result in
	// argument k, or nil if it cannot.
	Adjoint func(result, d *Value, args []*Value, k int) *Value
}

// Apply runs r on n blocks. An argument of one block serves them all.
func (r *Routine) Apply(n int, args ...*Value) *Value {
	whole := make([]*Value, len(args))
	for k, a := range args {
		whole[k] = a.full(max(a.n, r.In[k]))
	}
	return folded(&Value{kind: routine, n: n * r.Out, routine: r, args: whole, span: anything})
}

func (r *Routine) bind(set *lanes.Set, out []lanes.Row, args [][]lanes.Row) lanes.Func {
	fill := r.New(set)
	in := make([][]lanes.Row, len(args))
	return func(*lanes.Call, int, int) {
		for block := range len(out) / r.Out {
			for k, size := range r.In {
				in[k] = args[k][block*size%len(args[k]):][:size]
			}
			fill(out[block*r.Out:][:r.Out], in)
		}
	}
}
