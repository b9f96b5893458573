package render

import (
	"fmt"
	"math"
	"slices"
	"strings"

	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/special"
)

type (
	detail = *mixwellv1.Detail
	tests  = *mixwellv1.ChainTests
)

const shownPairs = 5

func detailed(cell func(detail) string) func(variable) string {
	return func(v variable) string {
		if v.GetDetail() == nil {
			return absent
		}
		return cell(v.GetDetail())
	}
}

// details writes the statistics that the verdict does not need.
func (p *page) details(s *mixwellv1.Summary) {
	if !slices.ContainsFunc(s.GetVariables(), func(v variable) bool { return v.GetDetail() != nil }) {
		return
	}
	end := func(of func(detail) float64) func(variable) string {
		return func(v variable) string {
			if place, known := lastPlace(v); known && v.GetDetail() != nil {
				return toPlace(of(v.GetDetail()), min(place, magnitude(v.GetSd())-1))
			}
			return detailed(func(d detail) string { return exact(of(d)) })(v)
		}
	}
	rough := func(of func(detail) float64) func(variable) string {
		return detailed(func(d detail) string { return significant(of(d), 2) })
	}
	errors := []column{{"batch", rough(detail.GetMcseBatch)}, {"of sd", rough(detail.GetMcseSd)}}
	for k, level := range []string{"of 5%", "of 50%", "of 95%"} {
		errors = append(errors, column{level, rough(func(d detail) float64 { return d.GetQuantiles()[k].GetMcse() })})
	}
	p.section("The 95 % HPD interval; MC errors of the mean, also by batch means, of the sd and of quantiles:")
	p.rows(s, []column{
		{"mean", mean}, {"HPD from", end(detail.GetHpdLow)}, {"to", end(detail.GetHpdHigh)},
		{"MC error", func(v variable) string { return significant(v.GetMcseMean(), 2) }},
	}, errors)

	var lags []column
	for _, lag := range []int{1, 5, 10, 50} {
		lags = append(lags, column{fmt.Sprint("lag ", lag), detailed(func(d detail) string {
			if lag >= len(d.GetAutocorrelation()) {
				return absent
			}
			return toPlace(d.GetAutocorrelation()[lag], -2)
		})})
	}
	p.section("Autocorrelation, and tests of single chains: the largest Geweke |z|, the chains that pass Heidelberger and Welch's " +
		"test, and Raftery and Lewis's largest dependence factor. Chance alone fails some of these, so the verdict leaves them out.")
	p.rows(s, lags, []column{
		{"Geweke", largest(-2, func(t tests) float64 { return math.Abs(t.GetGeweke()) })},
		{"stationary", detailed(stationary)},
		{"dependence", largest(-1, tests.GetRafteryDependence)},
	})
	p.joint(s)
}

func (p *page) section(title string) {
	p.line("")
	p.prose("", title)
}

// largest is a cell with the largest of a figure among the chains that have it.
func largest(place int, of func(tests) float64) func(variable) string {
	return detailed(func(d detail) string {
		most := math.NaN()
		for _, t := range d.GetChains() {
			if of(t) > most || math.IsNaN(most) {
				most = of(t)
			}
		}
		return toPlace(most, place)
	})
}

func stationary(d detail) string {
	passed, tested := 0, 0
	for _, t := range d.GetChains() {
		if special.Finite(t.GetStationaryP()) {
			tested++
		}
		if t.GetStationary() {
			passed++
		}
	}
	if tested == 0 {
		return absent
	}
	return fmt.Sprintf("%d of %d", passed, tested)
}

func (p *page) joint(s *mixwellv1.Summary) {
	if m := s.GetMultivariate(); m.GetDimensions() > 0 {
		p.section(fmt.Sprintf("The multivariate psrf of %s is %s (%s as coda computes it).",
			plural(int64(m.GetVariables()), "variable"), nearOne(m.GetMpsrf()), nearOne(m.GetMpsrfCoda())))
	}
	var pairs []string
	for _, c := range s.GetCorrelations()[:min(len(s.GetCorrelations()), shownPairs)] {
		pairs = append(pairs, fmt.Sprintf("%s and %s, %s", c.GetFirst(), c.GetSecond(), toPlace(c.GetValue(), -3)))
	}
	if len(pairs) > 0 {
		p.prose("", "The strongest correlations: "+strings.Join(pairs, "; ")+".")
	}
}
