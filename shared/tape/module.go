package tape

import (
	"math"
	"slices"
)

// address numbers the rows of a machine. Until the module is sealed, addresses
// from workBase on stand for the working rows that all programs share.
type address int64

const workBase address = 1 << 40

// Array is memory that keeps its rows from one program to the next.
type Array struct {
	n  int
	at address
}

// Len is the number of rows.
func (a *Array) Len() int { return a.n }

// Value reads the array as it is when a program begins.
func (a *Array) Value() *Value { return &Value{kind: read, n: a.n, array: a, span: anything} }

// Write is an effect of a program.
type Write struct {
	array *Array
	index []int32
	value *Value
}

// Set replaces all the array's rows when the program ends.
func (a *Array) Set(v *Value) Write { return a.SetAt(Sequence(0, a.n), v) }

// SetAt replaces the rows at index when the program ends.
func (a *Array) SetAt(index []int32, v *Value) Write { return Write{a, index, v} }

// Program is a compiled set of writes.
type Program struct {
	id     int
	stages []stage
	// Work estimates the cost of a run, in additions of one row.
	// It stands in for time where the clock may not decide.
	Work int
}

// Module holds programs and the layout of the memory that they share. The zero
// value is empty. Once sealed it is immutable, and any number of machines can
// run it.
type Module struct {
	programs []*Program
	saved    []*Array
	rows     address // of arrays and constants
	workRows address

	constants   map[*float64]placedConstant
	floats      interner[float64]
	indices     interner[int32]
	relocations []relocation
}

type placedConstant struct {
	at     address
	values []float64
}

// relocation is an index of addresses, to be filled in when they are final.
type relocation struct {
	index []int32
	of    []address
}

// Scratch adds an array whose contents matter only within an iteration.
func (m *Module) Scratch(n int) *Array {
	a := &Array{n: n, at: m.rows}
	m.rows += address(n)
	return a
}

// Saved adds an array that [Machine.Save] includes.
func (m *Module) Saved(n int) *Array {
	a := m.Scratch(n)
	m.saved = append(m.saved, a)
	return a
}

// Compile adds a program that makes all of writes at once: every value is
// computed from the arrays as they were before.
func (m *Module) Compile(writes ...Write) *Program {
	c := compilation{module: m, nextWork: workBase + registerRows}
	p := &Program{id: len(m.programs), stages: c.compile(writes, nil)}
	p.Work = c.work
	m.workRows = max(m.workRows, c.nextWork-workBase)
	m.programs = append(m.programs, p)
	return p
}

// MostRows is the largest memory that a module can address.
const MostRows = math.MaxInt32

// Rows is the size of a machine's memory.
func (m *Module) Rows() int64 { return int64(m.rows + m.workRows) }

// HasLongStages reports whether idle cores could be of any use.
func (m *Module) HasLongStages() bool {
	return slices.ContainsFunc(m.programs, func(p *Program) bool { return p.Work >= worthSharing })
}

// Seal ends the adding of arrays and programs.
func (m *Module) Seal() {
	for _, r := range m.relocations {
		for i, at := range r.of {
			r.index[i] = int32(m.final(at))
		}
	}
	m.relocations, m.floats, m.indices = nil, nil, nil
}

func (m *Module) final(at address) int {
	if at >= workBase {
		at += m.rows - workBase
	}
	return int(at)
}

// constantRows gives interned values rows of their own, filled when a machine is made.
func (m *Module) constantRows(values []float64) address {
	c, ok := m.constants[&values[0]]
	if !ok {
		if m.constants == nil {
			m.constants = map[*float64]placedConstant{}
		}
		c = placedConstant{m.Scratch(len(values)).at, values}
		m.constants[&values[0]] = c
	}
	return c.at
}

// interner lets programs share equal tables, so that they share the cache too.
type interner[T int32 | float64] map[uint64][][]T

func (in *interner[T]) intern(table []T, same func(a, b []T) bool) []T {
	if len(table) == 0 {
		return nil
	}
	hash := uint64(len(table))
	for i := 0; i < len(table); i += 1 + len(table)/256 {
		hash = (hash<<7 | hash>>57) ^ math.Float64bits(float64(table[i]))
		hash *= 0x9e3779b97f4a7c15
	}
	if *in == nil {
		*in = interner[T]{}
	}
	if k := slices.IndexFunc((*in)[hash], func(t []T) bool { return same(t, table) }); k >= 0 {
		return (*in)[hash][k]
	}
	table = slices.Clone(table) // so that no two tables start at the same element
	(*in)[hash] = append((*in)[hash], table)
	return table
}
