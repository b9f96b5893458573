// Package pack runs eight chains of one model, one in each lane.
//
// The model, the options and a chain's seed fix its draws. A pack restored from a
// checkpoint goes on exactly as the one that wrote it would have.
package pack

import (
	"context"
	"fmt"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/model"
	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/worker/kernel"
	"github.com/mixwell/mixwell/worker/plan"
	"github.com/mixwell/mixwell/worker/probe"
	"github.com/mixwell/mixwell/worker/start"
)

// Chain is what the coordinator decides about one chain.
type Chain = start.Chain

// Plan is a model compiled down to tapes. It is safe for concurrent use.
type Plan struct {
	model   *model.Model
	set     *lanes.Set
	kernels *plan.Plan
	finder  *start.Finder

	whole   *kernel.Density
	columns *tape.Array
	record  *tape.Program
	counted *tape.Array // the iterations in which acceptances were counted
	// sums adds up the state over those iterations, if the deviance is kept.
	sums     *tape.Array
	addState *tape.Program
	peaks    *tape.Array
	suspects []int32
	escapes  *tape.Array // for each suspect, what probe.Escape found
}

// NewPlan compiles the kernels of m. An error means bad input.
func NewPlan(m *model.Model, set *lanes.Set) (*Plan, error) {
	kernels, err := plan.New(m)
	if err != nil {
		return nil, err
	}
	p := &Plan{model: m, set: set, kernels: kernels, finder: start.NewFinder(m, kernels), whole: kernels.Whole(), suspects: probe.Suspects(m.Graph)}
	module := kernels.Module
	p.columns, p.counted, p.escapes = module.Scratch(len(m.Columns)), module.Saved(1), module.Saved(len(p.suspects))
	p.peaks = module.Saved(2 * lanes.Width)
	p.record = module.Compile(p.columns.Set(p.columnValues()))
	if m.KeepsDeviance() {
		p.sums = module.Saved(kernels.State.Len())
		p.addState = module.Compile(p.sums.Set(p.sums.Value().Add(kernels.State.Value())))
	}
	kernels.Seal()
	if module.Rows() > tape.MostRows {
		return nil, source.Errors{source.Errorf(m.Graph.Batches[0].Pos(), "the model is too large: eight chains would need %d GB", module.Rows()>>24)}
	}
	return p, nil
}

func (p *Plan) columnValues() *tape.Value {
	scope := p.kernels.Scope()
	sources := []*tape.Value{tape.Num(0), p.whole.Current.Value()}
	var elements []int32
	places := make([]tape.Place, len(p.model.Elements))
	for k, element := range p.model.Elements {
		switch element {
		case model.LogDensity:
			places[k].Column = 1
		case model.Deviance:
			places[k].Column, sources = int32(len(sources)), append(sources, scope.Deviance())
		default:
			places[k].Element, elements = int32(len(elements)), append(elements, element)
		}
	}
	if len(elements) > 0 {
		sources[0] = scope.Elements(elements)
	}
	return tape.Assemble(sources, places)
}

// Choices says which kernel each node gets, and why.
func (p *Plan) Choices() []plan.Choice { return p.kernels.Choices }

// Pack is the memory of eight chains. It is for one goroutine at a time, and can
// serve any pack of its run in turn.
type Pack struct {
	plan *Plan
	r    *kernel.Runner
}

// New returns a pack that is ready for Start or Restore.
func (p *Plan) New() *Pack { return &Pack{p, p.kernels.NewRunner(p.set)} }

// Share lets a large model use whichever of cores the other packs leave idle. It
// changes no draw.
func (p *Pack) Share(cores *tape.Cores) {
	if p.plan.kernels.Module.HasLongStages() {
		p.r.Cores = cores
	}
}

func (p *Pack) reset(chains [lanes.Width]Chain) {
	for lane, c := range chains {
		p.r.Seeds[lane] = c.Seed
	}
	if frozen := p.plan.kernels.Frozen; frozen != nil {
		p.r.Fill(frozen, 0)
	}
	p.r.Moved()
}

// Start finds the chains' starts. If there is none, the error is a source.Errors.
func (p *Pack) Start(ctx context.Context, chains [lanes.Width]Chain) (*mixwellv1.PackStart, error) {
	kernels := p.plan.kernels
	p.r.Clear()
	p.reset(chains)
	found, err := p.plan.finder.Find(ctx, p.r, p.plan.set, chains)
	if err == nil && chains[0].Index == 0 { // the answer is the same for every pack
		err = p.probe(ctx, found.Wild)
	}
	if err != nil {
		return nil, err
	}
	p.expect(found.Peaks)
	p.r.Advance(0, 0)
	kernels.Sweep.Begin(p.r)
	return p.describeStart(), nil
}

// probe looks from a wild point first, since under an improper posterior the
// search for a start has tracked off already.
func (p *Pack) probe(ctx context.Context, wild []lanes.Row) error {
	kernels := p.plan.kernels
	for _, rows := range [][]lanes.Row{wild, p.r.Rows(kernels.State)} {
		state := make([]float64, len(rows))
		for slot := range rows {
			state[slot] = rows[slot][0]
		}
		for k, element := range p.plan.suspects {
			if found := &p.r.Rows(p.plan.escapes)[k][0]; *found == 0 && ctx.Err() == nil {
				*found = float64(probe.Escape(kernels.Builder, p.plan.set, element, state))
			}
		}
	}
	return ctx.Err()
}

// Step makes one iteration, without allocating. Tuning is true during burn-in.
func (p *Pack) Step(tuning bool) {
	plan, iteration, gain := p.plan, p.r.Iteration+1, 0.0
	if tuning && !plan.model.NoAdapt {
		gain = kernel.Gain(iteration)
	}
	p.r.Advance(iteration, gain)
	plan.kernels.Sweep.Step(p.r)
	switch {
	case !tuning:
		p.r.Rows(plan.counted)[0][0]++
		p.noteVisits()
		if plan.sums != nil {
			p.r.Run(plan.addState)
		}
	case gain == 0: // kernels count whenever they do not tune
		p.r.Fill(plan.kernels.Accepted, 0)
	}
}

// Iteration is the number of iterations made.
func (p *Pack) Iteration() int64 { return p.r.Iteration }

// Record returns the present value of each column. It is valid until the next call.
func (p *Pack) Record() []lanes.Row {
	p.r.Refresh(p.plan.whole)
	p.r.Run(p.plan.record)
	return p.r.Rows(p.plan.columns)
}

// Checkpoint returns all that Restore needs.
func (p *Pack) Checkpoint() *mixwellv1.Checkpoint {
	return &mixwellv1.Checkpoint{Iteration: p.r.Iteration, Nodes: p.r.Encode(p.plan.kernels.State), Kernels: p.r.Save()}
}

// Restore goes back to a checkpoint of the same chains.
func (p *Pack) Restore(chains [lanes.Width]Chain, c *mixwellv1.Checkpoint) error {
	p.reset(chains)
	p.r.Iteration = c.GetIteration()
	err := p.r.Decode(c.GetNodes(), p.plan.kernels.State)
	if err == nil {
		err = p.r.Restore(c.GetKernels())
	}
	if err != nil {
		return fmt.Errorf("restore a checkpoint: %w", err)
	}
	return nil
}
