package pack

import (
	"fmt"
	"math"
	"slices"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/tape"
)

// describeStart gives the state in the form of initial values, and the columns.
func (p *Pack) describeStart() *mixwellv1.PackStart {
	g, state := p.plan.model.Graph, p.r.Rows(p.plan.kernels.State)
	start := &mixwellv1.PackStart{}
	for _, row := range p.Record() {
		start.Columns = append(start.Columns, row[:]...)
	}
	for range lanes.Width {
		start.Chains = append(start.Chains, &mixwellv1.Inits{})
	}
	for _, v := range g.Variables {
		if v.Hidden() || !v.InModel() {
			continue
		}
		slots := g.Slots(tape.Sequence(int(v.First), v.Size()))
		if !slices.ContainsFunc(slots, func(slot int32) bool { return slot >= 0 }) {
			continue
		}
		for lane, chain := range start.Chains {
			a := &mixwellv1.Array{Name: v.Name, Values: make([]float64, len(slots))}
			for _, extent := range v.Dims {
				a.Dims = append(a.Dims, int64(extent))
			}
			for i, slot := range slots {
				if a.Values[i] = math.NaN(); slot >= 0 {
					a.Values[i] = state[slot][lane]
				}
			}
			chain.Arrays = append(chain.Arrays, a)
		}
	}
	return start
}

// Report says how the kernels have done, and what rules out convergence.
func (p *Pack) Report() *mixwellv1.PackReport {
	g, kernels := p.plan.model.Graph, p.plan.kernels
	report := &mixwellv1.PackReport{Flaws: p.flaws(), Method: kernels.Method(p.r)}
	counted := p.r.Rows(p.plan.counted)[0][0]
	challenging := kernels.Contest != nil && kernels.Contest.Challenging(p.r)
	if challenging {
		report.Swept = kernels.Contest.Backed(p.r)
		for _, count := range p.r.Rows(kernels.Contest.Divergences)[0] {
			report.Divergences = append(report.Divergences, int64(count))
		}
	}
	if p.plan.sums != nil {
		for _, sums := range p.r.Rows(p.plan.sums) {
			for _, sum := range sums {
				report.NodeMeans = append(report.NodeMeans, sum/counted)
			}
		}
	}
	for _, element := range p.plan.model.Elements {
		acceptance, steps := tape.Uniformly(math.NaN()), tape.Uniformly(math.NaN())
		if element >= 0 && g.Slot(element) >= 0 && !challenging && kernels.Proposed[g.Slot(element)] {
			slot := g.Slot(element)
			for lane, accepted := range p.r.Rows(kernels.Accepted)[slot] {
				acceptance[lane] = accepted / counted
			}
			if kernels.HasSteps() {
				steps = p.r.Rows(kernels.Step)[slot]
			}
		}
		report.Acceptance, report.Steps = append(report.Acceptance, acceptance[:]...), append(report.Steps, steps[:]...)
	}
	return report
}

func (p *Pack) flaws() []*mixwellv1.Flaw {
	const most = 10
	g, kernels := p.plan.model.Graph, p.plan.kernels
	var flaws []*mixwellv1.Flaw
	add := func(element int32, evidence, advice string) *mixwellv1.Flaw {
		name := g.ElementName(element)
		flaw := &mixwellv1.Flaw{Variable: name, Evidence: evidence, Advice: advice}
		if len(flaws) < most && !slices.ContainsFunc(flaws, func(f *mixwellv1.Flaw) bool { return f.GetVariable() == name }) {
			flaws = append(flaws, flaw)
		}
		return flaw
	}
	for k, element := range p.plan.suspects {
		side, name, slot := p.r.Rows(p.plan.escapes)[k][0], g.ElementName(element), g.Slot(element)
		if side == 0 {
			continue
		}
		end := kernels.Bounds.High[slot]
		if side < 0 {
			end = kernels.Bounds.Low[slot]
		}
		add(element, fmt.Sprintf("The posterior is improper: its density does not vanish fast enough as %s tracks off to %g.", name, end),
			fmt.Sprintf("Give %s a proper prior at %v; for a group's spread, put a half-normal or a bounded uniform prior on its standard deviation.",
				name, g.BatchOf(g.Owner(element)).Pos()))
	}
	const patience = 3000 // kept iterations, after which a mode is given up
	counted := p.r.Rows(p.plan.counted)[0][0]
	for _, peak := range p.unvisited() {
		name := g.ElementName(g.Free[peak.Slot])
		add(g.Free[peak.Slot], fmt.Sprintf("The posterior has separate modes: one of real mass lies near %s = %.4g, and the kept draws of some chains never go there.", name, (peak.Low+peak.High)/2),
			fmt.Sprintf("The weights of the modes cannot be read from these draws. If only one makes sense, confine %s to it with T(,); otherwise sample each in a run of its own.", name)).
			MayPass = counted < patience
	}
	for slot, row := range p.r.Rows(kernels.State) {
		if !kernels.Walked[slot] {
			continue
		}
		if k := slices.IndexFunc(row[:], func(x float64) bool { return atLimit(x, kernels.Bounds.Low[slot], kernels.Bounds.High[slot]) }); k >= 0 {
			name := g.ElementName(g.Free[slot])
			add(g.Free[slot], fmt.Sprintf("%s has tracked off to %.17g, where floating-point numbers cannot follow the posterior.", name, row[k]),
				fmt.Sprintf("Give %s a prior with less mass out there, or model its logarithm or logit directly.", name))
		}
	}
	return flaws
}

// atLimit reports whether x is where the arithmetic cuts a density short.
func atLimit(x, low, high float64) bool {
	near := func(bound float64) bool { return math.Abs(x-bound) < 1e-200+1e-15*math.Abs(bound) }
	return math.Abs(x) > 1e100 || near(low) || near(high)
}
