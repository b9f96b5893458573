package summary

// This file reads what the packs report of their kernels.

import (
	"fmt"
	"math"
	"slices"

	"github.com/mixwell/mixwell/coordinator/diagnostics"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/lanes"
)

// mostDivergent is the share of the kept iterations that may diverge.
const mostDivergent = 0.01

// live is how many of a pack's lanes are chains of the run.
func (r *Run) live(pack int) int { return min(max(r.Chains-pack*lanes.Width, 0), lanes.Width) }

// byChain returns a column's figure for each live chain, from lists that hold
// eight for each column of a pack. It leaves out those that are missing or NaN.
func byChain[Pack any](packs []Pack, list func(Pack) []float64, column, chains int) []float64 {
	var values []float64
	for c := range min(chains, len(packs)*lanes.Width) {
		all, i := list(packs[c/lanes.Width]), column*lanes.Width+c%lanes.Width
		if i < len(all) && !math.IsNaN(all[i]) {
			values = append(values, all[i])
		}
	}
	return values
}

// kernelMean averages one of the reports' figures over the chains that have it.
func (r *Run) kernelMean(s *subject, list func(*mixwellv1.PackReport) []float64) float64 {
	if s.expr != nil {
		return math.NaN()
	}
	return diagnostics.MomentsOf([][]float64{byChain(r.Reports, list, s.column, r.Chains)}).Mean
}

// steppedRate is the acceptance of a subject that has a step size of its own, and
// otherwise NaN: a Gibbs draw has no step to mend, and a joint proposal aims at
// another rate.
func (r *Run) steppedRate(s *subject) float64 {
	if math.IsNaN(r.kernelMean(s, (*mixwellv1.PackReport).GetSteps)) {
		return math.NaN()
	}
	return r.kernelMean(s, (*mixwellv1.PackReport).GetAcceptance)
}

func (r *Run) methods() []*mixwellv1.Method {
	var methods []*mixwellv1.Method
	for pack, report := range r.Reports {
		if report.GetMethod() == "" {
			continue
		}
		i := slices.IndexFunc(methods, func(m *mixwellv1.Method) bool { return m.GetText() == report.GetMethod() })
		if i < 0 {
			i, methods = len(methods), append(methods, &mixwellv1.Method{Text: report.GetMethod()})
		}
		methods[i].Chains += int32(r.live(pack))
	}
	return methods
}

// divergences returns their number, or nil if no chain makes trajectories, and how
// many were in packs that have no sweep of other kernels to go where they cannot.
func (r *Run) divergences() (count *int64, unswept int64) {
	for pack, report := range r.Reports {
		all := report.GetDivergences()
		for _, n := range all[:min(len(all), r.live(pack))] {
			if count == nil {
				count = new(int64)
			}
			*count += n
			unswept += either(report.GetSwept(), 0, n)
		}
	}
	return count, unswept
}

// divergence says how many trajectories diverged, if any, and whether that is too many.
func (r *Run) divergence() (text string, grave bool) {
	count, unswept := r.divergences()
	if count == nil || *count == 0 || r.Total <= r.Burnin {
		return "", false
	}
	each := either(r.Imported, 1, r.thin()) // a file tells only of the iterations that it holds
	iterations := float64(r.Chains) * float64(r.Total-r.Burnin) * float64(each)
	text = fmt.Sprintf("%d Hamiltonian %s diverged, in %s %% of the kept iterations. ",
		*count, either(*count == 1, "trajectory", "trajectories"), rough(100*float64(*count)/iterations))
	switch {
	case float64(unswept)/iterations > mostDivergent:
		return text + "The chains may be missing a sharply curved part of the posterior.", true
	case unswept < *count:
		return text + "The chains also update node by node, which can reach where the trajectories cannot.", false
	}
	return text + "So few are unlikely to move the means, but a far tail may be short of draws.", false
}

// dic returns nil unless the deviance is among the rows.
func (e *examination) dic() *mixwellv1.Dic {
	r := e.run
	i := slices.IndexFunc(e.subjects, func(s *subject) bool {
		return r.Deviance != nil && s.name == r.Deviance.Name && s.reported && s.expr == nil
	})
	if i < 0 {
		return nil
	}
	all := e.results[i].moments
	d := &mixwellv1.Dic{Dbar: all.Mean, Dhat: math.NaN(), Pv: all.SD * all.SD / 2}
	switch means := r.nodeMeans(); {
	case r.Deviance.PlugIn == nil:
		d.Remark = "Dhat and pD need the model, so there is only pV."
	case means == nil:
		d.Remark = "The run did not get as far as reporting its posterior means, so there is only pV."
	default:
		if d.Dhat = r.Deviance.PlugIn(means); math.IsNaN(d.Dhat) || math.IsInf(d.Dhat, 0) {
			d.Dhat = math.NaN()
			d.Remark = "The data depend on a discrete node, or have no density at the posterior means, so there is no Dhat or pD, only pV."
		}
	}
	if d.Pd = d.Dbar - d.Dhat; d.Pd < 0 {
		d.Remark = "pD is negative, as happens when the posterior means are far from typical values: prefer pV."
	}
	d.Dic, d.DicPv = d.Dbar+d.Pd, d.Dbar+d.Pv
	return d
}

// nodeMeans averages the means of the unobserved elements over the live chains.
// It is nil unless every pack has reported.
func (r *Run) nodeMeans() []float64 {
	if len(r.Reports)*lanes.Width < r.Chains {
		return nil
	}
	means := make([]float64, len(r.Reports[0].GetNodeMeans())/lanes.Width)
	for pack, report := range r.Reports {
		own := report.GetNodeMeans()
		if len(own) != len(means)*lanes.Width {
			return nil
		}
		for slot := range means {
			for _, mean := range own[slot*lanes.Width:][:r.live(pack)] {
				means[slot] += mean / float64(r.Chains)
			}
		}
	}
	return means
}
