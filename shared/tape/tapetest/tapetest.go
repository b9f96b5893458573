// Package tapetest runs expressions for the tests of the packages that build them.
package tapetest

import (
	"math"
	"testing"

	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/tape"
)

// Input makes a column of values for the expression under test.
type Input func(values ...float64) *tape.Value

// memory is a module with the contents of its inputs.
type memory struct {
	tape.Module
	arrays []*tape.Array
	values [][]float64
}

func (m *memory) input(values ...float64) *tape.Value {
	a := m.Scratch(len(values))
	m.arrays, m.values = append(m.arrays, a), append(m.values, values)
	return a.Value()
}

func (m *memory) machine(set *lanes.Set) *tape.Machine {
	machine := m.NewMachine(set)
	for k, a := range m.arrays {
		for i, x := range m.values[k] {
			machine.Rows(a)[i] = tape.Uniformly(x)
		}
	}
	return machine
}

// EveryWay returns the n elements of an expression, built once from constants and
// once from memory for each instruction set. It fails the test if lanes or
// instruction sets disagree.
func EveryWay(t testing.TB, n int, build func(Input) *tape.Value) map[string][]float64 {
	t.Helper()
	folded := build(func(values ...float64) *tape.Value { return tape.Floats(values) })
	if !folded.IsConstant() {
		t.Fatal("an expression of constants is not a constant")
	}
	ways := map[string][]float64{}
	for i := range n {
		ways["folded"] = append(ways["folded"], folded.At(i))
	}
	var m memory
	result := m.Scratch(n)
	program := m.Compile(result.Set(build(m.input)))
	m.Seal()
	for _, set := range lanes.Available() {
		machine := m.machine(set)
		machine.Run(program)
		for i, row := range machine.Rows(result) {
			if len(ways["at run time"]) == i {
				ways["at run time"] = append(ways["at run time"], row[0])
			}
			for lane, x := range row {
				if first := ways["at run time"][i]; !Near(x, first, 0) {
					t.Errorf("element %d is %v in lane %d of %s, and %v elsewhere", i, x, lane, set.Name, first)
				}
			}
		}
	}
	return ways
}

// Near reports whether got is within a share of want, or both are NaN.
func Near(got, want, share float64) bool {
	return got == want || math.IsNaN(got) && math.IsNaN(want) || !math.IsInf(want, 0) && math.Abs(got-want) <= share*math.Abs(want)
}

// Draws returns the n rows of a random expression for a fixed seed, each lane
// with a key of its own. Inputs are read from memory.
func Draws(n int, build func(tape.Random, Input) *tape.Value) []lanes.Row {
	var m memory
	key, result := m.Scratch(1), m.Scratch(n)
	program := m.Compile(result.Set(build(tape.NewRandom(key.Value()), m.input)))
	m.Seal()
	machine := m.machine(lanes.Best())
	for lane := range lanes.Width {
		machine.Rows(key)[0][lane] = math.Float64frombits(lanes.Mix(uint64(lane) + 1))
	}
	machine.Run(program)
	return machine.Rows(result)
}
