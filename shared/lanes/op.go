package lanes

import "strconv"

// An Op names a primitive.
type Op uint8

// The elementwise primitives set Dst[i] from A[i], B[i] and C[i]. Dst is a Column
// or a Tile; an input is a Column, a Tile or a Same. An input may be the very rows
// of Dst, but must not overlap them in any other way.
const (
	Copy           Op = iota // A, bits untouched
	Neg                      // -A
	Abs                      // |A|
	Sqrt                     // √A
	Floor                    // ⌊A⌋
	Add                      // A + B
	Sub                      // A - B
	Mul                      // A * B
	Div                      // A / B
	MulAdd                   // A*B + C, rounded once
	MulZero                  // A * B, but 0 if either is 0, even against Inf or NaN
	Min                      // NaN if A or B is
	Max                      // NaN if A or B is
	Less                     // 1 if A < B, else 0
	LessEq                   // 1 if A <= B, else 0
	Equal                    // 1 if A == B, else 0
	Select                   // B where A != 0 or is NaN, else C; bits untouched
	Exp                      // e^A
	Log                      // log A
	Log1p                    // log(1 + A)
	Expm1                    // e^A - 1
	Softplus                 // log(1 + e^A)
	Logistic                 // 1 / (1 + e^-A)
	Lgamma                   // log Γ(A); NaN below 0
	LogPhi                   // log Φ(A)
	NormalQuantile           // Φ⁻¹(A)
	Uniform                  // Mix of the sum of A's and B's bits, mapped into (0, 1)

	// Spread sets all lanes of Dst[i] to A(Floats)[i], bits untouched.
	Spread
	// Gather sets Dst[i] = A(Tile)[B(Indices)[i]].
	Gather
	// Scatter sets Dst(Tile)[B(Indices)[i]] = A[i], in order.
	Scatter
	// ScatterAdd adds A[i] to Dst(Tile)[B(Indices)[i]], in order; indices may repeat.
	ScatterAdd
	// Sum adds every A[i] to Dst(Same). The rounding depends on n.
	Sum
	// Compound sets Dst(Same) to the product of all 1+A[i], minus 1, for A >= 0. It
	// keeps the relative accuracy of tiny A, so that a sum of Log1p can cost one
	// logarithm. On overflow it gives Inf or NaN.
	Compound
	// Dot sets Dst[i] to the sum over k < Size of A(Floats)[(from+i)*Size+k] *
	// B(Tile)[k], fused, in order of k. Size is at least 1, and Dst is apart from B.
	Dot
	// Pick sets Dst[i][l] = A(Tile)[int(B[i][l])][l] in each lane l, or NaN where
	// B is not in [0, Size).
	Pick
	// PickAdd adds A[i][l] to Dst(Tile)[int(B[i][l])][l] in each lane l, in order,
	// except where B is not in [0, Size).
	PickAdd

	// NumOps is the number of primitives.
	NumOps = iota
)

var opNames = [NumOps]string{
	"Copy", "Neg", "Abs", "Sqrt", "Floor", "Add", "Sub", "Mul", "Div", "MulAdd", "MulZero",
	"Min", "Max", "Less", "LessEq", "Equal", "Select", "Exp", "Log", "Log1p", "Expm1",
	"Softplus", "Logistic", "Lgamma", "LogPhi", "NormalQuantile", "Uniform",
	"Spread", "Gather", "Scatter", "ScatterAdd", "Sum", "Compound", "Dot", "Pick", "PickAdd",
}

func (op Op) String() string {
	if op >= NumOps {
		return "Op(" + strconv.Itoa(int(op)) + ")"
	}
	return opNames[op]
}

// Arity is how many of A, B and C an elementwise primitive reads, and 0 for the
// other primitives.
func (op Op) Arity() int {
	switch {
	case op > Uniform:
		return 0
	case op == MulAdd, op == Select:
		return 3
	case op >= Add && op <= Equal, op == Uniform:
		return 2
	}
	return 1
}
