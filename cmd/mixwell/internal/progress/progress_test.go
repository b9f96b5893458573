package progress

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

func sampling(draws int64) *mixwellv1.RunInfo {
	return &mixwellv1.RunInfo{
		Phase: mixwellv1.Phase_PHASE_SAMPLING, StoredDraws: 700, BurninDraws: new(int64(200)),
		Options: &mixwellv1.RunOptions{Thin: 1, Draws: draws, UntilEss: 2000},
		Worst:   &mixwellv1.Worst{Rhat: 1.0234, RhatVariable: "a", EssBulk: 1500, EssVariable: "b[2]"},
	}
}

func TestLinesComeEverMoreRarely(t *testing.T) {
	var got strings.Builder
	display := Lines(&got)
	for elapsed := time.Duration(0); elapsed < 10*time.Second; elapsed += 100 * time.Millisecond {
		display.Show(sampling(0), elapsed)
	}
	const line = "s: sampling, 500 draws, R-hat 1.023 (a), ESS 1500 (b[2])\n"
	if diff := cmp.Diff("2"+line+"4"+line+"8"+line, got.String()); diff != "" {
		t.Error(diff)
	}
}

func TestTheBarFollowsWhatEndsTheRun(t *testing.T) {
	if byESS, byDraws := Share(sampling(0)), Share(sampling(1000)); byESS != 0.75 || byDraws != 0.5 {
		t.Errorf("shares %v and %v", byESS, byDraws)
	}
}
