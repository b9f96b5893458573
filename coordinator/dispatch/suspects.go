package dispatch

import "slices"

// A pack that kills its worker would be leased to the next, and so on through the
// fleet. But most workers die for other reasons, and take innocent packs with
// them. So a pack that is lost twice in a row becomes a suspect: it is leased to a
// worker that holds nothing else, while the rest of its run waits.
const (
	suspected = 2
	// Convicted is the number of processes that a pack can be lost with in a row.
	Convicted = 4
)

// Blame notes that a lease was lost with a process, and says whether its pack is
// now taken to crash workers. A process counts once, however often it is cut off.
func (s *Scheduler) Blame(lost Lease, process string) (guilty bool) {
	r := s.run(lost.Run)
	if r == nil {
		return false
	}
	p := &r.packs[lost.Pack]
	if !slices.Contains(p.lostWith, process) {
		if p.lostWith = append(p.lostWith, process); len(p.lostWith) == suspected {
			r.suspects++
		}
	}
	return len(p.lostWith) >= Convicted
}

func (r *run) acquit(p *pack) {
	if len(p.lostWith) >= suspected {
		r.suspects--
	}
	p.lostWith = nil
}

// isolate leases one suspect of each run to a worker of its own. It returns the
// worker, if any, that must be left to empty for the next.
func (s *Scheduler) isolate(grant func(*worker, *run, int)) *worker {
	for _, r := range s.runs {
		if r.suspects == 0 || slices.ContainsFunc(r.packs, func(p pack) bool { return p.held && len(p.lostWith) >= suspected }) {
			continue
		}
		index := slices.IndexFunc(r.packs, func(p pack) bool { return len(p.lostWith) >= suspected && r.owes(p) })
		var emptiest *worker
		for _, w := range s.workers {
			if !w.closed() && (emptiest == nil || w.busy < emptiest.busy) {
				emptiest = w
			}
		}
		switch {
		case index < 0:
		case emptiest == nil || emptiest.busy > 0:
			return emptiest
		default:
			grant(emptiest, r, index)
			emptiest.alone = true
		}
	}
	return nil
}

// waitsForSuspect says whether a run's other packs must stay where they are.
func (r *run) waitsForSuspect() bool {
	return r.suspects > 0 && slices.ContainsFunc(r.packs, func(p pack) bool { return len(p.lostWith) >= suspected && r.owes(p) })
}
