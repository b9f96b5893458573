package report

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/quote"
	"github.com/mixwell/mixwell/shared/rpc"
)

// A Record is what it takes to repeat a run. The data are named, not included.
type Record struct {
	Facts   [][2]string `json:"facts"`
	Command string      `json:"command,omitempty"`
	Model   string      `json:"model,omitempty"`
	Data    [][]string  `json:"data,omitempty"` // headings first
	Starts  [][]string  `json:"starts,omitempty"`
	Omitted string      `json:"omitted,omitempty"` // of the starts
}

const mostStartRows, mostStartChains = 20, 32

func (r *Report) record() Record {
	if r.Info == nil {
		return Record{Facts: [][2]string{{"Files", strings.Join(r.Files, "\n")}, {"Read by", "mixwell " + rpc.Version}}}
	}
	job, options := r.Job.GetJob(), r.Info.GetOptions()
	kernels := []string{r.Info.GetSampler()}
	for _, m := range r.Summary.GetMethods() {
		kernels = append(kernels, fmt.Sprintf("%s (%d of %d chains)", m.GetText(), m.GetChains(), r.Run.Chains))
	}
	record := Record{Command: command(job, options), Model: job.GetModelText(), Facts: [][2]string{
		{"Run", r.Info.GetId()},
		{"Begun", r.Info.GetCreated().AsTime().UTC().Format(time.DateTime) + " UTC"},
		{"Version", "mixwell " + r.Job.GetVersion()},
		{"Seed", strconv.FormatUint(options.GetSeed(), 10)},
		{"Kernels", strings.Join(kernels, "\n")},
	}}
	if warnings := r.Info.GetWarnings(); len(warnings) > 0 {
		record.Facts = append(record.Facts, [2]string{"Warnings", strings.Join(warnings, "\n")})
	}
	if len(job.GetData()) > 0 {
		record.Data = [][]string{{"name", "size", "from"}}
	}
	for _, a := range job.GetData() {
		size := strings.ReplaceAll(strings.Trim(fmt.Sprint(a.GetDims()), "[]"), " ", " × ")
		if size == "" {
			size = "scalar"
		}
		record.Data = append(record.Data, []string{a.GetName(), size, a.GetPosition().GetFile()})
	}
	record.Starts, record.Omitted = r.starts()
	return record
}

// starts tabulates where each chain began, for the first parameters and chains.
func (r *Report) starts() (table [][]string, omitted string) {
	chains, parameters := min(r.Run.Chains, mostStartChains, len(r.Run.Starts)*lanes.Width), 0
	headings := []string{"chain"}
	for c := range chains {
		headings = append(headings, strconv.Itoa(c+1))
	}
	for _, i := range scalarsFirst(r.Run.Columns) {
		column := r.Run.Columns[i]
		if column.GetKind() != mixwellv1.ColumnKind_COLUMN_KIND_PARAMETER || chains == 0 {
			continue
		}
		if parameters++; parameters > mostStartRows {
			continue
		}
		row := []string{column.GetName()}
		for c := range chains {
			if values, at := r.Run.Starts[c/lanes.Width].GetColumns(), i*lanes.Width+c%lanes.Width; at < len(values) {
				row = append(row, strconv.FormatFloat(values[at], 'g', 4, 64))
			}
		}
		table = append(table, row)
	}
	if len(table) == 0 {
		return nil, ""
	}
	if len(table) < parameters || chains < r.Run.Chains {
		omitted = fmt.Sprintf("These are %d of %d stored parameters, in %d of %d chains. ", len(table), parameters, chains, r.Run.Chains)
	}
	return slices.Insert(table, 0, headings), omitted + "The seed fixes the starts. The run's starts.json has them all, to every digit."
}

// command is the line that makes the same draws again, for a POSIX shell.
func command(job *mixwellv1.Job, o *mixwellv1.RunOptions) string {
	words := []string{"mixwell", "run", job.GetModelName()}
	if strings.HasPrefix(job.GetModelName(), "-") {
		words[2] = "./" + job.GetModelName()
	}
	given := map[[2]string]bool{}
	option := func(name string, value any, wanted bool) {
		if pair := [2]string{name, fmt.Sprint(value)}; wanted && !given[pair] {
			given[pair], words = true, append(words, name, pair[1])
		}
	}
	for _, a := range job.GetData() {
		if file := a.GetPosition().GetFile(); file == "--set" && len(a.GetValues()) == 1 {
			option(file, fmt.Sprint(a.GetName(), "=", a.GetValues()[0]), true)
		} else {
			option("--data", file, file != "")
		}
	}
	for _, inits := range job.GetInits() {
		for _, a := range inits.GetArrays() {
			option("--inits", a.GetPosition().GetFile(), a.GetPosition().GetFile() != "")
		}
	}
	option("--monitor", strings.Join(job.GetMonitors(), ","), len(job.GetMonitors()) > 0)
	option("--running", strings.Join(o.GetRunning(), ","), len(o.GetRunning()) > 0)
	for _, e := range o.GetExpressions() {
		option("--expr", e, true)
	}
	option("--given", o.GetGiven(), o.GetGiven() != "")
	option("--sampler", job.GetSampler(), job.GetSampler() != "" && job.GetSampler() != "auto")
	for _, name := range slices.Sorted(maps.Keys(job.GetSteps())) {
		option("--step", fmt.Sprint(name, "=", job.GetSteps()[name]), true)
	}
	if job.GetNoAdapt() {
		words = append(words, "--no-adapt")
	}
	option("--seed", o.GetSeed(), true)
	option("--chains", o.GetChains(), true)
	option("--burnin", o.GetBurnin(), o != nil && o.Burnin != nil)
	option("--thin", o.GetThin(), o.GetThin() > 1)
	option("--draws", o.GetDraws(), o.GetDraws() > 0)
	option("--until-ess", o.GetUntilEss(), o.GetDraws() == 0)
	option("--until-mcse", o.GetUntilMcse(), o.GetUntilMcse() > 0)
	return quote.Words(words...)
}
