// Package slurm keeps a number of worker jobs in Slurm's queue, through its
// commands sbatch, squeue and scancel.
package slurm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mixwell/mixwell/shared/quote"
)

const (
	// The queue is looked at ever more rarely, to spare a controller that many share.
	firstLook, rarestLook = time.Second, 30 * time.Second
	// patience bounds one of Slurm's commands.
	patience = time.Minute
	// Jobs that keep failing by themselves are not replaced for ever.
	failuresPerJob, failureMemory = 3, time.Hour
)

// A Fleet is a number of jobs that all run one command.
type Fleet struct {
	Name        string // of every job
	Size, Cores int
	Command     []string
	Options     []string // for sbatch; they override the fleet's own
	Log         hclog.Logger
}

// Keep submits the jobs and replaces those that end, until ctx ends or they keep
// failing. It then cancels them all.
func (f Fleet) Keep(ctx context.Context) (err error) {
	var jobs []string
	defer func() {
		if len(jobs) > 0 {
			f.Log.Info("cancelling the jobs", "jobs", strings.Join(jobs, ","))
			_, failure := call("", "scancel", append([]string{"--quiet"}, jobs...)...)
			err = errors.Join(err, failure)
		}
	}()
	var failures []time.Time
	for rest := firstLook; ; rest = min(rest+rest/8, rarestLook) {
		for len(jobs) < f.Size && ctx.Err() == nil {
			job, err := f.submit()
			if err != nil && rest == firstLook && len(jobs) == 0 { // the options are wrong
				return err
			} else if err != nil { // the controller is away, or a quota is reached
				f.Log.Warn("cannot submit a job now", "error", err)
				break
			}
			f.Log.Info("job submitted", "job", job)
			jobs = append(jobs, job)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(rest):
		}
		var failed int
		for jobs, failed = f.survivors(jobs); failed > 0; failed-- {
			failures = append(failures, time.Now())
		}
		for len(failures) > 0 && time.Since(failures[0]) > failureMemory {
			failures = failures[1:]
		}
		if len(failures) >= failuresPerJob*f.Size {
			return fmt.Errorf("%d worker jobs have failed within an hour; their output, by default in slurm-JOB.out, says why", len(failures))
		}
	}
}

func (f Fleet) submit() (string, error) {
	own := []string{"--parsable", "--job-name=" + f.Name, "--ntasks=1", "--cpus-per-task=" + strconv.Itoa(f.Cores), "--no-requeue"}
	// With exec, Slurm's SIGTERM reaches the worker, which hands its packs back.
	out, err := call("#!/bin/sh\nexec "+quote.Words(f.Command...)+"\n", "sbatch", append(own, f.Options...)...)
	if err != nil {
		return "", err
	}
	job, _, _ := strings.Cut(strings.TrimSpace(out), ";")
	if _, err := strconv.ParseUint(job, 10, 64); err != nil {
		return "", fmt.Errorf("sbatch printed %q, which is not a job's number", out)
	}
	return job, nil
}

// survivors returns the jobs that are queued or running, and how many failed.
func (f Fleet) survivors(jobs []string) (alive []string, failed int) {
	// Not by number: squeue fails on a job that the controller has forgotten.
	out, err := call("", "squeue", "--noheader", "--all", "--states=all", "--user="+strconv.Itoa(os.Getuid()), "--format=%A %T")
	if err != nil {
		f.Log.Warn("cannot see the queue", "error", err)
		return jobs, 0
	}
	states := map[string]string{}
	for line := range strings.Lines(out) {
		job, state, _ := strings.Cut(strings.TrimSpace(line), " ")
		states[job] = state
	}
	for _, job := range jobs {
		switch state := states[job]; state {
		case "FAILED", "OUT_OF_MEMORY", "BOOT_FAIL", "DEADLINE":
			failed++
			fallthrough
		case "", "TIMEOUT", "PREEMPTED", "NODE_FAIL", "CANCELLED", "COMPLETED":
			f.Log.Info("job ended", "job", job, "state", state)
		default:
			alive = append(alive, job)
		}
	}
	return alive, failed
}

// call is not cut short by Ctrl-C's context: a job whose number was never read
// could not be cancelled.
func call(input, name string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	cmd, stderr := exec.CommandContext(ctx, name, args...), new(bytes.Buffer)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), stderr
	out, err := cmd.Output()
	if said := bytes.TrimSpace(stderr.Bytes()); err != nil && len(said) > 0 {
		return "", fmt.Errorf("%s: %w: %s", name, err, said)
	} else if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return string(out), nil
}
