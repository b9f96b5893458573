package kernel

import "github.com/mixwell/mixwell/shared/tape"

// WithoutMeasure returns the line with its Jacobian dropped.
func (l Line) WithoutMeasure() Line {
	at := l.at
	l.at = func(u value) (value, value) {
		to, _ := at(u)
		return to, zero
	}
	return l
}

// Hastings returns the step with any proposal for single elements and any ratio, right or wrong.
func (b *Builder) Hastings(p Pass, propose func(x *tape.Value, r tape.Random) (to, logRatio *tape.Value)) Kernel {
	to, logRatio := propose(b.current(p).V, b.random(p))
	return b.newHastings(proposal{pass: p, to: to, logRatio: logRatio})
}
