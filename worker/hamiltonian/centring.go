package hamiltonian

import (
	"github.com/mixwell/mixwell/shared/lanes"
	"github.com/mixwell/mixwell/shared/tape"
	"github.com/mixwell/mixwell/worker/kernel"
)

// centring learns how far to non-centre each group of effects (the partial form
// is that of Papaspiliopoulos, Roberts and Sköld 2007). An effect's standardised
// residual has variance 1 if the data say nothing about it, which is when
// non-centring removes a funnel, and near 0 if they pin it, which is when
// non-centring would make one.
type centring struct {
	groups        []*Group
	sums, squares []*tape.Array
	seen          *tape.Array
	watch         *tape.Program
}

func newCentring(c coordinates) centring {
	l, scope := centring{seen: c.Module.Saved(1)}, c.Scope()
	writes := []tape.Write{l.seen.Set(l.seen.Value().Plus(1))}
	for _, g := range c.groups {
		if g.pull == nil {
			continue
		}
		sum, squares, args := c.Module.Saved(g.Size()), c.Module.Saved(g.Size()), scope.Law(g.Nodes).Args
		z := c.scaleOf(g).Free(scope.Elements(g.Elements)).Sub(args[0].V).Mul(args[1].V.Sqrt())
		writes = append(writes, sum.Set(sum.Value().Add(z)), squares.Set(z.MulAdd(z, squares.Value())))
		l.groups, l.sums, l.squares = append(l.groups, g), append(l.sums, sum), append(l.squares, squares)
	}
	l.watch = c.Module.Compile(writes...)
	return l
}

func (l centring) decide(r *kernel.Runner) {
	n := r.Rows(l.seen)[0][0] * lanes.Width
	for k, g := range l.groups {
		variance := 0.0
		for i, sum := range r.Rows(l.sums[k]) {
			mean := sum.Sum() / n
			variance += min(r.Rows(l.squares[k])[i].Sum()/n-float64(mean*mean), 1.5) / float64(g.Size())
		}
		pull := 0.0
		if variance > 0.2 { // and not NaN, as it is if nothing was watched
			pull = min((variance-0.2)/0.45, 1)
		}
		r.Fill(g.pull, pull)
	}
}
