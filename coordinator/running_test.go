package coordinator

import (
	"math"
	"testing"
)

func TestPoolingChainsOfUnequalLength(t *testing.T) {
	// The chains 1, 2, 3 and 5, 9: W = 10/3, B = 30, and a mean length of 2.5.
	mean, sd, mcse, rhat := pool([]tally{{3, 2, 2}, {2, 7, 8}})
	for i, pair := range [][2]float64{{mean, 4}, {sd * sd, 10}, {mcse * mcse, 6}, {rhat * rhat, 4.2}} {
		if !(math.Abs(pair[0]-pair[1]) < 1e-12) {
			t.Errorf("figure %d is %v, want %v", i, pair[0], pair[1])
		}
	}
}
