package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/term"

	"github.com/mixwell/mixwell/cmd/mixwell/internal/render"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

type layout func(w io.Writer, s *mixwellv1.Summary, width int) error

// printAnswer prints a summary and the run that it is of. folder may be empty.
func printAnswer(text layout, s *mixwellv1.Summary, run *mixwellv1.RunInfo, folder string, asJSON bool) error {
	w := bufio.NewWriter(os.Stdout)
	if asJSON {
		return cmp.Or(render.JSON(w, s, facts(run, folder)), w.Flush())
	}
	if err := text(w, s, width()); err != nil {
		return err
	}
	fmt.Fprintf(w, "\n%s\n%s\n", cmp.Or(run.GetStopMessage(), "The run has not ended: it is still going, or it was killed."), identify(run, folder))
	return w.Flush()
}

func width() int {
	if columns, _, err := term.GetSize(int(os.Stdout.Fd())); err == nil && columns > 0 {
		return columns
	}
	return 100
}

func facts(run *mixwellv1.RunInfo, folder string) map[string]any {
	orNull := func(text string) any {
		if text == "" {
			return nil
		}
		return text
	}
	return map[string]any{
		"run": run.GetId(), "folder": orNull(folder), "seed": run.GetOptions().GetSeed(), "sampler": run.GetSampler(),
		"stop": orNull(stopName(run.GetStop())), "stop_message": orNull(run.GetStopMessage()),
	}
}

// stopName is "max_time" for STOP_MAX_TIME, and empty for a run that is going.
func stopName(stop mixwellv1.Stop) string {
	if stop == mixwellv1.Stop_STOP_UNSPECIFIED {
		return ""
	}
	return strings.ToLower(strings.TrimPrefix(stop.String(), "STOP_"))
}

// identify says how to repeat a run and where to find it.
func identify(run *mixwellv1.RunInfo, folder string) string {
	where := "run " + run.GetId()
	if folder != "" {
		where = "folder " + printable(folder)
	}
	return fmt.Sprintf("Seed %d, sampler %s, %s", run.GetOptions().GetSeed(), run.GetSampler(), where)
}

// printable quotes text that could otherwise break a line or steer a terminal.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

func printDetached(run *mixwellv1.RunInfo, asJSON, quiet bool) error {
	if asJSON {
		return json.NewEncoder(os.Stdout).Encode(facts(run, ""))
	}
	if !quiet {
		fmt.Fprintln(os.Stderr, identify(run, ""))
	}
	_, err := fmt.Println(run.GetId())
	return err
}

func warn(warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(os.Stderr, "warning:", warning)
	}
}

func verdict(s *mixwellv1.Summary) error {
	if !s.GetConverged() {
		return errNotConverged
	}
	return nil
}
