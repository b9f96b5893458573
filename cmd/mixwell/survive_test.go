//go:build unix

package main

import (
	"encoding/csv"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

func TestARunInOneProcessSurvivesWhateverEndsIt(t *testing.T) {
	if testing.Short() {
		t.Skip("not short")
	}
	t.Parallel()
	s := newShell(t, 20)
	const line = runModel + " --sampler metropolis --burnin 20000 --thin 100 --draws 1500 --out "
	calm := s.fingerprint(s.run(answered, line+"calm"), "calm")

	// A limit on the size of a file stands in for a full disk.
	out, err := s.program("sh", "-c", "ulimit -f 100; exec mixwell "+line+"full").CombinedOutput()
	if exitStatus(err) != 1 || !strings.Contains(string(out), "file too large") || !strings.HasSuffix(string(out), "To go on: mixwell resume full\n") {
		t.Errorf("with a full disk: %v\n%s", err, out)
	}
	if s.fingerprint(s.run(answered, "resume full"), "full") != calm {
		t.Error("the run that filled the disk differs")
	}

	// This run has no end of its own, so the signals cannot come too late.
	const endless = runModel + " --sampler metropolis --burnin 1000 --thin 2000 --chains 8 --out "
	folder := filepath.Join(s.dir, "cut")
	p := s.spawn(endless+"cut --draws 1e9", "sampling, ")
	s.until(func() bool { return committed(folder) > 1 })
	for _, second := range []string{"resume cut", "delete cut"} {
		if out, err := s.command(second).CombinedOutput(); exitStatus(err) != 1 || !strings.Contains(string(out), "another mixwell process") {
			t.Errorf("%s in mid-run: %v\n%s", second, err, out)
		}
	}
	s.run(0, "summary cut")
	p.end(os.Kill)
	p = s.spawn("resume cut", "Seed 1")
	if p.end(syscall.SIGTERM) != 1 || !strings.HasSuffix(p.rest.String(), "To go on: mixwell resume cut\n") {
		t.Errorf("after SIGTERM came\n%s", &p.rest)
	}
	draws := " --draws " + strconv.FormatInt(committed(folder)+100, 10)
	s.run(answered, "resume cut"+draws)
	if s.fingerprint(s.run(answered, endless+"whole"+draws), "whole") != s.fingerprint(s.run(0, "summary cut"), "cut") {
		t.Error("the run that was killed differs")
	}
}

func TestResumeWatchAndDeleteOnACoordinator(t *testing.T) {
	t.Parallel()
	s := newShell(t, 20)
	calm := s.fingerprint(s.run(answered, runModel+" --draws 600 --out calm"), "calm")
	flag, _ := s.cluster(2)
	if list := s.run(0, "workers"+flag); strings.Count(list, "\n") != 3 {
		t.Errorf("the workers are\n%s", list)
	}
	id := strings.TrimSpace(s.run(0, runModel+" --draws 5 --detach"+flag))
	s.run(0, "watch "+id+flag) // though it has not converged
	if s.fingerprint(s.run(answered, "resume --draws 600 --out copy "+id+flag), "copy") != calm {
		t.Error("the extended run differs")
	}
	s.run(answered, "resume copy --draws 601")
	stranger := t.TempDir()
	s.with("HOME="+stranger).with("XDG_CONFIG_HOME="+stranger).run(1, "delete "+id+flag)
	s.run(0, "delete "+id+flag)
	s.run(2, "summary "+id+flag)
}

// Every later mixwell must read this folder. The export beside it was made by the
// one that wrote it.
func TestFormat1(t *testing.T) {
	t.Parallel()
	s := newShell(t, 0)
	s.must(os.CopyFS(filepath.Join(s.dir, "old"), os.DirFS("testdata/format-1")))
	want, err := os.ReadFile("testdata/format-1/export.csv")
	s.must(err)
	if got := s.run(0, "export old --include-burnin"); got != string(want) {
		t.Errorf("the export is\n%s", got)
	}
	if got := s.run(0, "summary old --expr 2*x"); !strings.Contains(got, "2*x") || !strings.Contains(got, "Seed 1,") {
		t.Errorf("the summary is\n%s", got)
	}
}

func TestRunningSummariesEqualThoseOfTheDraws(t *testing.T) {
	t.Parallel()
	s := newShell(t, 40)
	s.write("model.bug", `model {
		for (i in 1:length(y)) { u[i] ~ dnorm(mu, 1)
			y[i] ~ dnorm(u[i], 1) }
		mu ~ dnorm(0, 0.01)
	}`)
	const line = runModel + " --chains 11 --thin 3 --burnin 200 --expr 2*mu --out "
	type figures struct {
		Name           string
		Mean, SD, Rhat float64
	}
	var whole, lean struct{ Variables []figures }
	s.must(json.Unmarshal([]byte(s.run(answered, line+"whole --draws 400 --json")), &whole))
	s.must(json.Unmarshal([]byte(s.run(answered, line+"lean --draws 400 --json --running u")), &lean))
	read := func(run string) string {
		b, err := os.ReadFile(filepath.Join(s.dir, run, "running.csv"))
		s.must(err)
		return string(b)
	}
	rows, err := csv.NewReader(strings.NewReader(read("lean"))).ReadAll()
	if err != nil || len(rows) != 41 || len(lean.Variables) != 20+2 {
		t.Fatalf("%d rows beside %v, %v", len(rows), lean, err)
	}
	for _, want := range whole.Variables {
		if slices.Contains(lean.Variables, want) {
			continue
		}
		row := rows[slices.IndexFunc(rows, func(row []string) bool { return row[0] == want.Name })]
		mean, _ := strconv.ParseFloat(row[1], 64)
		sd, _ := strconv.ParseFloat(row[2], 64)
		if !(math.Abs(mean-want.Mean)+math.Abs(sd-want.SD) < 1e-12) {
			t.Errorf("got %v, want %v", row, want)
		}
	}

	flag, _ := s.cluster(1)
	s.run(answered, line+"short --draws 7 --running u"+flag)
	if len(read("short")) == 0 || !strings.Contains(s.run(answered, "resume short --draws 400"), "running.csv") || read("short") != read("lean") {
		t.Error("the extended run differs")
	}
	s.run(2, line+"bad --running v")
	s.run(2, line+"bad --running u --expr u[2]")
}
