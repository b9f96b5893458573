package tape_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/tape"
)

// A twin is a value with what plain Go says its rows are. Most twins hold small
// multiples of 1/64, on which arithmetic is exact in any order. The others carry a
// bound on their rounding error, and are kept from steps that are not continuous.
type twin struct {
	v     *tape.Value
	rows  []lanes.Row
	slack float64
}

func (w twin) size() float64 {
	most := 0.0
	for _, row := range w.rows {
		for _, x := range row {
			most = max(most, math.Abs(x))
		}
	}
	return most
}

func (w twin) at(i, lane int) float64 { return w.rows[i%len(w.rows)][lane] }

func tabulate(n int, of func(i, lane int) float64) []lanes.Row {
	rows := make([]lanes.Row, n)
	for i := range rows {
		for lane := range lanes.Width {
			rows[i][lane] = of(i, lane)
		}
	}
	return rows
}

// grower grows a random graph of twins.
type grower struct {
	*rapid.T
	rng     *rand.Rand // for bulk numbers, which need no shrinking
	module  tape.Module
	lengths []int
	arrays  []*tape.Array
	start   [][]lanes.Row
	twins   []twin
	indices [][]int32
}

func choose[T any](g *grower, among ...T) T {
	return among[rapid.IntRange(0, len(among)-1).Draw(g.T, "choice")]
}

func (g *grower) whole(low, high int) float64 { return float64(low + g.rng.IntN(high-low+1)) }

// array adds an array of whole numbers, sometimes with the promise of their span.
func (g *grower) array(n, low, high int) twin {
	a := g.module.Scratch(n)
	w := twin{v: a.Value(), rows: tabulate(n, func(int, int) float64 { return g.whole(low, high) })}
	g.arrays, g.start = append(g.arrays, a), append(g.start, w.rows)
	if choose(g, false, true) {
		w.v = w.v.Within(tape.Span{Low: float64(low), High: float64(high), Whole: true})
	}
	return w
}

func (g *grower) constant(n, low, high int) twin {
	values := make([]float64, n)
	for i := range values {
		values[i] = g.whole(low, high)
	}
	return twin{v: tape.Floats(values), rows: tabulate(n, func(i, _ int) float64 { return values[i] })}
}

// operand returns a twin of n elements or of one, with n rows. It favours the newest.
func (g *grower) operand(n int, exact bool) twin {
	var fitting []twin
	for _, w := range slices.Backward(g.twins) {
		if (len(w.rows) == n || len(w.rows) == 1) && (w.slack == 0 || !exact) {
			fitting = append(fitting, w)
		}
	}
	var w twin
	switch choose(g, 0, 0, 0, 0, 0, 1, 2, 3) {
	case 0:
		w = choose(g, fitting...)
	case 1:
		w = g.constant(1, -1, 2)
	case 2:
		w = g.constant(n, choose(g, 0, -3), 3)
	default:
		w = g.array(n, choose(g, 0, -4), choose(g, 1, 4))
	}
	w.rows = tabulate(n, w.at)
	return w
}

// index returns n places below size: a run, a scatter, or one that was used before.
func (g *grower) index(n, size int) []int32 {
	how := choose(g, 0, 1, 2, 2, 3)
	if k := slices.IndexFunc(g.indices, func(old []int32) bool { return len(old) == n && int(slices.Max(old)) < size }); how == 2 && k >= 0 {
		return g.indices[k]
	}
	index := make([]int32, n)
	for i := range index {
		if index[i] = int32(g.rng.IntN(size)); how == 3 {
			index[i] = int32(i * size / n)
		}
	}
	if how == 0 && n <= size {
		index = tape.Sequence(g.rng.IntN(size-n+1), n)
	}
	g.indices = append(g.indices, index)
	return index
}

func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

var halfway = &tape.Function{Of: func(x []float64) float64 { return (x[0] + x[1]) / 2 }}

// An arithmetic step is exact on exact twins unless it rounds, and only a smooth one takes others.
var arithmetic = []struct {
	vector         func(a, b, c *tape.Value) *tape.Value
	plain          func(a, b, c float64) float64
	smooth, rounds bool
}{
	{func(a, b, _ *tape.Value) *tape.Value { return a.Add(b) }, func(a, b, _ float64) float64 { return a + b }, true, false},
	{func(a, b, _ *tape.Value) *tape.Value { return a.Sub(b) }, func(a, b, _ float64) float64 { return a - b }, true, false},
	{func(a, b, _ *tape.Value) *tape.Value { return a.Mul(b) }, func(a, b, _ float64) float64 { return a * b }, true, false},
	{func(a, b, _ *tape.Value) *tape.Value { return a.MulZero(b) }, func(a, b, _ float64) float64 { return a * b }, true, false},
	{(*tape.Value).MulAdd, func(a, b, c float64) float64 { return a*b + c }, true, false},
	{func(a, _, _ *tape.Value) *tape.Value { return a.Neg() }, func(a, _, _ float64) float64 { return -a }, true, false},
	{func(a, _, _ *tape.Value) *tape.Value { return a.Square() }, func(a, _, _ float64) float64 { return a * a }, true, false},
	{func(a, _, _ *tape.Value) *tape.Value { return a.Abs() }, func(a, _, _ float64) float64 { return math.Abs(a) }, true, false},
	{func(a, _, _ *tape.Value) *tape.Value { return a.Div(tape.Num(4)) }, func(a, _, _ float64) float64 { return a / 4 }, true, false},
	{func(a, b, _ *tape.Value) *tape.Value { return a.Min(b) }, func(a, b, _ float64) float64 { return min(a, b) }, true, false},
	{func(a, b, _ *tape.Value) *tape.Value { return a.Max(b) }, func(a, b, _ float64) float64 { return max(a, b) }, true, false},
	{func(a, b, _ *tape.Value) *tape.Value { return halfway.Apply(a, b) }, func(a, b, _ float64) float64 { return (a + b) / 2 }, true, false},
	{func(a, _, _ *tape.Value) *tape.Value { return a.Floor() }, func(a, _, _ float64) float64 { return math.Floor(a) }, false, false},
	{func(a, _, _ *tape.Value) *tape.Value { return a.Round() }, func(a, _, _ float64) float64 { return math.Floor(a + 0.5) }, false, false},
	{func(a, _, _ *tape.Value) *tape.Value { return a.IsWhole() }, func(a, _, _ float64) float64 { return indicator(a == math.Floor(a)) }, false, false},
	{func(a, b, _ *tape.Value) *tape.Value { return a.Less(b) }, func(a, b, _ float64) float64 { return indicator(a < b) }, false, false},
	{func(a, b, _ *tape.Value) *tape.Value { return a.LessEq(b) }, func(a, b, _ float64) float64 { return indicator(a <= b) }, false, false},
	{func(a, b, _ *tape.Value) *tape.Value { return a.Equal(b) }, func(a, b, _ float64) float64 { return indicator(a == b) }, false, false},
	{(*tape.Value).Select, func(a, b, c float64) float64 { return c + indicator(a != 0)*(b-c) }, false, false},
	{func(a, b, _ *tape.Value) *tape.Value { return a.Div(b) }, func(a, b, _ float64) float64 { return a / b }, false, true},
	{func(a, b, _ *tape.Value) *tape.Value { return a.Pow(b) }, func(a, b, _ float64) float64 { return math.Pow(a, b) }, false, true},
	{func(a, _, _ *tape.Value) *tape.Value { return a.Abs().Sqrt() }, func(a, _, _ float64) float64 { return math.Sqrt(math.Abs(a)) }, false, true},
	{func(a, _, _ *tape.Value) *tape.Value { return a.Exp() }, func(a, _, _ float64) float64 { return math.Exp(a) }, false, true},
	{func(a, _, _ *tape.Value) *tape.Value { return a.Expm1() }, func(a, _, _ float64) float64 { return math.Expm1(a) }, false, true},
	{func(a, _, _ *tape.Value) *tape.Value { return a.Abs().Plus(0.25).Min(tape.Num(1)).Log() }, func(a, _, _ float64) float64 { return math.Log(min(math.Abs(a)+0.25, 1)) }, false, true},
	{func(a, _, _ *tape.Value) *tape.Value { return a.Abs().Log1p() }, func(a, _, _ float64) float64 { return math.Log1p(math.Abs(a)) }, false, true},
	{func(a, _, _ *tape.Value) *tape.Value { return a.Softplus() }, func(a, _, _ float64) float64 { return math.Log1p(math.Exp(a)) }, false, true},
	{func(a, _, _ *tape.Value) *tape.Value { return a.Logistic().Complement() }, func(a, _, _ float64) float64 { return 1 / (1 + math.Exp(a)) }, false, true},
	{func(a, b, _ *tape.Value) *tape.Value { return a.LogAdd(b) }, func(a, b, _ float64) float64 {
		return max(a, b) + math.Log1p(math.Exp(-math.Abs(a-b)))
	}, false, true},
}

func (g *grower) elementwise(n int) twin {
	op := arithmetic[rapid.OneOf(rapid.IntRange(0, 5), rapid.IntRange(0, len(arithmetic)-1), rapid.IntRange(len(arithmetic)-10, len(arithmetic)-1)).Draw(g.T, "op")]
	a, b, c := g.operand(n, !op.smooth), g.operand(n, !op.smooth), g.operand(n, !op.smooth)
	w := twin{v: op.vector(a.v, b.v, c.v), rows: tabulate(n, func(i, l int) float64 { return op.plain(a.at(i, l), b.at(i, l), c.at(i, l)) })}
	if w.slack = (a.slack + b.slack + c.slack) * 2 * (1 + a.size() + b.size()); op.rounds || w.slack > 0 {
		w.slack += 1e-13 * (1 + w.size() + a.size() + b.size() + c.size())
	}
	return w
}

// scattered adds the rows of w into n sums.
func scattered(v *tape.Value, w twin, n int, into func(i, lane int) int) twin {
	sums := make([]lanes.Row, n)
	for i, row := range w.rows {
		for lane, x := range row {
			if k := into(i, lane); k < n {
				sums[k][lane] += x
			}
		}
	}
	return twin{v, sums, 2 * w.slack * float64(len(w.rows))}
}

func (g *grower) structural(n int) twin {
	m := choose(g, g.lengths...)
	a := g.operand(m, false)
	switch choose(g, "gather", "gather", "assemble", "pick", "sum", "total", "sum by", "total by", "sum at", "dot") {
	case "gather":
		index := g.index(n, m)
		return twin{a.v.Gather(index), tabulate(n, func(i, l int) float64 { return a.at(int(index[i]), l) }), a.slack}
	case "assemble":
		parts := []twin{a, g.operand(n, false), g.operand(1, false)}
		places := make([]tape.Place, n)
		for i := range places {
			k := g.rng.IntN(len(parts))
			places[i] = tape.Place{Column: int32(k), Element: int32(g.rng.IntN(len(parts[k].rows)))}
		}
		rows := tabulate(n, func(i, l int) float64 { return parts[places[i].Column].at(int(places[i].Element), l) })
		return twin{tape.Assemble([]*tape.Value{a.v, parts[1].v, parts[2].v}, places), rows, a.slack + parts[1].slack + parts[2].slack}
	case "pick":
		at := g.position(n, m)
		return twin{tape.Pick(a.v, m, at.v), tabulate(n, func(i, l int) float64 { return a.at(int(at.at(i, l)), l) }), a.slack}
	case "sum":
		return scattered(a.v.Sum(m), a, 1, func(int, int) int { return 0 })
	case "total":
		return scattered(a.v.Total(m), a, 1, func(int, int) int { return 0 })
	case "sum by":
		into := g.index(m, n)
		return scattered(a.v.SumBy(into, n), a, n, func(i, _ int) int { return int(into[i]) })
	case "total by":
		into := g.index(m, n)
		return scattered(a.v.TotalBy(into, n), a, n, func(i, _ int) int { return int(into[i]) })
	case "sum at":
		at := g.position(m, n+1) // one past the end adds to nothing
		return scattered(a.v.SumAt(m, at.v, n), a, n, func(i, l int) int { return int(at.at(i, l)) })
	}
	matrix := g.constant(n*m, -1, 1)
	return twin{tape.Dot(matrix.v, n, m, a.v), tabulate(n, func(i, l int) (total float64) {
		for k := range m {
			total += matrix.at(i*m+k, l) * a.at(k, l)
		}
		return total
	}), 2 * a.slack * float64(m)}
}

func (g *grower) position(n, size int) twin {
	switch choose(g, 0, 0, 1, 2) {
	case 0:
		return g.array(n, 0, size-1)
	case 1:
		return g.constant(n, 0, size-1)
	}
	w := g.operand(n, true)
	last := float64(size - 1)
	return twin{v: w.v.Floor().Abs().Min(tape.Num(last)), rows: tabulate(n, func(i, l int) float64 { return min(math.Abs(math.Floor(w.at(i, l))), last) })}
}

// keep drops the twins that have left the range in which they can be checked.
func (g *grower) keep(w twin) {
	for _, row := range w.rows {
		for _, x := range row {
			if !(math.Abs(x) < 500) || w.slack == 0 && x*64 != math.Floor(x*64) || w.slack > 1e-4 {
				return
			}
			if s := w.v.Span(); x < s.Low-w.slack || x > s.High+w.slack || s.Whole && math.Abs(x-math.Round(x)) > w.slack {
				g.Fatalf("%v lies outside its span %v", x, s)
			}
		}
	}
	g.twins = append(g.twins, w)
}

// writes returns writes into arrays that are read too, and what all arrays then hold.
func (g *grower) writes() (writes []tape.Write, want [][]lanes.Row, slack float64) {
	type target struct {
		array int
		index []int32
		twin
	}
	var targets []target
	free := map[int][]int32{} // no row is written twice, since the order of writes is not defined
	for range rapid.IntRange(1, 5).Draw(g.T, "writes") {
		w := g.operand(len(g.twins[len(g.twins)-1-rapid.IntRange(0, len(g.twins)-1).Draw(g.T, "age")].rows), false)
		n, k := len(w.rows), g.rng.IntN(len(g.arrays))
		if _, ok := free[k]; ok && len(free[k]) < n || g.arrays[k].Len() < n {
			k = len(g.arrays)
			g.array(n+choose(g, 0, 3), 0, 1)
		}
		if _, ok := free[k]; !ok {
			if free[k] = tape.Sequence(0, g.arrays[k].Len()); choose(g, false, true) {
				g.rng.Shuffle(len(free[k]), func(i, j int) { free[k][i], free[k][j] = free[k][j], free[k][i] })
			}
		}
		last := len(free[k]) - n
		targets, free[k] = append(targets, target{k, free[k][last:], w}), free[k][:last]
	}
	for _, rows := range g.start {
		want = append(want, slices.Clone(rows))
	}
	for _, t := range targets {
		writes, slack = append(writes, g.arrays[t.array].SetAt(t.index, t.v)), max(slack, t.slack)
		for i, at := range t.index {
			want[t.array][at] = t.rows[i]
		}
	}
	return writes, want, slack
}

func (g *grower) machine(set *lanes.Set) *tape.Machine {
	machine := g.module.NewMachine(set)
	for k, a := range g.arrays {
		copy(machine.Rows(a), g.start[k])
	}
	return machine
}

func TestProgramsAgreeWithPlainGo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := &grower{T: t, rng: rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))}
		g.lengths = []int{choose(g, 2, 3, 4, 5, 9), choose(g, 17, 40, tileRows-1, tileRows, tileRows+1, 2*tileRows+1, 3*tileRows+7)}
		g.lengths = append(g.lengths, g.lengths[1], 1)
		for _, n := range g.lengths {
			g.twins = append(g.twins, g.array(n, -3, 3))
		}
		for range 30 {
			g.keep(choose(g, g.elementwise, g.elementwise, g.structural)(choose(g, g.lengths...)))
		}
		every, results := make([]tape.Write, len(g.twins)), make([]*tape.Array, len(g.twins))
		for k, w := range g.twins {
			results[k] = g.module.Scratch(len(w.rows))
			every[k] = results[k].Set(w.v)
		}
		writes, want, slack := g.writes()
		all, some := g.module.Compile(every...), g.module.Compile(writes...)
		g.module.Seal()
		var saved []byte
		for _, set := range lanes.Available() {
			machine := g.machine(set)
			machine.Run(all)
			for k, w := range g.twins {
				compare(t, set, machine.Rows(results[k]), w.rows, w.slack)
			}
			machine.Run(some)
			for k, a := range g.arrays {
				compare(t, set, machine.Rows(a), want[k], slack)
			}
			var bits []byte
			for _, a := range g.arrays {
				bits = append(bits, machine.Encode(a)...)
			}
			if saved == nil {
				saved = bits
			} else if !slices.Equal(bits, saved) {
				t.Fatalf("%s gives other bits than %s", set.Name, lanes.Best().Name)
			}
		}
	})
}

func compare(t *rapid.T, set *lanes.Set, got, want []lanes.Row, slack float64) {
	for i := range want {
		for lane, x := range want[i] {
			if !(math.Abs(got[i][lane]-x) <= slack) {
				t.Fatalf("%s: row %d of %d, lane %d, is %v, want %v", set.Name, i, len(want), lane, got[i][lane], x)
			}
		}
	}
}
