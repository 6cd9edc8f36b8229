package planner

import (
	"math"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

// What the eviction of a steered pod counts for, against 1 for a replica of several at the default priority.
const (
	belowDefaultPriority = 0.5
	// onlyReplica is for a pod with no other to stand in for it.
	onlyReplica = 1.5
	// highestUserPriority counts double, and lower ones by their number of digits.
	highestUserPriority = 1e9
)

func (v *View) disturbance(pod *corev1.Pod) float64 {
	if !v.Steered {
		return 1
	}
	priority := v.Cluster.Priority(pod)
	if priority < 0 {
		return belowDefaultPriority
	}
	weight := 1 + math.Log1p(float64(priority))/math.Log1p(highestUserPriority)
	if owner := v.Cluster.OwnerOf(pod); owner != nil && owner.Replicas == 1 {
		weight *= onlyReplica
	}
	return weight
}

// load is what a node's pods amount to.
type load struct {
	disturbance float64
	// loss is the spare room that goes with the node: its own, and what its pods take elsewhere.
	loss volume
}

func (s *simulation) loadOn(at *site) *load {
	if at.load != nil {
		return at.load
	}
	at.load = &load{}
	for _, capacity := range at.simulated.Capacity() {
		at.load.loss = append(at.load.loss, float64(capacity))
	}
	for _, pod := range s.Cluster.PodsOn(at.Name) {
		if cluster.MustMove(pod) {
			at.load.disturbance += s.disturbance(pod)
		}
		if !cluster.IsFinished(pod) && (!cluster.MustMove(pod) || s.IsExpendable(pod) || marks.IsReleased(pod)) {
			for d, amount := range s.simulator.Screen(pod).Needs {
				at.load.loss[d] -= float64(amount)
			}
		}
	}
	return at.load
}

// burdens returns what the removal of each candidate takes, in pods disturbed.
//
// A packed cluster runs out of spare room before it runs out of candidates. So
// there the room that a node takes with it counts too, on average as much as its
// pods. That lets a dear node go before a cheap one of the same use.
func (s *simulation) burdens(candidates []*site) []float64 {
	burdens, shares := make([]float64, len(candidates)), make([]float64, len(candidates))
	var allPods, allShares float64
	spare := s.spareRoom()
	for i, at := range candidates {
		burdens[i], shares[i] = s.loadOn(at).disturbance, spare[s.reserveOf(at)].shareOf(s.loadOn(at).loss)
		for _, m := range at.arrivals {
			burdens[i] += s.disturbance(m.pod)
		}
		allPods, allShares = allPods+burdens[i], allShares+shares[i]
	}
	if !s.Steered || allShares == 0 {
		return burdens
	}
	for i := range burdens {
		burdens[i] += allPods * shares[i] / allShares
	}
	return burdens
}
