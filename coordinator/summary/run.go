// Package summary turns a run's stored draws into its answer and its verdict.
// Every result is a function of the draws alone: neither the number of cores
// nor their timing can change it.
package summary

import mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"

// Draws is what the store offers: stored draws numbered from 0, burn-in first.
// Draw d is iteration 1 + d*thin.
type Draws interface {
	// Read returns [column][chain][draw] for the draws from, from+stride, ...
	// below to. It is safe for concurrent use, and adjacent columns are cheap
	// to read together. The result is never modified.
	Read(columns []int, from, to, stride int) ([][][]float64, error)
}

// A Run is the draws so far and what is asked of them.
type Run struct {
	Draws         Draws
	Columns       []*mixwellv1.Column
	Chains, Thin  int
	Burnin, Total int // stored draws per chain: those of burn-in, and all
	TargetESS     float64
	Starts        []*mixwellv1.PackStart  // by pack; only Columns is read
	Reports       []*mixwellv1.PackReport // by pack, as of Total
	Exprs         []Expr
	Given         *Expr
	Deviance      *Deviance // nil unless it is monitored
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
