package sizing

import (
	corev1 "k8s.io/api/core/v1"
)

// exhaustedPercent is the use at which a node or a CPU limit has no more to give.
const exhaustedPercent = 90

// IsSaturated reports whether a node's containers, which use that many millicores, have to share its CPU by their requests.
func IsSaturated(node *corev1.Node, used int64) bool {
	allocatable := cpu.in(node.Status.Allocatable)
	return allocatable > 0 && 100*used >= exhaustedPercent*allocatable
}

// IsStarved reports whether a cut of Ebb's may be what keeps a container from using more CPU. Its
// readings then understate its need, so they would never undo the cut by themselves.
func IsStarved(pod *corev1.Pod, container *corev1.Container, used int64, onSaturatedNode bool) bool {
	has := cpu.sizeOf(container)
	squeezed := onSaturatedNode && used >= has.request
	throttled := has.limit > 0 && 100*used >= exhaustedPercent*has.limit
	if !squeezed && !throttled {
		return false
	}
	had := cpu.sizeOf(originalOf(pod, container))
	return squeezed && has.request < had.request || throttled && has.limit < had.limit
}

// uncut returns the CPU request that a container would have without Ebb, within what the settings allow.
func (f *fitting) uncut(i int) int64 {
	return atMost(f.original(i, cpu).request, int64(f.ruleFor(i).Max.CPU))
}

// takeBack gives a container the CPU that it had before any cut.
func (f *fitting) takeBack(i int, goal Goal) Goal {
	goal.RaiseOnly = true
	if uncut := f.uncut(i); uncut > cpu.sizeOf(f.before[i]).request {
		goal.Request, goal.Burst = max(goal.Request, uncut), max(goal.Burst, uncut)
		f.takenBack[i] = true
	}
	return goal
}
