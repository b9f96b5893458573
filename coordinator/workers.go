package coordinator

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/mixwell/mixwell/coordinator/dispatch"
	"github.com/mixwell/mixwell/coordinator/store"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/block"
	"github.com/mixwell/mixwell/shared/rpc"
	"github.com/mixwell/mixwell/shared/wire"
)

const maxName = 512

// workers is the WorkerService.
type workers struct {
	mixwellv1.UnimplementedWorkerServiceServer
	c       *Coordinator
	closing <-chan struct{}
}

// link is one worker's stream.
type link struct {
	id      dispatch.WorkerID
	hello   *mixwellv1.Hello
	joined  time.Time
	log     hclog.Logger
	posted  chan struct{}
	dropped chan error

	// Guarded by c.mu.
	outbox  []*mixwellv1.WorkResponse
	open    map[string]bool // the runs whose jobs it has
	leaving bool
}

func (l *link) post(m *mixwellv1.WorkResponse) {
	l.outbox = append(l.outbox, m)
	offer(l.posted, struct{}{})
}

// offer sends v unless ch is full.
func offer[T any](ch chan<- T, v T) {
	select {
	case ch <- v:
	default:
	}
}

// Work neither sends nor receives itself: a frozen worker can block either for
// ever, and only returning from here unblocks them.
func (w workers) Work(stream mixwellv1.WorkerService_WorkServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	l, err := w.c.join(first.GetHello())
	if err != nil {
		w.c.log.Warn("worker refused", "why", status.Convert(err).Message())
		return err
	}
	go w.c.deliver(l, stream)
	go func() {
		// Only the goroutine that stores a worker's blocks voids its leases, so a
		// block can never land after its pack has gone to another worker.
		err := w.c.guard(func() error { return w.c.listen(l, stream) })
		w.c.leave(l, err)
		offer(l.dropped, err)
	}()
	select {
	case err := <-l.dropped:
		if code := status.Code(err); code == codes.DeadlineExceeded || code == codes.InvalidArgument {
			l.log.Warn("worker dropped", "why", status.Convert(err).Message())
		}
		return err
	case <-w.closing:
		return errStopping
	}
}

func (c *Coordinator) join(hello *mixwellv1.Hello) (*link, error) {
	switch {
	case hello == nil:
		return nil, status.Error(codes.InvalidArgument, "the first message must be a Hello")
	case hello.Version != rpc.Version:
		return nil, status.Errorf(codes.FailedPrecondition, "the worker is mixwell %q and the coordinator %q, so their draws could differ", hello.Version, rpc.Version)
	case hello.Build != rpc.Build():
		return nil, status.Errorf(codes.FailedPrecondition, "the worker is the build %q and the coordinator %q, so their draws could differ", hello.Build, rpc.Build())
	case len(hello.Name) > maxName || len(hello.Process) > maxName:
		return nil, status.Errorf(codes.InvalidArgument, "a worker's name can have at most %d bytes", maxName)
	case hello.Cores < 1 || hello.Cores > rpc.MaxCores:
		return nil, status.Errorf(codes.InvalidArgument, "a worker must have from 1 to %d cores, not %d", rpc.MaxCores, hello.Cores)
	}
	l := &link{hello: hello, joined: time.Now(), log: c.log.With("worker", hello.Name), posted: make(chan struct{}, 1), dropped: make(chan error, 1), open: map[string]bool{}}
	l.log.Info("worker joined", "cores", hello.Cores)
	c.mu.Lock()
	defer c.mu.Unlock()
	l.id = c.schedule.Join(int(hello.Cores), time.Now())
	c.links[l.id] = l
	l.post(&mixwellv1.WorkResponse{Message: &mixwellv1.WorkResponse_Welcome{Welcome: &mixwellv1.Welcome{Heartbeat: durationpb.New(heartbeat)}}})
	c.assign()
	return l, nil
}

func (c *Coordinator) leave(l *link, why error) {
	c.mu.Lock()
	delete(c.links, l.id)
	lost := c.schedule.Leave(l.id)
	for _, lease := range lost {
		r := c.runs[lease.Run]
		r.store.Cut(lease.Pack)
		offer(r.arrived, struct{}{})
		if !l.leaving && !c.stopping && c.schedule.Blame(lease, l.hello.Process) {
			first := lease.Pack * block.Lanes
			r.abortLocked(fmt.Errorf("%d workers in a row died or fell silent on chains %d to %d, the last %q; the model may need more memory than they have",
				dispatch.Convicted, first+1, first+block.Live(lease.Pack, int(r.job.Options.Chains)), l.hello.Name))
		}
	}
	c.count.lostLeases.Add(int64(len(lost)))
	c.assign()
	c.mu.Unlock()
	l.log.Info("worker left", "why", cmp.Or(status.Convert(why).Message(), "it said goodbye"), "packs to replay", len(lost))
}

func (c *Coordinator) dropSilent() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, id := range c.schedule.Silent(time.Now(), patience) {
		offer(c.links[id].dropped, status.Errorf(codes.DeadlineExceeded, "the worker was silent for %v", patience))
	}
}

// assign posts the leases that can be granted. The caller holds c.mu.
func (c *Coordinator) assign() {
	for _, lease := range c.schedule.Assign(time.Now()) {
		l, r := c.links[lease.Worker], c.runs[lease.Run]
		if !l.open[r.id] {
			l.open[r.id] = true
			l.post(&mixwellv1.WorkResponse{Message: &mixwellv1.WorkResponse_OpenRun{OpenRun: &mixwellv1.OpenRun{
				Run: r.id, Job: r.job.Job, Stored: r.layout.stored, Running: r.layout.running,
			}}})
		}
		o := r.job.Options
		l.post(&mixwellv1.WorkResponse{Message: &mixwellv1.WorkResponse_Lease{Lease: &mixwellv1.Lease{
			Epoch: lease.Epoch, Run: r.id,
			Chains: chainsOf(o, lease.Pack), Live: int32(block.Live(lease.Pack, int(o.Chains))),
			Checkpoint: r.store.Checkpoint(lease.Pack),
			Stop:       lease.Stop, TuneUntil: r.mark.TuneUntil, Thin: o.Thin, Slice: durationpb.New(lease.Slice),
		}}})
	}
}

// tell posts m to the workers that have a run open. The caller holds c.mu.
func (c *Coordinator) tell(run string, m *mixwellv1.WorkResponse) {
	for _, l := range c.links {
		if l.open[run] {
			l.post(m)
		}
	}
}

func (c *Coordinator) deliver(l *link, stream mixwellv1.WorkerService_WorkServer) {
	for {
		select {
		case <-stream.Context().Done():
			return
		case <-l.posted:
		}
		c.mu.Lock()
		messages := l.outbox
		l.outbox = nil
		c.mu.Unlock()
		for _, m := range messages {
			if err := stream.Send(m); err != nil {
				offer(l.dropped, err)
				return
			}
		}
	}
}

// listen takes in a worker's messages until it goes or breaks the rules.
func (c *Coordinator) listen(l *link, stream mixwellv1.WorkerService_WorkServer) error {
	for in := new(rpc.Inbox); ; in.Free() {
		err := stream.RecvMsg(in)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		switch m := in.Request.GetMessage().(type) {
		case *mixwellv1.WorkRequest_Heartbeat:
			c.heard(l, 0)
		case *mixwellv1.WorkRequest_Block:
			err = c.takeBlock(l, m.Block)
		case *mixwellv1.WorkRequest_Release:
			err = c.takeRelease(l, m.Release)
		case *mixwellv1.WorkRequest_Failure:
			c.takeFailure(l, m.Failure)
		case *mixwellv1.WorkRequest_Goodbye:
			c.mu.Lock()
			l.leaving = true
			c.schedule.Drain(l.id)
			c.mu.Unlock()
		default:
			err = errors.New("the message is out of place")
		}
		if err != nil {
			return status.Error(codes.InvalidArgument, err.Error())
		}
	}
}

// heard notes that a worker is alive, and returns its lease of that epoch. The
// run is nil if the lease is void.
func (c *Coordinator) heard(l *link, epoch uint64) (dispatch.Lease, *run) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.schedule.Heard(l.id, time.Now())
	lease, _ := c.schedule.Held(l.id, epoch)
	return lease, c.runs[lease.Run]
}

func (c *Coordinator) takeBlock(l *link, m *mixwellv1.Block) error {
	lease, r := c.heard(l, m.GetEpoch())
	if r == nil {
		return nil
	}
	err := r.store.Append(lease.Pack, m.GetData(), lease.Stop)
	if err == nil {
		c.count.storedBytes.Add(int64(len(m.GetData())))
	} else if !errors.Is(err, store.ErrRefused) {
		r.abort(err) // the disk's fault, not the worker's
		return nil
	}
	return err
}

func (c *Coordinator) takeFailure(l *link, m *mixwellv1.Failure) {
	switch _, r := c.heard(l, m.GetEpoch()); {
	case r == nil:
	case len(m.GetInputErrors().GetErrors()) > 0:
		r.abort(wire.Errors(m.GetInputErrors()))
	default:
		r.abort(errors.New(m.GetMessage()))
	}
}

// abort fails the run and voids its leases at once, so that what is still on its
// way is ignored.
func (r *run) abort(err error) {
	r.c.mu.Lock()
	defer r.c.mu.Unlock()
	r.abortLocked(err)
}

func (r *run) abortLocked(err error) {
	r.stop(err)
	r.c.schedule.Remove(r.id)
	offer(r.arrived, struct{}{})
}

func (c *Coordinator) takeRelease(l *link, m *mixwellv1.Release) error {
	lease, r := c.heard(l, m.GetEpoch())
	if r == nil {
		return nil
	}
	if err := checkRelease(m, lease, len(r.model.Columns), len(r.layout.running)); err != nil {
		return err
	}
	r.layout.trim(m)
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, held := c.schedule.Held(l.id, lease.Epoch); !held {
		return nil
	}
	checkpoint := m.GetCheckpoint()
	if state := int64(sizeOf(checkpoint)) * int64(len(r.reports)); state > maxState {
		r.abortLocked(fmt.Errorf("the chains' checkpoints take %d bytes, and the limit is %d; use fewer chains", state, int64(maxState)))
		return nil
	}
	c.count.releases.Add(1)
	if err := r.store.Keep(lease.Pack, checkpoint, m.GetStart()); err != nil {
		return err
	}
	r.reports[lease.Pack] = m.GetReport()
	err := c.schedule.Release(lease.Epoch, checkpoint.Iteration, sizeOf(checkpoint), time.Now())
	c.assign()
	if c.schedule.Arrived(r.id) {
		offer(r.arrived, struct{}{})
	}
	return err
}

func sizeOf(c *mixwellv1.Checkpoint) int {
	return len(c.GetNodes()) + len(c.GetKernels()) + len(c.GetMoments())
}

func checkRelease(m *mixwellv1.Release, lease dispatch.Lease, columns, running int) error {
	start, report, values := m.GetStart(), m.GetReport(), block.Lanes*columns
	switch iteration := m.GetCheckpoint().GetIteration(); {
	case m.GetCheckpoint() == nil || iteration < max(lease.From, 0) || iteration > lease.Stop:
		return errors.New("a release needs a checkpoint within its lease")
	case len(m.GetCheckpoint().GetMoments()) != running*block.MomentsSize:
		return errors.New("a checkpoint's moments have the wrong size")
	case (start != nil) != (lease.From == dispatch.NotStarted):
		return errors.New("a release has a start exactly when its lease had no checkpoint")
	case (report != nil) != (iteration == lease.Stop):
		return errors.New("a release has a report exactly when it is at its lease's stop")
	case start != nil && (len(start.Chains) != block.Lanes || len(start.Columns) != values):
		return errors.New("a start has the wrong size")
	case report != nil && (len(report.Acceptance) != values || len(report.Steps) != values):
		return errors.New("a report has the wrong size")
	}
	for _, chain := range start.GetChains() {
		if _, err := wire.Set(chain.GetArrays()); err != nil {
			return fmt.Errorf("a start is malformed: %w", err)
		}
	}
	return nil
}
