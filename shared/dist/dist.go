// Package dist defines the distributions of the BUGS language, each once, as
// expressions over columns. Parameterisations are those of JAGS 4.3.
//
// A log density is -Inf or NaN wherever the density is zero or the parameters
// are illegal, and whoever reads one must treat the two alike.
package dist

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tensor"
)

type value = *tape.Value

var (
	num      = tape.Num
	zero     = num(0)
	one      = num(1)
	infinity = num(math.Inf(1))
)

// Args is the parameters of a batch of nodes.
type Args []tensor.T

func (p Args) two() (a, b value)      { return p[0].V, p[1].V }
func (p Args) three() (a, b, c value) { return p[0].V, p[1].V, p[2].V }

// Scalars makes Args of scalar parameters.
func Scalars(values ...value) Args {
	p := make(Args, len(values))
	for k, v := range values {
		p[k] = tensor.Scalar(v)
	}
	return p
}

// Dist is a family of distributions.
type Dist struct {
	Name   string
	Params []Param
	// Variadic lets the last parameter be given any number of times.
	Variadic bool
	Discrete bool
	// Fractional says that an observed value need not be whole, as in WinBUGS.
	Fractional bool
	// Improper says that the density has no finite integral.
	Improper bool
	// Function is set if the node is a function of its parameters that can be
	// observed, such as dinterval. Its density is 1 where the two agree.
	Function func(p Args) tensor.T

	// agree replaces equality between the node and its Function.
	agree func(a, b value) value
	// shape gives the node's shape if it is not always a scalar.
	shape func(p []tensor.Shape) (tensor.Shape, error)
	// rules are the conditions on parameters beyond each one's own domain.
	rules func(p Args) []Rule
	// implied are more conditions on the parameters, which the density's formula
	// already enforces. They serve only to say what is wrong.
	implied func(p Args) []Rule
	// support bounds each element, ends included. Nil is no bound.
	support func(p Args) (low, high value)
	// valid are the conditions on the value beyond its support.
	valid func(x tensor.T, p Args) []Rule
	// impliedValid is to valid as implied is to rules.
	impliedValid func(x tensor.T) []Rule
	// logDensity may assume that all the conditions hold. A scalar distribution
	// reads x.V.
	logDensity func(x tensor.T, p Args) value
	// tails gives log P(X <= x) and log P(X > x) for a scalar x within the support.
	tails func(x value, p Args) (lower, upper value)
	// quantile is the inverse of tails. If it is nil, bisection serves.
	quantile func(lower, upper value, p Args) value
	// draw gives r.Len() independent values. If it is nil, the quantile serves.
	draw func(r tape.Random, p Args) value
}

// Param is one parameter of a distribution.
type Param struct {
	Name   string
	Rank   Rank
	Domain Domain
	// implied says that the formula of the density is already NaN or -Inf
	// outside the domain, so that nothing need check it while sampling.
	implied bool
}

// Rank is the shape that a parameter must have.
type Rank uint8

// A scalar also counts as a vector and as a matrix.
const (
	Scalar Rank = iota
	Vector
	Matrix // square
	AnyShape
)

// Admits reports whether a value of shape s has rank r.
func (r Rank) Admits(s tensor.Shape) bool {
	return r == AnyShape || r == Matrix && s.Order() > 0 || r != Matrix && len(s) <= int(r)
}

func (r Rank) String() string {
	return [...]string{"a scalar", "a vector", "a square matrix", "an array"}[r]
}

// Domain is the values that each element of a parameter may take.
type Domain uint8

// The domains.
const (
	Real Domain = iota
	Positive
	NonNegative
	Probability
)

func (d Domain) rule(name string, t tensor.T) Rule {
	switch d {
	case Positive:
		return Rule{t.With(zero.Less(t.V)).All(), "the " + name + " must be positive"}
	case NonNegative:
		return Rule{t.With(zero.LessEq(t.V)).All(), "the " + name + " must not be negative"}
	case Probability:
		return Rule{t.With(zero.LessEq(t.V).And(t.V.LessEq(one))).All(), "the " + name + " must lie between 0 and 1"}
	}
	return Rule{t.With(t.V.Equal(t.V)).All(), "the " + name + " must be a number"}
}

// Rule is a condition that a node must meet to have any density.
type Rule struct {
	Holds *tape.Value // for each instance
	Text  string
}

var byName = map[string]*Dist{}

func define(d *Dist, aliases ...string) *Dist {
	for _, name := range append(aliases, d.Name) {
		byName[name] = d
	}
	return d
}

// Named returns the distribution called name, or nil.
func Named(name string) *Dist { return byName[name] }

// Names lists the names of all distributions, aliases included.
func Names() []string { return slices.Sorted(maps.Keys(byName)) }

// Param returns the parameter that argument k is.
func (d *Dist) Param(k int) Param { return d.Params[min(k, len(d.Params)-1)] }

// ParamNames lists what the parameters are.
func (d *Dist) ParamNames() []string {
	names := make([]string, len(d.Params))
	for k, p := range d.Params {
		names[k] = p.Name
	}
	return names
}

// Shape checks the shapes of the arguments and returns the shape of the node.
func (d *Dist) Shape(args []tensor.Shape) (tensor.Shape, error) {
	for k, s := range args {
		if p := d.Param(k); !p.Rank.Admits(s) {
			return nil, fmt.Errorf("the %s of %s must be %v, but is %v", p.Name, d.Name, p.Rank, s)
		}
	}
	if d.shape == nil {
		return nil, nil
	}
	return d.shape(args)
}

// IsScalar reports whether the node is always a scalar.
func (d *Dist) IsScalar() bool { return d.shape == nil }

// HasTails reports whether d has a distribution function, and so can be truncated.
func (d *Dist) HasTails() bool { return d.tails != nil }

// CanDraw reports whether values can be drawn from d.
func (d *Dist) CanDraw() bool { return d.draw != nil || d.tails != nil || d.Function != nil }

// scalar adapts the density of a scalar distribution.
func scalar(f func(x value, p Args) value) func(tensor.T, Args) value {
	return func(x tensor.T, p Args) value { return f(x.V, p) }
}

func fromZero(Args) (low, high value)  { return zero, nil }
func zeroToOne(Args) (low, high value) { return zero, one }
