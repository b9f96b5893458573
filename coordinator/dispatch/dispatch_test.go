package dispatch

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// The seed is fixed, unless -rapid.seed gives another.
func init() { _ = flag.Set("rapid.seed", "1") }

// world is what an observer knows from the scheduler's inputs and outputs alone.
type world struct {
	s     Scheduler
	now   time.Time
	cores map[WorkerID]int
	heard map[WorkerID]time.Time
	runs  map[string]*seenRun
	held  map[uint64]Lease
	void  []Lease
	epoch uint64
	added int
}

type seenRun struct {
	at       []int64
	reported []bool
	stop     int64
	halted   bool
}

func (r *seenRun) owes(pack int) bool {
	if r.halted {
		return r.at[pack] != NotStarted && !r.reported[pack]
	}
	return r.at[pack] < r.stop || !r.reported[pack]
}

func pick[K interface{ ~uint64 | ~string }, V any](t *rapid.T, m map[K]V) K {
	if len(m) == 0 {
		t.Skip()
	}
	return rapid.SampledFrom(slices.Sorted(maps.Keys(m))).Draw(t, "key")
}

func (w *world) join(cores int) {
	id := w.s.Join(cores, w.now)
	w.cores[id], w.heard[id] = cores, w.now
}

func (w *world) drop(match func(Lease) bool) (dropped []Lease) {
	for _, epoch := range slices.Sorted(maps.Keys(w.held)) {
		if l := w.held[epoch]; match(l) {
			dropped = append(dropped, l)
			delete(w.held, epoch)
		}
	}
	w.void = append(w.void, dropped...)
	return dropped
}

func (w *world) leave(t *rapid.T, id WorkerID) {
	want := w.drop(func(l Lease) bool { return l.Worker == id })
	if got := w.s.Leave(id); !slices.Equal(got, want) {
		t.Fatalf("lost %v, want %v", got, want)
	}
	delete(w.cores, id)
	delete(w.heard, id)
}

func (w *world) release(t *rapid.T, l Lease, iteration int64) {
	if err := w.s.Release(l.Epoch, iteration, 100, w.now); err != nil {
		t.Fatal(err)
	}
	w.drop(func(m Lease) bool { return m == l })
	w.runs[l.Run].at[l.Pack], w.runs[l.Run].reported[l.Pack] = iteration, iteration == l.Stop
}

func (w *world) holds(run string, pack int) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(w.held)), func(l Lease) bool { return l.Run == run && l.Pack == pack })
}

// check assigns, and then checks everything that must always be true.
func (w *world) check(t *rapid.T) {
	for _, l := range w.s.Assign(w.now) {
		r := w.runs[l.Run]
		stop := r.stop
		if r.halted {
			stop = r.at[l.Pack]
		}
		if l.Epoch <= w.epoch || w.holds(l.Run, l.Pack) || !r.owes(l.Pack) || l.From != r.at[l.Pack] || l.Stop != stop || l.Slice <= 0 {
			t.Fatalf("granted %+v of %+v", l, r)
		}
		w.held[l.Epoch], w.epoch = l, l.Epoch
	}
	free := maps.Clone(w.cores)
	for _, l := range w.held {
		if free[l.Worker]--; free[l.Worker] < 0 {
			t.Fatalf("worker %d holds too many leases", l.Worker)
		}
		if _, ok := w.s.Held(l.Worker, l.Epoch); !ok {
			t.Fatalf("%+v is forgotten", l)
		}
		if _, ok := w.s.Held(l.Worker+1, l.Epoch); ok {
			t.Fatalf("another worker can use %+v", l)
		}
	}
	for _, l := range w.void {
		if _, ok := w.s.Held(l.Worker, l.Epoch); ok || w.s.Release(l.Epoch, l.Stop, 0, w.now) == nil {
			t.Fatalf("%+v is not fenced out", l)
		}
	}
	idle := slices.ContainsFunc(slices.Collect(maps.Values(free)), func(n int) bool { return n > 0 })
	for id, r := range w.runs {
		arrived := true
		for pack := range r.at {
			if idle && r.owes(pack) && !w.holds(id, pack) {
				t.Fatalf("a core is idle while pack %d of %s waits", pack, id)
			}
			arrived = arrived && !r.owes(pack) && !w.holds(id, pack)
		}
		if w.s.Arrived(id) != arrived {
			t.Fatalf("Arrived(%s) = %v for %+v", id, !arrived, r)
		}
	}
}

func TestAnyHistoryIsSafeAndCanFinish(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := &world{cores: map[WorkerID]int{}, heard: map[WorkerID]time.Time{}, runs: map[string]*seenRun{}, held: map[uint64]Lease{}}
		t.Repeat(map[string]func(*rapid.T){
			"":      w.check,
			"join":  func(t *rapid.T) { w.join(rapid.IntRange(1, 3).Draw(t, "cores")) },
			"leave": func(t *rapid.T) { w.leave(t, pick(t, w.cores)) },
			"heartbeat": func(t *rapid.T) {
				id := pick(t, w.cores)
				w.s.Heard(id, w.now)
				w.heard[id] = w.now
			},
			"tick": func(t *rapid.T) {
				w.now = w.now.Add(time.Duration(rapid.IntRange(1, 20).Draw(t, "seconds")) * time.Second)
				silent := w.s.Silent(w.now, 30*time.Second)
				for _, id := range slices.Sorted(maps.Keys(w.heard)) {
					late := w.now.Sub(w.heard[id]) > 30*time.Second
					if late != slices.Contains(silent, id) {
						t.Fatalf("worker %d late: %v, but the silent are %v", id, late, silent)
					}
					if late {
						w.leave(t, id)
					}
				}
			},
			"add": func(t *rapid.T) {
				w.added++
				id, packs := fmt.Sprint(w.added), rapid.IntRange(1, 4).Draw(t, "packs")
				w.s.Add(id, packs)
				w.s.Advance(id, 10)
				w.runs[id] = &seenRun{at: slices.Repeat([]int64{NotStarted}, packs), reported: make([]bool, packs), stop: 10}
			},
			"advance": func(t *rapid.T) {
				id := pick(t, w.runs)
				w.runs[id].stop, w.runs[id].halted = w.runs[id].stop+10, false
				w.s.Advance(id, w.runs[id].stop)
			},
			"halt": func(t *rapid.T) {
				id := pick(t, w.runs)
				w.s.Halt(id)
				w.runs[id].halted = true
			},
			"remove": func(t *rapid.T) {
				id := pick(t, w.runs)
				w.s.Remove(id)
				w.drop(func(l Lease) bool { return l.Run == id })
				delete(w.runs, id)
			},
			"release": func(t *rapid.T) {
				l := w.held[pick(t, w.held)]
				w.release(t, l, rapid.Int64Range(max(l.From, 0), l.Stop).Draw(t, "iteration"))
			},
			"release outside the lease": func(t *rapid.T) {
				l := w.held[pick(t, w.held)]
				if w.s.Release(l.Epoch, l.Stop+1, 0, w.now) == nil || w.s.Release(l.Epoch, max(l.From, 0)-1, 0, w.now) == nil {
					t.Fatalf("%+v was overstepped", l)
				}
			},
		})
		w.join(1)
		for w.check(t); len(w.held) > 0; w.check(t) {
			l := w.held[slices.Min(slices.Collect(maps.Keys(w.held)))]
			w.release(t, l, l.Stop)
		}
		for id := range w.runs {
			if !w.s.Arrived(id) {
				t.Fatalf("run %s never arrives", id)
			}
		}
	})
}

// simulate lets one-core leases run their slices, at an iteration a nanosecond,
// and returns the time that each run had and where each pack got to.
func simulate(t *testing.T, s *Scheduler, now *time.Time, span time.Duration) (map[string]time.Duration, map[int]int64) {
	t.Helper()
	used, at := map[string]time.Duration{}, map[int]int64{}
	for end := now.Add(span); now.Before(end); {
		l := s.Assign(*now)[0]
		*now = now.Add(l.Slice)
		used[l.Run] += l.Slice
		at[l.Pack] = max(l.From, 0) + l.Slice.Nanoseconds()
		if err := s.Release(l.Epoch, at[l.Pack], 0, *now); err != nil {
			t.Fatal(err)
		}
	}
	return used, at
}

func TestALateSmallRunGetsHalfOfTheTime(t *testing.T) {
	var s Scheduler
	var now time.Time
	s.Join(1, now)
	s.Add("large", 50)
	s.Advance("large", 1e15)
	simulate(t, &s, &now, time.Hour)
	s.Add("small", 1)
	s.Advance("small", 1e15)
	used, _ := simulate(t, &s, &now, time.Minute)
	if gap := (used["large"] - used["small"]).Abs(); gap > sharedSlice {
		t.Errorf("the runs had %v", used)
	}
}

func TestPacksOnOneCoreStayLevel(t *testing.T) {
	var s Scheduler
	var now time.Time
	s.Join(1, now)
	s.Add("run", 4)
	s.Advance("run", 1e15)
	_, at := simulate(t, &s, &now, 2*time.Second)
	all := slices.Collect(maps.Values(at))
	if len(all) != 4 || 4*slices.Max(all) > 5*slices.Min(all) {
		t.Errorf("the packs are at %v", at)
	}
}

func TestLargeCheckpointsGetLongSlices(t *testing.T) {
	var s Scheduler
	var now time.Time
	s.Join(1, now)
	s.Add("run", 1)
	s.Advance("run", 100)
	if err := s.Release(s.Assign(now)[0].Epoch, 1, 25e6, now); err != nil {
		t.Fatal(err)
	}
	if got := s.Assign(now)[0].Slice; got != 5*time.Second {
		t.Errorf("slice = %v", got)
	}
}
