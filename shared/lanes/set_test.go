package lanes

import (
	"flag"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// These are defaults: the command line is read later.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "200", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// A scene is a call, laid out so that it can be played on any copy of its memory.
type scene struct {
	op            Op
	from, n, size int
	forms         [4]string // of Dst, A, B and C
	regions       [4]int    // which region each lies in; an input may share Dst's
	skew          int       // floats by which rows are out of line
	memory        []float64
	floats        []float64
	indices       []int32
}

const regionRows = 48

func drawScene(t *rapid.T, op Op) *scene {
	s := &scene{
		op: op, regions: [4]int{0, 1, 2, 3},
		from: rapid.IntRange(0, 9).Draw(t, "from"),
		n:    rapid.IntRange(1, 35).Draw(t, "n"),
		size: rapid.IntRange(1, 21).Draw(t, "size"),
		skew: rapid.IntRange(0, 7).Draw(t, "skew"),
	}
	const output, input = "column tile", "column tile same"
	allowed, structural := map[Op][4]string{
		Spread: {output, "floats"}, Gather: {output, "tile", "indices"},
		Scatter: {"tile", input, "indices"}, ScatterAdd: {"tile", input, "indices"},
		Sum: {"same", input}, Compound: {"same", input}, Dot: {output, "floats", "tile"},
		Pick: {output, "tile", input}, PickAdd: {"tile", input, input},
	}[op]
	for k := range s.forms {
		if !structural && k <= op.Arity() {
			allowed[k] = []string{output, input}[min(k, 1)]
		}
		if allowed[k] != "" {
			s.forms[k] = rapid.SampledFrom(strings.Fields(allowed[k])).Draw(t, "form")
		}
		if !structural && s.forms[k] == s.forms[0] && rapid.Bool().Draw(t, "in place") {
			s.regions[k] = 0
		}
	}

	// Odd values come in every share, so that fast paths and slow ones are both mixed and alone.
	odd := rapid.SampledFrom([]float64{0, 0.02, 1}).Draw(t, "odd")
	rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	values := func(n int) []float64 {
		v := make([]float64, n)
		for i := range v {
			if v[i] = typical(op, rng); rng.Float64() < odd {
				v[i] = anyFloat(rng)
			}
		}
		return v
	}
	s.memory, s.floats = values((4*regionRows+1)*Width), values((s.from+s.n)*s.size)
	for range s.from + s.n {
		s.indices = append(s.indices, rng.Int32N(int32(s.size)))
	}
	return s
}

func (s *scene) rows(memory []float64, k int) []Row {
	return unsafe.Slice((*Row)(memory[s.skew+s.regions[k]*regionRows*Width:]), regionRows)
}

// play returns all of memory after the call, so that a stray write shows.
func (s *scene) play(set *Set) []float64 {
	memory, c := slices.Clone(s.memory), &Call{Size: s.size}
	for k, o := range []*Operand{&c.Dst, &c.A, &c.B, &c.C} {
		rows := s.rows(memory, k)
		*o = map[string]Operand{
			"column": Column(rows), "tile": Tile(rows), "same": Same(&rows[0]),
			"floats": Floats(s.floats), "indices": Indices(s.indices),
		}[s.forms[k]]
	}
	set.Funcs[s.op](c, s.from, s.n)
	return memory
}

// expect is play, done plainly from each primitive's description.
func (s *scene) expect() []float64 {
	memory := slices.Clone(s.memory)
	for l := range Width {
		entry := func(k, j int) *float64 { return &s.rows(memory, k)[j][l] }
		element := func(k, i int) *float64 {
			switch s.forms[k] {
			case "column":
				return entry(k, s.from+i)
			case "tile":
				return entry(k, i)
			}
			return entry(k, 0)
		}
		var folded []float64
		for i := range s.n {
			d, a, b, index := element(0, i), *element(1, i), *element(2, i), int(s.indices[s.from+i])
			inTable := b >= 0 && b < float64(s.size)
			switch s.op {
			case Spread:
				*d = s.floats[s.from+i]
			case Gather:
				*d = *entry(1, index)
			case Scatter:
				*entry(0, index) = a
			case ScatterAdd:
				*entry(0, index) += a
			case Sum, Compound:
				folded = append(folded, a)
			case Dot:
				*d = math.Copysign(0, -1)
				for k := range s.size {
					*d = math.FMA(s.floats[(s.from+i)*s.size+k], *entry(2, k), *d)
				}
			case Pick:
				if *d = math.NaN(); inTable {
					*d = *entry(1, int(b))
				}
			case PickAdd:
				if inTable {
					*entry(0, int(b)) += a
				}
			default:
				*d = apply(&portable, s.op, a, b, *element(3, i))
			}
		}
		switch d := entry(0, 0); s.op {
		case Sum:
			*d = foldByFour(*d, folded, func(a, b float64) float64 { return a + b })
		case Compound:
			*d = foldByFour(0, folded, compound)
		}
	}
	return memory
}

func foldByFour(total float64, v []float64, f func(a, b float64) float64) float64 {
	var acc [4]float64
	whole := len(v) / 4 * 4
	for i, x := range v[:whole] {
		acc[i%4] = f(acc[i%4], x)
	}
	if whole > 0 {
		total = f(total, f(f(acc[0], acc[1]), f(acc[2], acc[3])))
	}
	for _, x := range v[whole:] {
		total = f(total, x)
	}
	return total
}

func TestSetsAgreeBitForBit(t *testing.T) {
	for _, set := range Available() {
		t.Log("testing", set.Name)
	}
	for op := range Op(NumOps) {
		t.Run(op.String(), rapid.MakeCheck(func(t *rapid.T) {
			s := drawScene(t, op)
			want := s.expect()
			for _, set := range Available() {
				for i, got := range s.play(set) {
					if !same(got, want[i]) {
						t.Fatalf("%s: float %d is %v, want %v", set.Name, i, got, want[i])
					}
				}
			}
		}))
	}
}

func TestCompoundIsASumOfLog1p(t *testing.T) {
	const n = 63
	for _, set := range Available() {
		for _, scale := range []float64{1e-300, 1e-17, 1e-8, 1, 1000} {
			rows, got, want := typicalRows(Compound, n), fill(5), 0.0
			for i := range rows {
				rows[i][0] *= scale
				want += math.Log1p(rows[i][0])
			}
			set.Funcs[Compound](&Call{Dst: Same(&got), A: Tile(rows)}, 0, n)
			if !near(math.Log1p(got[0]), want, n) {
				t.Errorf("%s at scale %v: %v, want %v", set.Name, scale, math.Log1p(got[0]), want)
			}
		}
	}
}

func TestNoAllocation(t *testing.T) {
	for op := range Op(NumOps) {
		c := benchCall(op, 128)
		for _, set := range Available() {
			if testing.AllocsPerRun(10, func() { set.Funcs[op](c, 3, 5) }) > 0 {
				t.Errorf("%s %v allocates", set.Name, op)
			}
		}
	}
}

func TestNewRows(t *testing.T) {
	for n := range 100 {
		rows := NewRows(n)
		if len(rows) != n || n > 0 && uintptr(unsafe.Pointer(&rows[0]))%64 != 0 {
			t.Errorf("NewRows(%d) gave %d rows at %p", n, len(rows), rows)
		}
	}
}

func TestNamed(t *testing.T) {
	for _, want := range Available() {
		if got, err := Named(want.Name); got != want {
			t.Errorf("Named(%q) gave another set: %v", want.Name, err)
		}
	}
	if _, err := Named("neon"); err == nil || !strings.Contains(err.Error(), "portable") {
		t.Errorf("an unknown name should list the known ones, got %v", err)
	}
}

func TestOpNames(t *testing.T) {
	for op, want := range map[Op]string{Copy: "Copy", Select: "Select", Uniform: "Uniform", PickAdd: "PickAdd", NumOps: "Op(36)"} {
		if op.String() != want {
			t.Errorf("op %d is called %v, want %s", op, op, want)
		}
	}
}
