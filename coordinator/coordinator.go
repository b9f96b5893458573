// Package coordinator accepts runs, leases their packs to workers, stores the
// draws that come back, and decides when each run has drawn enough.
//
// Each run has a goroutine that takes it from mark to mark (run.go), and each
// worker a goroutine that stores what it sends (workers.go). They meet in the
// scheduler, under one lock that is never held across I/O.
package coordinator

import (
	"context"
	"errors"
	"fmt"
	"net"
	"runtime/debug"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/mixwell/mixwell/coordinator/dispatch"
	"github.com/mixwell/mixwell/coordinator/store"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/model"
	"github.com/mixwell/mixwell/shared/rpc"
)

const (
	heartbeat = 5 * time.Second
	patience  = 6 * heartbeat
	// farewell is how long a coordinator that is stopping lets calls finish.
	farewell = time.Second
)

// A Coordinator serves users and workers.
type Coordinator struct {
	folder func(id string) string
	log    hclog.Logger
	going  sync.WaitGroup // the runs' goroutines
	health *health.Server
	count  counters

	// Set by Adopt.
	interrupted []string
	unlock      func()
	create      func(string, *mixwellv1.FolderJob, *mixwellv1.RunInfo) (*store.Writer, error)

	changing sync.Mutex // held while a run that has ended is resumed or deleted

	mu       sync.Mutex
	schedule dispatch.Scheduler
	links    map[dispatch.WorkerID]*link
	records  map[string]*record // a run's id is only ever a key here, never a path
	runs     map[string]*run    // those that have not ended
	stopping bool
}

// record is what is remembered of every run, going or ended.
type record struct {
	folder string
	ended  chan struct{}
	final  *mixwellv1.RunInfo // set before ended is closed
}

// New returns a coordinator that keeps each new run where folder says.
func New(folder func(id string) string, log hclog.Logger) *Coordinator {
	c := &Coordinator{
		folder: folder, log: log, health: health.NewServer(), unlock: func() {}, create: store.Create,
		links: map[dispatch.WorkerID]*link{}, records: map[string]*record{}, runs: map[string]*run{},
	}
	c.health.Shutdown() // until Serve is ready
	return c
}

// Compiled returns the model of a run that is going, or nil. It spares a worker
// in the same process from compiling it again.
func (c *Coordinator) Compiled(id string) *model.Model {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r := c.runs[id]; r != nil {
		return r.model
	}
	return nil
}

// Serve answers calls until ctx ends. It then stops every run, keeps what was
// drawn, and returns. It can be called once.
func (c *Coordinator) Serve(ctx context.Context, listener net.Listener, options ...grpc.ServerOption) error {
	defer c.unlock()
	server := rpc.NewServer(append(options,
		grpc.UnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (response any, err error) {
			err = c.guard(func() error { response, err = handle(ctx, request); return err })
			return response, statusOf(err)
		}),
		grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			return statusOf(c.guard(func() error { return handle(service, stream) }))
		}),
	)...)
	closing := make(chan struct{})
	mixwellv1.RegisterRunServiceServer(server, users{c: c})
	mixwellv1.RegisterWorkerServiceServer(server, workers{c: c, closing: closing})
	grpc_health_v1.RegisterHealthServer(server, c.health)
	c.carryOn(ctx)
	c.health.Resume()
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()

	var err error
	for ticks := time.Tick(heartbeat); err == nil && ctx.Err() == nil; {
		select {
		case <-ticks:
			c.dropSilent()
		case err = <-served:
		case <-ctx.Done():
		}
	}

	c.health.Shutdown()
	c.interruptRuns() // while the workers are still there to hand their packs back
	close(closing)
	stopped := make(chan struct{})
	go func() { server.GracefulStop(); close(stopped) }()
	select {
	case <-stopped:
	case <-time.After(farewell):
		go server.Stop() // which could wait for a long compilation
	}
	return err
}

func (c *Coordinator) interruptRuns() {
	c.mu.Lock()
	c.stopping = true
	for _, r := range c.runs {
		r.stop(errInterrupted)
	}
	c.mu.Unlock()
	c.going.Wait()
}

var errStopping = status.Error(codes.Unavailable, "the coordinator is stopping")

// guard turns a panic into an error, so that one run cannot end the others.
func (c *Coordinator) guard(do func() error) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			c.log.Debug("panic", "stack", string(debug.Stack()))
			err = fmt.Errorf("internal error: %v", fault)
		}
	}()
	return do()
}

// statusOf gives an error the code that the API promises for it.
func statusOf(err error) error {
	if _, ok := status.FromError(err); ok {
		return err
	}
	if s := rpc.BadInputStatus(err); s != nil {
		return s
	}
	if errors.Is(err, store.ErrDamaged) {
		return status.Error(codes.DataLoss, err.Error())
	}
	return status.FromContextError(err).Err()
}
