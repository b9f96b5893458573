//go:build unix

package main

import (
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/mixwell/mixwell/cmd/mixwell/internal/client"
	"github.com/mixwell/mixwell/coordinator/store"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/access"
	"github.com/mixwell/mixwell/shared/model"
)

var (
	long      = flag.Bool("long", false, "run the tests that take minutes")
	faultSeed = flag.Uint64("fault-seed", 1, "the seed of the faults")
)

// relay passes connections on to a coordinator that can move, and can cut them.
type relay struct {
	net.Listener
	mu     sync.Mutex
	target string
	conns  []net.Conn
}

func newRelay(s shell) *relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	r := &relay{Listener: listener}
	s.Cleanup(func() { r.Close(); r.cut() })
	go func() {
		for in, err := r.Accept(); err == nil; in, err = r.Accept() {
			r.pass(in)
		}
	}()
	return r
}

func (r *relay) pass(in net.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	out, err := net.Dial("tcp", r.target)
	if err != nil {
		in.Close()
		return
	}
	r.conns = append(r.conns, in, out)
	for _, way := range [][2]net.Conn{{in, out}, {out, in}} {
		go func() { _, _ = io.Copy(way[0], way[1]); in.Close(); out.Close() }()
	}
}

func (r *relay) point(target string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.target = target
}

func (r *relay) cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.conns {
		conn.Close()
	}
	r.conns = nil
}

// storm is a coordinator and two workers, all real processes, that faults befall.
type storm struct {
	shell
	rng         *rand.Rand
	relay       *relay
	flag        string
	client      *client.Client
	coordinator *process
	workers     [2]*process
}

func newStorm(s shell, rng *rand.Rand) *storm {
	s.run(0, "credentials keys")
	st := &storm{shell: s.with(credentialsVariable + "=keys"), rng: rng, relay: newRelay(s)}
	st.flag = " --coordinator " + st.relay.Addr().String()
	st.startCoordinator()
	for i := range st.workers {
		st.startWorker(i)
	}
	conn, err := access.Dial(s.Context(), st.relay.Addr().String(), filepath.Join(s.dir, "keys"), access.User)
	s.must(err)
	s.Cleanup(func() { conn.Close() })
	st.client = client.New(conn)
	return st
}

func (st *storm) startCoordinator() {
	st.coordinator = st.spawn("coordinator --listen 127.0.0.1:0 --dir served", "listening on ")
	st.relay.point(strings.TrimPrefix(st.coordinator.cue, "listening on "))
}

func (st *storm) startWorker(i int) {
	st.workers[i] = st.spawn(fmt.Sprintf("worker --cores %d%s", i+1, st.flag), "dialling")
}

// latest waits until the coordinator has that many runs and the last one is as wanted.
func (st *storm) latest(runs int, wanted func(*mixwellv1.RunInfo) bool) (run *mixwellv1.RunInfo) {
	st.until(func() bool {
		list, _ := st.client.List(st.Context()) // it may be away
		if len(list) == runs {
			run = list[runs-1]
		}
		return len(list) == runs && (run.Phase == mixwellv1.Phase_PHASE_ENDED || wanted(run))
	})
	return run
}

var faultKinds = []string{"kill worker", "kill coordinator", "freeze worker", "cut", "fence", "stop worker", "stop coordinator", "kill after commit"}

func (st *storm) strike(kind string, run *mixwellv1.RunInfo) {
	i := st.rng.IntN(len(st.workers))
	signalWorkers := func(signal syscall.Signal) {
		for _, w := range st.workers {
			w.signal(signal)
		}
	}
	switch kind {
	case "kill worker", "stop worker":
		st.workers[i].end(map[string]os.Signal{"kill worker": os.Kill, "stop worker": syscall.SIGTERM}[kind])
		st.startWorker(i)
	case "kill after commit": // or most kills would come before the first
		signalWorkers(syscall.SIGSTOP)
		defer signalWorkers(syscall.SIGCONT)
		st.until(func() bool { return committed(filepath.Join(st.dir, "served", run.Id)) >= run.StoredDraws })
		fallthrough
	case "kill coordinator":
		st.coordinator.end(os.Kill)
		st.startCoordinator()
	case "stop coordinator":
		st.coordinator.end(syscall.SIGTERM)
		st.startCoordinator()
	case "cut":
		st.relay.cut()
	case "freeze worker", "fence": // the second wakes to find its packs gone
		st.workers[i].signal(syscall.SIGSTOP)
		if kind == "fence" {
			st.relay.cut()
		}
		time.Sleep(time.Duration(st.rng.IntN(300)) * time.Millisecond)
		st.workers[i].signal(syscall.SIGCONT)
	}
}

func committed(folder string) int64 {
	f, err := store.Open(folder)
	if err != nil {
		return 0
	}
	return f.Info().GetStoredDraws()
}

const mixture = `model {
  for (i in 1:length(y)) {
    wide[i] ~ dbern(p)
    y[i] ~ dnorm(mu, tau / (1 + 8 * wide[i]))
  }
  p ~ dbeta(2, 8)
  mu ~ dnorm(0, 0.01)
  tau ~ dgamma(2, 2)
  next ~ dnorm(mu, tau)
}`

// The seed fixes which faults come, and after how many draws. Where exactly they
// land is up to the machine, and must not matter.
func TestFaultsChangeNoDraw(t *testing.T) {
	t.Parallel()
	const latent = "latent"                                           // the default sampler, on a model for its discrete and conjugate kernels
	samplers, quota := append([]string{latent}, model.Samplers...), 2 // faults in burn-in, and as many after it
	if *long {
		quota = 25
	} else if testing.Short() {
		samplers = samplers[:1]
	}
	for k, sampler := range samplers {
		t.Run(sampler, func(t *testing.T) {
			t.Parallel()
			st := newStorm(newShell(t, 20), rand.New(rand.NewPCG(*faultSeed, uint64(k))))
			if sampler == latent {
				sampler = model.Auto
				st.write("model.bug", mixture)
			}
			thin := 500
			if sampler == model.Auto || sampler == model.Gibbs { // whose iterations do more
				thin = 100
			}
			struck, kinds, next := map[mixwellv1.Phase]int{}, map[string]int{}, 2*quota*k
			for round := 1; struck[mixwellv1.Phase_PHASE_BURN_IN] < quota || struck[mixwellv1.Phase_PHASE_SAMPLING] < quota; round++ {
				// Burn-in and sampling then each take at least 100 stored draws.
				line := fmt.Sprintf("run model.bug --data data.json --quiet --chains 20 --thin %d --sampler %s --seed %d", thin, sampler, round)
				calm := st.fingerprint(st.run(0, fmt.Sprintf("%s --out calm-%d", line, round)), fmt.Sprintf("calm-%d", round))

				waiting, out, log := st.command(line+st.flag), new(bytes.Buffer), new(bytes.Buffer)
				waiting.Stdout, waiting.Stderr = out, log
				st.must(waiting.Start())
				t.Cleanup(func() { _ = waiting.Process.Kill() })
				var run *mixwellv1.RunInfo
				for due := int64(0); ; due = run.StoredDraws {
					due += 1 + st.rng.Int64N(8)
					run = st.latest(round, func(run *mixwellv1.RunInfo) bool {
						return run.StoredDraws >= due && struck[run.Phase] < quota && (run.Phase == mixwellv1.Phase_PHASE_BURN_IN || run.Phase == mixwellv1.Phase_PHASE_SAMPLING)
					})
					if run.Phase == mixwellv1.Phase_PHASE_ENDED {
						break
					}
					kind := faultKinds[next%len(faultKinds)]
					st.strike(kind, run)
					next, struck[run.Phase], kinds[kind] = next+1, struck[run.Phase]+1, kinds[kind]+1
				}
				if err := waiting.Wait(); err != nil {
					t.Fatalf("the waiting client: %v\n%s", err, log)
				}
				if st.fingerprint(out.String(), run.Id+st.flag) != calm {
					t.Fatalf("round %d differs from the calm run, after %v", round, kinds)
				}
			}
			t.Log(struck, kinds)
		})
	}
}

// fingerprint covers a run's export, and its answer but for the line that names it.
func (s shell) fingerprint(answer, run string) [32]byte {
	answer, _, _ = strings.Cut(answer, "\nSeed ")
	return sha256.Sum256([]byte(answer + s.run(0, "export --include-burnin "+run)))
}

// A worker behind a link that goes down says nothing more, not even that it has gone.
func TestAPartitionChangesNoDraw(t *testing.T) {
	if _, err := exec.LookPath("ip"); !*long || err != nil || os.Getuid() != 0 {
		t.Skip("needs -long, root and iproute2")
	}
	t.Parallel()
	s := newShell(t, 20)
	const line = runModel + " --quiet --thin 5000"
	calm := s.fingerprint(s.run(0, line+" --out calm"), "calm")
	s.run(0, "credentials keys")
	s = s.with(credentialsVariable + "=keys")

	near, far := s.namespace("near"), s.namespace("far")
	near.ip("link add near type veth peer name far netns " + far.netns)
	near.ip("address add 192.0.2.1/24 dev near")
	far.ip("address add 192.0.2.2/24 dev far")
	near.ip("link set near up")
	far.ip("link set far up")
	const at = " --coordinator 192.0.2.1:7070"
	near.spawn("coordinator --listen :7070 --dir served", "listening on ")
	far.spawn("worker --cores 2"+at, "connected")
	id := strings.TrimSpace(near.run(0, line+" --detach"+at))
	s.until(func() bool { return committed(filepath.Join(s.dir, "served", id)) > 0 })

	far.ip("link set far down")
	near.spawn("worker --cores 2"+at, "connected")
	if near.fingerprint(near.run(0, "watch "+id+at), id+at) != calm {
		t.Error("the run differs from the calm one")
	}
	workers := func() int { return strings.Count(near.run(0, "workers"+at), "\n") - 1 }
	if workers() != 1 {
		t.Error("the run ended before the partition could matter")
	}
	far.ip("link set far up")
	s.until(func() bool { return workers() == 2 })
}

// namespace returns a shell in a new network namespace, which has only loopback.
func (s shell) namespace(name string) shell {
	name = fmt.Sprintf("mixwell-%d-%s", os.Getpid(), name)
	s.ip("netns add " + name)
	outside := s
	s.Cleanup(func() { outside.ip("netns delete " + name) })
	s.netns = name
	s.ip("link set lo up")
	return s
}

func (s shell) ip(line string) { s.tool("ip", strings.Fields(line)...) }

// tool returns the output of another program, which must succeed.
func (s shell) tool(name string, args ...string) string {
	s.Helper()
	out, err := s.program(name, args...).CombinedOutput()
	if err != nil {
		s.Fatalf("%s %v: %v\n%s", name, args, err, out)
	}
	return string(out)
}
