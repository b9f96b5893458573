package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"
	"google.golang.org/grpc"

	"github.com/mixwell/mixwell/cmd/mixwell/internal/inputs"
	"github.com/mixwell/mixwell/coordinator"
	"github.com/mixwell/mixwell/coordinator/store"
	"github.com/mixwell/mixwell/shared/access"
	"github.com/mixwell/mixwell/shared/quote"
	"github.com/mixwell/mixwell/shared/rpc"
	"github.com/mixwell/mixwell/worker"
)

func coordinatorCommand() *cobra.Command {
	var listen, dir string
	var monitor address
	var dashboard dashboardFlag
	var log logLevel
	cmd := &cobra.Command{
		Use:   "coordinator",
		Short: "Accept runs, and share them among the workers that dial in",
		Args:  takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			door, err := access.Listen(ctx, "--listen", listen, credentialsDir())
			if err != nil {
				return err
			}
			defer door.Close()
			logger := log.logger()
			c := coordinator.New(func(id string) string { return filepath.Join(dir, id) }, logger)
			if err := c.Adopt(dir); errors.Is(err, store.ErrBusy) {
				return err
			} else if err != nil {
				return badOption("--dir", "%v", err)
			}
			if monitor != "" {
				listener, err := new(net.ListenConfig).Listen(ctx, "tcp", string(monitor))
				if err != nil {
					return err
				}
				logger.Info("serving metrics and health checks", "address", listener.Addr())
				go func() {
					if err := c.Monitor(ctx, listener); err != nil {
						logger.Error("the metrics and health checks have stopped", "error", err)
					}
				}()
			}
			stopDashboard, err := dashboard.beside(ctx, door, c)
			if err != nil {
				return err
			}
			defer stopDashboard()
			fmt.Println("listening on", door.Addr())
			return c.Serve(ctx, door, door.ServerOptions()...)
		},
	}
	cmd.Flags().StringVar(&listen, "listen", "127.0.0.1:7070", "the `ADDR` to listen on; port 0 picks a free one, and beyond loopback it needs --credentials")
	cmd.Flags().Var(&monitor, "metrics", "serve Prometheus metrics and gRPC health checks here, with no TLS and no token")
	dashboard.add(cmd)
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
			return at.connect(access.Worker, func(conn grpc.ClientConnInterface) error { return worker.Run(cmd.Context(), conn, config) })
		},
	}
	at.require(cmd)
	cmd.Flags().Var(&cores, "cores", "how many packs of 8 chains to run at once")
	log.add(cmd, hclog.Info)
	return cmd
}

func credentialsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "credentials DIR",
		Short: "Make the certificate and the tokens that a coordinator needs beyond loopback",
		Args:  takes("a new folder"),
		RunE: func(_ *cobra.Command, args []string) error {
			if err := access.Make(args[0]); err != nil {
				return err
			}
			_, err := fmt.Printf("Give the coordinator, its workers and its users --credentials %s\n"+
				"A worker needs only coordinator.crt and worker.token, and a user only coordinator.crt and user.token.\n", quote.Words(args[0]))
			return err
		},
	}
}
