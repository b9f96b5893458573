//go:build unix

package summary

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/mixwell/mixwell/coordinator/diagnostics"
)

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkAgainstPeers has the draws on which docs/diagnostics.md times other programs.
func BenchmarkAgainstPeers(b *testing.B) {
	for _, size := range [][2]int{{10_000, 200}, {100_000, 200}, {10_000, 2000}} {
		b.Run(fmt.Sprintf("8x%dx%d", size[0], size[1]), func(b *testing.B) {
			s, columns := seeded(1, 8, size[0]), []testColumn(nil)
			for i := range size[1] {
				if i < 100 {
					columns = append(columns, parameter(fmt.Sprint(i), s.ar1(0.5)))
				} else { // to spare memory; 100 are already more than the cache holds
					columns = append(columns, parameter(fmt.Sprint(i), columns[i%100].x))
				}
			}
			var spent [3]time.Duration
			timed := func(k int, work func()) {
				start := cpuTime(b)
				work()
				spent[k] += cpuTime(b) - start
			}
			for b.Loop() {
				timed(0, func() { summarised(b, runOf(columns...)) })
				for _, c := range columns {
					timed(1, func() { diagnostics.PSRFCurve(c.x, diagnostics.Numbering{First: 1, Step: 1}) })
					timed(2, func() {
						withSample(c.x, func(sample *diagnostics.Sample) { sample.Widths(diagnostics.BUGSWindows(size[0])) })
					})
				}
			}
			for k, name := range []string{"summary", "psrf-curves", "GRB-curves"} {
				b.ReportMetric(spent[k].Seconds()/float64(b.N), name+"-CPU-s")
			}
		})
	}
}
