package coordinator

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/mixwell/mixwell/coordinator/store"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/model"
	"github.com/mixwell/mixwell/shared/rpc"
	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/shared/wire"
)

// Adopt takes dir for this coordinator alone, and makes it if it is not there. Its
// run folders become known by their names, and Serve carries on with those that
// were interrupted. Call it before Serve.
func (c *Coordinator) Adopt(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil { // the models' data are as private as the tokens
		return err
	}
	unlock, err := store.Lock(dir)
	if err != nil {
		return err
	}
	c.unlock, c.create = unlock, store.CreatePrivate // dir may have been there, and open to all
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		id := strings.ToValidUTF8(e.Name(), "?")
		switch info, err := c.Register(id, filepath.Join(dir, e.Name())); {
		case err == nil && info.Stop == mixwellv1.Stop_STOP_INTERRUPTED:
			c.interrupted = append(c.interrupted, id)
		case err != nil && !e.Type().IsRegular():
			c.log.Warn("cannot serve a folder", "error", err)
		}
	}
	return err
}

// Register makes a run's folder known by an id, as a run that has ended.
func (c *Coordinator) Register(id, folder string) (*mixwellv1.RunInfo, error) {
	f, err := store.Open(folder)
	if err != nil {
		return nil, err
	}
	info := f.Info()
	info.Id = id
	if info.Phase != mixwellv1.Phase_PHASE_ENDED {
		info.Phase, info.Stop, info.StopMessage = mixwellv1.Phase_PHASE_ENDED, errInterrupted.stop, errInterrupted.message
	}
	c.remember(folder, info)
	return info, nil
}

func (c *Coordinator) remember(folder string, final *mixwellv1.RunInfo) {
	r := &record{folder: folder, ended: make(chan struct{}), final: final}
	close(r.ended)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.records[final.Id] = r
}

// carryOn resumes the runs that Adopt found interrupted. One that cannot be is
// listed as failed, and its folder is left as it was.
func (c *Coordinator) carryOn(ctx context.Context) {
	for _, id := range c.interrupted {
		old, _, _ := c.find(id)
		if err := c.guard(func() error { _, err := c.reopen(ctx, old, nil); return err }); err != nil {
			c.log.Warn("cannot carry on with a run", "run", id, "error", err)
			info := proto.CloneOf(old.final)
			info.Stop, info.StopMessage = mixwellv1.Stop_STOP_FAILED, "The coordinator could not carry on with the run: "+err.Error()
			c.remember(old.folder, info)
		}
	}
}

func retargets(request *mixwellv1.ResumeRunRequest) bool {
	return request.GetDraws() != 0 || request.GetUntilEss() != 0 || request.GetUntilMcse() != 0
}

// resume answers a user's request.
func (c *Coordinator) resume(ctx context.Context, request *mixwellv1.ResumeRunRequest) (*mixwellv1.RunInfo, error) {
	c.changing.Lock()
	defer c.changing.Unlock()
	old, going, err := c.find(request.GetId())
	switch {
	case err != nil:
		return nil, err
	case going != nil && (retargets(request) || request.GetMaxTime() != nil):
		return nil, status.Errorf(codes.FailedPrecondition, "the run %s is going; cancel it first, which keeps its draws", going.id)
	case going != nil:
		return going.status(), nil
	case old.final.Stop == mixwellv1.Stop_STOP_BAD_INPUT:
		return nil, wire.Errors(old.final.InputErrors)
	case Finished(old.final.Stop) && !retargets(request):
		return old.final, store.Verify(ctx, old.folder)
	}
	return c.reopen(ctx, old, request)
}

// reopen sets a run going from its folder. With no request, all stays as it was.
func (c *Coordinator) reopen(ctx context.Context, old *record, request *mixwellv1.ResumeRunRequest) (*mixwellv1.RunInfo, error) {
	if err := c.room(); err != nil {
		return nil, err
	}
	w, job, err := store.Reopen(old.folder)
	if err != nil {
		return nil, err
	}
	r, err := revive(job, proto.CloneOf(w.Committed()), request)
	if err == nil && request != nil { // before the commit that gives up the stored answer
		r.verified, err = true, w.Draws().Verify(ctx)
	}
	if err != nil {
		w.Close()
		return nil, err
	}
	r.id, r.info.Id, r.store = old.final.Id, old.final.Id, w
	info := proto.CloneOf(r.info)
	// From this commit on, a restart carries on towards the new target.
	if err = w.Commit(proto.CloneOf(info), nil); err == nil {
		err = c.admit(r, old.folder)
	}
	if err != nil {
		w.Close()
		return nil, err
	}
	r.log.Info("run resumed", "draws", info.StoredDraws)
	return info, nil
}

// revive is prepare for a run that has a folder.
func revive(job *mixwellv1.FolderJob, info *mixwellv1.RunInfo, request *mixwellv1.ResumeRunRequest) (*run, error) {
	if job.Version != rpc.Version {
		return nil, fmt.Errorf("mixwell %q made the run, and only it can read the checkpoints; this is %q, which can still summarise and export it", job.Version, rpc.Version)
	}
	m, err := model.Compile(job.Job)
	if err != nil {
		return nil, err
	}
	l, err := layOut(m.Columns, job.Options.Running)
	if err != nil || !slices.EqualFunc(storedOf(l, m.Columns, 1), job.Columns, func(a, b *mixwellv1.Column) bool { return a.Name == b.Name }) {
		return nil, errors.New("another build of mixwell made the run, and stored other columns; resume it with that build")
	}
	if build := rpc.Build(); job.Build != build {
		warn(info, fmt.Sprintf("the build %q began the run and this is %q, so the draws may differ from those of an undisturbed run", job.Build, build))
	}
	mark := info.Mark
	if request != nil {
		if job.Options, err = retarget(job.Options, request); err != nil {
			return nil, err
		}
		info.Options, info.Deadline = job.Options, deadline(job.Options, time.Now())
	}
	if retargets(request) && info.BurninDraws != nil { // the old mark belonged to the old target
		mark = info.StoredDraws
		if kept := mark - info.GetBurninDraws(); request.Draws != 0 && request.Draws < kept {
			return nil, source.Errorf(source.Pos{File: "--draws"}, "the run has %d kept draws a chain already, and resume never drops any", kept).
				Hintf("give the new total, not the number to add")
		}
	}
	info.Phase, info.Stop, info.StopMessage, info.Converged = mixwellv1.Phase_PHASE_STARTING, mixwellv1.Stop_STOP_UNSPECIFIED, "", false
	r, err := newRun(job, m, l, info)
	if err != nil {
		return nil, err
	}
	r.inherited = info.StoredDraws > 0
	r.course.Seek(info.BurninDraws, mark)
	r.mark = r.course.Next()
	info.Mark = r.mark.Draws
	return r, nil
}

func retarget(old *mixwellv1.RunOptions, request *mixwellv1.ResumeRunRequest) (*mixwellv1.RunOptions, error) {
	o := proto.CloneOf(old)
	if o.MaxTime = request.GetMaxTime(); retargets(request) {
		o.Draws, o.UntilEss, o.UntilMcse = request.GetDraws(), request.GetUntilEss(), request.GetUntilMcse()
	} else if o.Draws != 0 {
		o.UntilEss = 0
	}
	return complete(o)
}

// warn adds a warning, unless an earlier life of the run did.
func warn(info *mixwellv1.RunInfo, text string) {
	if !slices.Contains(info.Warnings, text) {
		info.Warnings = append(info.Warnings, text)
	}
}

func (c *Coordinator) delete(id string) error {
	c.changing.Lock()
	defer c.changing.Unlock()
	old, going, err := c.find(id)
	if err != nil {
		return err
	}
	if going != nil {
		return status.Errorf(codes.FailedPrecondition, "the run %s is going; cancel it first", id)
	}
	if _, err := os.Lstat(old.folder); !errors.Is(err, os.ErrNotExist) {
		if err := store.Delete(old.folder); err != nil {
			return err
		}
	}
	c.log.Info("run deleted", "run", id)
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.records, id)
	return nil
}
