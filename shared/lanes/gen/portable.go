package main

import (
	"fmt"
	"maps"
	"math"
	"strconv"
	"strings"
)

// A goFile is Go source being written.
type goFile struct {
	strings.Builder
	names int
}

func (f *goFile) line(format string, args ...any) { fmt.Fprintf(f, format+"\n", args...) }

// A goScope knows which values have a variable at some point of a function.
type goScope struct {
	*goFile
	inputs []string
	vars   map[*value]string
}

func (f *goFile) scope(inputs ...string) goScope {
	f.names = 0
	return goScope{f, inputs, map[*value]string{}}
}

// compute writes the statements that root needs, and returns it as kind k.
func (s goScope) compute(root *value, k kind) string {
	needs := func(v *value) []*value {
		if v.forks() {
			return v.args[:1]
		}
		return v.args
	}
	for _, v := range schedule(root, needs, func(v *value) bool { return s.vars[v] != "" }) {
		s.names++
		name := "v" + strconv.Itoa(s.names)
		s.define(name, v)
		s.vars[v] = name
	}
	return s.read(root, k)
}

func (s goScope) define(name string, v *value) {
	switch {
	case v.forks():
		s.line("var %s float64", name)
		for i, opening := range []string{"if " + s.read(v.args[0], boolean) + " {", "} else {"} {
			s.line("%s", opening)
			inner := goScope{s.goFile, s.inputs, maps.Clone(s.vars)}
			s.line("%s = %s", name, inner.compute(v.args[1+i], floating))
		}
		s.line("}")
	case v.op == opChoose:
		// On integers this compiles to a conditional move, which cannot be mispredicted.
		s.line("%s, %[1]st := uint64(%s), uint64(%s)", name, s.read(v.args[2], integer), s.read(v.args[1], integer))
		s.line("if %s {\n%s = %[2]st\n}", s.read(v.args[0], boolean), name)
	default:
		var args []any
		for _, arg := range v.args {
			args = append(args, s.read(arg, v.op.takes))
		}
		s.line("%s := %s", name, fmt.Sprintf(v.op.golang, args...))
	}
}

func (s goScope) read(v *value, k kind) string {
	text := s.vars[v]
	switch v.op {
	case opConstant:
		return goConstant(v.bits, k)
	case opInput:
		text = s.inputs[v.bits]
	}
	switch k {
	case v.op.gives:
		return text
	case integer:
		return "math.Float64bits(" + text + ")"
	}
	return "math.Float64frombits(" + text + ")"
}

func goConstant(bits uint64, k kind) string {
	x := math.Float64frombits(bits)
	switch {
	case k == integer:
		return fmt.Sprintf("%#x", bits)
	case math.IsInf(x, 0) || math.IsNaN(x):
		return fmt.Sprintf("math.Float64frombits(%#x)", bits)
	}
	return strconv.FormatFloat(x, 'g', -1, 64)
}

// short reports whether v is so little work that a loop over lanes would show.
func short(v *value) bool {
	return len(schedule(v, func(v *value) []*value { return v.args }, func(*value) bool { return false })) < 10
}

func (f *goFile) primitive(p primitive) {
	names := []string{"a", "b", "c"}[:p.arity]
	f.line("\nfunc %s(call *Call, from, n int) {", funcName(p.name, "Portable"))
	f.line("ds := call.Dst.from(from)")
	for _, name := range names {
		f.line("%ss := call.%s.from(from)", name, strings.ToUpper(name))
	}
	f.line("for i := range n {\nd := ds.row(i)")
	for _, name := range names {
		f.line("%s := %[1]ss.row(i)", name)
	}
	lane := func(index string) {
		var inputs []string
		for _, name := range names {
			inputs = append(inputs, name+"["+index+"]")
		}
		f.line("d[%s] = %s", index, f.scope(inputs...).compute(p.result, floating))
	}
	if short(p.result) {
		for l := range 8 {
			f.line("{")
			lane(strconv.Itoa(l))
			f.line("}")
		}
	} else {
		f.line("for l := range Width {")
		lane("l")
		f.line("}")
	}
	f.line("}\n}")

	if p.doc != "" {
		f.line("\n// Scalar%s is %s. It has the same bits as %[1]s, on every CPU.", p.name, p.doc)
		f.line("func Scalar%s(a float64) float64 {", p.name)
		f.line("return %s\n}", f.scope("a").compute(p.result, floating))
	}
}

func portableSource(all []primitive) string {
	var f goFile
	f.line("%s\nimport \"math\"", header)
	f.set("Portable", all)
	f.line("\n// Mix is the finaliser of SplitMix64: a bijection that scatters nearby numbers.")
	f.line("func Mix(z uint64) uint64 {")
	z := apply(opAddBits) // stands for the parameter
	s := f.scope()
	s.vars[z] = "z"
	f.line("return %s\n}", s.compute(mix(z), integer))
	for _, p := range all {
		f.primitive(p)
	}
	return f.String()
}
