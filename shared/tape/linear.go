package tape

import (
	"slices"

	"github.com/mixwell/mixwell/shared/lanes"
)

// Unknown is a column that no program computes. Building an expression on it
// and then taking the expression apart shows how that depends on it.
type Unknown struct {
	array      *Array
	directions []*Value
	depends    map[*Value]bool
	linear     map[*Value]*Linear
}

// Linear is Offset + Slopes[0]*t0 + Slopes[1]*t1 + ..., where the unknown is the
// same sum over its directions.
type Linear struct {
	Offset *Value
	Slopes []*Value
	// Separate says that each element of each lane has an offset or slopes, never both.
	Separate bool
}

// NewUnknown returns an unknown of n runs of size elements. Its direction k is 1
// in element k of every run.
func NewUnknown(n, size int) *Unknown {
	u := &Unknown{array: &Array{n: n * size}, depends: map[*Value]bool{}, linear: map[*Value]*Linear{}}
	for k := range size {
		direction := make([]float64, n*size)
		for i := range n {
			direction[i*size+k] = 1
		}
		u.directions = append(u.directions, Floats(direction))
	}
	return u
}

// Value returns the column.
func (u *Unknown) Value() *Value { return u.array.Value() }

// Affects reports whether any of values depends on the unknown. Nil does not.
func (u *Unknown) Affects(values ...*Value) bool {
	values = slices.DeleteFunc(slices.Clone(values), func(v *Value) bool { return v == nil })
	for _, v := range postorder(values, func(v *Value) bool { _, known := u.depends[v]; return known }) {
		if _, known := u.depends[v]; !known {
			u.depends[v] = v.array == u.array || slices.ContainsFunc(v.args, func(a *Value) bool { return u.depends[a] })
		}
	}
	return slices.ContainsFunc(values, func(v *Value) bool { return u.depends[v] })
}

// Work estimates the cost of computing v, and the part of it that depends on the unknown.
func (u *Unknown) Work(v *Value) (all, dependent int) {
	u.Affects(v)
	for _, step := range postorder([]*Value{v}, nil) {
		if all += step.work(); u.depends[step] {
			dependent += step.work()
		}
	}
	return all, dependent
}

// Linear returns v as a linear function of the unknown, or nil if it is not one.
func (u *Unknown) Linear(v *Value) *Linear {
	u.Affects(v)
	done := func(v *Value) bool { _, known := u.linear[v]; return known }
	for _, step := range postorder([]*Value{v}, func(v *Value) bool { return done(v) || !u.depends[v] }) {
		if !done(step) {
			u.linear[step] = u.linearStep(step)
		}
	}
	return u.linear[v]
}

func (u *Unknown) linearStep(v *Value) *Linear {
	zero := Num(0)
	switch {
	case !u.depends[v]:
		return &Linear{v, slices.Repeat([]*Value{zero}, len(u.directions)), true}
	case v.kind == read:
		return &Linear{zero, u.directions, true}
	case slices.ContainsFunc(v.args, func(a *Value) bool { return u.linear[a] == nil }):
		return nil
	}
	held, mixes, ok := u.linearIn(v)
	if !ok {
		return nil
	}
	// The step is linear in the arguments that are not held, so it maps their
	// offsets to its offset and their slopes to its slopes.
	over := func(part func(*Linear) *Value) *Value {
		args, allZero := slices.Clone(v.args), true
		for k, a := range v.args {
			if k != held {
				args[k] = part(u.linear[a])
				allZero = allZero && args[k].Is(0)
			}
		}
		if allZero {
			return zero
		}
		return v.rebuilt(args)
	}
	l := &Linear{Offset: over(func(l *Linear) *Value { return l.Offset })}
	for k := range u.directions {
		l.Slopes = append(l.Slopes, over(func(l *Linear) *Value { return l.Slopes[k] }))
	}
	l.Separate = l.Offset.Is(0) || !mixes && !slices.ContainsFunc(v.args, func(a *Value) bool { return !u.linear[a].Separate })
	return l
}

// linearIn says whether v is linear in its arguments once the one at held, if
// any, is held fixed, and whether it adds elements together.
func (u *Unknown) linearIn(v *Value) (held int, mixes, ok bool) {
	free := func(k int) bool { return !u.depends[v.args[k]] }
	switch v.kind {
	case gather:
		return -1, false, true
	case pick:
		return 1, false, free(1)
	case sum, sumBy, dot:
		return -1, true, true
	case elementwise:
		switch v.op {
		case lanes.Neg:
			return -1, false, true
		case lanes.Add, lanes.Sub:
			return -1, true, true
		case lanes.Mul, lanes.MulZero, lanes.MulAdd:
			if free(0) {
				return 0, v.op == lanes.MulAdd, true
			}
			return 1, v.op == lanes.MulAdd, free(1)
		case lanes.Div:
			return 1, false, free(1)
		case lanes.Select:
			return 0, false, free(0)
		}
	}
	return 0, false, false
}

// rebuilt does v's step on other arguments.
func (v *Value) rebuilt(args []*Value) *Value {
	switch v.kind {
	case gather:
		if len(args) == 1 {
			return args[0].Gather(v.index)
		}
		for k, a := range v.args {
			args[k] = args[k].full(a.n)
		}
		return gatherFrom(args, v.index)
	case pick:
		return Pick(args[0], v.args[0].n, args[1])
	case sum:
		return args[0].Sum(v.args[0].n)
	case sumBy:
		return args[0].SumBy(v.index, v.n)
	case dot:
		return Dot(&Value{kind: constant, n: len(v.floats), floats: v.floats}, v.n, v.args[0].n, args[0])
	}
	return apply(v.op, args...)
}
