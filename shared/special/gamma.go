package special

import "math"

// LogGammaLower is the log of the regularised incomplete gamma function P(a, x):
// the probability below x of a gamma distribution with shape a > 0 and rate 1.
func LogGammaLower(a, x float64) float64 { return gammaTail(a, x).lower() }

// LogGammaUpper is the log of Q(a, x) = 1 - P(a, x).
func LogGammaUpper(a, x float64) float64 { return gammaTail(a, x).upper() }

func gammaTail(a, x float64) tail {
	switch {
	case !positive(a) || math.IsNaN(x):
		return tail{logp: nan}
	case x <= 0 || x == inf:
		return tail{logZero, x > 0}
	case a > 1e4 && math.Abs(x-a) < a/10:
		return gammaUniform(a, x)
	case x >= a+1:
		fraction := continued(x-a+1, func(m float64) (_, _ float64) { return m * (a - m), x - a + 1 + 2*m })
		return tail{logPoisson(a, x) + log(a) - log(fraction), true}
	case a < 0.5:
		return tail{logp: gammaSmallShape(a, x)}
	}
	sum, term := 0.0, 1.0
	for n := 1.0; term > negligible*sum; n++ { // under 1,000 terms, given the cases above
		sum += term
		term *= x / (a + n)
	}
	return tail{logp: logPoisson(a, x) + log(sum)}
}

// gammaSmallShape is log P for x < 1.5. P may be close to 1, but every term here is
// of the order of a, so Q keeps its digits.
func gammaSmallShape(a, x float64) float64 {
	sum, term := 0.0, 1.0
	for n := 1.0; n < 24; n++ {
		term *= -x / n
		sum += term / (a + n)
	}
	const euler = 0.5772156649015329
	rounded := 1 + a
	logFactorial := lgamma(rounded) - euler*(a-(rounded-1))
	return a*log(x) - logFactorial + log1p(a*sum)
}

// temmeTerms are the Taylor series of c₀(η), c₁(η) and c₂(η) in DLMF 8.12.
var temmeTerms = [][]float64{
	{-1. / 3, 1. / 12, -2. / 135, 1. / 864, 1. / 2835, -139. / 777600, 1. / 25515, -571. / 261273600, -281. / 151559100},
	{-1. / 540, -1. / 288, 1. / 378, -77. / 77760, 1. / 4860},
	{25. / 6048, -139. / 51840, 1. / 1296},
}

// gammaUniform is Temme's expansion, for x near a large a, where series are slow.
func gammaUniform(a, x float64) tail {
	d, side := deviance(a, x), math.Copysign(1, x-a)
	z, root := math.Sqrt(2*d), math.Sqrt(a)
	sum := 0.0
	for k := len(temmeTerms) - 1; k >= 0; k-- {
		sum = sum/a + polynomial(side*z/root, temmeTerms[k])
	}
	return tail{log(scaledTail(z)+side*sum/(root2Pi*root)) - d, side > 0}
}
