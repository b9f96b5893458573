package tape

// loop is a body that runs again and again on its own variables.
type loop struct {
	variables []*Value // the first is the result, and the last says which lanes are done
	next      []*Value
}

// mostRounds ends a loop that illegal arguments keep from finishing.
const mostRounds = 10_000

// Until is a masked loop over n elements. Its variables begin as start. Each
// round, body gives their next values and says where it is done; a lane of an
// element that is done keeps its variables from then on. Until returns the first
// variable when all are done. What no round changes is computed once, before the first.
func Until(n int, start []*Value, body func(variables []*Value) (next []*Value, done *Value)) *Value {
	l := &loop{}
	start = append(start[:len(start):len(start)], Num(0))
	for range start {
		l.variables = append(l.variables, &Value{kind: carried, n: n, span: anything})
	}
	last := len(start) - 1
	wasDone := l.variables[last]
	next, done := body(l.variables[:last])
	for k, v := range next {
		l.next = append(l.next, wasDone.Select(l.variables[k], v))
	}
	l.next = append(l.next, wasDone.Or(done))
	return folded(&Value{kind: repeated, n: n, loop: l, args: append(start, l.invariants()...), span: anything})
}

// invariants lists what the body reads that no round changes.
func (l *loop) invariants() []*Value {
	varies := map[*Value]bool{}
	for _, v := range l.variables {
		varies[v] = true
	}
	var outside []*Value
	listed := map[*Value]bool{}
	for _, v := range postorder(l.next, nil) {
		for _, a := range v.args {
			varies[v] = varies[v] || varies[a]
		}
		for _, a := range v.args {
			if varies[v] && !varies[a] && !listed[a] && !a.IsConstant() {
				outside, listed[a] = append(outside, a), true
			}
		}
	}
	return outside
}
