package dashboard

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/mixwell/mixwell/coordinator"
	"github.com/mixwell/mixwell/coordinator/charts"
	"github.com/mixwell/mixwell/coordinator/plot"
	"github.com/mixwell/mixwell/coordinator/report"
	"github.com/mixwell/mixwell/coordinator/store"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/source"
)

var errNoDraws = errors.New("the run has no draws yet")

const (
	keptSnapshots = 4
	// restFactor keeps summaries to a fifth of the time: the cores are for sampling.
	restFactor = 4
)

// A snapshot is a run as it was last summarised. It holds no file open.
type snapshot struct {
	id       string
	report   report.Report // with no Draws
	overview *report.Overview
	due      time.Time // until then it is good enough for a run that is going
}

type snapshots struct {
	turn chan struct{} // held while one is made

	mu     sync.Mutex
	recent []*snapshot
}

func (c *snapshots) find(id string) *snapshot {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.recent, func(s *snapshot) bool { return s.id == id }); i >= 0 {
		return c.recent[i]
	}
	return nil
}

func (c *snapshots) keep(made *snapshot) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recent = append(slices.DeleteFunc(c.recent, func(s *snapshot) bool { return s.id == made.id }), made)
	c.recent = slices.Delete(c.recent, 0, max(0, len(c.recent)-keptSnapshots))
}

// snapshot returns the run's latest, or makes one if that has fallen behind.
func (s *server) snapshot(ctx context.Context, id string, f *store.Folder) (*snapshot, error) {
	good := func(old *snapshot) bool {
		return old != nil && (proto.Equal(old.report.Info, f.Info()) || going(f.Info()) && going(old.report.Info) && s.now().Before(old.due))
	}
	if old := s.snapshots.find(id); good(old) {
		return old, nil
	}
	if f.Info().GetStoredDraws() == 0 && going(f.Info()) {
		return nil, errNoDraws
	}
	select {
	case s.snapshots.turn <- struct{}{}:
		defer func() { <-s.snapshots.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if old := s.snapshots.find(id); good(old) { // made during the wait
		return old, nil
	}
	began, made := s.now(), &snapshot{id: id}
	r := &made.report
	var err error
	if r.Job, err = f.Job(); err != nil {
		return nil, err
	}
	if r.Run, err = coordinator.Open(f, nil, ""); err != nil {
		return nil, err
	}
	if r.Summary, err = coordinator.Summarise(ctx, f, &mixwellv1.SummariseRunRequest{}); err != nil {
		return nil, err
	}
	r.Info, r.Words = f.Info(), s.Words(r.Summary)
	if made.overview, err = r.Overview(ctx); err != nil {
		return nil, err
	}
	r.Run.Draws, made.due = nil, s.now().Add(restFactor*s.now().Sub(began))
	s.snapshots.keep(made)
	return made, nil
}

func (s *server) overview(w http.ResponseWriter, r *http.Request) error {
	id := r.URL.Query().Get("id")
	f, err := s.Coordinator.Open(id)
	if err != nil {
		return err
	}
	defer f.Close()
	latest, err := s.snapshot(r.Context(), id, f)
	if err != nil {
		return err
	}
	return reply(w, latest.overview)
}

// plots draws a variable, a pair or an array for the page or, given a kind and a
// format, one plot as a file.
func (s *server) plots(w http.ResponseWriter, r *http.Request) error {
	ctx, query := r.Context(), r.URL.Query()
	f, err := s.Coordinator.Open(query.Get("id"))
	if err != nil {
		return err
	}
	defer f.Close()
	album, err := s.album(ctx, query.Get("id"), f)
	if err != nil {
		return err
	}
	drawn := make([]charts.Chart, 1)
	switch name := query.Get("name"); query.Get("type") {
	case "pair":
		drawn[0], err = album.Pair(ctx, name, query.Get("second"))
	case "array":
		drawn[0], err = album.Array(name)
	default:
		var each [][]charts.Chart
		each, err = album.Variables(ctx, []string{name}, false)
		drawn = slices.Concat(each...)
	}
	if err != nil {
		return err
	}
	if !query.Has("format") {
		return reply(w, report.Pictures(drawn...))
	}
	format, known := plot.FormatOf(query.Get("format"))
	i := slices.IndexFunc(drawn, func(c charts.Chart) bool { return c.Kind == query.Get("kind") })
	if !known || i < 0 {
		return source.Errorf(source.Pos{}, "there is no plot of that kind and format")
	}
	w.Header().Set("Content-Type", format.MediaType)
	w.Header().Set("Content-Disposition", "attachment")
	return format.Write(drawn[i].Figure, w)
}

// album draws from f with the latest snapshot's figures. Once burn-in is over it
// takes in the draws made since: a plot costs far less than a summary.
func (s *server) album(ctx context.Context, id string, f *store.Folder) (*charts.Album, error) {
	stored := int(f.Info().GetStoredDraws())
	latest := s.snapshots.find(id)
	var err error
	if latest == nil || latest.report.Run.Total > stored {
		if latest, err = s.snapshot(ctx, id, f); err != nil {
			return nil, err
		}
	}
	r, run := latest.report, *latest.report.Run
	if run.Draws, err = f.Draws(r.Job); err != nil {
		return nil, err
	}
	if r.Run = &run; !r.BurningIn() || run.Total > stored {
		run.Total = stored
	}
	return r.Album(ctx), nil
}
