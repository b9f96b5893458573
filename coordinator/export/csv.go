package export

import (
	"encoding/csv"
	"io"
	"math"
	"runtime"
	"strconv"
	"strings"
	"sync"
)

// CSV writes one row a draw, under the columns .chain, .iteration and .draw. As
// R's posterior package expects, all three count from 1: .iteration counts the
// rows of its chain, and .draw those of the file. With flagBurnin, a column
// .burnin follows them. It returns the number of rows.
func CSV(w io.Writer, batches Batches, flagBurnin bool) (int64, error) {
	parts := make([][]byte, runtime.GOMAXPROCS(0))
	rows := csvRows{flagBurnin: flagBurnin}
	begin := func(header *batch) error { return writeHeader(w, header.GetNames(), flagBurnin) }
	return drain(batches, begin, func(b *batch, before int64) error {
		rows.batch, rows.iteration = b, before
		var wg sync.WaitGroup
		for i, n := 0, int(b.GetDraws()); i < len(parts); i++ {
			wg.Go(func() { parts[i] = rows.format(parts[i][:0], i*n/len(parts), (i+1)*n/len(parts)) })
		}
		wg.Wait()
		rows.draw += b.GetDraws()
		for _, part := range parts {
			if _, err := w.Write(part); err != nil {
				return err
			}
		}
		return nil
	})
}

func writeHeader(w io.Writer, names []string, flagBurnin bool) error {
	header := indexNames(flagBurnin)
	for _, name := range names {
		if strings.IndexAny(name, "=+-@\t\r") == 0 { // a spreadsheet would run it
			name = "'" + name
		}
		header = append(header, name)
	}
	return csv.NewWriter(w).WriteAll([][]string{header})
}

// csvRows is a batch and the rows that came before it.
type csvRows struct {
	batch           *batch
	iteration, draw int64
	flagBurnin      bool
}

// format appends the batch's rows from below to.
func (r *csvRows) format(out []byte, from, to int) []byte {
	values, n := r.batch.GetValues(), int(r.batch.GetDraws())
	// A rejected proposal repeats a value, and its text is cheaper to copy from
	// the row above than to make again.
	above := make([]struct{ from, to int }, len(values)/n)
	for d := from; d < to; d++ {
		out = strconv.AppendInt(out, int64(r.batch.GetChain())+1, 10)
		out = strconv.AppendInt(append(out, ','), r.iteration+int64(d)+1, 10)
		out = strconv.AppendInt(append(out, ','), r.draw+int64(d)+1, 10)
		if r.flagBurnin && r.batch.GetBurnin() {
			out = append(out, ",1"...)
		} else if r.flagBurnin {
			out = append(out, ",0"...)
		}
		for c := range above {
			at, v := len(out), values[c*n+d]
			if d > from && math.Float64bits(v) == math.Float64bits(values[c*n+d-1]) {
				out = append(out, out[above[c].from:above[c].to]...)
			} else {
				out = appendNumber(append(out, ','), v)
			}
			above[c].from, above[c].to = at, len(out)
		}
		out = append(out, '\n')
	}
	return out
}

// appendNumber uses the fewest digits that read back exactly.
func appendNumber(out []byte, v float64) []byte {
	if math.IsInf(v, 1) { // without the plus that strconv gives it
		return append(out, "Inf"...)
	}
	return strconv.AppendFloat(out, v, 'g', -1, 64)
}
