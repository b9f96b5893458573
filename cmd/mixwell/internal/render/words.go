package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mixwell/mixwell/coordinator/report"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

// Words gives the report and the dashboard the terminal's sentences and rounding.
func Words(s *mixwellv1.Summary) report.Words {
	w := report.Words{Heading: unwrap(newPage(s, 0)), Verdict: "NOT CONVERGED. Do not rely on these figures."}
	switch findings := s.GetFindings(); {
	case s.GetConverged():
		w.Verdict = converged(s)
	case len(findings) > 0 && findings[0].GetKind() == mixwellv1.FindingKind_FINDING_KIND_MORE_DRAWS:
		w.Verdict = "NOT CONVERGED yet."
	}
	for _, f := range s.GetFindings() {
		w.Findings = append(w.Findings, report.Item{
			Variable: f.GetVariable(), Label: faults[f.GetKind()], Evidence: f.GetEvidence(), Action: f.GetAdvice(),
			Mild: f.GetKind() == mixwellv1.FindingKind_FINDING_KIND_MORE_DRAWS,
		})
	}
	if more := s.GetFindingsOmitted(); more > 0 {
		w.Findings = append(w.Findings, report.Item{Evidence: fmt.Sprintf("And %s, not listed.", plural(int64(more), "more finding"))})
	}
	for _, a := range s.GetAdvice() {
		w.Advice = append(w.Advice, report.Item{Evidence: a.GetEvidence(), Action: a.GetAction()})
	}
	if s.GetStarts() != nil {
		w.Remarks = append(w.Remarks, s.GetStarts().GetStatement())
	}
	w.Remarks = append(w.Remarks, s.GetNotes()...)

	caption := func(write func(*page)) {
		p := &page{width: proseWidth}
		if write(p); p.text.Len() > 0 {
			w.Captions = append(w.Captions, unwrap(p))
		}
	}
	rows := s.GetVariables()
	if s.GetGiven() != nil {
		caption(func(p *page) { p.condition(s.GetGiven()) })
	}
	caption(func(p *page) { p.footnotes(rows) })
	caption(func(p *page) { p.dic(s.GetDic()) })

	w.Cells = make([][]string, len(rows))
	for _, c := range slices.Concat(estimateColumns, mixingColumns) {
		if c.heading == "mean" || slices.ContainsFunc(rows, func(v variable) bool { return c.cell(v) != absent && c.cell(v) != "" }) {
			w.Headings = append(w.Headings, c.heading)
			for i, v := range rows {
				w.Cells[i] = append(w.Cells[i], c.cell(v))
			}
		}
	}
	return w
}

func unwrap(p *page) string { return strings.Join(strings.Fields(p.text.String()), " ") }
