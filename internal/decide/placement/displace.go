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
	"github.com/ebb-autoscaler/ebb/simulator"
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

// resumeDisplacing moves the pods that a claim displaces, as far as their room is still needed.
func (s *Simulation) resumeDisplacing(a *attempt) {
	var waiting []*mover
	for _, name := range a.from.Claim.Displaced {
		namespace, name, _ := strings.Cut(name, "/")
		pod := s.Cluster.Pod(namespace, name)
		if pod == nil || s.site(pod.Spec.NodeName) == nil {
			continue
		}
		if at := s.site(pod.Spec.NodeName); !cluster.IsActive(pod) {
			s.simulator.Remove(pod, at.simulated)
		} else if m := s.stillDisplaceable(pod, at); m != nil {
			waiting = append(waiting, m)
		}
	}
	for i, m := range waiting {
		if s.hasRoomAsPlanned(m.origin, slices.Concat(waiting[i+1:], s.moversOn(a.from)), a.planned) {
			continue
		}
		if p, moved := s.move(m, a.partOn(m.origin)); moved {
			a.displace(m, m.origin)
			a.placed = append(a.placed, p)
		}
	}
}

// stillDisplaceable returns nil if something has come to keep a pod where it is.
func (s *Simulation) stillDisplaceable(pod *corev1.Pod, at *site) *mover {
	// Drains spend PodDisruptionBudgets and Ready pods themselves, and wait for those before each eviction.
	lasts := func(hold holds.Hold) bool { return hold.Code != ebbv1.DisruptionBudget && hold.Code != ebbv1.Downtime }
	skips := slices.Concat(eligibility.Skips(s.View, at.node), eligibility.Pauses(s.View, at.node))
	if _, unyielding := s.UnyieldingPDB(pod); unyielding || len(skips) > 0 || slices.ContainsFunc(s.HoldsOn(at.node), lasts) {
		return nil
	}
	movers := s.displaceableOn(at, true)
	if i := slices.IndexFunc(movers, func(m *mover) bool { return m.pod == pod && m.origin == at }); i >= 0 {
		return movers[i]
	}
	return nil
}

// hasRoomAsPlanned reports whether a node has room for those of the pods that are planned to go there.
func (s *Simulation) hasRoomAsPlanned(at *site, movers []*mover, planned map[string]string) bool {
	needs := make(simulator.Amounts, len(s.simulator.Dimensions()))
	for _, m := range movers {
		if planned[m.name()] == at.Name {
			for d, need := range s.screenOf(m).Needs {
				needs[d] += need
			}
		}
	}
	return shareLacking(at.simulated.Room(), needs) == 0
}
