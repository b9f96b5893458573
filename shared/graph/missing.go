package graph

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/shared/syntax"
)

// undefined reports a name that nothing defines, once, at its earliest use.
func (c *compiler) undefined(ref *syntax.Ref) error {
	if e := c.missing[ref.Name]; e != nil {
		if cmp.Or(ref.Pos.Line-e.Pos.Line, ref.Pos.Col-e.Pos.Col) < 0 {
			e.Pos = ref.Pos
		}
		return errReported
	}
	e := source.Errorf(ref.Pos, "%s is not in the data, and no statement defines it", ref.Name)
	c.faults, c.missing[ref.Name] = append(c.faults, e), e
	const mostSuggestions = 100 // each one looks at every name
	if len(c.missing) > mostSuggestions {
		_ = e.Hintf("give it in the data, or give it a distribution")
	} else if loop := c.loopOver(ref); loop != nil {
		_ = e.Hintf("%s counts the loop at %v, and this is outside it; check the braces", ref.Name, loop.Pos)
	} else if near := source.Nearest(ref.Name, slices.Collect(maps.Keys(c.byName))); near != "" {
		_ = e.Hintf("did you mean %s? Otherwise give %s in the data, or give it a distribution", near, ref.Name)
	} else {
		_ = e.Hintf("give it with --data FILE or --set %s=VALUE, or give it a distribution", ref.Name)
	}
	return errReported
}

// loopOver returns a loop whose counter ref may be meant for, or nil.
func (c *compiler) loopOver(ref *syntax.Ref) *syntax.For {
	for _, s := range c.statements {
		for k, loop := range s.loops {
			if isCounter(ref, s.loops[k:k+1]) {
				return loop
			}
		}
	}
	return nil
}

// reportMissing finds the undefined names in a statement that another fault has
// kept from being linked.
func (c *compiler) reportMissing(s *statement) {
	look := func(e syntax.Expr, loops []*syntax.For) {
		syntax.Walk(e, func(e syntax.Expr) bool {
			if ref, ok := e.(*syntax.Ref); ok && c.byName[ref.Name] == nil && !isCounter(ref, loops) {
				_ = c.undefined(ref)
			}
			return true
		})
	}
	if s.domain != nil && s.domain.n == 0 {
		return
	}
	for k, loop := range s.loops {
		look(loop.Over, s.loops[:k])
	}
	for _, e := range expressionsOf(s.Stmt) {
		look(e, s.loops)
	}
}
