package tape

import (
	"math"

	"github.com/mixwell/mixwell/shared/lanes"
)

// Random makes random columns by counter. A number is a hash of the key (which
// the caller derives from seed, chain and iteration), the place in the program
// that asks, the node that it is for, and the attempt. No number depends on
// tiling, or on how many attempts another lane or node has needed.
type Random struct {
	key   *Value
	sites *uint64
	ids   []int32
	round *Value // differs in each round of a rejection loop
}

// NewRandom returns a source for one element. The key's rows are read as bits.
func NewRandom(key *Value) Random { return Random{key: key, sites: new(uint64), ids: []int32{0}} }

// For returns a source with one element for each of ids.
func (r Random) For(ids []int32) Random {
	r.ids = ids
	return r
}

// Each returns a source with size elements for each of r's. It cannot be made
// inside a rejection loop.
func (r Random) Each(size int) Random {
	ids := make([]int32, 0, len(r.ids)*size)
	for _, id := range r.ids {
		for k := range size {
			ids = append(ids, id*int32(size)+int32(k))
		}
	}
	return r.For(ids)
}

// Len is the number of elements that r draws.
func (r Random) Len() int { return len(r.ids) }

// Uniform returns new draws from the open interval (0, 1).
func (r Random) Uniform() *Value {
	*r.sites++
	if r.round != nil {
		return apply(lanes.Uniform, r.round, Num(math.Float64frombits(lanes.Mix(*r.sites))))
	}
	salts := make([]float64, len(r.ids))
	for i, id := range r.ids {
		salts[i] = math.Float64frombits(lanes.Mix(*r.sites<<32 | uint64(uint32(id))))
	}
	return apply(lanes.Uniform, r.key, Floats(salts))
}

// Normal returns new standard normal draws.
func (r Random) Normal() *Value { return r.Uniform().NormalQuantile() }

// Until is the function [Until] for a body that draws anew in each round.
func (r Random) Until(start []*Value, body func(r Random, variables []*Value) (next []*Value, done *Value)) *Value {
	return Until(r.Len(), append(start[:len(start):len(start)], r.Uniform()), func(v []*Value) ([]*Value, *Value) {
		r.round = v[len(start)]
		next, done := body(r, v[:len(start)])
		return append(next, r.Uniform()), done
	})
}

// Accepted is rejection sampling: for each lane of each element, the first
// candidate that try accepts. Try should accept where its arguments are illegal.
func (r Random) Accepted(try func(Random) (candidate, ok *Value)) *Value {
	return r.Until([]*Value{Num(math.NaN())}, func(r Random, _ []*Value) ([]*Value, *Value) {
		candidate, ok := try(r)
		return []*Value{candidate}, ok
	})
}
