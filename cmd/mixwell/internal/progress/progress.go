// Package progress shows how a run is going: a live bar on a terminal, and an
// occasional line elsewhere.
package progress

import (
	"fmt"
	"io"
	"math"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

// A Display is shown a run's news. It writes nothing before the first.
type Display interface {
	Show(run *mixwellv1.RunInfo, elapsed time.Duration)
	Close()
}

// Lines returns a display for a log: its lines come ever more rarely.
func Lines(w io.Writer) Display { return &lines{w: w, due: 2 * time.Second} }

type lines struct {
	w   io.Writer
	due time.Duration
}

func (l *lines) Show(run *mixwellv1.RunInfo, elapsed time.Duration) {
	if elapsed >= l.due {
		l.due = elapsed + min(elapsed, time.Minute)
		fmt.Fprintf(l.w, "%v: %s\n", elapsed.Round(time.Second), Describe(run))
	}
}

func (*lines) Close() {}

// Bar returns a display for a terminal. It leaves nothing behind.
func Bar(terminal io.Writer) Display { return &bar{w: terminal} }

type bar struct {
	w         io.Writer
	container *mpb.Progress
	bar       *mpb.Bar
	text      atomic.Value
}

const steps = 1000

func (b *bar) Show(run *mixwellv1.RunInfo, elapsed time.Duration) {
	b.text.Store(fmt.Sprintf(" %v %s", elapsed.Truncate(time.Second), Describe(run)))
	if b.bar == nil {
		b.container = mpb.New(mpb.WithOutput(b.w), mpb.WithRefreshRate(100*time.Millisecond))
		b.bar = b.container.AddBar(steps, mpb.BarWidth(16), mpb.BarRemoveOnComplete(),
			mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return b.text.Load().(string) })))
	}
	b.bar.SetCurrent(min(int64(steps*Share(run)), steps-1)) // a bar that is full would end
}

func (b *bar) Close() {
	if b.bar != nil {
		b.bar.Abort(true)
		b.container.Wait()
	}
}

// Share is how much of the present phase is done, as far as can be known.
func Share(run *mixwellv1.RunInfo) float64 {
	stored, burnin, o := float64(run.GetStoredDraws()), float64(run.GetBurninDraws()), run.GetOptions()
	switch phase := run.GetPhase(); {
	case phase == mixwellv1.Phase_PHASE_SUMMARISING:
		return 1
	case phase == mixwellv1.Phase_PHASE_BURN_IN && burnin > 0:
		return stored / burnin
	case phase == mixwellv1.Phase_PHASE_BURN_IN:
		return stored / float64(max(run.GetMark(), 1))
	case phase != mixwellv1.Phase_PHASE_SAMPLING:
		return 0
	case o.GetDraws() > 0:
		return (stored - burnin) / float64(o.GetDraws())
	case run.GetWorst().GetEssBulk() > 0:
		return min(1, run.GetWorst().GetEssBulk()/o.GetUntilEss())
	default:
		return 0
	}
}

// Describe says in a line how a run that is going stands.
func Describe(run *mixwellv1.RunInfo) string {
	var text string
	switch run.GetPhase() {
	case mixwellv1.Phase_PHASE_WAITING:
		return "waiting for a worker"
	case mixwellv1.Phase_PHASE_STARTING:
		return "finding starts"
	case mixwellv1.Phase_PHASE_BURN_IN:
		text = fmt.Sprintf("burn-in, %d iterations", run.GetStoredDraws()*run.GetOptions().GetThin())
	case mixwellv1.Phase_PHASE_SAMPLING:
		text = fmt.Sprintf("sampling, %d draws", run.GetStoredDraws()-run.GetBurninDraws())
	default:
		return "summarising"
	}
	worst := run.GetWorst()
	if worst.GetRhatVariable() != "" && !math.IsNaN(worst.GetRhat()) {
		text += fmt.Sprintf(", R-hat %.3f (%s)", worst.GetRhat(), worst.GetRhatVariable())
	}
	if worst.GetEssVariable() != "" && !math.IsNaN(worst.GetEssBulk()) {
		about := ""
		if worst.GetApproximate() {
			about = "~"
		}
		text += fmt.Sprintf(", ESS %s%.0f (%s)", about, worst.GetEssBulk(), worst.GetEssVariable())
	}
	return text
}
