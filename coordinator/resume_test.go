package coordinator

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/mixwell/mixwell/coordinator/dispatch"
	"github.com/mixwell/mixwell/coordinator/store"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/rpc"
)

func (b *bench) resume(id string, draws int64) error {
	_, err := b.users.ResumeRun(b.Context(), &mixwellv1.ResumeRunRequest{Id: id, Draws: draws})
	return err
}

func (b *bench) refused(what string, err error, want codes.Code) {
	b.Helper()
	if status.Code(err) != want {
		b.Errorf("%s: got %v, want %v", what, err, want)
	}
}

func TestAnExtensionOutlivesARestart(t *testing.T) {
	scenario(t, func(b *bench) {
		id := b.submit(2, nil)
		b.refused("a new target in mid-run", b.resume(id, 4), codes.FailedPrecondition)
		w := b.worker(rpc.Version)
		w.finish(0, 1, 2)
		b.expect(id, mixwellv1.Stop_STOP_DRAWS, 1, 2)
		b.refused("fewer draws", b.resume(id, 1), codes.InvalidArgument)
		b.must(b.resume(id, 0))
		b.expect(id, mixwellv1.Stop_STOP_DRAWS, 1, 2)
		b.must(b.resume(id, 4))
		b.stop()

		b = newBench(b.T, b.dir)
		synctest.Wait() // until the run is on its way to its mark
		b.worker(rpc.Version).finish(2, 3, 4)
		b.expect(id, mixwellv1.Stop_STOP_DRAWS, 1, 2, 3, 4)
	})
}

func TestARestartKeepsTheDeadlineAndResumeLiftsIt(t *testing.T) {
	scenario(t, func(b *bench) {
		began, id := time.Now(), b.submit(3, durationpb.New(20*time.Second))
		b.worker(rpc.Version).begin()
		b.stop()
		time.Sleep(10 * time.Second)
		b = newBench(b.T, b.dir)
		b.expect(id, mixwellv1.Stop_STOP_MAX_TIME, 1, 2)
		if took := time.Since(began).Round(time.Second); took != 20*time.Second {
			b.Errorf("it took %v of simulated time", took)
		}
		b.must(b.resume(id, 0))
		time.Sleep(time.Minute)
		b.worker(rpc.Version).finish(2, 3)
		b.expect(id, mixwellv1.Stop_STOP_DRAWS, 1, 2, 3)
	})
}

func TestAResumedRunNeverLosesItsFolderToBadInput(t *testing.T) {
	scenario(t, func(b *bench) {
		id, w := b.submit(1, nil), b.worker(rpc.Version)
		w.finish(0, 1)
		b.end(id)
		b.must(b.resume(id, 2))
		w.send(&mixwellv1.Failure{Epoch: w.lease().Epoch, InputErrors: &mixwellv1.InputErrors{Errors: []*mixwellv1.InputError{{Message: "too large"}}}})
		b.expect(id, mixwellv1.Stop_STOP_FAILED, 1)
	})
}

func TestAnotherVersionsRunIsNotResumed(t *testing.T) {
	if _, err := revive(&mixwellv1.FolderJob{Version: "0.0.1 arm64"}, nil, nil); err == nil || !strings.Contains(err.Error(), `"0.0.1 arm64" made the run`) {
		t.Errorf("got %v", err)
	}
}

func TestAPackThatKillsItsWorkersFailsItsRunButGoodbyesDoNot(t *testing.T) {
	scenario(t, func(b *bench) {
		id := b.submit(1, nil)
		for _, goodbye := range []bool{true, false} {
			if got := b.c.Runs()[0].Stop; got != mixwellv1.Stop_STOP_UNSPECIFIED {
				b.Fatalf("the run ended with %v", got)
			}
			for range dispatch.Convicted {
				w := b.worker(rpc.Version)
				if w.lease(); goodbye {
					w.send(&mixwellv1.Goodbye{})
				}
				b.must(w.stream.CloseSend())
				w.fate()
			}
		}
		if run := b.end(id).Run; run.Stop != mixwellv1.Stop_STOP_FAILED || !strings.Contains(run.StopMessage, "chains 1 to 8") {
			b.Errorf("the run ended as %v", run)
		}
		id = b.submit(1, nil)
		b.worker(rpc.Version).finish(0, 7)
		b.expect(id, mixwellv1.Stop_STOP_DRAWS, 7)
	})
}

func TestAWorkerOfAnotherBuildIsRefused(t *testing.T) {
	_, err := New(nil, hclog.NewNullLogger()).join(&mixwellv1.Hello{Version: rpc.Version, Build: "v0.0.0-other", Cores: 1})
	if status.Code(err) != codes.FailedPrecondition || !strings.Contains(err.Error(), "v0.0.0-other") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyARunThatHasEndedIsDeleted(t *testing.T) {
	scenario(t, func(b *bench) {
		id := b.submit(1, nil)
		remove := func(id string) error {
			_, err := b.users.DeleteRun(b.Context(), &mixwellv1.DeleteRunRequest{Id: id})
			return err
		}
		b.refused("in mid-run", remove(id), codes.FailedPrecondition)
		b.worker(rpc.Version).finish(0, 1)
		b.end(id)
		b.refused("by path", remove("./"+id), codes.NotFound)
		b.must(remove(id))
		b.refused("again", remove(id), codes.NotFound)
		if _, err := os.Stat(filepath.Join(b.dir, id)); err == nil {
			b.Error("the folder is still there")
		}
	})
}

func TestLimits(t *testing.T) {
	scenario(t, func(b *bench) {
		if err := New(nil, hclog.NewNullLogger()).Adopt(b.dir); !errors.Is(err, store.ErrBusy) {
			b.Errorf("a second coordinator got %v", err)
		}
		_, err := b.users.SubmitRun(b.Context(), &mixwellv1.SubmitRunRequest{
			Job: &mixwellv1.Job{ModelText: "model { for (i in 1:9000) { x[i] ~ dnorm(0, 1) } }"}, Options: &mixwellv1.RunOptions{Chains: MaxChains},
		})
		b.refused("too many series", err, codes.InvalidArgument)
		if testing.Short() {
			return
		}
		for range maxRuns {
			b.submit(1, nil)
		}
		synctest.Wait()
		_, err = b.users.SubmitRun(b.Context(), &mixwellv1.SubmitRunRequest{Job: &mixwellv1.Job{ModelText: modelText}})
		b.refused("too many runs", err, codes.ResourceExhausted)
	})
}

func TestMetricsAndHealth(t *testing.T) {
	b := newBench(t, t.TempDir())
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	b.must(err)
	ctx, stop := context.WithCancel(t.Context())
	monitored := make(chan error)
	go func() { monitored <- b.c.Monitor(ctx, listener) }()
	defer func() { stop(); b.must(<-monitored) }()
	b.submit(5, nil)
	w := b.worker(rpc.Version)
	w.begin()

	response, err := http.Get("http://" + listener.Addr().String() + "/metrics")
	b.must(err)
	text, err := io.ReadAll(response.Body)
	b.must(errors.Join(err, response.Body.Close()))
	// The block is a header and two columns of 2 draws of 8 chains, with checksums.
	for _, want := range []string{"mixwell_workers 1", "mixwell_busy_cores 1", "mixwell_runs 1", "mixwell_stored_bytes_total 280", "# TYPE mixwell_checkpoints_total counter"} {
		if !slices.Contains(strings.Split(string(text), "\n"), want) {
			t.Errorf("%q is not in\n%s", want, text)
		}
	}

	conn, err := rpc.Dial(listener.Addr().String())
	b.must(err)
	defer conn.Close()
	for _, want := range []string{"SERVING", "NOT_SERVING"} {
		got, err := grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
		if got.GetStatus().String() != want {
			t.Errorf("got %v, %v; want %s", got, err, want)
		}
		b.stop()
	}
}

func TestRunsArePrivateInAFolderThatIsNot(t *testing.T) {
	scenario(t, func(b *bench) {
		b.must(os.Chmod(b.dir, 0o755))
		info, err := os.Stat(filepath.Join(b.dir, b.submit(1, nil)))
		b.must(err)
		if info.Mode().Perm() != 0o700 {
			b.Errorf("the run's folder is %v", info.Mode())
		}
	})
}
