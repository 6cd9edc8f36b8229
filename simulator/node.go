package simulator

import (
	"iter"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"
)

// Resources are the amounts that every node has and every pod takes. They are
// for ranking and screening. Whether a pod fits is for [Trial] to say.
type Resources struct {
	MilliCPU int64
	Memory   int64
	Pods     int64
}

// Plus returns the sum.
func (r Resources) Plus(other Resources) Resources {
	return Resources{r.MilliCPU + other.MilliCPU, r.Memory + other.Memory, r.Pods + other.Pods}
}

// Minus returns the difference.
func (r Resources) Minus(other Resources) Resources {
	return Resources{r.MilliCPU - other.MilliCPU, r.Memory - other.Memory, r.Pods - other.Pods}
}

// Covers reports whether r has all that need asks for. Asking for none of a
// resource is fine even where it is overcommitted.
func (r Resources) Covers(need Resources) bool {
	return (need.MilliCPU == 0 || need.MilliCPU <= r.MilliCPU) &&
		(need.Memory == 0 || need.Memory <= r.Memory) &&
		(need.Pods == 0 || need.Pods <= r.Pods)
}

// Requests returns what the scheduler counts for a pod, with its sidecars, its
// overhead and any resize that the kubelet has not applied yet.
func Requests(pod *corev1.Pod) Resources { return resourcesOf(calculate(pod).Resource, 1) }

// AssumedRequests is what the scheduler's scores count for so many containers that have no requests.
func AssumedRequests(containers int) Resources {
	return Resources{MilliCPU: int64(containers) * schedutil.DefaultMilliCPURequest, Memory: int64(containers) * schedutil.DefaultMemoryRequest}
}

func resourcesOf(resource fwk.Resource, pods int) Resources {
	return Resources{MilliCPU: resource.GetMilliCPU(), Memory: resource.GetMemory(), Pods: int64(pods)}
}

// Node is one node of a [Simulator]. It always shows the Simulator's present state.
type Node struct {
	// These repeat info's sums in one place, for callers that scan every node.
	index                  int
	room, capacity         Amounts
	allocatable, requested Resources

	info     *framework.NodeInfo
	narrowed narrowedNode
}

// Index returns the node's position in [Simulator.Nodes].
func (n *Node) Index() int { return n.index }

// Name returns the node's name.
func (n *Node) Name() string { return n.info.Node().Name }

// Object returns the node's API object.
func (n *Node) Object() *corev1.Node { return n.info.Node() }

// Allocatable returns what the node offers to pods.
func (n *Node) Allocatable() Resources { return n.allocatable }

// Requested returns what the node's pods take.
func (n *Node) Requested() Resources { return n.requested }

// Free returns what is left for more pods.
func (n *Node) Free() Resources { return n.allocatable.Minus(n.requested) }

// Capacity is [Node.Allocatable] in every dimension. Do not change it.
func (n *Node) Capacity() Amounts { return n.capacity }

// Room is [Node.Free] in every dimension. It changes with the node, and only so.
func (n *Node) Room() Amounts { return n.room }

// Pods yields the node's pods in no fixed order. Do not change the Simulator meanwhile.
func (n *Node) Pods() iter.Seq[*corev1.Pod] {
	return func(yield func(*corev1.Pod) bool) {
		for _, info := range n.info.Pods {
			if !yield(info.GetPod()) {
				return
			}
		}
	}
}

func (n *Node) residents() iter.Seq[*resident] {
	return func(yield func(*resident) bool) {
		for _, info := range n.info.Pods {
			// The snapshot adds no other kind.
			if pod, _ := info.(*resident); !yield(pod) {
				return
			}
		}
	}
}

// find returns the node's pod of the same name, or nil.
func (n *Node) find(pod *corev1.Pod) *resident {
	for present := range n.residents() {
		if isSamePod(present.Pod, pod) {
			return present
		}
	}
	return nil
}
