package model

import (
	"fmt"
	"math"
	"slices"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/data"
	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/shared/tensor"
	"github.com/mixwell/mixwell/shared/wire"
)

// Inits is one set of initial values.
type Inits struct {
	Values []float64 // by slot; NaN where none is given
	// Where gives the place at which each variable's values were read.
	Where map[string]source.Pos
}

func (m *Model) readInits(sets []*mixwellv1.Inits) error {
	var faults source.Errors
	for _, message := range sets {
		set, err := wire.Set(message.GetArrays())
		if err != nil {
			return err
		}
		inits := Inits{slices.Repeat([]float64{math.NaN()}, len(m.Graph.Free)), map[string]source.Pos{}}
		for _, a := range set {
			inits.Where[a.Name] = a.Pos
			if fault := m.readInit(a, inits.Values); fault != nil {
				faults = append(faults, fault)
			}
		}
		m.Inits = append(m.Inits, inits)
	}
	return faults.Err()
}

func (m *Model) warnOnce(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(m.Warnings, text) {
		m.Warnings = append(m.Warnings, text)
	}
}

func (m *Model) readInit(a *data.Array, values []float64) *source.Error {
	g := m.Graph
	v := g.Variable(a.Name)
	if v == nil || !v.InModel() {
		suggestion := ""
		if near := source.Nearest(a.Name, g.Names()); near != "" && v == nil {
			suggestion = "; did you mean " + near + "?"
		}
		m.warnOnce("the initial value of %s is ignored, since the model has no such node%s", a.Name, suggestion)
		return nil
	}
	if a.NotNumeric != nil {
		return a.NotNumeric
	}
	if have, want := tensor.ShapeOf(a.Dims...), tensor.ShapeOf(v.Dims...); !slices.Equal(have, want) {
		return source.Errorf(a.Pos, "the initial value of %s is %v, but in the model it is %v", a.Name, have, want).
			Hintf("give every element, with NA or null for those to be found automatically")
	}
	for at, x := range a.Values {
		element := v.First + int32(at)
		slot := g.Slot(element)
		if known, _ := g.Known(element); math.IsNaN(x) || slot < 0 && known == x {
			continue
		}
		if slot < 0 {
			m.warnOnce("initial values of %s are ignored where it is observed or computed", a.Name)
			continue
		}
		b := g.BatchOf(g.Owner(element))
		if span := b.Span(); x < span.Low || x > span.High || span.Whole && x != math.Floor(x) {
			return source.Errorf(a.Pos, "the initial value %s = %g is not one that %s can give at %v", g.ElementName(element), x, b.Dist.Name, b.Pos()).
				Hintf("mend it, or leave it out so that it is found automatically")
		}
		values[slot] = x
	}
	return nil
}
