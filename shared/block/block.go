// Package block lays out a stretch of one pack's draws. A worker encodes a block
// and the coordinator checks it and appends it to a file as it is, so this is
// both the wire format and the disk format (docs/run-folder.md).
//
// A block is a header and then one chunk for each column. A chunk is the values
// [chain][draw] and their checksum. Everything is little-endian.
package block

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"

	"github.com/mixwell/mixwell/shared/lanes"
)

const (
	// Lanes is the number of chains in a full pack.
	Lanes = lanes.Width
	// HeaderSize is the length of a header: first draw, draws and checksum.
	HeaderSize = 8 + 4 + sumSize

	sumSize = 4
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Packs returns how many packs hold that many chains.
func Packs(chains int) int { return (chains + Lanes - 1) / Lanes }

// Live returns how many of a pack's lanes belong to a run of that many chains.
func Live(pack, chains int) int { return min(Lanes, chains-pack*Lanes) }

// Stored returns how many draws a chain has stored after that many iterations,
// when it stores iterations 1, 1+thin, 1+2*thin and so on.
func Stored(iterations, thin int64) int64 { return (iterations + thin - 1) / thin }

// Seal appends to b the CRC-32C of b[from:].
func Seal(b []byte, from int) []byte {
	return binary.LittleEndian.AppendUint32(b, crc32.Checksum(b[from:], castagnoli))
}

// Unseal returns b without its checksum, and whether that was right.
func Unseal(b []byte) ([]byte, bool) {
	n := len(b) - sumSize
	if n < 0 {
		return nil, false
	}
	return b[:n], binary.LittleEndian.Uint32(b[n:]) == crc32.Checksum(b[:n], castagnoli)
}

// Header says which draws a block holds. Draws are numbered from 0.
type Header struct {
	First int64
	Draws int
}

// End returns the number of the first draw after the block.
func (h Header) End() int64 { return h.First + int64(h.Draws) }

// ParseHeader reads the header at the start of b.
func ParseHeader(b []byte) (Header, error) {
	if len(b) < HeaderSize {
		return Header{}, errors.New("a block's header is cut short")
	}
	if _, ok := Unseal(b[:HeaderSize]); !ok {
		return Header{}, errors.New("a block's header fails its checksum")
	}
	first, draws := binary.LittleEndian.Uint64(b), binary.LittleEndian.Uint32(b[8:])
	if first > 1<<62 || draws == 0 || draws > 1<<24 {
		return Header{}, fmt.Errorf("a block claims %d draws from draw %d", draws, first)
	}
	return Header{First: int64(first), Draws: int(draws)}, nil
}

// Shape is what all the blocks of a pack have in common.
type Shape struct{ Columns, Chains int }

// ChunkSize returns the length of one column of a block of that many draws.
func (s Shape) ChunkSize(draws int) int { return 8*s.Chains*draws + sumSize }

// Size returns the length of a block of that many draws.
func (s Shape) Size(draws int) int { return HeaderSize + s.Columns*s.ChunkSize(draws) }

// Capacity returns how many draws to gather in a block. A block should fit in
// the processor's cache, but not at the price of chunks too small to be worth a
// read.
func (s Shape) Capacity() int {
	const cached, largest, leastDraws = 256 << 10, 8 << 20, 64
	row := 8 * Lanes * s.Columns
	return max(cached/row-1, min(leastDraws, largest/row), 1)
}

// Check returns the header of b if b is a whole and undamaged block.
func (s Shape) Check(b []byte) (Header, error) {
	h, err := ParseHeader(b)
	if err != nil {
		return h, err
	}
	if len(b) != s.Size(h.Draws) {
		return h, fmt.Errorf("a block of %d draws has %d bytes, not %d", h.Draws, len(b), s.Size(h.Draws))
	}
	for chunk := range slices.Chunk(b[HeaderSize:], s.ChunkSize(h.Draws)) {
		if _, ok := Unseal(chunk); !ok {
			return h, errors.New("a block's column fails its checksum")
		}
	}
	return h, nil
}

// Append appends to b the block whose draws, numbered from first, are
// rows[draw*s.Columns+column][chain].
func Append(b []byte, s Shape, first int64, rows []lanes.Row) []byte {
	draws, at := len(rows)/s.Columns, len(b)
	b = slices.Grow(b, s.Size(draws))
	b = binary.LittleEndian.AppendUint64(b, uint64(first))
	b = Seal(binary.LittleEndian.AppendUint32(b, uint32(draws)), at)
	for column := range s.Columns {
		at = len(b)
		for chain := range s.Chains {
			b = b[:len(b)+8*draws]
			gather(b[len(b)-8*draws:], rows[column:], s.Columns, chain)
		}
		b = Seal(b, at)
	}
	return b
}

// gather fills out from one lane of every stride-th row.
func gather(out []byte, rows []lanes.Row, stride, lane int) {
	for i, at := 0, 0; at+8 <= len(out); i, at = i+stride, at+8 {
		binary.LittleEndian.PutUint64(out[at:at+8:at+8], math.Float64bits(rows[i][lane&(Lanes-1)]))
	}
}

// Decode fills out from every stride-th of the values in b.
func Decode(out []float64, b []byte, stride int) {
	for i := range out {
		at := 8 * i * stride
		out[i] = math.Float64frombits(binary.LittleEndian.Uint64(b[at : at+8 : at+8]))
	}
}
