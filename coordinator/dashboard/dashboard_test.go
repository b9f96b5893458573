package dashboard

import (
	"crypto/tls"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/mixwell/mixwell/coordinator/store"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

type fake struct{}

func (fake) Runs() []*mixwellv1.RunInfo       { return []*mixwellv1.RunInfo{{Id: "private-run"}} }
func (fake) Workers() []*mixwellv1.WorkerInfo { return []*mixwellv1.WorkerInfo{{Name: "private-host"}} }
func (fake) Open(string) (*store.Folder, error) {
	return nil, status.Error(codes.NotFound, "no such run")
}

// The requests go straight to the handler: none is sent anywhere.
func TestOnlyItsOwnPageWithTheTokenIsAnswered(t *testing.T) {
	handler := New(Config{
		Coordinator: fake{},
		Check: func(header string) error {
			if header != "Bearer right" {
				return errors.New("wrong")
			}
			return nil
		},
		State: func(*mixwellv1.RunInfo) string { return "" }, Share: func(*mixwellv1.RunInfo) float64 { return 0 },
	})
	const list = "GET /dashboard/status"
	for _, tc := range []struct {
		request, host, header, tlsName string
		want                           int
	}{
		{list, "127.0.0.1:7071", "", "", 200},
		{list, "localhost:9000", "Origin: http://localhost:9000", "", 200},
		{list, "[::1]:7071", "Sec-Fetch-Site: same-origin", "", 200},
		{list, "node.test:7071", "Origin: https://node.test:7071", "node.test", 200},
		{list, "localhost", "Authorization: ", "", 401},
		{list, "localhost", "Authorization: Bearer wrong", "", 401},
		{list + "?token=right", "localhost", "Authorization: ", "", 401},
		{"GET /dashboard/run?id=a", "localhost", "Authorization: ", "", 401},
		{"GET /dashboard/plots?id=a", "localhost", "Authorization: ", "", 401},
		{list, "other.test:7071", "", "", 421},
		{list, "localhost.other.test", "", "", 421},
		{list, "other.test", "", "node.test", 421},
		{"GET /", "other.test", "", "", 421},
		{list, "localhost:7071", "Origin: http://other.test", "", 403},
		{list, "localhost:7071", "Origin: http://localhost:7072", "", 403},
		{list, "localhost:7071", "Origin: null", "", 403},
		{list, "localhost:7071", "Sec-Fetch-Site: same-site", "", 403},
		{"POST /dashboard/status", "localhost", "", "", 405},
		{"OPTIONS /dashboard/status", "localhost", "", "", 405},
		{"GET /dashboard/run?id=../a", "localhost", "", "", 404},
		{"GET /", "localhost", "Authorization: ", "", 200},
	} {
		method, path, _ := strings.Cut(tc.request, " ")
		r, w := httptest.NewRequestWithContext(t.Context(), method, path, nil), httptest.NewRecorder()
		r.Host, r.Header = tc.host, http.Header{"Authorization": {"Bearer right"}}
		if name, value, ok := strings.Cut(tc.header, ": "); ok {
			r.Header.Set(name, value)
		}
		if tc.tlsName != "" {
			r.TLS = &tls.ConnectionState{ServerName: tc.tlsName}
		}
		handler.ServeHTTP(w, r)
		told := strings.Contains(w.Body.String(), "private-run") && strings.Contains(w.Body.String(), "private-host")
		if w.Code != tc.want || told != (tc.want == 200 && path != "/") {
			t.Errorf("%+v: status %d, and data given: %v", tc, w.Code, told)
		}
		policy := w.Header().Get("Content-Security-Policy")
		if !strings.HasPrefix(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") ||
			strings.Contains(policy, "unsafe") || w.Header().Get("Access-Control-Allow-Origin") != "" {
			t.Errorf("%+v: the headers are %v", tc, w.Header())
		}
	}
}

func TestTimeLeft(t *testing.T) {
	now := time.Unix(1e9, 0)
	sampling := func(o *mixwellv1.RunOptions, ess float64) *mixwellv1.RunInfo {
		return &mixwellv1.RunInfo{
			Phase: mixwellv1.Phase_PHASE_SAMPLING, Options: o, BurninDraws: new(int64(200)), StoredDraws: 700, Mark: 800,
			Worst: &mixwellv1.Worst{EssBulk: ess},
		}
	}
	limited := sampling(&mixwellv1.RunOptions{Draws: 1e9}, 0)
	limited.Deadline = timestamppb.New(now.Add(2 * time.Hour))
	for want, run := range map[string]*mixwellv1.RunInfo{
		"about 50s":    sampling(&mixwellv1.RunOptions{Draws: 1000}, 0),
		"about 2m30s":  sampling(&mixwellv1.RunOptions{UntilEss: 2000}, 500),
		"at least 10s": sampling(&mixwellv1.RunOptions{UntilEss: 2000}, 2500),
		"at least 45s": {Phase: mixwellv1.Phase_PHASE_BURN_IN, Options: &mixwellv1.RunOptions{Draws: 400}, StoredDraws: 150, Mark: 200},
		"at most 2h0m": limited,
		"":             {Phase: mixwellv1.Phase_PHASE_SUMMARISING},
	} {
		if got := timeLeft(run, 10, now); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestThePaceIsTheRecentOne(t *testing.T) {
	var p paces
	run := &mixwellv1.RunInfo{Id: "a", Phase: mixwellv1.Phase_PHASE_SAMPLING}
	var rate float64
	for second := range int64(200) {
		if run.StoredDraws += 10; second >= 100 { // more workers have joined
			run.StoredDraws += 40
		}
		rate = p.observe([]*mixwellv1.RunInfo{run}, time.Unix(second, 0))["a"]
	}
	if rate != 50 {
		t.Errorf("the pace is %v", rate)
	}
	if p.observe(nil, time.Unix(200, 0)); len(p.seen) > 0 {
		t.Error("a run that has gone is remembered")
	}
}
