package planner

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// IsRestarting reports whether a pod is being replaced for its size. No drain starts meanwhile.
func (v *View) IsRestarting() bool { return v.State.Restart != nil }

// RestartObstacle says why no pod of a node may be evicted for its size just now, or returns "".
func (v *View) RestartObstacle(name string) string {
	switch n := v.nodeByName[name]; {
	case n == nil:
		return "its node is gone"
	case n.closed != open:
		return fmt.Sprintf("node %s is %s", name, n.closed)
	case n.pool != nil && n.pool.stored.Paused != nil:
		return fmt.Sprintf("pool %s is paused", n.pool.Name)
	case len(v.unrecovered) > 0:
		return "the replacements of a drain are not Ready"
	case !v.Settings.NodeOptimization.AllowDuring.Open(v.Now):
		return "evictions are allowed only in the windows of nodeOptimization.allowDuring"
	}
	return ""
}

// PlaceRestarted returns a node on which a pod's replacement fits, or "". The
// pod's own node stays open, so that may be the one.
func (v *View) PlaceRestarted(pod *corev1.Pod) (string, error) {
	s, err := v.simulate()
	if err != nil {
		return "", err
	}
	s.seatPendingPods()
	m, from := v.newMover(pod), s.site(pod.Spec.NodeName)
	preferences := s.preferencesOf(m, &attempt{from: from})
	s.simulator.Remove(pod, from.simulated)
	if owner, _ := cluster.ControllerOf(pod); owner.GroupKind() != cluster.StatefulSetKind {
		// The replacement comes while the pod is still ending. If it had to wait
		// for that room, the autoscaler might buy it a node.
		ending := *pod
		ending.Name, ending.UID, ending.DeletionTimestamp = pod.Name+"-ending", "", &metav1.Time{Time: v.Now}
		s.simulator.Add(&ending, from.simulated)
	}
	// Nothing steers a restart, so the scheduler's scores mind its preferences, unless they are to be required.
	if s.strayFor(m) != nil {
		return "", s.err
	}
	to := s.placeOnFirst(m.replacement, func(yield func(*site) bool) {
		for _, to := range append(slices.Collect(s.destinations(m, from)), from) {
			if (!v.Settings.NodeOptimization.RespectPreferredAntiAffinity || preferences.IsApart(to.simulated)) && !yield(to) {
				return
			}
		}
	})
	if to == nil {
		return "", s.err
	}
	return to.Name, s.err
}
