package start

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mixwell/mixwell/shared/dist"
	"github.com/mixwell/mixwell/shared/graph"
	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/shared/special"
	"github.com/mixwell/mixwell/shared/tape"
)

// explain names a term whose density is still zero at the best state that a lane reached.
func (s *search) explain(lane int) error {
	g := s.plan.Graph
	state := make([]float64, len(s.state))
	for slot, row := range s.state {
		state[slot] = row[lane]
	}
	scope := g.NewScope(tape.Floats(state)) // a constant state folds everything to numbers
	for _, terms := range g.ByBatch(s.plan.Terms) {
		densities := scope.LogDensity(terms)
		for i, term := range terms {
			if density := densities.At(i); !special.Finite(density) {
				return s.model.Quote(s.describe(lane, term, density, scope, state))
			}
		}
	}
	return source.Errors{source.Errorf(g.Batches[0].Pos(), "no valid start was found: the log density overflows wherever it was tried").
		Hintf("give a start with --inits, or rescale the data")}
}

func (s *search) describe(lane int, term int32, density float64, scope *graph.Scope, state []float64) *source.Error {
	g, batch := s.plan.Graph, s.plan.Graph.BatchOf(term)
	fault := source.Errorf(batch.Pos(), "this target term is %g", density)
	if batch.Kind == graph.Stochastic {
		law, x := scope.Law([]int32{term}), scope.Value([]int32{term})
		rules := append(law.ParamRules(), law.ValueRules(x)...)
		rule := fmt.Sprintf("its log density is %g", density)
		if k := slices.IndexFunc(rules, func(r dist.Rule) bool { return r.Holds.Is(0) }); k >= 0 {
			rule = rules[k].Text
		}
		fault = g.Broken(term, rule, law, x, 0)
	}
	involved := g.NewWalker().Parents(nil, term)
	var values, given []string
	for _, element := range g.Elements(append(involved, term)...) {
		slot := g.Slot(element)
		if slot < 0 {
			continue
		}
		if g.Owner(element) != term && len(values) < 8 {
			values = append(values, g.ElementName(element)+" = "+graph.ShowValues(state[slot:slot+1]))
		}
		if sets := s.model.Inits; len(sets) > 0 && len(given) < 3 {
			if set := sets[s.chains[lane].Index%len(sets)]; !math.IsNaN(set.Values[slot]) {
				given = append(given, fmt.Sprintf("%s (%v)", g.ElementName(element), set.Where[g.VariableOf(element).Name]))
			}
		}
	}
	if len(values) > 0 {
		fault.Message += ", where " + strings.Join(values, ", ")
	}
	if len(given) > 0 {
		fault.Message = "the initial values give no valid start: " + fault.Message
		return fault.Hintf("mend the initial value of %s, or leave it out so that it is found automatically", strings.Join(given, ", "))
	}
	fault.Message = "no valid start was found; at the best point tried, " + fault.Message
	return fault.Hintf("check that the priors allow these data; if they do, give a start with --inits")
}
