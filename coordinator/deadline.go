package coordinator

import (
	"context"
	"runtime"
	"time"
)

// What it takes one core to sync and summarise a stored value, as measured. A
// variable with more draws than are ranked is only read.
const (
	rankPerValue = 150 * time.Nanosecond
	readPerValue = 10 * time.Nanosecond
	rankedDraws  = 1 << 23
)

// timeToFinish estimates what the summary of that many draws a chain will take.
func (r *run) timeToFinish(draws int64) time.Duration {
	values, columns := time.Duration(draws*int64(r.job.Options.Chains)), len(r.job.Columns)
	perColumn := min(values, rankedDraws)*rankPerValue + values*readPerValue
	return perColumn * time.Duration(columns) / time.Duration(min(runtime.GOMAXPROCS(0), columns))
}

// keepTime stops the sampling when what is left is what the summary will need.
func (r *run) keepTime(ctx context.Context, deadline time.Time, stop context.CancelCauseFunc) {
	for {
		left := time.Until(deadline) - r.timeToFinish(r.store.Len())
		if left <= 0 {
			stop(errMaxTime)
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(left, 20*time.Millisecond)):
		}
	}
}
