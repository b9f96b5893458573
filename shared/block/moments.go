package block

import (
	"encoding/binary"
	"math"

	"github.com/mixwell/mixwell/shared/lanes"
)

// Moments are what is kept of a column in place of its draws: each chain's mean,
// and its sum of squared deviations from that mean.
type Moments struct{ Mean, Squares lanes.Row }

// MomentsSize is the length of one column's encoded Moments.
const MomentsSize = 2 * 8 * Lanes

// Add takes in the chains' n-th values, by Welford's recurrence.
func (m *Moments) Add(x *lanes.Row, n int64) {
	share := 1 / float64(n)
	for lane, v := range x {
		gap := v - m.Mean[lane]
		m.Mean[lane] += gap * share
		m.Squares[lane] += gap * (v - m.Mean[lane])
	}
}

// Append appends the means and then the squares to b.
func (m *Moments) Append(b []byte) []byte {
	for _, row := range [...]*lanes.Row{&m.Mean, &m.Squares} {
		for _, v := range row {
			b = binary.LittleEndian.AppendUint64(b, math.Float64bits(v))
		}
	}
	return b
}

// MomentsAt returns the i-th of the Moments that were appended to b.
func MomentsAt(b []byte, i int) (m Moments) {
	Decode(m.Mean[:], b[i*MomentsSize:], 1)
	Decode(m.Squares[:], b[i*MomentsSize+8*Lanes:], 1)
	return m
}
