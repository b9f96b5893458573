// Package export turns a run's draws into files that other programs read.
package export

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"iter"
	"os"
	"slices"
	"strings"

	"github.com/mixwell/mixwell/coordinator/store"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/source"
)

// Batches is the draws of a run's monitored variables as ReadDraws streams them:
// first a header with their names, then the draws, chain by chain. It ends at an error.
type Batches = iter.Seq2[*batch, error]

type batch = mixwellv1.ReadDrawsResponse

// Read returns the batches of a folder that a request picks. Its id is not used.
func Read(ctx context.Context, f *store.Folder, request *mixwellv1.ReadDrawsRequest) Batches {
	return func(yield func(*batch, error) bool) {
		if err := read(ctx, f, request, func(b *batch) bool { return yield(b, nil) }); err != nil {
			yield(nil, err)
		}
	}
}

func read(ctx context.Context, f *store.Folder, request *mixwellv1.ReadDrawsRequest, yield func(*batch) bool) error {
	job, err := f.Job()
	if err != nil {
		return err
	}
	draws, err := f.Draws(job)
	if err != nil {
		return err
	}
	columns, names, err := choose(job.GetColumns(), request.GetVariables())
	if err != nil {
		return err
	}
	thin, burnin := max(job.GetOptions().GetThin(), 1), burninOf(f.Info())
	first, end, stride := window(request, thin, burnin, f.Info().GetStoredDraws())
	header := &batch{
		Names: names, Chains: job.GetOptions().GetChains(), ChainDraws: (end - first + stride - 1) / stride,
		FirstIteration: 1 + first*thin, IterationStep: stride * thin,
	}
	if !yield(header) {
		return nil
	}
	size := int64(batchDraws(len(columns)))
	for chain := range header.GetChains() {
		for from, count := first, int64(0); from < end; from += count * stride {
			to := min(from+size, end)
			if from < burnin {
				to = min(to, burnin)
			}
			count = (to - from + stride - 1) / stride
			to = from + (count-1)*stride + 1
			values, err := draws.ReadChain(columns, int(chain), int(from), int(to))
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			kept := values[:int64(len(columns))*count]
			for i := int64(0); stride > 1 && i < int64(len(kept)); i++ {
				kept[i] = values[i/count*(to-from)+i%count*stride]
			}
			if !yield(&batch{Chain: chain, Burnin: from < burnin, Draws: count, Values: kept}) {
				return nil
			}
		}
	}
	return nil
}

// window returns the stored draws that a request picks: first, first+stride, ... below end.
func window(request *mixwellv1.ReadDrawsRequest, thin, burnin, stored int64) (first, end, stride int64) {
	if from := request.GetFirstIteration(); from > 1 {
		first = (from-2)/thin + 1
	}
	if !request.GetIncludeBurnin() {
		first = max(first, burnin)
	}
	if end = stored; request.GetLastIteration() > 0 {
		end = min((request.GetLastIteration()-1)/thin+1, stored)
	}
	return min(first, end), end, max(min(request.GetThin(), stored), 1)
}

// choose returns the monitored columns that are named, or belong to an array that is.
func choose(all []*mixwellv1.Column, wanted []string) (columns []int, names []string, err error) {
	found := map[string]bool{}
	wanted = slices.Clone(wanted)
	for i, name := range wanted {
		wanted[i] = strings.Join(strings.Fields(name), "")
		found[wanted[i]] = false
	}
	var arrays []string
	for i, c := range all {
		if !c.GetMonitored() {
			continue
		}
		array, _, _ := strings.Cut(c.GetName(), "[")
		picked := len(wanted) == 0
		for _, name := range []string{array, c.GetName()} {
			if _, ok := found[name]; ok {
				found[name], picked = true, true
			}
		}
		if arrays = append(arrays, array); picked {
			columns, names = append(columns, i), append(names, c.GetName())
		}
	}
	for _, name := range wanted {
		if found[name] {
			continue
		}
		fault := source.Errorf(source.Pos{File: "--variables"}, "the run did not monitor %q", name).Hintf("name a whole array, or one element as in b[2,3]")
		if near := source.Nearest(name, slices.Compact(arrays)); near != "" {
			fault.Hint = "did you mean " + near + "?"
		}
		return nil, nil, source.Errors{fault}
	}
	return columns, names, nil
}

// drain passes the header to begin and the other batches to write, each with the
// number of draws that its chain had before it. It returns the number of draws.
func drain(batches Batches, begin func(header *batch) error, write func(b *batch, before int64) error) (draws int64, err error) {
	var header, last *batch
	var before int64
	for b, err := range batches {
		switch {
		case err != nil:
		case header == nil:
			header, err = b, begin(b)
		case b.GetDraws() < 1 || int64(len(b.GetValues())) != b.GetDraws()*int64(len(header.GetNames())):
			err = errors.New("a batch of draws has the wrong size")
		default:
			if b.GetChain() != last.GetChain() {
				before = 0
			}
			err = write(b, before)
			last, before, draws = b, before+b.GetDraws(), draws+b.GetDraws()
		}
		if err != nil {
			return 0, err
		}
	}
	return draws, nil
}

// column returns the draws of a batch's ith variable.
func column(b *batch, i int) []float64 {
	return b.GetValues()[int64(i)*b.GetDraws():][:b.GetDraws()]
}

// indexNames are the columns that a table has before the variables.
func indexNames(flagBurnin bool) []string {
	if flagBurnin {
		return []string{".chain", ".iteration", ".draw", ".burnin"}
	}
	return []string{".chain", ".iteration", ".draw"}
}

// emptyFolder makes dir, or takes it if it is empty: files of an earlier export
// could pass for part of this one.
func emptyFolder(dir string) (*os.Root, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, source.Errorf(source.Pos{File: "--out"}, "%v", err)
	}
	if entries, err := os.ReadDir(dir); err == nil && len(entries) > 0 {
		return nil, source.Errorf(source.Pos{File: "--out"}, "the folder %q is not empty", dir).Hintf("name a new one, or remove it first")
	}
	return os.OpenRoot(dir)
}

// closeFolder empties the folder again if the export has failed, since a part
// could pass for the whole.
func closeFolder(root *os.Root, failure error) error {
	if failure != nil {
		entries, _ := fs.ReadDir(root.FS(), ".")
		for _, e := range entries {
			// Whatever else has come there since is the user's.
			if name := e.Name(); strings.HasPrefix(name, "CODA") || slices.Contains([]string{"posterior", "warmup_posterior", "zarr.json"}, name) {
				failure = errors.Join(failure, root.RemoveAll(name))
			}
		}
	}
	return cmp.Or(failure, root.Close())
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
