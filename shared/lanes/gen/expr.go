package main

import (
	"math"
	"slices"
)

// A value is a node of the expression that describes one lane of a primitive.
// Floats and integers are both 64 bits, and each operator reads them as it needs.
// Values are computed in the order in which they were made.
type value struct {
	id   int
	op   *operator
	args []*value
	bits uint64 // of a constant; or which input

	// expansion has the same bits, for targets that lack op.
	expansion *value
}

type kind int

const (
	floating kind = iota
	integer
	boolean
)

// An operator says how each target spells an operation.
type operator struct {
	takes, gives kind
	golang       string // a format for the arguments
	commutes     bool
	predicate    uint8 // of VCMPPD
	instructions
}

var (
	// The targets treat these by name.
	opConstant = &operator{}
	opInput    = &operator{}
	opChoose   = &operator{gives: integer}
	opBranch   = &operator{}
	opGuard    = &operator{}

	opFMA    = &operator{golang: "math.FMA(%s, %s, %s)"}
	opSqrt   = &operator{golang: "math.Sqrt(%s)"}
	opFloor  = &operator{golang: "math.Floor(%s)"}
	opBoth   = &operator{takes: boolean, gives: boolean, golang: "%s && %s"}
	opLess   = &operator{gives: boolean, golang: "%s < %s", predicate: 0x11}
	opLessEq = &operator{gives: boolean, golang: "%s <= %s", predicate: 0x12}
	opEqual  = &operator{gives: boolean, golang: "%s == %s", predicate: 0x00}
	opNumber = &operator{gives: boolean, golang: "!math.IsNaN(%[1]s)", predicate: 0x07}
	opLeft   = &operator{takes: integer, gives: integer, golang: "%s << %s"}
	opRight  = &operator{takes: integer, gives: integer, golang: "%s >> %s"}

	opAdd = &operator{golang: "%s + %s", commutes: true, instructions: vadd}
	opSub = &operator{golang: "%s - %s", instructions: vsub}
	// The conversion forbids the compiler to fuse the product with a sum.
	opMul     = &operator{golang: "float64(%s * %s)", commutes: true, instructions: vmul}
	opDiv     = &operator{golang: "%s / %s", instructions: vdiv}
	opAnd     = &operator{takes: integer, gives: integer, golang: "%s & %s", commutes: true, instructions: vand}
	opOr      = &operator{takes: integer, gives: integer, golang: "%s | %s", commutes: true, instructions: vor}
	opXor     = &operator{takes: integer, gives: integer, golang: "%s ^ %s", commutes: true, instructions: vxor}
	opAddBits = &operator{takes: integer, gives: integer, golang: "%s + %s", commutes: true, instructions: vaddq}
	opSubBits = &operator{takes: integer, gives: integer, golang: "%s - %s", instructions: vsubq}
	opMulBits = &operator{takes: integer, gives: integer, golang: "%s * %s", commutes: true, instructions: vmulq}

	// These occur only in expansions.
	opMul32  = &operator{instructions: vmul32}
	opMinX86 = &operator{instructions: vmin}
	opMaxX86 = &operator{instructions: vmax}

	// These are Go's alone.
	opNeg = &operator{golang: "-%s"}
	opMin = &operator{golang: "min(%s, %s)"}
	opMax = &operator{golang: "max(%s, %s)"}
)

var made int

func apply(op *operator, args ...*value) *value {
	made++
	return &value{id: made, op: op, args: args}
}

func expand(op *operator, expansion *value, args ...*value) *value {
	v := apply(op, args...)
	v.expansion = expansion
	return v
}

const signBit = 1 << 63

func raw(bits uint64) *value { return &value{op: opConstant, bits: bits} }
func num(x float64) *value   { return raw(math.Float64bits(x)) }
func input(k int) *value     { return &value{op: opInput, bits: uint64(k)} }

func add(a, b *value) *value     { return apply(opAdd, a, b) }
func sub(a, b *value) *value     { return apply(opSub, a, b) }
func mul(a, b *value) *value     { return apply(opMul, a, b) }
func div(a, b *value) *value     { return apply(opDiv, a, b) }
func fma(a, b, c *value) *value  { return apply(opFMA, a, b, c) }
func sqrt(a *value) *value       { return apply(opSqrt, a) }
func floor(a *value) *value      { return apply(opFloor, a) }
func less(a, b *value) *value    { return apply(opLess, a, b) }
func lessEq(a, b *value) *value  { return apply(opLessEq, a, b) }
func equal(a, b *value) *value   { return apply(opEqual, a, b) }
func isNumber(a *value) *value   { return apply(opNumber, a, a) }
func both(a, b *value) *value    { return apply(opBoth, a, b) }
func and(a, b *value) *value     { return apply(opAnd, a, b) }
func or(a, b *value) *value      { return apply(opOr, a, b) }
func xor(a, b *value) *value     { return apply(opXor, a, b) }
func addBits(a, b *value) *value { return apply(opAddBits, a, b) }
func subBits(a, b *value) *value { return apply(opSubBits, a, b) }

func left(a *value, by uint64) *value  { return apply(opLeft, a, raw(by)) }
func right(a *value, by uint64) *value { return apply(opRight, a, raw(by)) }

func abs(a *value) *value  { return and(a, raw(signBit-1)) }
func sign(a *value) *value { return and(a, raw(signBit)) }
func neg(a *value) *value  { return expand(opNeg, xor(a, raw(signBit)), a) }

// minimum is Go's min. The x86 instruction answers with its second operand for
// NaN and for zeros, so it is asked both ways round.
func minimum(a, b *value) *value {
	return expand(opMin, or(apply(opMinX86, a, b), apply(opMinX86, b, a)), a, b)
}

// smaller is a quicker minimum, for a and b that are NaN together and never both zero.
func smaller(a, b *value) *value { return expand(opMin, apply(opMinX86, a, b), a, b) }

// maximum is Go's max. The two answers are joined as in minimum, except that a
// sign survives only if both have it.
func maximum(a, b *value) *value {
	p, q := apply(opMaxX86, a, b), apply(opMaxX86, b, a)
	return expand(opMax, xor(or(p, q), sign(xor(p, q))), a, b)
}

// mulBits is the low 64 bits of a*k.
func mulBits(a *value, k uint64) *value {
	cross := addBits(apply(opMul32, right(a, 32), raw(k)), apply(opMul32, a, raw(k>>32)))
	return expand(opMulBits, addBits(left(cross, 32), apply(opMul32, a, raw(k))), a, raw(k))
}

// choose computes both a and b, and gives a where cond holds.
func choose(cond, a, b *value) *value { return apply(opChoose, cond, a, b) }

// branch is choose, but skips the work of other when no lane needs it.
func branch(cond, usual, other *value) *value { return apply(opBranch, cond, usual, other) }

// guard is branch for a case so rare that its speed does not matter.
func guard(cond, usual, rare *value) *value { return apply(opGuard, cond, usual, rare) }

func (v *value) leaf() bool  { return v.op == opConstant || v.op == opInput }
func (v *value) forks() bool { return v.op == opBranch || v.op == opGuard }

// schedule lists root and all that it needs, in order, leaving out leaves and
// whatever is known already.
func schedule(root *value, needs func(*value) []*value, known func(*value) bool) []*value {
	var order []*value
	var visit func(*value)
	visit = func(v *value) {
		if v.leaf() || known(v) || slices.Contains(order, v) {
			return
		}
		order = append(order, v)
		for _, arg := range needs(v) {
			visit(arg)
		}
	}
	visit(root)
	slices.SortFunc(order, func(a, b *value) int { return a.id - b.id })
	return order
}
