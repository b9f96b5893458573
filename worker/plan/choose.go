package plan

import (
	"slices"

	"github.com/mixwell/mixwell/shared/dist"
	"github.com/mixwell/mixwell/shared/graph"
	"github.com/mixwell/mixwell/shared/model"
	"github.com/mixwell/mixwell/worker/kernel"
)

// addKernels goes through the discrete nodes first, so that they fall in with
// the continuous ones that the user may have given as initial values.
func (p *Plan) addKernels() error {
	if err := p.findSums(); err != nil {
		return err
	}
	for _, discrete := range []bool{true, false} {
		for _, nodes := range p.Sampled {
			if b := p.Graph.BatchOf(nodes[0]); b.Dist.Discrete == discrete {
				if err := p.addBatch(b, nodes); err != nil {
					return err
				}
			}
		}
	}
	p.addBlocks()
	if err := p.addExchanges(); err != nil {
		return err
	}
	p.addJoints()
	if p.model.Sampler == model.Auto && !p.model.NoAdapt {
		p.addContest()
	}
	return nil
}

// add puts a kernel in the scout's sweep, and in the run's unless the user has
// asked for a random walk on the pass.
func (p *Plan) add(pass kernel.Pass, k kernel.Kernel, name, reason string) {
	p.Scout = append(p.Scout, k)
	if !p.walksOn(pass) {
		p.Sweep, p.steps = append(p.Sweep, k), append(p.steps, step{Kernel: k, nodes: pass.Nodes()})
		p.choose(pass.Nodes(), name, reason)
	}
}

func (p *Plan) maySum(s *kernel.Summed) {
	if s != nil {
		p.Summable = append(p.Summable, *s)
	}
}

// noteEdges marks gamma, beta and Dirichlet draws whose shapes are unknown. They may
// lie at dist.NearZero or NearOne, where no trajectory can follow, so the
// Hamiltonian must sum them out or leave them alone.
func (p *Plan) noteEdges(pass kernel.Pass) {
	law := p.Scope().Law(pass.Nodes())
	if law.Dist == dist.Exponential || law.Args[0].V.IsConstant() && (law.Dist != dist.Beta || law.Args[1].V.IsConstant()) {
		return
	}
	if p.edged[p.Graph.BatchOf(pass[0].Nodes[0])] = true; law.Dist != dist.Dirichlet {
		p.maySum(p.IntegrateConjugate(pass))
	}
}

func (p *Plan) walksOn(pass kernel.Pass) bool {
	slot := p.Graph.Slot(pass[0].Elements[0])
	return p.model.Sampler != model.Auto && p.model.Sampler != model.Gibbs && !p.Tied[slot] && !p.Graph.BatchOf(pass[0].Nodes[0]).Dist.Discrete
}

func (p *Plan) addBatch(b *graph.Batch, nodes []int32) error {
	g := p.Graph
	if b.Dist == dist.Dirichlet || b.Dist == dist.Wishart || b.Dist == dist.Multinomial {
		return p.addConstrained(b, nodes)
	}
	elements := slices.DeleteFunc(kernel.ElementUnits(g, nodes), func(u kernel.Unit) bool { return p.Tied[g.Slot(u.Elements[0])] })
	if len(elements) == 0 {
		return nil
	}
	passes, err := p.passes(elements)
	if err != nil {
		return err
	}
	if p.walksOn(passes[0]) {
		p.addWalks(passes)
	}
	if b.Dims().Size() > 1 && len(elements) == len(nodes)*b.Dims().Size() {
		if whole, _ := p.passes(kernel.NodeUnits(g, nodes)); len(whole) > 0 && !slices.ContainsFunc(whole, func(pass kernel.Pass) bool { return !p.IsGaussian(pass) }) {
			for _, pass := range whole {
				p.addGaussian(pass)
			}
			return nil
		}
	}
	sliced := p.slices(passes[0])
	for _, pass := range passes {
		if b.Dist.Discrete {
			p.addDiscrete(b, pass, sliced)
		} else {
			p.addContinuous(pass, sliced)
		}
	}
	return nil
}

// slices returns a function that says whether passes like the given one get a
// slice sampler or a random walk. It decides once, and only if it is asked.
func (p *Plan) slices(pass kernel.Pass) func() bool {
	decided, answer := p.model.Sampler == model.Gibbs, true
	return func() bool {
		if !decided {
			decided, answer = true, p.SliceIsCheap(pass)
		}
		return answer
	}
}

const notStandard = "its full conditional is no standard distribution"

func (p *Plan) addLine(pass kernel.Pass, line kernel.Line, sliced func() bool, where string) {
	if sliced() {
		p.add(pass, p.Slice(line), "slice"+where, notStandard)
	} else {
		p.add(pass, p.WalkLine(line), "Metropolis"+where, notStandard+", and a slice would cost more")
	}
}

// fewValues is the number of values up to which enumerating a count beats moving along it.
const fewValues = 16

func (p *Plan) addDiscrete(b *graph.Batch, pass kernel.Pass, sliced func() bool) {
	// Categories have no order, so no step from one to the next can be trusted to reach them all.
	if count := b.Span().High - b.Span().Low + 1; count <= fewValues || b.Dist == dist.Categorical && count <= kernel.MostEnumerated {
		p.add(pass, p.Enumerate(pass), "Gibbs, by enumeration", "it has few enough values to weigh them all")
		p.maySum(p.SumOut(pass))
		return
	}
	p.addLine(pass, p.Along(pass), sliced, " over the integers")
}

func (p *Plan) addContinuous(pass kernel.Pass, sliced func() bool) {
	if k := p.Confined(pass); k != nil {
		p.add(pass, k, "Gibbs, from the prior within bounds", "the data give only an interval")
		p.maySum(p.IntegrateOut(pass))
		return
	}
	if len(pass) == 1 {
		p.singles = append(p.singles, pass[0])
		if p.IsGaussian(pass) {
			p.coefficients = append(p.coefficients, pass[0])
			return
		}
	}
	if p.addGaussian(pass) {
		return
	}
	if k := p.Gamma(pass); k != nil {
		p.add(pass, k, "Gibbs, gamma", "it scales a precision, rate or mean of each child")
		p.noteEdges(pass)
		return
	}
	if k := p.Beta(pass); k != nil {
		p.add(pass, k, "Gibbs, beta", "it is the probability of each child")
		p.noteEdges(pass)
		return
	}
	for _, slot := range p.Graph.Slots(pass.Elements()) {
		p.Walked[slot] = true
	}
	if len(pass) == 1 {
		p.unsolved++
	}
	if sliced() {
		p.add(pass, p.Slice(p.Along(pass)), "slice", notStandard)
		return
	}
	p.add(pass, p.Metropolis(pass, kernel.FreeWalk, nil), "Metropolis, normal step on the free scale", notStandard+", and a slice would cost more")
	for _, slot := range p.Graph.Slots(pass.Elements()) {
		p.Proposed[slot] = true
	}
	if len(pass) == 1 {
		p.walkers = append(p.walkers, pass[0])
	}
}

func (p *Plan) addGaussian(pass kernel.Pass) bool {
	k := p.Gaussian(pass)
	switch {
	case k == nil:
	case len(pass[0].Elements) == 1:
		p.add(pass, k, "Gibbs, normal", "it enters the means of normal children linearly")
	default:
		p.add(pass, k, "Gibbs, normal, as one block", "they enter the means of normal children linearly")
	}
	return k != nil
}

// addConstrained serves the nodes whose elements cannot move alone.
func (p *Plan) addConstrained(b *graph.Batch, nodes []int32) error {
	passes, err := p.passes(kernel.NodeUnits(p.Graph, nodes))
	if err != nil {
		return err
	}
	sliced, size := p.slices(passes[0]), b.Dims().Size()
	for _, pass := range passes {
		if k := p.Dirichlet(pass); k != nil {
			p.add(pass, k, "Gibbs, Dirichlet", "it is the weights of each child")
			p.noteEdges(pass)
			continue
		}
		if k := p.Wishart(pass); k != nil {
			p.add(pass, k, "Gibbs, Wishart", "it is the precision of each child")
			continue
		}
		for k := range size {
			switch d := b.Dims().Order(); {
			case b.Dist == dist.Wishart && k/d <= k%d:
				p.addLine(pass, p.InFactor(pass, d, k/d, k%d), sliced, " in the Cholesky factor")
			case b.Dist == dist.Dirichlet && size > 1:
				p.addLine(pass, p.OnSimplex(pass, k), sliced, " on the simplex")
			case b.Dist == dist.Multinomial && size > 1:
				p.addLine(pass, p.ExchangeWithAny(pass, k), sliced, " between two cells")
			}
		}
	}
	return nil
}
