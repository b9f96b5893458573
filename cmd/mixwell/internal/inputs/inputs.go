// Package inputs turns the files and options that a user names into a job.
package inputs

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/data"
	"github.com/mixwell/mixwell/shared/rpc"
	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/shared/wire"
)

// Spec is a job as it is typed.
type Spec struct {
	Model       string
	Data, Inits []string // files
	Sets        []string // NAME=VALUE
	Monitors    []string // each a list with commas
	Sampler     string
	Steps       []string // NAME=D
	NoAdapt     bool
}

// Job reads the files. Its error is a source.Errors with the faults of them all.
func (s *Spec) Job() (*mixwellv1.Job, error) {
	var faults source.Errors
	note := func(err error) {
		if list := wire.InputErrors(err); list != nil {
			faults = append(faults, wire.Errors(list)...)
		} else if err != nil {
			faults = append(faults, source.Errorf(source.Pos{}, "%v", err))
		}
	}
	job := &mixwellv1.Job{ModelName: Text(s.Model), Sampler: Text(s.Sampler), NoAdapt: s.NoAdapt}
	var err error
	job.ModelText, err = read(s.Model, data.Text)
	note(err)

	var sets []data.Set
	for _, path := range s.Data {
		set, err := read(path, data.Read)
		sets = append(sets, set)
		note(err)
	}
	for _, arg := range s.Sets {
		a, err := data.ParseScalar(Text(arg))
		if note(err); err == nil {
			sets = append(sets, data.Set{a})
		}
	}
	merged, err := data.Merge(sets...)
	job.Data = wire.Arrays(merged)
	note(err)

	for _, path := range s.Inits {
		sets, err := read(path, data.ReadInits)
		for _, set := range sets {
			job.Inits = append(job.Inits, &mixwellv1.Inits{Arrays: wire.Arrays(set)})
		}
		note(err)
	}
	for _, list := range s.Monitors {
		names := Split(Text(list))
		if job.Monitors = append(job.Monitors, names...); len(names) == 0 {
			note(source.Errorf(source.Pos{File: "--monitor"}, "no variable is named"))
		}
	}
	job.Steps, err = steps(s.Steps)
	if note(err); len(faults) > 0 {
		return nil, faults
	}
	return job, nil
}

// Text makes an argument fit to send: a message can hold only valid UTF-8.
func Text(arg string) string { return strings.ToValidUTF8(arg, "\uFFFD") }

// Texts is Text for a list.
func Texts(args []string) []string {
	out := slices.Clone(args)
	for i, arg := range out {
		out[i] = Text(arg)
	}
	return out
}

func read[T any](path string, parse func(file string, raw []byte) (T, error)) (T, error) {
	raw, err := readFile(path)
	if err != nil {
		if e, ok := errors.AsType[*fs.PathError](err); ok {
			err = e.Err
		}
		var none T
		return none, source.Errorf(source.Pos{File: Text(path)}, "cannot read the file: %v", err)
	}
	return parse(Text(path), raw)
}

var errTooLarge = errors.New("it is over the limit of 1 GiB")

// readFile also bounds a pipe, whose size cannot be asked.
func readFile(path string) ([]byte, error) {
	if stat, err := os.Stat(path); err == nil && stat.Mode().IsRegular() {
		if stat.Size() > rpc.MaxMessage {
			return nil, errTooLarge
		}
		return os.ReadFile(path)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	raw, err := io.ReadAll(io.LimitReader(f, rpc.MaxMessage+1))
	if len(raw) > rpc.MaxMessage {
		return nil, errTooLarge
	}
	return raw, err
}

// Split cuts a list at the commas outside brackets, and drops empty items.
func Split(list string) []string {
	var items []string
	depth, from := 0, 0
	cut := func(to int) {
		if item := strings.TrimSpace(list[from:to]); item != "" {
			items = append(items, item)
		}
		from = to + 1
	}
	for i, r := range list {
		switch {
		case r == '[' || r == '(':
			depth++
		case r == ']' || r == ')':
			depth--
		case r == ',' && depth == 0:
			cut(i)
		}
	}
	cut(len(list))
	return items
}

func steps(args []string) (map[string]float64, error) {
	out, where := map[string]float64{}, source.Pos{File: "--step"}
	for _, arg := range args {
		for _, item := range Split(Text(arg)) {
			name, text, _ := strings.Cut(item, "=")
			name = strings.Join(strings.Fields(name), "")
			step, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
			if name == "" || err != nil || !(step > 0) || math.IsInf(step, 0) {
				return nil, source.Errorf(where, "%q is not NAME=D with D above zero", arg).Hintf("write it as --step beta=0.5")
			}
			if old, ok := out[name]; ok && old != step {
				return nil, source.Errorf(where, "%s is given two steps, %g and %g", name, old, step)
			}
			out[name] = step
		}
	}
	return out, nil
}
