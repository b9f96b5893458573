package tape

import "github.com/mixwell/mixwell/shared/lanes"

// emitter writes the instructions of one stage, and lends its steps registers:
// rows that hold one tile of a column.
type emitter struct {
	*compilation
	n         int
	code      []instruction
	before    []stage
	lastUse   map[*step]int
	registers map[*step]address
	spare     []address
	lent      address // rows of the register area handed out
}

// emit returns the stages for steps that have the same depth and extent.
func (c *compilation) emit(steps []*step) []stage {
	if steps[0].extent() == 0 {
		var stages []stage
		for _, s := range steps {
			stages = append(stages, c.emitWhole(s)...)
		}
		return stages
	}
	e := emitter{compilation: c, n: steps[0].extent(), lastUse: map[*step]int{}, registers: map[*step]address{}}
	work := 0
	for i, s := range steps {
		work += s.work()
		for _, a := range s.in {
			e.lastUse[a] = i
		}
	}
	for i, s := range steps {
		in := e.instruction(s)
		if s.kind == pick && s.choosesAmongFew() {
			in = e.selection(s, in.in[1])
		}
		for _, a := range s.in {
			if at, ok := e.registers[a]; ok && e.lastUse[a] == i {
				e.spare = append(e.spare, at)
				delete(e.registers, a)
			}
		}
		in.dst = e.result(s)
		e.code = append(e.code, in)
	}
	return append(e.before, stage{e.n, e.code, work})
}

func (c *compilation) emitWhole(s *step) []stage {
	if s.kind == repeated {
		return c.emitLoop(s)
	}
	in := instruction{custom: bare(s.Value), dst: c.tableOperand(s)}
	for _, a := range s.in {
		in.in = append(in.in, c.tableOperand(a))
	}
	return []stage{{n: 1, code: []instruction{in}}}
}

func (e *emitter) instruction(s *step) instruction {
	if s.kind == gather {
		return instruction{op: lanes.Gather, in: e.gatherOperands(s)}
	}
	var in []operand
	for k, a := range s.in {
		switch {
		case s.streams(k):
			in = append(in, e.streamed(a))
		case s.kind == pick || s.kind == dot:
			in = append(in, e.tableOperand(a))
		default:
			in = append(in, e.wholeOperand(a))
		}
	}
	switch s.kind {
	case elementwise:
		return instruction{op: s.op, in: in}
	case pick:
		return instruction{op: lanes.Pick, in: in, size: s.in[0].n}
	case sum:
		return instruction{op: lanes.Sum, in: in}
	case sumBy:
		return instruction{op: lanes.ScatterAdd, in: append(in, operand{form: indices, indices: s.places})}
	case sumAt:
		return instruction{op: lanes.PickAdd, in: in, size: s.n}
	case dotColumns:
		return instruction{custom: bare(s.Value), in: append(in, operand{form: floats, floats: s.table})}
	case dot:
		return instruction{op: lanes.Dot, in: []operand{{form: floats, floats: s.table}, in[0]}, size: s.in[0].n}
	}
	return instruction{custom: bare(s.Value), in: in}
}

// fewChoices is the largest table for which comparing with each position beats
// indexing lane by lane.
const fewChoices = 4

func (s *step) choosesAmongFew() bool {
	size, position := s.in[0].n, s.args[1]
	span := position.span
	return 1 < size && size <= fewChoices && span.Whole && span.Low >= 0 && span.High < float64(size) && !position.mayBeNaN()
}

// selection emits all but the last instruction of a pick among few, and returns that.
func (e *emitter) selection(s *step, position operand) instruction {
	choice := func(k int) operand { return operand{form: same, at: e.place(s.in[0]) + address(k), n: 1} }
	in := instruction{op: lanes.Select, in: []operand{position, choice(1), choice(0)}}
	if s.in[0].n == 2 {
		return in
	}
	chosen, matches := e.lend(), e.lend()
	for k := 2; k < s.in[0].n; k++ {
		in.dst = chosen
		e.code = append(e.code, in, instruction{op: lanes.Equal, dst: matches, in: []operand{position, e.number(float64(k))}})
		in = instruction{op: lanes.Select, in: []operand{matches, choice(k), chosen}}
	}
	e.spare = append(e.spare, chosen.at, matches.at)
	return in
}

// gatherOperands reads several sources in one pass, by their addresses.
func (e *emitter) gatherOperands(s *step) []operand {
	if len(s.in) == 1 {
		return []operand{e.tableOperand(s.in[0]), {form: indices, indices: s.places}}
	}
	r := relocation{index: make([]int32, s.n), of: make([]address, s.n)}
	starts := newLocator(s.args)
	for i, at := range s.places {
		p := starts.find(at)
		r.of[i] = e.place(s.in[p.Column]) + address(p.Element)
	}
	e.module.relocations = append(e.module.relocations, r)
	return []operand{{form: tile, n: 1}, {form: indices, indices: r.index}}
}

// streamed returns the current tile of a.
func (e *emitter) streamed(a *step) operand {
	if at, ok := e.registers[a]; ok {
		return operand{form: tile, at: at, n: min(e.n, tileRows), private: true}
	}
	if a.kind != constant || a.n <= mostConstantRows {
		return e.wholeOperand(a)
	}
	register := e.register(a)
	e.code = append(e.code, instruction{op: lanes.Spread, dst: register, in: []operand{{form: floats, floats: a.table}}})
	return register
}

func (e *emitter) result(s *step) operand {
	switch {
	case s.reduces():
		sums := e.tableOperand(s)
		e.before = append(e.before, copying(operand{at: sums.at, n: s.n}, e.number(0)))
		if s.kind == sum {
			sums.form = same
		}
		return sums
	case s.whole:
		return operand{form: column, at: e.place(s), n: s.n}
	}
	return e.register(s)
}

func (e *emitter) number(x float64) operand {
	return operand{form: same, at: e.module.constantRows(e.module.floats.intern([]float64{x}, sameFloats)), n: 1}
}

func (e *emitter) register(s *step) operand {
	register := e.lend()
	e.registers[s] = register.at
	return register
}

func (e *emitter) lend() operand {
	rows := min(e.n, tileRows)
	var at address
	switch {
	case len(e.spare) > 0:
		at, e.spare = e.spare[len(e.spare)-1], e.spare[:len(e.spare)-1]
	case e.lent+address(rows) < registerRows:
		// The odd row keeps registers from sharing their low address bits.
		at, e.lent = workBase+e.lent, e.lent+address(rows|1)
	default:
		at = e.workRows(rows)
	}
	return operand{form: tile, at: at, n: rows, private: true}
}
