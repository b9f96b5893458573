// Package marks says where the packs of a run meet and when the run stops.
//
// The marks are fixed in advance and the packs wait at each for a decision, so
// timing decides nothing. They do not depend on the target either, so a longer
// run repeats a shorter one. Lengths here are in stored draws of one chain.
package marks

import (
	"math"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/block"
)

const (
	// DefaultChains is the number of chains for which the ceilings are set.
	DefaultChains = 16
	// DefaultESS is the target for which they are set.
	DefaultESS = 2000
	// MaxDraws is the most kept draws that any run makes.
	MaxDraws = 1_000_000_000

	firstIterations, firstDraws = 200, 100
	// leastFirstDraws is the first sampling mark of a run with very many groups.
	leastFirstDraws = 20

	burninCeiling, leastBurninCeiling = 50_000, 2_000
	keptCeiling, leastKeptCeiling     = 250_000, 8_000
	mcseAmbition                      = 50
	storedValues                      = 1 << 28
)

// Question is what must be decided at a mark.
type Question int

// The questions.
const (
	Nothing   Question = iota // the length was given
	BurnedIn                  // can burn-in end here?
	Converged                 // can the run end here?
)

// Mark is a place where all packs meet.
type Mark struct {
	Draws     int64 // stored by then, burn-in included
	Iteration int64
	TuneUntil int64 // the last iteration to tune in, on the way
	Question  Question
}

// Course is one run's way from mark to mark.
type Course struct {
	// BurninCeiling and KeptCeiling bound the phases whose length is not given.
	BurninCeiling, KeptCeiling int64

	thin, draws int64
	firstKept   int64
	burnin      int64 // in iterations
	burning     bool  // the end of burn-in is still to be found
	length      int64 // of the present phase, at the next mark, ceiling aside
}

// New returns the course of a run that stores that many columns. The options
// must have their defaults filled in.
func New(o *mixwellv1.RunOptions, columns int) *Course {
	chains := float64(o.GetChains())
	room := min(1, storedValues/(max(chains, DefaultChains)*float64(columns)*(burninCeiling+keptCeiling)))
	ambition := max(1, o.GetUntilEss()/DefaultESS) * max(1, DefaultChains/chains)
	c := &Course{
		BurninCeiling: int64(max(room*burninCeiling, leastBurninCeiling)),
		KeptCeiling:   int64(min(math.Floor(max(room*keptCeiling, leastKeptCeiling))*ambition, MaxDraws)),
		thin:          o.GetThin(), draws: o.GetDraws(), burnin: o.GetBurnin(), burning: o.Burnin == nil,
		firstKept: firstDraws,
	}
	if o.GetUntilMcse() > 0 { // which can ask for any ESS
		c.KeptCeiling = min(mcseAmbition*c.KeptCeiling, MaxDraws)
	}
	if 0 < o.GetGroups() && o.GetGroups() < o.GetChains() { // each group has as many draws as a chain would
		c.firstKept = max(leastFirstDraws, firstDraws*int64(o.GetGroups())/int64(o.GetChains()))
	}
	c.length = c.firstKept
	if c.burning {
		c.length = max(firstDraws, block.Stored(firstIterations, c.thin))
	}
	return c
}

// Seek moves a new course on to where a run stood. burnin is the run's stored
// draws of burn-in, if their end was known. The next mark is then the first that
// is at no fewer than that many stored draws, unless the length was given.
func (c *Course) Seek(burnin *int64, draws int64) {
	if c.burning && burnin != nil {
		c.burning, c.burnin, c.length = false, *burnin*c.thin, c.firstKept
	}
	if before, known := c.Burnin(); known {
		draws -= before
		c.KeptCeiling = max(c.KeptCeiling, draws)
	}
	for c.length < draws {
		c.length += c.length / 4
	}
}

// Burnin returns the stored draws of burn-in, if its end is known.
func (c *Course) Burnin() (draws int64, known bool) {
	return block.Stored(c.burnin, c.thin), !c.burning
}

// Next returns the mark that the packs are to make for.
func (c *Course) Next() Mark {
	if c.burning {
		draws := min(c.length, c.BurninCeiling)
		return Mark{Draws: draws, Iteration: draws * c.thin, TuneUntil: draws * c.thin, Question: BurnedIn}
	}
	kept, question := min(c.length, c.KeptCeiling), Converged
	if c.draws > 0 {
		kept, question = c.draws, Nothing
	}
	burnin, _ := c.Burnin()
	return Mark{Draws: burnin + kept, Iteration: (burnin + kept) * c.thin, TuneUntil: c.burnin, Question: question}
}

// Pass takes the answer to the next mark's question and moves on. It returns
// why the run stops there, or STOP_UNSPECIFIED if it goes on.
func (c *Course) Pass(done, hopeless bool) mixwellv1.Stop {
	switch mark := c.Next(); {
	case mark.Question == Nothing:
		return mixwellv1.Stop_STOP_DRAWS
	case mark.Question == BurnedIn:
		if done || hopeless || c.length >= c.BurninCeiling {
			c.burning, c.burnin, c.length = false, mark.Iteration, c.firstKept
			return mixwellv1.Stop_STOP_UNSPECIFIED
		}
	case done:
		return mixwellv1.Stop_STOP_CONVERGED
	case hopeless:
		return mixwellv1.Stop_STOP_HOPELESS
	case c.length >= c.KeptCeiling:
		return mixwellv1.Stop_STOP_CEILING
	}
	c.length += c.length / 4
	return mixwellv1.Stop_STOP_UNSPECIFIED
}
