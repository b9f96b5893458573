package graph

import (
	"math"
	"slices"

	"github.com/mixwell/mixwell/shared/data"
	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/shared/tape"
)

// dataBlockResults runs a compiled data block and returns the data with what it
// defines. Its random nodes are drawn with a key of their own, so that the data
// are the same in every chain, worker and run.
func (c *compiler) dataBlockResults(given data.Set) data.Set {
	scope := c.NewScope(nil)
	var random []int32
	for _, b := range c.Batches {
		switch {
		case b.Kind == Logical, b.Observed:
		case c.isEvidence(b) || slices.ContainsFunc(b.Nodes, c.Informed):
			_ = c.report(source.Errorf(b.Pos(), "a data block can only compute values and draw them from their priors, and this statement needs more").
				Hintf("move it to the model block"))
			return nil
		default:
			random = append(random, b.Nodes...)
		}
	}
	scope.Draw(random, tape.NewRandom(tape.Num(math.Pi)))
	results := slices.Clone(given)
	for _, v := range c.Variables {
		if len(v.statements) == 0 || v.Size() == 0 {
			continue
		}
		column := scope.Elements(tape.Sequence(int(v.First), v.Size()))
		a := &data.Array{Name: v.Name, Dims: v.Dims, Pos: v.statements[0].left.Pos, Values: make([]float64, v.Size())}
		for i := range a.Values {
			if a.Values[i] = column.At(i); math.IsNaN(a.Values[i]) && c.owner[v.First+int32(i)] != none {
				_ = c.report(c.notANumber(v.First + int32(i))) // it would pass for a missing value
				return nil
			}
		}
		results = append(slices.DeleteFunc(results, func(old *data.Array) bool { return old.Name == a.Name }), a)
	}
	return results
}

// Draw gives unobserved stochastic nodes new values in this scope, each drawn
// from its distribution after its parents.
func (s *Scope) Draw(nodes []int32, r tape.Random) {
	for _, group := range s.g.ByGeneration(nodes) {
		s.Set(s.g.Elements(group...), s.Law(group).Draw(r.For(group)).Within(s.g.BatchOf(group[0]).span))
	}
}
