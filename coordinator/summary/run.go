// Package summary turns a run's stored draws into its answer and its verdict.
// Every result is a function of the draws alone: neither the number of cores
// nor their timing can change it.
package summary

import mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"

// Draws is what the store offers: stored draws numbered from 0, burn-in first.
type Draws interface {
	// Read returns [column][chain][draw] for the draws from, from+stride, ...
	// below to. It is safe for concurrent use, and adjacent columns are cheap
	// to read together. The result is never modified.
	Read(columns []int, from, to, stride int) ([][][]float64, error)
}

// A Run is the draws so far and what is asked of them.
type Run struct {
	Draws        Draws
	Columns      []*mixwellv1.Column
	Chains, Thin int
	// Groups is the number of starts: chain i shares its own with group i % Groups.
	// None are shared if it is 0 or Chains.
	Groups        int
	Burnin, Total int // stored draws per chain: those of burn-in, and all
	TargetESS     float64
	TargetMCSE    float64                 // asked of every expression, unless it is 0
	Starts        []*mixwellv1.PackStart  // by pack; only Columns is read
	Reports       []*mixwellv1.PackReport // by pack, as of Total
	InitSets      int                     // the sets of initial values that the user gave
	Exprs         []Expr
	Given         *Expr
	Deviance      *Deviance // nil unless it is monitored
	// Covariate returns what a parameter multiplies in the model, or nil. It may be nil.
	Covariate func(parameter string) *Covariate
	// Imported is set for another program's draws. They get the BUGS diagram's own
	// bins, and no advice about our options.
	Imported bool
	Skipped  int64 // iterations before the first stored draw
}

// shared reports whether chains share their starts.
func (r *Run) shared() bool { return 1 < r.Groups && r.Groups < r.Chains }

// starts returns how many starts there are. The first so many chains have one each.
func (r *Run) starts() int { return either(r.shared(), r.Groups, r.Chains) }

// groupOf returns each chain's group. Other programs number a group's chains consecutively.
func (r *Run) groupOf() []int {
	group := make([]int, r.Chains)
	for c := range group {
		group[c] = either(r.Imported, c*r.starts()/r.Chains, c%r.starts())
	}
	return group
}

// Iteration returns the number of a stored draw.
func (r *Run) Iteration(draw int) int64 { return r.Skipped + 1 + int64(draw)*int64(r.thin()) }

// A Covariate is data that a parameter multiplies.
type Covariate struct {
	Name     string // as the model has it
	Mean, SD float64
}

// A Deviance is the column that holds -2 log p(data | parameters).
type Deviance struct {
	Name string
	// PlugIn is the deviance at the given means of the unobserved elements, or
	// NaN if the data depend on a discrete one. It is nil if the model is unknown.
	PlugIn func(means []float64) float64
}

// An Expr is a function of the draws.
type Expr struct {
	Text   string
	Inputs []int // the columns that it reads
	Event  bool  // it is only ever 0 or 1
	// Eval maps [input][chain][draw] to [chain][draw]. It must be safe for
	// concurrent use.
	Eval func(inputs [][][]float64, chains, draws int) [][]float64
}

// A Decision is what a Judge makes of a run at a mark.
type Decision struct {
	Done     bool
	Hopeless bool // more iterations will not help
	// Worst is for showing progress only. Unless Done, it covers just the
	// variables that were tried, and those can depend on timing.
	Worst *mixwellv1.Worst
	// Summary is set by Converged when Done. It equals what Summarise gives
	// without detail, so the work need not be done again.
	Summary *mixwellv1.Summary
}
