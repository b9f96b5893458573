package main

import (
	"maps"
	"slices"
	"strconv"

	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// elementwise writes the loop of p. Its body works on several vectors at once,
// called streams, whose instructions alternate to hide each other's latency.
func (t target) elementwise(p primitive) {
	f := arguments()
	cursors := []cursor{f.cursor(fieldDst)}
	for k := range p.arity {
		cursors = append(cursors, f.cursor(fieldA+k*operandBytes))
	}
	labels := 0
	rows := func(n int) {
		b := &body{target: t, cursors: cursors, labels: &labels, free: t.vectors()}
		b.masks = []reg.Register{reg.K1, reg.K2, reg.K3, reg.K4, reg.K5, reg.K6, reg.K7}
		b.write(p.result, n*t.parts())
		for _, c := range cursors {
			c.skip(n)
		}
	}
	if p.paired || t.wide && !short(p.result) {
		f.blocks(2, nothing, func() { rows(2) }, nothing)
		rows(1)
		asm.Label("done")
	} else {
		f.each(func() { rows(1) })
	}
}

// A temp is a value in one stream. Constants and inputs stay in memory.
type temp struct {
	at        operand.Op
	broadcast bool // at is one float64
	constant  *value
	uses      int // by the steps not yet written
}

func (t *temp) inMemory() bool { return t.constant != nil || operand.IsMem(t.at) }

// A body is one pass of a loop. It is planned in full before it is written, so
// that a register can be freed at its last use.
type body struct {
	target
	cursors     []cursor // Dst, then the inputs
	labels      *int
	steps       []func()
	free, masks []reg.Register
}

type place struct {
	v      *value
	stream int
}

type temps map[place]*temp

func (b *body) write(result *value, count int) {
	var streams []int
	for s := range count {
		streams = append(streams, s)
	}
	known := temps{}
	b.plan(result, streams, known)
	for _, s := range streams {
		out := b.find(result, s, known)
		b.step(func() { asm.VMOVUPD(b.register(out), b.element(0, s)) }, out)
	}
	for _, step := range b.steps {
		step()
	}
}

func (b *body) element(cursor, stream int) operand.Mem {
	return b.cursors[cursor].part(stream/b.parts(), stream%b.parts())
}

// resolve replaces what the target lacks by its expansion.
func (b *body) resolve(v *value) *value {
	if v.expansion != nil && (v.op.plain == nil || v.op.wideOnly && !b.wide) {
		return v.expansion
	}
	return v
}

func (b *body) find(v *value, stream int, known temps) *temp {
	switch v.op {
	case opConstant:
		return &temp{constant: v, broadcast: b.wide}
	case opInput:
		return &temp{at: b.element(1+int(v.bits), stream)}
	}
	return known[place{b.resolve(v), stream}]
}

// step plans emit, which reads the temps in.
func (b *body) step(emit func(), in ...*temp) {
	for _, t := range in {
		t.uses++
	}
	b.steps = append(b.steps, func() {
		for _, t := range in {
			t.uses--
		}
		emit()
		for _, t := range in {
			b.release(t)
		}
	})
}

func (b *body) plan(root *value, streams []int, known temps) {
	needs := func(v *value) (args []*value) {
		for i, arg := range v.args {
			if i < 2 || !v.forks() {
				args = append(args, b.resolve(arg))
			}
		}
		return args
	}
	isKnown := func(v *value) bool { return known[place{v, streams[0]}] != nil }
	for _, v := range schedule(b.resolve(root), needs, isKnown) {
		if v.forks() {
			b.planFork(v, streams, known)
			continue
		}
		addend := b.shareAddend(v, len(streams))
		for _, s := range streams {
			var in []*temp
			for _, arg := range v.args {
				in = append(in, b.find(arg, s, known))
			}
			if addend != nil {
				in[2] = addend
			}
			out := &temp{}
			b.step(func() { out.at = b.emit(v.op, in) }, in...)
			known[place{v, s}] = out
		}
	}
}

// shareAddend loads the coefficient of a Horner step once for four streams, if a
// register is free; otherwise loads would set the pace.
func (b *body) shareAddend(v *value, streams int) *temp {
	if streams < 4 || v.op != opFMA || v.args[0].leaf() || v.args[1].leaf() || v.args[2].op != opConstant {
		return nil
	}
	addend := b.find(v.args[2], 0, nil)
	b.step(func() {
		if len(b.free) > 0 {
			b.register(addend)
		}
	})
	return addend
}

// planFork puts the usual value in the result's register, and jumps over the
// other value unless some lane needs it.
func (b *body) planFork(v *value, streams []int, known temps) {
	*b.labels++
	label := "usual" + strconv.Itoa(*b.labels)
	var conds []*temp
	for _, s := range streams {
		usual, out := b.find(v.args[1], s, known), &temp{}
		b.step(func() { out.at = b.own(usual) }, usual)
		known[place{v, s}] = out
		conds = append(conds, b.find(v.args[0], s, known))
	}
	b.step(func() { b.jumpIfAll(conds, operand.LabelRef(label)) }, conds...)

	group := 2
	if v.op == opGuard {
		group = 1 // needs the fewest registers
	}
	for some := range slices.Chunk(streams, group) {
		inner := maps.Clone(known)
		b.plan(v.args[2], some, inner)
		for _, s := range some {
			cond, out, other := b.find(v.args[0], s, known), known[place{v, s}], b.find(v.args[2], s, inner)
			b.step(func() { b.blend(cond.at, out.at, b.register(other), out.at) }, cond, out, other)
		}
	}
	b.step(func() { asm.Label(label) })
}
