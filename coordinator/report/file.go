package report

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/mixwell/mixwell/coordinator/charts"
)

// limits bound a file's size and the time that it takes.
type limits struct {
	fine    int // variables, worst first, that are drawn in full
	drawn   int // those that are drawn at all
	reading int // draws that are read for them, in all
}

const fineBundle, roughBundle = 4, 64

// WriteHTML writes the report as one file that needs nothing else. Its plots are in
// compressed bundles, which the page opens as it needs them.
func (r *Report) WriteHTML(ctx context.Context, w io.Writer) error {
	return r.writeHTML(ctx, w, limits{fine: 100, drawn: 25_000, reading: 1 << 30})
}

func (r *Report) writeHTML(ctx context.Context, w io.Writer, most limits) error {
	o, err := r.Overview(ctx)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	album := r.Album(ctx)
	var bundles []*[]byte
	bundle := func(subjects []*Subject, draw func() ([][]charts.Chart, error)) {
		for i, s := range subjects {
			s.At = []int{len(bundles), i}
		}
		packed := new([]byte)
		bundles = append(bundles, packed)
		group.Go(func() error {
			drawn, err := draw()
			if err != nil {
				return err
			}
			var pictures [][]Picture
			for _, each := range drawn {
				pictures = append(pictures, Pictures(each...))
			}
			*packed, err = pack(pictures)
			return err
		})
	}
	fine, rough := o.choose(album.Asked(), most, r.Run.Chains*r.Run.Total)
	for _, subjects := range slices.Concat(slices.Collect(slices.Chunk(fine, fineBundle)), slices.Collect(slices.Chunk(rough, roughBundle))) {
		bundle(subjects, func() ([][]charts.Chart, error) {
			var names []string
			for _, s := range subjects {
				names = append(names, s.Name)
			}
			return album.Variables(ctx, names, subjects[0].Rough)
		})
	}
	alone := func(c charts.Chart, err error) ([][]charts.Chart, error) { return [][]charts.Chart{{c}}, err }
	for i, s := range o.Pairs {
		bundle([]*Subject{&o.Pairs[i]}, func() ([][]charts.Chart, error) { return alone(album.Pair(ctx, s.Name, s.Second)) })
	}
	for i, s := range o.Arrays {
		bundle([]*Subject{&o.Arrays[i]}, func() ([][]charts.Chart, error) { return alone(album.Array(s.Name)) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	overview, err := pack(o)
	if err != nil {
		return err
	}

	page, out := NewPage(fileScript, "'none'"), bufio.NewWriter(w)
	fmt.Fprint(out, page.Opening)
	block := func(id string, data []byte) {
		fmt.Fprintf(out, "<script type=\"application/gzip\" id=\"%s\">%s</script>\n", id, base64.StdEncoding.EncodeToString(data))
	}
	block("overview", overview)
	for i, packed := range bundles {
		block(fmt.Sprint("bundle-", i), *packed)
	}
	fmt.Fprint(out, page.Closing)
	return out.Flush()
}

// choose returns the variables to draw in full and roughly, each in the model's
// order. What the user asked about is always drawn in full.
func (o *Overview) choose(asked []string, most limits, draws int) (fine, rough []*Subject) {
	rank := make([]int, len(o.Variables))
	for k, i := range o.Worst {
		rank[i] = k
	}
	drawn := min(most.drawn, max(most.reading/max(draws, 1), 4))
	for i := range o.Variables {
		switch s := &o.Variables[i]; {
		case rank[i] < min(most.fine, drawn) || slices.Contains(asked, s.Name):
			fine = append(fine, s)
		case rank[i] < drawn:
			s.Rough, rough = true, append(rough, s)
		}
	}
	return fine, rough
}

// pack returns compressed JSON.
func pack(value any) ([]byte, error) {
	var b bytes.Buffer
	z := gzip.NewWriter(&b)
	encoder := json.NewEncoder(z)
	encoder.SetEscapeHTML(false) // it goes into the page as base64
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	err := z.Close()
	return b.Bytes(), err
}
