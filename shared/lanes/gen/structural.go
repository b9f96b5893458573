package main

import (
	"math"
	"strconv"

	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// structurals are the primitives that are not elementwise. Their portable forms
// are written by hand in package lanes, and must round as these do.
var structurals = []struct {
	name  string
	write func(target)
}{
	{"Spread", target.spread},
	{"Gather", target.gather},
	{"Scatter", func(t target) { t.scatter(false) }},
	{"ScatterAdd", func(t target) { t.scatter(true) }},
	{"Sum", target.sum},
	{"Compound", target.compound},
	{"Dot", target.dot},
}

// A row is the registers that hold one.
type row []reg.Register

// rows divides the registers into rows.
func (t target) rows() []row {
	var all []row
	for v := t.vectors(); len(v) > 0; v = v[t.parts():] {
		all = append(all, v[:t.parts()])
	}
	return all
}

func (r row) load(from operand.Mem) {
	for p, v := range r {
		asm.VMOVUPD(from.Offset(p*halfBytes), v)
	}
}

func (r row) store(to operand.Mem) {
	for p, v := range r {
		asm.VMOVUPD(v, to.Offset(p*halfBytes))
	}
}

func (r row) clear() {
	for _, v := range r {
		asm.VXORPD(v, v, v)
	}
}

func (t target) spread() {
	f := arguments()
	dst, a, v := f.cursor(fieldDst), f.cursor(fieldA), t.vectors()[0]
	f.each(func() {
		asm.VBROADCASTSD(a.part(0, 0), v)
		for p := range t.parts() {
			asm.VMOVUPD(v, dst.part(0, p))
		}
		a.skip(1)
		dst.skip(1)
	})
}

// nextEntry reads an index, and returns that row of a table.
func nextEntry(table reg.Register, indices cursor) operand.Mem {
	k := asm.GP64()
	asm.MOVLQSX(indices.part(0, 0), k)
	asm.SHLQ(operand.U8(6), k)
	indices.skip(1)
	return operand.Mem{Base: table, Index: k, Scale: 1}
}

func (t target) gather() {
	f := arguments()
	dst, table, indices, r := f.cursor(fieldDst), f.load(fieldA), f.cursor(fieldB), t.rows()[0]
	f.each(func() {
		r.load(nextEntry(table, indices))
		r.store(dst.part(0, 0))
		dst.skip(1)
	})
}

func (t target) scatter(adding bool) {
	f := arguments()
	table, a, indices, r := f.load(fieldDst), f.cursor(fieldA), f.cursor(fieldB), t.rows()[0]
	f.each(func() {
		entry := nextEntry(table, indices)
		r.load(a.part(0, 0))
		if adding {
			for p, v := range r {
				asm.VADDPD(entry.Offset(p*halfBytes), v, v)
			}
		}
		r.store(entry)
		a.skip(1)
	})
}

// fold combines the rows of A into total, the first of t.rows, and stores it at
// dst. Whole blocks of four go to four accumulators, which are joined in pairs
// and then to total; the other rows follow one by one.
func (t target) fold(f frame, dst operand.Mem, combine func(into reg.Register, x operand.Op)) {
	a, total, acc := f.cursor(fieldA), t.rows()[0], t.rows()[1:5]
	absorb := func(into row, ahead int) {
		for p, v := range into {
			combine(v, a.part(ahead, p))
		}
	}
	join := func(into, from row) {
		for p, v := range into {
			combine(v, from[p])
		}
	}
	f.blocks(4, func() {
		for _, r := range acc {
			r.clear()
		}
	}, func() {
		for k := 0; k < 4; k += 2 {
			absorb(acc[k], 0)
			absorb(acc[k+1], 1)
			a.skip(2)
		}
	}, func() {
		join(acc[0], acc[1])
		join(acc[2], acc[3])
		join(acc[0], acc[2])
		join(total, acc[0])
	})
	f.each(func() {
		absorb(total, 0)
		a.skip(1)
	})
	asm.Label("done")
	total.store(dst)
}

func (t target) sum() {
	f := arguments()
	dst := operand.Mem{Base: f.load(fieldDst)}
	t.rows()[0].load(dst)
	t.fold(f, dst, func(into reg.Register, x operand.Op) { asm.VADDPD(x, into, into) })
}

func (t target) compound() {
	f := arguments()
	one, factor := t.rows()[5][0], t.rows()[6][0]
	t.loadConstant(math.Float64bits(1), one)
	t.rows()[0].clear()
	t.fold(f, operand.Mem{Base: f.load(fieldDst)}, func(into reg.Register, x operand.Op) {
		asm.VADDPD(x, one, factor)
		asm.VMULPD(factor, into, into)
		asm.VADDPD(x, into, into)
	})
}

// dot keeps a block of results in registers, so that each row of B is loaded once
// for all of them and the multiply-adds do not wait for each other.
func (t target) dot() {
	f := arguments()
	dst, table := f.cursor(fieldDst), f.load(fieldB)
	stride, triple, x, end := f.load(fieldSize), asm.GP64(), asm.GP64(), asm.GP64()
	asm.SHLQ(operand.U8(3), stride)
	asm.LEAQ(operand.Mem{Base: stride, Index: stride, Scale: 2}, triple)
	asm.LEAQ(operand.Mem{Base: table, Index: stride, Scale: 8}, end)
	asm.MOVQ(f.from, x)
	asm.IMULQ(stride, x)
	asm.ADDQ(f.field(fieldA), x)

	b, spare, acc := t.rows()[0], t.rows()[1][0], t.rows()[2:]
	block := func(size int) {
		// x walks along the first four rows of the matrix, and later along the rest.
		entry, later := asm.GP64(), asm.GP64()
		asm.MOVQ(table, entry)
		if size > 4 {
			asm.LEAQ(operand.Mem{Base: x, Index: stride, Scale: 4}, later)
		}
		term := func(op instructions) {
			b.load(operand.Mem{Base: entry})
			for i, r := range acc[:size] {
				at := operand.Mem{Base: []reg.Register{x, later}[i/4]}
				at = []operand.Mem{at, at.Idx(stride, 1), at.Idx(stride, 2), at.Idx(triple, 1)}[i%4]
				if t.wide {
					op.broadcast(at, b[0], r[0])
					continue
				}
				asm.VBROADCASTSD(at, spare)
				op.plain(spare, b[0], r[0])
				op.plain(spare, b[1], r[1])
			}
			asm.ADDQ(operand.Imm(8), x)
			if size > 4 {
				asm.ADDQ(operand.Imm(8), later)
			}
			asm.ADDQ(operand.Imm(rowBytes), entry)
			asm.CMPQ(entry, end)
		}
		label := "terms" + strconv.Itoa(size)
		term(vmul)
		asm.JEQ(operand.LabelRef(label + "end"))
		asm.Label(label)
		term(vfm231)
		asm.JNE(operand.LabelRef(label))
		asm.Label(label + "end")
		for i, r := range acc[:size] {
			r.store(dst.part(0, 0))
			dst.skip(1)
			if i > 0 {
				asm.ADDQ(stride, x)
			}
		}
	}
	largest := min(len(acc), 8)
	f.blocks(largest, nothing, func() { block(largest) }, nothing)
	f.blocks(4, nothing, func() { block(4) }, nothing)
	f.each(func() { block(1) })
	asm.Label("done")
}
