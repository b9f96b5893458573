package render

import (
	"encoding/json"
	"io"
	"maps"
	"strings"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/special"
)

type object = map[string]any

// JSON writes the summary as one line of JSON, with null for any figure that is
// undefined or not finite. The keys of extra are added at the top level.
func JSON(w io.Writer, s *mixwellv1.Summary, extra map[string]any) error {
	top := object{}
	maps.Copy(top, extra)
	maps.Copy(top, object{
		"converged": s.GetConverged(), "variables": each(s.GetVariables(), variableJSON),
		"chains": s.GetChains(), "draws": s.GetDraws(), "burnin": s.GetBurnin(), "thin": s.GetThin(),
		"target_ess": number(s.GetTargetEss()), "bgr_variable": text(s.GetBgrVariable()),
		"findings": each(s.GetFindings(), findingJSON), "findings_omitted": s.GetFindingsOmitted(),
		"notes": each(s.GetNotes(), text), "worst": nil, "starts": nil, "given": nil, "dic": nil, "divergences": s.Divergences,
		"groups": s.GetGroups(), "target_mcse": number(s.GetTargetMcse()),
		"advice": each(s.GetAdvice(), func(a *mixwellv1.Advice) any {
			return object{"topic": a.GetTopic(), "evidence": a.GetEvidence(), "action": a.GetAction()}
		}),
		"methods": each(s.GetMethods(), func(m *mixwellv1.Method) any { return object{"method": m.GetText(), "chains": m.GetChains()} }),
	})
	if m := s.GetMultivariate(); m != nil {
		top["multivariate"] = object{
			"mpsrf": number(m.GetMpsrf()), "mpsrf_coda": number(m.GetMpsrfCoda()), "mpsrf_coda_autoburnin": number(m.GetMpsrfCodaAutoburnin()),
			"variables": m.GetVariables(), "dimensions": m.GetDimensions(),
		}
		top["correlations"] = each(s.GetCorrelations(), func(c *mixwellv1.Correlation) any {
			return object{"first": c.GetFirst(), "second": c.GetSecond(), "value": number(c.GetValue())}
		})
	}
	if d := s.GetDic(); d != nil {
		top["dic"] = object{
			"dbar": number(d.GetDbar()), "dhat": number(d.GetDhat()), "pd": number(d.GetPd()), "dic": number(d.GetDic()),
			"pv": number(d.GetPv()), "dic_pv": number(d.GetDicPv()), "remark": text(d.GetRemark()),
		}
	}
	if worst := s.GetWorst(); worst != nil {
		top["worst"] = object{
			"rhat": number(worst.GetRhat()), "rhat_variable": text(worst.GetRhatVariable()),
			"ess_bulk": number(worst.GetEssBulk()), "ess_variable": text(worst.GetEssVariable()),
			"approximate": worst.GetApproximate(),
		}
	}
	if starts := s.GetStarts(); starts != nil {
		top["starts"] = object{
			"overdispersed": starts.GetOverdispersed(), "parameters": starts.GetParameters(),
			"median_ratio": number(starts.GetMedianRatio()), "narrow": each(starts.GetNarrow(), text),
			"statement": starts.GetStatement(),
		}
	}
	if given := s.GetGiven(); given != nil {
		top["given"] = object{
			"text": given.GetText(), "probability": number(given.GetProbability()), "mcse": number(given.GetMcse()),
			"draws": given.GetDraws(), "upper_bound": number(given.GetUpperBound()),
		}
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false) // names such as "x > 1" stay readable
	return encoder.Encode(top)
}

func variableJSON(v variable) any {
	quantiles := object{}
	for k, level := range []string{"2.5", "25", "50", "75", "97.5"} {
		if k < len(v.GetQuantiles()) {
			quantiles[level] = number(v.GetQuantiles()[k])
		}
	}
	o := object{
		"name": v.GetName(), "event": v.GetEvent(), "mean": number(v.GetMean()), "sd": number(v.GetSd()),
		"quantiles": quantiles, "mcse_mean": number(v.GetMcseMean()), "mcse_share": number(share(v)),
		"ess_bulk": number(v.GetEssBulk()), "ess_tail": number(v.GetEssTail()), "rhat": number(v.GetRhat()),
		"within": number(v.GetWithin()), "between": number(v.GetBetween()),
		"variance_ratio": number(v.GetVarianceRatio()), "psrf": number(v.GetPsrf()),
		"acceptance": number(v.GetAcceptance()), "step": number(v.GetStep()), "step_advice": text(v.GetStepAdvice()),
		"upper_bound": number(v.GetUpperBound()), "lower_bound": number(v.GetLowerBound()), "bgr": nil,
	}
	if c := v.GetBgr(); c != nil {
		o["bgr"] = object{
			"first": each(c.GetFirst(), whole), "last": each(c.GetLast(), whole),
			"pooled": each(c.GetPooled(), number), "within": each(c.GetWithin(), number), "ratio": each(c.GetRatio(), number),
		}
	}
	if d := v.GetDetail(); d != nil {
		maps.Copy(o, detailJSON(d))
	}
	return o
}

func detailJSON(d *mixwellv1.Detail) object {
	curve := d.GetPsrfCurve()
	return object{
		"psrf_upper": number(d.GetPsrfUpper()), "psrf_autoburnin": number(d.GetPsrfAutoburnin()), "psrf_autoburnin_upper": number(d.GetPsrfAutoburninUpper()),
		"psrf_curve": object{"last": each(curve.GetLast(), whole), "point": each(curve.GetPoint(), number), "upper": each(curve.GetUpper(), number)},
		"rhat_split": number(d.GetRhatSplit()), "rhat_basic": number(d.GetRhatBasic()), "rhat_unsplit": number(d.GetRhatUnsplit()), "rhat_nested": number(d.GetRhatNested()),
		"ess_mean": number(d.GetEssMean()), "ess_spectral": number(d.GetEssSpectral()),
		"mcse_spectral": number(d.GetMcseSpectral()), "mcse_batch": number(d.GetMcseBatch()), "mcse_sd": number(d.GetMcseSd()), "mad": number(d.GetMad()),
		"hpd": []any{number(d.GetHpdLow()), number(d.GetHpdHigh())}, "percentiles": each(d.GetPercentiles(), number),
		"quantile_errors": each(d.GetQuantiles(), func(q *mixwellv1.Quantile) any {
			return object{"probability": q.GetProbability(), "value": number(q.GetValue()), "ess": number(q.GetEss()), "mcse": number(q.GetMcse())}
		}),
		"autocorrelation": each(d.GetAutocorrelation(), number), "by_chain": each(d.GetChains(), chainJSON),
	}
}

func chainJSON(t *mixwellv1.ChainTests) any {
	return object{
		"spectrum_zero": number(t.GetSpectrumZero()), "ar_order": t.GetArOrder(), "geweke": number(t.GetGeweke()),
		"hpd": []any{number(t.GetHpdLow()), number(t.GetHpdHigh())},
		"heidelberger_welch": object{
			"stationary": t.GetStationary(), "p": number(t.GetStationaryP()), "start": number(t.GetStationaryFrom()),
			"mean": number(t.GetStationaryMean()), "halfwidth": number(t.GetHalfwidth()), "halfwidth_passed": t.GetHalfwidthPassed(),
		},
		"raftery_lewis": object{
			"accuracy": number(t.GetRafteryAccuracy()), "burnin": number(t.GetRafteryBurnin()), "total": number(t.GetRafteryTotal()),
			"least": number(t.GetRafteryLeast()), "dependence": number(t.GetRafteryDependence()),
		},
	}
}

func whole(n int64) any { return n }

func findingJSON(f *mixwellv1.Finding) any {
	return object{
		"kind":     strings.ToLower(strings.TrimPrefix(f.GetKind().String(), "FINDING_KIND_")),
		"variable": text(f.GetVariable()), "evidence": f.GetEvidence(), "advice": f.GetAdvice(),
	}
}

// each is never nil, so that an empty list is [] and not null.
func each[T any](items []T, convert func(T) any) []any {
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = convert(item)
	}
	return list
}

func number(x float64) any {
	if !special.Finite(x) {
		return nil
	}
	return x
}

func text(s string) any {
	if s == "" {
		return nil
	}
	return s
}
