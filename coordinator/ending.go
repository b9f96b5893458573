package coordinator

import (
	"errors"
	"fmt"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/wire"
)

// ending is why a run stops. It is an error so that it can be a context's cause.
type ending struct {
	stop    mixwellv1.Stop
	message string
	faults  *mixwellv1.InputErrors
}

func (e *ending) Error() string { return e.message }

var (
	errCancelled   = &ending{stop: mixwellv1.Stop_STOP_CANCELLED, message: "The run was cancelled."}
	errInterrupted = &ending{stop: mixwellv1.Stop_STOP_INTERRUPTED, message: "The coordinator stopped before the run had ended."}
	errMaxTime     = &ending{stop: mixwellv1.Stop_STOP_MAX_TIME, message: "The run stopped at --max-time."}
)

func endingOf(err error) *ending {
	if e, ok := errors.AsType[*ending](err); ok {
		return e
	}
	if faults := wire.InputErrors(err); faults != nil {
		return &ending{stop: mixwellv1.Stop_STOP_BAD_INPUT, message: "The input is bad.", faults: faults}
	}
	return &ending{stop: mixwellv1.Stop_STOP_FAILED, message: "The run failed: " + err.Error()}
}

// Summarised says whether a run that stops so has a stored summary.
func Summarised(stop mixwellv1.Stop) bool {
	switch stop {
	case mixwellv1.Stop_STOP_CANCELLED, mixwellv1.Stop_STOP_INTERRUPTED, mixwellv1.Stop_STOP_BAD_INPUT, mixwellv1.Stop_STOP_FAILED:
		return false
	default:
		return true
	}
}

// Finished says whether a run that stops so would stop there again if resumed.
func Finished(stop mixwellv1.Stop) bool {
	return Summarised(stop) && stop != mixwellv1.Stop_STOP_MAX_TIME
}

// endingAtMark words a stop that the run's course has decided.
func (r *run) endingAtMark(stop mixwellv1.Stop) *ending {
	e, o := &ending{stop: stop}, r.job.Options
	switch stop {
	case mixwellv1.Stop_STOP_CONVERGED:
		e.message = "The run stopped when it had converged."
	case mixwellv1.Stop_STOP_DRAWS:
		e.message = "The run stopped at the draws asked for."
	case mixwellv1.Stop_STOP_HOPELESS:
		e.message = "The run stopped early, because more iterations would not help."
	default:
		e.message = fmt.Sprintf("The run stopped at its ceiling of %d kept draws a chain.\n"+
			"If the chains only mix slowly, --thin %d runs longer in the same space, and mixwell resume with --draws goes on to any length.", r.course.KeptCeiling, min(10*o.Thin, MaxThin))
	}
	return e
}
