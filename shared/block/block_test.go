package block

import (
	"encoding/hex"
	"testing"

	"github.com/mixwell/mixwell/shared/lanes"
)

// The bytes are from Python: struct.pack and a bitwise CRC-32C.
const golden = "0500000000000000020000002c12b160000000000000f03f00000000000008400000000000000040000000000000104002e8e3cb000000000000f0bf00000000000008c000000000000000c000000000000010c029315ccb"

func example() []byte {
	rows := []lanes.Row{{1, 2, 99}, {-1, -2, 99}, {3, 4, 99}, {-3, -4, 99}}
	return Append(nil, Shape{Columns: 2, Chains: 2}, 5, rows)
}

func TestLayoutIsAsDocumented(t *testing.T) {
	if got := hex.EncodeToString(example()); got != golden {
		t.Errorf("got  %s\nwant %s", got, golden)
	}
}

func TestCheckNoticesEveryFlippedBitAndCut(t *testing.T) {
	b, shape := example(), Shape{Columns: 2, Chains: 2}
	if h, err := shape.Check(b); err != nil || h != (Header{First: 5, Draws: 2}) {
		t.Fatalf("Check = %v, %v", h, err)
	}
	for bit := range 8 * len(b) {
		b[bit/8] ^= 1 << (bit % 8)
		if _, err := shape.Check(b); err == nil {
			t.Errorf("bit %d flipped unnoticed", bit)
		}
		b[bit/8] ^= 1 << (bit % 8)
	}
	for n := range b {
		if _, err := shape.Check(b[:n]); err == nil {
			t.Errorf("cut to %d bytes unnoticed", n)
		}
	}
}

func BenchmarkAppend(b *testing.B) {
	shape := Shape{Columns: 3, Chains: Lanes}
	rows := make([]lanes.Row, shape.Columns*shape.Capacity())
	var out []byte
	b.SetBytes(int64(64 * len(rows)))
	for b.Loop() {
		out = Append(out[:0], shape, 0, rows)
	}
}
