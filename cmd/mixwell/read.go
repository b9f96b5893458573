package main

import (
	"io"
	"math"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/mixwell/mixwell/cmd/mixwell/internal/client"
	"github.com/mixwell/mixwell/cmd/mixwell/internal/inputs"
	"github.com/mixwell/mixwell/cmd/mixwell/internal/render"
	"github.com/mixwell/mixwell/coordinator/export"
	"github.com/mixwell/mixwell/coordinator/store"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

// reading makes a command whose argument is a run: a folder, or an id together
// with --coordinator. For an id, use is given no folder.
func reading(name, short string, use func(cmd *cobra.Command, run client.Run, folder string) error) *cobra.Command {
	var coordinator address
	cmd := &cobra.Command{
		Use:   name + " RUN",
		Short: short,
		Args:  takes("a run's folder, or its id and --coordinator"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if coordinator != "" {
				return coordinator.call(func(c *client.Client) error { return use(cmd, c.Run(inputs.Text(args[0])), "") })
			}
			f, err := store.Open(args[0])
			if err != nil {
				return err
			}
			defer f.Close()
			return use(cmd, client.Folder(f), args[0])
		},
	}
	cmd.Flags().Var(&coordinator, "coordinator", "RUN is the id of a run at this host and port, not a folder")
	return cmd
}

func addQuestionFlags(cmd *cobra.Command, exprs *[]string, given *string) {
	cmd.Flags().StringArrayVar(exprs, "expr", nil, "also summarise `EXPR`; the mean of a condition is its probability (repeatable)")
	cmd.Flags().StringVar(given, "given", "", "make the answer conditional on `CONDITION`")
}

func summaryCommand() *cobra.Command {
	var exprs []string
	var given string
	var asJSON bool
	cmd := reading("summary", "Print a run's answer again, or ask it new questions", func(cmd *cobra.Command, run client.Run, folder string) error {
		answer, err := run.Summarise(cmd.Context(), &mixwellv1.SummariseRunRequest{Expressions: inputs.Texts(exprs), Given: inputs.Text(given)})
		if err != nil {
			return err
		}
		return printAnswer(render.Summary, answer.GetSummary(), answer.GetRun(), folder, asJSON)
	})
	addQuestionFlags(cmd, &exprs, &given)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the answer as JSON")
	return cmd
}

func exportCommand() *cobra.Command {
	var format, out string
	var variables []string
	var burnin bool
	positive := count{least: 1, most: math.MaxInt64 >> 12}
	from, to, thin := positive, positive, positive
	cmd := reading("export", "Write a run's draws for another program", func(cmd *cobra.Command, run client.Run, _ string) error {
		switch {
		case !slices.Contains([]string{"csv", "coda", "parquet", "zarr"}, format):
			return badOption("--format", "there is no format %q", format).Hintf("use csv, coda, parquet or zarr")
		case out == "" && (format == "coda" || format == "zarr"):
			return badOption("--format", "%s is a folder of files", format).Hintf("name a new folder with --out")
		case out == "" && format == "parquet" && term.IsTerminal(int(os.Stdout.Fd())):
			return badOption("--format", "parquet is not text").Hintf("name a file with --out")
		case to.given && to.value < from.value:
			return badOption("--to", "it comes before --from")
		}
		request := &mixwellv1.ReadDrawsRequest{IncludeBurnin: burnin, FirstIteration: from.value, LastIteration: to.value, Thin: thin.value}
		for _, list := range variables {
			request.Variables = append(request.Variables, inputs.Split(inputs.Text(list))...)
		}
		draws, err := writeDraws(format, out, run.Draws(cmd.Context(), request), burnin)
		if err == nil && draws == 0 {
			warn([]string{"there are no kept draws to export: --from and --to count iterations from the start of burn-in, and --include-burnin exports its draws"})
		}
		return err
	})
	f := cmd.Flags()
	f.StringVar(&format, "format", "csv", "the `FORMAT`: csv, coda, parquet or zarr")
	f.StringVar(&out, "out", "", "write to `PATH`, not to standard output: a file, or for coda and zarr a new folder")
	f.StringArrayVar(&variables, "variables", nil, "only these arrays and elements: `a,b[2,3]`")
	f.Var(&from, "from", "only from iteration N on, counted from the start of burn-in")
	f.Var(&to, "to", "only up to iteration N")
	f.Var(&thin, "thin", "only every Nth stored draw")
	f.BoolVar(&burnin, "include-burnin", false, "include the draws of burn-in")
	return cmd
}

func writeDraws(format, out string, batches export.Batches, burnin bool) (rows int64, err error) {
	if _, err := destination(out); err != nil {
		return 0, err
	}
	table := export.CSV
	switch format {
	case "coda":
		return export.CODA(out, batches)
	case "zarr":
		return export.Zarr(out, batches)
	case "parquet":
		table = export.Parquet
	}
	if out == "" {
		return table(os.Stdout, batches, burnin)
	}
	err = writeFile(out, func(w io.Writer) (err error) {
		rows, err = table(w, batches, burnin)
		return err
	})
	return rows, err
}
