package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// Causes for which a node is fuller than its requests show.
const (
	takenByUnsized simulator.Cause = "TakenByUnsized"
	fullForUnsized simulator.Cause = "FullForUnsized"
	shortOfMemory  simulator.Cause = "ShortOfMemory"
)

// safeFill is the share of a node that may be requested beside a pod with no requests, and the share of its memory that may be in use.
const safeFill = 0.9

// use is what pods take that their requests do not show.
type use struct {
	// unrequested is what the pods with no requests use, or are assumed to.
	unrequested simulator.Resources
	// sentUnsized counts such pods that Ebb has moved. They are the first to starve on a full node.
	sentUnsized int
	// memory is what is really in use, as far as is known.
	memory int64
}

func (u use) plus(other use) use {
	return use{u.unrequested.Plus(other.unrequested), u.sentUnsized + other.sentUnsized, u.memory + other.memory}
}

func (u use) minus(other use) use {
	return use{u.unrequested.Minus(other.unrequested), u.sentUnsized - other.sentUnsized, u.memory - other.memory}
}

// useOf returns what a pod would take on another node.
func (s *Simulation) useOf(pod *corev1.Pod, requests simulator.Resources) use {
	reading, measured := s.Usage.Pods[cluster.NameOf(pod)]
	u := use{memory: reading.Memory}
	switch containers := s.unsizedContainers(pod); {
	case containers == 0:
	case measured:
		u.sentUnsized, u.unrequested = 1, simulator.Resources{MilliCPU: max(reading.MilliCPU-requests.MilliCPU, 0), Memory: max(reading.Memory-requests.Memory, 0)}
	default:
		u.sentUnsized, u.unrequested = 1, simulator.AssumedRequests(containers)
	}
	if !measured {
		u.memory = requests.Memory + u.unrequested.Memory
	}
	return u
}

// unsizedContainers counts a pod's own containers if none of them has a request, and is otherwise 0.
// The request of an injected proxy says nothing of the application.
func (s *Simulation) unsizedContainers(pod *corev1.Pod) (count int) {
	isSized := func(requests corev1.ResourceList) bool {
		return !requests.Cpu().IsZero() || !requests.Memory().IsZero()
	}
	isUnsized := func(c corev1.Container) bool { return !isSized(c.Resources.Requests) }
	if !slices.ContainsFunc(pod.Spec.Containers, isUnsized) || pod.Spec.Resources != nil && isSized(pod.Spec.Resources.Requests) {
		return 0
	}
	owner := s.Cluster.OwnerOf(pod)
	for _, container := range pod.Spec.Containers {
		switch {
		case owner != nil && !slices.ContainsFunc(owner.Template.Spec.Containers, func(c corev1.Container) bool { return c.Name == container.Name }):
		case isUnsized(container):
			count++
		default:
			return 0
		}
	}
	return count
}

// nodeUse is the use of a node's pods, with those that the simulation has sent there.
type nodeUse struct {
	use
	// isMeasured is false if nothing is known of the node's memory.
	isMeasured bool
	isSummed   bool
}

func (s *Simulation) useAt(at *site) *nodeUse {
	if !at.used.isSummed {
		at.used = s.sumUse(at)
	}
	return &at.used
}

func (s *Simulation) sumUse(n *site) nodeUse {
	whole, wholeIsMeasured := s.Usage.Nodes[n.Name]
	sum := nodeUse{use: use{memory: whole.Memory}, isMeasured: wholeIsMeasured, isSummed: true}
	for _, pod := range s.Cluster.PodsOn(n.Name) {
		if !cluster.IsActive(pod) || len(s.Usage.Pods) == 0 && !wholeIsMeasured && s.unsizedContainers(pod) == 0 {
			continue
		}
		u := s.useOf(pod, s.Requests(pod))
		if u.sentUnsized > 0 && marks.SteeredOf(pod).To != n.Name {
			u.sentUnsized = 0
		}
		if wholeIsMeasured && (whole.At.IsZero() || pod.CreationTimestamp.Time.Before(whole.At)) {
			u.memory = 0 // The node's reading has it.
		}
		_, measured := s.Usage.Pods[cluster.NameOf(pod)]
		sum.use, sum.isMeasured = sum.plus(u), sum.isMeasured || measured
	}
	return sum
}

// overfills says how a pod would make a node fuller than is safe, though its requests fit, or returns "".
func (s *Simulation) overfills(m *mover, to *site) simulator.Cause {
	there := s.useAt(to)
	after := there.plus(m.use)
	all, requested := to.simulated.Allocatable(), to.simulated.Requested().Plus(m.needs)
	switch {
	case there.isMeasured && decide.Share(after.memory, all.Memory) > safeFill:
		return shortOfMemory
	case after.sentUnsized > 0 && decide.Utilization(requested, all) > safeFill:
		return fullForUnsized
	case !to.simulated.Free().Minus(there.unrequested).Covers(m.needs.Plus(m.use.unrequested)):
		return takenByUnsized
	}
	return ""
}
