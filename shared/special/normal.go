package special

import (
	"math"

	"github.com/mixwell/mixwell/shared/lanes"
)

// tailTerms interpolates (t+4) scaledTail(t), in u = (t-4)/(t+4), at the Chebyshev
// points of [-1, 1] (mpmath's chebyfit, at 60 digits).
var tailTerms = []float64{
	0.7552851304157515, -0.6078966419718923, 0.38713740074221453, -0.18652185795963533,
	0.06039657489093607, -0.007540188967419565, -0.0034796923673884156, 0.0016308184678064444,
	0.00013334431270030784, -0.00023109501999200649, -1.908265085342679e-06,
	3.5145122560125815e-05, 7.167263978705016e-07, -5.921638801978817e-06, -6.299974265164222e-07,
	1.0248325060946323e-06, 2.727176083262385e-07, -1.5982676610438677e-07, -8.713294621467491e-08,
	1.7881872409503415e-08, 2.1604426842720404e-08, -6.021003727951476e-10, -3.798041859957449e-09,
	-1.1742107539247065e-10, 3.51569242668093e-10,
}

// scaledTail is exp(t²/2) Φ(-t), for finite t >= 0.
func scaledTail(t float64) float64 {
	return polynomial((t-4)/(t+4), tailTerms) / (t + 4)
}

// LogNormalCDF is log Φ(x), for the standard normal distribution.
func LogNormalCDF(x float64) float64 {
	switch {
	case x > 40:
		return 0
	case x > 0:
		// The exponential would magnify the rounding of x², so that is put back.
		square := x * x
		return log1p(-exp(-square/2) * (1 - math.FMA(x, x, -square)/2) * scaledTail(x))
	case math.IsInf(x, -1):
		return x
	}
	return -x/2*x + log(scaledTail(-x))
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
