package cluster

import (
	"encoding/json"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/lru"
)

// maxShared is how many distinct parts are remembered. One that is forgotten only costs another copy.
const maxShared = 16384

// sharedParts has one copy of each of the parts that many objects have alike, and that are most of a pod's memory.
// That is safe because nobody edits an informer's objects.
type sharedParts struct{ *lru.Cache }

func newSharedParts() sharedParts { return sharedParts{lru.New(maxShared)} }

type partKey struct {
	of      reflect.Type
	encoded string
}

// share replaces a part by an equal one that has been seen before.
func share[T any](parts sharedParts, part *T) {
	if reflect.ValueOf(part).Elem().IsZero() {
		return
	}
	encoded, err := json.Marshal(part)
	if err != nil {
		return
	}
	key := partKey{reflect.TypeFor[T](), string(encoded)}
	if seen, found := parts.Get(key); found {
		*part = seen.(T)
	} else {
		parts.Add(key, *part)
	}
}

func (parts sharedParts) shareInPod(pod *corev1.Pod) {
	share(parts, &pod.Labels)
	share(parts, &pod.OwnerReferences)
	share(parts, &pod.Status.Resources)
	share(parts, &pod.Status.AllocatedResources)
	for _, statuses := range [][]corev1.ContainerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses} {
		for i := range statuses {
			share(parts, &statuses[i].Resources)
			share(parts, &statuses[i].AllocatedResources)
		}
	}
}

func (parts sharedParts) shareInSpec(spec *corev1.PodSpec) {
	share(parts, &spec.NodeSelector)
	share(parts, &spec.Affinity)
	share(parts, &spec.Tolerations)
	share(parts, &spec.TopologySpreadConstraints)
	share(parts, &spec.SecurityContext)
	share(parts, &spec.Volumes)
	for _, containers := range []*[]corev1.Container{&spec.InitContainers, &spec.Containers} {
		for i := range *containers {
			// Different workloads have these alike too.
			share(parts, &(*containers)[i].Resources)
		}
		share(parts, containers)
	}
}
