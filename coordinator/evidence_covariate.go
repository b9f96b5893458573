package coordinator

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/mixwell/mixwell/coordinator/summary"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/syntax"
)

// covariate finds the data that a parameter multiplies in the model's text, as in
// b[2] * x[i] or inprod(b[], X[i, ]). It is nil if there are none.
func covariate(job *mixwellv1.Job, parameter string) *summary.Covariate {
	file, err := syntax.Parse(job.GetModelName(), job.GetModelText())
	if err != nil {
		return nil
	}
	name, index, _ := strings.Cut(strings.TrimSuffix(parameter, "]"), "[")
	for _, product := range products(nil, file.Model) {
		for _, pair := range [][2]syntax.Expr{product, {product[1], product[0]}} {
			slope, isSlope := pair[0].(*syntax.Ref)
			x, isData := pair[1].(*syntax.Ref)
			if !isSlope || !isData || slope.Name != name || len(slope.Subscripts) == 1 && literal(slope.Subscripts[0], index) != index {
				continue
			}
			if i := slices.IndexFunc(job.GetData(), func(a *mixwellv1.Array) bool { return a.GetName() == x.Name }); i >= 0 {
				return describe(job.GetData()[i], x, index)
			}
		}
	}
	return nil
}

// literal returns a subscript that is a number, and otherwise the default.
func literal(subscript syntax.Expr, otherwise string) string {
	if n, ok := subscript.(*syntax.Number); ok {
		return strconv.Itoa(int(n.Value))
	}
	return otherwise
}

// describe takes a vector, or the column of a matrix that x or the slope's index picks.
func describe(a *mixwellv1.Array, x *syntax.Ref, index string) *summary.Covariate {
	c, values := &summary.Covariate{Name: x.String()}, slices.Clone(a.GetValues())
	if dims := a.GetDims(); len(dims) == 2 && len(x.Subscripts) != 1 {
		if len(x.Subscripts) == 2 {
			index = literal(x.Subscripts[1], index)
		}
		column, err := strconv.ParseInt(index, 10, 64)
		if err != nil || column < 1 || column > dims[1] {
			return nil
		}
		for row := range dims[0] {
			values[row] = values[row*dims[1]+column-1]
		}
		c.Name, values = fmt.Sprintf("%s[,%d]", x.Name, column), values[:dims[0]]
	}
	c.Mean, c.SD = stat.MeanStdDev(slices.DeleteFunc(values, math.IsNaN), nil)
	return c
}

// products appends the two factors of every product in some statements.
func products(found [][2]syntax.Expr, statements []syntax.Stmt) [][2]syntax.Expr {
	for _, statement := range statements {
		switch s := statement.(type) {
		case *syntax.For:
			found = products(found, s.Body)
		case *syntax.Assign:
			found = factors(found, s.Right)
		case *syntax.Sample:
			found = factors(found, s.Dist)
		}
	}
	return found
}

func factors(found [][2]syntax.Expr, expr syntax.Expr) [][2]syntax.Expr {
	switch e := expr.(type) {
	case *syntax.Paren:
		return factors(found, e.X)
	case *syntax.Unary:
		return factors(found, e.X)
	case *syntax.Binary:
		if e.Op == "*" || e.Op == "%*%" {
			found = append(found, [2]syntax.Expr{e.X, e.Y})
		}
		return factors(factors(found, e.X), e.Y)
	case *syntax.Call:
		if e.Name == "inprod" && len(e.Args) == 2 {
			found = append(found, [2]syntax.Expr(e.Args))
		}
		for _, arg := range e.Args {
			found = factors(found, arg)
		}
	}
	return found
}
