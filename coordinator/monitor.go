package coordinator

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health/grpc_health_v1"
)

// counters only ever grow.
type counters struct{ storedBytes, releases, lostLeases, commits, commitTime, failedRuns atomic.Int64 }

// Monitor serves Prometheus metrics at /metrics, and gRPC health checks, until ctx
// ends. It has neither TLS nor tokens, which probes cannot bring, so it tells
// nothing of any one run.
func (c *Coordinator) Monitor(ctx context.Context, listener net.Listener) error {
	const brief = 10 * time.Second
	checks := grpc.NewServer(grpc.MaxRecvMsgSize(1 << 10))
	defer checks.Stop()
	grpc_health_v1.RegisterHealthServer(checks, c.health)
	mux := http.NewServeMux()
	mux.Handle("POST /grpc.health.v1.Health/", checks)
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		_, _ = w.Write(c.metrics()) // the scraper has gone
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: brief, IdleTimeout: 6 * brief, Protocols: new(http.Protocols)}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// metrics writes the text format itself: Prometheus's library would be set up at
// the start of every command, for a few plain numbers.
func (c *Coordinator) metrics() []byte {
	var cores, busy, packs int
	c.mu.Lock()
	workers, going := len(c.links), len(c.runs)
	for id, l := range c.links {
		cores, busy = cores+int(l.hello.Cores), busy+c.schedule.Busy(id)
	}
	for _, r := range c.runs {
		packs += len(r.reports)
	}
	c.mu.Unlock()
	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(memory)

	var b bytes.Buffer
	for _, m := range []struct {
		name, kind, help string
		value            any
	}{
		{"workers", "gauge", "Workers that are connected.", workers},
		{"cores", "gauge", "Cores of those workers.", cores},
		{"busy_cores", "gauge", "Cores that are running a pack.", busy},
		{"runs", "gauge", "Runs that are going.", going},
		{"packs", "gauge", "Packs of those runs, which is the most cores that they can use.", packs},
		{"memory_bytes", "gauge", "Memory that the coordinator holds.", memory[0].Value.Uint64() - memory[1].Value.Uint64()},
		{"stored_bytes_total", "counter", "Bytes of draws written.", c.count.storedBytes.Load()},
		{"checkpoints_total", "counter", "Checkpoints received.", c.count.releases.Load()},
		{"replayed_packs_total", "counter", "Packs lost with a worker and replayed.", c.count.lostLeases.Load()},
		{"commits_total", "counter", "Commits of runs that were going.", c.count.commits.Load()},
		{"commit_seconds_total", "counter", "Time taken by those commits.", time.Duration(c.count.commitTime.Load()).Seconds()},
		{"failed_runs_total", "counter", "Runs that failed.", c.count.failedRuns.Load()},
	} {
		fmt.Fprintf(&b, "# HELP mixwell_%[1]s %[2]s\n# TYPE mixwell_%[1]s %[3]s\nmixwell_%[1]s %[4]v\n", m.name, m.help, m.kind, m.value)
	}
	return b.Bytes()
}
