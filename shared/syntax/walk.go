package syntax

// Walk calls visit for e and then, if visit returned true, walks e's operands
// from left to right. It skips nil, and of a Range it walks From and To only.
func Walk(e Expr, visit func(Expr) bool) {
	if e == nil || !visit(e) {
		return
	}
	switch e := e.(type) {
	case *Ref:
		for _, s := range e.Subscripts {
			Walk(s, visit)
		}
	case *Call:
		for _, a := range e.Args {
			Walk(a, visit)
		}
	case *Unary:
		Walk(e.X, visit)
	case *Binary:
		Walk(e.X, visit)
		Walk(e.Y, visit)
	case *Paren:
		Walk(e.X, visit)
	case *Range:
		Walk(e.From, visit)
		Walk(e.To, visit)
	}
}
