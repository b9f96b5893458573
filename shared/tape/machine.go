package tape

import "github.com/mixwell/mixwell/shared/lanes"

// Machine is the memory of one pack, with a module's programs bound to it. It
// is for one goroutine at a time.
type Machine struct {
	// Work adds up that of the programs run.
	Work int64
	// Cores, if it is set, may lend a hand. The caller occupies its own.
	Cores *Cores

	module   *Module
	set      *lanes.Set
	rows     []lanes.Row
	programs [][]boundStage
	private  map[address][]lanes.Row // in the copy that a strand binds with
}

type boundStage struct {
	n      int
	calls  []boundCall
	shared *sharedStage
}

type boundCall struct {
	run  lanes.Func
	call lanes.Call
}

// NewMachine returns a machine for a sealed module, with its arrays at zero.
func (m *Module) NewMachine(set *lanes.Set) *Machine {
	machine := &Machine{module: m, set: set, rows: lanes.NewRows(int(m.Rows())), programs: make([][]boundStage, len(m.programs))}
	for _, c := range m.constants {
		for i, x := range c.values {
			machine.rows[int(c.at)+i] = Uniformly(x)
		}
	}
	return machine
}

// Clear sets the saved arrays back to zero.
func (m *Machine) Clear() {
	for _, a := range m.module.saved {
		clear(m.Rows(a))
	}
}

// Uniformly returns the row with x in every lane.
func Uniformly(x float64) lanes.Row { return lanes.Row{x, x, x, x, x, x, x, x} }

// Rows returns an array's memory.
func (m *Machine) Rows(a *Array) []lanes.Row { return m.rows[a.at:][:a.n:a.n] }

// Fill sets every lane of every row of a to x.
func (m *Machine) Fill(a *Array, x float64) {
	rows := m.Rows(a)
	for i := range rows {
		rows[i] = Uniformly(x)
	}
}

// Run runs p. Only the first run of a program allocates.
func (m *Machine) Run(p *Program) {
	if m.programs[p.id] == nil {
		m.programs[p.id] = m.bind(p.stages)
	}
	m.Work += int64(p.Work)
	run(m.programs[p.id])
}

func run(stages []boundStage) {
	for i := range stages {
		s, from := &stages[i], 0
		if s.shared != nil {
			from = s.shared.run()
		}
		for ; from < s.n; from += tileRows {
			runTile(s.calls, from, min(tileRows, s.n-from))
		}
	}
}

func runTile(calls []boundCall, from, n int) {
	for i := range calls {
		calls[i].run(&calls[i].call, from, n)
	}
}
