package summary

import (
	"context"
	"errors"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

// A Judge makes the decisions at marks.
type Judge struct{}

// BurnedIn is not written yet.
func (j *Judge) BurnedIn(context.Context, *Run) (Decision, error) {
	return Decision{}, errors.ErrUnsupported
}

// Converged is not written yet.
func (j *Judge) Converged(context.Context, *Run) (Decision, error) {
	return Decision{}, errors.ErrUnsupported
}

// Glance is not written yet.
func Glance(context.Context, *Run) (*mixwellv1.Worst, error) { return nil, errors.ErrUnsupported }

// Summarise is not written yet.
func Summarise(context.Context, *Run, bool) (*mixwellv1.Summary, error) {
	return nil, errors.ErrUnsupported
}
