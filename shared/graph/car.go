package graph

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"

	"github.com/mixwell/mixwell/shared/data"
	"github.com/mixwell/mixwell/shared/dist"
	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/shared/syntax"
	"github.com/mixwell/mixwell/shared/tape"
)

// The intrinsic conditional autoregression of WinBUGS is written out as flat
// nodes and a target term for each pair of neighbours, so that a move of one area
// costs only its own neighbours. An area with no neighbour is 0, and the others
// add up to 0.

const (
	carName      = "car.normal"
	hiddenPrefix = "." // no name of the user's can begin with it
)

var carParams = []string{"neighbours", "weights", "numbers of neighbours", "precision"}

// areaMap is the arguments of car.normal, checked. Areas count from 1.
type areaMap struct {
	joined, alone     []float64
	from, to, weights []float64 // each pair once
	rank              int       // areas less islands
}

// expandCars replaces the car.normal statements that define v, and those of an
// unobserved drw1, which is the same on a line.
func (c *compiler) expandCars(v *Variable) error {
	for _, s := range slices.Clone(v.statements) {
		if stmt, ok := s.Stmt.(*syntax.Sample); ok && (stmt.Dist.Name == carName || stmt.Dist.Name == dist.RandomWalk.Name && v.data == nil) {
			if checkDistribution(stmt) != nil {
				return errReported // by checkNames
			}
			s.link = finished
			v.statements = slices.DeleteFunc(v.statements, func(other *statement) bool { return other == s })
			if err := c.expandCar(s, stmt); err != nil {
				v.statements = append(v.statements, s)
				return err
			}
		}
	}
	return nil
}

// mapArgument evaluates an argument that all the instances of s must share.
func (c *compiler) mapArgument(s *statement, e syntax.Expr, what string) ([]float64, error) {
	if mentionsCounter(e, s.loops) {
		return nil, source.Errorf(e.Position(), "%s must be the same in every round of a loop", what).Hintf("write a statement for each round")
	}
	t, err := c.constantTensor(e, once(), what)
	if err != nil {
		return nil, err
	}
	return t.Instance(0), nil
}

// areasOf reads the arguments of car.normal or drw1.
func (c *compiler) areasOf(s *statement, call *syntax.Call) (areas areaMap, tau syntax.Expr, err error) {
	if call.Name != carName {
		positions, err := c.mapArgument(s, call.Args[1], "the positions of drw1")
		if err != nil {
			return areas, nil, err
		}
		areas.rank = len(positions) - 1
		for k, x := range positions {
			if areas.rank == 0 || !(math.Abs(x-positions[0]-float64(k)) <= 1e-6) {
				return areas, nil, source.Errorf(call.Args[1].Position(), "the positions of drw1 must be two or more, in steps of 1").Hintf("write drw1(tau, 1:n)")
			}
			areas.joined = append(areas.joined, float64(k+1))
		}
		areas.from, areas.to, areas.weights = areas.joined[:areas.rank], areas.joined[1:], slices.Repeat([]float64{1}, areas.rank)
		return areas, call.Args[0], nil
	}
	var args [3][]float64
	for k := range args {
		if args[k], err = c.mapArgument(s, call.Args[k], "the "+carParams[k]+" of "+carName); err != nil {
			return areas, nil, err
		}
	}
	if areas, err = readAreaMap(args[0], args[1], args[2]); err != nil {
		return areas, nil, source.Errorf(call.Pos, "%s: %v", carName, err).Hintf("the order is %s(adj[], weights[], num[], tau)", carName)
	}
	return areas, call.Args[3], nil
}

func (c *compiler) expandCar(s *statement, stmt *syntax.Sample) error {
	areas, tau, err := c.areasOf(s, stmt.Dist)
	if err != nil {
		return err
	}
	if err := c.checkScalar(s, tau, "the precision of "+stmt.Dist.Name); err != nil {
		return err
	}
	area, err := c.areaElement(s, len(areas.joined)+len(areas.alone))
	if err != nil {
		return err
	}
	at := stmt.At
	number := func(x float64) syntax.Expr { return &syntax.Number{At: at, Value: x} }
	binary := func(op string, x, y syntax.Expr) syntax.Expr { return &syntax.Binary{At: at, Op: op, X: x, Y: y} }
	counter := hiddenPrefix + "k"
	loop := func(n int, body syntax.Stmt) syntax.Stmt {
		return &syntax.For{At: at, Counter: counter, Over: &syntax.Range{At: at, From: number(1), To: number(float64(n))}, Body: []syntax.Stmt{body}}
	}
	each := func(values []float64) syntax.Expr {
		v := c.named(fmt.Sprint(hiddenPrefix, len(c.byName)))
		v.data, v.hidden = &data.Array{Name: v.Name, Dims: []int{len(values)}, Values: values}, true
		return &syntax.Ref{At: at, Name: v.Name, Subscripts: []syntax.Expr{&syntax.Ref{At: at, Name: counter}}}
	}
	gap := binary("-", area(each(areas.from)), area(each(areas.to)))
	first := len(c.statements)
	c.add([]syntax.Stmt{
		loop(len(areas.joined), &syntax.Sample{At: at, Left: area(each(areas.joined)), Dist: &syntax.Call{At: at, Name: "dflat"}}),
		loop(len(areas.alone), &syntax.Assign{At: at, Left: area(each(areas.alone)), Right: number(0)}),
		loop(len(areas.from), &syntax.Target{At: at, Term: binary("*", binary("*", number(-0.5), tau), binary("*", each(areas.weights), binary("^", gap, number(2))))}),
		&syntax.Target{At: at, Term: binary("*", number(float64(areas.rank)/2), &syntax.Call{At: at, Name: "log", Args: []syntax.Expr{tau}})},
	}, s.loops, true)
	c.statements[first].zeroSum = len(areas.joined)
	return nil
}

// checkScalar looks at the shape of e, which a target term would add up in silence.
func (c *compiler) checkScalar(s *statement, e syntax.Expr, what string) error {
	d, err := c.unroll(s.loops)
	if err != nil {
		return err
	}
	return d.inParts(func(d *domain) error {
		t, err := c.term(e, d, forShape)
		if err == nil && len(t.dims) > 0 {
			return source.Errorf(e.Position(), "%s must be a scalar, but is %v", what, t.dims).Hintf("give it an index")
		}
		return err
	})
}

// areaElement returns a function that names one area on the left of s, which must be a vector of n.
func (c *compiler) areaElement(s *statement, n int) (func(area syntax.Expr) *syntax.Ref, error) {
	left := s.left
	subscripts := left.Subscripts
	if subscripts == nil {
		subscripts = []syntax.Expr{nil}
	}
	isRange := func(e syntax.Expr) bool {
		_, ok := e.(*syntax.Range)
		return ok || e == nil
	}
	k := slices.IndexFunc(subscripts, isRange)
	if k < 0 || slices.ContainsFunc(subscripts[k+1:], isRange) {
		return nil, source.Errorf(left.Pos, "%s must be a vector, with an element for each area", left).Hintf("write %s[1:%d]", left.Name, n)
	}
	before := 0.0
	if r, ok := subscripts[k].(*syntax.Range); ok {
		areas, err := c.mapArgument(s, &syntax.Range{At: r.At, From: r.From, To: r.To}, "the range of "+left.Name)
		if err != nil {
			return nil, err
		}
		if before = areas[0] - 1; len(areas) != n {
			return nil, source.Errorf(left.Pos, "%s has %d elements, but the right side gives %d", left, len(areas), n).Hintf("write %s[1:%d]", left.Name, n)
		}
	}
	return func(area syntax.Expr) *syntax.Ref {
		ref := &syntax.Ref{At: left.At, Name: left.Name, Subscripts: slices.Clone(subscripts)}
		ref.Subscripts[k] = &syntax.Binary{At: left.At, Op: "+", X: area, Y: &syntax.Number{At: left.At, Value: before}}
		return ref
	}, nil
}

func readAreaMap(neighbours, weights, counts []float64) (areaMap, error) {
	var m areaMap
	n, sizes := len(counts), tape.Floats(counts)
	if span := sizes.Span(); !span.Whole || span.Low < 0 || sizes.Sum(n).At(0) != float64(len(neighbours)) || len(weights) != len(neighbours) {
		return m, fmt.Errorf("the numbers of neighbours add up to %g, but %d neighbours and %d weights are listed", sizes.Sum(n).At(0), len(neighbours), len(weights))
	}
	islands, weightOf := simple.NewUndirectedGraph(), map[[2]int]float64{}
	var pairs [][2]int
	for i, count := range counts {
		islands.AddNode(simple.Node(i + 1))
		if count == 0 {
			m.alone = append(m.alone, float64(i+1))
			continue
		}
		m.joined = append(m.joined, float64(i+1))
		for range int(count) {
			j, w := neighbours[len(pairs)], weights[len(pairs)]
			if j != float64(int(j)) || j < 1 || j > float64(n) || int(j) == i+1 || !(w > 0) {
				return m, fmt.Errorf("area %d has the neighbour %g with weight %g, but needs another of the areas 1 to %d and a positive weight", i+1, j, w, n)
			}
			pairs = append(pairs, [2]int{i + 1, int(j)})
			weightOf[pairs[len(pairs)-1]] += w
		}
	}
	for k, pair := range pairs {
		i, j := pair[0], pair[1]
		if back := weightOf[[2]int{j, i}]; back < weightOf[pair]*(1-1e-6) {
			return m, fmt.Errorf("area %d lists area %d with weight %g, but area %d gives it weight %g", i, j, weightOf[pair], j, back)
		}
		if i < j {
			m.from, m.to, m.weights = append(m.from, float64(i)), append(m.to, float64(j)), append(m.weights, weights[k])
			islands.SetEdge(simple.Edge{F: simple.Node(i), T: simple.Node(j)})
		}
	}
	m.rank = n - len(topo.ConnectedComponents(islands))
	return m, nil
}

// ZeroSums lists the sets of free elements that must add up to zero.
func (g *Graph) ZeroSums() [][]int32 {
	var sets [][]int32
	for _, s := range g.compiler.statements {
		if s.zeroSum > 0 && s.domain.n > 0 {
			sets = slices.AppendSeq(sets, slices.Chunk(g.Elements(s.domain.nodes...), s.zeroSum))
		}
	}
	return sets
}
