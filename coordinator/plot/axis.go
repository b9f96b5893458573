package plot

import (
	"math"
	"strconv"
	"strings"

	"github.com/mixwell/mixwell/shared/special"
)

// An Axis is a range of values and what to write along it.
type Axis struct {
	Low, High float64
	Label     string
	Whole     bool // ticks fall on whole numbers
	Bare      bool // no line and no ticks
}

// Padded returns the axis with a margin at both ends, as a share of its length.
func (a Axis) Padded(share float64) Axis {
	margin := a.High*share - a.Low*share
	a.Low, a.High = max(a.Low-margin, -math.MaxFloat64), min(a.High+margin, math.MaxFloat64)
	return a
}

// usable gives some length to an axis that has none, or next to none.
func (a Axis) usable() Axis {
	if !special.Finite(a.Low) || !special.Finite(a.High) || a.High < a.Low {
		a.Low, a.High = 0, 1
	}
	if size := max(math.Abs(a.Low), math.Abs(a.High)); a.High-a.Low <= max(size*1e-14, 1e-300) {
		margin := size / 10
		if a.Whole || size < 1e-290 {
			margin = max(margin, 1)
		}
		a.Low, a.High = max(a.Low-margin, -math.MaxFloat64), min(a.High+margin, math.MaxFloat64)
	}
	return a
}

// share is how far along the axis v lies. Halving keeps differences finite.
func (a Axis) share(v float64) float64 {
	return min(max((v/2-a.Low/2)/(a.High/2-a.Low/2), -1e6), 1e6)
}

type tick struct {
	value float64
	text  string
}

// ticks returns at most about so many, at multiples of 1, 2 or 5 times a power of ten.
func (a Axis) ticks(most int) []tick {
	if a.Bare {
		return nil
	}
	least := a.High/float64(most) - a.Low/float64(most)
	if a.Whole {
		least = max(least, 1)
	}
	power := int(math.Floor(math.Log10(least)))
	step := math.Pow10(power)
	switch ratio := least / step; {
	case ratio > 5:
		step, power = 10*step, power+1
	case ratio > 2:
		step *= 5
	case ratio > 1:
		step *= 2
	}
	size := max(math.Abs(a.Low), math.Abs(a.High))
	var ticks []tick
	for k, first := 0.0, math.Ceil(a.Low/step-1e-9); k <= float64(most) && first+k <= a.High/step+1e-9; k++ {
		v := (first + k) * step
		text := strconv.FormatFloat(v, 'f', max(-power, 0), 64)
		switch {
		case v == 0:
			text = "0"
		case size < 1e-3 || size >= 1e6 && power >= 4:
			digits := int(math.Floor(math.Log10(size))) - power
			text = strings.NewReplacer("e+0", "e", "e+", "e", "e-0", "e-").Replace(strconv.FormatFloat(v, 'e', max(digits, 0), 64))
		}
		ticks = append(ticks, tick{v, strings.ReplaceAll(text, "-", "−")})
	}
	return ticks
}

func widest(ticks []tick) (width float64) {
	for _, t := range ticks {
		width = max(width, TextWidth(t.text, SmallText))
	}
	return width
}
