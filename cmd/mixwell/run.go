package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"
	"golang.org/x/term"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/mixwell/mixwell/cmd/mixwell/internal/client"
	"github.com/mixwell/mixwell/cmd/mixwell/internal/inputs"
	"github.com/mixwell/mixwell/cmd/mixwell/internal/local"
	"github.com/mixwell/mixwell/cmd/mixwell/internal/progress"
	"github.com/mixwell/mixwell/cmd/mixwell/internal/render"
	"github.com/mixwell/mixwell/coordinator"
	"github.com/mixwell/mixwell/coordinator/marks"
	"github.com/mixwell/mixwell/coordinator/store"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/rpc"
	"github.com/mixwell/mixwell/worker"
)

// runsFolder is where runs go if no other place is named.
const runsFolder = "mixwell-runs"

type runFlags struct {
	spec                                   inputs.Spec
	exprs                                  []string
	given, out                             string
	seed, chains, burnin, thin, draws, ess count
	maxTime                                time.Duration
	coordinator                            address
	log                                    logLevel
	detach, quiet, json                    bool
}

func runCommand() *cobra.Command {
	r := &runFlags{
		seed:   count{most: 1<<53 - 1}, // exact in any JSON reader
		chains: count{value: marks.DefaultChains, least: 1, most: coordinator.MaxChains},
		burnin: count{most: coordinator.MaxBurnin},
		thin:   count{value: 1, least: 1, most: coordinator.MaxThin},
		draws:  count{least: 1, most: marks.MaxDraws},
		ess:    count{least: 1, most: coordinator.MaxESS},
	}
	cmd := &cobra.Command{
		Use:     "run MODEL",
		Short:   "Sample a model until its chains converge, and print the answer",
		Example: "  mixwell run model.bug --data data.json --expr 'lambda > 13'",
		Args:    takes("a model's file"),
		RunE:    r.run,
	}
	addJobFlags(cmd, &r.spec)
	addQuestionFlags(cmd, &r.exprs, &r.given)
	f := cmd.Flags()
	f.Var(&r.seed, "seed", "fix the random numbers (default: pick a seed and print it)")
	f.Var(&r.chains, "chains", "the number of chains")
	f.Var(&r.burnin, "burnin", "the iterations of burn-in (default: found automatically)")
	f.Var(&r.thin, "thin", "store every N-th iteration")
	f.Var(&r.draws, "draws", "keep this many draws of each chain, converged or not")
	f.Var(&r.ess, "until-ess", "stop when converged with this bulk ESS in every variable (default 2000)")
	f.DurationVar(&r.maxTime, "max-time", 0, "stop sampling after this `TIME`, such as 90s or 2h")
	f.StringVar(&r.out, "out", "", "keep the run in `DIR`, which must be new or empty (default: under ./"+runsFolder+")")
	f.Var(&r.coordinator, "coordinator", "run on the coordinator at this host and port, not in this process")
	f.BoolVar(&r.detach, "detach", false, "print the run's id and leave it to the coordinator")
	f.BoolVar(&r.quiet, "quiet", false, "show no progress")
	f.BoolVar(&r.json, "json", false, "print the answer as JSON")
	r.log.add(cmd, hclog.Off)
	return cmd
}

func (r *runFlags) run(cmd *cobra.Command, args []string) error {
	switch {
	case r.detach && r.coordinator == "":
		return badOption("--detach", "it needs --coordinator: a run in this process ends with it")
	case r.detach && r.out != "":
		return badOption("--detach", "it cannot be given with --out: nothing would be left to make the copy")
	}
	r.spec.Model = args[0]
	job, err := r.spec.Job()
	if err != nil {
		return err
	}
	options := &mixwellv1.RunOptions{
		Chains: int32(r.chains.value), Thin: r.thin.value, Draws: r.draws.value, UntilEss: float64(r.ess.value),
		Expressions: inputs.Texts(r.exprs), Given: inputs.Text(r.given),
	}
	if r.seed.given {
		options.Seed = new(uint64(r.seed.value))
	}
	if r.burnin.given {
		options.Burnin = &r.burnin.value
	}
	if cmd.Flags().Changed("max-time") {
		options.MaxTime = durationpb.New(r.maxTime)
	}
	if r.coordinator != "" {
		return r.coordinator.call(func(c *client.Client) error { return r.remotely(cmd.Context(), c, job, options) })
	}
	return r.locally(cmd.Context(), job, options)
}

func (r *runFlags) folder(id string) string {
	if r.coordinator != "" {
		return r.out
	}
	return cmp.Or(r.out, filepath.Join(runsFolder, id))
}

func (r *runFlags) locally(ctx context.Context, job *mixwellv1.Job, options *mixwellv1.RunOptions) error {
	set, err := instructionSet()
	if err != nil {
		return err
	}
	config := worker.Config{Name: "local", Cores: min(runtime.GOMAXPROCS(0), rpc.MaxCores), SIMD: set}
	return local.With(r.folder, config, r.log.logger(), func(conn grpc.ClientConnInterface) error {
		end, err := r.sample(ctx, client.New(conn), job, options)
		if err != nil {
			return err
		}
		return r.conclude(end)
	})
}

func (r *runFlags) remotely(ctx context.Context, c *client.Client, job *mixwellv1.Job, options *mixwellv1.RunOptions) error {
	if r.detach {
		run, err := c.Submit(ctx, job, options)
		if err != nil {
			return err
		}
		warn(run.GetWarnings())
		return printDetached(run, r.json, r.quiet)
	}
	if r.out == "" {
		end, err := r.sample(ctx, c, job, options)
		if err != nil {
			return err
		}
		return r.conclude(end)
	}
	folder, err := store.NewCopy(r.out)
	if err != nil {
		return err
	}
	end, err := r.sample(ctx, c, job, options)
	if err == nil {
		if err = c.Copy(context.WithoutCancel(ctx), end.GetRun().GetId(), folder); err == nil {
			return r.conclude(end)
		}
		err = fmt.Errorf("the coordinator has the run %s, but copying it failed: %w", end.GetRun().GetId(), err)
	}
	folder.Discard()
	return err
}

// sample submits the run and shows it until it ends.
func (r *runFlags) sample(ctx context.Context, c *client.Client, job *mixwellv1.Job, options *mixwellv1.RunOptions) (*mixwellv1.WatchRunResponse, error) {
	began := time.Now()
	run, err := c.Submit(ctx, job, options)
	if err != nil {
		return nil, err
	}
	warn(run.GetWarnings())
	display := progress.Lines(os.Stderr)
	if term.IsTerminal(int(os.Stderr.Fd())) {
		display = progress.Bar(os.Stderr)
	}
	var show func(*mixwellv1.RunInfo)
	if !r.quiet {
		// A run that is over before its first news says all this with its answer.
		introduce := sync.OnceFunc(func() { fmt.Fprintln(os.Stderr, identify(run, r.folder(run.GetId()))) })
		show = func(news *mixwellv1.RunInfo) {
			introduce()
			display.Show(news, time.Since(began))
		}
	}
	end, err := c.Follow(ctx, run.GetId(), show)
	display.Close()
	if later := end.GetRun().GetWarnings(); len(later) > len(run.GetWarnings()) {
		warn(later[len(run.GetWarnings()):])
	}
	return end, err
}

// conclude prints how the run ended, and returns its exit status.
func (r *runFlags) conclude(end *mixwellv1.WatchRunResponse) error {
	run := end.GetRun()
	folder := r.folder(run.GetId())
	if end.GetSummary() == nil {
		return errors.New(run.GetStopMessage() + "\n" + identify(run, folder) +
			fmt.Sprintf("\nIt has %d draws a chain, burn-in included, for mixwell summary and mixwell export to read.", run.GetStoredDraws()))
	}
	if err := printAnswer(render.Summary, end.GetSummary(), run, folder, r.json); err != nil {
		return err
	}
	return verdict(end.GetSummary())
}
