package render

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/mixwell/mixwell/shared/special"
)

const absent = "-"

// magnitude is the power of ten of x's first digit.
func magnitude(x float64) int {
	text := strconv.FormatFloat(x, 'e', 6, 64)
	power, _ := strconv.Atoi(text[strings.IndexByte(text, 'e')+1:])
	return power
}

// toPlace writes x with its last digit at the given power of ten, or at the units.
func toPlace(x float64, place int) string {
	switch {
	case math.IsNaN(x):
		return absent
	case math.IsInf(x, 0):
		return strings.TrimPrefix(fmt.Sprint(x), "+")
	case x == 0 && place < -6:
		return "0"
	case place < -6 && math.Abs(x) < 1e-4, place > 0 && math.Abs(x) >= 1e7:
		return strconv.FormatFloat(x, 'e', min(max(magnitude(x)-place, 0), 16), 64)
	}
	text := strconv.FormatFloat(x, 'f', min(max(-place, 0), 17), 64)
	if strings.Trim(text, "-0.") == "" {
		return strings.TrimPrefix(text, "-")
	}
	return text
}

func significant(x float64, digits int) string {
	if x == 0 || !special.Finite(x) {
		return toPlace(x, 0)
	}
	return toPlace(x, magnitude(x)-digits+1)
}

// exact writes a figure that has no MC error, such as a constant.
func exact(x float64) string {
	if !special.Finite(x) {
		return toPlace(x, 0)
	}
	return strconv.FormatFloat(x, 'g', 7, 64)
}

// nearOne writes R-hat and its kin.
func nearOne(x float64) string {
	if x < 10 {
		return toPlace(x, -3)
	}
	return significant(x, 3)
}

// count rounds down, so that an ESS never seems to reach a target that it misses.
func count(x float64) string { return toPlace(math.Floor(x), 0) }

func percent(x float64, place int) string {
	if !special.Finite(x) {
		return absent
	}
	return toPlace(100*x, place) + "%"
}

func plural(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
