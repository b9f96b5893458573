package data

import (
	"math"
	"slices"
	"strings"

	"github.com/mixwell/mixwell/shared/source"
)

// structure reads a value with its attributes, which is how both R and WinBUGS write an array.
func (r *rReader) structure(at errorAt) (*rValue, *source.Error) {
	parts := map[string]*rValue{}
	var dotData, dotDim bool
	err := r.arguments(func(name string, offset int) (err *source.Error) {
		dotData, dotDim = dotData || name == ".Data", dotDim || name == ".Dim"
		part, ok := attributes[name]
		switch {
		case !ok && slices.Contains([]string{"dim", "dims", "data"}, strings.ToLower(strings.Trim(name, "."))):
			return r.errorf(offset, "structure() has no argument %s", name).Hintf("write structure(.Data = c(...), .Dim = c(...))")
		case !ok:
			r.skipValue()
			return nil
		case parts[part] != nil:
			return r.errorf(offset, "structure() in %s is given its %s twice", r.name, part).
				Hintf("write structure(.Data = c(...), .Dim = c(...))")
		}
		parts[part], err = r.operand()
		return err
	})
	v := parts["data"]
	switch {
	case err != nil:
		return nil, err
	case v == nil:
		return nil, at("structure() in %s has no values", r.name).Hintf("write structure(.Data = c(...), .Dim = c(...))")
	case v.isList:
		v.isFrame = parts["class"] != nil && slices.Contains(parts["class"].texts, "data.frame")
		if names := parts["names"]; names != nil {
			for i := range min(len(v.items), len(names.texts)) {
				v.items[i].name = names.texts[i]
			}
		}
		return v, nil
	}
	if levels := parts["levels"]; levels != nil {
		if err := r.factor(at, v, levels.texts); err != nil {
			return nil, err
		}
	}
	if parts["dimensions"] == nil {
		return v, nil
	}
	dims, err := r.sizes(at, parts["dimensions"])
	if err != nil {
		return nil, err
	}
	// WinBUGS reads only a bare list, with .Data and .Dim, and fills by row. R
	// and JAGS fill by column. A list that has marks of both could be meant either way.
	winBUGS := dotData && r.inList
	long := len(slices.DeleteFunc(slices.Clone(dims), func(n int) bool { return n <= 1 }))
	if winBUGS && (r.assigned || !dotDim) && long > 1 {
		return nil, at("cannot tell whether %s is filled by row, as in WinBUGS, or by column, as in R", r.name).
			Hintf("for WinBUGS's order, write list(...) with no name <- before it, and use .Dim; for R's, remove \".Data =\"")
	}
	return v, r.shape(at, v, dims, winBUGS)
}

// attributes maps the arguments of structure() that matter, in their old and new spellings.
var attributes = map[string]string{
	"": "data", ".Data": "data",
	"dim": "dimensions", ".Dim": "dimensions",
	"levels": "levels", ".Label": "levels",
	"names": "names", ".Names": "names",
	"class": "class",
}

func (r *rReader) factor(at errorAt, v *rValue, levels []string) *source.Error {
	for _, code := range v.values {
		if !math.IsNaN(code) && (code < 1 || code > float64(len(levels)) || code != math.Trunc(code)) {
			return at("the factor %s has the code %v, but %s", r.name, code, count(len(levels), "level"))
		}
	}
	for _, level := range levels {
		v.levels = append(v.levels, strings.Clone(level))
	}
	return nil
}
