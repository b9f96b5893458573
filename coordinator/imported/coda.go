package imported

// CODA is an index file, each line of which gives a variable and its first and last
// line in the chain files, and a file for each chain with lines "iteration value".

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

type entry struct {
	name        string
	first, last int // from 1
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

func parseEntry(line string) (e entry, ok bool) {
	fields := strings.Fields(line)
	if len(fields) < 3 {
		return e, false
	}
	e.name = strings.Trim(strings.Join(fields[:len(fields)-2], ""), `"`)
	first, firstErr := strconv.Atoi(fields[len(fields)-2])
	last, lastErr := strconv.Atoi(fields[len(fields)-1])
	_, numeric := parseValue(fields[0])
	e.first, e.last = first, last
	return e, firstErr == nil && lastErr == nil && !numeric
}

func parseDraw(line string) (iteration, value float64, ok bool) {
	line = strings.TrimSpace(line)
	gap := strings.IndexFunc(line, unicode.IsSpace)
	if gap < 0 {
		return 0, 0, false
	}
	iteration, err := strconv.ParseFloat(line[:gap], 64)
	value, ok = parseValue(strings.TrimSpace(line[gap:]))
	return iteration, value, ok && err == nil
}

func parseValue(text string) (float64, bool) {
	v, err := strconv.ParseFloat(text, 64)
	if err != nil && (text == "NA" || text == "-nan") {
		return math.NaN(), true
	}
	return v, err == nil
}

func isCODAIndex(top string) bool {
	e, ok := parseEntry(firstLine(top))
	return ok && e.first == 1
}

func isCODAChain(top string) bool {
	_, _, ok := parseDraw(firstLine(top))
	return ok
}

func readCODA(indices, files []file) ([]*chain, error) {
	const all = "give the index and every chain's file, as in CODAindex.txt CODAchain*.txt"
	switch {
	case len(indices) == 0 && len(files) == 0:
		return nil, nil
	case len(indices) == 0:
		return nil, files[0].errorf(0, "this looks like a CODA chain, but there is no index").Hintf("%s; a table needs a header", all)
	case len(files) == 0:
		return nil, indices[0].errorf(0, "this is a CODA index, but there are no chains").Hintf(all)
	}
	entries, err := readIndex(indices[0])
	if err != nil {
		return nil, err
	}
	// Separate runs of one chain each have an index of their own.
	for _, f := range indices[1:] {
		if other, err := readIndex(f); err != nil || !slices.Equal(other, entries) {
			return nil, f.errorf(0, "this CODA index differs from %s", indices[0].name).Hintf("give the files of one run")
		}
	}
	chains := make([]*chain, len(files))
	for i, f := range files {
		if chains[i], err = readChain(f, entries, indices[0].name); err != nil {
			return nil, err
		}
	}
	return chains, nil
}

func readIndex(f file) ([]entry, error) {
	var entries []entry
	number, end := 0, 0
	for line := range strings.Lines(f.text) {
		if number++; strings.Trim(line, " \t\n\x1a") == "" {
			continue
		}
		e, ok := parseEntry(line)
		switch {
		case !ok || e.last < e.first:
			return nil, f.errorf(number, "this line of the CODA index is not a name, a first line and a last line").Hintf("is the file cut off?")
		case e.first != end+1:
			return nil, f.errorf(number, "%q begins at line %d, but the variable before it ends at line %d", e.name, e.first, end)
		case len(entries) > 0 && e.last-end != entries[0].last:
			return nil, f.errorf(number, "%q has %d draws, but %q has %d", e.name, e.last-end, entries[0].name, entries[0].last).
				Hintf("monitor every variable over the same iterations")
		}
		entries, end = append(entries, e), e.last
	}
	return entries, nil
}

func readChain(f file, entries []entry, index string) (*chain, error) {
	var iterations, values []float64
	number, draws, rest := 0, entries[0].last, len(f.text)
	for line := range strings.Lines(f.text) {
		if number, rest = number+1, rest-len(line); strings.Trim(line, " \t\n\x1a") == "" {
			continue
		}
		iteration, value, ok := parseDraw(line)
		switch {
		case !ok && rest == 0 && f.unfinished():
			return nil, f.errorf(number, "the last line is cut off").Hintf(cutHint)
		case !ok:
			return nil, f.errorf(number, "this line of a CODA chain is not an iteration and a number")
		case len(values) < draws:
			iterations = append(iterations, iteration)
		case iteration != iterations[len(values)%draws]:
			return nil, f.errorf(number, "this is iteration %.0f, where %s leads to expect %.0f", iteration, index, iterations[len(values)%draws]).
				Hintf("the chains may be of unequal length, or the variables monitored over different iterations")
		}
		values = append(values, value)
	}
	if want := entries[len(entries)-1].last; len(values) != want {
		return nil, f.errorf(0, "the chain has %d lines, but %s lists %d", len(values), index, want).
			Hintf("one of the two is cut off, or the chains are of unequal length")
	}
	c := &chain{file: f.name}
	for _, e := range entries {
		c.names, c.values = append(c.names, e.name), append(c.values, values[e.first-1:e.last])
	}
	c.number(iterations)
	return c, nil
}
