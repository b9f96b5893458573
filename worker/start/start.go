// Package start finds where chains begin: independently of each other, at points
// of finite density, and more widely spread than the posterior.
//
// Each chain searches alone. It draws wild points at scales from a fraction to
// ten thousand, lets a few sweeps carry each into whatever mode lies below it,
// and takes one of the modes that hold real mass. Half the chains take the most
// unusual one that they found, so that a mode that is hard to find is likely to
// get a chain. The start is then thrown a few standard deviations out again, as
// Gelman and Rubin (1992) advise.
package start

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/model"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/worker/kernel"
	"github.com/mixwell/mixwell/worker/plan"
)

// Chain is what the coordinator decides about one chain.
type Chain struct {
	Index int // from 0
	Seed  uint64
	// The chains of a group share a start, which the rest of the fields decide.
	// Without a GroupSeed, a chain is a group of its own.
	Group     int
	GroupSeed uint64
	// Dispersion, in [0, 1), says where on the ladder of scales the search begins.
	Dispersion float64
}

// leader returns the chain whose search finds c's start.
func (c Chain) leader() Chain {
	if c.GroupSeed != 0 {
		c.Index, c.Seed = c.Group, c.GroupSeed
	}
	return c
}

// Finder holds the programs of the search. It is safe for concurrent use.
type Finder struct {
	model *model.Model
	plan  *plan.Plan
	whole *kernel.Density
	wild  wild
	scout scout
	scan  scan
	throw throw
	// repairer is built only if wild points keep missing the support.
	repairer func() *repairer
}

// NewFinder adds the search's programs to p.
func NewFinder(m *model.Model, p *plan.Plan) *Finder {
	f := &Finder{model: m, plan: p, whole: p.Whole()}
	f.wild, f.scout, f.scan, f.throw = newWild(p), newScout(p), newScan(p), newThrow(p)
	f.repairer = sync.OnceValue(func() *repairer { return newRepairer(p) })
	return f
}

// laneSet is some of a pack's lanes.
type laneSet [lanes.Width]bool

func only(lane int) (s laneSet) {
	s[lane] = true
	return s
}

func (s laneSet) all() bool { return !slices.Contains(s[:], false) }

// search is one pack's use of a Finder.
type search struct {
	*Finder
	ctx    context.Context
	r      *kernel.Runner
	set    *lanes.Set
	chains [lanes.Width]Chain
	state  []lanes.Row
	found  Findings
	clock  int64 // counts down, so that no random number of the run is used here
	// repaired is set once wild points alone have proved not to be enough.
	repaired *repair
}

// Findings is what a search has learnt besides the starts.
type Findings struct {
	// Wild is the valid points from which the lanes first set out.
	Wild []lanes.Row
	// Peaks are modes of comparable mass, with a valley between them, at most two a lane.
	Peaks []Peak
}

// Find sets the state of r, and the widths that kernels begin from. If there is
// no valid start, the error is a source.Errors that names a node.
func (f *Finder) Find(ctx context.Context, r *kernel.Runner, set *lanes.Set, chains [lanes.Width]Chain) (*Findings, error) {
	s := &search{Finder: f, ctx: ctx, r: r, set: set, state: r.Rows(f.plan.State)}
	defer func(own [lanes.Width]uint64) { r.Seeds = own }(r.Seeds)
	for lane, c := range chains {
		s.chains[lane] = c.leader()
		r.Seeds[lane] = s.chains[lane].Seed
	}
	s.freezeGiven()
	modes, err := s.explore()
	if err != nil {
		return nil, err
	}
	if len(f.model.Inits) > 0 {
		err = s.startAtGiven(modes)
	} else {
		err = s.startAtModes(modes)
	}
	if err != nil {
		return nil, err
	}
	s.tick(0)
	f.plan.Forward.Step(r)
	r.Moved()
	return &s.found, nil
}

func (s *search) startAtModes(modes []mode) error {
	other, found, err := s.otherPeak(s.heaviestOfEach(modes))
	if err != nil {
		return err
	}
	if found {
		modes = append(modes, other)
	}
	s.choose(modes)
	s.throwOut(s.throw.fromMode, laneSet{})
	return nil
}

func (s *search) tick(gain float64) {
	s.clock--
	s.r.Advance(s.clock, gain)
}

// valid says which lanes have a finite density, and gives the densities.
func (s *search) valid() (ok laneSet, density lanes.Row) {
	s.r.Evaluate(s.whole)
	density = s.r.Rows(s.whole.Proposed)[0]
	for lane, x := range density {
		ok[lane] = math.Abs(x) < math.MaxFloat64
	}
	return ok, density
}

// take copies some lanes of from into to.
func take(to, from []lanes.Row, which laneSet) {
	for lane, wanted := range which {
		if wanted {
			for i := range to {
				to[i][lane] = from[i][lane]
			}
		}
	}
}

var anyDensity = tape.Uniformly(math.Inf(-1))

// retry calls change until each lane outside done has had a finite density above
// floor, keeping each lane's first such state, or until tries run out.
func (s *search) retry(done laneSet, floor lanes.Row, tries int, change func(try int)) laneSet {
	kept := slices.Clone(s.state)
	for try := 0; try < tries && !done.all() && s.ctx.Err() == nil; try++ {
		s.tick(0)
		change(try)
		s.meetSums()
		ok, density := s.valid()
		for lane := range ok {
			ok[lane] = ok[lane] && density[lane] >= floor[lane] && !done[lane]
			done[lane] = done[lane] || ok[lane]
		}
		take(kept, s.state, ok)
	}
	take(s.state, kept, done)
	s.r.Moved()
	return done
}

// budget is the work that a pack spends on scouts if all goes well: some milliseconds.
const budget = 6_000_000

// explore scouts from as many wild points as a fixed amount of work allows, and
// from more while some lane has found nothing but traps.
func (s *search) explore() ([]mode, error) {
	const most, mostExtra = 64, 10
	var modes []mode
	began, wanted := s.r.Work, 1
	goesOn := func() bool {
		cheap := s.r.Work-began < 60*budget && len(modes) < 2*most
		return len(modes) < wanted || (cheap || len(modes) < wanted+mostExtra) && s.trapped(modes, cheap)
	}
	for goesOn() {
		if err := s.beginWild(len(modes), modes); err != nil {
			return nil, err
		}
		s.r.Run(s.wild.widths)
		m, err := s.scoutFromWild()
		if err != nil {
			return nil, err
		}
		if modes = append(modes, m); len(modes) == 1 && len(s.plan.Sampled) > 0 {
			// Where one search costs seconds, the other chains are the second opinion.
			switch cost := s.r.Work - began + 1; {
			case cost < budget:
				wanted = int(min(max(budget/cost, 5), most))
			case cost < 20*budget:
				wanted = 2
			}
		}
	}
	return modes, nil
}

// beginWild moves every lane to a wild point of finite density.
func (s *search) beginWild(restart int, earlier []mode) error {
	const goldenStep, mostTries = 0.6180339887498949, 24
	rounds := 1
	if restart == 0 {
		rounds = 3
	}
	var done laneSet
	for round := 0; round < rounds && !done.all(); round++ {
		// Drawing until latent counts happen to fit would favour the largest.
		tries := mostTries
		if round == 0 && (s.repaired != nil || s.hasDiscrete()) {
			tries = 1
		}
		done = s.retry(done, anyDensity, tries, func(try int) {
			// After a few tries at every scale, the largest are given up one by one.
			top := min(float64(mostTries-try)/16, 1)
			for lane, c := range s.chains {
				_, rung := math.Modf(c.Dispersion + goldenStep*float64(restart+round) + math.Sqrt2*float64(try))
				s.r.Rows(s.wild.rung)[0][lane] = rung * top
			}
			s.r.Fill(s.wild.trust, 0.8*top)
			s.r.Run(s.wild.program)
		})
		if !done.all() {
			done = s.repair(done)
		}
	}
	if err := s.ctx.Err(); err != nil {
		return err
	}
	for lane, ok := range done {
		if !ok && restart == 0 {
			return s.explain(lane)
		}
		done[lane] = !ok
	}
	if restart == 0 {
		s.found.Wild = slices.Clone(s.state)
	} else {
		take(s.state, earlier[0].state, done)
	}
	return nil
}

func (s *search) hasDiscrete() bool {
	return slices.ContainsFunc(s.plan.Sampled, func(nodes []int32) bool { return s.plan.Graph.BatchOf(nodes[0]).Dist.Discrete })
}

type value = *tape.Value

var (
	num  = tape.Num
	zero = num(0)
	one  = num(1)
)
