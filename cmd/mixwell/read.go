package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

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
	var burnin bool
	cmd := reading("export", "Write a run's draws for another program", func(cmd *cobra.Command, run client.Run, _ string) error {
		if format != "csv" {
			return badOption("--format", "there is no format %q", format).Hintf("use csv")
		}
		file := &lateFile{path: out}
		if out == "" {
			file.File = os.Stdout
		}
		rows, err := export.CSV(file, run.Draws(cmd.Context(), burnin), burnin)
		if err == nil && rows == 0 && !burnin {
			warn([]string{"the run has no kept draws; --include-burnin exports those of burn-in"})
		}
		return cmp.Or(err, file.Close())
	})
	cmd.Flags().StringVar(&format, "format", "csv", "the `FORMAT`: csv")
	cmd.Flags().StringVar(&out, "out", "", "write to `FILE`, not to standard output")
	cmd.Flags().BoolVar(&burnin, "include-burnin", false, "include the draws of burn-in, flagged in a column .burnin")
	return cmd
}

// lateFile is created at the first write, so that a run that cannot be read
// does not cost the user an earlier export.
type lateFile struct {
	path string
	*os.File
}

func (f *lateFile) Write(b []byte) (n int, err error) {
	if f.File == nil {
		if f.File, err = os.Create(f.path); err != nil {
			return 0, badOption("--out", "%v", err)
		}
	}
	return f.File.Write(b)
}
