package graph

import (
	"github.com/mixwell/mixwell/shared/dist"
	"github.com/mixwell/mixwell/shared/source"
	"github.com/mixwell/mixwell/shared/syntax"
	"github.com/mixwell/mixwell/shared/tensor"
)

const (
	carName      = "car.normal"
	hiddenPrefix = "."
)

var carParams = []string{"neighbours", "weights", "numbers of neighbours", "precision"}

func distNamed(name string) *dist.Dist { return dist.Named(name) }

func (c *compiler) carShape(_ *Batch, stmt *syntax.Sample) (tensor.Shape, error) {
	return nil, source.Errorf(stmt.Dist.Pos, "mixwell does not support the distribution %s", carName)
}
