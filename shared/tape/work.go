package tape

import "github.com/mixwell/mixwell/shared/lanes"

// Work is counted in additions of one row.
const (
	perCall     = 5
	usualRounds = 4
)

// work estimates the cost of v's own step.
func (v *Value) work() int {
	switch v.kind {
	case constant, read, carried, repeated:
		return 0
	case scalarwise:
		return perCall + 400*v.n
	case routine:
		return perCall + 20*v.n
	case dot, dotColumns:
		return perCall + len(v.floats)/3
	case sum, sumBy, sumLog, sumLog1p:
		return 2*perCall + v.args[0].n
	case sumAt:
		return perCall + 10*v.args[0].n
	case pick:
		return perCall + min(2*v.args[0].n, 10)*v.n
	case gather:
		return perCall + v.n
	}
	switch v.op {
	case lanes.Exp, lanes.Expm1, lanes.Log, lanes.Log1p, lanes.Logistic, lanes.Uniform:
		return perCall + 8*v.n
	case lanes.Softplus:
		return perCall + 16*v.n
	case lanes.Lgamma, lanes.LogPhi, lanes.NormalQuantile:
		return perCall + 36*v.n
	}
	return perCall + v.n
}
