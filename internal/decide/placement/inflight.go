package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// ReserveInFlight gives room to the pods that have a right to it before any that a new action would move:
// those that are pending, the replacements that running moves await, and what the claimed nodes have left.
func (s *Simulation) ReserveInFlight() {
	s.seatReplacements()
	for _, n := range slices.Concat(s.InFlight.Drains, s.InFlight.AwaitingJobs) {
		if a := s.tryToEmpty(s.siteOf(n), toRemove); a.succeeded() {
			s.keep(a)
			for _, p := range a.placed {
				p.isUnderWay, s.proposed.firstMoves[p.pod] = true, &p.move
			}
		} else {
			s.drop(a)
		}
	}
}

// seatReplacements returns those of the running moves that have no node yet, whether or not they exist.
func (s *Simulation) seatReplacements() (landing []*mover) {
	for _, move := range s.InFlight.Moves {
		if to, awaited := s.site(move.To), s.awaitedReplacement(move); to != nil && awaited != nil {
			s.simulator.Add(awaited, to.simulated)
			// It is not among the arrivals, so nothing would find it other room.
			to.awaitsReplacement, landing = true, append(landing, &mover{pod: awaited, replacement: awaited})
		}
	}
	for _, m := range s.seatPendingPods() {
		owner := m.owner()
		if slices.ContainsFunc(s.InFlight.Moves, func(move marks.Move) bool { return ptr.Equal(move.Owner, &owner) }) {
			landing = append(landing, m)
		}
	}
	return landing
}

// awaitedReplacement returns the pod that a move's controller has yet to create, or nil.
func (s *Simulation) awaitedReplacement(move marks.Move) *corev1.Pod {
	if move.Owner == nil || !s.HasBegun(move) {
		return nil
	}
	owner, others := s.Cluster.Workload(*move.Owner), 0
	for _, pod := range s.Cluster.PodsOf(*move.Owner) {
		if pod.UID != move.UID && cluster.IsActive(pod) {
			others++
		}
	}
	if owner == nil || others >= min(move.Bound, owner.Replicas) {
		return nil
	}
	if pod := s.PodOf(move); pod != nil {
		awaited := *s.replacementOf(marks.AsOwned(pod))
		awaited.Name, awaited.UID = pod.Name+freshSuffix, pod.UID+freshSuffix
		return &awaited
	}
	awaited := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: move.Namespace, Name: move.Name + freshSuffix, UID: move.UID + freshSuffix}, Spec: owner.Template.Spec}
	awaited.Labels = owner.Template.Labels
	return simulator.Replacement(awaited, nil)
}

// seatPendingPods gives room to the pods that are waiting for it, as they come
// before any that Ebb would move. One that fits nowhere is no reason to keep a node.
func (s *Simulation) seatPendingPods() (pending []*mover) {
	for _, pod := range s.Cluster.UnboundPods() {
		if !cluster.IsActive(pod) || s.IsExpendable(pod) || marks.HasOtherGates(pod, s.Namespace) {
			continue
		}
		m := s.newMover(pod)
		pending = append(pending, m)
		at := s.site(pod.Status.NominatedNodeName)
		if at == nil && marks.IsGatedBy(pod, s.Namespace) {
			at = s.site(marks.SteeredOf(pod).To)
		}
		if at != nil {
			s.simulator.Add(m.replacement, at.simulated)
		} else {
			at = s.place(m)
		}
		if at != nil && !cluster.GoesWithNode(pod) {
			at.arrivals = append(at.arrivals, m)
		}
	}
	return pending
}

func (s *Simulation) replacementsSoFar(from *site) []simulator.Placement {
	if from.Claim == nil {
		return nil
	}
	var placed []simulator.Placement
	for _, pod := range s.ReplacementsOf(from.Claim) {
		owner, _ := cluster.ControllerOf(pod)
		madeRoom := slices.ContainsFunc(from.Claim.Disrupted, func(d marks.Disrupted) bool { return d.Owner == owner && d.MadeRoom })
		if at := s.site(pod.Spec.NodeName); at != nil && !madeRoom {
			placed = append(placed, simulator.Placement{Pod: pod, Node: at.simulated})
		}
	}
	return placed
}
