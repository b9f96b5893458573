package coordinator

import (
	"fmt"
	"testing"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

func TestOnlyAGraveFaultInALaterExpressionOverturnsTheVerdict(t *testing.T) {
	for _, tc := range []struct {
		kind      mixwellv1.FindingKind
		variable  string
		converged bool
	}{
		{mixwellv1.FindingKind_FINDING_KIND_MORE_DRAWS, "a * b", true},
		{mixwellv1.FindingKind_FINDING_KIND_MORE_DRAWS, "a", false},
		{mixwellv1.FindingKind_FINDING_KIND_SEPARATE_MODES, "a * b", false},
	} {
		s := &mixwellv1.Summary{Findings: []*mixwellv1.Finding{{Kind: tc.kind, Variable: tc.variable}}}
		keepConverged(s, []string{"a * b"})
		if s.Converged != tc.converged || (len(s.Notes) == 1) != tc.converged || len(s.Notes)+len(s.Findings) != 1 {
			t.Errorf("%+v gives %v", tc, s)
		}
	}
}

func TestTheCovariateOfASlope(t *testing.T) {
	job := &mixwellv1.Job{
		ModelText: `model { for (i in 1:3) {
			mu[i] <- a + (x[i] * b[2]) + b[1] * X[i, 2] + inprod(c[], X[i, ])
			y[i] ~ dnorm(mu[i] + d * (x[i] - 2), 1)
		} }`,
		Data: []*mixwellv1.Array{
			{Name: "x", Dims: []int64{3}, Values: []float64{1, 2, 3}},
			{Name: "X", Dims: []int64{3, 2}, Values: []float64{1, 10, 1, 20, 1, 30}},
		},
	}
	for parameter, want := range map[string]string{
		"b[2]": "&{x[i] 2 1}", "b[1]": "&{X[,2] 20 10}", "c[1]": "&{X[,1] 1 0}", "c[2]": "&{X[,2] 20 10}", "c[3]": "<nil>", "a": "<nil>", "d": "<nil>",
	} {
		if got := fmt.Sprint(covariate(job, parameter)); got != want {
			t.Errorf("%s: got %s, want %s", parameter, got, want)
		}
	}
}
