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
	"github.com/mixwell/mixwell/coordinator/store"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/block"
	"github.com/mixwell/mixwell/shared/model"
	"github.com/mixwell/mixwell/shared/rpc"
	"github.com/mixwell/mixwell/shared/source"
)

// submit checks a run, makes its folder and sets it going.
func (c *Coordinator) submit(ctx context.Context, job *mixwellv1.Job, options *mixwellv1.RunOptions) (*mixwellv1.RunInfo, error) {
	r, err := prepare(job, options)
	if err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	r.c, r.log = c, c.log.With("run", r.id)
	r.record = &record{folder: c.folder(r.id), ended: make(chan struct{})}
	if r.store, err = store.Create(r.folder, r.job, r.info); err != nil {
		return nil, err
	}
	info := proto.CloneOf(r.info)
	if err := c.admit(r); err != nil {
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
	if size, most := proto.Size(job), rpc.MaxMessage-1024; size > most {
		return nil, source.Errorf(source.Pos{File: "--data"}, "the model and its data take %d bytes, and the limit is %d", size, most)
	}
	m, err := model.Compile(job)
	if err != nil {
		return nil, relabel(err, options.Given)
	}
	now := time.Now()
	r := &run{
		id:      now.UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:6]),
		job:     &mixwellv1.FolderJob{Version: rpc.Version, Job: job, Options: options, Columns: m.Columns},
		model:   m,
		course:  marks.New(options, len(m.Columns)),
		arrived: make(chan struct{}, 1),
		reports: make([]*mixwellv1.PackReport, block.Packs(int(options.Chains))),
	}
	if r.questions, err = ask(m, options.Expressions, options.Given); err != nil {
		return nil, err
	}
	r.info = &mixwellv1.RunInfo{
		Id: r.id, ModelName: job.ModelName, Created: timestamppb.New(now), Options: options,
		Sampler: m.Sampler, Phase: mixwellv1.Phase_PHASE_STARTING, Warnings: slices.Clone(m.Warnings),
	}
	if sets := len(job.Inits); sets > int(options.Chains) {
		r.info.Warnings = append(r.info.Warnings,
			fmt.Sprintf("only the first %d of the %d sets of initial values are used; --chains %d would use them all", options.Chains, sets, sets))
	}
	return r, nil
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

func (c *Coordinator) admit(r *run) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopping {
		return status.Error(codes.Unavailable, "the coordinator is stopping")
	}
	if len(c.runs) >= maxRuns {
		return status.Errorf(codes.ResourceExhausted, "the coordinator has %d runs going, which is its limit", maxRuns)
	}
	ctx, stop := context.WithCancelCause(context.Background())
	r.stop = stop
	c.records[r.id], c.runs[r.id] = r.record, r
	c.schedule.Add(r.id, len(r.reports))
	c.going.Go(func() { r.conduct(ctx) })
	return nil
}
