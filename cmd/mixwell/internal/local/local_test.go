package local

import (
	"context"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/go-hclog"
	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/test/bufconn"

	"github.com/mixwell/mixwell/cmd/mixwell/internal/client"
	"github.com/mixwell/mixwell/coordinator"
	"github.com/mixwell/mixwell/coordinator/export"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/rpc"
	"github.com/mixwell/mixwell/worker"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var job = &mixwellv1.Job{ModelText: "model { a ~ dnorm(1, 1)\n b ~ dgamma(3, 2) }"}

func config(cores int) worker.Config {
	return worker.Config{Cores: cores, SIMD: lanes.Best(), Log: hclog.NewNullLogger()}
}

func under(t *testing.T) func(string) string {
	dir := t.TempDir()
	return func(id string) string { return filepath.Join(dir, id) }
}

func with(t *testing.T, cores int, use func(*client.Client)) {
	if err := With(under(t), config(cores), hclog.NewNullLogger(), func(_ *coordinator.Coordinator, conn grpc.ClientConnInterface) error {
		use(client.New(conn))
		return nil
	}); err != nil {
		t.Fatal(err)
	}
}

// sample returns a run's CSV, burn-in included.
func sample(t *testing.T, c *client.Client, options *mixwellv1.RunOptions) string {
	var csv strings.Builder
	run, err := c.Submit(t.Context(), job, options)
	if err == nil {
		_, err = c.Follow(t.Context(), run.GetId(), client.Listener{})
	}
	if err == nil {
		_, err = export.CSV(&csv, c.Run(run.GetId()).Draws(t.Context(), &mixwellv1.ReadDrawsRequest{IncludeBurnin: true}), true)
	}
	if err != nil || strings.Count(csv.String(), "\n") < 100 {
		t.Errorf("got %d bytes, %v", csv.Len(), err)
	}
	return csv.String()
}

func seeded(seed uint64) *mixwellv1.RunOptions {
	return &mixwellv1.RunOptions{Seed: &seed, Chains: 11, Draws: 500}
}

func TestRunsAtOnceEqualRunsAlone(t *testing.T) {
	var alone, together [4]string
	with(t, 1, func(c *client.Client) {
		for i := range alone {
			alone[i] = sample(t, c, seeded(uint64(i)))
		}
	})
	with(t, 3, func(c *client.Client) {
		var wg sync.WaitGroup
		for i := range together {
			wg.Go(func() { together[i] = sample(t, c, seeded(uint64(i))) })
		}
		wg.Wait()
	})
	if alone != together || alone[0] == alone[1] {
		t.Error("the draws depend on something other than the seed")
	}
}

func TestTheTargetChangesOnlyTheLength(t *testing.T) {
	with(t, 2, func(c *client.Client) {
		firstChain := func(o *mixwellv1.RunOptions) string {
			o.Seed = new(uint64(1))
			csv, _, _ := strings.Cut(sample(t, c, o), "\n2,1,")
			return csv
		}
		long := firstChain(&mixwellv1.RunOptions{UntilEss: 8000})
		for _, o := range []*mixwellv1.RunOptions{{}, {Draws: 77}} {
			if short := firstChain(o); len(short) >= len(long) || !strings.HasPrefix(long, short) {
				t.Errorf("the run with %v does not begin the longer one", o)
			}
		}
	})
}

// frail is a connection that breaks in mid-write, once it has carried its quota.
type frail struct {
	net.Conn
	quota int
}

func (f *frail) Write(b []byte) (int, error) {
	if f.quota -= len(b); f.quota < 0 {
		defer f.Close()
		return f.Conn.Write(b[:max(0, len(b)+f.quota)])
	}
	return f.Conn.Write(b)
}

func TestAWorkerLostInMidRunChangesNoDraw(t *testing.T) {
	options := &mixwellv1.RunOptions{Seed: new(uint64(1)), Chains: 16, Draws: 4000}
	var calm string
	with(t, 2, func(c *client.Client) { calm = sample(t, c, options) })

	// The first cuts fall in burn-in, and the last after whole blocks of a lease.
	quotas := []int{500, 20_000, 70_000, 400_000, 600_000}
	listener, dials := bufconn.Listen(1<<16), new(atomic.Int32)
	workerConn, _ := rpc.DialWith("worker", func(ctx context.Context) (net.Conn, error) {
		conn, err := listener.DialContext(ctx)
		if n := int(dials.Add(1)); err == nil && n <= len(quotas) {
			conn = &frail{conn, quotas[n-1]}
		}
		return conn, err
	})
	defer workerConn.Close()
	userConn, _ := rpc.DialWith("user", listener.DialContext)
	defer userConn.Close()
	ctx, stop := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	defer wg.Wait()
	defer stop()
	for _, part := range []func() error{
		func() error { return coordinator.New(under(t), hclog.NewNullLogger()).Serve(ctx, listener) },
		func() error { return worker.Run(ctx, workerConn, config(2)) },
	} {
		wg.Go(func() {
			if err := part(); err != nil {
				t.Error(err)
			}
		})
	}
	if stormy := sample(t, client.New(userConn), options); stormy != calm || int(dials.Load()) != len(quotas)+1 {
		t.Errorf("after %d dials, the same draws: %v", dials.Load(), stormy == calm)
	}
}

func TestAnInterruptedRunKeepsItsDraws(t *testing.T) {
	with(t, 1, func(c *client.Client) {
		run, err := c.Submit(t.Context(), job, &mixwellv1.RunOptions{Burnin: new(int64(1e12)), Thin: 100})
		if err != nil {
			t.Fatal(err)
		}
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		var seen int64
		end, err := c.Follow(ctx, run.GetId(), client.Listener{News: func(news *mixwellv1.RunInfo) {
			if seen = news.GetStoredDraws(); seen > 0 {
				interrupt()
			}
		}})
		if err != nil || end.GetRun().GetStop() != mixwellv1.Stop_STOP_CANCELLED || end.GetRun().GetStoredDraws() < seen {
			t.Fatalf("after %d draws: %v, %v", seen, end, err)
		}
		answer, err := c.Run(run.GetId()).Summarise(t.Context(), &mixwellv1.SummariseRunRequest{})
		if s := answer.GetSummary(); err != nil || s.GetConverged() || !strings.Contains(s.GetFindings()[0].GetEvidence(), "burn-in") {
			t.Errorf("the summary is %v, %v", s, err)
		}
	})
}
