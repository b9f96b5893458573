// Package dashboard shows a coordinator's runs and workers in a browser, with the
// plots of a report that follow the draws as they arrive. It changes nothing.
package dashboard

import (
	_ "embed" // for the script
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mixwell/mixwell/coordinator/report"
	"github.com/mixwell/mixwell/coordinator/store"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/wire"
)

//go:embed web/live.js
var script string

// A Coordinator is what the dashboard shows.
type Coordinator interface {
	Runs() []*mixwellv1.RunInfo
	Workers() []*mixwellv1.WorkerInfo
	Open(id string) (*store.Folder, error)
}

// A Config is a coordinator, who may see it, and how the terminal words things.
type Config struct {
	Coordinator Coordinator
	// Check returns an error unless an Authorization header's value admits a user.
	Check func(header string) error

	Words func(*mixwellv1.Summary) report.Words
	State func(*mixwellv1.RunInfo) string
	Share func(*mixwellv1.RunInfo) float64 // of the present phase that is done
}

type server struct {
	Config
	now       func() time.Time
	paces     paces
	snapshots snapshots
}

// New returns the dashboard. Its page holds no data and needs no token; all else does.
func New(config Config) http.Handler {
	s := &server{Config: config, now: time.Now}
	s.snapshots.turn = make(chan struct{}, 1)
	page, mux := report.NewPage(script, "'self'"), http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Security-Policy", page.Policy+"; frame-ancestors 'none'")
		_, _ = io.WriteString(w, page.Opening+page.Closing) // a browser that has gone needs no reply
	})
	mux.Handle("GET /dashboard/status", s.private(s.status))
	mux.Handle("GET /dashboard/run", s.private(s.overview))
	mux.Handle("GET /dashboard/plots", s.private(s.plots))
	return guard(mux)
}

// private admits the dashboard's own page, or a program, with the users' token.
func (s *server) private(answer func(http.ResponseWriter, *http.Request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if site := r.Header.Get("Sec-Fetch-Site"); site != "" && site != "same-origin" && site != "none" {
			http.Error(w, "The dashboard does not answer other sites' pages.", http.StatusForbidden)
			return
		}
		if s.Check(r.Header.Get("Authorization")) != nil {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "The dashboard needs the users' token.", http.StatusUnauthorized)
			return
		}
		switch err := answer(w, r); {
		case err == nil:
		case status.Code(err) == codes.NotFound:
			http.Error(w, status.Convert(err).Message(), http.StatusNotFound)
		case errors.Is(err, errNoDraws):
			http.Error(w, err.Error(), http.StatusConflict)
		case wire.InputErrors(err) != nil:
			http.Error(w, err.Error(), http.StatusBadRequest)
		default:
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
}

func reply(w http.ResponseWriter, value any) error {
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(value)
}
