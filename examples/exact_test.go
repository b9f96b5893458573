package examples_test

import (
	"encoding/json"
	"math"
	"os"
	"testing"

	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

type data struct{ Calls, Height, X, Y []float64 }

func readData(t *testing.T, example string) (d data) {
	t.Helper()
	text, err := os.ReadFile(example + "/data.json")
	if err == nil {
		err = json.Unmarshal(text, &d)
	}
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// means gives exact posterior means by variable.
type means map[string]float64

func exactAnswers(t *testing.T) map[string]means {
	t.Helper()
	line := regression(readData(t, "regression"))
	return map[string]means{
		"normal-integral/model.bug": {"inside": distuv.UnitNormal.CDF(1) - distuv.UnitNormal.CDF(-2)},
		"switchboard/model.bug":     switchboard(readData(t, "switchboard").Calls),
		"heights/model.bug":         heights(readData(t, "heights").Height),
		"student-t/model.bug":       student(readData(t, "student-t").Y),
		"regression/model.bug":      line,
		"regression/centred.bug":    line,
	}
}

func integrate(f func(float64) float64, low, high float64) float64 {
	return quad.Fixed(f, low, high, 120, quad.Legendre{}, 0)
}

func switchboard(calls []float64) means {
	n := float64(len(calls))
	posterior := distuv.Gamma{Alpha: n*stat.Mean(calls, nil) + 0.5, Beta: n}
	return means{"lambda": posterior.Mean(), "understaffed": posterior.Survival(13)}
}

// Sigma2 is inverse gamma, and given that, mu is normal.
func heights(inches []float64) means {
	var logs []float64
	for _, h := range inches {
		logs = append(logs, math.Log(h))
	}
	n := float64(len(logs))
	mean, variance := stat.MeanVariance(logs, nil)
	sigma2 := distuv.InverseGamma{Alpha: (n - 1) / 2, Beta: (n - 1) * variance / 2}
	expect := func(f func(v float64) float64) float64 {
		return integrate(func(v float64) float64 { return f(v) * sigma2.Prob(v) }, variance/5, 6*variance)
	}
	return means{
		"average": expect(func(v float64) float64 { return math.Exp(mean + v/2 + v/(2*n)) }),
		"below70": expect(func(v float64) float64 {
			return distuv.Normal{Mu: mean, Sigma: math.Sqrt(v / n)}.CDF(math.Log(70) - v/2)
		}),
	}
}

func student(y []float64) means {
	const points = 120
	mus, nus, muWeights, nuWeights := make([]float64, points), make([]float64, points), make([]float64, points), make([]float64, points)
	quad.Legendre{}.FixedLocations(mus, muWeights, 3.5, 6.5)
	quad.Legendre{}.FixedLocations(nus, nuWeights, 1, 100)
	var total, muSum, nuSum float64
	for i, mu := range mus {
		for j, nu := range nus {
			logDensity := -1e-4 * mu * mu / 2
			for _, x := range y {
				logDensity += distuv.StudentsT{Mu: mu, Sigma: 1, Nu: nu}.LogProb(x)
			}
			weight := muWeights[i] * nuWeights[j] * math.Exp(logDensity)
			total, muSum, nuSum = total+weight, muSum+weight*mu, nuSum+weight*nu
		}
	}
	return means{"mu": muSum / total, "nu": nuSum / total}
}

// The coefficients are centred on least squares, and tau is gamma.
func regression(d data) means {
	alpha, beta := stat.LinearRegression(d.X, d.Y, nil, false)
	shape, rate := 0.001+float64(len(d.X)-2)/2, 0.001
	for i, x := range d.X {
		residual := d.Y[i] - alpha - beta*x
		rate += residual * residual / 2
	}
	return means{"alpha": alpha, "beta": beta, "sigma": math.Sqrt(rate) * math.Gamma(shape-0.5) / math.Gamma(shape)}
}
