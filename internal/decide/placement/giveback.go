package placement

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

// GiveBacks returns the fewest claimed nodes that let unschedulable pods run,
// each with the pods that it takes. That is faster than a scale-up, and works
// in a pool at its maximum.
func GiveBacks(v *decide.View) (map[string][]string, error) {
	var pending []*corev1.Pod
	for _, pod := range v.Cluster.UnboundPods() {
		if cluster.IsUnschedulable(pod) && !cluster.GoesWithNode(pod) && !v.IsExpendable(pod) && pod.Status.NominatedNodeName == "" {
			pending = append(pending, pod)
		}
	}
	if len(pending) == 0 || !slices.ContainsFunc(v.Claimed, func(n *decide.Node) bool { return isReturnable(n, v.Now) }) {
		return nil, nil
	}
	s, err := New(v)
	if err != nil {
		return nil, err
	}
	// The scheduler takes a moment to notice a node that has just come, or come back.
	for i := range s.sites {
		if at := &s.sites[i]; !at.Spec.Unschedulable && marks.HasTaint(at.Node, marks.CordonTaint) {
			s.showInService(at, at.DeepCopy())
		}
	}
	var waiting []*mover
	for _, pod := range pending {
		if m := s.newMover(pod); s.place(m) == nil {
			waiting = append(waiting, m)
		}
	}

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

func isReturnable(n *decide.Node, now time.Time) bool {
	return n.Claim != nil && !n.Claim.IsDeleting(now) && n.Pool != nil && !marks.IsBeingDeleted(n.Node) && cluster.IsNodeReady(n.Node)
}

// mostUseful returns the claimed node that takes the most of the pods, or nil if none takes any.
func (s *Simulation) mostUseful(waiting []*mover, returned map[string][]string) *site {
	var best *site
	most := 0
	for i := range s.sites {
		at := &s.sites[i]
		if !isReturnable(at.node, s.Now) || returned[at.Name] != nil {
			continue
		}
		s.simulator.Fork()
		taken := len(s.reopen(at, waiting))
		s.simulator.Revert()
		// Between equals, give up the one in which the least time is invested.
		if taken > most || taken == most && best != nil && at.Claim.ClaimedAt.After(best.Claim.ClaimedAt) {
			best, most = at, taken
		}
	}
	return best
}

// showInService gives the simulation an uncordoned copy of a node, as it will
// be once the node controller has taken its own taint off.
func (s *Simulation) showInService(at *site, uncordoned *corev1.Node) {
	marks.SetTaint(uncordoned, marks.CordonTaint, false)
	s.simulator.Update(at.simulated, uncordoned)
}

// reopen undoes a node's claim in the simulation, and returns the pods that then fit on it.
func (s *Simulation) reopen(at *site, waiting []*mover) []*mover {
	restored := at.DeepCopy()
	at.Claim.Undo(restored)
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
