package resize

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// kubeletPatience is how long the kubelet may go on retrying a resize by itself.
const kubeletPatience = 5 * time.Minute

// isResizing reports whether the kubelet has yet to finish with the pod's spec.
func isResizing(pod *corev1.Pod) bool {
	if cluster.PodCondition(pod, corev1.PodResizePending) != nil || cluster.PodCondition(pod, corev1.PodResizeInProgress) != nil {
		return true
	}
	return slices.ContainsFunc(sizing.Containers(&pod.Spec), func(container *corev1.Container) bool {
		allocated := sizing.StatusOf(pod, container.Name).AllocatedResources
		return allocated != nil && slices.ContainsFunc(resizable, func(name corev1.ResourceName) bool {
			return !allocated[name].Equal(container.Resources.Requests[name])
		})
	})
}

// kubeletRefusal says why the pod's spec will not come true, or returns "".
func kubeletRefusal(pod *corev1.Pod, now time.Time) string {
	for _, condition := range pod.Status.Conditions {
		pending := condition.Type == corev1.PodResizePending
		failing := condition.Type == corev1.PodResizeInProgress && condition.Reason == corev1.PodReasonError
		// An older kubelet gives no generation.
		outdated := condition.ObservedGeneration != 0 && condition.ObservedGeneration < pod.Generation
		if !pending && !failing || outdated || !differs(pod, asRunning(pod)) {
			continue
		}
		answer := strings.TrimSuffix(condition.Reason+": "+condition.Message, ": ")
		switch {
		case condition.Reason == corev1.PodReasonInfeasible:
			return fmt.Sprintf("the kubelet has refused (%s)", answer)
		case now.Sub(condition.LastTransitionTime.Time) > kubeletPatience:
			return fmt.Sprintf("the kubelet has not managed it in %s (%s)", text.Duration(kubeletPatience), answer)
		}
	}
	return ""
}

// asRunning returns a copy of the pod with the resources that its containers really have.
func asRunning(pod *corev1.Pod) *corev1.Pod {
	running := pod.DeepCopy()
	for _, container := range sizing.Containers(&running.Spec) {
		if actual := sizing.StatusOf(pod, container.Name).Resources; actual != nil {
			for _, name := range resizable {
				take(&container.Resources, *actual, name)
			}
		}
	}
	return running
}

// kubeletCanResize makes the API server's own test for a kubelet that is too old.
func kubeletCanResize(pod *corev1.Pod) bool {
	return !slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool {
		return status.State.Running != nil && status.Resources == nil
	})
}

func restartsOnResize(container *corev1.Container, name corev1.ResourceName) bool {
	return slices.Contains(container.ResizePolicy, corev1.ContainerResizePolicy{ResourceName: name, RestartPolicy: corev1.RestartContainer})
}
