package graph

import (
	"fmt"
	"maps"
	"slices"

	"github.com/mixwell/mixwell/shared/builtin"
	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/shared/syntax"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tensor"
)

// term is an expression resolved for all the instances of a batch. It is a
// constant, a reference, or a function of other terms.
type term struct {
	dims     tensor.Shape
	shared   bool // the same in every instance
	constant tensor.T
	ref      *reference
	function *builtin.Function
	args     []*term
}

func constantTerm(t tensor.T) *term { return &term{dims: t.Dims, shared: t.N == 1, constant: t} }

// instances is how many different values t has over d.
func (t *term) instances(d *domain) int {
	if t.shared {
		return 1
	}
	return d.n
}

// flattened makes a vector of an array, first index fastest, as JAGS does where it wants a vector.
func flattened(t *term) *term {
	if len(t.dims) < 2 {
		return t
	}
	return &term{dims: tensor.ShapeOf(t.dims.Size()), shared: t.shared, function: builtin.Named("c"), args: []*term{t}}
}

// eachReference visits the references in t, those in random indices too.
func (t *term) eachReference(visit func(*reference)) {
	if t == nil {
		return
	}
	if t.ref != nil {
		visit(t.ref)
		for _, r := range t.ref.random {
			r.index.eachReference(visit)
		}
	}
	for _, a := range t.args {
		a.eachReference(visit)
	}
}

func (c *compiler) term(e syntax.Expr, d *domain, use use) (*term, error) {
	switch e := e.(type) {
	case *syntax.Number:
		return constantTerm(tensor.Scalar(tape.Num(e.Value))), nil
	case *syntax.Paren:
		return c.term(e.X, d, use)
	case *syntax.Unary:
		return c.call(e, builtin.Unary(e.Op), d, asNumber, e.X)
	case *syntax.Binary:
		return c.call(e, builtin.Named(e.Op), d, asNumber, e.X, e.Y)
	case *syntax.Range:
		if e.Tight != nil { // only JAGS has ranges within expressions
			return c.term(e.Tight, d, use)
		}
		from, count, err := c.slice(e, d)
		if err == nil {
			err = checkSize(e, from.Len(), count)
		}
		if err != nil {
			return nil, err
		}
		return constantTerm(tensor.Zip((*tape.Value).Add, tensor.Scalar(from), tensor.Counting(0, count))), nil
	case *syntax.Call:
		if fault := checkCall(e); fault != nil {
			return nil, fault
		}
		if shapeFunctions[e.Name] != nil {
			return c.shapeCall(e, d)
		}
		if e.Name == "max" { // the number of levels
			return c.call(e, builtin.Named(e.Name), d, asIndex, e.Args...)
		}
		return c.call(e, builtin.Named(e.Name), d, asNumber, e.Args...)
	}
	ref := e.(*syntax.Ref)
	if column := d.counter(ref.Name); column != nil && ref.Subscripts == nil {
		return constantTerm(tensor.Scalar(tape.Floats(column))), nil
	}
	r, err := c.reference(ref, d, use)
	if err != nil {
		return nil, err
	}
	shared := len(r.first) == 1 && !slices.ContainsFunc(r.random, func(i randomIndex) bool { return !i.index.shared })
	return &term{dims: r.dims, shared: shared, ref: r}, nil
}

// terms resolves several expressions, and reports the faults of all of them.
func (c *compiler) terms(d *domain, use use, exprs ...syntax.Expr) ([]*term, []tensor.Shape, error) {
	terms, shapes := make([]*term, len(exprs)), make([]tensor.Shape, len(exprs))
	var failure error
	for k, e := range exprs {
		t, err := c.term(e, d, use)
		if _, again := err.(*split); again { //nolint:errorlint // a split is never wrapped
			return nil, nil, err
		}
		if err != nil {
			failure = c.report(err)
			continue
		}
		terms[k], shapes[k] = t, t.dims
	}
	return terms, shapes, failure
}

func (c *compiler) call(e syntax.Expr, f *builtin.Function, d *domain, use use, exprs ...syntax.Expr) (*term, error) {
	args, shapes, err := c.terms(d, use, exprs...)
	if err != nil {
		return nil, err
	}
	if f.Name == "%*%" && isTransposed(exprs[1]) && !isTransposed(exprs[0]) && len(shapes[0]) == 1 && len(shapes[1]) == 1 {
		f = builtin.Outer()
	}
	dims, err := f.Shape(shapes)
	if err != nil {
		return nil, source.Errorf(e.Position(), "%v%s", err, d.when(0)).Hintf("check the indices in %s", e)
	}
	t := &term{dims: dims, function: f, args: args, shared: !slices.ContainsFunc(args, func(a *term) bool { return !a.shared })}
	largest := dims.Size()
	for _, s := range shapes {
		largest = max(largest, s.Size())
	}
	if err := checkSize(e, t.instances(d), largest); err != nil || f.Work == nil {
		return t, err
	}
	if f.Name != "%*%" && !slices.ContainsFunc(args, func(a *term) bool { return len(a.dims) > 1 && !a.shared }) {
		return t, checkWork(e, 1, f.Work(shapes)) // a shared matrix is factored once
	}
	return t, checkWork(e, t.instances(d), f.Work(shapes))
}

func isTransposed(e syntax.Expr) bool {
	call, ok := unwrap(e).(*syntax.Call)
	return ok && call.Name == "t"
}

// shapeFunctions are those whose result, or its size, is settled while compiling.
var shapeFunctions = map[string]*builtin.Function{
	"length": {Params: []string{"x"}, Fewest: 1, Most: 1},
	"dim":    {Params: []string{"x"}, Fewest: 1, Most: 1},
	"rep":    {Params: []string{"x", "times"}, Fewest: 2, Most: 2},
}

func shapeFunctionNames() []string { return slices.Collect(maps.Keys(shapeFunctions)) }

func functionNamed(name string) *builtin.Function {
	if f := shapeFunctions[name]; f != nil {
		return f
	}
	return builtin.Named(name)
}

func (c *compiler) shapeCall(e *syntax.Call, d *domain) (*term, error) {
	if e.Name == "rep" {
		return c.repeat(e, d)
	}
	x, err := c.term(e.Args[0], d, forShape)
	if err != nil {
		return nil, err
	}
	extents := []float64{float64(x.dims.Size())}
	if dims := x.dims; e.Name == "dim" {
		if x.ref != nil {
			dims = x.ref.extents
		}
		if len(dims) > 0 {
			extents = extents[:0]
		}
		for _, extent := range dims {
			extents = append(extents, float64(extent))
		}
	}
	return constantTerm(tensor.T{V: tape.Floats(extents), N: 1, Dims: tensor.ShapeOf(len(extents))}), nil
}

// repeat is rep(x, times): all of x so many times, or each element its own number of times.
func (c *compiler) repeat(e *syntax.Call, d *domain) (*term, error) {
	x, err := c.term(e.Args[0], d, asNumber)
	if err != nil {
		return nil, err
	}
	times, err := c.constantTensor(e.Args[1], d, "the number of repeats")
	if err != nil {
		return nil, err
	}
	if times.N > 1 {
		if total := times.Sum().Sum(times.N).At(0); total > MostElements {
			return nil, tooLarge(e, total)
		}
		if err := splitBy(d.n, func(row int) string { return fmt.Sprint(times.Instance(row)) }); err != nil {
			return nil, err
		}
		times = tensor.T{V: tape.Floats(times.Instance(0)), N: 1, Dims: times.Dims}
	}
	times = builtin.Named("c").Eval([]tensor.T{times})
	size, each := x.dims.Size(), times.Size() > 1
	total := times.Sum().At(0)
	if !each {
		total *= float64(size)
	}
	if all := total * float64(x.instances(d)); all > MostElements {
		return nil, tooLarge(e, all)
	}
	if span := times.V.Span(); !span.Whole || span.Low < 0 || !(total >= 1) || each && times.Size() != size {
		return nil, source.Errorf(e.Pos, "rep cannot repeat %v as %s says%s", x.dims, e.Args[1], d.when(0)).
			Hintf("give one whole number of repeats, or one for each element")
	}
	offsets := builtin.ColumnMajor(x.dims)
	if each {
		var all []int32
		for k, at := range offsets {
			all = appendCopies(all, int(times.V.At(k)), at)
		}
		offsets = all
	} else {
		offsets = slices.Repeat(offsets, int(times.V.At(0)))
	}
	dims := tensor.ShapeOf(len(offsets))
	take := &builtin.Function{Eval: func(args []tensor.T) tensor.T { return args[0].Take(offsets, dims) }}
	return &term{dims: dims, shared: x.shared, function: take, args: []*term{x}}, nil
}
