package builtin

import (
	"math"
	"strings"
	"testing"

	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/syntax"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tensor"
)

// Every number and array in each expression is an unknown. The gradient of a
// weighted sum of the result is checked by a central difference along one direction.
func TestGradientsAgreeWithDifferences(t *testing.T) {
	for _, text := range strings.Split("1.3 + 2.1; 1.3 - 2.1; 1.3 * 2.1; 1.3 / 2.1; 1.3 ^ 2.1; -1.3; 5.3 %% 2.1; ifelse(1.3 > 0.2, 0.7, 4.1); "+
		"abs(-1.3); sqrt(1.3); exp(1.3); log(1.3); loggam(0.3); loggam(41.3); logfact(1.3); step(1.3) * 0.7; round(1.3) * 0.7; trunc(1.3) * 0.7; "+
		"logit(0.3); ilogit(1.3); probit(0.3); phi(1.3); log(phi(-7.3)); cloglog(0.3); icloglog(0.3); "+
		"sin(1.3); cos(1.3); tan(1.3); arcsin(0.3); arccos(0.3); arctan(1.3); sinh(1.3); cosh(1.3); tanh(-1.3); arcsinh(-1.3); arccosh(1.3); arctanh(0.3); "+
		"sum(M, 1.3); prod(w); min(w); max(w, 1.3); mean(M); sd(w); inprod(w, w); c(v, 1.3); sort(w); M %*% w; t(M) %*% v; t(M) %*% P; "+
		"interp.lin(1.3, v, v * v); dnorm(0.3, 1.1, 2.1); pnorm(0.3, 1.1, 2.1); qnorm(0.3, 1.1, 2.1); pgamma(0.3, 1.1, 2.1); pbeta(0.3, 1.1, 2.1); "+
		"pt(0.3, 1.1, 2.1, 4.3); qweib(0.3, 1.1, 2.1); logdensity.gamma(0.3, 1.1, 2.1)", "; ") {
		e, err := syntax.ParseExpr("test", text)
		if err != nil {
			t.Fatal(err)
		}
		var m tape.Module
		var at []float64
		state, out, slope := m.Scratch(16), m.Scratch(1), m.Scratch(16)
		result, err := evaluate(e, 1, func(values ...float64) *tape.Value {
			at = append(at, values...)
			return state.Value().Slice(len(at)-len(values), len(values))
		})
		if err != nil {
			t.Fatal(err)
		}
		total := result.With(result.V.Mul(tensor.Counting(1, result.Size()).V)).Sum()
		gradient := tape.Gradient(total, state)
		if gradient == nil {
			t.Errorf("%s has no gradient", text)
			continue
		}
		program := m.Compile(out.Set(total), slope.Set(gradient))
		m.Seal()
		machine := m.NewMachine(lanes.Best())
		const h = 1e-5
		direction := func(i int) float64 { return 1.5 + math.Sin(float64(7*i)) }
		for i, x := range at {
			machine.Rows(state)[i] = lanes.Row{x, x + h*direction(i), x - h*direction(i)}
		}
		machine.Run(program)
		got, ends := 0.0, machine.Rows(out)[0]
		for i := range at {
			got += machine.Rows(slope)[i][0] * direction(i)
		}
		if want := (ends[1] - ends[2]) / (2 * h); !(math.Abs(got-want) < 1e-5*(1+math.Abs(want))) {
			t.Errorf("%s: slope %v, want %v", text, got, want)
		}
	}
}
