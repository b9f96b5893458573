package special

import "math"

// A hump is the log of a function that rises to one peak and then falls. Sums and
// integrals of it start at the peak, wherever in a tail that is.
type hump func(float64) float64

// peak finds it by golden sections, to within tolerance. Ties go left.
func (f hump) peak(lo, hi, tolerance float64) float64 {
	const cut = 2 - math.Phi
	a, b := lo+cut*(hi-lo), hi-cut*(hi-lo)
	fa, fb := f(a), f(b)
	for i := 0; i < 200 && hi-lo > tolerance; i++ {
		if fa >= fb {
			hi, b, fb = b, a, fa
			a = lo + cut*(hi-lo)
			fa = f(a)
		} else {
			lo, a, fa = a, b, fb
			b = hi - cut*(hi-lo)
			fb = f(b)
		}
	}
	return lo/2 + hi/2
}

// swamps reports whether a log is so large that its rounding error hides the
// shape of the hump. The peak is then the answer, to 12 digits.
func swamps(top float64) bool { return !(math.Abs(top) < 1e14) }

// logSum is the log of the sum of exp f over peak + i*step, for whole i, from least up.
func (f hump) logSum(peak, step, least float64) float64 {
	top, sum := f(peak), 1.0
	if swamps(top) {
		return top
	}
	for _, way := range [2]float64{-step, step} {
		for i := 1.0; i < 2000 && peak+i*way >= least; i++ {
			drop := f(peak+i*way) - top
			if !(drop > -depth) {
				break
			}
			if drop > 0 { // the peak was only a guess
				top, sum, drop = top+drop, sum*exp(-drop), 0
			}
			sum += exp(drop)
		}
	}
	return top + log(sum)
}

// reach is a point beyond peak, in the direction of step, where f has become negligible.
func (f hump) reach(peak, top, step float64) float64 {
	for i := 0; i < 1200 && f(peak+step) > top-depth; i++ {
		step *= 2
	}
	return peak + step
}

// integral integrates exp(f - top) by the tanh-sinh rule (Takahasi and Mori, 1974).
// Its points crowd towards lo and hi, so sharp features belong there.
func (f hump) integral(lo, hi, top float64) float64 {
	if lo >= hi {
		return 0
	}
	pair := func(t float64) float64 {
		e := exp(t)
		share := 1 / (1 + exp(math.Pi/2*(e-1/e)))
		inset := share * (hi - lo)
		return math.Pi / 2 * (e + 1/e) * inset * (1 - share) * (exp(f(lo+inset)-top) + exp(f(hi-inset)-top))
	}
	// Each halving of the step doubles the digits, until the rounding of f shows.
	tolerance := 1e-10 + 1e-15*math.Abs(top)
	sum, estimate := pair(0)/2+pair(1)+pair(2)+pair(3), 0.0
	for step := 0.5; step > 0.001; step /= 2 {
		for t := step; t < 3.6; t += 2 * step {
			sum += pair(t)
		}
		last := estimate
		if estimate = sum * step; step < 0.1 && math.Abs(estimate-last) <= tolerance*estimate {
			break
		}
	}
	return estimate
}
