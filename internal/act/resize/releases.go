package resize

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
)

var (
	// inPlaceSince is the first release in which resizing in place is more than an experiment. A
	// kubelet's release settles that for the API server and the scheduler too, which may not be older.
	inPlaceSince = version.MajorMinor(1, 33)
	// whileDownSince is the first release that resizes a pod's own cgroup while the container is down.
	// An older kubelet reports such a resize as done, and the pod stays bound by its old size for good.
	whileDownSince = version.MajorMinor(1, 37)
)

// steadyAfter is how long a container has to have run before it is likely to outlast a resize.
const steadyAfter = 10 * time.Second

func kubeletIsBefore(node *corev1.Node, release *version.Version) bool {
	has, err := version.ParseGeneric(node.Status.NodeInfo.KubeletVersion)
	return err == nil && has.LessThan(release)
}

// tooUnsteady returns the status of a container whose resize the kubelet might make only by half, or nil.
func (m outdated) tooUnsteady(node *corev1.Node, now time.Time) *corev1.ContainerStatus {
	if !kubeletIsBefore(node, whileDownSince) {
		return nil
	}
	containers := sizing.Containers(&m.pod.Spec)
	// A pod has a memory limit of its own only if all of its containers have one.
	if m.isUrgent() && slices.ContainsFunc(containers, func(c *corev1.Container) bool { return c.Resources.Limits.Memory().IsZero() }) {
		return nil
	}
	for i, container := range containers {
		status := sizing.StatusOf(m.pod, container.Name)
		if running := status.State.Running; m.fitted.Containers[i].Changed && (running == nil || now.Sub(running.StartedAt.Time) < steadyAfter) {
			return status
		}
	}
	return nil
}

func isCrashLooping(status *corev1.ContainerStatus) bool {
	return status.State.Waiting != nil && status.State.Waiting.Reason == "CrashLoopBackOff"
}
