package export

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mixwell/mixwell/coordinator/imported"
	"github.com/mixwell/mixwell/coordinator/store"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/lanes"
)

type request = mixwellv1.ReadDrawsRequest

var testNames = []string{"tau.b", "b[1,1]", "b[1,3]", "b[2,1]", "draw", "a[10]", "a[2]"}

// coded spells out where a value belongs, each counted from 1, and needs all its digits.
func coded(variable, chain, iteration int) float64 {
	return float64(1e6*variable+1e5*chain+iteration) / 7
}

// codedRun has 3 chains, whose first draw is burn-in.
func codedRun(t *testing.T, draws int) *store.Folder {
	var columns []*mixwellv1.Column
	for _, name := range testNames {
		columns = append(columns, &mixwellv1.Column{Name: name, Monitored: true})
	}
	rows := make([]lanes.Row, draws*len(columns))
	for i := range rows {
		for chain := range 3 {
			rows[i][chain] = coded(i%len(columns)+1, chain+1, i/len(columns)+1)
		}
	}
	return folder(t, columns, 3, rows)
}

// The run is longer than a batch, so that each format is written in pieces.
func TestSelectionsComeBackExactly(t *testing.T) {
	f := codedRun(t, 20_000)
	for _, tc := range []struct {
		request           *request
		variables         []int
		first, step, size int
	}{
		{&request{Thin: 7}, []int{1, 2, 3, 4, 5, 6, 7}, 2, 7, 2857},
		{&request{Variables: []string{"a", "b[1, 3]"}, IncludeBurnin: true, LastIteration: 5}, []int{3, 6, 7}, 1, 1, 5},
		{&request{Variables: []string{"draw"}, FirstIteration: 19_000, LastIteration: math.MaxInt64, Thin: 500}, []int{5}, 19_000, 500, 3},
	} {
		dir := t.TempDir()
		if _, err := CODA(dir, Read(t.Context(), f, tc.request)); err != nil {
			t.Fatal(err)
		}
		files, _ := filepath.Glob(filepath.Join(dir, "*"))
		r, _, err := imported.Read(files)
		if err != nil || r.Total != tc.size || r.Iteration(0) != int64(tc.first) || r.Thin != tc.step || len(r.Columns) != len(tc.variables) || r.Chains != 3 {
			t.Fatalf("%v: %+v, %v", tc.request, r, err)
		}
		for i, variable := range tc.variables {
			x, _ := r.Draws.Read([]int{i}, 0, r.Total, 1)
			for k, v := range slices.Concat(x[0]...) {
				if want := coded(variable, k/tc.size+1, tc.first+k%tc.size*tc.step); v != want || r.Columns[i].GetName() != testNames[variable-1] {
					t.Fatalf("%v: value %d of %s is %v, want %v", tc.request, k, r.Columns[i].GetName(), v, want)
				}
			}
		}
	}
}

func TestRefusalsLeaveNothingBehind(t *testing.T) {
	f, dir := codedRun(t, 3), filepath.Join(t.TempDir(), "out")
	for _, write := range []func(string, Batches) (int64, error){CODA, Zarr} {
		_, err := write(dir, Read(t.Context(), f, &request{Variables: []string{"tau_b"}}))
		if _, statErr := os.Stat(dir); !strings.Contains(fmt.Sprint(err), "did you mean tau.b") || statErr == nil {
			t.Error(err)
		}
		full := t.TempDir()
		if _, err := write(full, Read(t.Context(), f, nil)); err != nil {
			t.Fatal(err)
		}
		if _, err := write(full, Read(t.Context(), f, nil)); !strings.Contains(fmt.Sprint(err), "not empty") {
			t.Error(err)
		}
	}
}

func TestALongDiagonalStaysScalars(t *testing.T) {
	var names []string
	for i := range 200 {
		names = append(names, fmt.Sprintf("S[%d,%[1]d]", i+1))
	}
	if few, many := arraysOf(names[:3]), arraysOf(names); len(few) != 1 || !slices.Equal(few[0].cells, []int{0, 4, 8}) || len(many) != 200 || many[1].name != "S[2,2]" {
		t.Error(few[0], many[0])
	}
}

// loadedBy exports a run in every format, and runs a script that checks the files.
func loadedBy(t *testing.T, probe []string, script string) {
	if testing.Short() || exec.CommandContext(t.Context(), probe[0], probe[1:]...).Run() != nil {
		t.Skipf("this needs %q to succeed, and no -short", probe)
	}
	f, dir := codedRun(t, 101), t.TempDir()
	all := func(burnin bool) Batches { return Read(t.Context(), f, &request{IncludeBurnin: burnin, Thin: 2}) }
	var csv, parquet bytes.Buffer
	_, csvErr := CSV(&csv, all(false), false)
	_, parquetErr := Parquet(&parquet, all(true), true)
	_, codaErr := CODA(filepath.Join(dir, "coda"), all(false))
	_, zarrErr := Zarr(filepath.Join(dir, "draws.zarr"), all(true))
	if err := cmp.Or(csvErr, parquetErr, codaErr, zarrErr,
		os.WriteFile(filepath.Join(dir, "draws.csv"), csv.Bytes(), 0o600), os.WriteFile(filepath.Join(dir, "draws.parquet"), parquet.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.CommandContext(t.Context(), probe[0], filepath.Join("testdata", script), dir).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestCodaAndPosteriorLoadTheExports(t *testing.T) {
	t.Parallel()
	loadedBy(t, []string{"Rscript", "-e", "invisible(find.package('coda')); invisible(find.package('posterior'))"}, "load.R")
}

func TestArviZLoadsTheExports(t *testing.T) {
	t.Parallel()
	const probe = "import importlib.util as u; assert all(map(u.find_spec, ['arviz', 'zarr', 'pyarrow']))"
	loadedBy(t, []string{cmp.Or(os.Getenv("MIXWELL_TEST_PYTHON"), "python3"), "-c", probe}, "load.py")
}
