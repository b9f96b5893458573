package start

import (
	"math"
	"slices"
)

// freezeGiven puts the user's initial values in place, and holds them there.
func (s *search) freezeGiven() {
	sets := s.model.Inits
	if len(sets) == 0 {
		return
	}
	frozen := s.r.Rows(s.plan.Frozen)
	for lane, c := range s.chains {
		for slot, x := range sets[c.Index%len(sets)].Values {
			if frozen[slot][lane] = 0; !math.IsNaN(x) {
				s.state[slot][lane], frozen[slot][lane] = x, 1
			}
		}
	}
}

// scoutFromWild lets given values move while it scouts, since effects that are all
// held at zero would drag their variance to nothing. But discrete nodes must settle
// on the given values, or labels could swap.
func (s *search) scoutFromWild() (mode, error) {
	if len(s.model.Inits) > 0 && !s.hasDiscrete() {
		frozen := s.r.Rows(s.plan.Frozen)
		defer copy(frozen, slices.Clone(frozen))
		clear(frozen)
	}
	return s.scoutMode()
}

// startAtGiven leaves the chains that have a set of their own on it, and scatters
// the others round theirs by the posterior's own widths.
func (s *search) startAtGiven(modes []mode) error {
	s.choose(modes)
	s.throwOut(s.throw.fromMode, laneSet{})
	s.freezeGiven()
	s.meetSums()
	misfits, _ := s.valid()
	for lane := range misfits {
		misfits[lane] = !misfits[lane]
	}
	take(s.state, s.found.Wild, misfits)

	frozen := s.r.Rows(s.plan.Frozen)
	copy(s.r.Rows(s.throw.movable), frozen)
	clear(frozen)
	// A value on its very bound would be at infinity on the free scale.
	given := slices.Clone(s.state)
	take(given, s.state, s.retry(laneSet{}, anyDensity, 1, func(int) { s.r.Run(s.throw.offBounds) }))
	copy(s.state, given)
	s.r.Run(s.wild.widths)
	if _, err := s.scoutMode(); err != nil {
		return err
	}
	copy(s.state, given)
	var exact laneSet
	for lane, c := range s.chains {
		exact[lane] = c.Index < len(s.model.Inits)
	}
	s.throwOut(s.throw.fromGiven, exact)
	return nil
}
