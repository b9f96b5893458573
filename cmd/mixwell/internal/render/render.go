// Package render prints a run's summary for people and for programs.
package render

import (
	"errors"
	"io"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

// Summary is not written yet.
func Summary(io.Writer, *mixwellv1.Summary, int) error { return errors.ErrUnsupported }

// Diagnosis is not written yet.
func Diagnosis(io.Writer, *mixwellv1.Summary, int) error { return errors.ErrUnsupported }

// JSON is not written yet.
func JSON(io.Writer, *mixwellv1.Summary, map[string]any) error { return errors.ErrUnsupported }
