package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/mixwell/mixwell/cmd/mixwell/internal/client"
	"github.com/mixwell/mixwell/cmd/mixwell/internal/inputs"
	"github.com/mixwell/mixwell/cmd/mixwell/internal/render"
	"github.com/mixwell/mixwell/coordinator"
	"github.com/mixwell/mixwell/coordinator/imported"
	"github.com/mixwell/mixwell/coordinator/store"
	"github.com/mixwell/mixwell/coordinator/summary"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/quote"
)

// A drawSource is what the arguments RUN | FILE... name.
type drawSource struct {
	Folder *store.Folder // nil for files
	files  *summary.Run
}

func openDraws(args []string) (d *drawSource, err error) {
	d = new(drawSource)
	if stat, statErr := os.Stat(args[0]); len(args) == 1 && (statErr != nil || stat.IsDir()) {
		d.Folder, err = store.Open(args[0])
		if _, absent := os.Stat(filepath.Join(args[0], "CODAindex.txt")); err != nil && absent == nil {
			return nil, badOption(args[0], "this folder holds CODA files, not a run").Hintf("name the files, as in %s/CODA*", printable(quote.Words(filepath.Clean(args[0]))))
		}
		return d, err
	}
	var warnings []string
	d.files, warnings, err = imported.Read(args)
	warn(warnings)
	return d, err
}

func (d *drawSource) Close() {
	if d.Folder != nil {
		d.Folder.Close()
	}
}

// Run returns the draws, with further expressions.
func (d *drawSource) Run(exprs []string) (*summary.Run, error) {
	if d.Folder != nil {
		return coordinator.Open(d.Folder, exprs, "")
	}
	if len(exprs) > 0 {
		return nil, badOption("--expr", "an expression needs a run's model, which files of draws do not have")
	}
	return d.files, nil
}

func (d *drawSource) Summarise(ctx context.Context, request *mixwellv1.SummariseRunRequest) (*mixwellv1.Summary, error) {
	if d.Folder != nil {
		return coordinator.Summarise(ctx, d.Folder, request)
	}
	r, err := d.Run(request.GetExpressions())
	if err != nil {
		return nil, err
	}
	return summary.Summarise(ctx, r, request.GetDetail())
}

// fileOptions say what files of draws cannot.
type fileOptions struct{ drop, groups count }

func (o *fileOptions) add(cmd *cobra.Command) {
	o.drop, o.groups = count{most: math.MaxInt32}, count{least: 2, most: math.MaxInt32}
	cmd.Flags().Var(&o.drop, "drop", "for files: leave out the first N draws of each chain, as burn-in")
	cmd.Flags().Var(&o.groups, "groups", "for files: the chains are N groups of consecutive chains that share a start")
}

// apply takes nil for a run, which knows its own burn-in and groups.
func (o *fileOptions) apply(r *summary.Run) error {
	switch {
	case r == nil && o.drop.given:
		return badOption("--drop", "it is for files: a run knows its burn-in")
	case r == nil && o.groups.given:
		return badOption("--groups", "it is for files: a run knows its groups")
	case r == nil:
		return nil
	case int(o.drop.value) >= r.Total:
		return badOption("--drop", "the chains have only %d draws", r.Total)
	case o.groups.given && r.Chains%int(o.groups.value) != 0:
		return badOption("--groups", "%d chains do not make %d equal groups", r.Chains, o.groups.value)
	}
	r.Burnin, r.Groups = max(r.Burnin, int(o.drop.value)), int(o.groups.value)
	return nil
}

func diagnoseCommand() *cobra.Command {
	var remote address
	var options fileOptions
	var asJSON bool
	request := &mixwellv1.SummariseRunRequest{Detail: true}
	show := func(s *mixwellv1.Summary, run *mixwellv1.RunInfo, folder string) error {
		return cmp.Or(printAnswer(render.Diagnosis, s, run, folder, asJSON), verdict(s))
	}
	cmd := &cobra.Command{
		Use:   "diagnose RUN | FILE...",
		Short: "Show the evidence of convergence for every variable, of a run or of another program's draws",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("diagnose needs a run's folder, its id and --coordinator, or files of draws")
			}
			if remote != "" {
				return takes("an id")(cmd, args)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if remote != "" {
				if err := options.apply(nil); err != nil {
					return err
				}
				return remote.call(func(c *client.Client) error {
					answer, err := c.Run(inputs.Text(args[0])).Summarise(cmd.Context(), request)
					if err != nil {
						return err
					}
					return show(answer.GetSummary(), answer.GetRun(), "")
				})
			}
			d, err := openDraws(args)
			if err != nil {
				return err
			}
			defer d.Close()
			if err := options.apply(d.files); err != nil {
				return err
			}
			s, err := d.Summarise(cmd.Context(), request)
			switch w := bufio.NewWriter(os.Stdout); {
			case err != nil:
				return err
			case d.Folder != nil:
				return show(s, d.Folder.Info(), args[0])
			case asJSON:
				return cmp.Or(render.JSON(w, s, nil), w.Flush(), verdict(s))
			default:
				return cmp.Or(render.Diagnosis(w, s, width()), w.Flush(), verdict(s))
			}
		},
	}
	cmd.Flags().Var(&remote, "coordinator", "RUN is the id of a run at this host and port, not a folder")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the diagnostics as JSON")
	options.add(cmd)
	return cmd
}
