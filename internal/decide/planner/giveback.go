package planner

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

// GiveBacks returns the fewest claimed nodes that let unschedulable pods run,
// each with the pods that it takes. That is faster than a scale-up, and works
// in a pool at its maximum.
func (v *View) GiveBacks() (map[string][]string, error) {
	var waiting []*mover
	for _, pod := range v.Cluster.UnboundPods() {
		if cluster.IsUnschedulable(pod) && !cluster.GoesWithNode(pod) && !v.IsExpendable(pod) && pod.Status.NominatedNodeName == "" {
			waiting = append(waiting, v.newMover(pod))
		}
	}
	if len(waiting) == 0 || !slices.ContainsFunc(v.claimed, v.isReturnable) {
		return nil, nil
	}
	s, err := v.simulate()
	if err != nil {
		return nil, err
	}
	// The scheduler takes a moment to notice a node that has just come, or come back.
	for i := range s.sites {
		if at := &s.sites[i]; !at.Spec.Unschedulable && marks.HasTaint(at.Node, marks.CordonTaint) {
			s.showInService(at, at.DeepCopy())
		}
	}
	waiting = slices.DeleteFunc(waiting, func(m *mover) bool { return s.place(m) != nil })

	returned := map[string][]string{}
	for len(waiting) > 0 {
		best := s.mostUseful(waiting, returned)
		if best == nil {
			break
		}
		for _, m := range s.reopen(best, waiting) {
			returned[best.Name] = append(returned[best.Name], m.name())
			waiting = slices.DeleteFunc(waiting, func(other *mover) bool { return other == m })
		}
	}
	return returned, s.err
}

func (v *View) isReturnable(n *node) bool {
	return n.claim != nil && !n.claim.IsDeleting(v.Now) && n.pool != nil && !marks.IsBeingDeleted(n.Node) && cluster.IsNodeReady(n.Node)
}

// mostUseful returns the claimed node that takes the most of the pods, or nil if none takes any.
func (s *simulation) mostUseful(waiting []*mover, returned map[string][]string) *site {
	var best *site
	most := 0
	for i := range s.sites {
		at := &s.sites[i]
		if !s.isReturnable(at.node) || returned[at.Name] != nil {
			continue
		}
		s.simulator.Fork()
		taken := len(s.reopen(at, waiting))
		s.simulator.Revert()
		// Between equals, give up the one in which the least time is invested.
		if taken > most || taken == most && best != nil && at.claim.ClaimedAt.After(best.claim.ClaimedAt) {
			best, most = at, taken
		}
	}
	return best
}

// showInService gives the simulation an uncordoned copy of a node, as it will
// be once the node controller has taken its own taint off.
func (s *simulation) showInService(at *site, uncordoned *corev1.Node) {
	marks.SetTaint(uncordoned, marks.CordonTaint, false)
	s.simulator.Update(at.simulated, uncordoned)
}

// reopen undoes a node's claim in the simulation, and returns the pods that then fit on it.
func (s *simulation) reopen(at *site, waiting []*mover) []*mover {
	restored := at.DeepCopy()
	at.claim.Undo(restored)
	s.showInService(at, restored)

	waiting = slices.Clone(waiting)
	sortForEviction(waiting, at.simulated.Allocatable())
	var taken []*mover
	for _, m := range waiting {
		if !at.simulated.Free().Covers(m.needs) {
			continue
		}
		if trial := s.simulator.Try(m.replacement); trial.Fits(at.simulated) {
			s.settle(trial, at)
			taken = append(taken, m)
		}
	}
	return taken
}
