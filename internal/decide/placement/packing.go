package placement

import (
	"slices"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/simulator"
)

const (
	// strandingPenalty is how much more it matters to leave a node's room usable than to fill the node.
	strandingPenalty = 8
	// Stranded room counts up to lopsidedPenalty times more as it becomes all of a node's room, since then only rare
	// pods can put it right. That fades out on a node with less than crumb of its room left.
	lopsidedPenalty = 1.5
	crumb           = 0.05
)

// packing is what steered pods are packed by.
type packing struct {
	scarcity        scarcity
	lopsidedPenalty float64
}

func (s *Simulation) newPacking() packing {
	p := packing{scarcity: s.measureScarcity(), lopsidedPenalty: lopsidedPenalty}
	if s.Settings.NodeOptimization.RolloutRoom {
		// Evening a node out takes room on the emptier ones, which rollouts need in one piece.
		p.lopsidedPenalty /= 2
	}
	return p
}

// scarcity weighs each dimension by how much of it the cluster's pods take.
// The one that will run out first weighs 1.
type scarcity []float64

func (s *Simulation) measureScarcity() scarcity {
	weights := make(scarcity, len(s.simulator.Dimensions()))
	for d := range weights {
		var capacity, room float64
		for i := range s.sites {
			if at := &s.sites[i]; at.closed == decide.Open {
				capacity, room = capacity+float64(at.simulated.Capacity()[d]), room+float64(at.simulated.Room()[d])
			}
		}
		if capacity > 0 {
			weights[d] = 1 - room/capacity
		}
	}
	if most := slices.Max(weights); most > 0 {
		for d, taken := range weights {
			// Squared, a dimension with plenty to spare hardly counts.
			weights[d] = taken * taken / (most * most)
		}
	}
	return weights
}

// snugness scores a node for a steered pod: it is best fit, in balance. Room is
// stranded as far as it exceeds the node's tightest dimension, like memory beside
// no CPU or a GPU beside no memory. The best node is the one on which the pod
// takes up stranded room and leaves little.
func (p packing) snugness(node *simulator.Node, needs simulator.Amounts, unrequested simulator.Resources) float64 {
	var taken, left, weight float64
	tightestBefore, tightestAfter := 1.0, 1.0
	w, room := p.scarcity, node.Room()
	for d, capacity := range node.Capacity() {
		if capacity <= 0 || w[d] == 0 {
			continue
		}
		unit := 1 / float64(capacity)
		free := room[d] - unrequested.In(d)
		before, after := float64(free)*unit, float64(free-needs[d])*unit
		taken, left, weight = taken+w[d]*(before-after), left+w[d]*after, weight+w[d]
		// The built-in min minds NaN, at a price that shows in this loop.
		if before < tightestBefore {
			tightestBefore = before
		}
		if after < tightestAfter {
			tightestAfter = after
		}
	}
	return -left - strandingPenalty*(p.waste(left, weight*tightestAfter)-p.waste(left+taken, weight*tightestBefore))
}

// waste weighs the part of a node's room that is not usable.
func (p packing) waste(room, usable float64) float64 {
	stranded := room - usable
	return stranded * (1 + p.lopsidedPenalty*stranded/(max(room, 0)+crumb))
}
