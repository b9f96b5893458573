package dist

import (
	"math"
	"strings"
	"testing"

	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/tape"
)

// A density may have no gradient, but one that it has must be right. Each is
// checked by a central difference along one direction, which keeps matrices symmetric.
func TestGradientsAgreeWithDifferences(t *testing.T) {
	for law, x := range map[string]string{
		"dnorm 1.5 4": "2", "dnorm .5 4 T 0.1 2": "1", "dlnorm -.5 2.5": "3", "dlogis 2 3 T 1 Inf": "2.5", "ddexp 1 2": ".3", "dunif -2 5": "1",
		"dexp 2.5 T .1 4": ".3", "dgamma 3.5 .25": "9", "dgamma 3.5 .25 T 1 Inf": "9", "dchisqr 5.5": "4", "dweib 1.7 .3 T 1 Inf": "2", "dbeta 2.5 7": ".2",
		"df 3 7.5": "1.3", "dpar 2.5 1.5": "2", "dgen.gamma 2 .7 1.5": "1.3", "dt 1 3 4.5": "-3", "dt 1 3 4e6": "-3", "dnt .5 2 4": "1.3", "dnchisqr 3 2": "1.3",
		"dbern .3": "1", "dpois 3.7": "3", "dnegbin .35 2.5": "4", "dnegbin .35 2.6": "0", "dbin .3 12": "4", "dcat .5 2 3.5,": "2", "dsample .5 2 3.5, 2": "1 0 1",
		"dmnorm 1 .5 -.5," + definiteP: ".3 -1 2", "dmnorm.vcov 1 .5 -.5," + definiteP: ".3 -1 2", "dmt 1 .5 -.5," + definiteP + ", 4.5": ".3 -1 2",
		"dwish " + definiteP + ", 5.5": definiteX, "dmulti .5 2 3.5, 7": "2 0 5",
	} {
		var m tape.Module
		state, out, slope := m.Scratch(32), m.Scratch(1), m.Scratch(32)
		discrete := Named(strings.Fields(law)[0]).Discrete
		var at []float64
		in := func(values ...float64) value {
			if discrete && constants(values...).Span().Whole {
				return constants(values...)
			}
			at = append(at, values...)
			return state.Value().Slice(len(at)-len(values), len(values))
		}
		density := lawOf(law, in).LogDensity(array(x, in))
		gradient := tape.Gradient(density, state)
		if gradient == nil {
			continue
		}
		program := m.Compile(out.Set(density), slope.Set(gradient))
		m.Seal()
		machine := m.NewMachine(lanes.Best())
		const h = 1e-5
		direction := func(x float64) float64 { return x * (1.5 + math.Sin(7*x)) }
		for i, x := range at {
			machine.Rows(state)[i] = lanes.Row{x, x + h*direction(x), x - h*direction(x)}
		}
		machine.Run(program)
		got, ends := 0.0, machine.Rows(out)[0]
		for i, x := range at {
			got += machine.Rows(slope)[i][0] * direction(x)
		}
		if want := (ends[1] - ends[2]) / (2 * h); !(math.Abs(got-want) < 1e-5*(1+math.Abs(want))) {
			t.Errorf("%s at %s: slope %v, want %v", law, x, got, want)
		}
	}
}
