package coordinator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/protobuf/proto"

	"github.com/mixwell/mixwell/coordinator/marks"
	"github.com/mixwell/mixwell/coordinator/store"
	"github.com/mixwell/mixwell/coordinator/summary"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/model"
	"github.com/mixwell/mixwell/shared/wire"
)

const (
	// commitEvery also keeps the disk busy, so that little is left to sync at the end.
	commitEvery = time.Second
	glanceEvery = time.Second
	// grace is how long a run that is cut short waits for its packs to come back.
	// It waits longer for large checkpoints, whose slices are long too.
	grace, gracePerByte = time.Second, 20 * time.Nanosecond
)

// run is a run that is going.
type run struct {
	*record
	c         *Coordinator
	log       hclog.Logger
	id        string
	job       *mixwellv1.FolderJob
	model     *model.Model
	layout    layout
	questions questions
	store     *store.Writer
	stop      context.CancelCauseFunc
	arrived   chan struct{} // a hint that the packs may all be at the mark
	inherited bool          // it had draws when it was resumed
	verified  bool          // and they have been checked

	// Used by conduct alone.
	course *marks.Course
	judge  summary.Judge
	answer *mixwellv1.Summary

	// Guarded by c.mu.
	info     *mixwellv1.RunInfo
	mark     marks.Mark
	reports  []*mixwellv1.PackReport // each as of its pack's checkpoint, or nil
	watchers int
}

// conduct takes the run from its start to its complete folder.
func (r *run) conduct(ctx context.Context) {
	defer r.stop(nil)
	var chores sync.WaitGroup
	choresCtx, endChores := context.WithCancel(ctx)
	chores.Go(func() { r.every(choresCtx, commitEvery, r.commit) })
	chores.Go(func() { r.every(choresCtx, glanceEvery, func() error { return r.glance(choresCtx) }) })

	end := endingOf(r.c.guard(func() error { return r.sample(ctx) }))
	if end.stop == mixwellv1.Stop_STOP_BAD_INPUT && r.inherited { // which would cost the folder
		end = endingOf(errors.New(wire.Errors(end.faults).Error()))
	}
	r.recall(end)
	if Summarised(end.stop) && r.answer == nil {
		if err := r.c.guard(func() error { return r.summarise(ctx) }); err != nil {
			end = endingOf(cause(ctx, err))
		}
	}
	endChores()
	chores.Wait()
	r.finish(end)
}

// cause prefers the reason why ctx ended to the error that its ending caused.
func cause(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// sample goes from mark to mark, and returns why it stopped.
func (r *run) sample(ctx context.Context) error {
	if end := r.status().Deadline; end != nil {
		var cancel context.CancelCauseFunc
		ctx, cancel = context.WithCancelCause(ctx)
		defer cancel(nil)
		go r.keepTime(ctx, end.AsTime(), cancel)
	}
	// Damage is better found now than by the summary, after all the sampling.
	if !r.verified {
		if err := r.store.Draws().Verify(ctx); err != nil {
			return cause(ctx, err)
		}
	}
	for {
		mark := r.advance()
		if err := r.await(ctx); err != nil {
			return err
		}
		decision, err := r.decide(ctx, mark)
		if err != nil {
			return cause(ctx, err)
		}
		r.log.Debug("mark", "iteration", mark.Iteration, "done", decision.Done, "hopeless", decision.Hopeless)
		if stop := r.course.Pass(decision.Done, decision.Hopeless); stop != mixwellv1.Stop_STOP_UNSPECIFIED {
			r.answer = decision.Summary
			return r.endingAtMark(stop)
		}
		if mark.Question == marks.BurnedIn && mark.Draws == r.course.BurninCeiling && !decision.Done && !decision.Hopeless {
			r.update(func(info *mixwellv1.RunInfo) {
				warn(info, fmt.Sprintf(
					"burn-in ended at its ceiling of %d iterations, before the chains agreed; --burnin or --thin makes it longer", mark.Iteration))
			})
		}
	}
}

// commit takes the packs and the course at one moment, so that a resumed run
// never finds a pack beyond its mark.
func (r *run) commit() error {
	began := time.Now()
	r.c.mu.Lock()
	kept, info := r.store.Snapshot(), r.statusLocked()
	r.c.mu.Unlock()
	err := r.store.CommitAt(kept, info, nil)
	r.c.count.commits.Add(1)
	r.c.count.commitTime.Add(int64(time.Since(began)))
	return err
}

// advance sends the packs on to the next mark.
func (r *run) advance() marks.Mark {
	r.c.mu.Lock()
	defer r.c.mu.Unlock()
	r.mark = r.course.Next()
	if burnin, known := r.course.Burnin(); known {
		r.info.BurninDraws = &burnin
	}
	r.c.schedule.Advance(r.id, r.mark.Iteration)
	r.c.assign()
	return r.mark
}

// await returns when the packs have nothing left to do.
func (r *run) await(ctx context.Context) error {
	for {
		r.c.mu.Lock()
		arrived := r.c.schedule.Arrived(r.id)
		r.c.mu.Unlock()
		if arrived { // as is a run that was aborted, but its ctx has ended
			return context.Cause(ctx)
		}
		select {
		case <-r.arrived:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (r *run) decide(ctx context.Context, mark marks.Mark) (decision summary.Decision, err error) {
	switch mark.Question {
	case marks.Nothing:
		return decision, nil
	case marks.BurnedIn:
		decision, err = r.judge.BurnedIn(ctx, r.evidence().run())
	case marks.Converged:
		decision, err = r.judge.Converged(ctx, r.evidence().run())
		if decision.Done {
			r.holdBack(&decision)
		}
	}
	if err == nil {
		r.update(func(info *mixwellv1.RunInfo) { info.Worst = decision.Worst })
	}
	return decision, err
}

// recall takes the run's packs back from the workers. Those in mid-slice get a
// moment to hand in their draws and to report.
func (r *run) recall(end *ending) {
	c := r.c
	c.mu.Lock()
	wait := len(c.links) > 0 && !c.schedule.Arrived(r.id) &&
		end.stop != mixwellv1.Stop_STOP_FAILED && end.stop != mixwellv1.Stop_STOP_BAD_INPUT
	if wait {
		c.schedule.Halt(r.id)
		c.tell(r.id, &mixwellv1.WorkResponse{Message: &mixwellv1.WorkResponse_YieldRun{YieldRun: &mixwellv1.YieldRun{Run: r.id}}})
		c.assign()
	}
	c.mu.Unlock()
	if wait {
		ctx, cancel := context.WithTimeout(context.Background(), grace+gracePerByte*time.Duration(sizeOf(r.store.Checkpoint(0))))
		defer cancel()
		if r.await(ctx) != nil {
			r.log.Warn("some packs did not come back in time, and stay at their last checkpoints")
		}
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.schedule.Remove(r.id)
	c.tell(r.id, &mixwellv1.WorkResponse{Message: &mixwellv1.WorkResponse_CloseRun{CloseRun: &mixwellv1.CloseRun{Run: r.id}}})
	for _, l := range c.links {
		delete(l.open, r.id)
	}
	r.info.Phase = mixwellv1.Phase_PHASE_SUMMARISING
	c.assign()
}

func (r *run) summarise(ctx context.Context) (err error) {
	r.answer, err = r.evidence().summarise(ctx, false)
	return err
}

// finish completes the folder, or removes it, and only then says that the run
// has ended.
func (r *run) finish(end *ending) {
	info := r.status()
	conclude := func(end *ending, answer *mixwellv1.Summary) {
		info.Phase, info.Stop, info.StopMessage, info.InputErrors = mixwellv1.Phase_PHASE_ENDED, end.stop, end.message, end.faults
		if info.Converged = answer.GetConverged(); answer != nil {
			info.Worst = answer.GetWorst()
		}
	}
	running := r.runningSummaries(info)
	running.addTo(r.answer, r.job.Options.Running)
	conclude(end, r.answer)
	if end.stop == mixwellv1.Stop_STOP_BAD_INPUT {
		r.store.Discard()
	} else {
		r.store.SetRunning(running.file)
		err := r.store.Commit(info, &mixwellv1.FolderResult{Reports: r.evidence().reports, Summary: r.answer})
		if err != nil && end.stop != mixwellv1.Stop_STOP_FAILED {
			conclude(endingOf(err), nil)
		}
		if err != nil {
			info.StoredDraws = r.store.Committed().GetStoredDraws()
		}
		r.store.Close()
	}
	if info.Stop == mixwellv1.Stop_STOP_FAILED {
		r.c.count.failedRuns.Add(1)
	}
	r.log.Info("run ended", "why", info.StopMessage, "converged", info.Converged, "draws", info.StoredDraws)

	r.c.mu.Lock()
	defer r.c.mu.Unlock()
	delete(r.c.runs, r.id)
	r.final = info
	close(r.ended)
}

// every repeats a chore, with that long a rest between, until ctx ends. A chore
// that fails stops the run.
func (r *run) every(ctx context.Context, rest time.Duration, chore func() error) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(rest):
		}
		if err := r.c.guard(chore); err != nil && !errors.Is(err, context.Canceled) {
			r.stop(err)
		}
	}
}

// glance refreshes the worst figures where no mark will do so soon.
func (r *run) glance(ctx context.Context) error {
	r.c.mu.Lock()
	undecided := r.mark.Question == marks.Nothing || r.mark.Question == marks.Converged && r.statusLocked().Phase == mixwellv1.Phase_PHASE_BURN_IN
	wanted := r.watchers > 0 && undecided && r.info.Phase != mixwellv1.Phase_PHASE_SUMMARISING
	r.c.mu.Unlock()
	if !wanted || r.store.Len() == 0 {
		return nil
	}
	worst, err := summary.Glance(ctx, r.evidence().run())
	if err == nil {
		r.update(func(info *mixwellv1.RunInfo) { info.Worst = worst })
	}
	return err
}

func (r *run) update(change func(*mixwellv1.RunInfo)) {
	r.c.mu.Lock()
	defer r.c.mu.Unlock()
	change(r.info)
}

// status returns a copy of how the run stands.
func (r *run) status() *mixwellv1.RunInfo {
	r.c.mu.Lock()
	defer r.c.mu.Unlock()
	return r.statusLocked()
}

func (r *run) statusLocked() *mixwellv1.RunInfo {
	info := proto.CloneOf(r.info)
	info.StoredDraws, info.Mark = r.store.Len(), r.mark.Draws
	switch {
	case info.Phase == mixwellv1.Phase_PHASE_SUMMARISING:
	case len(r.c.links) == 0:
		info.Phase = mixwellv1.Phase_PHASE_WAITING
	case info.StoredDraws == 0:
		info.Phase = mixwellv1.Phase_PHASE_STARTING
	case info.BurninDraws == nil || info.StoredDraws < info.GetBurninDraws():
		info.Phase = mixwellv1.Phase_PHASE_BURN_IN
	default:
		info.Phase = mixwellv1.Phase_PHASE_SAMPLING
	}
	return info
}

// evidence gathers what there is to judge by now.
func (r *run) evidence() *evidence {
	r.c.mu.Lock()
	defer r.c.mu.Unlock()
	e := &evidence{job: r.job, info: r.statusLocked(), draws: r.store.Draws(), starts: r.store.Starts(), questions: r.questions}
	if !slices.Contains(r.reports, nil) {
		e.reports = slices.Clone(r.reports)
	}
	return e
}
