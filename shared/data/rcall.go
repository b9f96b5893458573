package data

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mixwell/mixwell/shared/source"
)

func (r *rReader) call() (*rValue, *source.Error) {
	function := r.advance()
	at := r.at(function.offset)
	switch function.text {
	case "c":
		return r.combine()
	case "list", "data.frame":
		return r.list(function.text == "data.frame")
	case "structure":
		return r.structure(at)
	case "matrix":
		return r.matrix(at)
	case "array":
		return r.arrayCall(at)
	case "rep":
		return r.rep(at)
	case "as.integer", "as.numeric", "as.double":
		return r.convert(at, function.text == "as.integer")
	case "numeric", "integer", "double", "logical", "character":
		args, err := r.match(at, "length")
		if err != nil {
			return nil, err
		}
		n, err := r.size(at, args[0], 0)
		if err != nil {
			return nil, err
		}
		return r.recycle(at, &rValue{values: []float64{0}}, float64(n), 1)
	}
	return nil, at("%s() cannot be used in a data file", function.text).
		Hintf("compute the values in R, and save them with dump() or dput()")
}

func (r *rReader) combine() (*rValue, *source.Error) {
	v := &rValue{}
	return v, r.arguments(func(_ string, offset int) *source.Error {
		if r.token.kind != rName || r.token.text != "NULL" && !r.peek().is("(") {
			return r.appendLiteral(v)
		}
		part, err := r.operand()
		if err != nil {
			return err
		}
		if part.isList {
			return r.errorf(offset, "c() cannot hold a list").Hintf("write list(list(...), list(...)) for one list a chain")
		}
		for i := range part.values {
			v.appendElement(part, i, offset)
		}
		return nil
	})
}

func (r *rReader) list(isFrame bool) (*rValue, *source.Error) {
	v := &rValue{isList: true, isFrame: isFrame}
	outer, inList := r.name, r.inList
	defer func() { r.name, r.inList = outer, inList }()
	return v, r.arguments(func(name string, offset int) *source.Error {
		if isFrame && (name == "stringsAsFactors" || name == "check.names" || name == "row.names") {
			r.skipValue()
			return nil
		}
		if r.members++; r.members > MaxArrays {
			return tooManyArrays(r.at(offset))
		}
		if r.inList = true; name != "" {
			r.name = name
		}
		member, err := r.value()
		v.items = append(v.items, rItem{name, offset, member})
		return err
	})
}

// match reads a call's arguments, by name and then by position. Those not given are nil.
func (r *rReader) match(at errorAt, names ...string) ([]*rValue, *source.Error) {
	args := make([]*rValue, len(names))
	var unnamed []*rValue
	err := r.arguments(func(name string, offset int) *source.Error {
		if name == "dimnames" {
			r.skipValue()
			return nil
		}
		v, err := r.operand()
		i := slices.Index(names, name)
		switch {
		case err != nil:
			return err
		case v.isList, name == "" && len(unnamed) == len(names), name != "" && (i < 0 || args[i] != nil):
			return r.errorf(offset, "cannot use this argument in %s", r.name).Hintf("the arguments here are %s", strings.Join(names, ", "))
		case name == "":
			unnamed = append(unnamed, v)
		default:
			args[i] = v
		}
		return nil
	})
	for i := range args {
		if args[i] == nil && len(unnamed) > 0 {
			args[i], unnamed = unnamed[0], unnamed[1:]
		}
	}
	if err == nil && (len(unnamed) > 0 || args[0] == nil && names[0] != "length") {
		err = at("this call in %s has the wrong arguments", r.name).Hintf("the arguments here are %s", strings.Join(names, ", "))
	}
	return args, err
}

// sizes reads v as whole numbers that are not negative.
func (r *rReader) sizes(at errorAt, v *rValue) ([]int, *source.Error) {
	sizes := make([]int, len(v.values))
	for i, x := range v.values {
		if x > MaxValues {
			return nil, tooManyValues(at)
		}
		if sizes[i] = int(x); x < 0 || x != math.Trunc(x) {
			return nil, at("a size in %s is %s, but must be a whole number and not negative", r.name, numberText(x))
		}
	}
	return sizes, nil
}

func (r *rReader) size(at errorAt, v *rValue, otherwise int) (int, *source.Error) {
	if v == nil {
		return otherwise, nil
	}
	if len(v.values) != 1 {
		return 0, at("a size in %s must be one number", r.name)
	}
	sizes, err := r.sizes(at, v)
	if err != nil {
		return 0, err
	}
	return sizes[0], nil
}

// recycle returns n values: those of v, each so many times, over and over.
func (r *rReader) recycle(at errorAt, v *rValue, n float64, each int) (*rValue, *source.Error) {
	if !r.spend(n) {
		return nil, tooManyValues(at)
	}
	out := &rValue{values: make([]float64, 0, int(n)), levels: v.levels}
	for i := range int(n) {
		out.appendElement(v, i/each%len(v.values), 0)
	}
	return out, nil
}

func (r *rReader) rep(at errorAt) (*rValue, *source.Error) {
	args, err := r.match(at, "x", "times", "length.out", "each")
	if err != nil {
		return nil, err
	}
	x := args[0]
	if args[2] != nil || args[1] != nil && len(args[1].values) != 1 {
		return nil, at("rep() in %s takes one number for times or each, and nothing else", r.name).
			Hintf("compute the values in R, and save them with dump() or dput()")
	}
	times, err := r.size(at, args[1], 1)
	if err != nil {
		return nil, err
	}
	each, err := r.size(at, args[3], 1)
	if err != nil {
		return nil, err
	}
	return r.recycle(at, x, float64(len(x.values))*float64(times)*float64(each), each)
}

func (r *rReader) convert(at errorAt, truncate bool) (*rValue, *source.Error) {
	args, err := r.match(at, "x")
	if err != nil {
		return nil, err
	}
	v := args[0]
	v.dims, v.levels = nil, nil
	if truncate {
		for i, x := range v.values {
			v.values[i] = math.Trunc(x)
		}
	}
	return v, nil
}

func (r *rReader) matrix(at errorAt) (*rValue, *source.Error) {
	args, err := r.match(at, "data", "nrow", "ncol", "byrow")
	if err != nil {
		return nil, err
	}
	n := len(args[0].values)
	rows, err := r.size(at, args[1], n)
	if err != nil {
		return nil, err
	}
	columns, err := r.size(at, args[2], (n+rows-1)/max(rows, 1))
	if err != nil {
		return nil, err
	}
	if args[1] == nil && columns > 0 {
		rows = (n + columns - 1) / columns
	}
	byRow, err := r.size(at, args[3], 0)
	if err != nil {
		return nil, err
	}
	return r.filled(at, args[0], []int{rows, max(columns, 0)}, byRow != 0)
}

func (r *rReader) arrayCall(at errorAt) (*rValue, *source.Error) {
	args, err := r.match(at, "data", "dim")
	if err != nil {
		return nil, err
	}
	if args[1] == nil {
		return args[0], nil
	}
	dims, err := r.sizes(at, args[1])
	if err != nil {
		return nil, err
	}
	return r.filled(at, args[0], dims, false)
}

// filled shapes v. A single value fills the whole array; R would recycle more, but that hides a slip.
func (r *rReader) filled(at errorAt, v *rValue, dims []int, rowMajor bool) (*rValue, *source.Error) {
	if len(v.values) == 1 {
		var err *source.Error
		if v, err = r.recycle(at, v, product(dims), 1); err != nil {
			return nil, err
		}
	}
	return v, r.shape(at, v, dims, rowMajor)
}

func product(dims []int) float64 {
	size := 1.0
	for _, n := range dims {
		size *= float64(n)
	}
	return size
}

func (r *rReader) shape(at errorAt, v *rValue, dims []int, rowMajor bool) *source.Error {
	switch {
	case len(dims) > MaxNesting:
		return tooDeep(at)
	case len(dims) == 0:
		return at("%s has an empty list of dimensions", r.name)
	case product(dims) != float64(len(v.values)):
		return at("%s has %s, but its dimensions, %s, need %.0f", r.name, count(len(v.values), "value"),
			strings.ReplaceAll(strings.Trim(fmt.Sprint(dims), "[]"), " ", " by "), product(dims)).
			Hintf("check the dimensions, and write NA for each missing value")
	}
	v.dims, v.rowMajor, v.isScalar = dims, rowMajor, false
	return nil
}
