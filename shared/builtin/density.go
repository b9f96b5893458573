package builtin

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mixwell/mixwell/shared/dist"
	"github.com/mixwell/mixwell/shared/tensor"
)

// ofDistribution returns the function that a distribution gives rise to, such as
// logdensity.norm, dnorm, pnorm or qnorm, or nil if name is none of those.
func ofDistribution(name string) *Function {
	if family, ok := strings.CutPrefix(name, "logdensity."); ok {
		if d := dist.Named("d" + family); d != nil {
			return logDensity(name, d)
		}
	}
	if name == "" {
		return nil
	}
	d := dist.Named("d" + name[1:])
	if d == nil || !d.HasTails() || !strings.Contains("dpq", name[:1]) {
		return nil
	}
	return elementwise(name, paramsOf(d), func(v ...value) value {
		x, law := v[0], dist.Law{Dist: d, Args: dist.Scalars(v[1:]...)}
		var result value
		switch name[0] {
		case 'd':
			result = zeroForNaN(law.LogDensity(tensor.Scalar(x))).Exp()
		case 'p':
			lower, _ := law.Tails(x)
			result = lower.Exp()
		default:
			low, high := law.Range()
			atEnds := x.Equal(zero).Select(low, x.Equal(one).Select(high, num(math.NaN())))
			result = zero.Less(x).And(x.Less(one)).Select(law.Quantile(x.Log(), x.LogComplement()), atEnds)
		}
		return ifLegal(law, x.Equal(x).Select(result, x))
	})
}

func paramsOf(d *dist.Dist) []string { return append([]string{"x"}, d.ParamNames()...) }

func logDensity(name string, d *dist.Dist) *Function {
	return &Function{
		Name: name, Params: paramsOf(d), Fewest: len(d.Params) + 1, Most: len(d.Params) + 1, Work: FactoringWork,
		Shape: func(args []tensor.Shape) (tensor.Shape, error) {
			want, err := d.Shape(args[1:])
			if err == nil && !slices.Equal(want, args[0]) {
				err = fmt.Errorf("the first argument of %s must be %v, but is %v", name, want, args[0])
			}
			return nil, err
		},
		Eval: func(args []tensor.T) tensor.T {
			law := dist.Law{Dist: d, Args: args[1:]}
			return tensor.Scalar(ifLegal(law, zeroForNaN(law.LogDensity(args[0]))))
		},
	}
}

// zeroForNaN gives a density of zero as -Inf alone, since users go on computing with it.
func zeroForNaN(logDensity value) value {
	return logDensity.Equal(logDensity).Select(logDensity, num(math.Inf(-1)))
}

// ifLegal returns v where the law's parameters are legal, and NaN elsewhere.
func ifLegal(law dist.Law, v value) value {
	legal := one
	for _, r := range law.ParamRules() {
		legal = legal.And(r.Holds)
	}
	return legal.Select(v, num(math.NaN()))
}
