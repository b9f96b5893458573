package summary

import (
	"fmt"
	"math"
	"testing"
)

func grouped(x [][]float64) *Run {
	r := runOf(parameter("x", x))
	r.Groups, r.TargetESS = 16, 2000
	return r
}

func manyChains() []int { return either(testing.Short(), []int{128}, []int{128, 1024}) }

// With an autocorrelation time of 3, R-hat among chains needs 150 draws or more to reach 1.01.
func TestSharedStartsLetShortChainsConverge(t *testing.T) {
	for _, chains := range manyChains() {
		for seed := range *seeds {
			r := grouped(seeded(seed, chains, 100).ar1(0.5))
			if got := verdict(t, r); !got.GetConverged() || got.GetGroups() != 16 || got.GetWorst().GetRhat() > 1.01 {
				t.Errorf("%d chains: %v", chains, got.GetFindings())
			}
			if r.Groups = chains; verdict(t, r).GetConverged() {
				t.Errorf("%d chains converged with no sharing", chains)
			}
		}
	}
}

func TestFaultsAreStillCaughtAmongManyChains(t *testing.T) {
	const draws = 120
	for name, fault := range map[string]func(chain, draw int, v float64) float64{
		"one group in another mode":      func(c, _ int, v float64) float64 { return v + either(c%16 == 3, 6.0, 0) },
		"one group a little off":         func(c, _ int, v float64) float64 { return v + either(c%16 == 3, 0.8, 0) },
		"modes within every group":       func(c, _ int, v float64) float64 { return v + either(c/16%2 == 0, 6.0, 0) },
		"close modes within every group": func(c, _ int, v float64) float64 { return v + either(c/16%2 == 0, 0.5, 0) },
		"one chain in another mode":      func(c, _ int, v float64) float64 { return v + either(c == 77, 9.0, 0) },
		"common drift":                   func(_, i int, v float64) float64 { return v + 0.4*float64(i)/draws },
		"common widening":                func(_, i int, v float64) float64 { return v * (1 + float64(i)/draws) },
		"one group wider":                func(c, _ int, v float64) float64 { return v * either(c%16 == 3, 3.0, 1) },
		"scales within every group":      func(c, _ int, v float64) float64 { return v * either(c/16%2 == 0, 1.6, 1) },
	} {
		for _, chains := range manyChains() {
			t.Run(fmt.Sprint(name, " ", chains), func(t *testing.T) {
				for seed := range *seeds {
					got := verdict(t, grouped(mapped(seeded(seed, chains, draws).ar1(0.3), fault)))
					if got.GetConverged() || got.GetFindings()[0].GetKind() == kindMore {
						t.Errorf("seed %d: %v", seed, got.GetFindings())
					}
				}
			})
		}
	}
}

func TestChainsThatHaveNotLeftTheirStartsFail(t *testing.T) {
	x := mapped(seeded(1, 1024, 40).ar1(0.3), func(c, i int, v float64) float64 { return v + float64(c%16-8)/4*math.Pow(0.98, float64(i)) })
	if got := verdict(t, grouped(x)); got.GetConverged() || got.GetWorst().GetRhat() < 1.1 {
		t.Error(got.GetWorst())
	}
}
