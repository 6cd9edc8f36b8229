package placement

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// ReserveInFlight gives room to the pods that have a right to it before any that a new action would move:
// those that are pending, the replacements that running moves await, and what the running drains have left.
func (s *Simulation) ReserveInFlight() { s.reserveBefore(nil) }

// reserveBefore leaves out one drain, and those that began after it. Each thus has the room that it had at its start.
func (s *Simulation) reserveBefore(drain *decide.Node) {
	s.seatPendingPods()
	for _, move := range s.InFlight.Moves {
		if to, awaited := s.site(move.To), s.awaitedReplacement(move); to != nil && awaited != nil {
			s.simulator.Add(awaited, to.simulated)
			// It is no mover, so nothing would find it other room.
			to.awaitsReplacement = true
		}
	}
	for _, n := range s.InFlight.Drains {
		if n == drain {
			return
		}
		if a := s.tryToEmpty(s.siteOf(n), toRemove); a.succeeded() {
			s.keep(a)
		} else {
			s.drop(a)
		}
	}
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
func (s *Simulation) seatPendingPods() {
	for _, pod := range s.Cluster.UnboundPods() {
		if !cluster.IsActive(pod) || s.IsExpendable(pod) || marks.HasOtherGates(pod, s.Namespace) {
			continue
		}
		m := s.newMover(pod)
		at := s.site(pod.Status.NominatedNodeName)
		if at != nil {
			s.simulator.Add(m.replacement, at.simulated)
		} else {
			at = s.place(m)
		}
		if at != nil && !cluster.GoesWithNode(pod) {
			at.arrivals = append(at.arrivals, m)
		}
	}
}

// RestOfDrain plans what remains of a claimed node's drain. It checks every pod, so that no pod is evicted
// for a node that cannot be emptied after all. If one fits nowhere, it returns the reasons instead.
func RestOfDrain(v *decide.View, n *decide.Node) ([]decide.Move, []ebbv1.Reason, error) {
	s, err := New(v)
	if err != nil {
		return nil, nil, err
	}
	for i := range s.sites {
		if marks.HasTaint(s.sites[i].Node, marks.NextTaint) {
			s.sites[i].leaving = 1
		}
	}
	s.reserveBefore(n)
	a := s.tryToEmpty(s.siteOf(n), toCheck)
	if len(a.stuck) > 0 {
		reasons, _ := s.whyStuck(a)
		return nil, reasons, s.err
	}
	return s.movesOf(a), nil, s.err
}

func (s *Simulation) replacementsSoFar(from *site) []simulator.Placement {
	if from.Claim == nil {
		return nil
	}
	var placed []simulator.Placement
	for _, pod := range s.ReplacementsOf(from.Claim) {
		if at := s.site(pod.Spec.NodeName); at != nil {
			placed = append(placed, simulator.Placement{Pod: pod, Node: at.simulated})
		}
	}
	return placed
}
