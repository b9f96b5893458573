package kernel

import (
	"math"
	"slices"

	"github.com/mixwell/mixwell/shared/tape"
)

// Density is a program for the log density of each unit of a pass, up to terms
// that the unit does not change.
type Density struct {
	// Proposed is where the program leaves its result. Current is the density at
	// the state as it was last accepted.
	Proposed, Current *tape.Array
	program, keep     *tape.Program
}

func (b *Builder) newDensity(units int) *Density {
	return &Density{Proposed: b.Module.Scratch(units), Current: b.Module.Scratch(units)}
}

func (b *Builder) compile(d *Density, v value) {
	d.program = b.Module.Compile(d.Proposed.Set(v))
	// A draw that rounds onto a pole or an edge must not hold a chain there.
	proposed := d.Proposed.Value()
	d.keep = b.Module.Compile(d.Current.Set(proposed.IsFinite().Select(proposed, num(-math.MaxFloat64))))
}

// Whole returns the density of the whole posterior.
func (b *Builder) Whole() *Density {
	if b.whole == nil {
		b.whole = b.newDensity(1)
		b.compile(b.whole, b.Scope().Total(b.Terms))
	}
	return b.whole
}

// Density returns the density of a pass. Single units with much the same blanket
// get the same one, so that each proposal costs one evaluation and not two.
func (b *Builder) Density(p Pass) *Density {
	if len(p) > 1 {
		for _, known := range b.passes {
			if known.pass.sameNodes(p) {
				return known.density
			}
		}
		d := b.newDensity(len(p))
		b.compile(d, conditional(b.Scope(), b.Shares(p), len(p)))
		b.passes = append(b.passes, passDensity{p, d})
		return d
	}
	terms := b.blanket(nil, p[0])
	if closeEnough(len(terms), len(b.Terms)) {
		return b.Whole()
	}
	slices.Sort(terms)
	const lookBack = 8
	for _, d := range slices.Backward(b.singles[max(len(b.singles)-lookBack, 0):]) {
		union := slices.Concat(d.terms, terms)
		slices.Sort(union)
		if union = slices.Compact(union); closeEnough(min(len(terms), len(d.terms)), len(union)) && closeEnough(d.least, len(union)) {
			d.terms, d.least = union, min(d.least, len(terms))
			return d.Density
		}
	}
	d := &singleDensity{Density: b.newDensity(1), terms: terms, least: len(terms)}
	b.singles = append(b.singles, d)
	return d.Density
}

// closeEnough reports whether evaluating all terms once is about as cheap as evaluating some.
func closeEnough(some, all int) bool { return all <= some+some/4+4 }

type passDensity struct {
	pass    Pass
	density *Density
}

// singleDensity is a density whose terms may still grow, until the builder is sealed.
type singleDensity struct {
	*Density
	terms []int32
	least int // the smallest blanket that it serves
}

// Seal ends the building of kernels.
func (b *Builder) Seal() {
	for _, d := range b.singles {
		b.compile(d.Density, b.Scope().Total(d.terms))
	}
	b.singles, b.passes, b.colours, b.unitOf, b.lastAsked, b.lastChildren = nil, nil, nil, nil, nil, nil
	b.Module.Seal()
}

// Evaluate computes d at the state, into d.Proposed.
func (r *Runner) Evaluate(d *Density) { r.Run(d.program) }

// Refresh makes d.Current the density at the state.
func (r *Runner) Refresh(d *Density) {
	if r.fresh != d {
		r.Run(d.program)
		r.Run(d.keep)
		r.fresh = d
	}
}

// Work is the counted cost of one evaluation.
func (d *Density) Work() int { return d.program.Work }

// accepts is 1 for the units whose proposed density clears the current one by more than threshold.
func (d *Density) accepts(threshold value) value {
	proposed := d.Proposed.Value()
	return threshold.Less(proposed.Sub(d.Current.Value())).And(proposed.Less(num(math.Inf(1))))
}

// settle is the write that keeps d.Current in step with the state.
func (d *Density) settle(accepted value) tape.Write {
	return d.Current.Set(accepted.Select(d.Proposed.Value(), d.Current.Value()))
}
