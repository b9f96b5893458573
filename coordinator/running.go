package coordinator

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mixwell/mixwell/coordinator/store"
	"github.com/mixwell/mixwell/coordinator/summary"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/block"
	"github.com/mixwell/mixwell/shared/source"
)

// sentinels is how many elements of such an array, evenly spaced, keep their draws
// as well, so that the verdict is not blind to it.
const sentinels = 32

// layout says which of a model's columns are stored, and which are kept as running
// summaries. Without the latter it is empty, and all are stored.
type layout struct{ stored, running []int32 }

func layOut(columns []*mixwellv1.Column, arrays []string) (l layout, err error) {
	if len(arrays) == 0 {
		return l, nil
	}
	sizes := map[string]int{}
	for i, c := range columns {
		if array := arrayOf(c); c.Monitored && slices.Contains(arrays, array) {
			l.running = append(l.running, int32(i))
			sizes[array]++
		}
	}
	for _, array := range arrays {
		if sizes[array] == 0 {
			return l, source.Errorf(source.Pos{File: "--running"}, "%s is not an array that the run keeps", array).
				Hintf("name a whole array; if it is not a parameter, name it in --monitor too")
		}
	}
	seen := map[string]int{}
	for i, c := range columns {
		array := arrayOf(c)
		if !c.Monitored || seen[array]%max(1, (sizes[array]+sentinels-1)/sentinels) == 0 {
			l.stored = append(l.stored, int32(i))
		}
		seen[array]++
	}
	return l, nil
}

func arrayOf(c *mixwellv1.Column) string {
	name, _, _ := strings.Cut(c.Name, "[")
	return name
}

// storedOf picks the stored columns from a list that has that many items for each
// of the model's.
func storedOf[T any](l layout, all []T, each int) []T {
	if l.running == nil || all == nil {
		return all
	}
	some := make([]T, 0, each*len(l.stored))
	for _, column := range l.stored {
		some = append(some, all[int(column)*each:][:each]...)
	}
	return some
}

// trim cuts a release that has been checked down to the stored columns.
func (l layout) trim(m *mixwellv1.Release) {
	if s := m.Start; s != nil {
		s.Columns = storedOf(l, s.Columns, block.Lanes)
	}
	if r := m.Report; r != nil {
		r.Acceptance, r.Steps = storedOf(l, r.Acceptance, block.Lanes), storedOf(l, r.Steps, block.Lanes)
	}
}

// tally is one chain's running summary of one variable.
type tally struct{ draws, mean, squares float64 }

// pool is a one-way analysis of variance, for chains of any lengths. The error of
// the mean comes from the spread of the chains' means, so it allows for
// autocorrelation. R-hat is neither split nor ranked.
func pool(chains []tally) (mean, sd, mcse, rhat float64) {
	var total, within, between float64
	for _, c := range chains {
		total += c.draws
		mean += c.draws * (c.mean - chains[0].mean) // so that a constant comes out exact
	}
	mean = chains[0].mean + mean/total
	for _, c := range chains {
		within += c.squares
		between += c.draws * (c.mean - mean) * (c.mean - mean)
	}
	m := float64(len(chains))
	n, w, b := total/m, within/(total-m), between/(m-1)
	return mean, math.Sqrt((within + between) / (total - 1)), math.Sqrt(b / total), math.Sqrt((n - 1 + b/w) / n)
}

// runningRhat is the limit on their R-hat. It is generous, since the largest of
// many thousands is held to it.
const runningRhat = 1.1

// runningSummaries is their file, and the element whose chains agree least.
type runningSummaries struct {
	file  []byte
	worst string
	rhat  float64
}

// runningSummaries is empty if there are none, or some chain has no kept draw.
func (r *run) runningSummaries(info *mixwellv1.RunInfo) (s runningSummaries) {
	if r.layout.running == nil || info.BurninDraws == nil || info.StoredDraws <= info.GetBurninDraws() {
		return s
	}
	var b bytes.Buffer
	w := csv.NewWriter(&b)
	_ = w.Write([]string{"variable", "mean", "sd", "mcse_mean", "rhat_unsplit"}) // a buffer cannot fail
	o, checkpoints := r.job.Options, make([]*mixwellv1.Checkpoint, len(r.reports))
	for pack := range checkpoints {
		checkpoints[pack] = r.store.Checkpoint(pack)
	}
	chains := make([]tally, o.Chains)
	for i, column := range r.layout.running {
		for pack, at := range checkpoints {
			m, draws := block.MomentsAt(at.Moments, i), block.Stored(at.Iteration, o.Thin)-info.GetBurninDraws()
			for lane := range block.Live(pack, len(chains)) {
				chains[pack*block.Lanes+lane] = tally{float64(draws), m.Mean[lane], m.Squares[lane]}
			}
		}
		mean, sd, mcse, rhat := pool(chains)
		row := []string{r.model.Columns[column].Name}
		if rhat > s.rhat {
			s.rhat, s.worst = rhat, row[0]
		}
		for _, v := range []float64{mean, sd, mcse, rhat} {
			row = append(row, strings.TrimPrefix(strconv.FormatFloat(v, 'g', -1, 64), "+"))
		}
		_ = w.Write(row)
	}
	w.Flush()
	s.file = b.Bytes()
	return s
}

func (s runningSummaries) disagree() bool { return s.rhat > runningRhat }

// holdBack keeps a run going while its running summaries disagree, unless they are
// so far apart after so many draws that more will not help.
func (r *run) holdBack(d *summary.Decision) {
	const hopelessRhat, hopelessDraws = 2, 2000
	info := r.status()
	if s := r.runningSummaries(info); s.disagree() {
		d.Done, d.Summary = false, nil
		d.Hopeless = s.rhat > hopelessRhat && info.StoredDraws-info.GetBurninDraws() >= hopelessDraws
	}
}

// addTo puts a note on the summaries of the arrays in an answer, and lets them fail it.
func (s runningSummaries) addTo(answer *mixwellv1.Summary, arrays []string) {
	if s.file == nil || answer == nil {
		return
	}
	note := fmt.Sprintf("The running summaries of %s are in the run's %s. Only the elements listed above get every check.", strings.Join(arrays, ", "), store.RunningFile)
	if s.worst != "" {
		note += fmt.Sprintf(" The largest unsplit R-hat of them all is %.3f, for %s.", s.rhat, s.worst)
	}
	answer.Notes = append(answer.Notes, note)
	if s.disagree() && answer.Converged {
		answer.Converged = false
		answer.Findings = []*mixwellv1.Finding{{
			Kind: mixwellv1.FindingKind_FINDING_KIND_SLOW_MIXING, Variable: s.worst,
			Evidence: fmt.Sprintf("Its running summary has an unsplit R-hat of %.3f, above %v: the chains mix slowly, or are in separate modes.", s.rhat, runningRhat),
			Advice:   "To see which, store its draws: run again without --running, and name it in --monitor.",
		}}
	}
}
