package tape_test

import (
	"flag"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/tape"
)

// tileRows is the length of a tile, around which the tests choose their lengths.
const tileRows = 64

func TestMain(m *testing.M) {
	// Defaults that the command line can override.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "150", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// onEverySet compiles writes and calls check with a new machine for each instruction set.
func onEverySet(t *testing.T, m *tape.Module, writes []tape.Write, check func(t *testing.T, machine *tape.Machine, run func())) {
	program := m.Compile(writes...)
	m.Seal()
	for _, set := range lanes.Available() {
		machine := m.NewMachine(set)
		t.Run(set.Name, func(t *testing.T) { check(t, machine, func() { machine.Run(program) }) })
	}
}

func same(a, b float64) bool { return a == b || math.IsNaN(a) && math.IsNaN(b) }

func sameRows(a, b []lanes.Row) bool {
	return slices.EqualFunc(a, b, func(x, y lanes.Row) bool { return slices.EqualFunc(x[:], y[:], same) })
}

func TestWritesHappenAtOnce(t *testing.T) {
	const n = 2*tileRows + 5
	var m tape.Module
	a, b, c := m.Scratch(n), m.Scratch(n), m.Scratch(n)
	writes := []tape.Write{a.Set(b.Value()), b.Set(a.Value()), c.SetAt(tape.Sequence(1, n-1), c.Value().Slice(0, n-1))}
	onEverySet(t, &m, writes, func(t *testing.T, machine *tape.Machine, run func()) {
		up, down := tabulate(n, func(i, l int) float64 { return float64(8*i + l) }), tabulate(n, func(i, l int) float64 { return float64(-8*i - l) })
		copy(machine.Rows(a), up)
		copy(machine.Rows(b), down)
		copy(machine.Rows(c), up)
		run()
		if !sameRows(machine.Rows(a), down) || !sameRows(machine.Rows(b), up) {
			t.Error("the arrays were not swapped")
		}
		if !sameRows(machine.Rows(c)[1:], up[:n-1]) {
			t.Error("the array was not shifted")
		}
	})
}

func TestRandomIndexReadsEachLanesOwnChoice(t *testing.T) {
	positions := lanes.Row{2, 0, 1, 0, -1, 1e300, math.NaN(), 3}
	for _, size := range []int{3, 4, 200} {
		var m tape.Module
		table, at, out := m.Scratch(size), m.Scratch(1), m.Scratch(1)
		onEverySet(t, &m, []tape.Write{out.Set(tape.Pick(table.Value(), size, at.Value()))}, func(t *testing.T, machine *tape.Machine, run func()) {
			copy(machine.Rows(table), tabulate(size, func(i, l int) float64 { return float64(10*i + l) }))
			machine.Rows(at)[0] = positions
			run()
			want := lanes.Row{20, 1, 12, 3, math.NaN(), math.NaN(), math.NaN(), 37}
			if size == 3 {
				want[7] = math.NaN()
			}
			if got := machine.Rows(out); !sameRows(got, []lanes.Row{want}) {
				t.Errorf("of %d: got %v, want %v", size, got, want)
			}
		})
	}
}

func fillKeys(machine *tape.Machine, key *tape.Array) {
	for lane := range lanes.Width {
		machine.Rows(key)[0][lane] = math.Float64frombits(lanes.Mix(uint64(lane) + 1))
	}
}

// below draws uniforms until one is below its lane's chance.
func below(r tape.Random, chance *tape.Value) *tape.Value {
	return r.Accepted(func(r tape.Random) (candidate, ok *tape.Value) {
		u := r.Uniform()
		return u, u.Less(chance)
	})
}

func TestRejectionDoesNotDependOnOtherLanes(t *testing.T) {
	const n, watched = 3 * tileRows, 5
	var m tape.Module
	key, chance, out, alone := m.Scratch(1), m.Scratch(1), m.Scratch(n), m.Scratch(1)
	writes := []tape.Write{
		out.Set(below(tape.NewRandom(key.Value()).For(tape.Sequence(0, n)), chance.Value())),
		alone.Set(below(tape.NewRandom(key.Value()).For([]int32{100}), chance.Value())),
	}
	var first []lanes.Row
	onEverySet(t, &m, writes, func(t *testing.T, machine *tape.Machine, run func()) {
		fillKeys(machine, key)
		for _, others := range []float64{1, 0.3, 0.02} {
			machine.Fill(chance, others)
			machine.Rows(chance)[0][watched] = 0.3
			if run(); first == nil {
				first = slices.Clone(machine.Rows(out))
			}
			total := 0.0
			for i, row := range machine.Rows(out) {
				if total += row[watched]; row[watched] != first[i][watched] || row[watched] >= 0.3 || row[0] >= others {
					t.Fatalf("with other lanes at %v, element %d drew %v, and at first %v", others, i, row, first[i])
				}
			}
			if se := 0.3 / math.Sqrt(12*n); math.Abs(total/n-0.15) > 4*se {
				t.Errorf("the draws have mean %v, want 0.15", total/n)
			}
			if machine.Rows(alone)[0] != machine.Rows(out)[100] {
				t.Error("a node's draw depends on the nodes drawn with it")
			}
		}
	})
}

func TestLoopThatCannotFinishEnds(t *testing.T) {
	count := tape.Until(1, []*tape.Value{tape.Num(0)}, func(v []*tape.Value) ([]*tape.Value, *tape.Value) {
		return []*tape.Value{v[0].Plus(1)}, v[0].Less(tape.Num(0))
	})
	if !(count.At(0) >= 1000) {
		t.Errorf("the loop ran %v rounds", count.At(0))
	}
}

func TestCholeskyAndSolveAgreeWithGonumInEachLane(t *testing.T) {
	const n, broken = 2, 6
	rng := rand.New(rand.NewPCG(5, 6))
	for _, size := range [][2]int{{1, 1}, {2, 1}, {5, 1}, {5, 3}, {12, 12}} {
		d, columns := size[0], size[1]
		var m tape.Module
		a, b, u, x, y := m.Scratch(n*d*d), m.Scratch(n*d*columns), m.Scratch(n*d*d), m.Scratch(n*d*columns), m.Scratch(n*d*columns)
		factor := a.Value().Cholesky(n, d)
		writes := []tape.Write{u.Set(factor), x.Set(tape.Solve(factor, b.Value(), n, d, columns, false)), y.Set(tape.Solve(factor, b.Value(), n, d, columns, true))}
		roots := tabulate(n*d*3*d, func(int, int) float64 { return rng.NormFloat64() })
		sides := tabulate(n*d*columns, func(int, int) float64 { return rng.NormFloat64() })
		block := func(rows []lanes.Row, k, lane, columns int) *mat.Dense {
			dense := mat.NewDense(d, columns, nil)
			dense.Apply(func(i, j int, _ float64) float64 { return rows[(k*d+i)*columns+j][lane] }, dense)
			return dense
		}
		matrix := func(k, lane int) *mat.SymDense {
			var s mat.SymDense
			s.SymOuterK(1, block(roots, k, lane, 3*d))
			return &s
		}
		matrices := tabulate(n*d*d, func(i, lane int) float64 { return matrix(i/(d*d), lane).At(i/d%d, i%d) })
		matrices[d*d-1][broken] = -1
		onEverySet(t, &m, writes, func(t *testing.T, machine *tape.Machine, run func()) {
			copy(machine.Rows(a), matrices)
			copy(machine.Rows(b), sides)
			run()
			for i := range n * lanes.Width {
				k, lane := i/lanes.Width, i%lanes.Width
				got := block(machine.Rows(u), k, lane, d)
				if k == 0 && lane == broken {
					if !math.IsNaN(got.At(d-1, d-1)) {
						t.Errorf("%v: a matrix that is not definite has the factor %v", size, got)
					}
					continue
				}
				var chol mat.Cholesky
				var want mat.TriDense
				var plain, transposed mat.Dense
				chol.Factorize(matrix(k, lane)) //nolint:misspell // gonum's name
				chol.UTo(&want)
				if side := block(sides, k, lane, columns); plain.Solve(&want, side) != nil || transposed.Solve(want.T(), side) != nil {
					t.Fatal("gonum cannot solve")
				}
				if !mat.EqualApprox(got, &want, 1e-12) || !mat.EqualApprox(block(machine.Rows(x), k, lane, columns), &plain, 1e-12) ||
					!mat.EqualApprox(block(machine.Rows(y), k, lane, columns), &transposed, 1e-12) {
					t.Errorf("%v: matrix %d of lane %d differs from gonum's", size, k, lane)
				}
			}
		})
	}
}

// Totals multiply before they take logarithms, which must not show at the edges.
func TestTotalsOfLogarithmsAtTheEdges(t *testing.T) {
	const n = 100
	rows := tabulate(n, func(i, lane int) float64 {
		pair := [][2]float64{{0.5, 3}, {1e-200, 1e-200}, {1e200, 1e200}, {1e-160, 1e160}, {0, 1}, {-2, -2}, {math.NaN(), 1}, {1e-160, 1e-160}}[lane]
		if lane == 7 && i%32 > 1 { // a product that passes through the denormals and comes back
			return []float64{1, 1e10}[i%2]
		}
		return pair[i%2]
	})
	for name, f := range map[string]struct {
		vector func(*tape.Value) *tape.Value
		plain  func(float64) float64
	}{
		"log":             {(*tape.Value).Log, math.Log},
		"log of a chance": {func(v *tape.Value) *tape.Value { return v.Abs().Min(tape.Num(1)).Log() }, func(x float64) float64 { return math.Log(min(math.Abs(x), 1)) }},
		"log1p":           {func(v *tape.Value) *tape.Value { return v.Abs().Log1p() }, func(x float64) float64 { return math.Log1p(math.Abs(x)) }},
		"softplus":        {(*tape.Value).Softplus, func(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) }},
	} {
		var m tape.Module
		in, out := m.Scratch(n), m.Scratch(1)
		onEverySet(t, &m, []tape.Write{out.Set(f.vector(in.Value()).Total(n))}, func(t *testing.T, machine *tape.Machine, run func()) {
			copy(machine.Rows(in), rows)
			run()
			for lane, got := range machine.Rows(out)[0] {
				var want, size float64
				for _, row := range rows {
					want, size = want+f.plain(row[lane]), size+math.Abs(f.plain(row[lane]))
				}
				if finite := !math.IsNaN(want) && !math.IsInf(want, 0); finite && !(math.Abs(got-want) <= 1e-13*size) || !finite && got > math.Inf(-1) {
					t.Errorf("%s, lane %d: got %v, want %v", name, lane, got, want)
				}
			}
		})
	}
}

func TestOnlyTheFirstRunAllocates(t *testing.T) {
	const n, d = 2*tileRows + 16, 12
	var m tape.Module
	key, in, out := m.Scratch(1), m.Scratch(n), m.Scratch(n)
	x, r := in.Value(), tape.NewRandom(key.Value()).For(tape.Sequence(0, n))
	at := r.Uniform().Times(n).Floor()
	v := tape.Pick(x, n, at).Add(x.SumAt(n, at, n)).Add(below(r, tape.Num(0.5))).Add(halfway.Apply(x, r.Normal()))
	v = v.Add(tape.Solve(x.Cholesky(1, d), x, 1, d, d, true)).Add(x.Softplus().Total(n)).Add(x.Abs().Min(tape.Num(1)).Log().Total(n)).Add(tape.Dot(tape.Num(2), n, n, x))
	onEverySet(t, &m, []tape.Write{out.Set(v)}, func(t *testing.T, machine *tape.Machine, run func()) {
		fillKeys(machine, key)
		if count := testing.AllocsPerRun(5, run); count > 0 {
			t.Errorf("a run allocates %v times", count)
		}
	})
}

func TestSavedArraysComeBack(t *testing.T) {
	var m tape.Module
	scratch, saved := m.Scratch(1), m.Saved(2)
	m.Seal()
	from, to := m.NewMachine(lanes.Best()), m.NewMachine(lanes.Best())
	from.Fill(scratch, 1)
	copy(from.Rows(saved), []lanes.Row{{1, math.NaN(), math.Inf(-1)}, {7: 2}})
	if err := to.Restore(from.Save()); err != nil || !sameRows(to.Rows(saved), from.Rows(saved)) || to.Rows(scratch)[0] != (lanes.Row{}) {
		t.Errorf("restored %v, %v", to.Rows(saved), err)
	}
	if to.Restore(from.Save()[1:]) == nil {
		t.Error("a short state was accepted")
	}
}
