package diagnostics

import "math"

// ESSBulk returns the effective sample size of the rank-normalised draws.
func (s *Sample) ESSBulk() float64 {
	if !s.rank() {
		return math.NaN()
	}
	return s.ess(s.bulk, &s.location, 0, 2*s.chains)
}

// ESSChain is ESSBulk for one chain taken by itself, with the ranks of all.
func (s *Sample) ESSChain(chain int) float64 {
	if !s.rank() {
		return math.NaN()
	}
	return s.ess(s.bulk, &s.location, 2*chain, 2*chain+2)
}

// ESSTail returns the smaller effective sample size of the 5 and 95 % quantiles.
// It is undefined when the latter is the largest draw, as for most events.
func (s *Sample) ESSTail() float64 {
	return min(s.essQuantile(0.95), s.essQuantile(0.05))
}

func (s *Sample) essQuantile(p float64) float64 {
	if s.half < 3 || s.Constant() {
		return math.NaN()
	}
	limit := s.Quantile(p)
	if ess, ended := s.essBelow(limit); ended {
		return ess
	}
	s.spare = resize(s.spare, len(s.value))
	for i, v := range s.value {
		below := 0
		if v <= limit {
			below = 1
		}
		s.spare[i] = float64(below)
	}
	s.measure(&s.rest, s.spare)
	return s.ess(s.spare, &s.rest, 0, 2*s.chains)
}

// ESSMean returns the effective sample size of the draws as they are. The Monte
// Carlo standard error of their mean is their sd over its square root.
func (s *Sample) ESSMean() float64 {
	if s.half < 3 || s.Constant() || !s.finite {
		return math.NaN()
	}
	s.measure(&s.rest, s.value)
	return s.ess(s.value, &s.rest, 0, 2*s.chains)
}

// ess returns the effective size of a series over the halves from to to-1.
func (s *Sample) ess(series []float64, h *halves, from, to int) float64 {
	s.lags.reset(series, s.half)
	for i := from; i < to; i++ {
		if h.variance[i] > 0 {
			s.lags.add(s.streaksOf(i), h.mean[i])
		}
	}
	ess, _ := s.effective(h, from, to, s.lags.extend)
	return ess
}

// streaksOf returns the streak of each draw of half h.
func (s *Sample) streaksOf(h int) []int32 { return s.streakOf[h/2*s.draws+s.halfStart(h):][:s.half] }

// effective asks extend for the sums of ever more lags, while their sum has not
// ended. It fails if extend gives up and returns none.
func (s *Sample) effective(h *halves, from, to int, extend func() []float64) (ess float64, ended bool) {
	within, ofMeans := h.variances(from, to)
	n := float64(s.half)
	variance := within*(n-1)/n + ofMeans
	if s.half < 3 || !(variance > 0) || math.IsInf(variance, 1) {
		return math.NaN(), true
	}
	draws := n * float64(to-from)
	for sums := extend(); sums != nil; sums = extend() {
		rho := func(lag int) float64 { return 1 - (within-sums[lag]/draws)/variance }
		if tau, ended := autocorrelationTime(rho, len(sums), s.half); ended {
			return draws / max(tau, 1/math.Log10(draws)), true
		}
	}
	return 0, false
}

// autocorrelationTime sums Geyer's initial monotone sequence for chains of n
// draws, ending it as Stan does. It fails if it needs more lags than are known.
func autocorrelationTime(rho func(lag int) float64, known, n int) (tau float64, ended bool) {
	least := 1 + rho(1)
	if !(least > 0) || n <= 5 {
		return 2, true
	}
	tau = 2*least - 1
	for lag := 2; lag+1 < known; lag += 2 {
		even := rho(lag)
		pair := even + rho(lag+1)
		if !(pair > 0) || lag >= n-5 {
			if even > 0 || pair >= 0 {
				tau += even
			}
			return tau, true
		}
		least = min(least, pair)
		tau += 2 * least
	}
	return 0, false
}
