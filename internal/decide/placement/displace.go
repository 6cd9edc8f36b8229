package placement

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/eligibility"
	"github.com/ebb-autoscaler/ebb/internal/decide/holds"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// displaceableOn returns the pods that may leave a node that stays: those that the plan has sent there, and perhaps its own.
func (s *Simulation) displaceableOn(at *site, withOwn bool) []*mover {
	// A neighbour may require the pod beside it.
	isTied := func(m *mover) bool {
		return s.reachOn(at).MayMatch(m.replacement.Labels) || spreadsByNode(m.replacement)
	}
	movers := slices.DeleteFunc(slices.Clone(at.arrivals), func(m *mover) bool { return m.unbound || s.isFirm(m) || isTied(m) })
	if !withOwn {
		return movers
	}
	if at.light == nil {
		at.light = slices.DeleteFunc(slices.Clone(s.moversOn(at)), func(m *mover) bool { return !s.isLight(m) || isTied(m) })
	}
	return append(movers, slices.DeleteFunc(slices.Clone(at.light), func(m *mover) bool { return slices.Contains(at.displaced, m.pod) })...)
}

// isLight reports whether a pod is one of a ReplicaSet's several, only takes room, and frees that well within a drain's time.
func (s *Simulation) isLight(m *mover) bool {
	owner, grace := s.Cluster.OwnerOf(m.pod), time.Duration(ptr.Deref(m.pod.Spec.TerminationGracePeriodSeconds, 0))*time.Second
	// A drain waits for a workload that is getting over another move.
	hasStandIn := m.surge.Obstacle == "" || s.Holds.Recovering(m.pod) != ""
	return owner != nil && owner.GroupKind() == cluster.ReplicaSetKind && owner.Replicas > 1 && hasStandIn &&
		s.isSteered(m) && !s.IsPlaceholder(m.pod) && !m.hasRules() && 2*grace <= s.Settings.NodeOptimization.DrainTimeout.Duration
}

// spreadsByNode is true of a pod whose preferences are judged as if its node went with it.
func spreadsByNode(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, func(spread corev1.TopologySpreadConstraint) bool {
		return spread.TopologyKey == corev1.LabelHostname
	})
}

// tryClaimed is tryToEmpty for what a claimed node has left. The pods that its claim displaces move only while they are in the way.
func (s *Simulation) tryClaimed(at *site, why purpose) attempt {
	a := s.tryToEmpty(at, why)
	if a.succeeded() || len(at.Claim.Displaced) == 0 {
		return a
	}
	s.drop(a)
	a = s.begin(at, why)
	for _, name := range at.Claim.Displaced {
		namespace, name, _ := strings.Cut(name, "/")
		if pod := s.Cluster.Pod(namespace, name); pod != nil && s.site(pod.Spec.NodeName) != nil {
			s.resumeDisplacing(pod, &a)
		}
	}
	s.finish(&a, why)
	return a
}

// resumeDisplacing frees a pod's room, unless something has come to keep the pod where it is.
func (s *Simulation) resumeDisplacing(pod *corev1.Pod, a *attempt) {
	at := s.site(pod.Spec.NodeName)
	if !cluster.IsActive(pod) {
		s.simulator.Remove(pod, at.simulated)
		return
	}
	// Drains spend PodDisruptionBudgets and Ready pods themselves, and wait for those before each eviction.
	lasts := func(hold holds.Hold) bool { return hold.Code != ebbv1.DisruptionBudget && hold.Code != ebbv1.Downtime }
	if len(eligibility.Skips(s.View, at.node)) > 0 || len(eligibility.Pauses(s.View, at.node)) > 0 || slices.ContainsFunc(s.HoldsOn(at.node), lasts) {
		return
	}
	for _, m := range s.displaceableOn(at, true) {
		if m.pod != pod {
			continue
		}
		if p, moved := s.move(m, a.partOn(at)); moved {
			a.displace(m, at)
			a.placed = append(a.placed, p)
		}
	}
}
