package main

import (
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/mixwell/mixwell/cmd/mixwell/internal/client"
	"github.com/mixwell/mixwell/cmd/mixwell/internal/inputs"
	"github.com/mixwell/mixwell/cmd/mixwell/internal/progress"
	"github.com/mixwell/mixwell/coordinator"
	"github.com/mixwell/mixwell/coordinator/store"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

func runsCommand() *cobra.Command {
	var at address
	cmd := &cobra.Command{
		Use:   "runs",
		Short: "List a coordinator's runs",
		Args:  takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return at.call(func(c *client.Client) error {
				runs, err := c.List(cmd.Context())
				if err != nil {
					return err
				}
				w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
				fmt.Fprintln(w, "RUN\tMODEL\tCREATED\tCHAINS\tSTORED\tSTATE")
				for _, run := range runs {
					fmt.Fprintf(w, "%s\t%s\t%s\t%d\t%d\t%s\n", printable(run.GetId()), printable(run.GetModelName()),
						run.GetCreated().AsTime().Local().Format(time.DateTime), run.GetOptions().GetChains(), run.GetStoredDraws(), state(run))
				}
				return w.Flush()
			})
		},
	}
	at.require(cmd)
	return cmd
}

func state(run *mixwellv1.RunInfo) string {
	switch stop := strings.ReplaceAll(stopName(run.GetStop()), "_", " "); {
	case run.GetPhase() != mixwellv1.Phase_PHASE_ENDED:
		return progress.Describe(run)
	case run.GetConverged():
		return "converged"
	case coordinator.Summarised(run.GetStop()):
		return "not converged (" + stop + ")"
	default:
		return stop
	}
}

func cancelCommand() *cobra.Command {
	var at address
	cmd := &cobra.Command{
		Use:   "cancel RUN",
		Short: "Stop a coordinator's run, and keep what it has drawn",
		Args:  takes("a run's id"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return at.call(func(c *client.Client) error {
				run, err := c.Cancel(cmd.Context(), inputs.Text(args[0]))
				if err == nil {
					_, err = fmt.Println(run.GetStopMessage())
				}
				return err
			})
		},
	}
	at.require(cmd)
	return cmd
}

func workersCommand() *cobra.Command {
	var at address
	cmd := &cobra.Command{
		Use:   "workers",
		Short: "List a coordinator's workers",
		Args:  takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return at.call(func(c *client.Client) error {
				workers, err := c.Workers(cmd.Context())
				if err != nil {
					return err
				}
				w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
				fmt.Fprintln(w, "WORKER\tJOINED\tCORES\tBUSY")
				for _, worker := range workers {
					fmt.Fprintf(w, "%s\t%s\t%d\t%d\n", printable(worker.GetName()),
						worker.GetJoined().AsTime().Local().Format(time.DateTime), worker.GetCores(), worker.GetBusy())
				}
				return w.Flush()
			})
		},
	}
	at.require(cmd)
	return cmd
}

func watchCommand() *cobra.Command {
	r := &runFlags{}
	cmd := &cobra.Command{
		Use:   "watch RUN",
		Short: "Show a coordinator's run until it ends, and print its answer; Ctrl-C leaves it going",
		Args:  takes("a run's id"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return r.coordinator.call(func(c *client.Client) error {
				run, err := c.Find(cmd.Context(), inputs.Text(args[0]))
				if err != nil {
					return err
				}
				end, err := r.show(cmd.Context(), run, c.Watch)
				if err != nil {
					return err
				}
				return r.print(end)
			})
		},
	}
	r.coordinator.require(cmd)
	r.addOutputFlags(cmd)
	return cmd
}

func deleteCommand() *cobra.Command {
	var at address
	cmd := &cobra.Command{
		Use:   "delete RUN",
		Short: "Remove a run that has ended, and its draws",
		Args:  takes(runArgument),
		RunE: func(cmd *cobra.Command, args []string) error {
			if at == "" {
				return store.Delete(args[0])
			}
			return at.call(func(c *client.Client) error { return c.Delete(cmd.Context(), inputs.Text(args[0])) })
		},
	}
	cmd.Flags().Var(&at, "coordinator", "RUN is the id of a run at this host and port, not a folder")
	return cmd
}
