package special

import (
	"math"

	"github.com/mixwell/mixwell/shared/lanes"
)

// LogNormalCDF is log Φ(x), for the standard normal distribution.
func LogNormalCDF(x float64) float64 { return lanes.ScalarLogPhi(x) }

// scaledTail is exp(t²/2) Φ(-t), for finite t >= 0.
func scaledTail(t float64) float64 {
	if t < 30 {
		return exp(LogNormalCDF(-t) + t/2*t)
	}
	return polynomial(1/(t*t), []float64{1, -1, 3, -15, 105, -945, 10395}) / (root2Pi * t)
}

// NormalQuantileOfLog is the inverse of LogNormalCDF.
func NormalQuantileOfLog(logp float64) float64 {
	switch {
	case logp > -math.Ln2:
		return -lanes.ScalarNormalQuantile(-expm1(logp))
	case logp > -700:
		return lanes.ScalarNormalQuantile(exp(logp))
	case logp < -1e19:
		return -math.Sqrt2 * math.Sqrt(-logp)
	}
	// Newton's method, from a start that is good to five digits.
	x := -math.Sqrt(-2*logp - log(-4*math.Pi*logp))
	for range 3 {
		x -= (LogNormalCDF(x) - logp) * root2Pi * scaledTail(-x)
	}
	return x
}
