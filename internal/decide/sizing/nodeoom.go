package sizing

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

const (
	// reportDelay is how far apart a kill and the kubelet's word of its node's trouble can be.
	reportDelay = time.Minute
	// pressureLag is how long MemoryPressure outlasts its cause: the kubelet's default transition period.
	pressureLag = 5 * time.Minute
)

// NodeEvidence tells a node that ran out of memory from a container that hit its limit, since
// a pod's status is the same for both. Its functions are called only for a new kill, and may be nil.
type NodeEvidence struct {
	// SystemOOMs returns the kubelets' Events of that reason.
	SystemOOMs func() []corev1.Event
	// MemoryUsed returns what a container used at about a time, or zero.
	MemoryUsed func(pod *corev1.Pod, container string, at time.Time) int64
}

// killedRun is a run of a container that ended for lack of memory.
type killedRun struct {
	pod       *corev1.Pod
	container string
	limit     int64
	at        time.Time
}

func (e NodeEvidence) blamesNode(c *cluster.Cluster, k killedRun) bool {
	node := c.Node(k.pod.Spec.NodeName)
	return k.limit == 0 || node != nil && (wasUnderPressure(node, k.at) || e.putsLimitOutOfReach(c, node, k) || e.hasSystemOOM(node, k.at))
}

// wasUnderPressure has only the condition's last change to go by.
func wasUnderPressure(node *corev1.Node, at time.Time) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		changedAfter := c.LastTransitionTime.Sub(at)
		began := c.Status == corev1.ConditionTrue && changedAfter <= reportDelay
		ended := c.Status == corev1.ConditionFalse && 0 <= changedAfter && changedAfter <= pressureLag+reportDelay
		return c.Type == corev1.NodeMemoryPressure && (began || ended)
	})
}

// putsLimitOutOfReach reports whether the other containers left less than the limit. This is the only
// sign of a quick rise that uses up the memory for all pods: the kubelet has no Event for that.
func (e NodeEvidence) putsLimitOutOfReach(c *cluster.Cluster, node *corev1.Node, k killedRun) bool {
	left := memory.in(node.Status.Allocatable)
	if left == 0 {
		return false // A hand-written dump may not say what a node has.
	}
	for _, pod := range c.PodsOn(node.Name) {
		for _, container := range Containers(&pod.Spec) {
			if e.MemoryUsed != nil && (pod != k.pod || container.Name != k.container) {
				left -= e.MemoryUsed(pod, container.Name, k.at)
			}
		}
	}
	return left < k.limit
}

func (e NodeEvidence) hasSystemOOM(node *corev1.Node, at time.Time) bool {
	return e.SystemOOMs != nil && slices.ContainsFunc(e.SystemOOMs(), func(event corev1.Event) bool {
		// Like ones are merged, so one may stand for a span of time.
		return event.InvolvedObject.Name == node.Name && event.FirstTimestamp.Sub(at) <= reportDelay && at.Sub(event.LastTimestamp.Time) <= reportDelay
	})
}
