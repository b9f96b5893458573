// Mixwell samples the posterior of a BUGS model, on one machine or on many.
// docs/cli.md is its manual.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mixwell/mixwell/shared/rpc"
	"github.com/mixwell/mixwell/shared/wire"
)

const (
	exitFailure      = 1
	exitBadInput     = 2
	exitNotConverged = 3
)

// errNotConverged is an exit status only: the results have said the rest.
var errNotConverged = errors.New("not converged")

func main() {
	// Memory that is never touched costs nothing, but it puts off the first garbage
	// collections, which would take a good part of a small run's time.
	ballast := make([]byte, 32<<20)
	// A large run's heap is mostly numbers, which cost little to collect.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(40)
	}
	status := execute()
	runtime.KeepAlive(ballast)
	os.Exit(status)
}

func execute() (status int) {
	defer func() {
		if fault := recover(); fault != nil {
			fmt.Fprintln(os.Stderr, "mixwell: internal error:", fault)
			status = exitFailure
		}
	}()
	// The first signal asks the command to stop, and a second kills it.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	root, began := rootCommand(), false
	for _, command := range root.Commands() {
		run := command.RunE
		command.RunE = func(cmd *cobra.Command, args []string) error {
			began = true
			return run(cmd, args)
		}
	}
	command, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errNotConverged):
		return exitNotConverged
	case !began:
		fmt.Fprintf(os.Stderr, "mixwell: %v\nSee '%s --help'.\n", err, command.CommandPath())
		return exitBadInput
	case wire.InputErrors(err) != nil:
		fmt.Fprintln(os.Stderr, err)
		return exitBadInput
	case errors.Is(err, context.Canceled):
		err = errors.New("interrupted")
	}
	fmt.Fprintln(os.Stderr, "mixwell:", err)
	return exitFailure
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "mixwell",
		Short: "Sample the posterior of a BUGS model, and show whether the chains converged",
		Long: "Mixwell samples the posterior of a BUGS model, and shows whether the chains converged.\n\n" +
			"Exit status: 0 success, 3 finished but not converged, 2 bad input, 1 any other failure.",
		Version:       rpc.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("mixwell {{.Version}}\n")
	addCredentialsFlag(root)
	root.AddCommand(
		runCommand(), resumeCommand(), checkCommand(), summaryCommand(), diagnoseCommand(), reportCommand(), exportCommand(),
		coordinatorCommand(), workerCommand(), credentialsCommand(), slurmCommand(),
		runsCommand(), workersCommand(), watchCommand(), cancelCommand(), deleteCommand(), versionCommand(),
	)
	return root
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version and the instruction set in use",
		Args:  takes(),
		RunE: func(*cobra.Command, []string) error {
			set, err := instructionSet()
			if err == nil {
				_, err = fmt.Printf("mixwell %s (%s)\n", rpc.Version, set.Name)
			}
			return err
		},
	}
}
