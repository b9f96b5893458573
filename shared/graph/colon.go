package graph

import (
	"slices"

	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/shared/syntax"
)

// BUGS reads 2:k-1 as 2:(k-1), and JAGS as (2:k)-1. A model with such a range
// is compiled both ways, and the reading that gives a valid model is taken.

// colonReading is a digest of the numbers that an ambiguous range stood for.
type colonReading struct {
	*syntax.Range
	count, total float64
}

func hasAmbiguousColon(file *syntax.File) bool {
	found := false
	eachStatement(slices.Concat(file.Data, file.Model), func(stmt syntax.Stmt) {
		for _, e := range expressionsOf(stmt) {
			syntax.Walk(e, func(e syntax.Expr) bool {
				r, ok := e.(*syntax.Range)
				found = found || ok && r.Tight != nil
				return !found
			})
		}
	})
	return found
}

// reading returns what e means as a whole index or as a loop's range.
func (c *compiler) reading(e syntax.Expr) syntax.Expr {
	e = unwrap(e)
	if r, ok := e.(*syntax.Range); ok && r.Tight != nil && c.tight {
		return r.Tight
	}
	return e
}

// noteRange records that an ambiguous e gave count numbers with the given total.
func (c *compiler) noteRange(e syntax.Expr, count, total float64) {
	if r, ok := unwrap(e).(*syntax.Range); ok && r.Tight != nil {
		c.colons = append(c.colons, colonReading{r, count, total})
	}
}

func chooseReading(loose, tight *compiler) (*Graph, error) {
	if len(tight.faults) < len(loose.faults) {
		return tight.result()
	}
	if len(tight.faults) > 0 {
		return loose.result()
	}
	digest := func(c *compiler, r *syntax.Range) (count, total float64) {
		for _, seen := range c.colons {
			if seen.Range == r {
				count, total = count+seen.count, total+seen.total
			}
		}
		return count, total
	}
	for _, seen := range slices.Concat(loose.colons, tight.colons) {
		n, total := digest(loose, seen.Range)
		if m, other := digest(tight, seen.Range); n != m || total != other {
			_ = loose.report(source.Errorf(seen.Pos, "%s means one thing to WinBUGS and another to JAGS, and the model is valid either way", seen.Range).
				Hintf("write (%s):(%s) for the WinBUGS reading, or %s for the JAGS one", seen.From, seen.To, bracketed(seen.Tight)))
		}
	}
	return loose.result()
}

// bracketed writes e with brackets round the range in it.
func bracketed(e syntax.Expr) string {
	switch e := e.(type) {
	case *syntax.Range:
		return "(" + e.String() + ")"
	case *syntax.Binary:
		return bracketed(e.X) + " " + e.Op + " " + bracketed(e.Y)
	}
	return e.String()
}
