package promises

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

const evictions = "pods/eviction"

// deeds says which changes were Ebb's doing, and when it looked at a node.
type deeds struct {
	writes      sets.Set[Revision]
	evictedUIDs sets.Set[types.UID]
	// attemptedUIDs holds the evictions that were cut short.
	attemptedUIDs sets.Set[types.UID]
	// evictedNames holds the evictions that named no UID.
	evictedNames sets.Set[types.NamespacedName]
	// looks are the lists of one node's pods that the replay has not passed yet, in order.
	looks []Request
}

func newDeeds() *deeds {
	return &deeds{
		writes: sets.New[Revision](), evictedUIDs: sets.New[types.UID](), attemptedUIDs: sets.New[types.UID](),
		evictedNames: sets.New[types.NamespacedName](),
	}
}

func (d *deeds) add(requests []Request) {
	for _, request := range requests {
		switch {
		case request.Refused:
		case request.Resource == evictions && request.UID != "" && request.CutShort:
			d.attemptedUIDs.Insert(request.UID)
		case request.Resource == evictions && request.UID != "":
			d.evictedUIDs.Insert(request.UID)
		case request.Resource == evictions:
			d.evictedNames.Insert(request.Object)
		case request.isWrite():
			d.writes.Insert(request.Revision)
		case request.Node != "" && request.Revision != 0:
			d.looks = append(d.looks, request)
		}
	}
	slices.SortFunc(d.looks, func(a, b Request) int { return cmp.Compare(a.Revision, b.Revision) })
}

func (d *deeds) evicted(pod *corev1.Pod) bool {
	return d.evictedUIDs.Has(pod.UID) || d.evictedNames.Has(types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name})
}

// takeLooksBefore returns each look once.
func (d *deeds) takeLooksBefore(revision Revision) []Request {
	count := 0
	for count < len(d.looks) && d.looks[count].Revision < revision {
		count++
	}
	taken := d.looks[:count]
	d.looks = d.looks[count:]
	return taken
}
