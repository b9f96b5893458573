package data

import (
	"math"
	"strings"

	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/shared/syntax"
)

// ParseScalar reads the NAME=VALUE of a --set option. The error is a source.Errors.
func ParseScalar(arg string) (*Array, error) {
	pos := source.Pos{File: "--set"}
	name, text, found := strings.Cut(arg, "=")
	name, text = strings.TrimSpace(name), strings.TrimSpace(text)
	if !found || !syntax.IsName(name) {
		return nil, source.Errors{source.Errorf(pos, "%s is not NAME=VALUE", quote(arg)).Hintf("write, for example, --set N=90")}
	}
	v, ok := plainNumber(typeset.Replace(text))
	if !ok {
		v, ok = logical(text)
	}
	if text == "NA" {
		v, ok = math.NaN(), true
	}
	if !ok {
		return nil, source.Errors{source.Errorf(pos, "%s is set to %s, which is not a number", name, quote(text)).
			Hintf("write one number, like 1500, 0.5 or 1e-3; arrays go in a data file")}
	}
	return &Array{Name: name, Values: []float64{v}, Pos: pos}, nil
}
