package graph

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mixwell/mixwell/shared/data"
	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/shared/syntax"
)

// progress guards work that is done on demand, and so can meet itself.
type progress uint8

const (
	waiting progress = iota
	underway
	finished
	failed
)

// errReported stops work that depends on something already reported as wrong.
var errReported = errors.New("graph: an earlier error")

// statement is a relation with the loops around it.
type statement struct {
	syntax.Stmt
	id     int32
	loops  []*syntax.For
	left   *syntax.Ref // nil for a target
	domain *domain
	link   progress
	hidden bool
	// zeroSum, if not 0, is the length of the runs of its nodes that add up to zero.
	zeroSum int
	// Statements run in order of rank. Those that are part of a recurrence run level by level.
	rank      int32
	recurrent bool
}

// compiler builds a graph. Statements may come in any order, and loop bounds and
// indices may be computed by other statements, so each step is done when its
// result is first needed.
type compiler struct {
	*Graph
	statements []*statement
	faults     source.Errors
	// tight reads a:b-1 as JAGS does. The two readings are compared through colons.
	tight  bool
	colons []colonReading
	// transformed lists the elements that have both a value and a distribution.
	transformed []clash
	shared      map[int32]bool // the same, as a set
	sizing      []string       // the variables being declared
	inDataBlock bool
}

// Compile unrolls a parsed model against its data. Its error is a
// [source.Errors] with every fault that it found.
func Compile(file *syntax.File, given data.Set) (*Graph, error) {
	if err := checkNames(file).Err(); err != nil {
		return nil, err
	}
	loose := compileReading(file, given, false)
	if !hasAmbiguousColon(file) {
		return loose.result()
	}
	return chooseReading(loose, compileReading(file, given, true))
}

func (c *compiler) result() (*Graph, error) {
	if err := c.faults.Err(); err != nil {
		return nil, err
	}
	return c.Graph, nil
}

func compileReading(file *syntax.File, given data.Set, tight bool) *compiler {
	var first *compiler
	if len(file.Data) > 0 {
		first = newCompiler(file.Data, file.Vars, given, tight)
		first.inDataBlock = true
		if first.build(); len(first.faults) == 0 {
			given = first.dataBlockResults(given)
		}
		if len(first.faults) > 0 {
			return first
		}
	}
	c := newCompiler(file.Model, file.Vars, given, tight)
	c.build()
	if first != nil {
		c.colons = append(c.colons, first.colons...)
	}
	var unused []string
	for _, a := range given {
		if v := c.byName[a.Name]; !v.used && (first == nil || !first.byName[a.Name].used) {
			unused = append(unused, a.Name)
		} else if a.Levels != nil {
			c.Warnings = append(c.Warnings, describeLevels(a))
		}
	}
	if len(unused) > 0 {
		c.Warnings = append(c.Warnings, "the model does not use these data: "+listed(unused))
	}
	return c
}

func describeLevels(a *data.Array) string {
	levels := make([]string, len(a.Levels))
	for k, text := range a.Levels {
		levels[k] = fmt.Sprintf("%d = %q", k+1, text)
	}
	return fmt.Sprintf("%s is text, numbered as levels: %s", a.Name, listedUpTo(levels, 1000))
}

func newCompiler(body []syntax.Stmt, vars []*syntax.Ref, given data.Set, tight bool) *compiler {
	c := &compiler{Graph: &Graph{byName: map[string]*Variable{}}, tight: tight, shared: map[int32]bool{}}
	c.compiler = c
	for _, a := range given {
		c.named(a.Name).data = a
	}
	for _, ref := range vars {
		c.named(ref.Name).declared = &declaration{ref}
	}
	c.add(body, nil, false)
	return c
}

func (c *compiler) named(name string) *Variable {
	if c.byName[name] == nil {
		c.byName[name] = &Variable{Name: name}
	}
	return c.byName[name]
}

// add flattens body into statements.
func (c *compiler) add(body []syntax.Stmt, loops []*syntax.For, hidden bool) {
	for _, stmt := range body {
		s := &statement{Stmt: stmt, id: int32(len(c.statements)), loops: loops, recurrent: true, hidden: hidden}
		switch stmt := stmt.(type) {
		case *syntax.For:
			c.add(stmt.Body, append(slices.Clip(loops), stmt), hidden)
			continue
		case *syntax.Assign:
			s.left = stmt.Left
		case *syntax.Sample:
			s.left = stmt.Left
		}
		if s.left != nil {
			v := c.named(s.left.Name)
			v.statements, v.used = append(v.statements, s), true
		}
		c.statements = append(c.statements, s)
	}
}

func (c *compiler) build() {
	for k := 0; k < len(c.statements); k++ { // linking may add statements
		_ = c.linkStatement(c.statements[k]) // faults are recorded where they are found
	}
	if len(c.faults) > 0 {
		return
	}
	order := c.sortNodes()
	if len(c.faults) > 0 {
		return
	}
	c.rankStatements()
	_ = c.settle(order)
	c.checkTransformed()
	c.readCensoring()
	if len(c.faults) > 0 {
		return
	}
	c.assignSlots()
	c.findChildren(order)
	c.checkLaws()
}

// report records err, unless it has been recorded already, and returns errReported.
func (c *compiler) report(err error) error {
	if fault, ok := errors.AsType[*source.Error](err); ok {
		again := slices.ContainsFunc(c.faults, func(e *source.Error) bool { return e.Pos == fault.Pos })
		if !again {
			c.faults = append(c.faults, fault)
		}
	}
	return errReported
}

// assignSlots gives the free elements their rows, batch by batch, so that a
// batch's state is contiguous.
func (c *compiler) assignSlots() {
	for _, b := range c.Batches {
		if b.Kind != Stochastic || b.Observed {
			continue
		}
		for _, element := range c.Elements(b.Nodes...) {
			if !c.known[element] {
				c.slot[element] = int32(len(c.Free))
				c.Free = append(c.Free, element)
			}
		}
	}
}
