package dump

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
)

// shareMaps lets each pod use the maps of the one before it, where they are equal.
// In the order of names replicas follow each other, and maps are a third of their size.
func shareMaps(sorted []*corev1.Pod) {
	for i := 1; i < len(sorted); i++ {
		pod, previous := sorted[i], sorted[i-1]
		share(&pod.Labels, previous.Labels)
		share(&pod.Annotations, previous.Annotations)
		share(&pod.Spec.NodeSelector, previous.Spec.NodeSelector)
		for c := range min(len(pod.Spec.Containers), len(previous.Spec.Containers)) {
			own, other := &pod.Spec.Containers[c].Resources, previous.Spec.Containers[c].Resources
			share(&own.Requests, other.Requests)
			share(&own.Limits, other.Limits)
		}
	}
}

func share[M ~map[K]V, K, V comparable](own *M, other M) {
	if len(other) > 0 && maps.Equal(*own, other) {
		*own = other
	}
}
