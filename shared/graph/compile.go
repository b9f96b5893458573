package graph

import (
	"errors"
	"fmt"
	"maps"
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
	faulty     map[source.Pos]bool
	missing    map[string]*source.Error // by the name that nothing defines
	// tight reads a:b-1 as JAGS does. The two readings are compared through colons.
	tight  bool
	colons []colonReading
	// transformed lists the elements that have both a value and a distribution.
	transformed []clash
	shared      map[int32]bool          // the same, as a set
	sizing      []string                // the variables being declared
	waiting     int                     // the declarations and statements that wait for the present one
	unrolled    map[*syntax.For]*domain // by the innermost loop
	// narrow confines each random index to the values that it can take.
	narrow bool
	cyclic bool
}

// Compile unrolls a parsed model against its data. Its error is a
// [source.Errors] with every fault that it found.
func Compile(file *syntax.File, given data.Set) (*Graph, error) {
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
	c.finish()
	return c.Graph, nil
}

// finish lays out the data that the model does not read, since a later expression
// may, and must not change a graph that others are using. It lets go of the counters.
func (c *compiler) finish() {
	for _, name := range slices.Sorted(maps.Keys(c.byName)) {
		if v := c.byName[name]; !v.allocated {
			if v.progress = finished; v.data == nil || c.allocate(v, v.data.Dims, source.Pos{}) != nil {
				delete(c.byName, name)
			}
		}
	}
	for _, b := range c.Batches {
		b.domain.columns, b.statement.domain.columns = nil, nil
	}
	c.unrolled = nil
}

// compileBlock takes a random index to reach all of its dimension, which keeps
// batches whole. If that closes a cycle, as in x[t] ~ dnorm(x[t - lag], 1), it
// tries again with narrower reaches.
func compileBlock(file *syntax.File, inDataBlock bool, given data.Set, tight bool) *compiler {
	for narrow := false; ; narrow = true {
		c := newCompiler(file.Vars, given)
		c.tight, c.narrow = tight, narrow
		for _, fault := range checkNames(file) {
			_ = c.report(fault)
		}
		if inDataBlock {
			c.add(file.Data, nil, false)
		} else {
			c.add(file.Model, nil, false)
		}
		if c.build(); narrow || !c.cyclic || !slices.ContainsFunc(c.Batches, (*Batch).hasRandomIndex) {
			return c
		}
	}
}

func compileReading(file *syntax.File, given data.Set, tight bool) *compiler {
	var first *compiler
	if len(file.Data) > 0 {
		if first = compileBlock(file, true, given, tight); len(first.faults) == 0 {
			given = first.dataBlockResults(given)
		}
		if len(first.faults) > 0 {
			return first
		}
	}
	c := compileBlock(file, false, given, tight)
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

func newCompiler(vars []*syntax.Ref, given data.Set) *compiler {
	c := &compiler{Graph: &Graph{byName: map[string]*Variable{}}, shared: map[int32]bool{}, unrolled: map[*syntax.For]*domain{}}
	c.compiler = c
	c.forgetFaults()
	for _, a := range given {
		c.named(a.Name).data = a
	}
	for _, ref := range vars {
		c.named(ref.Name).declared = &declaration{ref}
	}
	return c
}

func (c *compiler) forgetFaults() {
	c.faults, c.faulty, c.missing = nil, map[source.Pos]bool{}, map[string]*source.Error{}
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

// build carries on past faults as far as it can, to find those that are independent.
func (c *compiler) build() {
	if c.report(c.countNodes()) != nil {
		return
	}
	for k := 0; k < len(c.statements); k++ { // linking may add statements
		_ = c.linkStatement(c.statements[k]) // faults are recorded where they are found
	}
	order := c.sortNodes(false, c.reportCycle)
	if c.cyclic {
		return
	}
	for id := range c.nodes {
		if n := &c.nodes[id]; n.statement != none && n.batch == none {
			n.status = varying // its statement has a fault
		}
	}
	c.rankStatements()
	_ = c.settle(order)
	if len(c.faults) == 0 {
		c.checkTransformed()
		c.readCensoring()
	}
	c.assignSlots()
	c.findChildren(order)
	if c.checkConstants(order) {
		c.checkLaws()
	}
}

// report records err, unless its place has a fault already. It returns
// errReported, or nil for nil.
func (c *compiler) report(err error) error {
	if err == nil {
		return nil
	}
	if fault, ok := errors.AsType[*source.Error](err); ok && !c.faulty[fault.Pos] {
		c.faults, c.faulty[fault.Pos] = append(c.faults, fault), true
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
