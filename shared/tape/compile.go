package tape

import (
	"slices"

	"github.com/mixwell/mixwell/shared/lanes"
)

const (
	// tileRows keeps the handful of columns that a stage has live within L1.
	tileRows = 64
	// registerRows is the part of the working rows set aside for tiles.
	registerRows = 8 * (tileRows + 1)
	// A constant column longer than mostConstantRows stays at 8 bytes an element,
	// and is spread over the lanes a tile at a time.
	mostConstantRows = 128
)

// stage is instructions that run over n elements, a tile at a time.
type stage struct {
	n    int
	code []instruction
	work int // if it streams through tiles
}

type instruction struct {
	op     lanes.Op
	dst    operand
	in     []operand
	size   int
	custom *Value  // a step that is not a primitive
	body   []stage // of a loop
}

type form uint8

const (
	column form = iota // rows that advance with the tile
	tile               // rows that stay put: a register or a table
	same               // one row for every element
	floats
	indices
)

type operand struct {
	form    form
	at      address
	n       int
	floats  []float64
	indices []int32
	private bool        // a register, which each core has its own of
	rows    []lanes.Row // in place of an address
}

// compilation turns writes into stages.
type compilation struct {
	module   *Module
	nextWork address
	work     int
}

func (c *compilation) workRows(n int) address {
	c.nextWork += address(n)
	return c.nextWork - address(n)
}

// compile takes the values in given to be in memory already.
func (c *compilation) compile(writes []Write, given map[*Value]address) []stage {
	writes = slices.DeleteFunc(slices.Clone(writes), func(w Write) bool { return len(w.index) == 0 })
	roots := make([]*Value, len(writes))
	for i, w := range writes {
		roots[i] = w.value
	}
	steps, of := c.module.merge(roots, given)
	isRead := map[*Array]bool{}
	for _, s := range steps {
		if isRead[s.array] = true; !s.free() {
			c.work += s.work()
		}
	}
	var last []Write
	for _, w := range writes {
		s := of[w.value]
		s.whole = true
		c.work += perCall + len(w.index)
		if given == nil && !isRead[w.array] && !s.free() && !s.placed && s.n == len(w.index) && contiguous(w.index) {
			s.at, s.placed = w.array.at+address(w.index[0]), true // computed straight into place
		} else {
			last = append(last, w)
		}
	}
	var stages []stage
	for _, group := range schedule(steps) {
		stages = append(stages, c.emit(group)...)
	}
	var stores []stage
	for _, w := range last {
		s := of[w.value]
		from := c.wholeOperand(s)
		if source := s.viewed(); source.given || slices.ContainsFunc(last, func(w Write) bool { return w.array == source.array }) {
			// A store might change these rows before they are read.
			held := operand{form: from.form, at: c.workRows(s.n), n: s.n}
			stages = append(stages, copying(operand{at: held.at, n: s.n}, from))
			from = held
		}
		stores = append(stores, c.store(w, from))
	}
	return append(stages, stores...)
}

func copying(to, from operand) stage {
	return stage{n: to.n, code: []instruction{{op: lanes.Copy, dst: to, in: []operand{from}}}}
}

func (c *compilation) store(w Write, from operand) stage {
	n := len(w.index)
	if contiguous(w.index) {
		return copying(operand{at: w.array.at + address(w.index[0]), n: n}, from)
	}
	return stage{n: n, code: []instruction{{
		op:  lanes.Scatter,
		dst: operand{form: tile, at: w.array.at, n: w.array.n},
		in:  []operand{from, {form: indices, indices: c.module.indices.intern(w.index, sameIndex)}},
	}}}
}

// place returns where all of s's rows lie.
func (c *compilation) place(s *step) address {
	if !s.placed {
		switch s.placed = true; {
		case s.kind == constant:
			s.at = c.module.constantRows(s.table)
		case s.kind == read:
			s.at = s.array.at
		case s.isView():
			s.at = c.place(s.in[0]) + address(s.places[0])
		default:
			s.at = c.workRows(s.n)
		}
	}
	return s.at
}

func (c *compilation) wholeOperand(s *step) operand {
	if s.n == 1 {
		return operand{form: same, at: c.place(s), n: 1}
	}
	return operand{form: column, at: c.place(s), n: s.n}
}

func (c *compilation) tableOperand(s *step) operand {
	return operand{form: tile, at: c.place(s), n: s.n}
}

// emitLoop returns the stages that start a loop's variables and run it.
func (c *compilation) emitLoop(s *step) []stage {
	var stages []stage
	var writes []Write
	given := map[*Value]address{}
	for k, v := range s.loop.variables {
		variable := &Array{n: s.n, at: c.place(s)}
		if k > 0 {
			variable.at = c.workRows(s.n)
		}
		given[v] = variable.at
		stages = append(stages, copying(operand{at: variable.at, n: s.n}, c.wholeOperand(s.in[k])))
		writes = append(writes, variable.Set(s.loop.next[k]))
	}
	for k := len(writes); k < len(s.in); k++ {
		given[s.args[k]] = c.place(s.in[k])
	}
	done := operand{at: writes[len(writes)-1].array.at, n: s.n}
	before := c.work
	body := c.compile(writes, given)
	c.work += (usualRounds - 1) * (c.work - before)
	return append(stages, stage{n: 1, code: []instruction{{custom: bare(s.Value), dst: done, body: body}}})
}

// bare lets a program keep a step without keeping all that lies beneath it.
func bare(v *Value) *Value { return &Value{kind: v.kind, function: v.function, routine: v.routine} }
