package worker

import (
	"errors"
	"sync/atomic"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/block"
	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/worker/pack"
)

// sampler is a pack's engine with its buffer of draws.
type sampler struct {
	pack    *pack.Pack
	columns int
	rows    []lanes.Row

	stored, running []int32
	moments         []block.Moments // of the running columns
}

// sample steps until the lease's stop or until over is set, but at least once,
// so that even the shortest slice gets somewhere. An iteration can take as little
// as 200 ns, so this loop neither reads the clock nor allocates.
func (s *sampler) sample(l *mixwellv1.Lease, over *atomic.Bool, emit func(first int64, rows []lanes.Row)) {
	iteration, stop, tuneUntil, thin := s.pack.Iteration(), l.GetStop(), l.GetTuneUntil(), l.GetThin()
	first := block.Stored(iteration, thin)
	due, kept := 1+first*thin, first-block.Stored(tuneUntil, thin)
	flush := func() {
		emit(first, s.rows)
		first += int64(len(s.rows) / s.columns)
		s.rows = s.rows[:0]
	}
	for iteration < stop {
		iteration++
		s.pack.Step(iteration <= tuneUntil)
		if iteration == due {
			due, kept = due+thin, kept+1
			if s.record(kept); len(s.rows) == cap(s.rows) {
				flush()
			}
		}
		if over.Load() {
			break
		}
	}
	if len(s.rows) > 0 {
		flush()
	}
}

// record takes the pack's present values as a draw. kept counts the draws since
// burn-in, this one included.
func (s *sampler) record(kept int64) {
	values := s.pack.Record()
	if len(s.running) == 0 {
		s.rows = append(s.rows, values...)
		return
	}
	for _, column := range s.stored {
		s.rows = append(s.rows, values[column])
	}
	if kept > 0 {
		for i, column := range s.running {
			s.moments[i].Add(&values[column], kept)
		}
	}
}

func (s *sampler) saveMoments() []byte {
	b := make([]byte, 0, len(s.moments)*block.MomentsSize)
	for i := range s.moments {
		b = s.moments[i].Append(b)
	}
	return b
}

// restoreMoments clears them if there is no checkpoint.
func (s *sampler) restoreMoments(c *mixwellv1.Checkpoint) error {
	if c == nil {
		clear(s.moments)
		return nil
	}
	if len(c.GetMoments()) != len(s.moments)*block.MomentsSize {
		return errors.New("a checkpoint has the running summaries of other variables")
	}
	for i := range s.moments {
		s.moments[i] = block.MomentsAt(c.GetMoments(), i)
	}
	return nil
}
