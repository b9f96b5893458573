//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

const slurmConf = `ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=%[1]s/munge.sock
SlurmUser=root
StateSaveLocation=%[1]s/state
SlurmdSpoolDir=%[1]s/spool
SlurmctldPidFile=%[1]s/slurmctld.pid
SlurmdPidFile=%[1]s/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4
PartitionName=main Nodes=ALL Default=YES State=UP
`

// withSlurm returns a shell in a network namespace that has a Slurm of one node.
func withSlurm(t *testing.T) shell {
	for _, name := range []string{"slurmctld", "slurmd", "sbatch", "munged", "ip"} {
		if _, err := exec.LookPath(name); err != nil || os.Getuid() != 0 || testing.Short() {
			t.Skip("needs root, Slurm, munge and iproute2, and is not short")
		}
	}
	s := newShell(t, 20).namespace("slurm")
	s.ip("address add 127.0.0.2/8 dev lo") // or Slurm's resolver finds no IPv4 at all
	conf := filepath.Join(s.dir, "slurm.conf")
	s.must(os.WriteFile(conf, fmt.Appendf(nil, slurmConf, s.dir), 0o666))
	s = s.with("SLURM_CONF=" + conf)
	s.tool("mungekey", "--create", "--keyfile=munge.key")
	daemon := func(name string, args ...string) {
		cmd := s.program(name, args...)
		s.must(cmd.Start())
		t.Cleanup(func() { _ = cmd.Process.Signal(syscall.SIGTERM); _ = cmd.Wait() })
	}
	file := func(flag, name string) string { return flag + "=" + filepath.Join(s.dir, name) }
	daemon("munged", "--foreground", "--force", file("--key-file", "munge.key"), file("--socket", "munge.sock"), file("--pid-file", "munge.pid"), file("--seed-file", "munge.seed"))
	s.until(func() bool { _, err := os.Stat(filepath.Join(s.dir, "munge.pid")); return err == nil })
	daemon("slurmctld", "-D", "-c")
	daemon("slurmd", "-D", "-N", "localhost")
	s.until(func() bool { out, _ := s.program("sinfo", "-h", "-o", "%T").Output(); return string(out) == "idle\n" })
	t.Cleanup(func() {
		s.tool("scancel", "--partition=main")
		s.until(func() bool { return s.tool("squeue", "-h") == "" })
	})
	return s
}

func TestSlurmReplacesJobsAndCancelsThemAtTheEnd(t *testing.T) {
	t.Parallel()
	s := withSlurm(t)
	flag, _ := s.cluster(0)
	const line = runModel + " --quiet --burnin 1000 --thin 1e5 --sampler metropolis"
	id := strings.TrimSpace(s.run(0, line+" --draws 1e9 --detach"+flag))
	s.run(1, "slurm "+id+flag+" -- --partition=absent")

	fleet := s.spawn("slurm "+id+flag+" -- --time=1 --nice", "job submitted")
	jobs := func(state string) []string { return strings.Fields(s.tool("squeue", "-h", "-o", "%A", "-t", state)) }
	working := func() bool { return len(jobs("RUNNING")) == 2 && strings.Count(s.run(0, "workers"+flag), "\n") == 3 }
	s.until(working)
	ended := "CANCELLED"
	if *long { // Slurm's shortest limit is a minute
		ended = "TIMEOUT"
	} else {
		s.tool("scancel", jobs("RUNNING")[0])
	}
	s.until(func() bool { return len(jobs(ended)) > 0 })
	s.until(working)

	s.run(0, "cancel "+id+flag)
	if status := fleet.wait(); status != 0 || !strings.Contains(fleet.rest.String(), "state="+ended) {
		t.Errorf("exit status %d after\n%s", status, &fleet.rest)
	}
	s.until(func() bool { return s.tool("squeue", "-h") == "" })
}
