package simulator

import (
	"math/bits"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
)

// Amounts has an entry for each of a Simulator's [Simulator.Dimensions], in the
// scheduler's units. Like [Resources], it is for ranking and screening.
type Amounts []int64

// Dimensions names the resources that the nodes offer: CPU, memory and pod
// slots, then ephemeral storage, huge pages and extended resources by name.
func (s *Simulator) Dimensions() []corev1.ResourceName { return s.snapshot.room.dimensions }

// In returns the amount in one of [Simulator.Dimensions].
func (r Resources) In(dimension int) int64 {
	if basic := [...]int64{r.MilliCPU, r.Memory, r.Pods}; dimension < len(basic) {
		return basic[dimension]
	}
	return 0
}

func dimensionsOf(nodes []*corev1.Node) []corev1.ResourceName {
	basic := []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods}
	offered := sets.New[corev1.ResourceName]()
	for _, node := range nodes {
		for name := range node.Status.Allocatable {
			offered.Insert(name)
		}
	}
	return slices.Concat(basic, sets.List(offered.Delete(basic...)))
}

func amountOf(name corev1.ResourceName, resource fwk.Resource, pods int) int64 {
	switch name {
	case corev1.ResourceCPU:
		return resource.GetMilliCPU()
	case corev1.ResourceMemory:
		return resource.GetMemory()
	case corev1.ResourcePods:
		return int64(pods)
	case corev1.ResourceEphemeralStorage:
		return resource.GetEphemeralStorage()
	}
	return resource.GetScalarResources()[name]
}

// room finds the nodes that have enough left, without a look at the others.
type room struct {
	dimensions []corev1.ResourceName
	// atLeast[d][m] holds the nodes whose room in dimension d has a magnitude of m or more.
	atLeast [][wordSize]nodeSet
}

func magnitude(amount int64) int { return bits.Len64(uint64(max(amount, 0))) }

func newRoom(nodes []*corev1.Node) *room {
	r := &room{dimensions: dimensionsOf(nodes)}
	r.atLeast = make([][wordSize]nodeSet, len(r.dimensions))
	for d := range r.atLeast {
		for m := range r.atLeast[d] {
			r.atLeast[d][m] = newNodeSet(len(nodes))
		}
	}
	return r
}

// measure brings a node's sums, and its place in the index, up to date.
func (r *room) measure(node *Node) {
	offered, taken := node.info.Allocatable, node.info.Requested
	node.allocatable, node.requested = resourcesOf(offered, offered.AllowedPodNumber), resourcesOf(taken, len(node.info.Pods))
	for d, name := range r.dimensions {
		before := magnitude(node.room[d])
		node.capacity[d] = amountOf(name, offered, offered.AllowedPodNumber)
		node.room[d] = node.capacity[d] - amountOf(name, taken, len(node.info.Pods))
		after := magnitude(node.room[d])
		for m := min(before, after) + 1; m <= max(before, after); m++ {
			r.atLeast[d][m].set(node, after > before)
		}
	}
}
