package promises

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

// downtime objects to the loss of the only Ready pod of a single replica that can be surged.
func (c *cluster) downtime(pod *corev1.Pod) string {
	deployment := c.deploymentOf(pod)
	if deployment == nil || !isServing(pod) || !isSurgeableSingle(deployment) {
		return ""
	}
	if c.hasServingSibling(pod, deployment) {
		return ""
	}
	return "it was the only Ready pod of Deployment " + deployment.Name
}

// outage objects to the loss of the last Ready pod of any other Deployment, or of a StatefulSet.
func (c *cluster) outage(pod *corev1.Pod) string {
	deployment := c.deploymentOf(pod)
	isWanted := isOwnedBy(pod, "StatefulSet") || deployment != nil && !isSurgeableSingle(deployment) && ptr.Deref(deployment.Spec.Replicas, 1) > 0
	if !isWanted || !isServing(pod) || pod.Annotations[safeToEvict] == "true" || c.hasServingSibling(pod, deployment) {
		return ""
	}
	return "it was the last Ready pod of its workload"
}

// hasServingSibling takes the pod's Deployment, or nil if it has none.
func (c *cluster) hasServingSibling(pod *corev1.Pod, deployment *appsv1.Deployment) bool {
	for _, other := range c.pods {
		if other.UID != pod.UID && isServing(other) && (c.lastOwner[other.UID] == c.lastOwner[pod.UID] || deployment != nil && selects(deployment, other)) {
			return true
		}
	}
	return false
}

// checkEndOfReleasedPod catches an undo that has a controller delete the wrong pod.
func (j *judge) checkEndOfReleasedPod(pod *corev1.Pod) {
	if objection := j.downtime(pod); objection != "" && j.everReleased.Has(pod.UID) {
		j.report(SingleReplicaStaysUp, "pod %s was deleted after Ebb had released it, and %s", nameOf(pod), objection)
	}
}

func (c *cluster) deploymentOf(pod *corev1.Pod) *appsv1.Deployment {
	for _, deployment := range c.deployments {
		if selects(deployment, pod) {
			return deployment
		}
	}
	return nil
}

func selects(deployment *appsv1.Deployment, pod *corev1.Pod) bool {
	return deployment.Namespace == pod.Namespace && labels.SelectorFromSet(deployment.Spec.Selector.MatchLabels).Matches(labels.Set(pod.Labels))
}

// isSurgeableSingle excuses every pod with a claim, whatever its access mode.
func isSurgeableSingle(deployment *appsv1.Deployment) bool {
	rolling, spec := deployment.Spec.Strategy.RollingUpdate, &deployment.Spec.Template.Spec
	return ptr.Deref(deployment.Spec.Replicas, 1) == 1 &&
		rolling != nil && !slices.Contains([]string{"0", "0%"}, rolling.MaxSurge.String()) &&
		len(spec.ResourceClaims) == 0 &&
		!slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil })
}
