package report

import (
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// Fill is how much of a node its pods request, as the scheduler counts it.
type Fill struct {
	Requested, Allocatable simulator.Resources
}

// FillOf returns that of a node of the cluster.
func FillOf(v *decide.View, name string) Fill {
	fill := Fill{Allocatable: v.Node(name).Allocatable()}
	for _, pod := range v.Cluster.PodsOn(name) {
		if !cluster.IsFinished(pod) {
			fill.Requested = fill.Requested.Plus(v.Requests(pod))
		}
	}
	return fill
}

// Plus returns the fill of two sets of nodes together.
func (f Fill) Plus(other Fill) Fill {
	return Fill{f.Requested.Plus(other.Requested), f.Allocatable.Plus(other.Allocatable)}
}
