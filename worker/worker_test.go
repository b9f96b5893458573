package worker

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"go.uber.org/goleak"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/types/known/durationpb"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/block"
	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/model"
	"github.com/mixwell/mixwell/shared/rpc"
	"github.com/mixwell/mixwell/shared/tape"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// The model stores x and the log density.
var (
	job   = &mixwellv1.Job{ModelText: "model { x ~ dnorm(0, 1) }"}
	shape = block.Shape{Columns: 2, Chains: 3}
)

// script is a coordinator that plays one function for each stream.
type script struct {
	mixwellv1.UnimplementedWorkerServiceServer
	t       *testing.T
	streams chan func(director)
}

type director struct {
	*testing.T
	stream mixwellv1.WorkerService_WorkServer
}

func (s script) Work(stream mixwellv1.WorkerService_WorkServer) error {
	play, ok := <-s.streams
	if !ok {
		return status.Error(codes.FailedPrecondition, "the end")
	}
	play(director{s.t, stream})
	return status.Error(codes.Unavailable, "cut")
}

// direct runs a worker, which must come back after each stream until it is refused.
func direct(t *testing.T, compiled func(string) *model.Model, plays ...func(director)) {
	if err := runAgainst(t.Context(), t, compiled, plays...); err == nil || !strings.HasSuffix(err.Error(), "refuses this worker: the end") {
		t.Errorf("Run: %v", err)
	}
}

func runAgainst(ctx context.Context, t *testing.T, compiled func(string) *model.Model, plays ...func(director)) error {
	s := script{t: t, streams: make(chan func(director), len(plays))}
	for _, play := range plays {
		s.streams <- play
	}
	close(s.streams)
	server, listener := rpc.NewServer(), bufconn.Listen(1<<16)
	mixwellv1.RegisterWorkerServiceServer(server, s)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	conn, err := rpc.DialWith("test", listener.DialContext)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	return Run(ctx, conn, Config{Cores: 1, SIMD: lanes.Best(), Log: hclog.NewNullLogger(), Compiled: compiled})
}

func (d director) send(m *mixwellv1.WorkResponse) {
	if err := d.stream.Send(m); err != nil {
		d.Error(err)
	}
}

func (d director) open(run string) {
	d.send(&mixwellv1.WorkResponse{Message: &mixwellv1.WorkResponse_OpenRun{OpenRun: &mixwellv1.OpenRun{Run: run, Job: job}}})
}

func lease(run string, from *mixwellv1.Checkpoint, stop, thin int64, slice time.Duration) *mixwellv1.Lease {
	l := &mixwellv1.Lease{Run: run, Live: int32(shape.Chains), Checkpoint: from, Stop: stop, TuneUntil: 50, Thin: thin, Slice: durationpb.New(slice)}
	for i := range 8 {
		l.Chains = append(l.Chains, &mixwellv1.Chain{Index: int32(i), Seed: uint64(i + 1), Dispersion: float64(i) / 8})
	}
	return l
}

func (d director) grant(l *mixwellv1.Lease) {
	d.send(&mixwellv1.WorkResponse{Message: &mixwellv1.WorkResponse_Lease{Lease: l}})
}

// collect appends to x the last live chain's draws, up to the end of a lease.
func (d director) collect(x []float64) ([]float64, *mixwellv1.WorkRequest) {
	for {
		m, err := d.stream.Recv()
		if err != nil || m.GetRelease() != nil || m.GetFailure() != nil {
			return x, m
		}
		if data := m.GetBlock().GetData(); data != nil {
			h, err := shape.Check(data)
			if err != nil || h.First != int64(len(x)) {
				d.Errorf("after %d draws came %v, %v", len(x), h, err)
				return x, nil
			}
			x = append(x, make([]float64, h.Draws)...)
			block.Decode(x[h.First:], data[block.HeaderSize+8*h.Draws*(shape.Chains-1):], 1)
		}
	}
}

func TestSlicesThinningAndReconnectingChangeNoDraw(t *testing.T) {
	const iterations = 5000 // more than one block
	var whole, pieces []float64
	var at *mixwellv1.Checkpoint
	upTo := func(stops ...int64) func(director) {
		return func(d director) {
			d.open("run")
			for _, stop := range stops {
				d.grant(lease("run", at, stop, 7, time.Hour))
				var m *mixwellv1.WorkRequest
				pieces, m = d.collect(pieces)
				if at = m.GetRelease().GetCheckpoint(); at.GetIteration() != stop || m.GetRelease().GetReport() == nil {
					d.Errorf("a lease to %d ended with %v", stop, m)
				}
			}
		}
	}
	direct(t, nil, func(d director) {
		d.open("run")
		d.grant(lease("run", nil, iterations, 1, time.Hour))
		whole, _ = d.collect(nil)
	}, upTo(1, 2, 7, 8, 8, 50), upTo(51, 1000, iterations))

	var want []float64
	for i := 0; i < len(whole); i += 7 {
		want = append(want, whole[i])
	}
	if len(whole) != iterations || !slices.Equal(pieces, want) {
		t.Errorf("%d draws in pieces are not every seventh of the %d made at once", len(pieces), len(whole))
	}
}

func TestAnEndlessLeaseEndsWithItsSliceOrAYield(t *testing.T) {
	direct(t, nil, func(d director) {
		d.open("run")
		for _, slice := range []time.Duration{0, time.Hour} {
			d.grant(lease("run", nil, 1e15, 1, slice))
			if slice > 0 {
				d.send(&mixwellv1.WorkResponse{Message: &mixwellv1.WorkResponse_YieldRun{YieldRun: &mixwellv1.YieldRun{Run: "run"}}})
			}
			x, m := d.collect(nil)
			if r := m.GetRelease(); len(x) == 0 || r.GetCheckpoint().GetIteration() != int64(len(x)) || r.GetStart() == nil || r.GetReport() != nil {
				d.Errorf("%d draws ended with %v", len(x), m)
			}
		}
		d.grant(lease("run", nil, 1e15, 1, time.Hour)) // the end of the stream must end this one
	})
}

func TestAPanicFailsOnlyItsOwnRun(t *testing.T) {
	direct(t, func(run string) *model.Model {
		if run == "doomed" {
			panic(errors.New("a bug"))
		}
		return nil
	}, func(d director) {
		for _, run := range []string{"doomed", "sound"} {
			d.open(run)
			d.grant(lease(run, nil, 10, 1, time.Hour))
			if _, m := d.collect(nil); strings.Contains(m.GetFailure().GetMessage(), "a bug") != (run == "doomed") || m == nil {
				d.Errorf("the run %s ended with %v", run, m)
			}
		}
	})
}

func startedSampler(t testing.TB) *sampler {
	r := newRun(context.Background(), &mixwellv1.OpenRun{Job: job}, Config{SIMD: lanes.Best(), Log: hclog.NewNullLogger()}, tape.NewCores(1))
	defer r.close()
	if _, err := r.advance(r.turn, lease("", nil, 100, 1, time.Hour), func(any) {}); err != nil {
		t.Fatal(err)
	}
	return r.idle[0]
}

func TestTheLoopDoesNotAllocate(t *testing.T) {
	s, l, over := startedSampler(t), lease("", nil, 100, 1, 0), new(atomic.Bool)
	if n := testing.AllocsPerRun(3, func() {
		l.Stop += 5000
		s.sample(l, over, func(int64, []lanes.Row) {})
	}); n != 0 {
		t.Errorf("%v allocations in 5000 iterations", n)
	}
}

func BenchmarkLoop(b *testing.B) {
	s := startedSampler(b)
	b.ResetTimer()
	s.sample(lease("", nil, 100+int64(b.N), 1, 0), new(atomic.Bool), func(int64, []lanes.Row) {})
}

func TestAWorkerThatIsStoppedHandsItsPackBack(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	err := runAgainst(ctx, t, nil, func(d director) {
		d.open("run")
		d.grant(lease("run", nil, 1e15, 1, time.Hour))
		var goodbye, released bool
		for m, err := d.stream.Recv(); err == nil; m, err = d.stream.Recv() {
			if m.GetBlock() != nil {
				stop()
			}
			goodbye, released = goodbye || m.GetGoodbye() != nil, released || m.GetRelease() != nil
		}
		if !goodbye || !released {
			d.Errorf("goodbye %v, released %v", goodbye, released)
		}
	})
	if err != nil {
		t.Error(err)
	}
}
