package coordinator

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/mixwell/mixwell/coordinator/marks"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/block"
	"github.com/mixwell/mixwell/shared/model"
	"github.com/mixwell/mixwell/shared/rpc"
	"github.com/mixwell/mixwell/shared/source"
)

// submit checks a run, makes its folder and sets it going.
func (c *Coordinator) submit(ctx context.Context, job *mixwellv1.Job, options *mixwellv1.RunOptions) (*mixwellv1.RunInfo, error) {
	if err := c.room(); err != nil { // before the cost of compiling
		return nil, err
	}
	r, err := prepare(job, options)
	if err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	folder := c.folder(r.id)
	if r.store, err = c.create(folder, r.job, proto.CloneOf(r.info)); err != nil {
		return nil, err
	}
	info := proto.CloneOf(r.info)
	if err := c.admit(r, folder); err != nil {
		r.store.Discard()
		return nil, err
	}
	r.log.Info("run accepted", "model", info.ModelName, "chains", info.Options.Chains, "seed", info.Options.GetSeed())
	return info, nil
}

// prepare does all that can find fault with the input before there is a folder.
func prepare(job *mixwellv1.Job, options *mixwellv1.RunOptions) (*run, error) {
	options, err := complete(options)
	if err != nil {
		return nil, err
	}
	if job == nil {
		return nil, source.Errorf(source.Pos{}, "the request has no job")
	}
	job.Expressions = append(job.Expressions, options.Expressions...)
	if options.Given != "" {
		job.Expressions = append(job.Expressions, options.Given)
	}
	if len(job.Monitors) > 0 {
		job.Monitors = append(job.Monitors, slices.DeleteFunc(slices.Clone(options.Running), func(name string) bool { return slices.Contains(job.Monitors, name) })...)
	}
	if size, most := proto.Size(job), rpc.MaxMessage-1024; size > most {
		return nil, source.Errorf(source.Pos{File: "--data"}, "the model and its data take %d bytes, and the limit is %d", size, most)
	}
	m, err := model.Compile(job)
	if err != nil {
		return nil, relabel(err, options.Given)
	}
	if series := int(options.Chains) * len(m.Columns); series > maxSeries {
		return nil, source.Errorf(source.Pos{File: "--chains"}, "%d chains of %d variables are %d series, and the limit is %d", options.Chains, len(m.Columns), series, maxSeries).
			Hintf("use fewer chains, or keep fewer variables with --monitor")
	}
	l, err := layOut(m.Columns, options.Running)
	if err != nil {
		return nil, err
	}
	options.Groups = groupsOf(options.Chains, len(job.Inits))
	now := time.Now()
	info := &mixwellv1.RunInfo{
		Id:        now.UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:6]),
		ModelName: job.ModelName, Created: timestamppb.New(now), Deadline: deadline(options, now), Options: options,
		Sampler: m.Sampler, Phase: mixwellv1.Phase_PHASE_STARTING, Warnings: slices.Clone(m.Warnings),
	}
	if sets := len(job.Inits); sets > int(options.Chains) {
		warn(info, fmt.Sprintf("only the first %d of the %d sets of initial values are used; --chains %d would use them all", options.Chains, sets, sets))
	}
	return newRun(&mixwellv1.FolderJob{Version: rpc.Version, Build: rpc.Build(), Job: job, Options: options, Columns: storedOf(l, m.Columns, 1)}, m, l, info)
}

func deadline(o *mixwellv1.RunOptions, now time.Time) *timestamppb.Timestamp {
	if o.MaxTime == nil {
		return nil
	}
	return timestamppb.New(now.Add(o.MaxTime.AsDuration()))
}

func newRun(job *mixwellv1.FolderJob, m *model.Model, l layout, info *mixwellv1.RunInfo) (*run, error) {
	r := &run{
		id: info.Id, job: job, model: m, layout: l, info: info,
		course:  marks.New(job.Options, len(job.Columns)),
		arrived: make(chan struct{}, 1),
		reports: make([]*mixwellv1.PackReport, block.Packs(int(job.Options.Chains))),
	}
	var err error
	if l.running == nil {
		r.questions, err = ask(m, job.Options.Expressions, job.Options.Given)
	} else { // the stored columns are not numbered as the model's
		r.questions, err = askAgain(job, job.Options.Expressions, job.Options.Given)
	}
	return r, err
}

// relabel names --given in the faults of its text, which a job lists among its
// expressions.
func relabel(err error, given string) error {
	faults, _ := errors.AsType[source.Errors](err)
	for _, e := range faults {
		if given != "" && e.Pos.File == "--expr" && e.Excerpt == given {
			e.Pos.File = "--given"
		}
	}
	return err
}

// room returns why another run cannot be admitted, if it cannot.
func (c *Coordinator) room() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.roomLocked()
}

func (c *Coordinator) roomLocked() error {
	if c.stopping {
		return errStopping
	}
	if len(c.runs) >= maxRuns {
		return status.Errorf(codes.ResourceExhausted, "the coordinator has %d runs going, which is its limit", maxRuns)
	}
	return nil
}

func (c *Coordinator) admit(r *run, folder string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.roomLocked(); err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(context.Background())
	r.c, r.log, r.stop = c, c.log.With("run", r.id), stop
	r.record = &record{folder: folder, ended: make(chan struct{})}
	c.records[r.id], c.runs[r.id] = r.record, r
	c.schedule.Add(r.id, len(r.reports))
	for pack := range r.reports {
		if at := r.store.Checkpoint(pack); at != nil {
			c.schedule.Place(r.id, pack, at.Iteration, sizeOf(at))
		}
	}
	c.going.Go(func() { r.conduct(ctx) })
	return nil
}
