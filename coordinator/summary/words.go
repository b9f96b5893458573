package summary

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

func either[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

// listOf joins a few names as prose, and counts the rest.
func listOf(names []string) string {
	const most = 5
	switch last := len(names) - 1; {
	case last == 0:
		return names[0]
	case last < most:
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

// chainList names some of all the chains, counting from 1.
func chainList(chains []int, all int) string {
	if len(chains) == all {
		return "any chain"
	}
	numbers := make([]string, len(chains))
	for i, c := range chains {
		numbers[i] = strconv.Itoa(c + 1)
	}
	return either(len(chains) == 1, "chain ", "chains ") + listOf(numbers)
}

// rough writes x to about two significant digits.
func rough(x float64) string {
	if x >= 0.995 && x < 1e6 {
		return strconv.FormatFloat(x, 'f', either(x < 10, 1, 0), 64)
	}
	return strconv.FormatFloat(x, 'g', 2, 64)
}

// rhatText shows enough digits that a failing R-hat does not read as its limit.
func rhatText(rhat float64) string {
	switch {
	case math.IsInf(rhat, 1):
		return "infinite"
	case rhat >= 10:
		return rough(rhat)
	}
	return strconv.FormatFloat(rhat, 'f', either(rhat < 1.011, 4, either(rhat < 1.1, 3, 2)), 64)
}
