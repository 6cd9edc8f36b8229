package promises

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// window is the stretch since Ebb last read a draining node's pods or wrote its claim.
//
// No client can check and evict in one step, and the cluster may change in
// between. So a precondition is kept if it held at any revision in the window.
type window struct {
	opened Revision
	held   sets.Set[clearance]
}

// clearance says that a rule allowed a pod's eviction.
type clearance struct {
	rule Rule
	pod  types.UID
}

func newWindow(opened Revision) *window {
	return &window{opened: opened, held: sets.New[clearance]()}
}

// followClaim opens a new window with each write of a draining node's claim.
func (j *judge) followClaim(c nodeChange) {
	switch {
	case stepOf(c.after) != draining:
		delete(j.windows, c.latest.Name)
	case claimOf(c.after) != claimOf(c.before):
		j.windows[c.after.Name] = newWindow(j.revision)
	}
}

// updateWindows notes which evictions the cluster allows as it is now.
func (j *judge) updateWindows() {
	for _, look := range j.deeds.takeLooksBefore(j.revision) {
		if j.windows[look.Node] != nil {
			j.windows[look.Node] = newWindow(look.Revision)
		}
	}
	for node, w := range j.windows {
		displaced := displacedBy(j.nodes[node])
		for _, pod := range j.pods {
			if pod.Spec.NodeName == node && !isFinished(pod) || slices.Contains(displaced, nameOf(pod)) {
				w.note(j.cluster, pod)
			}
		}
	}
}

func (w *window) note(c *cluster, pod *corev1.Pod) {
	for _, p := range preconditions {
		if key := (clearance{p.rule, pod.UID}); !w.held.Has(key) && p.objection(c, pod) == "" {
			w.held.Insert(key)
		}
	}
}

// windowOf returns an empty window for a pod that no drain moves.
func (j *judge) windowOf(pod *corev1.Pod) *window {
	if w := j.windows[j.drainOf(pod)]; w != nil {
		return w
	}
	return newWindow(j.revision)
}
