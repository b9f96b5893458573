package export

import (
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/mixwell/mixwell/shared/source"
)

// groupValues is about how many values a row group holds in memory until it is written.
const groupValues = 1 << 23

// Parquet writes the table that CSV does, and returns the number of rows.
func Parquet(w io.Writer, batches Batches, flagBurnin bool) (int64, error) {
	p := parquetWriter{index: indexNames(flagBurnin)}
	rows, err := drain(batches, func(header *batch) error { return p.begin(w, header) }, p.write)
	if err != nil || p.out == nil {
		return 0, err
	}
	return rows, p.out.Close()
}

type parquetWriter struct {
	out           *parquet.GenericWriter[any]
	index         []string
	rows, pending int64 // in the file, and in its last group
	values        []parquet.Value
}

// ordered keeps a group's fields in the order given, where parquet.Group would sort them.
type ordered struct {
	parquet.Group
	fields []parquet.Field
}

func (o ordered) Fields() []parquet.Field { return o.fields }

func (p *parquetWriter) begin(w io.Writer, header *batch) error {
	names := slices.Concat(p.index, header.GetNames())
	if len(names) > parquet.MaxColumnIndex {
		return source.Errorf(source.Pos{File: "--format"}, "%d columns are more than the limit of %d for Parquet", len(names), parquet.MaxColumnIndex).
			Hintf("pick some with --variables, or use zarr")
	}
	table := ordered{Group: parquet.Group{}}
	for i, name := range names {
		kind := parquet.DoubleType
		if i < len(p.index) {
			kind = parquet.Int64Type
		}
		table.Group[name] = parquet.Leaf(kind)
		table.fields = append(table.fields, parquet.Group{name: table.Group[name]}.Fields()...)
	}
	// Each column has a page of its own in memory.
	page := min(max(groupValues/len(names), 1<<10), parquet.DefaultPageBufferSize)
	p.out = parquet.NewGenericWriter[any](w, parquet.NewSchema("draws", table), parquet.Compression(&parquet.Snappy),
		parquet.PageBufferSize(page), parquet.ColumnPageBuffers(parquet.NewChunkBufferPool(page)))
	return nil
}

func (p *parquetWriter) write(b *batch, before int64) error {
	columns, burnin := p.out.ColumnWriters(), int64(0)
	if b.GetBurnin() {
		burnin = 1
	}
	for i, writer := range columns {
		if p.values = p.values[:0]; i < len(p.index) {
			for d := range b.GetDraws() {
				index := [...]int64{int64(b.GetChain()) + 1, before + d + 1, p.rows + d + 1, burnin}
				p.values = append(p.values, parquet.Int64Value(index[i]).Level(0, 0, i))
			}
		} else {
			for _, v := range column(b, i-len(p.index)) {
				p.values = append(p.values, parquet.DoubleValue(v).Level(0, 0, i))
			}
		}
		if _, err := writer.WriteRowValues(p.values); err != nil {
			return err
		}
	}
	if p.rows, p.pending = p.rows+b.GetDraws(), p.pending+b.GetDraws(); p.pending*int64(len(columns)) < groupValues {
		return nil
	}
	p.pending = 0
	return p.out.Flush()
}
