// Package syntax parses the BUGS language, in its JAGS and WinBUGS dialects,
// into a tree. It knows no function or distribution by name.
package syntax

import "github.com/mixwell/mixwell/shared/source"

// File is a parsed model file.
type File struct {
	Vars  []*Ref // var declarations; the subscripts are the dimensions
	Data  []Stmt // the data block, and the constants of a BUGS 0.6 header
	Model []Stmt
	// DataFiles is the files that a BUGS 0.6 header names, as in `data y in "y.dat"`.
	// They are not opened: the data must be given like any other.
	DataFiles []string
}

// Stmt is one of *For, *Assign, *Sample and *Target.
type Stmt interface{ Position() source.Pos }

// Expr is one of *Number, *Ref, *Call, *Unary, *Binary, *Paren and *Range.
type Expr interface {
	Position() source.Pos
	// String gives the expression as it could be written in a model.
	String() string
}

// At gives a node of the tree its position: that of its first character,
// except that an operator's is the operator's own.
type At struct{ Pos source.Pos }

// Position returns where the node stands.
func (a At) Position() source.Pos { return a.Pos }

// For is `for (Counter in Over) { Body }`.
type For struct {
	At
	Counter string
	Over    Expr
	Body    []Stmt
}

// Assign is `Left <- Right`, or `Link(Left) <- Right`.
type Assign struct {
	At
	Link  string
	Left  *Ref
	Right Expr
}

// Sample is `Left ~ Dist`, perhaps with bounds.
type Sample struct {
	At
	Left   *Ref
	Dist   *Call
	Bounds []*Bounds
}

// Bounds is T(Lower, Upper), I(,) or C(,). An end left open is nil.
type Bounds struct {
	At
	Kind         byte // 'T', 'I' or 'C'
	Lower, Upper Expr
}

// Target is `target += Term`.
type Target struct {
	At
	Term Expr
}

// Number is a literal.
type Number struct {
	At
	Value float64
}

// Ref is a variable or a loop counter. Subscripts is nil without brackets, and
// an empty subscript is a nil element: x[] has one and x[i, ] has two.
type Ref struct {
	At
	Name       string
	Subscripts []Expr
}

// Call is a function or a distribution with its arguments.
type Call struct {
	At
	Name string
	Args []Expr
}

// Unary is `Op X`, where Op is "-" or "!".
type Unary struct {
	At
	Op string
	X  Expr
}

// Binary is `X Op Y`, where Op is one of + - * / ^ %*% %% %/% < <= > >= == != && ||.
type Binary struct {
	At
	Op   string
	X, Y Expr
}

// Paren is `(X)`.
type Paren struct {
	At
	X Expr
}

// Range is `From:To`, with the colon binding last, as in BUGS.
type Range struct {
	At
	From, To Expr
	// Tight is the same text read as JAGS and R do, with the colon binding
	// before * / + and -. It is nil where the two readings are the same tree.
	Tight Expr
}
