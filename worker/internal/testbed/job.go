// Package testbed holds what the tests of the worker's packages share: models
// from text, a joint-distribution test of invariance, and posteriors by quadrature.
package testbed

import (
	"context"
	"encoding/json"
	"math"
	"testing"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/data"
	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/model"
	"github.com/mixwell/mixwell/shared/wire"
	"github.com/mixwell/mixwell/worker/pack"
)

// Job is a model with its data and options.
type Job struct {
	Model    string // the statements, without "model { }"
	Data     string
	Inits    []string
	Monitors []string
	Sampler  string
	Steps    map[string]float64
	NoAdapt  bool
}

// JSON writes values as a data file.
func JSON(values map[string]any) string {
	text, err := json.Marshal(values)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// With returns the job under another sampler.
func (j Job) With(sampler string) Job {
	j.Sampler = sampler
	return j
}

// Compile compiles a job that must be free of faults.
func (j Job) Compile(t testing.TB) *model.Model {
	t.Helper()
	read := func(file, text string) []*mixwellv1.Array {
		if text == "" {
			return nil
		}
		set, err := data.Read(file, []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return wire.Arrays(set)
	}
	job := &mixwellv1.Job{
		ModelName: "model.bug", ModelText: "model {" + j.Model + "\n}", Data: read("data.json", j.Data),
		Monitors: j.Monitors, Sampler: j.Sampler, Steps: j.Steps, NoAdapt: j.NoAdapt,
	}
	for _, text := range j.Inits {
		job.Inits = append(job.Inits, &mixwellv1.Inits{Arrays: read("inits.json", text)})
	}
	m, err := model.Compile(job)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// Plan is a job compiled for packs.
type Plan struct {
	*pack.Plan
	Model *model.Model
}

// Plan compiles the job for the best instruction set.
func (j Job) Plan(t testing.TB) Plan {
	t.Helper()
	return j.PlanFor(t, lanes.Best())
}

// PlanFor compiles the job for an instruction set.
func (j Job) PlanFor(t testing.TB, set *lanes.Set) Plan {
	t.Helper()
	m := j.Compile(t)
	p, err := pack.NewPlan(m, set)
	if err != nil {
		t.Fatal(err)
	}
	return Plan{p, m}
}

// Chains returns those of a pack, with seeds that differ and dispersions that are evenly spread.
func Chains(seed uint64, packIndex int) (chains [lanes.Width]pack.Chain) {
	shift := float64(lanes.Mix(seed+1)>>11) / (1 << 53)
	for lane := range chains {
		index := packIndex*lanes.Width + lane
		_, dispersion := math.Modf(shift + float64(index)*math.Phi)
		chains[lane] = pack.Chain{Index: index, Seed: lanes.Mix(lanes.Mix(seed+1) + uint64(index)), Dispersion: dispersion}
	}
	return chains
}

// Start returns a pack at its starts, which must exist.
func (p Plan) Start(t testing.TB, seed uint64, packIndex int) (*pack.Pack, *mixwellv1.PackStart) {
	t.Helper()
	k := p.New()
	start, err := k.Start(context.Background(), Chains(seed, packIndex))
	if err != nil {
		t.Fatalf("seed %d, pack %d: %v", seed, packIndex, err)
	}
	return k, start
}

// Column returns the place of a variable among the columns.
func (p Plan) Column(t testing.TB, name string) int {
	t.Helper()
	for k, c := range p.Model.Columns {
		if c.GetName() == name {
			return k
		}
	}
	t.Fatalf("there is no column %s", name)
	return -1
}

// Fewer returns n, or a quarter of it where tests are short or slowed by the race detector.
func Fewer(n int) int {
	if testing.Short() || racing {
		return (n + 3) / 4
	}
	return n
}
