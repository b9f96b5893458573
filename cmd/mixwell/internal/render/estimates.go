package render

import (
	"fmt"
	"math"
	"slices"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/special"
)

type variable = *mixwellv1.Variable

// errorShare is the 5 % rule: the MC error should be under this share of the sd.
const errorShare = 0.05

func share(v variable) float64 { return v.GetMcseMean() / v.GetSd() }

var estimateColumns = []column{
	{"mean", mean},
	{"sd", sd},
	{"2.5%", quantile(0)},
	{"50%", quantile(2)},
	{"97.5%", quantile(4)},
	{"MC error", func(v variable) string { return significant(v.GetMcseMean(), 2) }},
	{"of sd", func(v variable) string {
		if share(v) > errorShare {
			return percent(share(v), -1) + "*"
		}
		return percent(share(v), -1)
	}},
}

var mixingColumns = []column{
	{"ESS bulk", func(v variable) string { return count(v.GetEssBulk()) }},
	{"ESS tail", func(v variable) string { return count(v.GetEssTail()) }},
	{"R-hat", func(v variable) string { return nearOne(v.GetRhat()) }},
	{"accepted", func(v variable) string { return percent(v.GetAcceptance(), -1) }},
	{"step", func(v variable) string { return significant(v.GetStep(), 3) }},
	{"", variable.GetStepAdvice},
}

func (p *page) estimates(s *mixwellv1.Summary) {
	if given := s.GetGiven(); given != nil {
		p.condition(given)
	}
	p.footnotes(p.table(s, estimateColumns, mixingColumns))
}

func (p *page) footnotes(shown []variable) {
	if slices.ContainsFunc(shown, func(v variable) bool { return share(v) > errorShare }) {
		p.prose("* ", "The MC error should be under 5 % of the sd.")
	}
	for _, v := range shown {
		switch {
		case bounded(v) && v.GetMean() == 0:
			p.prose("", v.GetName()+" never held, so its probability is given as a 95 % upper bound.")
		case bounded(v):
			p.prose("", v.GetName()+" always held, so its probability is given as a 95 % lower bound.")
		}
	}
}

func (p *page) condition(given *mixwellv1.Condition) {
	switch {
	case given.GetDraws() == 0 && special.Finite(given.GetUpperBound()):
		p.prose("", fmt.Sprintf("Given %s, which no draw meets: its probability is below %s (a 95 %% bound).",
			given.GetText(), significant(given.GetUpperBound(), 2)))
	case given.GetDraws() == 0:
		p.prose("", fmt.Sprintf("Given %s, which no draw meets.", given.GetText()))
	case !special.Finite(given.GetMcse()):
		p.prose("", fmt.Sprintf("Given %s, which holds in %s, a share of %s.",
			given.GetText(), plural(given.GetDraws(), "draw"), exact(given.GetProbability())))
	default:
		p.prose("", fmt.Sprintf("Given %s, which holds in %s and has probability %s (MC error %s). ESS and R-hat are those of all draws.",
			given.GetText(), plural(given.GetDraws(), "draw"),
			toPlace(given.GetProbability(), magnitude(given.GetMcse())), significant(given.GetMcse(), 2)))
	}
}

func (p *page) dic(d *mixwellv1.Dic) {
	if d == nil {
		return
	}
	figure := func(x float64) string { return toPlace(x, -2) }
	text := "Dbar " + figure(d.GetDbar())
	if special.Finite(d.GetDhat()) {
		text += fmt.Sprintf(", Dhat %s, pD %s, DIC %s", figure(d.GetDhat()), figure(d.GetPd()), figure(d.GetDic()))
	}
	p.line("")
	p.prose("Deviance: ", fmt.Sprintf("%s; pV %s, DIC by pV %s. %s", text, figure(d.GetPv()), figure(d.GetDicPv()), d.GetRemark()))
}

func (p *page) variances(s *mixwellv1.Summary) {
	p.table(s, []column{
		{"W", func(v variable) string { return significant(v.GetWithin(), 4) }},
		{"B", func(v variable) string { return significant(v.GetBetween(), 4) }},
		{"V/W", func(v variable) string { return nearOne(v.GetVarianceRatio()) }},
		{"psrf", func(v variable) string { return nearOne(v.GetPsrf()) }},
		{"upper", detailed(func(d detail) string { return nearOne(d.GetPsrfUpper()) })},
	}, mixingColumns)
}

func bounded(v variable) bool {
	return v.GetEvent() && (v.GetMean() == 0 && v.GetUpperBound() > 0 || v.GetMean() == 1 && special.Finite(v.GetLowerBound()))
}

// lastPlace is the last digit worth showing: the MC error's first.
func lastPlace(v variable) (place int, known bool) {
	for _, scale := range []float64{v.GetMcseMean(), v.GetSd() / 10} {
		if scale > 0 && special.Finite(scale) {
			return magnitude(scale), true
		}
	}
	return 0, false
}

func mean(v variable) string {
	place, known := lastPlace(v)
	switch {
	case bounded(v) && v.GetMean() == 0:
		return "<" + significant(v.GetUpperBound(), 2)
	case bounded(v):
		return ">" + toPlace(v.GetLowerBound(), magnitude(1-v.GetLowerBound())-1)
	case known && v.GetEvent() && v.GetSd() > 0: // a probability must not round to 0 or 1
		return toPlace(v.GetMean(), min(place, magnitude(min(v.GetMean(), 1-v.GetMean()))))
	case known:
		return toPlace(v.GetMean(), place)
	}
	return exact(v.GetMean())
}

func sd(v variable) string {
	place, known := lastPlace(v)
	switch {
	case bounded(v):
		return absent
	case known && !v.GetEvent() && special.Finite(v.GetSd()):
		return toPlace(v.GetSd(), min(place, magnitude(v.GetSd())-1))
	}
	return significant(v.GetSd(), 2)
}

func quantile(k int) func(variable) string {
	return func(v variable) string {
		q := v.GetQuantiles()
		if v.GetEvent() || len(q) < 5 {
			return absent
		}
		place, known := lastPlace(v)
		if !known || !slices.ContainsFunc(q, func(x float64) bool { return x != math.Round(x) || math.Abs(x) > 1e6 }) {
			return exact(q[k])
		}
		// Under heavy tails or strong skew, quantiles are far better known than the mean.
		if gap := min(q[2]-q[0], q[4]-q[2]); gap > 0 && special.Finite(gap) {
			place = min(place, magnitude(gap)-1)
		}
		if q[0] > 0 { // a small positive quantile must not read as 0
			place = min(place, magnitude(q[k]))
		}
		return toPlace(q[k], place)
	}
}
