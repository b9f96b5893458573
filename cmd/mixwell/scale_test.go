//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/mixwell/mixwell/cmd/mixwell/internal/client"
	"github.com/mixwell/mixwell/coordinator/dispatch"
	"github.com/mixwell/mixwell/coordinator/store"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/access"
	"github.com/mixwell/mixwell/shared/block"
	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/model"
	"github.com/mixwell/mixwell/shared/rpc"
	"github.com/mixwell/mixwell/worker/pack"
)

func TestMoreChainsNeedFewerIterationsAndStillSeeModes(t *testing.T) {
	sizes := []int{16, 128}
	if *long {
		sizes = append(sizes, 1024)
	} else if testing.Short() {
		t.Skip("not short")
	}
	t.Parallel()
	s, iterations := newShell(t, 20), map[int]int64{}
	s.write("modes.bug", "model { x ~ dnorm(0, 0.01)\n y ~ dnorm(x * x, 100) }")
	for _, chains := range sizes {
		s.run(0, fmt.Sprintf("%s --until-ess 1e5 --chains %d --out %[2]d", runModel, chains))
		iterations[chains] = committed(filepath.Join(s.dir, fmt.Sprint(chains)))
		s.run(3, fmt.Sprintf("run modes.bug --set y=100 --seed 1 --sampler metropolis --burnin 500 --draws 200 --chains %d", chains))
	}
	t.Log("iterations of each pack, by chains:", iterations)
	if iterations[16] < 4*iterations[128] || iterations[128] < iterations[1024] {
		t.Error("more chains did not shorten the run enough")
	}
}

// The benchmarks below are for -benchtime 1x.

func BenchmarkTwoWorkers(b *testing.B) {
	s := newShell(b, 1000)
	var took [3]time.Duration
	for b.Loop() {
		for _, workers := range []int{1, 2} {
			flag, stop := s.cluster(workers)
			began := time.Now()
			s.run(answered, runModel+" --quiet --sampler metropolis --burnin 1000 --thin 100 --draws 2000"+flag)
			took[workers] += time.Since(began)
			stop()
		}
	}
	b.ReportMetric(took[1].Seconds(), "s/one")
	b.ReportMetric(took[1].Seconds()/took[2].Seconds(), "speed-up")
}

func cpuTime() time.Duration {
	var u syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &u) // cannot fail
	return time.Duration(u.Utime.Nano() + u.Stime.Nano())
}

// BenchmarkCheckpoint does all that one checkpoint costs, on both sides, and sets
// that CPU time against the slice that the scheduler gives the pack in a long run.
func BenchmarkCheckpoint(b *testing.B) {
	for _, nodes := range []int{10, 400_000} {
		b.Run(fmt.Sprint(nodes, "-nodes"), func(b *testing.B) {
			s := shell{TB: b}
			m, err := model.Compile(&mixwellv1.Job{Monitors: []string{"mu"}, ModelText: "model { mu ~ dnorm(0, 1)\n for (i in 1:length(y)) { x[i] ~ dnorm(mu, 1)\n y[i] ~ dpois(exp(x[i])) } }",
				Data: []*mixwellv1.Array{{Name: "y", Dims: []int64{int64(nodes)}, Values: make([]float64, nodes)}},
			})
			s.must(err)
			plan, err := pack.NewPlan(m, lanes.Best())
			s.must(err)
			p, chains := plan.New(), [8]pack.Chain{}
			for i := range chains {
				chains[i] = pack.Chain{Index: i, Seed: uint64(i + 1), Dispersion: float64(i) / 8}
			}
			_, err = p.Start(b.Context(), chains)
			s.must(err)
			w, err := store.Create(b.TempDir(), &mixwellv1.FolderJob{Options: &mixwellv1.RunOptions{Chains: 8, Thin: 1}}, nil)
			s.must(err)
			defer w.Close()
			travel := func(c *mixwellv1.Checkpoint) *mixwellv1.Checkpoint {
				wire, err := proto.Marshal(c)
				c = &mixwellv1.Checkpoint{}
				s.must(cmp.Or(err, proto.Unmarshal(wire, c)))
				return c
			}
			const rounds = 10
			var cost time.Duration
			for b.Loop() {
				for range rounds {
					p.Step(true)
					began := cpuTime()
					c := travel(p.Checkpoint())
					s.must(w.Append(0, block.Append(nil, block.Shape{Columns: 1}, c.Iteration-1, make([]lanes.Row, 1))[:block.HeaderSize], c.Iteration))
					s.must(cmp.Or(w.Keep(0, c, nil), w.Commit(nil, nil), p.Restore(chains, travel(c))))
					cost += cpuTime() - began
				}
			}
			size, now, schedule := proto.Size(p.Checkpoint()), time.Now(), dispatch.Scheduler{}
			schedule.Join(1, now)
			schedule.Add("run", 1)
			schedule.Advance("run", 2)
			s.must(schedule.Release(schedule.Assign(now)[0].Epoch, 1, size, now.Add(time.Minute)))
			b.ReportMetric(float64(size)/1e6, "MB")
			b.ReportMetric(100*cost.Seconds()/float64(rounds*b.N)/schedule.Assign(now)[0].Slice.Seconds(), "%-of-slice")
		})
	}
}

// feed is a worker that sends noise, so that the coordinator does nearly all the
// work. It makes a block and then rests, if it is told to.
func feed(ctx context.Context, address string, columns int, noise []lanes.Row, rest time.Duration) error {
	conn, err := access.Dial(ctx, address, "", access.Worker)
	if err != nil {
		return err
	}
	defer conn.Close()
	stream, err := mixwellv1.NewWorkerServiceClient(conn).Work(ctx)
	if err != nil {
		return err
	}
	var sending sync.Mutex
	send := func(m any) error {
		sending.Lock()
		defer sending.Unlock()
		return stream.SendMsg(m)
	}
	go func() {
		for range time.Tick(5 * time.Second) {
			if send(&mixwellv1.WorkRequest{Message: &mixwellv1.WorkRequest_Heartbeat{Heartbeat: &mixwellv1.Heartbeat{}}}) != nil {
				return
			}
		}
	}()
	shape, zeros := block.Shape{Columns: columns, Chains: 8}, make([]float64, 8*columns)
	err = send(&mixwellv1.WorkRequest{Message: &mixwellv1.WorkRequest_Hello{Hello: &mixwellv1.Hello{Version: rpc.Version, Build: rpc.Build(), Cores: 1}}})
	for err == nil {
		var m *mixwellv1.WorkResponse
		if m, err = stream.Recv(); m.GetLease() == nil {
			continue
		}
		l, began := m.GetLease(), time.Now()
		at := l.GetCheckpoint().GetIteration()
		for at < l.Stop && err == nil && time.Since(began) < l.Slice.AsDuration() {
			n, data := min(shape.Capacity(), int(l.Stop-at)), rpc.BlockBuffer()
			if rest > 0 {
				n = min(n, 100)
			}
			*data = block.Append(*data, shape, at, noise[rand.IntN(len(noise)/2):][:n*columns])
			err, at = send(rpc.OutgoingBlock{Epoch: l.Epoch, Data: data}), at+int64(n)
			time.Sleep(rest)
		}
		release := &mixwellv1.Release{Epoch: l.Epoch, Checkpoint: &mixwellv1.Checkpoint{Iteration: at}}
		if l.Checkpoint == nil {
			release.Start = &mixwellv1.PackStart{Chains: []*mixwellv1.Inits{{}, {}, {}, {}, {}, {}, {}, {}}, Columns: zeros}
		}
		if at == l.Stop {
			release.Report = &mixwellv1.PackReport{Acceptance: zeros, Steps: zeros}
		}
		err = cmp.Or(err, send(&mixwellv1.WorkRequest{Message: &mixwellv1.WorkRequest_Release{Release: release}}))
	}
	return err
}

// usage returns a process's CPU seconds, and its peak memory in MB, so far.
func usage(s shell, pid int) (cpu, memory float64) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	s.must(err)
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	s.must(err)
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var user, system float64
	_, err = fmt.Sscan(strings.Join(strings.Fields(string(stat))[13:15], " ")+peak, &user, &system, &memory)
	s.must(err)
	return (user + system) / 100, memory / 1e3
}

// BenchmarkCoordinator feeds a real coordinator, with a user watching, up to the
// run's summary. MB/s is up to the last commit, and the other two up to the summary.
func BenchmarkCoordinator(b *testing.B) {
	for _, tc := range []struct {
		name                    string
		workers, columns, draws int
		rest                    time.Duration
	}{
		{"1e8-values", 2, 10, 625_000, 0}, {"1e9-values", 2, 10, 6_250_000, 0}, {"1000-workers", 1000, 10, 1000, time.Second},
	} {
		b.Run(tc.name, func(b *testing.B) {
			s, noise := newShell(b, 0), make([]lanes.Row, 1<<17)
			for i := range 8 * len(noise) {
				noise[i/8][i%8] = rand.NormFloat64()
			}
			b.Setenv("XDG_CONFIG_HOME", b.TempDir())
			s = s.with("XDG_CONFIG_HOME=" + os.Getenv("XDG_CONFIG_HOME"))
			p := s.spawn("coordinator --listen 127.0.0.1:0 --log-level warn", "listening on ")
			address := strings.TrimPrefix(p.cue, "listening on ")
			conn, err := access.Dial(b.Context(), address, "", access.User)
			s.must(err)
			defer conn.Close()
			c := client.New(conn)
			ctx, stop := context.WithCancel(b.Context())
			var feeders sync.WaitGroup
			defer feeders.Wait()
			defer stop()
			for range tc.workers {
				feeders.Go(func() {
					if err := feed(ctx, address, tc.columns, noise, tc.rest); ctx.Err() == nil {
						b.Error(err)
					}
				})
			}
			s.until(func() bool { workers, _ := c.Workers(ctx); return len(workers) == tc.workers })

			var sampling time.Duration
			var cpu, memory float64
			for b.Loop() {
				began := time.Now()
				run, err := c.Submit(ctx, &mixwellv1.Job{ModelText: fmt.Sprintf("model { for (i in 1:%d) { x[i] ~ dnorm(0, 1) } }", tc.columns-1)},
					&mixwellv1.RunOptions{Chains: int32(8 * tc.workers), Burnin: new(int64(0)), Draws: int64(tc.draws)})
				s.must(err)
				end, err := c.Watch(ctx, run.Id, client.Listener{News: func(news *mixwellv1.RunInfo) {
					if committed(filepath.Join(s.dir, runsFolder, run.Id)) < int64(tc.draws) {
						sampling = time.Since(began)
					}
					if news.Phase != mixwellv1.Phase_PHASE_SUMMARISING {
						cpu, memory = usage(s, p.Process.Pid)
					}
				}})
				if s.must(err); end.Run.Stop != mixwellv1.Stop_STOP_DRAWS {
					b.Fatal(end.Run.StopMessage)
				}
			}
			stop()
			p.end(os.Interrupt)
			stored := float64(64*tc.workers*tc.columns*tc.draws) / 1e6
			b.ReportMetric(stored/sampling.Seconds(), "MB/s")
			b.ReportMetric(stored/cpu, "MB/CPU-s")
			b.ReportMetric(memory, "MB-sampling")
			b.ReportMetric(float64(p.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1e3, "MB-peak")
		})
	}
}
