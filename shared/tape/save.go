package tape

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/mixwell/mixwell/shared/lanes"
)

var errMisfit = errors.New("the saved state does not fit this model's kernels")

// Save returns the contents of the saved arrays. Much of what kernels learn is the
// same in every lane, or still zero, so each row is a count of 0, 1 or 8 and then
// that many doubles.
func (m *Machine) Save() []byte {
	var out []byte
	for _, a := range m.module.saved {
		for _, row := range m.Rows(a) {
			first, count := math.Float64bits(row[0]), 1
			if first == 0 {
				count = 0
			}
			for _, x := range row[1:] {
				if math.Float64bits(x) != first {
					count = lanes.Width
				}
			}
			out = appendDoubles(append(out, byte(count)), row[:count])
		}
	}
	return out
}

// Restore is the reverse of Save.
func (m *Machine) Restore(in []byte) error {
	for _, a := range m.module.saved {
		rows := m.Rows(a)
		for i := range rows {
			if len(in) == 0 || in[0] > lanes.Width || len(in) <= 8*int(in[0]) {
				return errMisfit
			}
			count := int(in[0])
			rows[i] = lanes.Row{}
			if in = readDoubles(rows[i][:count], in[1:]); count == 1 {
				rows[i] = Uniformly(rows[i][0])
			}
		}
	}
	if len(in) > 0 {
		return errMisfit
	}
	return nil
}

// Encode returns the rows of an array as little-endian doubles.
func (m *Machine) Encode(a *Array) []byte {
	out := make([]byte, 0, 8*lanes.Width*a.n)
	for _, row := range m.Rows(a) {
		out = appendDoubles(out, row[:])
	}
	return out
}

// Decode is the reverse of Encode.
func (m *Machine) Decode(in []byte, a *Array) error {
	if len(in) != 8*lanes.Width*a.n {
		return errMisfit
	}
	rows := m.Rows(a)
	for i := range rows {
		in = readDoubles(rows[i][:], in)
	}
	return nil
}

func appendDoubles(out []byte, values []float64) []byte {
	for _, x := range values {
		out = binary.LittleEndian.AppendUint64(out, math.Float64bits(x))
	}
	return out
}

func readDoubles(values []float64, in []byte) (rest []byte) {
	for k := range values {
		values[k] = math.Float64frombits(binary.LittleEndian.Uint64(in[8*k:]))
	}
	return in[8*len(values):]
}
