// Package export turns a run's draws into files that other programs read.
package export

import (
	"cmp"
	"context"
	"iter"

	"github.com/mixwell/mixwell/coordinator/store"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

// Batches is the draws of a run's monitored variables as ReadDraws streams them:
// first their names, then the draws, chain by chain. It ends at an error.
type Batches = iter.Seq2[*mixwellv1.ReadDrawsResponse, error]

// Read returns the batches of a folder.
func Read(ctx context.Context, f *store.Folder, includeBurnin bool) Batches {
	return func(yield func(*mixwellv1.ReadDrawsResponse, error) bool) {
		if err := read(ctx, f, includeBurnin, func(b *mixwellv1.ReadDrawsResponse) bool { return yield(b, nil) }); err != nil {
			yield(nil, err)
		}
	}
}

func read(ctx context.Context, f *store.Folder, includeBurnin bool, yield func(*mixwellv1.ReadDrawsResponse) bool) error {
	job, err := f.Job()
	if err != nil {
		return err
	}
	draws, err := f.Draws(job)
	if err != nil {
		return err
	}
	var columns []int
	var names []string
	for i, c := range job.GetColumns() {
		if c.GetMonitored() {
			columns, names = append(columns, i), append(names, c.GetName())
		}
	}
	if !yield(&mixwellv1.ReadDrawsResponse{Names: names}) {
		return nil
	}
	total, burnin := int(f.Info().GetStoredDraws()), int(burninOf(f.Info()))
	first, size := burnin, batchDraws(len(columns))
	if includeBurnin {
		first = 0
	}
	for chain := range int(job.GetOptions().GetChains()) {
		for from, to := first, 0; from < total; from = to {
			if to = min(from+size, total); from < burnin {
				to = min(to, burnin)
			}
			values, err := draws.ReadChain(columns, chain, from, to)
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			if !yield(&mixwellv1.ReadDrawsResponse{Chain: int32(chain), Burnin: from < burnin, Draws: int64(to - from), Values: values}) {
				return nil
			}
		}
	}
	return nil
}

// burninOf returns how many of a run's stored draws are burn-in: all of them, if
// it got no further.
func burninOf(info *mixwellv1.RunInfo) int64 {
	if info.BurninDraws == nil {
		return info.GetStoredDraws()
	}
	return min(info.GetBurninDraws(), info.GetStoredDraws())
}

// batchDraws makes a batch span several blocks, so that few are read twice.
func batchDraws(columns int) int {
	const usual, largest, leastDraws = 1 << 17, 1 << 22, 256
	columns = max(columns, 1)
	return max(usual/columns, min(leastDraws, largest/columns), 1)
}
