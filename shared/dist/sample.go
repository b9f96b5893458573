package dist

import (
	"math"
	"slices"

	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/shared/tensor"
)

// Sample is dsample(weights, size): indicators of a set of that size, whose chance
// is in proportion to the product of its weights. It is the likelihood of
// conditional logistic regression, and not that of drawing one item after another.
var Sample = define(&Dist{
	Name:     "dsample",
	Params:   []Param{{Name: "weights", Rank: Vector, Domain: Positive}, {Name: "size", Domain: NonNegative}},
	Discrete: true,
	shape:    shapeOfFirst,
	rules: func(p Args) []Rule {
		return []Rule{{p[1].V.IsWhole().And(p[1].V.LessEq(num(float64(p[0].Size())))), "the size must be a whole number, at most the number of weights"}}
	},
	support: zeroToOne,
	valid: func(x tensor.T, p Args) []Rule {
		return []Rule{{x.Sum().Equal(p[1].V), "the value must have as many ones as the size says"}}
	},
	logDensity: func(x tensor.T, p Args) value {
		items := p[0].Size()
		total := subsets(items, 1, nil, func(s *subsetSums, out []lanes.Row, _ [][]lanes.Row, lane int) {
			out[0][lane] = 0
			for _, ratio := range s.row(items) {
				out[0][lane] += lanes.ScalarLog(ratio)
			}
		})
		return tensor.Zip(value.MulZero, x, p[0].With(p[0].V.Log())).Sum().Sub(total.Apply(tensor.Instances(p...), p[0].V, p[1].V))
	},
	draw: func(r tape.Random, p Args) value {
		items := p[0].Size()
		draw := subsets(items, items, []int{items}, func(s *subsetSums, out []lanes.Row, in [][]lanes.Row, lane int) {
			for t, left := items-1, s.size; t >= 0; t-- {
				w := in[0][t][lane]
				if out[t][lane] = 0; left > 0 && in[2][t][lane]*(s.row(t)[left-1]+w) <= w {
					out[t][lane], left = 1, left-1
				}
			}
		})
		return draw.Apply(r.Len(), p[0].V, p[1].V, r.Each(items).Uniform())
	},
})

// subsetSums describes e(t, k), the sum over all sets of k among the first t items
// of the product of their weights. It holds e(t, k) / e(t, k-1), which cannot overflow.
type subsetSums struct {
	size   int
	ratios []float64
}

// row is the ratios for k from 1 to the size.
func (s *subsetSums) row(t int) []float64 { return s.ratios[t*s.size:][:s.size] }

func (s *subsetSums) fill(weights []lanes.Row, lane, size int) {
	n := (len(weights) + 1) * size
	s.size, s.ratios = size, slices.Grow(s.ratios[:0], n)[:n]
	clear(s.row(0))
	for t := range weights {
		w, smaller := weights[t][lane], math.Inf(1)
		for k, ratio := range s.row(t) {
			s.row(t + 1)[k], smaller = (ratio+w)/(1+w/smaller), ratio
		}
	}
}

// subsets returns a routine of the weights, the size and more arguments, which
// calls use for each lane whose size is legal and gives NaN in the others.
func subsets(items, out int, more []int, use func(s *subsetSums, out []lanes.Row, in [][]lanes.Row, lane int)) *tape.Routine {
	return &tape.Routine{In: append([]int{items, 1}, more...), Out: out, New: func(*lanes.Set) func([]lanes.Row, [][]lanes.Row) {
		s := new(subsetSums)
		return func(out []lanes.Row, in [][]lanes.Row) {
			for lane, size := range in[1][0] {
				if 0 <= size && size <= float64(items) {
					s.fill(in[0], lane, int(size))
					use(s, out, in, lane)
					continue
				}
				for k := range out {
					out[k][lane] = math.NaN()
				}
			}
		}
	}}
}
