// Package wire converts data and input errors to and from their messages.
package wire

import (
	"errors"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/data"
	"github.com/mixwell/mixwell/shared/source"
)

// Arrays returns the messages for set. They share its values.
func Arrays(set data.Set) []*mixwellv1.Array {
	out := make([]*mixwellv1.Array, len(set))
	for i, a := range set {
		out[i] = &mixwellv1.Array{Name: a.Name, Values: a.Values, Position: position(a.Pos), Levels: a.Levels}
		for _, d := range a.Dims {
			out[i].Dims = append(out[i].Dims, int64(d))
		}
		if a.NotNumeric != nil {
			out[i].NotNumeric = inputError(a.NotNumeric)
		}
	}
	return out
}

// Set is the reverse of Arrays. Any client may have made the messages, so it
// checks that names are unique and that the values fill the dimensions.
func Set(arrays []*mixwellv1.Array) (data.Set, error) {
	var faults source.Errors
	set := make(data.Set, len(arrays))
	seen := map[string]bool{}
	for i, m := range arrays {
		a := &data.Array{Name: m.GetName(), Values: m.GetValues(), Pos: pos(m.GetPosition()), Levels: m.GetLevels()}
		if m.GetNotNumeric() != nil {
			a.NotNumeric = sourceError(m.GetNotNumeric())
		}
		size, negative := 1.0, false
		for _, d := range m.GetDims() {
			a.Dims = append(a.Dims, int(d))
			size, negative = size*float64(d), negative || d < 0
		}
		if negative || size != float64(len(a.Values)) {
			faults = append(faults, source.Errorf(a.Pos, "%s has %d values, which do not fill its dimensions %v", a.Name, len(a.Values), a.Dims))
		}
		if seen[a.Name] {
			faults = append(faults, source.Errorf(a.Pos, "%s is given twice", a.Name))
		}
		set[i], seen[a.Name] = a, true
	}
	return set, faults.Err()
}

// InputErrors returns the message for err, or nil if err is not about bad input.
func InputErrors(err error) *mixwellv1.InputErrors {
	list, ok := errors.AsType[source.Errors](err)
	if !ok {
		one, ok := errors.AsType[*source.Error](err)
		if !ok {
			return nil
		}
		list = source.Errors{one}
	}
	out := &mixwellv1.InputErrors{}
	for _, e := range list {
		out.Errors = append(out.Errors, inputError(e))
	}
	return out
}

// Errors is the reverse of InputErrors.
func Errors(m *mixwellv1.InputErrors) source.Errors {
	var list source.Errors
	for _, e := range m.GetErrors() {
		list = append(list, sourceError(e))
	}
	return list
}

func inputError(e *source.Error) *mixwellv1.InputError {
	return &mixwellv1.InputError{Position: position(e.Pos), Message: e.Message, Hint: e.Hint, Excerpt: e.Excerpt}
}

func sourceError(m *mixwellv1.InputError) *source.Error {
	return &source.Error{Pos: pos(m.GetPosition()), Message: m.GetMessage(), Hint: m.GetHint(), Excerpt: m.GetExcerpt()}
}

func position(p source.Pos) *mixwellv1.Position {
	return &mixwellv1.Position{File: p.File, Line: int32(p.Line), Column: int32(p.Col)}
}

func pos(m *mixwellv1.Position) source.Pos {
	return source.Pos{File: m.GetFile(), Line: int(m.GetLine()), Col: int(m.GetColumn())}
}
