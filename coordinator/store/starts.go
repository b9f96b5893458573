package store

import (
	"encoding/json"
	"math"
	"os"
	"strconv"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

func columnsOf(starts []*mixwellv1.PackStart) *mixwellv1.FolderStarts {
	out := &mixwellv1.FolderStarts{}
	for _, s := range starts {
		out.Packs = append(out.Packs, &mixwellv1.PackStart{Columns: s.GetColumns()})
	}
	return out
}

// writeStarts writes a list of objects, one a chain, that --inits can read. Each
// array's values must fill its dimensions.
func writeStarts(path string, starts []*mixwellv1.PackStart) error {
	b, separator := []byte("["), "\n"
	for _, pack := range starts {
		for _, chain := range pack.GetChains() {
			b, separator = append(b, separator+"{"...), ",\n"
			for i, a := range chain.GetArrays() {
				if i > 0 {
					b = append(b, ", "...)
				}
				name, _ := json.Marshal(a.GetName()) // a string cannot fail
				b = appendNested(append(append(b, name...), ": "...), a.GetDims(), a.GetValues())
			}
			b = append(b, '}')
		}
	}
	return os.WriteFile(path, append(b, "\n]\n"...), 0o666)
}

func appendNested(b []byte, dims []int64, values []float64) []byte {
	if len(dims) == 0 {
		if math.IsNaN(values[0]) || math.IsInf(values[0], 0) {
			return append(b, "null"...)
		}
		return strconv.AppendFloat(b, values[0], 'g', -1, 64)
	}
	b = append(b, '[')
	for at, size := 0, len(values)/int(max(dims[0], 1)); at < len(values); at += size {
		if at > 0 {
			b = append(b, ", "...)
		}
		b = appendNested(b, dims[1:], values[at:at+size])
	}
	return append(b, ']')
}
