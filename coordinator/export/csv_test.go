package export

import (
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mixwell/mixwell/coordinator/store"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/block"
	"github.com/mixwell/mixwell/shared/lanes"
)

// folder stores rows[draw*len(columns)+column][chain], of which one draw is burn-in.
func folder(t testing.TB, columns []*mixwellv1.Column, chains int, rows []lanes.Row) *store.Folder {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	dir, shape, draws := t.TempDir(), block.Shape{Columns: len(columns), Chains: chains}, int64(len(rows)/len(columns))
	info := &mixwellv1.RunInfo{StoredDraws: draws, BurninDraws: new(int64(1))}
	w, err := store.Create(dir, &mixwellv1.FolderJob{Columns: columns, Options: &mixwellv1.RunOptions{Chains: int32(chains), Thin: 1}}, info)
	must(err)
	defer w.Close()
	for at, n := 0, shape.Capacity()*len(columns); at < len(rows); at += n {
		must(w.Append(0, block.Append(nil, shape, int64(at/len(columns)), rows[at:min(at+n, len(rows))]), draws))
	}
	must(w.Keep(0, &mixwellv1.Checkpoint{Iteration: draws}, nil))
	must(w.Commit(info, nil))
	f, err := store.Open(dir)
	must(err)
	t.Cleanup(f.Close)
	return f
}

func TestCSV(t *testing.T) {
	f := folder(t, []*mixwellv1.Column{{Name: "b[2,3]", Monitored: true}, {Name: "hidden"}, {Name: "=x", Monitored: true}}, 2, []lanes.Row{
		{7, 8}, {}, {9, 10},
		{0.1, math.Inf(1)}, {}, {math.Nextafter(1, 2), 0},
		{0.1, math.Inf(-1)}, {}, {5e-324, math.Copysign(0, -1)},
		{0.1, math.NaN()}, {}, {-1e300, 0},
	})
	for burnin, want := range map[bool]string{
		false: `.chain,.iteration,.draw,"b[2,3]",'=x
1,1,1,0.1,1.0000000000000002
1,2,2,0.1,5e-324
1,3,3,0.1,-1e+300
2,1,4,Inf,0
2,2,5,-Inf,-0
2,3,6,NaN,0
`, true: `.chain,.iteration,.draw,.burnin,"b[2,3]",'=x
1,1,1,1,7,9
1,2,2,0,0.1,1.0000000000000002
1,3,3,0,0.1,5e-324
1,4,4,0,0.1,-1e+300
2,1,5,1,8,10
2,2,6,0,Inf,0
2,3,7,0,-Inf,-0
2,4,8,0,NaN,0
`} {
		var got strings.Builder
		if _, err := CSV(&got, Read(t.Context(), f, &mixwellv1.ReadDrawsRequest{IncludeBurnin: burnin}), burnin); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got.String()); diff != "" {
			t.Error(diff)
		}
	}
}

func BenchmarkCSV(b *testing.B) {
	rng, rows := rand.New(rand.NewPCG(1, 2)), make([]lanes.Row, 10*20_000)
	for i := range 8 * len(rows) {
		rows[i/8][i%8] = rng.NormFloat64()
	}
	var columns []*mixwellv1.Column
	for range 10 {
		columns = append(columns, &mixwellv1.Column{Name: "x", Monitored: true})
	}
	f := folder(b, columns, 8, rows)
	for b.Loop() {
		if _, err := CSV(io.Discard, Read(b.Context(), f, nil), false); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*8*len(rows)), "ns/value")
}
