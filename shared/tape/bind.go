package tape

import (
	"math"
	"slices"

	"github.com/mixwell/mixwell/shared/lanes"
)

// bind resolves stages against the machine's memory and instruction set.
func (m *Machine) bind(stages []stage) []boundStage {
	bound := []boundStage{}
	for _, s := range stages {
		if last := len(bound) - 1; last < 0 || s.n > tileRows || bound[last].n != s.n {
			bound = append(bound, boundStage{n: s.n}) // stages of one tile can run on as one
		}
		if tiles := s.n / tileRows; s.work >= worthSharing && tiles >= 4 {
			bound[len(bound)-1].shared = &sharedStage{machine: m, stage: s, tiles: tiles, claim: max(tiles*claimWork/s.work, 1)}
		}
		calls := &bound[len(bound)-1].calls
		for _, in := range s.code {
			*calls = append(*calls, m.bindInstruction(in))
		}
	}
	return bound
}

func (m *Machine) bindInstruction(in instruction) boundCall {
	if in.custom == nil {
		var operands [3]lanes.Operand
		for k, o := range in.in {
			operands[k] = m.operand(o)
		}
		call := lanes.Call{Dst: m.operand(in.dst), A: operands[0], B: operands[1], C: operands[2], Size: in.size}
		return boundCall{m.set.Funcs[in.op], call}
	}
	switch in.custom.kind {
	case scalarwise:
		return boundCall{run: m.bindFunction(in)}
	case sumLog, sumLog1p:
		return boundCall{run: m.bindLogSum(in)}
	case dotColumns:
		return boundCall{run: m.bindDotColumns(in)}
	case repeated:
		return boundCall{run: m.bindLoop(in)}
	}
	args := make([][]lanes.Row, len(in.in))
	for k, o := range in.in {
		args[k] = m.rowsOf(o)
	}
	return boundCall{run: in.custom.routine.bind(m.set, m.rowsOf(in.dst), args)}
}

func (m *Machine) rowsOf(o operand) []lanes.Row {
	switch {
	case o.rows != nil:
		return o.rows
	case o.private && m.private != nil:
		if m.private[o.at] == nil {
			m.private[o.at] = lanes.NewRows(o.n)
		}
		return m.private[o.at]
	}
	return m.rows[m.module.final(o.at):][:o.n]
}

func (m *Machine) operand(o operand) lanes.Operand {
	switch o.form {
	case floats:
		return lanes.Floats(o.floats)
	case indices:
		return lanes.Indices(o.indices)
	case same:
		return lanes.Same(&m.rowsOf(o)[0])
	case tile:
		return lanes.Tile(m.rowsOf(o))
	}
	return lanes.Column(m.rowsOf(o))
}

// stream returns a function that gives the rows of an operand, from the current tile on.
func (m *Machine) stream(o operand) func(from int) []lanes.Row {
	rows := m.rowsOf(o)
	if o.form == column {
		return func(from int) []lanes.Row { return rows[from:] }
	}
	return func(int) []lanes.Row { return rows }
}

func (m *Machine) bindFunction(in instruction) lanes.Func {
	out, streams := m.stream(in.dst), make([]func(int) []lanes.Row, len(in.in))
	for k, o := range in.in {
		streams[k] = m.stream(o)
	}
	rows, args := make([]*lanes.Row, len(in.in)), make([]float64, len(in.in))
	return func(_ *lanes.Call, from, n int) {
		for i := range n {
			for k, stream := range streams {
				tile := stream(from)
				rows[k] = &tile[min(i, len(tile)-1)] // one row stands for all
			}
			dst := &out(from)[i]
			for lane := range lanes.Width {
				for k, row := range rows {
					args[k] = row[lane]
				}
				dst[lane] = in.custom.function.Of(args)
			}
		}
	}
}

// bindLogSum takes one logarithm of each tile's product, and falls back on many
// in the lanes where the product leaves the range of doubles.
func (m *Machine) bindLogSum(in instruction) lanes.Func {
	rows := lanes.NewRows(2 + tileRows)
	quick, slow, each := &rows[0], &rows[1], rows[2:]
	terms, total, do := m.operand(in.in[0]), &m.rowsOf(in.dst)[0], &m.set.Funcs
	log, multiply := do[lanes.Log1p], do[lanes.Compound]
	product := lanes.Call{Dst: lanes.Same(quick), A: terms}
	if in.custom.kind == sumLog {
		log, multiply = do[lanes.Log], m.bindProduct(in.in[0], each, quick)
	}
	logOnce := lanes.Call{Dst: lanes.Tile(rows), A: lanes.Same(quick)}
	logEach := lanes.Call{Dst: lanes.Tile(each), A: terms}
	addEach := lanes.Call{Dst: lanes.Same(slow), A: lanes.Tile(each)}
	return func(_ *lanes.Call, from, n int) {
		multiply(&product, from, n)
		log(&logOnce, 0, 1)
		fellBack := false
		for lane, x := range quick {
			if !(math.Abs(x) < 690) {
				if !fellBack {
					*slow, fellBack = lanes.Row{}, true
					log(&logEach, from, n)
					do[lanes.Sum](&addEach, 0, n)
				}
				x = slow[lane]
			}
			total[lane] += x
		}
	}
}

// bindProduct multiplies a tile's rows together by halves, in spare rows.
func (m *Machine) bindProduct(terms operand, spare []lanes.Row, product *lanes.Row) lanes.Func {
	call, stream := new(lanes.Call), m.stream(terms)
	return func(_ *lanes.Call, from, n int) {
		rows := stream(from)
		for ; n > 1; rows, n = spare, (n+1)/2 {
			half := n / 2
			*call = lanes.Call{Dst: lanes.Tile(spare), A: lanes.Tile(rows), B: lanes.Tile(rows[n-half:])}
			m.set.Funcs[lanes.Mul](call, 0, half)
			if n%2 == 1 {
				spare[half] = rows[half]
			}
		}
		*product = rows[0]
	}
}

// bindDotColumns multiplies each tile by its own block of the matrix.
func (m *Machine) bindDotColumns(in instruction) lanes.Func {
	width, matrix, call := in.dst.n, in.in[1].floats, new(lanes.Call)
	part, sums := lanes.Tile(lanes.NewRows(width)), m.operand(in.dst)
	add, stream := lanes.Call{Dst: sums, A: sums, B: part}, m.stream(in.in[0])
	return func(_ *lanes.Call, from, n int) {
		*call = lanes.Call{Dst: part, A: lanes.Floats(matrix[from*width:]), B: lanes.Tile(stream(from)), Size: n}
		m.set.Funcs[lanes.Dot](call, 0, width)
		m.set.Funcs[lanes.Add](&add, 0, width)
	}
}

func (m *Machine) bindLoop(in instruction) lanes.Func {
	body, done := m.bind(in.body), m.rowsOf(in.dst)
	return func(*lanes.Call, int, int) {
		for range mostRounds {
			if run(body); AllSet(done) {
				return
			}
		}
	}
}

// AllSet reports whether no lane of rows is zero.
func AllSet(rows []lanes.Row) bool {
	for i := range rows {
		if slices.Contains(rows[i][:], 0) {
			return false
		}
	}
	return true
}
