package coordinator

import (
	"cmp"
	"math"
	"math/bits"
	"math/rand/v2"

	"google.golang.org/protobuf/proto"

	"github.com/mixwell/mixwell/coordinator/marks"
	mixwellv1 "github.com/mixwell/mixwell/proto/mixwell/v1"
	"github.com/mixwell/mixwell/shared/block"
	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/source"
)

// The limits on a run's options. See also marks.MaxDraws.
const (
	MaxChains = 8192
	MaxThin   = 1e6
	MaxBurnin = 1e12
	MaxESS    = 1e9
)

const (
	maxRuns = 256 // going at once
	// The coordinator holds a few numbers for each column of each chain, and each
	// pack's last checkpoint.
	maxSeries = 1 << 26
	maxState  = 8 << 30

	// leastGroups is enough for the variance between groups to be well estimated.
	leastGroups = 16

	// essForDraws makes the Monte Carlo error 5 % of the sd.
	essForDraws = 400
)

// complete checks the options and returns them with a seed and the defaults.
func complete(given *mixwellv1.RunOptions) (*mixwellv1.RunOptions, error) {
	o := &mixwellv1.RunOptions{}
	proto.Merge(o, given)
	var faults source.Errors
	for _, limit := range []struct {
		option      string
		value, most float64
	}{
		{"--chains", float64(o.Chains), MaxChains}, {"--thin", float64(o.Thin), MaxThin},
		{"--burnin", float64(o.GetBurnin()), MaxBurnin}, {"--draws", float64(o.Draws), marks.MaxDraws},
		{"--until-ess", o.UntilEss, MaxESS},
	} {
		if within := 0 <= limit.value && limit.value <= limit.most; !within {
			faults = append(faults, source.Errorf(source.Pos{File: limit.option}, "%.0f is out of range: the limit is %.0f", limit.value, limit.most))
		}
	}
	if o.Draws != 0 && o.UntilEss != 0 {
		faults = append(faults, source.Errorf(source.Pos{File: "--draws"}, "it cannot be given with --until-ess").
			Hintf("use --draws for a fixed length, or --until-ess to stop at convergence"))
	}
	if mcse := (source.Pos{File: "--until-mcse"}); o.UntilMcse != 0 {
		switch valid := 0 < o.UntilMcse && o.UntilMcse <= math.MaxFloat64; {
		case !valid:
			faults = append(faults, source.Errorf(mcse, "the error must be a number above zero"))
		case o.Draws != 0:
			faults = append(faults, source.Errorf(mcse, "it cannot be given with --draws"))
		case len(o.Expressions) == 0:
			faults = append(faults, source.Errorf(mcse, "it applies to the run's expressions, and there are none").Hintf("start the run with --expr"))
		}
	}
	if o.MaxTime != nil && o.MaxTime.AsDuration() <= 0 {
		faults = append(faults, source.Errorf(source.Pos{File: "--max-time"}, "the time must be above zero"))
	}
	if o.Seed == nil {
		o.Seed = new(rand.Uint64N(1e9)) // short enough to type, and exact in any JSON reader
	}
	if o.Draws != 0 || o.UntilMcse != 0 && o.UntilEss == 0 {
		o.UntilEss = essForDraws
	}
	o.Chains, o.Thin, o.UntilEss = cmp.Or(o.Chains, marks.DefaultChains), cmp.Or(o.Thin, 1), cmp.Or(o.UntilEss, marks.DefaultESS)
	return o, faults.Err()
}

// groupsOf returns how many starts the chains share. The groups are of one size,
// and every set of initial values gets one.
func groupsOf(chains int32, inits int) int32 {
	for groups := int32(max(leastGroups, min(inits, MaxChains))); groups < chains; groups++ {
		if chains%groups == 0 {
			return groups
		}
	}
	return chains
}

// chainsOf returns the chains of a pack. A chain's seed depends on the run's seed
// and its own number alone, and its start on those of its group's first chain.
func chainsOf(o *mixwellv1.RunOptions, pack int) []*mixwellv1.Chain {
	const golden = 0x9e3779b97f4a7c15 // the increment of SplitMix64
	base := lanes.Mix(o.GetSeed() + golden)
	seed := func(chain uint64) uint64 { return lanes.Mix(base + (chain+1)*golden) }
	chains := make([]*mixwellv1.Chain, block.Lanes)
	for lane := range chains {
		i := uint64(pack*block.Lanes + lane)
		group := i
		if 0 < o.Groups && o.Groups < o.Chains {
			group %= uint64(o.Groups)
		}
		chains[lane] = &mixwellv1.Chain{
			Index: int32(i), Seed: seed(i), Group: int32(group), GroupSeed: seed(group),
			// The van der Corput sequence, rotated: its first 2^k points are evenly spaced.
			Dispersion: float64((bits.Reverse64(group)+base)>>11) / (1 << 53),
		}
	}
	return chains
}
