package store

import (
	"errors"
	"flag"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/block"
	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/wire"
)

// The seed is fixed, unless -rapid.seed gives another.
func init() { _ = flag.Set("rapid.seed", "1") }

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func value(column, chain, draw int) float64 {
	return float64(column)*1e9 + float64(chain)*1e6 + float64(draw)
}

func newJob(columns, chains int) *mixwellv1.FolderJob {
	return &mixwellv1.FolderJob{
		Options: &mixwellv1.RunOptions{Chains: int32(chains), Thin: 1},
		Columns: slices.Repeat([]*mixwellv1.Column{{Name: "x"}}, columns),
	}
}

func create(t rapid.TB, dir string, columns, chains int) *Writer {
	w, err := Create(dir, newJob(columns, chains), &mixwellv1.RunInfo{Id: "run"})
	must(t, err)
	return w
}

func makeBlock(w *Writer, pack, from, to int) []byte {
	shape := w.packs[pack].shape
	rows := make([]lanes.Row, (to-from)*shape.Columns)
	for i := range rows {
		for lane := range 8 {
			rows[i][lane] = value(i%shape.Columns, 8*pack+lane, from+i/shape.Columns)
		}
	}
	return block.Append(nil, shape, int64(from), rows)
}

// extend gives every pack the draws from below to, and a checkpoint.
func extend(t rapid.TB, w *Writer, from, to int) {
	for pack := range w.packs {
		must(t, w.Append(pack, makeBlock(w, pack, from, to), int64(to)))
		must(t, w.Keep(pack, &mixwellv1.Checkpoint{Iteration: int64(to)}, &mixwellv1.PackStart{}))
	}
}

func finish(t rapid.TB, w *Writer) {
	info := &mixwellv1.RunInfo{Phase: mixwellv1.Phase_PHASE_ENDED, StoredDraws: int64(w.Draws().Len())}
	must(t, w.Commit(info, &mixwellv1.FolderResult{Summary: &mixwellv1.Summary{Converged: true}}))
	w.Close()
}

// readAll reads every file that a reader can, and returns the draws of column 0.
func readAll(dir string) ([][]float64, error) {
	f, err := Open(dir)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	job, err := f.Job()
	if err != nil {
		return nil, err
	}
	_, startsErr := f.Starts()
	_, resultErr := f.Result()
	d, err := f.Draws(job)
	if err := errors.Join(startsErr, resultErr, err); err != nil {
		return nil, err
	}
	all, err := d.Read([]int{0, 1}, 0, d.Len(), 1)
	if err != nil {
		return nil, err
	}
	return all[0], nil
}

func TestAnyWindowOfAnyBlocksReadsBack(t *testing.T) {
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		columns, chains, total := rapid.IntRange(1, 6).Draw(t, "columns"), rapid.IntRange(1, 20).Draw(t, "chains"), rapid.IntRange(1, 60).Draw(t, "total")
		w := create(t, filepath.Join(root, "run"), columns, chains)
		defer w.Discard()
		for pack := range w.packs {
			for at, kept := 0, 0; kept < total; {
				to := at + rapid.IntRange(1, 20).Draw(t, "draws")
				must(t, w.Append(pack, makeBlock(w, pack, at, to), 1000))
				switch at = to; rapid.IntRange(0, 2).Draw(t, "fate") {
				case 0:
					must(t, w.Keep(pack, &mixwellv1.Checkpoint{Iteration: int64(at)}, nil))
					kept = at
				case 1:
					w.Cut(pack)
					at = kept
				default:
					if at > 500 {
						t.Skip()
					}
				}
			}
		}
		wanted := rapid.SliceOfN(rapid.IntRange(0, columns-1), 1, 8).Draw(t, "wanted")
		from := rapid.IntRange(0, total).Draw(t, "from")
		to, stride := rapid.IntRange(from, total).Draw(t, "to"), rapid.IntRange(1, 25).Draw(t, "stride")
		got, err := w.Draws().Read(wanted, from, to, stride)
		must(t, err)
		one := rapid.IntRange(0, chains-1).Draw(t, "chain")
		flat, err := w.Draws().ReadChain(wanted, one, from, to)
		must(t, err)
		var wantFlat []float64
		for i, column := range wanted {
			for chain := range chains {
				var want []float64
				for draw := from; draw < to; draw += stride {
					want = append(want, value(column, chain, draw))
				}
				if len(got[i]) != chains || !slices.Equal(got[i][chain], want) {
					t.Fatalf("column %d, chain %d: got %v, want %v", column, chain, got[i], want)
				}
			}
			for draw := from; draw < to; draw++ {
				wantFlat = append(wantFlat, value(column, one, draw))
			}
		}
		if !slices.Equal(flat, wantFlat) {
			t.Fatalf("chain %d: got %v, want %v", one, flat, wantFlat)
		}
	})
}

func TestAReaderSeesOnlyWhatIsCommitted(t *testing.T) {
	dir := t.TempDir()
	w := create(t, dir, 2, 9)
	expect := func(want int) {
		t.Helper()
		got, err := readAll(dir)
		if err != nil || len(got) != 9 || len(got[8]) != want {
			t.Fatalf("got %v, %v; want %d draws", got, err, want)
		}
	}
	extend(t, w, 0, 3)
	expect(0)
	must(t, w.Append(0, makeBlock(w, 0, 3, 9), 9))
	must(t, w.Commit(&mixwellv1.RunInfo{StoredDraws: 3}, nil))
	expect(3)
	w.Cut(0)
	extend(t, w, 3, 5)
	expect(3)
	finish(t, w)
	expect(5)
	got, _ := filepath.Glob(filepath.Join(dir, "*.checkpoint"))
	if want := []string{filepath.Join(dir, "pack-0-5.checkpoint"), filepath.Join(dir, "pack-1-5.checkpoint")}; !slices.Equal(got, want) {
		t.Errorf("checkpoints %v", got)
	}
}

func TestWrongBlocksAndCheckpointsAreRefused(t *testing.T) {
	w := create(t, t.TempDir(), 2, 9)
	defer w.Close()
	extend(t, w, 0, 3)
	for name, err := range map[string]error{
		"gap":              w.Append(0, makeBlock(w, 0, 4, 5), 9),
		"overlap":          w.Append(0, makeBlock(w, 0, 2, 5), 9),
		"past the stop":    w.Append(0, makeBlock(w, 0, 3, 10), 9),
		"wrong shape":      w.Append(0, makeBlock(w, 1, 3, 5), 9),
		"early checkpoint": w.Keep(0, &mixwellv1.Checkpoint{Iteration: 2}, nil),
		"late checkpoint":  w.Keep(0, &mixwellv1.Checkpoint{Iteration: 4}, nil),
	} {
		if !errors.Is(err, ErrRefused) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestDamageIsNoticedAndNamed(t *testing.T) {
	dir := t.TempDir()
	w := create(t, dir, 2, 1)
	extend(t, w, 0, 2)
	extend(t, w, 2, 3)
	finish(t, w)
	for _, name := range []string{jobFile, stateFile, startsFile, resultFile, drawsFile(0)} {
		path := filepath.Join(dir, name)
		sound, err := os.ReadFile(path)
		must(t, err)
		expect := func(what string, at int) {
			if _, err := readAll(dir); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), name) {
				t.Errorf("%s %s at %d: %v", name, what, at, err)
			}
		}
		f, err := os.OpenFile(path, os.O_WRONLY, 0)
		must(t, err)
		for i := range slices.Backward(sound) {
			_, err := f.WriteAt([]byte{sound[i] ^ 4}, int64(i))
			must(t, err)
			expect("flipped", i)
			_, err = f.WriteAt(sound[i:i+1], int64(i))
			must(t, err)
		}
		for i := range slices.Backward(sound) {
			must(t, f.Truncate(int64(i)))
			expect("cut", i)
		}
		must(t, errors.Join(f.Close(), os.Remove(path)))
		expect("removed", 0)
		must(t, os.WriteFile(path, sound, 0o666))
	}
}

func TestAnotherFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, stateFile), block.Seal([]byte(magic+"\x02\x00\x00\x00"), 0), 0o666))
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "format 2") {
		t.Errorf("Open: %v", err)
	}
}

func TestFoldersAreNeverOverwrittenOrLeftBehind(t *testing.T) {
	root := t.TempDir()
	create(t, filepath.Join(root, "a", "b"), 1, 1).Discard()
	create(t, root, 1, 1).Discard()
	if left, err := os.ReadDir(root); err != nil || len(left) > 0 {
		t.Fatalf("left %v, %v", left, err)
	}
	notes := filepath.Join(root, "notes")
	must(t, os.WriteFile(notes, []byte("mine"), 0o666))
	for _, dir := range []string{root, notes, filepath.Join(notes, "run")} {
		if _, err := Create(dir, newJob(1, 1), nil); wire.InputErrors(err) == nil {
			t.Errorf("Create(%s): %v", dir, err)
		}
	}
	if left, _ := os.ReadDir(root); len(left) != 1 {
		t.Errorf("left %v", left)
	}
}

func TestACopyReadsTheSameAndStaysInItsFolder(t *testing.T) {
	from, to := t.TempDir(), t.TempDir()
	w := create(t, from, 2, 9)
	extend(t, w, 0, 5000) // more than one piece
	finish(t, w)
	f, err := Open(from)
	must(t, err)
	c, err := NewCopy(to)
	must(t, err)
	if c.Append("../job.pb", nil) == nil {
		t.Error("a name led out of the folder")
	}
	must(t, f.Send(c.Append))
	must(t, c.Commit())
	want, _ := readAll(from)
	if got, err := readAll(to); err != nil || !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("the copy differs: %v", err)
	}
}

func TestStartsAsJSON(t *testing.T) {
	path := filepath.Join(t.TempDir(), startsJSONFile)
	must(t, writeStarts(path, []*mixwellv1.PackStart{
		{Chains: []*mixwellv1.Inits{{Arrays: []*mixwellv1.Array{
			{Name: "a", Values: []float64{0.1}},
			{Name: "b", Dims: []int64{2, 3}, Values: []float64{1, 2, math.NaN(), 4, 5, 1e-300}},
		}}}},
		{Chains: []*mixwellv1.Inits{{}}},
	}))
	got, _ := os.ReadFile(path)
	if diff := cmp.Diff("[\n{\"a\": 0.1, \"b\": [[1, 2, null], [4, 5, 1e-300]]},\n{}\n]\n", string(got)); diff != "" {
		t.Error(diff)
	}
}

func BenchmarkRead(b *testing.B) {
	for _, tc := range []struct {
		name                  string
		columns, draws, batch int
	}{{"3 columns", 3, 200_000, 1}, {"20000 columns singly", 20_000, 104, 1}, {"20000 columns by 50", 20_000, 104, 50}} {
		b.Run(tc.name, func(b *testing.B) {
			w := create(b, b.TempDir(), tc.columns, 16)
			defer w.Close()
			for at, n := 0, w.packs[0].shape.Capacity(); at < tc.draws; at += n {
				extend(b, w, at, min(at+n, tc.draws))
			}
			all := make([]int, tc.columns)
			for i := range all {
				all[i] = i
			}
			b.SetBytes(int64(8 * 16 * tc.columns * tc.draws))
			for d := w.Draws(); b.Loop(); {
				for columns := range slices.Chunk(all, tc.batch) {
					_, err := d.Read(columns, 0, tc.draws, 1)
					must(b, err)
				}
			}
		})
	}
}
