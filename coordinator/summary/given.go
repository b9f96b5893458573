package summary

import (
	"context"
	"math"

	"github.com/mixwell/mixwell/coordinator/diagnostics"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
)

// A condition is the event of --given in each kept draw.
type condition struct {
	met    [][]float64 // 0 or 1
	visits int
	*mixwellv1.Condition
}

// condition returns nil if the run has none.
func (r *Run) condition(ctx context.Context, over span) (*condition, error) {
	if r.Given == nil {
		return nil, nil
	}
	met, err := r.evaluate(ctx, r.Given, over)
	if err != nil {
		return nil, err
	}
	for _, chain := range met {
		for i, v := range chain {
			if chain[i] = 0; v != 0 && !math.IsNaN(v) {
				chain[i] = 1
			}
		}
	}
	draws, _, visits := departures(met, 0)
	return &condition{met, visits, &mixwellv1.Condition{
		Text: r.Given.Text, Draws: int64(draws), Probability: float64(draws) / float64(r.Chains*over.draws()),
		Mcse: errorOfMean(met), UpperBound: math.NaN(),
	}}, nil
}

// pick returns, as one chain, the draws of x that meet the condition.
func (c *condition) pick(x [][]float64) [][]float64 {
	picked := make([]float64, 0, c.GetDraws())
	for j, chain := range x {
		for i, v := range chain {
			if c.met[j][i] == 1 {
				picked = append(picked, v)
			}
		}
	}
	return [][]float64{picked}
}

// ratioError is the MC error of the conditional mean, by the delta method: that
// of the plain mean of met·(x - mean)/P(met), which keeps the draws in sequence.
func (c *condition) ratioError(x [][]float64, mean float64) float64 {
	linear := make([][]float64, len(x))
	for j, chain := range x {
		linear[j] = make([]float64, len(chain))
		for i, v := range chain {
			if c.met[j][i] == 1 {
				linear[j][i] = v - mean
			}
		}
	}
	return errorOfMean(linear) / c.GetProbability()
}

func errorOfMean(x [][]float64) (mcse float64) {
	withSample(x, func(sample *diagnostics.Sample) {
		mcse = diagnostics.MomentsOf(x).SD / math.Sqrt(sample.ESSMean())
	})
	return mcse
}
