//go:build unix

package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestNoOutputCostsARunOrAnEarlierFile(t *testing.T) {
	s := newShell(t, 10)
	at := func(name string) string { return filepath.Join(s.dir, name) }
	s.run(answered, "run model.bug --data data.json --seed 1 --burnin 50 --draws 2000 --out a")
	whole := s.run(0, "export a")
	s.must(os.Symlink("a/job.pb", at("link")))
	for _, out := range []string{"a/pack-0.draws", "a/state.pb", "a/state.next", "link"} {
		s.run(2, "export a --out "+out)
		s.run(2, "export a --format coda --out "+out)
		s.run(2, "report a --out "+out)
	}
	if s.run(0, "export a --out /dev/stdout") != whole {
		t.Error("the draws have changed")
	}

	s.run(0, "export a --out a/draws.csv")
	draws, err := os.ReadFile(at("a/pack-1.draws"))
	s.must(err)
	for i := len(draws) / 2; i < len(draws); i += 101 * 8 { // after the first pack has been exported
		draws[i] ^= 1
	}
	s.write("a/pack-1.draws", string(draws))
	for _, options := range []string{"a/draws.csv", "new.csv", "coda --format coda", "zarr --format zarr"} {
		s.run(1, "export a --out "+options)
	}
	if earlier, _ := os.ReadFile(at("a/draws.csv")); string(earlier) != whole {
		t.Error("the earlier export has changed")
	}
	for _, pattern := range []string{"new.csv", ".mixwell-*", "a/.mixwell-*", "coda/*", "zarr/*"} {
		if left, _ := filepath.Glob(at(pattern)); left != nil {
			t.Errorf("a failure left %v", left)
		}
	}

	s.run(1, "resume a")
	s.run(1, "resume a --draws 3000")
	s.run(0, "summary a") // the stored answer is still there
}
