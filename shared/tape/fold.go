package tape

import "github.com/mixwell/mixwell/shared/lanes"

// foldOp runs op on constants, eight to a row. Using the primitives themselves
// keeps constants the same on every processor.
func foldOp(op lanes.Op, args []*Value) *Value {
	n := commonLen(args)
	rows := min((n+lanes.Width-1)/lanes.Width, tileRows)
	buffer := make([]lanes.Row, rows*len(args))
	var operands [3]lanes.Operand
	for k := range args {
		operands[k] = lanes.Tile(buffer[k*rows:])
	}
	call := lanes.Call{Dst: operands[0], A: operands[0], B: operands[1], C: operands[2]}
	out := make([]float64, n)
	for from := 0; from < n; from += rows * lanes.Width {
		chunk := out[from:min(from+rows*lanes.Width, n)]
		for k, a := range args {
			for i := range chunk {
				buffer[k*rows+i/lanes.Width][i%lanes.Width] = a.At(from + i)
			}
		}
		lanes.Best().Funcs[op](&call, 0, rows)
		for i := range chunk {
			chunk[i] = buffer[i/lanes.Width][i%lanes.Width]
		}
	}
	return Floats(out)
}

func foldFunction(f *Function, args []*Value) *Value {
	out := make([]float64, commonLen(args))
	x := make([]float64, len(args))
	for i := range out {
		for k, a := range args {
			x[k] = a.At(i)
		}
		out[i] = f.Of(x)
	}
	return Floats(out)
}

// folded returns v, computed now if its arguments are all constant.
func folded(v *Value) *Value {
	if !allConstant(v.args) {
		return v
	}
	var m Module
	result := m.Scratch(v.n)
	program := m.Compile(result.Set(v))
	m.Seal()
	machine := m.NewMachine(lanes.Best())
	machine.Run(program)
	out := make([]float64, v.n)
	for i, row := range machine.Rows(result) {
		out[i] = row[0]
	}
	return Floats(out)
}
