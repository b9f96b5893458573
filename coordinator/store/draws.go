package store

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"sort"
	"sync"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/block"
)

// Draws is a fixed view of a run's stored draws, numbered from 0 with burn-in
// first. It is safe for concurrent use, until its Writer or Folder is closed.
type Draws struct{ packs []packFile }

type packFile struct {
	file   *os.File
	shape  block.Shape
	blocks []span
}

// span is a block and its place in its file.
type span struct {
	block.Header
	offset int64
}

func shapeOf(job *mixwellv1.FolderJob, pack int) block.Shape {
	return block.Shape{Columns: len(job.GetColumns()), Chains: block.Live(pack, int(job.GetOptions().GetChains()))}
}

// end returns the number of draws and of bytes in the blocks.
func (p *packFile) end() (draws, bytes int64) {
	if len(p.blocks) == 0 {
		return 0, 0
	}
	last := p.blocks[len(p.blocks)-1]
	return last.End(), last.offset + int64(p.shape.Size(last.Draws))
}

// Len returns how many draws every chain has.
func (d *Draws) Len() int {
	least := int64(math.MaxInt64)
	for i := range d.packs {
		draws, _ := d.packs[i].end()
		least = min(least, draws)
	}
	return int(least)
}

// Read returns [column][chain][draw] for the draws from, from+stride, ... below
// to. Adjacent columns are read together.
func (d *Draws) Read(columns []int, from, to, stride int) ([][][]float64, error) {
	last := len(d.packs) - 1
	return d.read(columns, 0, last*block.Lanes+d.packs[last].shape.Chains, window{from, to, stride})
}

// ReadChain returns [column][draw] of one chain, in one slice.
func (d *Draws) ReadChain(columns []int, chain, from, to int) ([]float64, error) {
	all, err := d.read(columns, chain, chain+1, window{from, to, 1})
	if err != nil || len(all) == 0 {
		return nil, err
	}
	return all[0][0][:len(columns)*(to-from)], nil
}

// window is the draws from, from+stride, ... below to.
type window struct{ from, to, stride int }

// before returns how many of the window's draws come before the given one.
func (w window) before(draw int) int {
	return max(0, min(draw, w.to)-w.from+w.stride-1) / w.stride
}

// read returns the chains from first below last, as consecutive parts of one
// array.
func (d *Draws) read(columns []int, first, last int, w window) ([][][]float64, error) {
	outside := func(c int) bool { return c < 0 || c >= d.packs[0].shape.Columns }
	if w.from < 0 || w.to < w.from || w.to > d.Len() || w.stride < 1 || slices.ContainsFunc(columns, outside) {
		return nil, fmt.Errorf("cannot read draws %d to %d by %d of %d columns from a run of %d draws", w.from, w.to, w.stride, len(columns), d.Len())
	}
	n, chains := w.before(w.to), last-first
	values, series := make([]float64, len(columns)*chains*n), make([][]float64, len(columns)*chains)
	for i := range series {
		series[i] = values[i*n : (i+1)*n]
	}
	out := slices.Collect(slices.Chunk(series, chains))
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	for pack := first / block.Lanes; pack*block.Lanes < last; pack++ {
		r := packRead{packFile: &d.packs[pack], window: w, columns: columns, out: out, shift: pack*block.Lanes - first, buffer: buffer}
		if err := r.all(); err != nil {
			return nil, err
		}
	}
	return out, nil
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// packRead is one pack's share of a read.
type packRead struct {
	*packFile
	window
	columns []int
	out     [][][]float64
	shift   int // from the pack's lanes to the chains of out
	buffer  *[]byte
}

func (r *packRead) all() error {
	const cached = 256 << 10
	skip := sort.Search(len(r.blocks), func(i int) bool { return r.blocks[i].End() > int64(r.from) })
	for _, b := range r.blocks[skip:] {
		if b.First >= int64(r.to) {
			break
		}
		if r.before(int(b.First)) == r.before(int(b.End())) {
			continue
		}
		most := cached / r.shape.ChunkSize(b.Draws)
		for i, n := 0, 0; i < len(r.columns); i += n {
			for n = 1; n < most && i+n < len(r.columns) && r.columns[i+n] == r.columns[i]+n; {
				n++
			}
			if err := r.chunks(b, i, n); err != nil {
				return err
			}
		}
	}
	return nil
}

// chunks reads from b the n adjacent columns that begin at r.columns[i].
func (r *packRead) chunks(b span, i, n int) error {
	size := r.shape.ChunkSize(b.Draws)
	*r.buffer = slices.Grow((*r.buffer)[:0], n*size)[:n*size]
	if err := r.readAt(*r.buffer, b.offset+block.HeaderSize+int64(r.columns[i])*int64(size)); err != nil {
		return err
	}
	lo, hi := r.before(int(b.First)), r.before(int(b.End()))
	skip := r.from + lo*r.stride - int(b.First)
	for k, out := range r.out[i : i+n] {
		chunk, ok := block.Unseal((*r.buffer)[k*size : (k+1)*size])
		if !ok {
			return damaged(r.file.Name(), fmt.Sprintf("column %d of the block at byte %d fails its checksum", r.columns[i+k], b.offset))
		}
		for lane := max(0, -r.shift); lane < min(r.shape.Chains, len(out)-r.shift); lane++ {
			block.Decode(out[lane+r.shift][lo:hi], chunk[8*(lane*b.Draws+skip):], r.stride)
		}
	}
	return nil
}

func (p *packFile) readAt(b []byte, offset int64) error {
	_, err := p.file.ReadAt(b, offset)
	if errors.Is(err, io.EOF) {
		return damaged(p.file.Name(), "the file is cut short")
	}
	return err
}
