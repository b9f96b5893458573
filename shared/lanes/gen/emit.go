package main

import (
	"slices"

	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file turns the steps of a body into registers and instructions.

func take(free *[]reg.Register) reg.Register {
	if len(*free) == 0 {
		panic("out of registers")
	}
	r := (*free)[0]
	*free = (*free)[1:]
	return r
}

// release frees t's register if nothing more will read it.
func (b *body) release(t *temp) {
	if r, ok := t.at.(reg.Register); ok && t.uses == 0 {
		t.at = nil
		if r.Kind() == reg.KindOpmask {
			b.masks = slices.Insert(b.masks, 0, r)
		} else {
			b.free = slices.Insert(b.free, 0, r)
		}
	}
}

// source is t as an operand that may be in memory.
func (b *body) source(t *temp) operand.Op {
	if t.constant != nil {
		return b.constants.address(t.constant.bits)
	}
	return t.at
}

// register loads t if it is in memory.
func (b *body) register(t *temp) operand.Op {
	if t.inMemory() {
		r := take(&b.free)
		if t.constant != nil {
			b.loadConstant(t.constant.bits, r)
		} else {
			asm.VMOVUPD(t.at, r)
		}
		t.at, t.constant, t.broadcast = r, nil, false
	}
	return t.at
}

// own returns a register that holds t and may be overwritten.
func (b *body) own(t *temp) operand.Op {
	r := b.register(t)
	if t.uses == 0 {
		t.at = nil
		return r
	}
	spare := take(&b.free)
	asm.VMOVAPD(r, spare)
	return spare
}

// result returns a register for an instruction's result, which may be an input's.
func (b *body) result(k kind, in []*temp) operand.Op {
	for _, t := range in {
		b.release(t)
	}
	if k == boolean && b.wide {
		return take(&b.masks)
	}
	return take(&b.free)
}

func (i instructions) form(t *temp) func(...operand.Op) {
	if t.broadcast {
		return i.broadcast
	}
	return i.plain
}

// emit writes one operation, and returns the register of its result.
func (b *body) emit(op *operator, in []*temp) operand.Op {
	switch op {
	case opFMA:
		return b.emitFMA(in[0], in[1], in[2])
	case opChoose:
		return b.emitChoose(in)
	}
	if op.commutes && in[0].inMemory() {
		in = []*temp{in[1], in[0]}
	}
	x, last := b.register(in[0]), in[len(in)-1]
	var y operand.Op
	if op == opLeft || op == opRight {
		y = operand.U8(last.constant.bits)
	} else {
		y = b.source(last)
	}
	out := b.result(op.gives, in)
	const roundDown = operand.U8(9)
	switch {
	case op == opSqrt:
		asm.VSQRTPD(x, out)
	case op == opFloor && b.wide:
		asm.VRNDSCALEPD(roundDown, x, out)
	case op == opFloor:
		asm.VROUNDPD(roundDown, x, out)
	case op == opLeft:
		asm.VPSLLQ(y, x, out)
	case op == opRight:
		asm.VPSRLQ(y, x, out)
	case op == opBoth:
		b.andMasks(x, y, out)
	case op.gives == boolean:
		vcmp.form(last)(operand.U8(op.predicate), y, x, out)
	default:
		op.form(last)(y, x, out)
	}
	return out
}

// emitFMA writes x*y + z. The instruction overwrites one input, and only one
// other may be in memory.
func (b *body) emitFMA(x, y, z *temp) operand.Op {
	// The best to overwrite is a register at its last use, then one loaded anyway.
	cost := func(t *temp) int {
		switch {
		case t.inMemory():
			return 1
		case t.uses == 0:
			return 0
		}
		return 2
	}
	if cost(y) < cost(x) {
		x, y = y, x
	}
	form, victim, other, source := vfm213, x, y, z
	switch {
	case cost(z) < cost(x) && x.inMemory():
		form, victim, other, source = vfm231, z, y, x
	case cost(z) < cost(x):
		form, victim, other, source = vfm231, z, x, y
	case y.inMemory():
		form, other, source = vfm132, z, y
	}
	second, first := b.register(other), b.source(source)
	out := b.own(victim)
	form.form(source)(first, second, out)
	return out
}

func (b *body) emitChoose(in []*temp) operand.Op {
	cond, yes := in[0].at, b.register(in[1])
	if c := in[2].constant; c != nil && c.bits == 0 && !b.wide {
		out := b.result(floating, in)
		asm.VANDPD(cond, yes, out)
		return out
	}
	no := b.register(in[2])
	out := b.result(floating, in)
	b.blend(cond, yes, no, out)
	return out
}

func (t target) blend(cond, yes, no, out operand.Op) {
	if t.wide {
		asm.VBLENDMPD(yes, no, cond, out)
	} else {
		asm.VBLENDVPD(cond, yes, no, out)
	}
}

func (t target) andMasks(x, y, out operand.Op) {
	if t.wide {
		asm.KANDB(x, y, out)
	} else {
		asm.VANDPD(x, y, out)
	}
}

func (b *body) jumpIfAll(conds []*temp, to operand.LabelRef) {
	all := conds[0].at
	spare := &temp{at: b.result(boolean, nil)}
	for _, cond := range conds[1:] {
		b.andMasks(cond.at, all, spare.at)
		all = spare.at
	}
	if b.wide {
		asm.KORTESTB(all, all)
		asm.JCS(to)
	} else {
		signs := asm.GP32()
		asm.VMOVMSKPD(all, signs)
		asm.CMPL(signs, operand.Imm(15))
		asm.JEQ(to)
	}
	b.release(spare)
}
