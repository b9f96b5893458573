package export

import (
	"slices"
	"strconv"
	"strings"
)

// An array is the columns that share a name, on the smallest grid that holds them.
type array struct {
	name    string
	indices [][]int64 // those that occur in each dimension, in order
	columns []int
	cells   []int // of the columns, last index fastest
	size    int
}

// arraysOf gathers names such as b[2,3]. The elements of an array that would be
// nearly all gaps, such as a long diagonal, stay scalars.
func arraysOf(names []string) []*array {
	var arrays, out []*array
	byName, subscripts := map[string]*array{}, make([][]int64, len(names))
	for i, full := range names {
		var name string
		name, subscripts[i] = splitName(full)
		a := byName[name]
		if a == nil || len(a.indices) != len(subscripts[i]) {
			a = &array{name: name, indices: make([][]int64, len(subscripts[i]))}
			byName[name], arrays = a, append(arrays, a)
		}
		a.columns = append(a.columns, i)
		for d, index := range subscripts[i] {
			a.indices[d] = append(a.indices[d], index)
		}
	}
	for _, a := range arrays {
		size := 1.0
		for d := range a.indices {
			slices.Sort(a.indices[d])
			a.indices[d] = slices.Compact(a.indices[d])
			size *= float64(len(a.indices[d]))
		}
		if size > max(1e4, 10*float64(len(a.columns))) {
			for _, i := range a.columns {
				out = append(out, &array{name: names[i], columns: []int{i}, cells: []int{0}, size: 1})
			}
			continue
		}
		for _, i := range a.columns {
			cell := 0
			for d, index := range subscripts[i] {
				place, _ := slices.BinarySearch(a.indices[d], index)
				cell = cell*len(a.indices[d]) + place
			}
			a.cells = append(a.cells, cell)
		}
		a.size, out = int(size), append(out, a)
	}
	return out
}

func splitName(full string) (name string, subscripts []int64) {
	name, rest, found := strings.Cut(full, "[")
	if !found {
		return full, nil
	}
	for text := range strings.SplitSeq(strings.TrimSuffix(rest, "]"), ",") {
		index, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return full, nil
		}
		subscripts = append(subscripts, index)
	}
	return name, subscripts
}
