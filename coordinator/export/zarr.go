package export

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path"
	"slices"
	"strings"
)

// chunkValues is about how many values one chunk of every array holds together.
const chunkValues = 1 << 22

type object = map[string]any

// Zarr fills a new folder with a Zarr v3 store as ArviZ lays it out: a group
// posterior, and warmup_posterior for any burn-in, with an array (chain, draw, ...)
// for each variable. Coordinates count from 1. It returns the number of draws.
func Zarr(dir string, batches Batches) (int64, error) {
	z := zarrWriter{lengths: map[string]int64{}, nodes: map[string]object{}}
	draws, err := drain(batches, func(header *batch) error { return z.begin(dir, header) }, z.write)
	if z.root == nil {
		return 0, err
	}
	if err == nil {
		err = z.finish()
	}
	return draws, closeFolder(z.root, err)
}

type zarrWriter struct {
	root    *os.Root
	chains  int64
	arrays  []*array
	chunk   int64    // draws of one chain in each
	buffers [][]byte // the chunk being filled, by array
	// What the buffers hold.
	group  string
	chain  int32
	filled int64 // draws so far of that group and chain

	lengths map[string]int64  // draws of a chain, by group
	nodes   map[string]object // metadata, by path
}

func (z *zarrWriter) begin(dir string, header *batch) (err error) {
	z.chains, z.arrays = int64(header.GetChains()), arraysOf(header.GetNames())
	taken, cells := map[string]bool{"chain": true, "draw": true, "zarr.json": true}, 1
	for _, a := range z.arrays {
		// The coordinates are arrays too, and some file systems do not tell x from X.
		for taken[strings.ToLower(a.name)] || len(a.indices) > 0 && taken[strings.ToLower(dimensionName(a, 0))] {
			a.name += "_"
		}
		for d := range a.indices {
			taken[strings.ToLower(dimensionName(a, d))] = true
		}
		taken[strings.ToLower(a.name)], cells = true, cells+a.size
	}
	draws, most := max(header.GetChainDraws(), 1), int64(max(chunkValues/cells, 1))
	pieces := (draws + most - 1) / most
	z.chunk = (draws + pieces - 1) / pieces
	gap := binary.LittleEndian.AppendUint64(nil, math.Float64bits(math.NaN()))
	for _, a := range z.arrays {
		z.buffers = append(z.buffers, slices.Repeat(gap, int(z.chunk)*a.size))
	}
	z.root, err = emptyFolder(dir)
	return err
}

func (z *zarrWriter) write(b *batch, _ int64) error {
	group := "posterior"
	if b.GetBurnin() {
		group = "warmup_posterior"
	}
	if group != z.group || b.GetChain() != z.chain {
		if err := z.flushPart(); err != nil {
			return err
		}
		z.group, z.chain, z.filled = group, b.GetChain(), 0
	}
	for from, count := int64(0), int64(0); from < b.GetDraws(); from += count {
		row := z.filled % z.chunk
		count = min(z.chunk-row, b.GetDraws()-from)
		for k, a := range z.arrays {
			for j, i := range a.columns {
				for d, v := range column(b, i)[from:][:count] {
					binary.LittleEndian.PutUint64(z.buffers[k][8*((int(row)+d)*a.size+a.cells[j]):], math.Float64bits(v))
				}
			}
		}
		if z.filled += count; z.filled%z.chunk == 0 {
			if err := z.flush(); err != nil {
				return err
			}
		}
	}
	z.lengths[group] = z.filled
	return nil
}

// flushPart writes a chunk that is not full. Readers ignore what lies past the array's end.
func (z *zarrWriter) flushPart() error {
	if z.filled%z.chunk == 0 {
		return nil
	}
	return z.flush()
}

func (z *zarrWriter) flush() error {
	for k, a := range z.arrays {
		key := fmt.Sprintf("c.%d.%d%s", z.chain, (z.filled-1)/z.chunk, strings.Repeat(".0", len(a.indices)))
		if err := z.put(path.Join(z.group, a.name), key, z.buffers[k]); err != nil {
			return err
		}
	}
	return nil
}

func (z *zarrWriter) put(dir, name string, content []byte) error {
	if err := z.root.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return z.root.WriteFile(path.Join(dir, name), content, 0o644)
}

// finish writes the metadata, the root's last, so that an export that was cut off does not open.
func (z *zarrWriter) finish() error {
	err := z.flushPart()
	for group, draws := range z.lengths {
		z.nodes[group] = object{"zarr_format": 3, "node_type": "group", "attributes": object{"inference_library": "mixwell"}}
		err = cmp.Or(err, z.coordinate(group, "chain", upTo(z.chains)), z.coordinate(group, "draw", upTo(draws)))
		for _, a := range z.arrays {
			dimensions, shape := []string{"chain", "draw"}, []int64{z.chains, draws}
			for d, indices := range a.indices {
				dimensions, shape = append(dimensions, dimensionName(a, d)), append(shape, int64(len(indices)))
				err = cmp.Or(err, z.coordinate(group, dimensionName(a, d), indices))
			}
			z.nodes[path.Join(group, a.name)] = arrayNode("float64", "NaN", dimensions, shape, append([]int64{1, z.chunk}, shape[2:]...))
		}
	}
	for dir, node := range z.nodes {
		err = cmp.Or(err, z.describe(dir, node))
	}
	if err != nil {
		return err
	}
	return z.describe(".", object{
		"zarr_format": 3, "node_type": "group", "attributes": object{},
		"consolidated_metadata": object{"kind": "inline", "must_understand": false, "metadata": z.nodes},
	})
}

func dimensionName(a *array, d int) string { return fmt.Sprintf("%s_dim_%d", a.name, d) }

func (z *zarrWriter) describe(dir string, node object) error {
	text, err := json.Marshal(node)
	if err != nil {
		return err
	}
	return z.put(dir, "zarr.json", text)
}

func (z *zarrWriter) coordinate(group, name string, values []int64) error {
	shape := []int64{int64(len(values))}
	z.nodes[path.Join(group, name)] = arrayNode("int64", 0, []string{name}, shape, shape)
	content, err := binary.Append(nil, binary.LittleEndian, values)
	return cmp.Or(err, z.put(path.Join(group, name), "c.0", content))
}

func upTo(n int64) []int64 {
	values := make([]int64, n)
	for i := range values {
		values[i] = int64(i + 1)
	}
	return values
}

func arrayNode(kind string, fill any, dimensions []string, shape, chunk []int64) object {
	named := func(name, key string, value any) object {
		return object{"name": name, "configuration": object{key: value}}
	}
	return object{
		"zarr_format": 3, "node_type": "array", "data_type": kind, "fill_value": fill, "shape": shape, "dimension_names": dimensions,
		"chunk_grid": named("regular", "chunk_shape", chunk), "chunk_key_encoding": named("default", "separator", "."),
		"codecs": []object{named("bytes", "endian", "little")}, "attributes": object{},
	}
}
