package coordinator

// These tests play the workers' part by hand, over real gRPC in memory and under
// a simulated clock. Those with real workers are in cmd/mixwell/internal/local.

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/mixwell/mixwell/coordinator/store"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/block"
	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/rpc"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// columns is the number that the model below stores: x and the log density.
const (
	modelText = "model { x ~ dnorm(0, 1) }"
	columns   = 2
)

type bench struct {
	*testing.T
	dir   string
	c     *Coordinator
	conn  *grpc.ClientConn
	users mixwellv1.RunServiceClient
	stop  func()
}

func scenario(t *testing.T, play func(*bench)) {
	synctest.Test(t, func(t *testing.T) { play(newBench(t, t.TempDir())) })
}

func newBench(t *testing.T, dir string) *bench {
	b, listener := &bench{T: t, dir: dir}, bufconn.Listen(1<<16)
	c := New(func(id string) string { return filepath.Join(dir, id) }, hclog.NewNullLogger())
	b.c = c
	b.must(c.Adopt(dir))
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- c.Serve(ctx, listener) }()
	conn, err := rpc.DialWith("test", listener.DialContext)
	b.must(err)
	b.conn, b.users = conn, mixwellv1.NewRunServiceClient(conn)
	b.stop = sync.OnceFunc(func() {
		cancel()
		b.must(<-served)
		conn.Close()
	})
	t.Cleanup(b.stop)
	return b
}

func (b *bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// submit asks for that many draws of one pack, with no burn-in.
func (b *bench) submit(draws int64, maxTime *durationpb.Duration) string {
	response, err := b.users.SubmitRun(b.Context(), &mixwellv1.SubmitRunRequest{
		Job:     &mixwellv1.Job{ModelText: modelText},
		Options: &mixwellv1.RunOptions{Chains: 8, Burnin: new(int64(0)), Draws: draws, MaxTime: maxTime},
	})
	b.must(err)
	return response.Run.Id
}

func (b *bench) end(id string) *mixwellv1.WatchRunResponse {
	stream, err := b.users.WatchRun(b.Context(), &mixwellv1.WatchRunRequest{Id: id, EndOnly: true})
	b.must(err)
	last, err := stream.Recv()
	b.must(err)
	return last
}

// stored returns the committed draws of x in the first chain.
func (b *bench) stored(id string) []float64 {
	stream, err := b.users.ReadDraws(b.Context(), &mixwellv1.ReadDrawsRequest{Id: id})
	b.must(err)
	var values []float64
	for batch, err := stream.Recv(); err == nil && batch.Chain == 0; batch, err = stream.Recv() {
		values = append(values, batch.Values...)
	}
	return values
}

type actor struct {
	*bench
	stream mixwellv1.WorkerService_WorkClient
}

func (b *bench) worker(version string) actor {
	stream, err := mixwellv1.NewWorkerServiceClient(b.conn).Work(b.Context())
	b.must(err)
	a := actor{b, stream}
	a.send(&mixwellv1.Hello{Version: version, Cores: 1, Build: rpc.Build(), Process: rand.Text()})
	return a
}

func (a actor) send(m any) {
	request := &mixwellv1.WorkRequest{}
	switch m := m.(type) {
	case *mixwellv1.Hello:
		request.Message = &mixwellv1.WorkRequest_Hello{Hello: m}
	case *mixwellv1.Heartbeat:
		request.Message = &mixwellv1.WorkRequest_Heartbeat{Heartbeat: m}
	case *mixwellv1.Goodbye:
		request.Message = &mixwellv1.WorkRequest_Goodbye{Goodbye: m}
	case *mixwellv1.Block:
		request.Message = &mixwellv1.WorkRequest_Block{Block: m}
	case *mixwellv1.Release:
		request.Message = &mixwellv1.WorkRequest_Release{Release: m}
	case *mixwellv1.Failure:
		request.Message = &mixwellv1.WorkRequest_Failure{Failure: m}
	}
	a.must(a.stream.Send(request))
}

// next skips to the first message of which pick makes something.
func next[M any](a actor, pick func(*mixwellv1.WorkResponse) *M) *M {
	for {
		m, err := a.stream.Recv()
		a.must(err)
		if picked := pick(m); picked != nil {
			return picked
		}
	}
}

func (a actor) lease() *mixwellv1.Lease { return next(a, (*mixwellv1.WorkResponse).GetLease) }

// fate waits for the stream to end.
func (a actor) fate() codes.Code {
	for {
		if _, err := a.stream.Recv(); err != nil {
			return status.Code(err)
		}
	}
}

// draws is a block in which every value of draw first+i is values[i].
func draws(l *mixwellv1.Lease, first int64, values ...float64) *mixwellv1.Block {
	var rows []lanes.Row
	for _, v := range values {
		rows = append(rows, slices.Repeat([]lanes.Row{{v, v, v, v, v, v, v, v}}, columns)...)
	}
	return &mixwellv1.Block{Epoch: l.Epoch, Data: block.Append(nil, block.Shape{Columns: columns, Chains: 8}, first, rows)}
}

func release(l *mixwellv1.Lease, iteration int64) *mixwellv1.Release {
	m, zeros := &mixwellv1.Release{Epoch: l.Epoch, Checkpoint: &mixwellv1.Checkpoint{Iteration: iteration}}, make([]float64, 8*columns)
	if l.Checkpoint == nil {
		m.Start = &mixwellv1.PackStart{Chains: slices.Repeat([]*mixwellv1.Inits{{}}, 8), Columns: zeros}
	}
	if iteration == l.Stop {
		m.Report = &mixwellv1.PackReport{Acceptance: zeros, Steps: zeros}
	}
	return m
}

// begin makes the draws 1 and 2 under one lease, and returns the next.
func (a actor) begin() *mixwellv1.Lease {
	l := a.lease()
	a.send(draws(l, 0, 1, 2))
	a.send(release(l, 2))
	return a.lease()
}

// finish makes the draws that end the next lease, which must begin at from.
func (a actor) finish(from int64, values ...float64) {
	l := a.lease()
	if l.Checkpoint.GetIteration() != from || l.Stop != from+int64(len(values)) {
		a.Fatalf("the lease is %v", l)
	}
	a.send(draws(l, from, values...))
	a.send(release(l, l.Stop))
}

func (b *bench) expect(id string, stop mixwellv1.Stop, want ...float64) {
	b.Helper()
	if run, got := b.end(id).Run, b.stored(id); run.Stop != stop || !slices.Equal(got, want) {
		b.Errorf("the run ended with %v (%s) and %v; want %v and %v", run.Stop, run.StopMessage, got, stop, want)
	}
}

func TestASilentWorkersPackIsReplayed(t *testing.T) {
	scenario(t, func(b *bench) {
		id, first := b.submit(5, nil), b.worker(rpc.Version)
		old := first.begin()
		first.send(draws(old, 2, -3, -4))
		if code := first.fate(); code != codes.DeadlineExceeded {
			b.Fatalf("the silent worker got %v", code)
		}
		second := b.worker(rpc.Version)
		l := second.lease()
		if l.Epoch == old.Epoch || l.Checkpoint.GetIteration() != 2 {
			b.Fatalf("the lease is %v", l)
		}
		second.send(draws(old, 2, -3))
		second.send(release(old, 3))
		second.send(draws(l, 2, 3, 4, 5))
		second.send(release(l, 5))
		b.expect(id, mixwellv1.Stop_STOP_DRAWS, 1, 2, 3, 4, 5)
	})
}

func TestHeartbeatsKeepASlowLeaseAndItsRunCanBeRead(t *testing.T) {
	scenario(t, func(b *bench) {
		id, w := b.submit(3, nil), b.worker(rpc.Version)
		l := w.begin()
		for range 2 * patience / heartbeat {
			time.Sleep(heartbeat)
			w.send(&mixwellv1.Heartbeat{})
		}
		if got := b.stored(id); !slices.Equal(got, []float64{1, 2}) {
			b.Errorf("in mid-run the draws are %v", got)
		}
		w.send(draws(l, 2, 3))
		w.send(release(l, 3))
		b.expect(id, mixwellv1.Stop_STOP_DRAWS, 1, 2, 3)
	})
}

func TestAWorkerThatBreaksTheRulesIsDroppedAndTheRunGoesOn(t *testing.T) {
	spoil := func(change func(*mixwellv1.Release)) func(*mixwellv1.Lease) []any {
		return func(l *mixwellv1.Lease) []any {
			m := release(l, 2)
			change(m)
			return []any{draws(l, 0, -1, -2), m}
		}
	}
	for name, messages := range map[string]func(*mixwellv1.Lease) []any{
		"second hello":  func(*mixwellv1.Lease) []any { return []any{&mixwellv1.Hello{}} },
		"gap":           func(l *mixwellv1.Lease) []any { return []any{draws(l, 1, -2)} },
		"past the stop": func(l *mixwellv1.Lease) []any { return []any{draws(l, 0, -1, -2, -3)} },
		"flipped bit": func(l *mixwellv1.Lease) []any {
			m := draws(l, 0, -1)
			m.Data[40] ^= 1
			return []any{m}
		},
		"missing draws": func(l *mixwellv1.Lease) []any { return []any{draws(l, 0, -1), release(l, 2)} },
		"no checkpoint": spoil(func(m *mixwellv1.Release) { m.Checkpoint = nil }),
		"no start":      spoil(func(m *mixwellv1.Release) { m.Start = nil }),
		"no report":     spoil(func(m *mixwellv1.Release) { m.Report = nil }),
		"short report":  spoil(func(m *mixwellv1.Release) { m.Report.Steps = nil }),
		"empty array": spoil(func(m *mixwellv1.Release) {
			m.Start.Chains[0] = &mixwellv1.Inits{Arrays: []*mixwellv1.Array{{Name: "x"}}}
		}),
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(b *bench) {
				id, bad := b.submit(2, nil), b.worker(rpc.Version)
				for _, m := range messages(bad.lease()) {
					bad.send(m)
				}
				if code := bad.fate(); code != codes.InvalidArgument {
					b.Fatalf("the worker got %v", code)
				}
				good := b.worker(rpc.Version)
				l := good.lease()
				good.send(draws(l, 0, 1, 2))
				good.send(release(l, 2))
				b.expect(id, mixwellv1.Stop_STOP_DRAWS, 1, 2)
			})
		})
	}
}

func TestAWorkerOfAnotherVersionIsRefused(t *testing.T) {
	scenario(t, func(b *bench) {
		if code := b.worker("0.0.0").fate(); code != codes.FailedPrecondition {
			b.Errorf("the worker got %v", code)
		}
	})
}

func TestMaxTimeRecallsThePackAndAsksForItsReport(t *testing.T) {
	scenario(t, func(b *bench) {
		id, w := b.submit(100, durationpb.New(3*time.Second)), b.worker(rpc.Version)
		l := w.begin()
		next(w, (*mixwellv1.WorkResponse).GetYieldRun)
		w.send(draws(l, 2, 3))
		w.send(release(l, 3))
		if l = w.lease(); l.Stop != 3 {
			b.Fatalf("the last lease is %v", l)
		}
		w.send(release(l, 3))
		next(w, (*mixwellv1.WorkResponse).GetCloseRun)
		b.expect(id, mixwellv1.Stop_STOP_MAX_TIME, 1, 2, 3)
	})
}

func TestMaxTimeEndsARunWhoseWorkerDoesNotAnswerOrNeverCame(t *testing.T) {
	scenario(t, func(b *bench) {
		id := b.submit(100, durationpb.New(time.Second))
		b.expect(id, mixwellv1.Stop_STOP_MAX_TIME)
		if s := b.end(id).Summary; s == nil || s.Converged {
			b.Errorf("with no draws the summary is %v", s)
		}
		began := time.Now()
		id = b.submit(100, durationpb.New(time.Second))
		w := b.worker(rpc.Version)
		w.send(draws(w.begin(), 2, 3))
		b.expect(id, mixwellv1.Stop_STOP_MAX_TIME, 1, 2)
		if took := time.Since(began).Round(time.Millisecond); took != time.Second+grace {
			b.Errorf("it took %v of simulated time", took)
		}
	})
}

func TestAFailureEndsOnlyItsOwnRun(t *testing.T) {
	scenario(t, func(b *bench) {
		w, id := b.worker(rpc.Version), b.submit(5, nil)
		w.send(&mixwellv1.Failure{Epoch: w.begin().Epoch, Message: "out of luck"})
		b.expect(id, mixwellv1.Stop_STOP_FAILED, 1, 2)
		if got := b.end(id).Run.StopMessage; !strings.Contains(got, "out of luck") {
			b.Errorf("the message is %q", got)
		}

		id = b.submit(5, nil)
		faults := &mixwellv1.InputErrors{Errors: []*mixwellv1.InputError{{Message: "no valid start"}}}
		w.send(&mixwellv1.Failure{Epoch: w.lease().Epoch, InputErrors: faults})
		if run := b.end(id).Run; run.Stop != mixwellv1.Stop_STOP_BAD_INPUT || len(run.InputErrors.GetErrors()) != 1 {
			b.Errorf("the run ended as %v", run)
		}
		if _, err := os.Stat(filepath.Join(b.dir, id)); err == nil {
			b.Error("bad input left a folder")
		}
	})
}

func TestARunThatCannotCommitFailsAndClaimsOnlyWhatItDid(t *testing.T) {
	scenario(t, func(b *bench) {
		id, w := b.submit(3, nil), b.worker(rpc.Version)
		l := w.begin()
		time.Sleep(commitEvery + time.Millisecond)
		b.must(os.Mkdir(filepath.Join(b.dir, id, "state.next"), 0o777))
		w.send(draws(l, 2, 3))
		w.send(release(l, 3))
		b.expect(id, mixwellv1.Stop_STOP_FAILED, 1, 2)
		if end := b.end(id); end.Run.StoredDraws != 2 || end.Summary != nil {
			b.Errorf("the run ended as %v", end)
		}
	})
}

func TestBadInputCarriesItsPosition(t *testing.T) {
	scenario(t, func(b *bench) {
		_, err := b.users.SubmitRun(b.Context(), &mixwellv1.SubmitRunRequest{
			Job: &mixwellv1.Job{ModelName: "m.bug", ModelText: "model {\n x ~ dnorm(0, tau) }"},
		})
		if faults := rpc.BadInput(err); status.Code(err) != codes.InvalidArgument || faults == nil || !strings.HasPrefix(faults.Error(), "m.bug:2:15: ") {
			b.Errorf("got %v with %v", err, faults)
		}
		if _, err := b.users.SubmitRun(b.Context(), &mixwellv1.SubmitRunRequest{}); status.Code(err) != codes.InvalidArgument {
			b.Errorf("an empty request got %v", err)
		}
		if left, _ := os.ReadDir(b.dir); len(left) > 1 { // the coordinator's lock
			b.Errorf("bad input left %v", left)
		}
	})
}

func TestARestartedCoordinatorCarriesOnAndKnowsRunsByIDAlone(t *testing.T) {
	scenario(t, func(b *bench) {
		cancelled := b.submit(5, nil)
		_, err := b.users.CancelRun(b.Context(), &mixwellv1.CancelRunRequest{Id: cancelled})
		b.must(err)
		time.Sleep(time.Second)
		id := b.submit(5, nil)
		b.worker(rpc.Version).begin()
		b.stop()
		killed, err := store.Create(filepath.Join(b.dir, "killed"), &mixwellv1.FolderJob{}, &mixwellv1.RunInfo{})
		b.must(err)
		killed.Close()

		b = newBench(b.T, b.dir)
		synctest.Wait() // until the run is on its way to its mark
		list, err := b.users.ListRuns(b.Context(), &mixwellv1.ListRunsRequest{})
		b.must(err)
		var got []string
		for _, run := range list.Runs {
			got = append(got, run.Id, run.Stop.String())
		}
		if want := []string{"killed", "STOP_FAILED", cancelled, "STOP_CANCELLED", id, "STOP_UNSPECIFIED"}; !slices.Equal(got, want) {
			b.Errorf("listed %v, want %v", got, want)
		}
		b.worker(rpc.Version).finish(2, 3, 4, 5)
		b.expect(id, mixwellv1.Stop_STOP_DRAWS, 1, 2, 3, 4, 5)
		for _, path := range []string{"", ".", "./" + id, "../" + filepath.Base(b.dir) + "/" + id, filepath.Join(b.dir, id)} {
			if _, err := b.users.SummariseRun(b.Context(), &mixwellv1.SummariseRunRequest{Id: path}); status.Code(err) != codes.NotFound {
				b.Errorf("the id %q got %v", path, err)
			}
		}
	})
}
