// Package imported reads the draws of other samplers: CODA files, CmdStan's CSV,
// and a CSV with a row for each draw. A file's format is told by its content.
package imported

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/mixwell/mixwell/coordinator/summary"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/data"
	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/source"
)

// targetESS is the 5 % rule: an MC error under a twentieth of the sd.
const targetESS = 400

// A chain is what a file says of one.
type chain struct {
	file, label string // the label tells it from the file's other chains
	names       []string
	values      [][]float64 // [variable][draw]
	first, step int64       // number its iterations
	burnin      int         // draws that are flagged as such
	divergent   []float64   // by draw, if the sampler says
}

func (c *chain) String() string {
	if c.label == "" {
		return c.file
	}
	return "chain " + c.label + " of " + c.file
}

type file struct{ name, text string }

func (f file) errorf(line int, format string, args ...any) *source.Error {
	return source.Errorf(source.Pos{File: f.name, Line: line, Col: min(line, 1)}, format, args...)
}

// unfinished reports whether the last line has no end.
func (f file) unfinished() bool {
	return !strings.HasSuffix(strings.TrimRight(f.text, " \t\x1a"), "\n")
}

const cutHint = "wait for the sampler to finish, or copy the file again"

// Read returns the draws in some files, which it holds in memory, and what the
// user should know of them. Bad input is a source.Error or source.Errors.
func Read(paths []string) (r *summary.Run, warnings []string, err error) {
	var chains []*chain
	var indices, codaChains []file
	for _, path := range paths {
		f, err := load(path)
		if err != nil {
			return nil, nil, err
		}
		if f.unfinished() {
			warnings = append(warnings, f.name+" does not end in a line break: check that its last number is not cut off")
		}
		switch top := strings.TrimLeft(f.text, " \t\n"); {
		case isCODAIndex(top):
			indices = append(indices, f)
		case isCODAChain(top):
			codaChains = append(codaChains, f)
		default:
			some, err := readTable(f, func(warning string) { warnings = append(warnings, warning) })
			if err != nil {
				return nil, nil, err
			}
			chains = append(chains, some...)
		}
	}
	some, err := readCODA(indices, codaChains)
	if err != nil {
		return nil, nil, err
	}
	r, err = assemble(append(chains, some...))
	return r, warnings, err
}

func load(path string) (file, error) {
	f := file{name: strings.ToValidUTF8(path, "\uFFFD")}
	raw, err := readAll(path)
	if err != nil {
		if e, ok := errors.AsType[*fs.PathError](err); ok {
			err = e.Err
		}
		return f, f.errorf(0, "cannot read the file: %v", err)
	}
	if f.text, err = data.Text(f.name, raw); err == nil && strings.Contains(f.text, "\x00") {
		err = f.errorf(0, "the file is not text").Hintf("unpack it, or save the draws as CSV")
	}
	f.text = strings.ReplaceAll(strings.ReplaceAll(f.text, "\r\n", "\n"), "\r", "\n")
	return f, err
}

// readAll also bounds a pipe, whose size cannot be asked.
func readAll(path string) ([]byte, error) {
	if stat, err := os.Stat(path); err == nil && stat.Mode().IsRegular() {
		if stat.Size() > data.MaxFileSize {
			return nil, fmt.Errorf("it is over the limit of %d MiB", data.MaxFileSize>>20)
		}
		return os.ReadFile(path)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, data.MaxFileSize+1))
}

func assemble(chains []*chain) (*summary.Run, error) {
	if len(chains) == 0 {
		return nil, source.Errorf(source.Pos{}, "there are no files to read")
	}
	first := chains[0]
	draws := make(memory, len(first.names))
	r := &summary.Run{
		Draws: draws, Chains: len(chains), Total: len(first.values[0]), Thin: int(first.step), Skipped: first.first - 1,
		TargetESS: targetESS, Imported: true,
	}
	place := map[string]int{}
	for i, name := range first.names {
		if _, twice := place[name]; twice {
			return nil, file{name: first.file}.errorf(0, "two variables are called %q", name).Hintf("rename one of them")
		}
		place[name] = i
	}
	for k, c := range chains {
		if err := c.matches(first, place); err != nil {
			return nil, err
		}
		for i, name := range c.names {
			draws[place[name]] = append(draws[place[name]], c.values[i])
		}
		if i := slices.IndexFunc(draws, func(x [][]float64) bool { return len(x) <= k }); i >= 0 {
			return nil, source.Errorf(source.Pos{}, "%v has %q, but %v does not", first, first.names[i], c).Hintf("give the chains of one run")
		}
		r.Burnin = max(r.Burnin, c.burnin)
	}
	if a, b, found := twins(draws); found {
		return nil, source.Errorf(source.Pos{}, "%v and %v have the same draws, so their agreement would prove nothing", chains[a], chains[b]).
			Hintf("give each chain once, and sample each with its own seed")
	}
	for i, name := range first.names {
		r.Columns = append(r.Columns, columnOf(name, draws[i]))
	}
	if _, ok := place["deviance"]; ok {
		r.Deviance = &summary.Deviance{Name: "deviance"}
	}
	r.Reports = reports(chains, r.Burnin)
	return r, nil
}

func (c *chain) matches(first *chain, place map[string]int) error {
	for _, name := range c.names {
		if _, ok := place[name]; !ok {
			return source.Errorf(source.Pos{}, "%v has %q, but %v does not", c, name, first).Hintf("give the chains of one run")
		}
	}
	if len(c.names) > len(first.names) {
		return file{name: c.file}.errorf(0, "two variables have the same name").Hintf("rename one of them")
	}
	if own, want := len(c.values[0]), len(first.values[0]); own != want {
		return source.Errorf(source.Pos{}, "the chains are of unequal length: %v has %d draws, but %v has %d", c, own, first, want).
			Hintf("wait for the sampler to finish, leave the short chain out, or cut all to one length")
	}
	return nil
}

// twins finds two chains that are the same in a variable that moves too often for chance.
func twins(draws memory) (a, b int, found bool) {
	const moves = 8
	for _, x := range draws[:min(len(draws), 10)] {
		seen := map[[moves]float64]int{}
		for b, values := range x {
			distinct := slices.Compact(slices.Sorted(slices.Values(values[:min(len(values), 100)])))
			if len(distinct) < moves {
				continue
			}
			if a, ok := seen[[moves]float64(distinct)]; ok && slices.Equal(x[a], values) {
				return a, b, true
			}
			seen[[moves]float64(distinct)] = b
		}
	}
	return 0, 0, false
}

// columnOf cannot tell a parameter from what derives from one, so it lets any be constant.
func columnOf(name string, x [][]float64) *mixwellv1.Column {
	c := &mixwellv1.Column{Name: name, Monitored: true, Kind: mixwellv1.ColumnKind_COLUMN_KIND_DERIVED}
	if name == stanDensity {
		c.Kind = mixwellv1.ColumnKind_COLUMN_KIND_LOG_DENSITY
	}
	var seen [2]bool
	for _, values := range x {
		for _, v := range values {
			if v != 0 && v != 1 {
				return c
			}
			seen[int(v)] = true
		}
	}
	c.Event = seen[0] && seen[1]
	return c
}

// reports passes on the divergences, as packs would.
func reports(chains []*chain, burnin int) []*mixwellv1.PackReport {
	if !slices.ContainsFunc(chains, func(c *chain) bool { return c.divergent != nil }) {
		return nil
	}
	var packs []*mixwellv1.PackReport
	for pack := range slices.Chunk(chains, lanes.Width) {
		counts := make([]int64, lanes.Width)
		for lane, c := range pack {
			for _, v := range c.divergent[min(burnin, len(c.divergent)):] {
				if v == 1 {
					counts[lane]++
				}
			}
		}
		packs = append(packs, &mixwellv1.PackReport{Divergences: counts})
	}
	return packs
}

// number sets the chain's numbering from its iterations, if they are evenly spaced.
func (c *chain) number(iterations []float64) {
	const largest = 1e12
	c.first, c.step = 1, 1
	if len(iterations) < 2 {
		return
	}
	first, step := iterations[0], iterations[1]-iterations[0]
	for i, v := range iterations {
		if v != first+float64(i)*step || v != math.Trunc(v) || v < 0 || v > largest || step < 1 || step > math.MaxInt32 {
			return
		}
	}
	c.first, c.step = max(int64(first), 1), int64(step) // Python counts from 0
}

// memory is draws by variable, chain and draw.
type memory [][][]float64

func (m memory) Read(columns []int, from, to, stride int) ([][][]float64, error) {
	out := make([][][]float64, len(columns))
	for i, column := range columns {
		for _, values := range m[column] {
			picked := values[from:to]
			if stride > 1 {
				picked = make([]float64, (to-from+stride-1)/stride)
				for k := range picked {
					picked[k] = values[from+k*stride]
				}
			}
			out[i] = append(out[i], picked)
		}
	}
	return out, nil
}
