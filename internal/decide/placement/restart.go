package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// PlaceRestarted returns a node on which a pod's replacement fits, or "". The
// pod's own node stays open, so that may be the one. It changes nothing.
func (s *Simulation) PlaceRestarted(pod *corev1.Pod) string {
	s.simulator.Fork()
	defer s.simulator.Revert()
	m, from := s.newMover(pod), s.site(pod.Spec.NodeName)
	preferences := s.preferencesOf(m, &attempt{from: from})
	s.simulator.Remove(pod, from.simulated)
	if owner, _ := cluster.ControllerOf(pod); owner.GroupKind() != cluster.StatefulSetKind {
		// The replacement comes while the pod is still ending. If it had to wait
		// for that room, the autoscaler might buy it a node.
		ending := *pod
		ending.Name, ending.UID, ending.DeletionTimestamp = pod.Name+"-ending", "", &metav1.Time{Time: s.Now}
		s.simulator.Add(&ending, from.simulated)
	}
	// Nothing steers a restart, so the scheduler's scores mind its preferences, unless they are to be required.
	if s.strayFor(m) != nil {
		return ""
	}
	trial := s.tryLater(m.replacement)
	to := s.placeOnFirst(trial, func(yield func(*site) bool) {
		for _, to := range append(slices.Collect(s.destinations(m, from, trial)), from) {
			if (!s.Settings.NodeOptimization.RespectPreferredAntiAffinity || preferences.IsApart(to.simulated)) && !yield(to) {
				return
			}
		}
	})
	if to == nil {
		return ""
	}
	return to.Name
}
