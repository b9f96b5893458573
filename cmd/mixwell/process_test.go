//go:build unix

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mixwell/mixwell/shared/lanes"
)

const studentT = `model {
  for (i in 1:length(y)) { y[i] ~ dt(mu, 1, df) }
  mu ~ dnorm(0, 0.01)
  df ~ dgamma(2, 0.1)
}`

// shell runs mixwell in a folder that holds model.bug and data.json.
type shell struct {
	testing.TB
	dir   string
	env   []string
	netns string // the network namespace, if not the test's own
}

func newShell(t testing.TB, observations int) shell {
	rng, y := rand.New(rand.NewPCG(1, 2)), make([]float64, observations)
	for i := range y {
		y[i] = 3 + rng.NormFloat64()/math.Sqrt((rng.ExpFloat64()+rng.ExpFloat64())/2) // 4 degrees of freedom
	}
	home := t.TempDir()
	s := shell{TB: t, dir: t.TempDir(), env: append(os.Environ(), "GORACE="+quickRace, "HOME="+home, "XDG_CONFIG_HOME="+home, credentialsVariable+"=")}
	data, _ := json.Marshal(map[string]any{"y": y})
	s.write("data.json", string(data))
	s.write("model.bug", studentT)
	return s
}

func (s shell) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s shell) write(name, text string) {
	s.must(os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o666))
}

func (s shell) with(variable string) shell {
	s.env = append(slices.Clone(s.env), variable)
	return s
}

func (s shell) command(line string) *exec.Cmd { return s.program("mixwell", strings.Fields(line)...) }

func (s shell) program(name string, args ...string) *exec.Cmd {
	if s.netns != "" {
		name, args = "nsenter", append([]string{"--net=/var/run/netns/" + s.netns, name}, args...)
	}
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

// answered is either status of a run that finishes, where the verdict is beside the point.
const answered = -2

// run returns the output of a command that must exit with that status.
func (s shell) run(status int, line string) string {
	s.Helper()
	cmd, stderr := s.command(line), new(bytes.Buffer)
	cmd.Stderr = stderr
	out, err := cmd.Output()
	if got := exitStatus(err); got != status && (status != answered || got != 0 && got != exitNotConverged) {
		s.Fatalf("mixwell %s: %v, want status %d\n%s%s", line, err, status, out, stderr)
	}
	return string(out)
}

// until waits for something that must come, however busy the machine is.
func (s shell) until(done func() bool) {
	s.Helper()
	for began := time.Now(); !done(); time.Sleep(min(5*time.Millisecond+time.Since(began)/10, time.Second)) {
		if time.Since(began) > 3*time.Minute {
			s.Fatal("gave up waiting")
		}
	}
}

// process is a command that has been left running.
type process struct {
	*exec.Cmd
	cue  string       // the line that was waited for
	rest bytes.Buffer // what came after it; read it after wait
	wait func() int   // returns the exit status
}

func (p *process) signal(signal os.Signal) { _ = p.Process.Signal(signal) } // it may have ended

func (p *process) end(signal os.Signal) int {
	p.signal(signal)
	return p.wait()
}

// spawn leaves a command running once it has printed a line that holds cue.
func (s shell) spawn(line, cue string) *process {
	s.Helper()
	p, drained := &process{Cmd: s.command(line)}, make(chan struct{})
	out, err := p.StdoutPipe()
	s.must(err)
	p.Stderr = p.Stdout
	s.must(p.Start())
	p.wait = sync.OnceValue(func() int {
		<-drained
		return exitStatus(p.Wait())
	})
	s.Cleanup(func() { p.end(os.Kill) })
	lines, before := bufio.NewReader(out), ""
	for err == nil && !strings.Contains(p.cue, cue) {
		p.cue, err = lines.ReadString('\n')
		before += p.cue
	}
	go func() { _, _ = io.Copy(&p.rest, lines); close(drained) }()
	if err != nil {
		s.Fatalf("mixwell %s never printed %q:\n%s", line, cue, before)
	}
	p.cue = strings.TrimSpace(p.cue)
	return p
}

// start is spawn for a command that is only ever interrupted.
func (s shell) start(line, cue string) (found string, stop func() int) {
	s.Helper()
	p := s.spawn(line, cue)
	return p.cue, func() int { return p.end(os.Interrupt) }
}

// cluster starts a coordinator and one-core workers, and returns the flag that
// names the coordinator.
func (s shell) cluster(workers int) (flag string, stop func() int) {
	line, stop := s.start("coordinator --listen 127.0.0.1:0 --dir served", "listening on ")
	flag = " --coordinator " + strings.TrimPrefix(line, "listening on ")
	for range workers {
		s.start("worker --cores 1 --log-level info"+flag, "connected")
	}
	return flag, stop
}

const runModel = "run model.bug --data data.json --seed 1"

func TestOneSeedGivesOneExportEverywhere(t *testing.T) {
	t.Parallel()
	s := newShell(t, 20)
	const export = "export --include-burnin "
	s.run(0, runModel+" --out here")
	want := s.run(0, export+"here")
	if rows := strings.Count(want, "\n"); rows < 16*300 {
		t.Fatalf("only %d rows", rows)
	}
	same := func(run string) {
		t.Helper()
		if s.run(0, export+run) != want {
			t.Errorf("the export of %s differs", run)
		}
	}
	for _, set := range lanes.Available() {
		s.with("MIXWELL_SIMD="+set.Name).run(0, runModel+" --out "+set.Name)
		same(set.Name)
	}

	flag, stop := s.cluster(2)
	var answer struct{ Run string }
	s.must(json.Unmarshal([]byte(s.run(0, runModel+" --json --out copy"+flag)), &answer))
	same("copy")
	same(answer.Run + flag)
	s.run(2, runModel+" --out copy"+flag)
	if status := stop(); status != 0 {
		t.Errorf("the coordinator exited with %d", status)
	}

	flag, _ = s.cluster(0)
	same(answer.Run + flag)
	if list := s.run(0, "runs"+flag); strings.Count(list, "\n") != 2 || !strings.HasSuffix(list, " converged\n") {
		t.Errorf("after a restart the runs are\n%s", list)
	}
}

func TestDetachAndCancel(t *testing.T) {
	t.Parallel()
	s := newShell(t, 20)
	flag, _ := s.cluster(0)
	id := strings.TrimSpace(s.run(0, runModel+" --detach"+flag))
	for _, step := range [][2]string{
		{"runs", "waiting for a worker"}, {"cancel " + id, "cancelled"}, {"runs", "cancelled"}, {"summary " + id, "before every chain had a draw"},
	} {
		if got := s.run(0, step[0]+flag); !strings.Contains(strings.Join(strings.Fields(got), " "), step[1]) {
			t.Errorf("%s printed\n%s", step[0], got)
		}
	}
	s.run(2, "cancel ../served/"+id+flag)
	s.run(2, "run model.bug --out copy"+flag)
	if _, err := os.Stat(filepath.Join(s.dir, "copy")); err == nil {
		t.Error("bad input left a folder")
	}
}

func TestCtrlCKeepsWhatWasDrawn(t *testing.T) {
	t.Parallel()
	s := newShell(t, 20)
	const options = " --burnin 0 --thin 500"
	_, stop := s.start(runModel+options+" --draws 1e9 --out cut", "sampling, ")
	if status := stop(); status != 1 {
		t.Errorf("exit status %d", status)
	}
	if got := s.run(0, "summary cut"); !strings.Contains(got, "cancelled") {
		t.Errorf("summary printed\n%s", got)
	}
	s.run(3, runModel+options+" --draws 1 --out short")
	if want, _, _ := strings.Cut(s.run(0, "export short"), "\n2,"); !strings.HasPrefix(s.run(0, "export cut"), want) {
		t.Errorf("the export does not begin with\n%s", want)
	}
}

// BenchmarkLoopback times whole commands, in turn in one process and on a
// coordinator with two one-core workers. The ratio is of the median rates.
func BenchmarkLoopback(b *testing.B) {
	for _, tc := range []struct{ observations, draws, thin int }{{20, 200_000, 1}, {20, 20_000, 50}, {1000, 30_000, 1}} {
		b.Run(fmt.Sprintf("n=%d,thin=%d", tc.observations, tc.thin), func(b *testing.B) {
			s := newShell(b, tc.observations).with("GOMAXPROCS=2")
			flag, _ := s.cluster(2)
			var times [2][]float64
			for b.Loop() {
				for i, where := range []string{"", flag} {
					began := time.Now()
					s.run(0, fmt.Sprintf("%s --quiet --burnin 1000 --draws %d --thin %d%s", runModel, tc.draws, tc.thin, where))
					times[i] = append(times[i], time.Since(began).Seconds())
				}
			}
			median := func(x []float64) float64 { return slices.Sorted(slices.Values(x))[len(x)/2] }
			b.ReportMetric(median(times[0]), "s/local")
			b.ReportMetric(median(times[1]), "s/cluster")
			b.ReportMetric(median(times[0])/median(times[1]), "ratio")
		})
	}
}
