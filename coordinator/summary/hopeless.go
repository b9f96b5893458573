package summary

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/mixwell/mixwell/coordinator/diagnostics"
)

// What it takes to give up on a run.
const (
	hopelessColumns = 64
	apartDraws      = 1000
	frozenDraws     = 2000
	apartRhat       = 1.1
	ownESS          = 200 // of a chain by itself
	ownDensityESS   = 100
)

// hopeless reports whether the draws since from show that more will not help. It
// looks at a bounded subsample that the run's length alone picks, so that the
// answer does not depend on which variable happened to fail first.
func (r *Run) hopeless(ctx context.Context, from int) (bool, error) {
	if r.Total-from < apartDraws {
		return false, nil
	}
	over := spanOf(from, r.Total, sampledDraws)
	arrived := sync.OnceValues(func() ([]int, error) { return r.arrivedChains(ctx, over) })
	subjects := append(r.columns((*subject).density),
		spreadOver(r.columns(func(s *subject) bool { return !s.density() }), hopelessColumns, r.Total)...)
	err := r.scan(ctx, subjects, over, func(i int, x [][]float64) error {
		s := subjects[i]
		if s.parameter() && r.Total-from >= frozenDraws && slices.ContainsFunc(x, still) {
			return errFailed
		}
		// The variance ratio needs no sort, and clears nearly every column.
		if _, binding := r.standard(s); !binding || !(diagnostics.MomentsOf(x).Ratio > apartRhat) {
			return nil
		}
		chains, err := arrived()
		if err != nil {
			return err
		}
		var own []float64
		withSample(x, func(sample *diagnostics.Sample) { own = ownSizes(sample, len(x)) })
		chains = slices.DeleteFunc(slices.Clone(chains), func(c int) bool { return !(own[c] >= ownESS) })
		if 2*len(chains) > len(x) && rhatAmong(x, chains) > apartRhat {
			return errFailed
		}
		return nil
	})
	if errors.Is(err, errFailed) {
		return true, nil
	}
	return false, err
}

// arrivedChains returns the chains whose log density has stopped climbing. In
// the others a variable may mix well, about a value that is still to change.
func (r *Run) arrivedChains(ctx context.Context, over span) ([]int, error) {
	own := slices.Repeat([]float64{math.NaN()}, r.Chains)
	err := r.scan(ctx, spreadOver(r.columns((*subject).density), 1, 0), over, func(_ int, x [][]float64) error {
		withSample(x, func(sample *diagnostics.Sample) { own = ownSizes(sample, len(x)) })
		return nil
	})
	var chains []int
	for c, ess := range own {
		if !(ess < ownDensityESS) {
			chains = append(chains, c)
		}
	}
	return chains, err
}

// ownSizes returns each chain's ESS by itself: NaN for one that is constant.
func ownSizes(sample *diagnostics.Sample, chains int) []float64 {
	sizes := make([]float64, chains)
	for c := range sizes {
		sizes[c] = sample.ESSChain(c)
	}
	return sizes
}

func rhatAmong(x [][]float64, chains []int) (rhat float64) {
	some := make([][]float64, len(chains))
	for i, c := range chains {
		some[i] = x[c]
	}
	withSample(some, func(sample *diagnostics.Sample) { rhat = sample.Rhat() })
	return rhat
}

func still(chain []float64) bool {
	return !slices.ContainsFunc(chain, func(v float64) bool { return v != chain[0] })
}
