package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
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
	"github.com/mixwell/mixwell/shared/quote"
	"github.com/mixwell/mixwell/shared/rpc"
	"github.com/mixwell/mixwell/worker"
)

// runsFolder is where runs go if no other place is named.
const runsFolder = "mixwell-runs"

// runFlags is what run and resume have in common: how far to go, where, and what
// to show on the way.
type runFlags struct {
	draws, ess          count
	mcse                float64
	maxTime             time.Duration
	out                 string
	coordinator         address
	dashboard           dashboardFlag
	log                 logLevel
	detach, quiet, json bool
}

func (r *runFlags) add(cmd *cobra.Command, out string) {
	r.draws, r.ess = count{least: 1, most: marks.MaxDraws}, count{least: 1, most: coordinator.MaxESS}
	f := cmd.Flags()
	f.SortFlags = false
	f.Var(&r.draws, "draws", "keep this many draws of each chain in all, converged or not")
	f.Var(&r.ess, "until-ess", "stop when converged with this bulk ESS in every variable (a new run's default: 2000)")
	f.Func("until-mcse", "also go on until the Monte Carlo error of every --expr is at most `E`", func(text string) (err error) {
		if r.mcse, err = strconv.ParseFloat(strings.TrimSpace(text), 64); err != nil || r.mcse <= 0 {
			return errors.New("it must be a number above zero")
		}
		return nil
	})
	f.DurationVar(&r.maxTime, "max-time", 0, "end within about this `TIME`, such as 90s or 2h")
	f.StringVar(&r.out, "out", "", out)
	f.Var(&r.coordinator, "coordinator", "run on the coordinator at this host and port, not in this process")
	f.BoolVar(&r.detach, "detach", false, "print the run's id and leave it to the coordinator")
	r.dashboard.add(cmd)
	r.addOutputFlags(cmd)
	r.log.add(cmd, hclog.Off)
}

func (r *runFlags) addOutputFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&r.quiet, "quiet", false, "show no progress")
	cmd.Flags().BoolVar(&r.json, "json", false, "print the answer as JSON")
}

func (r *runFlags) limit(cmd *cobra.Command) *durationpb.Duration {
	if !cmd.Flags().Changed("max-time") {
		return nil
	}
	return durationpb.New(r.maxTime)
}

func runCommand() *cobra.Command {
	var (
		r              runFlags
		spec           inputs.Spec
		exprs, running []string
		given          string
		seed           = count{most: 1<<53 - 1} // exact in any JSON reader
		chains         = count{value: marks.DefaultChains, least: 1, most: coordinator.MaxChains}
		burnin         = count{most: coordinator.MaxBurnin}
		thin           = count{value: 1, least: 1, most: coordinator.MaxThin}
	)
	cmd := &cobra.Command{
		Use:     "run MODEL",
		Short:   "Sample a model until its chains converge, and print the answer",
		Example: "  mixwell run model.bug --data data.json --expr 'lambda > 13'",
		Args:    takes("a model's file"),
		RunE: func(cmd *cobra.Command, args []string) error {
			spec.Model = args[0]
			job, err := spec.Job()
			if err != nil {
				return err
			}
			options := &mixwellv1.RunOptions{
				Chains: int32(chains.value), Thin: thin.value, Draws: r.draws.value, UntilEss: float64(r.ess.value), UntilMcse: r.mcse,
				MaxTime: r.limit(cmd), Expressions: inputs.Texts(exprs), Given: inputs.Text(given),
			}
			for _, list := range running {
				options.Running = append(options.Running, inputs.Split(inputs.Text(list))...)
			}
			if seed.given {
				options.Seed = new(uint64(seed.value))
			}
			if burnin.given {
				options.Burnin = &burnin.value
			}
			return r.conduct(cmd.Context(), func(c *client.Client, _ *coordinator.Coordinator) (*mixwellv1.RunInfo, error) {
				return c.Submit(cmd.Context(), job, options)
			})
		},
	}
	addJobFlags(cmd, &spec)
	addQuestionFlags(cmd, &exprs, &given)
	f := cmd.Flags()
	f.StringArrayVar(&running, "running", nil, "keep only running means and sds of these large arrays, in running.csv: `u,v`")
	f.Var(&seed, "seed", "fix the random numbers (default: pick a seed and print it)")
	f.Var(&chains, "chains", "the number of chains")
	f.Var(&burnin, "burnin", "the iterations of burn-in (default: found automatically)")
	f.Var(&thin, "thin", "store every N-th iteration")
	r.add(cmd, "keep the run in `DIR`, which must be new or empty (default: under ./"+runsFolder+")")
	return cmd
}

// A launch sets a run going. It is given the coordinator too, if that is in this
// process.
type launch func(*client.Client, *coordinator.Coordinator) (*mixwellv1.RunInfo, error)

func (r *runFlags) conduct(ctx context.Context, begin launch) error {
	switch {
	case r.detach && r.coordinator == "":
		return badOption("--detach", "it needs --coordinator: a run in this process ends with it")
	case r.detach && r.out != "":
		return badOption("--detach", "it cannot be given with --out: nothing would be left to make the copy")
	case r.coordinator != "" && r.dashboard.at != "":
		return badOption(dashboardOption, "a coordinator serves the dashboard of its own runs").Hintf("give the flag to mixwell coordinator")
	case r.coordinator != "":
		return r.coordinator.call(func(c *client.Client) error { return r.remotely(ctx, c, begin) })
	}
	return r.locally(ctx, begin)
}

func (r *runFlags) folder(id string) string {
	if r.coordinator != "" {
		return r.out
	}
	return cmp.Or(r.out, filepath.Join(runsFolder, id))
}

func (r *runFlags) locally(ctx context.Context, begin launch) error {
	set, err := instructionSet()
	if err != nil {
		return err
	}
	config := worker.Config{Name: "local", Cores: min(runtime.GOMAXPROCS(0), rpc.MaxCores), SIMD: set}
	return local.With(r.folder, config, r.log.logger(), func(here *coordinator.Coordinator, conn grpc.ClientConnInterface) error {
		return r.dashboard.during(ctx, here, func() error {
			end, err := r.sample(ctx, client.New(conn), here, begin)
			if err != nil {
				return err
			}
			return r.conclude(end)
		})
	})
}

func (r *runFlags) remotely(ctx context.Context, c *client.Client, begin launch) error {
	if r.detach {
		run, err := begin(c, nil)
		if err != nil {
			return err
		}
		warn(run.GetWarnings())
		return printDetached(run, r.json, r.quiet)
	}
	if r.out == "" {
		end, err := r.sample(ctx, c, nil, begin)
		if err != nil {
			return err
		}
		return r.conclude(end)
	}
	folder, err := store.NewCopy(r.out)
	if err != nil {
		return err
	}
	end, err := r.sample(ctx, c, nil, begin)
	if err == nil {
		if err = c.Copy(context.WithoutCancel(ctx), end.GetRun().GetId(), folder); err == nil {
			return r.conclude(end)
		}
		err = fmt.Errorf("the coordinator has the run %s, but copying it failed: %w", end.GetRun().GetId(), err)
	}
	folder.Discard()
	return err
}

// sample sets the run going and shows it until it ends.
func (r *runFlags) sample(ctx context.Context, c *client.Client, here *coordinator.Coordinator, begin launch) (*mixwellv1.WatchRunResponse, error) {
	run, err := begin(c, here)
	if err != nil {
		return nil, err
	}
	return r.show(ctx, run, c.Follow)
}

type follower func(context.Context, string, client.Listener) (*mixwellv1.WatchRunResponse, error)

func (r *runFlags) show(ctx context.Context, run *mixwellv1.RunInfo, follow follower) (*mixwellv1.WatchRunResponse, error) {
	began := time.Now()
	warn(run.GetWarnings())
	display := progress.Lines(os.Stderr)
	if term.IsTerminal(int(os.Stderr.Fd())) {
		display = progress.Bar(os.Stderr)
	}
	listener := client.Listener{Lost: warnLost}
	if !r.quiet {
		// A run that is over before its first news says all this with its answer.
		introduce := sync.OnceFunc(func() { fmt.Fprintln(os.Stderr, identify(run, r.folder(run.GetId()))) })
		listener.News = func(news *mixwellv1.RunInfo) {
			introduce()
			display.Show(news, time.Since(began))
		}
	}
	end, err := follow(ctx, run.GetId(), listener)
	display.Close()
	if later := end.GetRun().GetWarnings(); len(later) > len(run.GetWarnings()) {
		warn(later[len(run.GetWarnings()):])
	}
	return end, err
}

func warnLost(err error) { warn([]string{"waiting for the coordinator to come back: " + err.Error()}) }

// conclude prints how the run ended, and returns its exit status.
func (r *runFlags) conclude(end *mixwellv1.WatchRunResponse) error {
	return cmp.Or(r.print(end), verdict(end.GetSummary()))
}

// print returns an error if the run has no answer.
func (r *runFlags) print(end *mixwellv1.WatchRunResponse) error {
	run := end.GetRun()
	folder := r.folder(run.GetId())
	if end.GetSummary() == nil {
		if strings.Contains(run.GetStopMessage(), store.ErrDamaged.Error()) { // nothing can read it or go on with it
			return fmt.Errorf("%s\n%s", run.GetStopMessage(), identify(run, folder))
		}
		return fmt.Errorf("%s\n%s\nIt has %d draws a chain, burn-in included, for mixwell summary and mixwell export to read.\n%s",
			run.GetStopMessage(), identify(run, folder), run.GetStoredDraws(), r.howToResume(run))
	}
	err := printAnswer(render.Summary, end.GetSummary(), run, folder, r.json)
	if !coordinator.Finished(run.GetStop()) && !r.quiet {
		fmt.Fprintln(os.Stderr, r.howToResume(run))
	}
	return err
}

func (r *runFlags) howToResume(run *mixwellv1.RunInfo) string {
	words := []string{r.folder(run.GetId())}
	if r.coordinator != "" {
		words = []string{run.GetId(), "--coordinator", string(r.coordinator)}
		if dir := credentialsDir(); dir != "" {
			words = append(words, "--credentials", dir)
		}
	} else if strings.HasPrefix(words[0], "-") {
		words[0] = "./" + words[0]
	}
	return "To go on: mixwell resume " + printable(quote.Words(words...))
}
