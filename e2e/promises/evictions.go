package promises

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// preconditions must hold for Ebb to evict a pod. An empty objection means that one does.
var preconditions = []struct {
	rule      Rule
	objection func(*cluster, *corev1.Pod) string
}{
	{ProtectedPodsStay, (*cluster).protection},
	{RoomForReplacement, (*cluster).lackOfRoom},
	{SingleReplicaStaysUp, (*cluster).downtime},
	{LastReadyPodStays, (*cluster).outage},
	{JobsKeepTheirWork, (*cluster).lostWork},
}

func (j *judge) checkEviction(pod *corev1.Pod) {
	if j.drainOf(pod) == "" {
		j.report(EvictionFromClaimed, "Ebb evicted pod %s from node %s, which it was not draining", nameOf(pod), pod.Spec.NodeName)
	}
	for _, p := range preconditions {
		if objection := p.objection(j.cluster, pod); objection != "" && !j.windowOf(pod).held.Has(clearance{p.rule, pod.UID}) {
			j.report(p.rule, "Ebb evicted pod %s, although %s", nameOf(pod), objection)
		}
	}
}

// drainOf returns the draining node that a pod is on or makes way for, or "".
func (c *cluster) drainOf(pod *corev1.Pod) string {
	if stepOf(c.nodes[pod.Spec.NodeName]) == draining {
		return pod.Spec.NodeName
	}
	for _, node := range c.nodes {
		if slices.Contains(displacedBy(node), nameOf(pod)) {
			return node.Name
		}
	}
	return ""
}

func (c *cluster) protection(pod *corev1.Pod) string {
	switch marker := markerOn(pod); {
	case marker != "":
		return "it is marked " + marker
	case pod.Annotations[safeToEvict] == "true":
		return ""
	case !c.hasController(pod):
		return "it has no controller"
	case slices.ContainsFunc(pod.Spec.Volumes, isLocal):
		return "it has local storage"
	}
	return ""
}

func (*cluster) lostWork(pod *corev1.Pod) string {
	if isOwnedBy(pod, "Job") && pod.Annotations[safeToEvict] != "true" {
		return "it was doing a Job's work"
	}
	return ""
}

func markerOn(pod *corev1.Pod) string {
	for _, key := range []string{removalDisabled, "coral.zoorik.com/removal-disabled"} {
		if pod.Labels[key] == "true" || pod.Annotations[key] == "true" {
			return key
		}
	}
	for key, value := range map[string]string{safeToEvict: "false", "karpenter.sh/do-not-disrupt": "true"} {
		if pod.Annotations[key] == value {
			return key + "=" + value
		}
	}
	return ""
}

func isLocal(volume corev1.Volume) bool {
	return volume.HostPath != nil || volume.EmptyDir != nil && volume.EmptyDir.Medium != corev1.StorageMediumMemory
}

// noteMove makes Ebb answer for a preemption, unless room was lost since its check.
func (j *judge) noteMove(pod *corev1.Pod) {
	if j.roomLostAt <= j.windowOf(pod).opened {
		j.lastMove = pod
	}
}

func (j *judge) loseRoom() { j.lastMove, j.roomLostAt = nil, j.revision }

func (j *judge) checkPreemption(victim *corev1.Pod) {
	if moved := j.lastMove; moved != nil && ptr.Deref(victim.Spec.Priority, 0) < ptr.Deref(moved.Spec.Priority, 0) {
		j.report(NoPreemption, "pod %s was preempted after Ebb moved pod %s", nameOf(victim), nameOf(moved))
	}
}
