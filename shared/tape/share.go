package tape

import (
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/mixwell/mixwell/shared/lanes"
)

// Cores lets machines lend the tiles of their long stages to cores that no
// machine is using. Sums are still added up tile by tile, in order, so sharing
// changes no bit of any result.
type Cores struct {
	total int32
	busy  atomic.Int32
}

// NewCores returns n cores, all idle.
func NewCores(n int) *Cores { return &Cores{total: int32(n)} }

// Occupy counts the caller's own core as busy, until Release.
func (c *Cores) Occupy() { c.busy.Add(1) }

// Release undoes Occupy.
func (c *Cores) Release() { c.busy.Add(-1) }

// borrow takes an idle core, if there is one.
func (c *Cores) borrow() bool {
	busy := c.busy.Load()
	return busy < c.total && c.busy.CompareAndSwap(busy, busy+1)
}

const (
	// worthSharing is the work of a stage from which waking another core pays.
	worthSharing = 60_000
	// claimWork is about how much of a stage a core takes at a time.
	claimWork = 8_000
)

// sharedStage is a stage whose whole tiles any number of cores can take.
type sharedStage struct {
	machine      *Machine
	stage        stage
	tiles, claim int
	next, done   atomic.Int64
	strands      []*strand // the first is the owner's

	code     []instruction // for strands
	partials []partial
	scatters []boundCall // to be made after, in order
}

// partial holds each tile's own part of a sum.
type partial struct {
	sum   operand
	parts []lanes.Row
}

// strand is a stage bound to registers of one core's own.
type strand struct {
	*sharedStage
	calls  []boundCall
	sums   [][]lanes.Row
	active atomic.Bool
	help   func()
}

// prepare makes each sum private to a strand, and puts off each scatter.
func (s *sharedStage) prepare() {
	m := s.machine
	for _, in := range s.stage.code {
		switch {
		case in.custom == nil && (in.op == lanes.ScatterAdd || in.op == lanes.PickAdd):
			in.in = slices.Clone(in.in)
			for k, o := range in.in {
				if o.private {
					in.in[k] = operand{form: column, n: s.stage.n, rows: lanes.NewRows(s.stage.n)}
					s.code = append(s.code, instruction{op: lanes.Copy, dst: in.in[k], in: []operand{o}})
				}
			}
			s.scatters = append(s.scatters, m.bindInstruction(in))
			continue
		case in.custom == nil && in.op == lanes.Sum, in.custom != nil && in.custom.kind != scalarwise:
			s.partials = append(s.partials, partial{in.dst, lanes.NewRows(s.tiles * in.dst.n)})
			in.dst.private = true
		}
		s.code = append(s.code, in)
	}
}

func (s *sharedStage) newStrand() *strand {
	own := *s.machine
	own.private = map[address][]lanes.Row{}
	t := &strand{sharedStage: s}
	for _, in := range s.code {
		t.calls = append(t.calls, own.bindInstruction(in))
	}
	for _, p := range s.partials {
		p.sum.private = true
		t.sums = append(t.sums, own.rowsOf(p.sum))
	}
	cores := s.machine.Cores
	t.help = func() {
		t.work()
		t.active.Store(false)
		cores.Release()
	}
	return t
}

// work takes tiles until none is left. A strand that starts late finds none, or
// joins in a later run of the same stage.
func (t *strand) work() {
	for {
		end := int(t.next.Add(int64(t.claim)))
		first := end - t.claim
		if first >= t.tiles {
			return
		}
		end = min(end, t.tiles)
		for tile := first; tile < end; tile++ {
			runTile(t.calls, tile*tileRows, tileRows)
			for k, sum := range t.sums {
				copy(t.partials[k].parts[tile*len(sum):], sum)
				clear(sum)
			}
		}
		t.done.Add(int64(end - first))
	}
}

// run does the stage's whole tiles and returns how many rows that was, or 0 if no core is idle.
func (s *sharedStage) run() int {
	cores := s.machine.Cores
	if cores == nil || cores.busy.Load() >= cores.total {
		return 0
	}
	if s.strands == nil {
		s.prepare()
		s.strands = []*strand{s.newStrand()}
	}
	s.done.Store(0)
	s.next.Store(0)
	for k := 1; k <= s.stage.work/worthSharing && cores.borrow(); k++ {
		if k == len(s.strands) {
			s.strands = append(s.strands, s.newStrand())
		}
		if helper := s.strands[k]; helper.active.CompareAndSwap(false, true) {
			go helper.help()
		} else {
			cores.Release()
		}
	}
	for s.strands[0].work(); s.done.Load() < int64(s.tiles); {
		runtime.Gosched()
	}
	for _, p := range s.partials {
		sum := s.machine.rowsOf(p.sum)
		for i := range p.parts {
			for lane, x := range &p.parts[i] {
				sum[i%len(sum)][lane] += x
			}
		}
	}
	runTile(s.scatters, 0, s.tiles*tileRows)
	return s.tiles * tileRows
}
