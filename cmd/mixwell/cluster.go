package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"
	"google.golang.org/grpc"

	"github.com/mixwell/mixwell/cmd/mixwell/internal/client"
	"github.com/mixwell/mixwell/cmd/mixwell/internal/inputs"
	"github.com/mixwell/mixwell/cmd/mixwell/internal/progress"
	"github.com/mixwell/mixwell/coordinator"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/rpc"
	"github.com/mixwell/mixwell/worker"
)

func coordinatorCommand() *cobra.Command {
	var listen, dir string
	var log logLevel
	cmd := &cobra.Command{
		Use:   "coordinator",
		Short: "Accept runs, and share them among the workers that dial in",
		Args:  takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			listener, err := coordinator.Listen(cmd.Context(), listen)
			if err != nil {
				return err
			}
			defer listener.Close()
			c := coordinator.New(func(id string) string { return filepath.Join(dir, id) }, log.logger())
			if err := c.Adopt(dir); err != nil {
				return badOption("--dir", "%v", err)
			}
			fmt.Println("listening on", listener.Addr())
			return c.Serve(cmd.Context(), listener)
		},
	}
	cmd.Flags().StringVar(&listen, "listen", "127.0.0.1:7070", "the loopback `ADDR` to listen on; port 0 picks a free one")
	cmd.Flags().StringVar(&dir, "dir", runsFolder, "keep the runs' folders in `DIR`")
	log.add(cmd, hclog.Info)
	return cmd
}

func workerCommand() *cobra.Command {
	var at address
	var log logLevel
	cores := count{value: int64(min(runtime.GOMAXPROCS(0), rpc.MaxCores)), least: 1, most: rpc.MaxCores}
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Lend this machine's cores to a coordinator",
		Args:  takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			set, err := instructionSet()
			if err != nil {
				return err
			}
			host, _ := os.Hostname() // only for the logs
			config := worker.Config{Name: fmt.Sprintf("%s/%d", inputs.Text(host), os.Getpid()), Cores: int(cores.value), SIMD: set, Log: log.logger()}
			config.Log.Info("dialling", "coordinator", string(at), "instructions", set.Name)
			return at.connect(func(conn grpc.ClientConnInterface) error { return worker.Run(cmd.Context(), conn, config) })
		},
	}
	at.require(cmd)
	cmd.Flags().Var(&cores, "cores", "how many packs of 8 chains to run at once")
	log.add(cmd, hclog.Info)
	return cmd
}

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
