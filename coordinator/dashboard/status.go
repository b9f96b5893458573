package dashboard

import (
	"net/http"
	"slices"
	"sync"
	"time"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

type runRow struct {
	ID      string    `json:"id"`
	Model   string    `json:"model"`
	Created time.Time `json:"created"`
	Chains  int32     `json:"chains"`
	Stored  int64     `json:"stored"`
	State   string    `json:"state"`
	Going   bool      `json:"going"`
	Share   float64   `json:"share"`
	Left    string    `json:"left"`
}

type workerRow struct {
	Name   string    `json:"name"`
	Cores  int32     `json:"cores"`
	Busy   int32     `json:"busy"`
	Joined time.Time `json:"joined"`
}

// status lists the runs, newest first, and the workers.
func (s *server) status(w http.ResponseWriter, _ *http.Request) error {
	runs, workers := []runRow{}, []workerRow{}
	all, now := s.Coordinator.Runs(), s.now()
	rates := s.paces.observe(all, now)
	for _, run := range slices.Backward(all) {
		row := runRow{
			ID: run.GetId(), Model: run.GetModelName(), Created: run.GetCreated().AsTime(), Chains: run.GetOptions().GetChains(),
			Stored: run.GetStoredDraws(), State: s.State(run), Going: going(run),
		}
		if share := s.Share(run); row.Going && share > 0 {
			row.Share = min(share, 1)
		}
		row.Left = timeLeft(run, rates[row.ID], now)
		runs = append(runs, row)
	}
	for _, worker := range s.Coordinator.Workers() {
		workers = append(workers, workerRow{worker.GetName(), worker.GetCores(), worker.GetBusy(), worker.GetJoined().AsTime()})
	}
	return reply(w, map[string]any{"runs": runs, "workers": workers})
}

func going(run *mixwellv1.RunInfo) bool { return run.GetPhase() != mixwellv1.Phase_PHASE_ENDED }

// paces remembers how far the runs had got when they were lately looked at.
type paces struct {
	mu   sync.Mutex
	seen map[string][]sighting
}

type sighting struct {
	at     time.Time
	stored int64
}

// observe returns the draws a second of each run that is going, over its last half
// minute of progress: workers come and go, so the pace since the start would mislead.
func (p *paces) observe(runs []*mixwellv1.RunInfo, now time.Time) map[string]float64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	seen, rates := map[string][]sighting{}, map[string]float64{}
	for _, run := range runs {
		if !going(run) || run.GetPhase() == mixwellv1.Phase_PHASE_WAITING {
			continue
		}
		list := p.seen[run.GetId()]
		if len(list) == 0 || list[len(list)-1].stored != run.GetStoredDraws() {
			list = append(list, sighting{now, run.GetStoredDraws()})
		}
		for len(list) > 2 && now.Sub(list[1].at) > 30*time.Second {
			list = list[1:]
		}
		seen[run.GetId()] = list
		if span := now.Sub(list[0].at).Seconds(); span > 0 {
			rates[run.GetId()] = float64(run.GetStoredDraws()-list[0].stored) / span
		}
	}
	p.seen = seen
	return rates
}

// timeLeft words how long sampling will go on at so many draws a second. If the end
// depends on what the draws show, only the way to the next mark is certain.
func timeLeft(run *mixwellv1.RunInfo, rate float64, now time.Time) string {
	if phase := run.GetPhase(); !(rate > 0) || phase != mixwellv1.Phase_PHASE_BURN_IN && phase != mixwellv1.Phase_PHASE_SAMPLING {
		return ""
	}
	o, stored, burnin := run.GetOptions(), float64(run.GetStoredDraws()), float64(run.GetBurninDraws())
	how, end := "at least ", float64(run.GetMark())
	switch ess := run.GetWorst().GetEssBulk(); {
	case run.BurninDraws == nil:
		end += float64(o.GetDraws())
	case o.GetDraws() > 0:
		how, end = "about ", burnin+float64(o.GetDraws())
	case stored > burnin && ess > 0 && ess < o.GetUntilEss():
		how, end = "about ", max(end, burnin+(stored-burnin)*o.GetUntilEss()/ess)
	}
	left := time.Duration(min(max(end-stored, 0)/rate, 1e9) * float64(time.Second))
	if deadline := run.GetDeadline(); deadline != nil && deadline.AsTime().Sub(now) < left {
		how, left = "at most ", deadline.AsTime().Sub(now)
	}
	text := max(left, time.Second).Round(time.Second).String()
	if left >= 10*time.Minute {
		text = left.Round(time.Minute).String()
		text = text[:len(text)-len("0s")]
	}
	return how + text
}
