package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// daemonPodAnnotation is the autoscaler's way to mark the pods of a custom
// controller that runs one on every node.
const daemonPodAnnotation = "cluster-autoscaler.kubernetes.io/daemonset-pod"

// IsFinished reports whether a pod has run to its end and takes no more room.
func IsFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// IsTerminating reports whether a pod has been told to stop and has not yet.
func IsTerminating(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil && !IsFinished(pod)
}

// IsActive reports whether a pod counts towards its controller's replicas.
func IsActive(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && !IsFinished(pod)
}

// IsMirror reports whether a pod stands for a kubelet's static pod.
func IsMirror(pod *corev1.Pod) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	return mirror
}

// IsDaemon reports whether a pod belongs to a DaemonSet or its like.
func IsDaemon(pod *corev1.Pod) bool {
	owner, _ := ControllerOf(pod)
	return owner.Kind == DaemonSetKind.Kind || pod.Annotations[daemonPodAnnotation] == "true"
}

// GoesWithNode reports whether a pod ends with its node instead of moving.
func GoesWithNode(pod *corev1.Pod) bool { return IsDaemon(pod) || IsMirror(pod) }

// MustMove reports whether a pod has to be evicted for its node to be empty.
func MustMove(pod *corev1.Pod) bool { return IsActive(pod) && !GoesWithNode(pod) }

// IsPodReady reports whether a pod passes its readiness checks.
func IsPodReady(pod *corev1.Pod) bool {
	ready := PodCondition(pod, corev1.PodReady)
	return ready != nil && ready.Status == corev1.ConditionTrue
}

// IsUnschedulable reports whether the scheduler has tried a pod and found no node.
func IsUnschedulable(pod *corev1.Pod) bool {
	scheduled := PodCondition(pod, corev1.PodScheduled)
	return pod.Spec.NodeName == "" && IsActive(pod) && scheduled != nil &&
		scheduled.Status == corev1.ConditionFalse && scheduled.Reason == corev1.PodReasonUnschedulable
}

// PodCondition returns the pod's condition of the given type, or nil.
func PodCondition(pod *corev1.Pod, kind corev1.PodConditionType) *corev1.PodCondition {
	for i := range pod.Status.Conditions {
		if pod.Status.Conditions[i].Type == kind {
			return &pod.Status.Conditions[i]
		}
	}
	return nil
}

// ClaimNames returns the PersistentVolumeClaims that a pod mounts, those of its ephemeral volumes too.
func ClaimNames(pod *corev1.Pod) []string {
	names := LastingClaimNames(pod)
	for _, volume := range pod.Spec.Volumes {
		if volume.Ephemeral != nil {
			names = append(names, pod.Name+"-"+volume.Name)
		}
	}
	return names
}

// LastingClaimNames returns the PersistentVolumeClaims that a pod's replacement mounts too.
func LastingClaimNames(pod *corev1.Pod) []string {
	var names []string
	for _, volume := range pod.Spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil {
			names = append(names, claim.ClaimName)
		}
	}
	return names
}

// IsEphemeral reports whether a claim was made for one pod, and ends with it.
func IsEphemeral(claim *corev1.PersistentVolumeClaim) bool {
	owner, _ := ControllerOf(claim)
	return owner.Group == "" && owner.Kind == "Pod"
}

// startFailures are the kubelet's reasons for a container that it has tried to start, and could not keep running.
var startFailures = []string{
	"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "CreateContainerConfigError", "CreateContainerError",
	"RunContainerError", "CrashLoopBackOff",
}

// HasFailedToStart tells a new pod that is in trouble from one that is only slow.
func HasFailedToStart(pod *corev1.Pod) bool {
	return slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), func(status corev1.ContainerStatus) bool {
		return status.RestartCount > 0 || status.State.Waiting != nil && slices.Contains(startFailures, status.State.Waiting.Reason)
	})
}
