package render

import (
	"encoding/json"
	"io"
	"maps"
	"strings"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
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
		"methods": each(s.GetMethods(), func(m *mixwellv1.Method) any { return object{"method": m.GetText(), "chains": m.GetChains()} }),
	})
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
			"first": c.GetFirst(), "last": c.GetLast(),
			"pooled": each(c.GetPooled(), number), "within": each(c.GetWithin(), number), "ratio": each(c.GetRatio(), number),
		}
	}
	return o
}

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
	if !finite(x) {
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
