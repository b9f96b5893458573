package lanes

import (
	"math"
	"math/rand/v2"
	"testing"
)

var specials = []float64{
	0, 5e-324, 1e-310, 0x1p-1022, 1e-300, 1e-20, 0x1p-53, 0x1p-52, 0.075, 0.3465, 0.3467,
	math.Sqrt2 - 1, 1 - math.Sqrt2/2, 0.5 - 0x1p-54, 0.5, math.Sqrt2 / 2, 0.925, 1 - 0x1p-53, 1,
	1 + 0x1p-52, math.Sqrt2, 1.5 - 0x1p-52, 1.5, 2, 2.5, 3, 6.5, 7.5 - 0x1p-50, 7.5, 36, 38, 707.9, 708,
	708.5, 709.78, 709.79, 740, 745.13, 745.14, 750, 751, 0x1p52, 0x1p53, 0x1p63, 1e300, 0x1p1000,
	2e305, 0x1p1023, math.MaxFloat64, math.Inf(1), math.NaN(),
}

// anyFloat draws from all the ranges that some primitive treats apart.
func anyFloat(rng *rand.Rand) float64 {
	sign := float64(1 - 2*rng.IntN(2))
	switch rng.IntN(7) {
	case 0:
		return math.Copysign(specials[rng.IntN(len(specials))], sign)
	case 1:
		return math.Float64frombits(rng.Uint64())
	case 2:
		return sign * 760 * rng.Float64()
	case 3:
		return sign * 10 * rng.Float64()
	case 4:
		return sign * math.Ldexp(rng.Float64(), -rng.IntN(60))
	case 5:
		return float64(rng.IntN(4)-1) + sign*math.Ldexp(rng.Float64(), -rng.IntN(60))
	}
	return sign * rng.Float64()
}

// same is equality of bits, except that any NaN equals any other.
func same(a, b float64) bool {
	return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
}

func fill(x float64) Row { return Row{x, x, x, x, x, x, x, x} }

// apply runs an elementwise op on one value for each input.
func apply(set *Set, op Op, a, b, c float64) float64 {
	rows := []Row{{}, fill(a), fill(b), fill(c)}
	set.Funcs[op](&Call{Dst: Tile(rows), A: Same(&rows[1]), B: Same(&rows[2]), C: Same(&rows[3])}, 0, 1)
	return rows[0][Width-1]
}

func when(cond bool, yes, no float64) float64 {
	if cond {
		return yes
	}
	return no
}

// exact defines the primitives that have only one right answer.
var exact = map[Op]func(a, b, c float64) float64{
	Copy:    func(a, _, _ float64) float64 { return a },
	Neg:     func(a, _, _ float64) float64 { return -a },
	Abs:     func(a, _, _ float64) float64 { return math.Abs(a) },
	Sqrt:    func(a, _, _ float64) float64 { return math.Sqrt(a) },
	Floor:   func(a, _, _ float64) float64 { return math.Floor(a) },
	Add:     func(a, b, _ float64) float64 { return a + b },
	Sub:     func(a, b, _ float64) float64 { return a - b },
	Mul:     func(a, b, _ float64) float64 { return a * b },
	Div:     func(a, b, _ float64) float64 { return a / b },
	MulAdd:  math.FMA,
	MulZero: func(a, b, _ float64) float64 { return when(a == 0 || b == 0 || a*b == 0, 0, a*b) },
	Min:     func(a, b, _ float64) float64 { return min(a, b) },
	Max:     func(a, b, _ float64) float64 { return max(a, b) },
	Less:    func(a, b, _ float64) float64 { return when(a < b, 1, 0) },
	LessEq:  func(a, b, _ float64) float64 { return when(a <= b, 1, 0) },
	Equal:   func(a, b, _ float64) float64 { return when(a == b, 1, 0) },
	Select:  func(a, b, c float64) float64 { return when(a != 0, b, c) },
	Uniform: func(a, b, _ float64) float64 {
		return (float64(Mix(math.Float64bits(a)+math.Float64bits(b))>>12) + 0.5) / (1 << 52)
	},
}

func TestExactOps(t *testing.T) {
	edges := []float64{0, math.Copysign(0, -1), 5e-324, 1, -1, math.Inf(1), math.Inf(-1), math.NaN(), -math.NaN()}
	rng := rand.New(rand.NewPCG(1, 1))
	var cases [][3]float64
	for _, a := range edges {
		for _, b := range edges {
			for _, c := range edges {
				cases = append(cases, [3]float64{a, b, c})
			}
		}
	}
	for range 5000 {
		cases = append(cases, [3]float64{anyFloat(rng), anyFloat(rng), anyFloat(rng)})
	}
	for _, set := range Available() {
		for op, f := range exact {
			for _, x := range cases {
				if got, want := apply(set, op, x[0], x[1], x[2]), f(x[0], x[1], x[2]); !same(got, want) {
					t.Fatalf("%s %v%v = %v, want %v", set.Name, op, x[:op.Arity()], got, want)
				}
			}
		}
	}
}

// Counters and seeds travel in rows, and may look like signalling NaNs.
func TestMovesKeepBits(t *testing.T) {
	const bits = 0x7ff0000000000123
	x := math.Float64frombits(bits)
	for _, set := range Available() {
		rows := make([]Row, 3)
		set.Funcs[Spread](&Call{Dst: Tile(rows), A: Floats([]float64{x})}, 0, 1)
		set.Funcs[Gather](&Call{Dst: Tile(rows[1:]), A: Tile(rows), B: Indices([]int32{0})}, 0, 1)
		set.Funcs[Scatter](&Call{Dst: Tile(rows), A: Tile(rows[1:]), B: Indices([]int32{2})}, 0, 1)
		for i, got := range []float64{rows[2][7], apply(set, Copy, x, 0, 0), apply(set, Select, 1, x, 0), apply(set, Select, 0, 0, x)} {
			if math.Float64bits(got) != bits {
				t.Errorf("%s: move %d gave %#x", set.Name, i, math.Float64bits(got))
			}
		}
	}
}

func TestMix(t *testing.T) {
	// The first outputs of SplitMix64 from the seed 0.
	var state uint64
	for _, want := range []uint64{0xe220a8397b1dcdaf, 0x6e789e6aa1b965f4, 0x06c45d188009454f} {
		state += 0x9e3779b97f4a7c15
		if got := Mix(state); got != want {
			t.Errorf("Mix(%#x) = %#x, want %#x", state, got, want)
		}
	}
}
