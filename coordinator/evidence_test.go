package coordinator

import (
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
