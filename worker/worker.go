// Package worker lends a machine's cores to a coordinator. It dials in, advances
// the packs that it is leased, and streams their draws back. It holds nothing
// that cannot be made again, so it can be stopped at any moment.
package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/model"
	"github.com/mixwell/mixwell/shared/rpc"
	"github.com/mixwell/mixwell/shared/tape"
)

// Config describes a worker.
type Config struct {
	Name  string
	Cores int
	SIMD  *lanes.Set
	Log   hclog.Logger
	// Compiled may return a run's model if this process has compiled it already.
	// It can be nil.
	Compiled func(run string) *model.Model
}

const (
	// The pause after a stream ends grows between these, so that a worker that is
	// turned away again and again does not spin.
	firstPause, longestPause = 100 * time.Millisecond, 10 * time.Second
	// farewell is how long a worker that is stopping tries to hand its packs back.
	farewell = 5 * time.Second
)

// Run works until ctx ends, and then hands its packs back. It dials again whenever
// the coordinator is lost, and returns an error only if that would be of no use.
// conn must come from package rpc.
func Run(ctx context.Context, conn grpc.ClientConnInterface, config Config) error {
	hello := &mixwellv1.Hello{Version: rpc.Version, Build: rpc.Build(), Cores: int32(config.Cores), Name: config.Name, Process: rand.Text()}
	cores := tape.NewCores(config.Cores)
	// The first call does not wait, so that a wrong address or certificate is logged.
	for pause, patient := firstPause, false; ; pause, patient = min(2*pause, longestPause), true {
		session := &session{Config: config, cores: cores, runs: map[string]*run{}}
		err := session.work(ctx, mixwellv1.NewWorkerServiceClient(conn), hello, patient)
		if session.welcomed {
			pause = firstPause
		}
		if ctx.Err() != nil {
			return nil
		}
		switch s := status.Convert(err); {
		case errors.Is(err, errUnsendable):
			return err
		case s.Code() == codes.FailedPrecondition, s.Code() == codes.InvalidArgument, s.Code() == codes.Unimplemented,
			s.Code() == codes.Unauthenticated:
			return fmt.Errorf("the coordinator refuses this worker: %s", s.Message())
		default:
			config.Log.Warn("cannot reach the coordinator; dialling again", "cause", s.Message())
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
	}
}

// session is one stream to the coordinator.
type session struct {
	Config
	cores    *tape.Cores
	end      context.CancelCauseFunc
	tasks    sync.WaitGroup
	welcomed bool

	mu      sync.Mutex // held while a message is obeyed
	runs    map[string]*run
	leases  sync.WaitGroup
	leaving bool

	sending sync.Mutex
	stream  mixwellv1.WorkerService_WorkClient
	closed  bool
}

var errUnsendable = errors.New("a message to the coordinator cannot be sent")

func (s *session) work(stop context.Context, client mixwellv1.WorkerServiceClient, hello *mixwellv1.Hello, patient bool) error {
	ctx, end := context.WithCancelCause(context.WithoutCancel(stop))
	s.end = end
	defer func() {
		end(nil)
		s.tasks.Wait()
		s.leases.Wait()
	}()
	dialled := context.AfterFunc(stop, func() { end(nil) })
	var err error
	s.stream, err = client.Work(ctx, grpc.WaitForReady(patient))
	if dialled(); err != nil {
		return err
	}
	s.send(&mixwellv1.WorkRequest{Message: &mixwellv1.WorkRequest_Hello{Hello: hello}})
	s.tasks.Go(func() {
		select {
		case <-stop.Done():
			s.leave(ctx)
		case <-ctx.Done():
		}
	})
	for {
		m, err := s.stream.Recv()
		if err == nil {
			err = s.obey(ctx, m)
		}
		if err != nil {
			s.sending.Lock() // a send that broke the stream knows better why
			defer s.sending.Unlock()
			end(err)
			return context.Cause(ctx)
		}
	}
}

// leave releases the leases and closes the stream, which the coordinator then ends.
func (s *session) leave(ctx context.Context) {
	defer time.AfterFunc(farewell, func() { s.end(nil) }).Stop()
	s.send(&mixwellv1.WorkRequest{Message: &mixwellv1.WorkRequest_Goodbye{Goodbye: &mixwellv1.Goodbye{}}})
	s.mu.Lock()
	s.leaving = true
	for _, r := range s.runs {
		r.yield()
	}
	s.mu.Unlock()
	s.leases.Wait()
	s.sending.Lock()
	_, s.closed = s.stream.CloseSend(), true // which cannot fail
	s.sending.Unlock()
	<-ctx.Done()
}

func (s *session) obey(ctx context.Context, m *mixwellv1.WorkResponse) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.leaving {
		return nil
	}
	switch m := m.GetMessage().(type) {
	case *mixwellv1.WorkResponse_Welcome:
		s.welcomed = true
		s.Log.Info("connected", "cores", s.Cores)
		s.tasks.Go(func() { s.beat(ctx, m.Welcome.GetHeartbeat().AsDuration()) })
	case *mixwellv1.WorkResponse_OpenRun:
		s.Log.Info("run opened", "run", m.OpenRun.GetRun())
		s.runs[m.OpenRun.GetRun()] = newRun(ctx, m.OpenRun, s.Config, s.cores)
	case *mixwellv1.WorkResponse_Lease:
		r := s.runs[m.Lease.GetRun()]
		if r == nil {
			s.end(fmt.Errorf("a lease came for the run %q, which is not open", m.Lease.GetRun()))
			return context.Cause(ctx)
		}
		turn := r.turn
		s.leases.Go(func() { r.serve(turn, m.Lease, s.send) })
	case *mixwellv1.WorkResponse_YieldRun:
		if r := s.runs[m.YieldRun.GetRun()]; r != nil {
			r.yield()
		}
	case *mixwellv1.WorkResponse_CloseRun:
		if r := s.runs[m.CloseRun.GetRun()]; r != nil {
			r.close()
			delete(s.runs, m.CloseRun.GetRun())
		}
	}
	return nil
}

func (s *session) beat(ctx context.Context, every time.Duration) {
	ticks := time.Tick(max(every, time.Millisecond))
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			s.send(&mixwellv1.WorkRequest{Message: &mixwellv1.WorkRequest_Heartbeat{Heartbeat: &mixwellv1.Heartbeat{}}})
		}
	}
}

// send sends a WorkRequest or an rpc.OutgoingBlock. If the stream is broken, the
// receiving goroutine finds out and ends every lease.
func (s *session) send(m any) {
	s.sending.Lock()
	defer s.sending.Unlock()
	if s.closed {
		return
	}
	if err := s.stream.SendMsg(m); status.Code(err) == codes.Internal || status.Code(err) == codes.ResourceExhausted {
		s.end(fmt.Errorf("%w: %s", errUnsendable, status.Convert(err).Message()))
	}
}
