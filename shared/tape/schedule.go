package tape

import (
	"cmp"
	"slices"

	"github.com/mixwell/mixwell/shared/lanes"
)

// step is a value within one program, with equal values merged.
type step struct {
	*Value
	in     []*step
	table  []float64 // Value.floats, interned
	places []int32   // Value.index, interned
	depth  int       // stages run from the deepest to depth 0
	whole  bool      // it needs all its rows in memory, not just the current tile
	placed bool      // at is set
	at     address
	given  bool // already in memory when the program begins
}

// free reports whether s needs no instruction of its own in any stage.
func (s *step) free() bool {
	return s.given || s.kind == constant || s.kind == read || s.isView()
}

// isView reports whether s is a run of rows that another step has in memory.
func (s *step) isView() bool {
	return !s.given && s.kind == gather && len(s.in) == 1 && contiguous(s.places)
}

// viewed returns the step whose rows s is, which may be s itself.
func (s *step) viewed() *step {
	for s.isView() {
		s = s.in[0]
	}
	return s
}

// reduces reports whether s is complete only when its stage has ended.
func (s *step) reduces() bool {
	return s.kind == sum || s.kind == sumLog1p || s.kind == sumLog || s.kind == sumBy || s.kind == sumAt || s.kind == dotColumns
}

// streams reports whether s reads its argument k one element at a time.
func (s *step) streams(k int) bool {
	switch s.kind {
	case elementwise, scalarwise:
		return s.in[k].n == s.n
	case pick:
		return k == 1
	}
	return s.reduces()
}

// extent is the length of the stage that s runs in. Zero means all at once.
func (s *step) extent() int {
	switch {
	case s.reduces():
		return s.in[0].n
	case s.kind == routine || s.kind == repeated:
		return 0
	}
	return s.n
}

// fuses reports whether s can have its argument k from the same stage.
func (s *step) fuses(k int) bool {
	a := s.in[k]
	return s.streams(k) && !a.free() && !a.reduces() && a.extent() == s.extent()
}

type stepKey struct {
	kind     kind
	op       lanes.Op
	n        int
	in       [3]*step
	table    *float64
	places   *int32
	array    *Array
	function *Function
}

// merge turns the values under roots into steps, each after its arguments.
func (m *Module) merge(roots []*Value, given map[*Value]address) (steps []*step, of map[*Value]*step) {
	of = map[*Value]*step{}
	seen := map[stepKey]*step{}
	for _, v := range postorder(roots, func(v *Value) bool { _, ok := given[v]; return ok }) {
		s := &step{Value: v}
		if s.at, s.given = given[v]; !s.given {
			for _, a := range v.args {
				s.in = append(s.in, of[a])
			}
			s.table, s.places = m.floats.intern(v.floats, sameFloats), m.indices.intern(v.index, sameIndex)
		}
		s.placed = s.given
		if !s.given && len(s.in) <= 3 && v.kind != routine && v.kind != repeated {
			key := stepKey{kind: v.kind, op: v.op, n: v.n, table: first(s.table), places: first(s.places), array: v.array, function: v.function}
			copy(key.in[:], s.in)
			if earlier := seen[key]; earlier != nil {
				of[v] = earlier
				continue
			}
			seen[key] = s
		}
		of[v], steps = s, append(steps, s)
	}
	return steps, of
}

func first[T any](table []T) *T {
	if len(table) == 0 {
		return nil
	}
	return &table[0]
}

// schedule groups steps into stages, in running order. A step runs as late as
// it can, which puts it in the stage of whatever reads it; a sum then moves up
// to the stage of what it adds.
func schedule(steps []*step) [][]*step {
	for _, s := range slices.Backward(steps) {
		for k, a := range s.in {
			if s.fuses(k) || s.isView() {
				a.depth = max(a.depth, s.depth)
			} else {
				a.depth = max(a.depth, s.depth+1)
			}
		}
	}
	var running []*step
	for _, s := range steps {
		if s.reduces() && !s.given && len(s.in) == 1 && s.fuses(0) {
			s.depth = s.in[0].depth
		}
		for k, a := range s.in {
			spread := a.kind == constant && s.streams(k) && a.n > mostConstantRows
			if !spread && (!s.fuses(k) || a.depth != s.depth) {
				a.whole = true
			}
		}
		if !s.free() {
			running = append(running, s)
		}
	}
	order := func(a, b *step) int { return cmp.Or(b.depth-a.depth, a.extent()-b.extent()) }
	slices.SortStableFunc(running, order)
	var stages [][]*step
	for i, s := range running {
		if i == 0 || order(running[i-1], s) != 0 {
			stages = append(stages, nil)
		}
		stages[len(stages)-1] = append(stages[len(stages)-1], s)
	}
	return stages
}
