package dispatch

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// Every pack of one run kills the worker that holds it. Dead workers are replaced,
// and leases end in any order.
func TestAPoisonousRunIsConvictedAndTheOthersFinish(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var s Scheduler
		var now time.Time
		workers, cores := rapid.IntRange(1, 6).Draw(t, "workers"), rapid.IntRange(1, 4).Draw(t, "cores")
		for range workers {
			s.Join(cores, now)
		}
		for _, id := range rapid.Permutation([]string{"a", "b", "poison"}).Draw(t, "order") {
			s.Add(id, rapid.IntRange(1, 9).Draw(t, "packs"))
			s.Advance(id, 3)
		}
		var convicted []string
		held := s.Assign(now)
		for steps := 0; len(held) > 0; held = append(held, s.Assign(now)...) {
			if steps++; steps > 1000 {
				t.Fatal("the runs never end")
			}
			l := rapid.SampledFrom(held).Draw(t, "lease")
			if l.Run == "poison" {
				for _, lost := range s.Leave(l.Worker) {
					if s.Blame(lost, fmt.Sprint(l.Worker)) {
						convicted = append(convicted, lost.Run)
						s.Remove(lost.Run)
					}
				}
				s.Join(cores, now)
			} else if err := s.Release(l.Epoch, max(l.From, 0)+1, 0, now); err != nil {
				t.Fatal(err)
			}
			held = slices.DeleteFunc(held, func(l Lease) bool { _, ok := s.Held(l.Worker, l.Epoch); return !ok })
		}
		if !slices.Equal(convicted, []string{"poison"}) || !s.Arrived("a") || !s.Arrived("b") {
			t.Fatalf("convicted %v; a and b have arrived: %v, %v", convicted, s.Arrived("a"), s.Arrived("b"))
		}
	})
}

func TestOneProcessCutOffAgainAndAgainConvictsNothing(t *testing.T) {
	var s Scheduler
	var now time.Time
	s.Add("run", 1)
	s.Advance("run", 1)
	for range 3 * Convicted {
		id := s.Join(1, now)
		s.Assign(now)
		if s.Blame(s.Leave(id)[0], "the same") {
			t.Fatal("convicted")
		}
	}
}

func TestAPlacedPackGoesOnAndADrainedWorkerGetsNothing(t *testing.T) {
	var s Scheduler
	var now time.Time
	s.Drain(s.Join(8, now))
	staying := s.Join(1, now)
	s.Add("run", 2)
	s.Place("run", 0, 9, 0)
	s.Place("run", 1, 4, 0)
	s.Advance("run", 9)
	if got := s.Assign(now); len(got) != 1 || got[0].Worker != staying || got[0].Pack != 1 || got[0].From != 4 {
		t.Errorf("granted %+v", got)
	}
}
