package main

import (
	"slices"

	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A target is AVX-512, where a row is one vector, or AVX2, where it is two.
type target struct {
	name      string
	wide      bool
	constants *pool
}

// parts is the number of vectors in a row.
func (t target) parts() int {
	if t.wide {
		return 1
	}
	return 2
}

// vectors lists the target's registers. They are handed out here because avo
// would give AVX2 code the registers that only AVX-512 has.
func (t target) vectors() []reg.Register {
	size, count := uint(32), 16
	if t.wide {
		size, count = 64, 32
	}
	var all []reg.Register
	for _, r := range reg.Vector.Registers() {
		if r.Size() == size {
			all = append(all, r)
		}
	}
	return all[:count]
}

// instructions are the forms of an operation with two inputs. The second takes
// a float64 in memory and broadcasts it.
type instructions struct {
	plain, broadcast func(...operand.Op)
	wideOnly         bool
}

var (
	vadd   = instructions{plain: asm.VADDPD, broadcast: asm.VADDPD_BCST}
	vsub   = instructions{plain: asm.VSUBPD, broadcast: asm.VSUBPD_BCST}
	vmul   = instructions{plain: asm.VMULPD, broadcast: asm.VMULPD_BCST}
	vdiv   = instructions{plain: asm.VDIVPD, broadcast: asm.VDIVPD_BCST}
	vmin   = instructions{plain: asm.VMINPD, broadcast: asm.VMINPD_BCST}
	vmax   = instructions{plain: asm.VMAXPD, broadcast: asm.VMAXPD_BCST}
	vand   = instructions{plain: asm.VANDPD, broadcast: asm.VANDPD_BCST}
	vor    = instructions{plain: asm.VORPD, broadcast: asm.VORPD_BCST}
	vxor   = instructions{plain: asm.VXORPD, broadcast: asm.VXORPD_BCST}
	vaddq  = instructions{plain: asm.VPADDQ, broadcast: asm.VPADDQ_BCST}
	vsubq  = instructions{plain: asm.VPSUBQ, broadcast: asm.VPSUBQ_BCST}
	vmul32 = instructions{plain: asm.VPMULUDQ, broadcast: asm.VPMULUDQ_BCST}
	vmulq  = instructions{plain: asm.VPMULLQ, broadcast: asm.VPMULLQ_BCST, wideOnly: true}
	vfm132 = instructions{plain: asm.VFMADD132PD, broadcast: asm.VFMADD132PD_BCST}
	vfm213 = instructions{plain: asm.VFMADD213PD, broadcast: asm.VFMADD213PD_BCST}
	vfm231 = instructions{plain: asm.VFMADD231PD, broadcast: asm.VFMADD231PD_BCST}
	vcmp   = instructions{plain: asm.VCMPPD, broadcast: asm.VCMPPD_BCST}
)

// A pool holds each constant four times over, which AVX2 reads as a vector.
type pool []uint64

func (p *pool) address(bits uint64) operand.Mem {
	if !slices.Contains(*p, bits) {
		*p = append(*p, bits)
	}
	return operand.NewDataAddr(operand.NewStaticSymbol("constants"), 32*slices.Index(*p, bits))
}

func (p *pool) write() {
	asm.GLOBL("constants", asm.RODATA|asm.NOPTR)
	for i := range 4 * len(*p) {
		asm.DATA(8*i, operand.U64((*p)[i/4]))
	}
}

func (t target) loadConstant(bits uint64, to operand.Op) {
	asm.VBROADCASTSD(t.constants.address(bits), to)
}

// function declares a lanes.Func and wraps the assembly that body writes.
func (t target) function(stubs *goFile, op string, body func()) {
	name := funcName(op, t.name)
	stubs.line("\n//go:noescape\nfunc %s(c *Call, from, n int)", name)
	asm.TEXT(name, asm.NOSPLIT, "func(c *struct{}, from, n int)")
	body()
	asm.VZEROUPPER()
	asm.RET()
}

// The layout of lanes.Call and lanes.Operand, in bytes.
const (
	fieldDst, fieldA, fieldB, fieldSize = 0, 24, 48, 96
	fieldStep, fieldAdvance             = 8, 16
	operandBytes                        = 24
	rowBytes, halfBytes                 = 64, 32
)

// A frame holds a Func's arguments.
type frame struct{ call, from, n reg.Register }

func arguments() frame {
	load := func(name string) reg.Register { return asm.Load(asm.Param(name), asm.GP64()) }
	return frame{load("c"), load("from"), load("n")}
}

func (f frame) field(offset int) operand.Mem { return operand.Mem{Base: f.call, Disp: offset} }

func (f frame) load(offset int) reg.Register {
	r := asm.GP64()
	asm.MOVQ(f.field(offset), r)
	return r
}

// A cursor walks over the elements of an operand.
type cursor struct{ at, step reg.Register }

func (f frame) cursor(field int) cursor {
	at := f.load(field + fieldAdvance)
	asm.IMULQ(f.from, at)
	asm.ADDQ(f.field(field), at)
	return cursor{at, f.load(field + fieldStep)}
}

// part is a vector of the current row, or of the next if ahead is 1.
func (c cursor) part(ahead, part int) operand.Mem {
	m := operand.Mem{Base: c.at, Disp: part * halfBytes}
	if ahead == 1 {
		return m.Idx(c.step, 1)
	}
	return m
}

func (c cursor) skip(rows int) {
	if rows == 1 {
		asm.ADDQ(c.step, c.at)
	} else {
		asm.LEAQ(operand.Mem{Base: c.at, Index: c.step, Scale: uint8(rows)}, c.at)
	}
}

// each runs body for every remaining element; there must be one.
func (f frame) each(body func()) {
	asm.Label("each")
	body()
	asm.DECQ(f.n)
	asm.JNE(operand.LabelRef("each"))
}

// blocks runs body, which takes size elements, while as many remain. It then runs
// after, and goes to the label "done" if none is left.
func (f frame) blocks(size int, before, body, after func()) {
	name := "by" + string(rune('0'+size))
	asm.CMPQ(f.n, operand.Imm(uint64(size)))
	asm.JLT(operand.LabelRef(name + "end"))
	before()
	asm.Label(name)
	body()
	asm.SUBQ(operand.Imm(uint64(size)), f.n)
	asm.CMPQ(f.n, operand.Imm(uint64(size)))
	asm.JGE(operand.LabelRef(name))
	after()
	asm.TESTQ(f.n, f.n)
	asm.JEQ(operand.LabelRef("done"))
	asm.Label(name + "end")
}

func nothing() {}
