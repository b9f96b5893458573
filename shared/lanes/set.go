package lanes

import "fmt"

// A Set is every primitive, written for one instruction set.
type Set struct {
	Name  string
	Funcs [NumOps]Func
}

// Available returns the sets that this CPU can run, fastest first.
func Available() []*Set { return append(accelerated(), &portable) }

// Best returns the fastest set that this CPU can run.
func Best() *Set { return Available()[0] }

// Named returns the set called "avx512", "avx2" or "portable".
func Named(name string) (*Set, error) {
	for _, set := range Available() {
		if set.Name == name {
			return set, nil
		}
	}
	if name == "avx512" || name == "avx2" {
		return nil, fmt.Errorf("this CPU lacks the instruction set %s; its best is %s", name, Best().Name)
	}
	return nil, fmt.Errorf("unknown instruction set %q; use avx512, avx2 or portable", name)
}
