package graph

import (
	"slices"

	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/shared/syntax"
)

// countNodes refuses a model whose plain loops alone make too many nodes, before
// any of them is unrolled.
func (c *compiler) countNodes() error {
	total := 0.0
	for _, s := range c.statements {
		count, exact, err := c.countWithin(s.loops, 0, 1)
		if err != nil {
			return err
		}
		if !exact {
			continue
		}
		if total += count; total > MostNodes && len(s.loops) > 0 {
			return tooManyNodes(s.loops[len(s.loops)-1], total)
		}
	}
	return nil
}

// countWithin multiplies the count of instances that the first k loops make by the
// rounds of the others, as far as those depend on no counter.
func (c *compiler) countWithin(loops []*syntax.For, k int, count float64) (total float64, exact bool, err error) {
	for ; count <= MostNodes; k++ {
		if k == len(loops) || count == 0 {
			return count, true, nil
		}
		r, ok := c.reading(loops[k].Over).(*syntax.Range)
		if !ok || mentionsCounter(r, loops[:k]) {
			return count, false, nil
		}
		from, to, err := c.ends(r, once(), loopRange)
		if err != nil {
			return count, false, nil // unrolling will report it
		}
		count *= max(to.At(0)-from.At(0)+1, 0)
	}
	return count, false, tooManyNodes(loops[k-1], count)
}

// wait counts one more piece of work that waits on another, and done takes it off.
// The limit keeps the stack from overflowing.
func (c *compiler) wait(pos source.Pos) error {
	const most = 10_000
	if c.waiting++; c.waiting > most {
		return source.Errorf(pos, "this ends a chain of over %d statements, each of which needs a later one", most).
			Hintf("write them in the order in which they are computed")
	}
	return nil
}

func (c *compiler) done() { c.waiting-- }

func isCounter(ref *syntax.Ref, loops []*syntax.For) bool {
	return ref.Subscripts == nil && slices.ContainsFunc(loops, func(l *syntax.For) bool { return l.Counter == ref.Name })
}

func mentionsCounter(e syntax.Expr, loops []*syntax.For) (found bool) {
	syntax.Walk(e, func(e syntax.Expr) bool {
		ref, ok := e.(*syntax.Ref)
		found = found || ok && isCounter(ref, loops)
		return !found
	})
	return found
}

func tooManyNodes(loop *syntax.For, total float64) error {
	return source.Errorf(loop.Pos, "the loop over %s brings the model to %.4g nodes or more, and the limit is %d", loop.Counter, total, MostNodes).
		Hintf("check the bounds in %s and in the loops around it", loop.Over)
}

func checkSize(e syntax.Expr, instances, size int) error {
	if total := float64(instances) * float64(size); total > MostElements {
		return tooLarge(e, total)
	}
	return nil
}

func tooLarge(e syntax.Expr, total float64) error {
	return source.Errorf(e.Position(), "%s has %.4g elements over its loops, and the limit is %d", e, total, MostElements).
		Hintf("check its ranges; a running sum is smaller as a recurrence, s[i] <- s[i - 1] + x[i]")
}

func checkWork(e syntax.Expr, instances int, work float64) error {
	if total := float64(instances) * work; total > MostWork {
		return source.Errorf(e.Position(), "%s takes %.4g multiplications over its loops, and the limit is %d", e, total, int64(MostWork)).
			Hintf("check the sizes of the matrices")
	}
	return nil
}
