package diagnostics

// This file has the classic tests of a single chain, with coda's defaults.

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// Geweke returns the z-score of the difference in mean between a chain's first
// tenth and its last half (Geweke 1992).
func Geweke(chain []float64, n Numbering) float64 {
	if len(chain) == 0 {
		return math.NaN()
	}
	span := int64(len(chain)-1) * n.Step
	early, late := chain[:(span+9)/10/n.Step+1], chain[(span/2+n.Step-1)/n.Step:]
	first, _ := Spectrum(early)
	second, _ := Spectrum(late)
	return (stretchOf(early, chain[0]).mean - stretchOf(late, chain[0]).mean) / math.Sqrt(first/float64(len(early))+second/float64(len(late)))
}

// A Stationarity is the outcome of Heidelberger and Welch's (1983) tests.
type Stationarity struct {
	Passed bool
	P      float64 // of the last start tried
	// The rest is set if it passed, and is of the draws from Start on.
	Start           int
	Mean, Halfwidth float64
	Precise         bool // the 95 % interval's halfwidth is at most a tenth of the mean
}

// HeidelbergerWelch drops a tenth of the chain at a time, up to half, until the
// rest passes a Cramér-von Mises test of stationarity at the 5 % level.
func HeidelbergerWelch(chain []float64) Stationarity {
	out, n := Stationarity{P: math.NaN(), Mean: math.NaN(), Halfwidth: math.NaN()}, len(chain)
	density, _ := Spectrum(chain[max((n+1)/2-1, 0):])
	for tenths := 0; density > 0 && 10+tenths*n <= 5*n; tenths++ {
		start := (tenths*n + 9) / 10
		kept := chain[start:]
		offset, _ := scatter(kept)
		var bridge, squares float64
		for _, v := range kept {
			bridge += v - kept[0] - offset
			squares += bridge * bridge
		}
		size := float64(len(kept))
		if out.P = cramerVonMises(squares / (size * size * density)); out.P > 0.05 {
			own, _ := Spectrum(kept)
			out.Passed, out.Start, out.Mean, out.Halfwidth = true, start, kept[0]+offset, 1.96*math.Sqrt(own/size)
			out.Precise = out.Halfwidth <= 0.1*math.Abs(out.Mean)
			break
		}
	}
	return out
}

// cramerVonMises returns the statistic's upper tail from coda's four terms of
// Anderson and Darling's series. Those fall short far out, until they would pass
// a grossly drifting chain; the tail there is 0 to many places.
func cramerVonMises(statistic float64) float64 {
	below, coefficient := 0.0, 1/math.Pi // Γ(i + ½) / (i! π^1.5)
	for i := 0.0; i < 4; i++ {
		if u := (4*i + 1) * (4*i + 1) / (16 * statistic); u <= math.Log(1e5) {
			below += coefficient * math.Sqrt((4*i+1)/statistic) * math.Exp(-u) * besselK(0.25, u)
		}
		coefficient *= (i + 0.5) / (i + 1)
	}
	if statistic > 1 && !(below > 0.95) {
		return 0
	}
	return 1 - below
}

// besselK integrates exp(-x cosh t) cosh(νt), for which the trapezium rule
// converges exponentially.
func besselK(nu, x float64) float64 {
	const step = 0.125
	sum := math.Exp(-x) / 2
	for t := step; t < 50 && x*(math.Cosh(t)-1) < 45; t += step {
		sum += math.Exp(-x*math.Cosh(t)) * math.Cosh(nu*t)
	}
	return step * sum
}

// A RunLength is what Raftery and Lewis (1992) ask of a chain, in iterations.
type RunLength struct {
	Burnin, Total float64
	Least         float64 // independent draws would need so many
}

// Dependence is the factor by which autocorrelation lengthens the run.
func (r RunLength) Dependence() float64 { return r.Total / r.Least }

var z975 = mathext.NormalQuantile(0.975)

// LeastDraws is how many independent draws put the probability below their q
// quantile within r of q, 19 times in 20.
func LeastDraws(q, r float64) float64 { return math.Ceil(q * (1 - q) * z975 * z975 / (r * r)) }

// RafteryLewis says how long a run must be to do as well as LeastDraws, given the
// chain's q quantile. It has no answer for a chain shorter than that.
func RafteryLewis(chain []float64, n Numbering, quantile, q, r float64) RunLength {
	out := RunLength{math.NaN(), math.NaN(), LeastDraws(q, r)}
	for k := 1; float64(len(chain)) >= out.Least && 3*k < len(chain); k++ {
		var triples [8]float64
		var pairs [4]float64
		recent, length := 0, 0
		for i := 0; i < len(chain); i += k {
			if recent = recent << 1 & 7; chain[i] <= quantile {
				recent++
			}
			if length++; length > 2 {
				triples[recent]++
			}
			if length > 1 {
				pairs[recent&3]++
			}
		}
		if secondOrder(&triples) >= 2*math.Log(float64(length-2)) {
			continue
		}
		down, up, thin := pairs[1]/(pairs[0]+pairs[1]), pairs[2]/(pairs[2]+pairs[3]), float64(int64(k)*n.Step)
		both := down + up
		out.Burnin = thin * math.Ceil(math.Log(0.001*both/max(down, up))/math.Log(math.Abs(1-both)))
		out.Total = out.Burnin + thin*math.Ceil((2-both)*down*up*z975*z975/(both*both*both*r*r))
		break
	}
	return out
}

// secondOrder is the likelihood-ratio statistic of a second-order binary chain
// against a first-order one, from the counts of its triples.
func secondOrder(counts *[8]float64) (g2 float64) {
	for i, count := range counts {
		if count > 0 {
			first, last := counts[i]+counts[i^1], counts[i]+counts[i^4]
			g2 += 2 * count * math.Log(count*(first+counts[i^4]+counts[i^5])/(first*last))
		}
	}
	return g2
}
