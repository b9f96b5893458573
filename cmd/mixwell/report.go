package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mixwell/mixwell/cmd/mixwell/internal/client"
	"github.com/mixwell/mixwell/cmd/mixwell/internal/inputs"
	"github.com/mixwell/mixwell/cmd/mixwell/internal/render"
	"github.com/mixwell/mixwell/coordinator/plot"
	"github.com/mixwell/mixwell/coordinator/report"
	"github.com/mixwell/mixwell/coordinator/store"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

// detailedDraws is the most that are summarised afresh for the sake of full advice.
const detailedDraws = 1 << 24

type reportFlags struct {
	out, format string
	exprs       []string
	choice      report.Choice
	files       fileOptions
	remote      address
}

func reportCommand() *cobra.Command {
	var r reportFlags
	cmd := &cobra.Command{
		Use:   "report RUN | FILE...",
		Short: "Write the verdict, the table and the plots as one HTML file, or plots for a paper",
		Example: "  mixwell report my-run --expr 'lambda > 13'\n" +
			"  mixwell report my-run --variable lambda --plot grb --out lambda.pdf",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || r.remote != "" {
				return takes("a run's folder, its id and --coordinator, or files of draws")(cmd, args)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return r.run(cmd.Context(), args) },
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&r.out, "out", "", "write to `FILE`, or plots into this folder (default: report.html or plots, in the run's folder)")
	f.StringArrayVar(&r.exprs, "expr", nil, "also show `EXPR`; a condition is shaded on the density (repeatable)")
	f.StringVar(&r.format, "format", "", "the `FORMAT`: html, or svg, png or pdf for plots (default: as --out ends, or html)")
	f.StringArrayVar(&r.choice.Variables, "variable", nil, "plot this variable, array or expression: `NAME` (repeatable; default: the worst ten)")
	f.StringSliceVar(&r.choice.Kinds, "plot", nil, "draw only these `KINDS`: "+strings.Join(report.Kinds(), ", "))
	r.files.add(cmd)
	f.Var(&r.remote, "coordinator", "RUN is the id of a run that has ended at this host and port, not a folder")
	return cmd
}

// check settles the format, and reports whether --out names one plot's file.
func (r *reportFlags) check(args []string) (single bool, err error) {
	ending := strings.ToLower(strings.TrimPrefix(filepath.Ext(r.out), "."))
	if _, single = plot.FormatOf(ending); single {
		r.format = cmp.Or(r.format, ending)
	}
	r.format = strings.ToLower(cmp.Or(r.format, "html"))
	_, plots := plot.FormatOf(r.format)
	switch {
	case !plots && r.format != "html":
		return false, badOption("--format", "there is no format %q", r.format).Hintf("use html, svg, png or pdf")
	case (single || ending == "html") && ending != r.format:
		return false, badOption("--out", "it ends in .%s, but the format is %s", ending, r.format)
	case !plots && len(r.choice.Variables)+len(r.choice.Kinds) > 0:
		return false, badOption("--format", "--variable and --plot choose plots for files of their own").Hintf("add --format svg, png or pdf")
	}
	for _, kind := range r.choice.Kinds {
		if !slices.Contains(report.Kinds(), kind) {
			return false, badOption("--plot", "there is no plot %q", kind).Hintf("use %s", strings.Join(report.Kinds(), ", "))
		}
	}
	if _, err := destination(r.out); err != nil {
		return false, err
	}
	if out, err := os.Stat(r.out); err == nil {
		for _, arg := range args {
			if in, err := os.Stat(arg); err == nil && !in.IsDir() && os.SameFile(in, out) {
				return false, badOption("--out", "%s holds the draws", printable(r.out))
			}
		}
	}
	r.exprs, r.choice.Variables = inputs.Texts(r.exprs), inputs.Texts(r.choice.Variables)
	return single, nil
}

func (r *reportFlags) run(ctx context.Context, args []string) error {
	single, err := r.check(args)
	if err != nil {
		return err
	}
	if r.remote != "" {
		dir, err := os.MkdirTemp("", "mixwell-report-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if err := r.fetch(ctx, args[0], dir); err != nil {
			return err
		}
		args = []string{dir}
	}
	d, err := openDraws(args)
	if err != nil {
		return err
	}
	defer d.Close()
	content, err := r.read(ctx, d, args)
	if err != nil {
		return err
	}
	var home string
	if d.Folder != nil && r.remote == "" {
		home = args[0]
	}
	if r.format == "html" {
		return writeWhole(cmp.Or(r.out, filepath.Join(home, "report.html")), func(w io.Writer) error { return content.WriteHTML(ctx, w) })
	}
	return r.writePlots(ctx, content, cmp.Or(r.out, filepath.Join(home, "plots")), single)
}

func (r *reportFlags) fetch(ctx context.Context, id, dir string) error {
	folder, err := store.NewCopy(dir)
	if err != nil {
		return err
	}
	if err = r.remote.call(func(c *client.Client) error { return c.Copy(ctx, inputs.Text(id), folder) }); err != nil {
		folder.Discard()
	}
	return err
}

func (r *reportFlags) read(ctx context.Context, d *drawSource, args []string) (*report.Report, error) {
	err := r.files.apply(d.files)
	if err != nil {
		return nil, err
	}
	content := new(report.Report)
	if d.Folder == nil {
		content.Files = inputs.Texts(args)
	} else if content.Job, err = d.Folder.Job(); err != nil {
		return nil, err
	} else {
		content.Info = d.Folder.Info()
	}
	if content.Run, err = d.Run(r.exprs); err != nil {
		return nil, err
	}
	detail := r.format == "html" && len(content.Run.Columns)*content.Run.Chains*content.Run.Total <= detailedDraws &&
		len(content.Info.GetOptions().GetRunning()) == 0 // only the stored summary has the note on those
	if content.Summary, err = d.Summarise(ctx, &mixwellv1.SummariseRunRequest{Expressions: r.exprs, Detail: detail}); err != nil {
		return nil, err
	}
	content.Words = render.Words(content.Summary)
	return content, nil
}

func (r *reportFlags) writePlots(ctx context.Context, content *report.Report, out string, single bool) error {
	format, _ := plot.FormatOf(r.format)
	write := func(path string, figure report.Figure) error {
		return writeWhole(path, func(w io.Writer) error { return format.Write(figure.Figure, w) })
	}
	var last *report.Figure
	for figure, err := range content.Figures(ctx, r.choice) {
		switch {
		case err != nil:
			return err
		case single && last != nil:
			return badOption("--out", "a file holds one plot, and more are chosen").
				Hintf("choose one with --variable and --plot, or name a folder and add --format %s", r.format)
		case !single:
			if err := os.MkdirAll(out, 0o777); err != nil {
				return badOption("--out", "%v", err)
			}
			if err := write(filepath.Join(out, figure.Name+"."+r.format), figure); err != nil {
				return err
			}
		}
		last = &figure
	}
	switch {
	case last == nil:
		return badOption("--plot", "there is no such plot of these variables").
			Hintf("scatter takes two variables and caterpillar an array; a condition has no grb or ranks")
	case single:
		return write(out, *last)
	}
	return nil
}

// writeWhole prints the path of the file that it has written.
func writeWhole(path string, fill func(io.Writer) error) error {
	err := writeFile(path, func(file io.Writer) error {
		w := bufio.NewWriter(file)
		return cmp.Or(fill(w), w.Flush())
	})
	if err == nil {
		_, err = fmt.Println(printable(path))
	}
	return err
}
