package data

import (
	"slices"
	"strings"

	"github.com/mixwell/mixwell/shared/source"
)

// readR reads assignments, lists and WinBUGS tables, in any mixture. Each list
// is a set. Anything else joins the set before it.
func readR(in *input) (contents, *source.Error) {
	r := &rReader{input: in, token: scanR(in.text, 0)}
	var c contents
	for r.token.kind != rEnd {
		var err *source.Error
		r.name = ""
		switch after := r.peek(); {
		case r.accept(";"), r.accept(","):
		case r.token.kind == rName && after.is("["):
			var set Set
			set, r.token.end, err = readRectangle(in, r.token.offset)
			c.add(set...)
			r.advance()
		case (r.token.kind == rName || r.token.kind == rString) && (after.is("<-") || after.is("=")):
			err = r.assignment(&c)
		case r.token.kind == rName && r.token.text == "END":
			r.advance()
		case r.seesList():
			r.assigned = false
			err = r.topValue(&c, r.token.offset)
		case !r.skipLabel():
			err = r.expected("name <- value or list(name = value, ...)")
		}
		if err != nil {
			return c, err
		}
	}
	return c, nil
}

func (r *rReader) seesList() bool {
	return r.token.kind == rName && slices.Contains([]string{"list", "structure", "data.frame"}, r.token.text) && r.peek().is("(")
}

// skipLabel passes over a title, such as "Data" or "Inits, chain 1:", if a list or a table follows it.
func (r *rReader) skipLabel() bool {
	start, before := r.token, r.before
	if start.kind == rName && (before == 0 || strings.Contains(r.text[before:start.offset], "\n")) {
		const longest = 200 // tokens
		for n := 0; n < longest && r.token.kind != rEnd && !r.token.is("<-") && !r.token.is("="); n++ {
			if r.token.kind == rString { // an apostrophe in a title opens no string
				r.token.end = r.token.offset + 1
			}
			if r.advance(); r.seesList() || r.token.kind == rName && rectangleColumn().MatchString(r.text[r.token.offset:]) {
				return true
			}
		}
	}
	r.token, r.before = start, before
	return false
}

func (r *rReader) assignment(c *contents) *source.Error {
	name := r.advance()
	r.advance()
	r.name, r.assigned = name.text, true
	return r.topValue(c, name.offset)
}

// topValue reads a whole variable. The members of a list or a data frame become variables themselves.
func (r *rReader) topValue(c *contents, offset int) *source.Error {
	v, err := r.value()
	if err != nil {
		return err
	}
	if r.members++; r.members > MaxArrays {
		return tooManyArrays(r.at(offset))
	}
	item := rItem{r.name, offset, v}
	if !v.isList || v.isFrame || r.assigned && !v.holdsLists() && !v.isNamed() {
		set, err := r.arrays([]rItem{item})
		c.add(set...)
		return err
	}
	lists := []rItem{item}
	if v.holdsLists() {
		lists, c.chains = v.items, r.at(offset)
	}
	for _, list := range lists {
		set, err := r.arrays(list.value.items)
		if err != nil {
			return err
		}
		c.sets = append(c.sets, set)
	}
	return nil
}

func (v *rValue) holdsLists() bool {
	return len(v.items) > 0 && !slices.ContainsFunc(v.items, func(item rItem) bool { return !item.value.isList || item.value.isFrame })
}

func (v *rValue) isNamed() bool {
	return !slices.ContainsFunc(v.items, func(item rItem) bool { return item.name == "" })
}

func (r *rReader) arrays(items []rItem) (Set, *source.Error) {
	set := Set{}
	for _, item := range items {
		switch {
		case item.value.isFrame:
			columns, err := r.arrays(item.value.items)
			if err != nil {
				return nil, err
			}
			set = append(set, columns...)
		case item.name == "":
			return nil, r.errorf(item.offset, "this value has no name").Hintf("write name = value; a vector is written c(1, 2), with decimal points")
		case !item.value.isNull:
			if err := r.countArray(r.at(item.offset)); err != nil {
				return nil, err
			}
			set = append(set, r.array(item))
		}
	}
	return set, nil
}

func (r *rReader) array(item rItem) *Array {
	v := item.value
	a := &Array{Name: strings.Clone(item.name), Pos: r.pos(item.offset), Dims: v.dims, Values: v.values}
	if v.dims == nil && !v.isScalar {
		a.Dims = []int{len(v.values)}
	}
	at := r.at(item.offset)
	switch {
	case v.isList:
		a.spoil(at("%s is a list, where numbers were expected", a.Name).Hintf("make it a vector or a matrix, with NA to fill short rows"))
	case v.texts != nil:
		programCells(r.input, a.Name, v.texts, v.offsets).fill(a)
	case v.levels != nil:
		a.Levels = v.levels
		a.NotNumeric = at("%s is a factor, not numbers", a.Name).Hintf(levelsHint, a.Name)
	}
	if len(a.Dims) > 1 && !v.rowMajor {
		a.Values = rowMajor(a.Values, a.Dims)
	}
	return a
}

// rowMajor reorders values whose first index runs fastest.
func rowMajor(values []float64, dims []int) []float64 {
	strides, at := make([]int, len(dims)), make([]int, len(dims))
	stride := 1
	for d, n := range dims {
		strides[d], stride = stride, stride*n
	}
	ordered := make([]float64, len(values))
	from := 0
	for i := range ordered {
		ordered[i] = values[from]
		for d := len(dims) - 1; d >= 0; d-- {
			if at[d], from = at[d]+1, from+strides[d]; at[d] < dims[d] {
				break
			}
			at[d], from = 0, from-dims[d]*strides[d]
		}
	}
	return ordered
}
