package resize

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// growth is how much more of its node a pod takes from the moment that it is resized.
func growth(before, after *corev1.Pod) simulator.Resources {
	more := simulator.Requests(&corev1.Pod{Spec: after.Spec}).Minus(simulator.Requests(before))
	return simulator.Resources{MilliCPU: max(0, more.MilliCPU), Memory: max(0, more.Memory)}
}

// room is what is free on each node, as the scheduler counts it: a cut frees
// nothing until the pod's status shows it.
type room struct {
	cluster *cluster.Cluster
	free    map[string]simulator.Resources
}

func newRoom(c *cluster.Cluster) room { return room{c, map[string]simulator.Resources{}} }

func (r room) on(node string) simulator.Resources {
	free, known := r.free[node]
	if known {
		return free
	}
	allocatable := r.cluster.Node(node).Status.Allocatable
	free = simulator.Resources{MilliCPU: allocatable.Cpu().MilliValue(), Memory: allocatable.Memory().Value()}
	for _, pod := range slices.Concat(r.cluster.PodsOn(node), r.cluster.UnboundPods()) {
		if cmp.Or(pod.Spec.NodeName, pod.Status.NominatedNodeName) == node && !cluster.IsFinished(pod) {
			free = free.Minus(simulator.Requests(pod))
		}
	}
	r.free[node] = free
	return free
}

func (r room) spend(node string, amount simulator.Resources) { r.free[node] = r.on(node).Minus(amount) }
