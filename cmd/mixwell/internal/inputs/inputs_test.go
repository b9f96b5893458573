package inputs

import (
	"maps"
	"slices"
	"testing"
)

func TestListsSplitOutsideBrackets(t *testing.T) {
	for list, want := range map[string][]string{
		"a":                       {"a"},
		" a, b[2,3] ,c[1:2,],,":   {"a", "b[2,3]", "c[1:2,]"},
		"b[g[1,2],3],x[max(1,2)]": {"b[g[1,2],3]", "x[max(1,2)]"},
		"b[1,c":                   {"b[1,c"},
		"":                        nil,
	} {
		if got := Split(list); !slices.Equal(got, want) {
			t.Errorf("Split(%q) = %q, want %q", list, got, want)
		}
	}
}

func TestSteps(t *testing.T) {
	got, err := steps([]string{"a=1,b[2, 3] = 1e-2", "a=1"})
	if want := map[string]float64{"a": 1, "b[2,3]": 0.01}; err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, bad := range []string{"a", "=1", "a=", "a=0", "a=-1", "a=NaN", "a=Inf", "a=1,5", "a=1,a=2"} {
		if _, err := steps([]string{bad}); err == nil {
			t.Errorf("%q is accepted", bad)
		}
	}
}
