// Package dispatch decides which worker advances which pack, and for how long.
//
// A Scheduler is a pure state machine: it is told the time and does no I/O. A
// lease is a slice of time on one pack, so packs take turns when they outnumber
// cores, and runs share the cores by the time they have used. After any change
// the caller owes a call to Assign, and must deliver the leases that it returns.
package dispatch

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

const (
	// A pack's slices grow with the time it has had, so that the packs of a run
	// that is cut short have about as many draws as each other.
	shortestSlice = 20 * time.Millisecond
	longestSlice  = time.Second
	// sharedSlice bounds how long a run that stops at many marks waits, at each
	// of them, for another to give up a core.
	sharedSlice = 100 * time.Millisecond
	// slicePerByte keeps the passing of checkpoints to a small share of the time.
	slicePerByte = 200 * time.Nanosecond
	// maxCredit is the most that a run can save up by leaving cores idle.
	maxCredit = 2 * time.Second
)

// NotStarted is the iteration of a pack that has no checkpoint.
const NotStarted = -1

// WorkerID names one connection of one worker.
type WorkerID uint64

// Lease is a worker's right to advance a pack.
type Lease struct {
	Epoch  uint64 // never used again
	Worker WorkerID
	Run    string
	Pack   int
	From   int64 // the iteration of the pack's checkpoint, or NotStarted
	Stop   int64
	Slice  time.Duration
}

// Scheduler holds the runs, the workers and the leases between them. The zero
// value is ready. It is not safe for concurrent use.
type Scheduler struct {
	runs    []*run    // slices, so that every choice is repeatable
	workers []*worker // in the order of their ids
	leases  map[uint64]*lease
	epoch   uint64
	joined  WorkerID
}

type run struct {
	id       string
	packs    []pack
	stop     int64
	halted   bool
	used     time.Duration
	suspects int
}

type pack struct {
	iteration int64
	reported  bool // it has reported as of iteration
	held      bool
	used      time.Duration
	bytes     int      // of its checkpoint
	lostWith  []string // the processes that went with it since its last release
}

type worker struct {
	id          WorkerID
	cores, busy int
	heard       time.Time
	leaving     bool
	alone       bool // it holds a suspect
}

func (w *worker) closed() bool { return w.leaving || w.alone }

type lease struct {
	Lease
	run   *run
	began time.Time
}

// Join adds a worker.
func (s *Scheduler) Join(cores int, now time.Time) WorkerID {
	s.joined++
	s.workers = append(s.workers, &worker{id: s.joined, cores: cores, heard: now})
	return s.joined
}

// Heard notes that a worker is alive, which keeps all its leases alive.
func (s *Scheduler) Heard(id WorkerID, now time.Time) {
	if w := s.worker(id); w != nil {
		w.heard = now
	}
}

// Drain gives a worker no more leases.
func (s *Scheduler) Drain(id WorkerID) {
	if w := s.worker(id); w != nil {
		w.leaving = true
	}
}

// Busy returns how many leases a worker holds.
func (s *Scheduler) Busy(id WorkerID) int {
	if w := s.worker(id); w != nil {
		return w.busy
	}
	return 0
}

// Silent returns the workers not heard for longer than patience. The caller
// should stop listening to each, and then call Leave.
func (s *Scheduler) Silent(now time.Time, patience time.Duration) []WorkerID {
	var ids []WorkerID
	for _, w := range s.workers {
		if now.Sub(w.heard) > patience {
			ids = append(ids, w.id)
		}
	}
	return ids
}

// Leave removes a worker and returns the leases that it loses. The caller must
// cut what was stored under them before it next calls Assign.
func (s *Scheduler) Leave(id WorkerID) []Lease {
	lost := s.revoke(func(l *lease) bool { return l.Worker == id })
	s.workers = slices.DeleteFunc(s.workers, func(w *worker) bool { return w.id == id })
	return lost
}

// Add adds a run. Its packs wait for the first Advance.
func (s *Scheduler) Add(id string, packs int) {
	r := &run{id: id, packs: make([]pack, packs), halted: true}
	for i := range r.packs {
		r.packs[i].iteration = NotStarted
	}
	if len(s.runs) > 0 {
		r.used = slices.MinFunc(s.runs, byUse).used
	}
	s.runs = append(s.runs, r)
}

// Place puts a pack of a run that has just been added at a checkpoint of that
// iteration and size.
func (s *Scheduler) Place(id string, index int, iteration int64, bytes int) {
	s.run(id).packs[index] = pack{iteration: iteration, bytes: bytes}
}

// Advance lets a run's packs go on to the iteration stop, and report there.
func (s *Scheduler) Advance(id string, stop int64) {
	if r := s.run(id); r != nil {
		r.stop, r.halted = stop, false
	}
}

// Halt makes a run's packs stay wherever their leases leave them, and report
// there.
func (s *Scheduler) Halt(id string) {
	if r := s.run(id); r != nil {
		r.halted = true
	}
}

// Arrived says whether a run has nothing left to do until it is advanced.
func (s *Scheduler) Arrived(id string) bool {
	r := s.run(id)
	return r == nil || !slices.ContainsFunc(r.packs, func(p pack) bool { return p.held || r.owes(p) })
}

// Remove forgets a run and voids its leases.
func (s *Scheduler) Remove(id string) {
	s.revoke(func(l *lease) bool { return l.Run == id })
	s.runs = slices.DeleteFunc(s.runs, func(r *run) bool { return r.id == id })
}

// Held returns the lease of that epoch, if the worker still holds it.
func (s *Scheduler) Held(id WorkerID, epoch uint64) (Lease, bool) {
	l := s.leases[epoch]
	if l == nil || l.Worker != id {
		return Lease{}, false
	}
	return l.Lease, true
}

// Release ends a lease with a checkpoint of that iteration and size. A pack
// released at its lease's stop counts as having reported.
func (s *Scheduler) Release(epoch uint64, iteration int64, bytes int, now time.Time) error {
	l := s.leases[epoch]
	if l == nil {
		return fmt.Errorf("there is no lease %d", epoch)
	}
	if from := max(l.From, 0); iteration < from || iteration > l.Stop {
		return fmt.Errorf("a checkpoint is at iteration %d, outside its lease of %d to %d", iteration, from, l.Stop)
	}
	took := now.Sub(l.began)
	p := &l.run.packs[l.Pack]
	p.iteration, p.reported, p.bytes = iteration, iteration == l.Stop, bytes
	l.run.acquit(p)
	p.used += took
	l.run.used += took
	s.end(l)
	for _, r := range s.runs {
		r.used = max(r.used, l.run.used-maxCredit)
	}
	return nil
}

// Assign leases packs to free cores until there are no more of one or the other.
func (s *Scheduler) Assign(now time.Time) []Lease {
	var granted []Lease
	grant := func(w *worker, r *run, index int) { granted = append(granted, s.grant(w, r, index, now)) }
	reserved := s.isolate(grant)
	for {
		var idlest *worker
		most := 0
		for _, w := range s.workers {
			if free := w.cores - w.busy; free > most && !w.closed() && w != reserved {
				idlest, most = w, free
			}
		}
		if idlest == nil {
			return granted
		}
		r, index := s.neediest()
		if r == nil {
			return granted
		}
		grant(idlest, r, index)
	}
}

// neediest returns the waiting pack that is furthest behind, in the run that
// has had the least time.
func (s *Scheduler) neediest() (best *run, index int) {
	for _, r := range s.runs {
		if best != nil && r.used >= best.used || r.waitsForSuspect() {
			continue
		}
		for i := range r.packs {
			if p := &r.packs[i]; !p.held && r.owes(*p) && (best != r || p.iteration < r.packs[index].iteration) {
				best, index = r, i
			}
		}
	}
	return best, index
}

func (s *Scheduler) grant(w *worker, r *run, index int, now time.Time) Lease {
	p := &r.packs[index]
	longest := longestSlice
	if len(s.runs) > 1 {
		longest = sharedSlice
	}
	s.epoch++
	l := &lease{run: r, began: now, Lease: Lease{
		Epoch: s.epoch, Worker: w.id, Run: r.id, Pack: index, From: p.iteration, Stop: max(r.stop, p.iteration),
		Slice: max(min(p.used/4, longest), shortestSlice, time.Duration(p.bytes)*slicePerByte),
	}}
	if len(p.lostWith) > 0 { // so that it is soon cleared
		l.Slice = shortestSlice
	}
	if r.halted {
		l.Stop = p.iteration
	}
	if s.leases == nil {
		s.leases = map[uint64]*lease{}
	}
	s.leases[l.Epoch] = l
	p.held = true
	w.busy++
	r.used += l.Slice // in advance, or one run would take every free core
	return l.Lease
}

// owes says whether p has iterations or a report still to make.
func (r *run) owes(p pack) bool {
	if r.halted {
		return p.iteration != NotStarted && !p.reported
	}
	return p.iteration < r.stop || !p.reported
}

func (s *Scheduler) end(l *lease) {
	delete(s.leases, l.Epoch)
	l.run.packs[l.Pack].held = false
	l.run.used -= l.Slice
	w := s.worker(l.Worker)
	w.busy, w.alone = w.busy-1, false
}

func (s *Scheduler) revoke(match func(*lease) bool) []Lease {
	var lost []Lease
	for _, l := range s.leases {
		if match(l) {
			s.end(l)
			lost = append(lost, l.Lease)
		}
	}
	slices.SortFunc(lost, func(a, b Lease) int { return cmp.Compare(a.Epoch, b.Epoch) })
	return lost
}

func (s *Scheduler) run(id string) *run {
	if i := slices.IndexFunc(s.runs, func(r *run) bool { return r.id == id }); i >= 0 {
		return s.runs[i]
	}
	return nil
}

func (s *Scheduler) worker(id WorkerID) *worker {
	if i, ok := slices.BinarySearchFunc(s.workers, id, func(w *worker, id WorkerID) int { return cmp.Compare(w.id, id) }); ok {
		return s.workers[i]
	}
	return nil
}

func byUse(a, b *run) int { return cmp.Compare(a.used, b.used) }
