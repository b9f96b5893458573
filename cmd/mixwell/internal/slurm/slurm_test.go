//go:build unix

package slurm

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/hashicorp/go-hclog"
)

// The test against a real Slurm is in cmd/mixwell. Here every job fails at once.
func TestJobsThatKeepFailingAreNotReplacedForEver(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	t.Setenv("CALLS", filepath.Join(dir, "calls"))
	for name, script := range map[string]string{"sbatch": `echo "$@" >>"$CALLS"; echo '7;cluster'`, "squeue": "echo 7 FAILED"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	synctest.Test(t, func(t *testing.T) {
		err := Fleet{Name: "n", Size: 1, Cores: 8, Options: []string{"--time=5"}, Log: hclog.NewNullLogger()}.Keep(t.Context())
		calls, _ := os.ReadFile(os.Getenv("CALLS"))
		if err == nil || !strings.Contains(err.Error(), "3 worker jobs have failed") || strings.Count(string(calls), "--cpus-per-task=8 --no-requeue --time=5\n") != 3 {
			t.Errorf("got %v after\n%s", err, calls)
		}
	})
}
