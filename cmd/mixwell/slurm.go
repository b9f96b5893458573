package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/mixwell/mixwell/cmd/mixwell/internal/client"
	"github.com/mixwell/mixwell/cmd/mixwell/internal/inputs"
	"github.com/mixwell/mixwell/cmd/mixwell/internal/slurm"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/block"
	"github.com/mixwell/mixwell/shared/rpc"
)

func slurmCommand() *cobra.Command {
	var at address
	var log logLevel
	workers, cores := count{least: 1, most: 4096}, count{value: 1, least: 1, most: rpc.MaxCores}
	cmd := &cobra.Command{
		Use:     "slurm RUN [-- SBATCH-OPTION...]",
		Short:   "Keep workers going as Slurm jobs until a coordinator's run ends",
		Example: "  mixwell slurm ID --coordinator login1:7070 --credentials ~/keys --cores 8 -- --time=1:00:00 --partition=short",
		Args: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				args = args[:dash]
			}
			return takes("a run's id")(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			worker, err := workerLine(at, cores.value)
			if err != nil {
				return err
			}
			return at.call(func(c *client.Client) error {
				run, err := c.Find(cmd.Context(), inputs.Text(args[0]))
				if err != nil {
					return err
				}
				if credentialsDir() == "" {
					warn([]string{"the coordinator is on loopback, so only jobs on this host can reach it"})
				}
				if !workers.given {
					workers.value = (int64(block.Packs(int(run.GetOptions().GetChains()))) + cores.value - 1) / cores.value
				}
				return supply(cmd.Context(), c, run, slurm.Fleet{
					Name: "mixwell-" + run.GetId(), Size: int(workers.value), Cores: int(cores.value), Command: worker, Options: args[1:], Log: log.logger(),
				})
			})
		},
	}
	at.require(cmd)
	cmd.Flags().Var(&workers, "workers", "how many jobs to keep going (default: enough for a core to each pack of 8 chains)")
	cmd.Flags().Var(&cores, "cores", "the cores of each job")
	log.add(cmd, hclog.Info)
	return cmd
}

// workerLine returns the command that starts a worker of this very build.
func workerLine(at address, cores int64) ([]string, error) {
	self, err := os.Executable()
	line := []string{self, "worker", "--coordinator", string(at), "--cores", strconv.FormatInt(cores, 10)}
	if dir := credentialsDir(); dir != "" && err == nil {
		dir, err = filepath.Abs(dir)
		line = append(line, "--credentials", dir)
	}
	return line, err
}

// supply keeps the fleet going for as long as the run is.
func supply(ctx context.Context, c *client.Client, run *mixwellv1.RunInfo, fleet slurm.Fleet) error {
	if run.GetPhase() != mixwellv1.Phase_PHASE_ENDED {
		ctx, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		kept := make(chan error, 1)
		go func() {
			kept <- fleet.Keep(ctx)
			stop(nil)
		}()
		end, err := c.Watch(ctx, run.GetId(), client.Listener{Lost: warnLost})
		stop(nil)
		if failure := <-kept; failure != nil {
			return failure
		} else if errors.Is(err, context.Canceled) {
			return errors.New("the jobs are cancelled, and the run waits for other workers")
		} else if err != nil {
			return err
		}
		run = end.GetRun()
	}
	_, err := fmt.Println(run.GetStopMessage())
	return err
}
