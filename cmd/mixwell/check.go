package main

import (
	"bufio"
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/mixwell/mixwell/cmd/mixwell/internal/inputs"
	"github.com/mixwell/mixwell/shared/model"
	"github.com/mixwell/mixwell/worker/plan"
)

func checkCommand() *cobra.Command {
	var spec inputs.Spec
	cmd := &cobra.Command{
		Use:     "check MODEL",
		Short:   "Compile a model and explain how it would be sampled, drawing nothing",
		Example: "  mixwell check model.bug --data data.json",
		Args:    takes("a model's file"),
		RunE: func(_ *cobra.Command, args []string) error {
			spec.Model = args[0]
			job, err := spec.Job()
			if err != nil {
				return err
			}
			m, err := model.Compile(job)
			if err != nil {
				return err
			}
			warn(m.Warnings)
			p, err := plan.New(m)
			if err != nil {
				return err
			}
			return printPlan(m, p.Explain())
		},
	}
	addJobFlags(cmd, &spec)
	return cmd
}

func printPlan(m *model.Model, e plan.Explanation) error {
	w := bufio.NewWriter(os.Stdout)
	fmt.Fprintf(w, "The model is valid: %d observed and %d unobserved values. With --sampler %s:\n\n", e.Observed, len(m.Graph.Free), m.Sampler)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "nodes\tline\tkernel\twhy")
	for _, row := range e.Rows {
		for k, c := range row.Choices {
			if k == 0 {
				fmt.Fprintf(table, "%s\t%d", row.Nodes, row.Line)
			} else {
				fmt.Fprint(table, "\t")
			}
			fmt.Fprintf(table, "\t%s\t%s\n", c.Kernel, c.Reason)
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	return w.Flush()
}
