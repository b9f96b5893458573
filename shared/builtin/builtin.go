// Package builtin defines the functions and operators of the BUGS language,
// each once, as expressions over tensors.
package builtin

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mixwell/mixwell/shared/dist"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tensor"
)

type value = *tape.Value

var (
	num  = tape.Num
	zero = num(0)
	one  = num(1)
)

// Function is a function or operator.
type Function struct {
	Name   string
	Params []string
	// Fewest and Most bound the number of arguments. Most is 0 if there is no bound.
	Fewest, Most int
	// Shape checks the shapes of the arguments and returns that of the result.
	Shape func(args []tensor.Shape) (tensor.Shape, error)
	Eval  func(args []tensor.T) tensor.T
	// Work, if set, counts the multiplications of one evaluation, where they can
	// far outnumber the elements.
	Work func(args []tensor.Shape) float64
}

var byName = map[string]*Function{}

func define(f *Function, aliases ...string) {
	if f.Fewest == 0 {
		f.Fewest, f.Most = len(f.Params), len(f.Params)
	}
	for _, name := range append(aliases, f.Name) {
		byName[name] = f
	}
}

// Named returns the function or binary operator called name, or nil.
func Named(name string) *Function {
	if f := byName[name]; f != nil {
		return f
	}
	return ofDistribution(name)
}

// Unary returns the prefix operator op.
func Unary(op string) *Function { return byName["unary "+op] }

// Names lists the names of the functions, for suggestions.
func Names() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(byName)), func(name string) bool {
		return name[0] < 'a' || name[0] > 'z' || strings.Contains(name, " ")
	})
}

// Outer is x %*% t(y) for two vectors. Shapes do not tell a row from a column, so
// only the text can tell this product from the inner one.
func Outer() *Function { return byName["outer product"] }

var inverseLinks = map[string]string{"log": "exp", "logit": "ilogit", "probit": "phi", "cloglog": "icloglog"}

// InverseLink returns the function that undoes the link called name, or nil.
func InverseLink(name string) *Function { return byName[inverseLinks[name]] }

// elementwise defines a function that applies to each element of its arguments.
func elementwise(name string, params []string, f func(...value) value) *Function {
	return &Function{
		Name: name, Params: params, Fewest: len(params), Most: len(params),
		Shape: func(args []tensor.Shape) (tensor.Shape, error) {
			var shape tensor.Shape
			for _, s := range args {
				if len(s) > 0 && len(shape) > 0 && !slices.Equal(s, shape) {
					return nil, fmt.Errorf("%s cannot combine %v with %v", name, shape, s)
				}
				if len(s) > 0 {
					shape = s
				}
			}
			return shape, nil
		},
		Eval: func(args []tensor.T) tensor.T { return tensor.Map(f, args...) },
	}
}

// ranks returns a Shape that checks each argument's rank before it calls result.
func ranks(name string, result func([]tensor.Shape) (tensor.Shape, error), want ...dist.Rank) func([]tensor.Shape) (tensor.Shape, error) {
	return func(args []tensor.Shape) (tensor.Shape, error) {
		for k, s := range args {
			if !want[k].Admits(s) {
				return nil, fmt.Errorf("argument %d of %s must be %v, but is %v", k+1, name, want[k], s)
			}
		}
		return result(args)
	}
}

func scalarResult([]tensor.Shape) (tensor.Shape, error)   { return nil, nil }
func likeFirst(args []tensor.Shape) (tensor.Shape, error) { return args[0], nil }
