// Package lanes is the vector engine's arithmetic: primitives over rows of eight
// float64 lanes, one lane a chain.
//
// Every primitive exists for AVX-512, for AVX2 and in portable Go. All three do
// the same operations in the same order, so their results agree bit for bit,
// except that one NaN may stand for another. The generator in gen describes
// each primitive once.
package lanes

//go:generate go run -C gen . -out ../generated_amd64.s

import "unsafe"

// Width is the number of lanes in a row.
const Width = 8

// A Row holds one value for each chain of a pack.
type Row [Width]float64

const rowBytes = int(unsafe.Sizeof(Row{}))

// NewRows returns n zeroed rows, each on a cache line of its own. Primitives
// accept any rows, but are quicker on these. Inlined, it could put them on the
// stack, which moves.
//
//go:noinline
func NewRows(n int) []Row {
	floats := make([]float64, (n+1)*Width)
	skip := int(-uintptr(unsafe.Pointer(&floats[0]))%uintptr(rowBytes)) / 8
	return unsafe.Slice((*Row)(floats[skip:]), n)
}

// An Operand says where the elements of a call lie.
type Operand struct {
	base    unsafe.Pointer
	step    int // bytes from one element to the next
	advance int // bytes skipped for each unit of from
}

// Column makes element i of a call rows[from+i].
func Column(rows []Row) Operand {
	return Operand{unsafe.Pointer(unsafe.SliceData(rows)), rowBytes, rowBytes}
}

// Tile makes element i of a call rows[i], whatever from is. It is also the form
// of a table, such as Gather's source.
func Tile(rows []Row) Operand {
	return Operand{unsafe.Pointer(unsafe.SliceData(rows)), rowBytes, 0}
}

// Same makes every element of a call *row.
func Same(row *Row) Operand {
	return Operand{unsafe.Pointer(row), 0, 0}
}

// Floats makes element i of a call v[from+i].
func Floats(v []float64) Operand {
	return Operand{unsafe.Pointer(unsafe.SliceData(v)), 8, 8}
}

// Indices makes element i of a call v[from+i].
func Indices(v []int32) Operand {
	return Operand{unsafe.Pointer(unsafe.SliceData(v)), 4, 4}
}

// A cursor is an operand placed for one call. It is small enough for registers.
type cursor struct {
	first unsafe.Pointer
	step  int
}

func (o *Operand) from(from int) cursor { return cursor{unsafe.Add(o.base, from*o.advance), o.step} }

func (c cursor) row(i int) *Row { return (*Row)(unsafe.Add(c.first, i*c.step)) }

// entry is row k of a table.
func (o *Operand) entry(k int) *Row { return (*Row)(unsafe.Add(o.base, k*rowBytes)) }

func (o *Operand) float(k int) float64 { return *(*float64)(unsafe.Add(o.base, k*8)) }

func (o *Operand) index(k int) int { return int(*(*int32)(unsafe.Add(o.base, k*4))) }

// A Call holds the operands of a primitive. Each Op says which it reads.
type Call struct {
	Dst, A, B, C Operand
	Size         int
}

// A Func applies a primitive to n elements, where n is at least 1. It neither
// allocates nor checks bounds: the caller owes it operands that are long enough.
type Func func(c *Call, from, n int)

// Sum adds up the lanes of r, in order.
func (r Row) Sum() float64 {
	total := 0.0
	for _, x := range r {
		total += x
	}
	return total
}
