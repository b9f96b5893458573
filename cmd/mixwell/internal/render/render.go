// Package render prints a run's summary for people and for programs. What it adds
// to the user's own names is plain ASCII, which reads the same in a terminal, a
// pipe and a log.
package render

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

const (
	defaultWidth, leastWidth = 100, 40
	proseWidth               = 100
	diagnosisCurves          = 8
)

// Summary writes the table of estimates, the worst variable's Gelman-Rubin-Brooks
// diagram, and the verdict, for a terminal of that width (0 if it is unknown).
func Summary(w io.Writer, s *mixwellv1.Summary, width int) error {
	p := newPage(s, width)
	p.estimates(s)
	p.dic(s.GetDic())
	p.diagrams(s, 1)
	return p.finish(w, s)
}

// Diagnosis is Summary with the classic statistics in place of the estimates,
// and with more variables' diagrams.
func Diagnosis(w io.Writer, s *mixwellv1.Summary, width int) error {
	p := newPage(s, width)
	p.variances(s)
	p.details(s)
	p.dic(s.GetDic())
	p.diagrams(s, diagnosisCurves)
	return p.finish(w, s)
}

type page struct {
	text  strings.Builder
	width int
}

func newPage(s *mixwellv1.Summary, width int) *page {
	if width <= 0 {
		width = defaultWidth
	}
	p := &page{width: max(width, leastWidth)}
	heading := plural(int64(s.GetChains()), "chain") + " of " + plural(s.GetDraws(), "draw")
	if s.GetBurnin() > 0 {
		heading += ", after " + plural(s.GetBurnin(), "iteration") + " of burn-in"
	}
	if s.GetThin() > 1 {
		heading += fmt.Sprintf(", thinned by %d", s.GetThin())
	}
	if s.GetGroups() > 0 {
		heading += fmt.Sprintf(". They share %d starts, so R-hat is the nested one", s.GetGroups())
	}
	p.prose("", heading+".")
	var methods []string
	for _, m := range s.GetMethods() {
		if methods = append(methods, m.GetText()); len(s.GetMethods()) > 1 {
			methods[len(methods)-1] += " (" + plural(int64(m.GetChains()), "chain") + ")"
		}
	}
	if len(methods) > 0 {
		p.prose("Method: ", strings.Join(methods, " / ")+".")
	}
	return p
}

func (p *page) line(text string) {
	p.text.WriteString(strings.TrimRight(text, " "))
	p.text.WriteByte('\n')
}

// prose wraps text, with lead before its first line and as many spaces before the rest.
func (p *page) prose(lead, text string) {
	line, empty := lead, true
	for _, word := range unbreakable(harmless(text)) {
		if !empty && cells(line)+1+cells(word) > min(p.width, proseWidth) {
			p.line(line)
			line, empty = strings.Repeat(" ", len(lead)), true
		}
		if !empty {
			line += " "
		}
		line, empty = line+word, false
	}
	p.line(line)
}

// unbreakable splits text into words, but keeps an option with its value and a
// command in one piece, so that they can be copied.
func unbreakable(text string) []string {
	var words []string
	previous := ""
	for _, word := range strings.Fields(text) {
		option := strings.HasPrefix(previous, "--") && !strings.ContainsAny(previous, ".,")
		if option || previous == "mixwell" || previous == "RUN" || len(words) > 0 && (word == "RUN" || word == "%") {
			words[len(words)-1] += " " + word
		} else {
			words = append(words, word)
		}
		previous = word
	}
	return words
}

func (p *page) diagrams(s *mixwellv1.Summary, limit int) {
	drawn := slices.DeleteFunc(slices.Clone(s.GetVariables()), func(v *mixwellv1.Variable) bool {
		return v.GetBgr() == nil || v.GetEvent() && v.GetName() != s.GetBgrVariable()
	})
	if worst := slices.IndexFunc(drawn, func(v *mixwellv1.Variable) bool { return v.GetName() == s.GetBgrVariable() }); worst > 0 {
		drawn = slices.Concat(drawn[worst:worst+1], drawn[:worst], drawn[worst+1:])
	}
	for _, v := range drawn[:min(len(drawn), limit)] {
		p.line("")
		title := "Gelman-Rubin-Brooks diagram of " + v.GetName()
		if v.GetName() == s.GetBgrVariable() && len(s.GetVariables()) > 1 {
			title += ", the worst variable"
		}
		p.prose("", title)
		p.diagram(v.GetBgr(), s.GetBurnin())
		p.prose("", fmt.Sprintf("Kept draws: W %s, B %s, variance ratio %s, psrf %s.",
			significant(v.GetWithin(), 4), significant(v.GetBetween(), 4), nearOne(v.GetVarianceRatio()), nearOne(v.GetPsrf())))
	}
	if limit > 1 && len(drawn) > limit {
		p.line("")
		p.prose("", fmt.Sprintf("The curves of %s are in the output of --json.", plural(int64(len(drawn)-limit), "more variable")))
	}
}

var faults = map[mixwellv1.FindingKind]string{
	mixwellv1.FindingKind_FINDING_KIND_FLAW:           "a flaw in the posterior",
	mixwellv1.FindingKind_FINDING_KIND_DIVERGENT:      "divergences",
	mixwellv1.FindingKind_FINDING_KIND_STUCK:          "stuck",
	mixwellv1.FindingKind_FINDING_KIND_TRACKING_OFF:   "tracking off",
	mixwellv1.FindingKind_FINDING_KIND_SEPARATE_MODES: "separate modes",
	mixwellv1.FindingKind_FINDING_KIND_DRIFT:          "still drifting",
	mixwellv1.FindingKind_FINDING_KIND_SLOW_MIXING:    "slow mixing",
	mixwellv1.FindingKind_FINDING_KIND_MORE_DRAWS:     "needs more draws",
}

// finish adds the starts, the notes and, last of all, the verdict.
func (p *page) finish(w io.Writer, s *mixwellv1.Summary) error {
	if s.GetStarts() != nil || len(s.GetNotes())+len(s.GetAdvice()) > 0 {
		p.line("")
	}
	if s.GetStarts() != nil {
		p.prose("", s.GetStarts().GetStatement())
	}
	for _, note := range s.GetNotes() {
		p.prose("Note: ", note)
	}
	for _, a := range s.GetAdvice() {
		p.prose("Advice: ", a.GetEvidence()+" "+a.GetAction())
	}
	p.line("")
	if s.GetConverged() {
		p.prose("", converged(s))
	} else {
		p.notConverged(s)
	}
	_, err := io.WriteString(w, p.text.String())
	return err
}

func converged(s *mixwellv1.Summary) string {
	worst := s.GetWorst()
	if worst.GetEssVariable() == "" {
		return "Converged, as far as can be told: nothing monitored varies enough to have an R-hat or ESS."
	}
	return fmt.Sprintf("Converged: R-hat is at most %s (%s), bulk ESS at least %s (%s), and location and spread are level.",
		nearOne(worst.GetRhat()), worst.GetRhatVariable(), count(worst.GetEssBulk()), worst.GetEssVariable())
}

func (p *page) notConverged(s *mixwellv1.Summary) {
	findings := s.GetFindings()
	if len(findings) > 0 && findings[0].GetKind() == mixwellv1.FindingKind_FINDING_KIND_MORE_DRAWS {
		p.prose("", "NOT CONVERGED yet.")
	} else {
		p.prose("", "NOT CONVERGED. Do not rely on the figures above.")
	}
	for i, f := range findings {
		label := faults[f.GetKind()]
		if f.GetVariable() != "" {
			label = f.GetVariable() + ": " + label
		}
		p.prose("  - ", label+". "+f.GetEvidence())
		if f.GetAdvice() != "" && (i+1 == len(findings) || findings[i+1].GetAdvice() != f.GetAdvice()) {
			p.prose("    What to try: ", f.GetAdvice())
		}
	}
	if more := s.GetFindingsOmitted(); more > 0 {
		p.prose("  - ", fmt.Sprintf("And %s, not listed.", plural(int64(more), "more finding")))
	}
}

// harmless spells out whatever could move the cursor or reorder the line.
func harmless(text string) string {
	var b strings.Builder
	for _, r := range text {
		switch {
		case r == '\t' || r == '\n':
			b.WriteByte(' ')
		case unicode.IsGraphic(r):
			b.WriteRune(r)
		default:
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return b.String()
}

// cells is how many columns of a terminal the text takes.
func cells(text string) int { return runewidth.StringWidth(text) }
