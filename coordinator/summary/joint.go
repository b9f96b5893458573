package summary

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/mixwell/mixwell/coordinator/diagnostics"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

// These bound the work of comparing every variable with every other.
const (
	pairedColumns, pairedValues = 256, 1 << 21
	jointColumns, jointValues   = 50, 1 << 22
	listedPairs                 = 20
)

// Correlated returns the most correlated pairs of monitored columns, strongest
// first. Of many columns it compares the scalars and the first elements of each
// array, and of many draws an evenly spaced part.
func Correlated(ctx context.Context, r *Run, most int) ([]*mixwellv1.Correlation, error) {
	return r.correlated(ctx, leading(r.columns(func(s *subject) bool { return s.reported }), pairedColumns), most)
}

// leading picks at most limit subjects, as evenly among the arrays as can be.
func leading(subjects []*subject, limit int) []*subject {
	place, seen := map[*subject]int{}, map[string]int{}
	for _, s := range subjects {
		array, _, _ := strings.Cut(s.name, "[")
		place[s] = seen[array]
		seen[array]++
	}
	slices.SortStableFunc(subjects, func(a, b *subject) int { return cmp.Compare(place[a], place[b]) })
	return inOrder(subjects[:min(limit, len(subjects))])
}

func inOrder(subjects []*subject) []*subject {
	slices.SortFunc(subjects, func(a, b *subject) int { return cmp.Compare(a.column, b.column) })
	return subjects
}

// joint reads at most so many values of some columns, from the given draw on.
// It is nil if there is nothing to compare.
func (r *Run) joint(ctx context.Context, subjects []*subject, from, values int) (*diagnostics.Joint, error) {
	over := spanOf(from, r.Total, max(values/max(len(subjects)*r.Chains, 1), 2))
	if len(subjects) < 2 || over.draws() < 2 {
		return nil, nil
	}
	draws, err := r.read(ctx, subjects, over)
	if err != nil {
		return nil, err
	}
	return diagnostics.JointOf(draws), ctx.Err()
}

func (r *Run) correlated(ctx context.Context, subjects []*subject, most int) ([]*mixwellv1.Correlation, error) {
	joint, err := r.joint(ctx, subjects, r.Burnin, pairedValues)
	if joint == nil {
		return nil, err
	}
	var pairs []*mixwellv1.Correlation
	for a, first := range subjects {
		for b := a + 1; b < len(subjects); b++ {
			if value := joint.Correlation(a, b); !math.IsNaN(value) {
				pairs = append(pairs, &mixwellv1.Correlation{First: first.name, Second: subjects[b].name, Value: value})
			}
		}
	}
	slices.SortStableFunc(pairs, func(a, b *mixwellv1.Correlation) int {
		return cmp.Compare(math.Abs(b.GetValue()), math.Abs(a.GetValue()))
	})
	return slices.Clone(pairs[:min(most, len(pairs))]), err
}

// slowest returns at most limit of the columns that satisfy keep and have an ESS.
func (e *examination) slowest(limit int, keep func(*subject) bool) []*subject {
	var subjects []*subject
	ess := map[*subject]float64{}
	for i, s := range e.subjects {
		if s.expr == nil && keep(s) && !math.IsNaN(e.checks[i].bulk) && !e.checks[i].excused {
			subjects, ess[s] = append(subjects, s), e.checks[i].bulk
		}
	}
	slices.SortStableFunc(subjects, func(a, b *subject) int { return cmp.Compare(ess[a], ess[b]) })
	return inOrder(subjects[:min(limit, len(subjects))])
}

// multivariate is nil unless two monitored columns move.
func (e *examination) multivariate(ctx context.Context) (*mixwellv1.Multivariate, error) {
	subjects := e.slowest(jointColumns, func(s *subject) bool { return s.reported })
	joint, err := e.run.joint(ctx, subjects, e.kept.from, jointValues)
	if joint == nil {
		return nil, err
	}
	published, coda, dimensions := joint.MPSRF()
	m := &mixwellv1.Multivariate{Mpsrf: published, MpsrfCoda: coda, MpsrfCodaAutoburnin: math.NaN(), Variables: int32(len(subjects)), Dimensions: int32(dimensions)}
	half := e.kept.from + e.kept.stride*e.run.numbering(e.kept).SecondHalf(e.kept.draws())
	if joint, err = e.run.joint(ctx, subjects, half, jointValues); joint != nil {
		_, m.MpsrfCodaAutoburnin, _ = joint.MPSRF()
	}
	return m, err
}
