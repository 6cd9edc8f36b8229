package planner

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/verdict"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// A steered plan moves no pod twice. When a node can go that earlier steps have
// sent pods to, those steps are amended to send them straight to their last node.
//
// That is sound for a pod that only takes room. A destination does nothing but
// fill up, so room that it has now it had at every earlier step. It is not sound
// for a pod whose place is required by another's, or requires one. A preference
// can at worst be less true between two steps, and the drain checks it again.

// hasTakenMoves reports whether the plan evicts a pod for this node to take.
func (at *site) hasTakenMoves() bool {
	return slices.ContainsFunc(at.arrivals, func(m *mover) bool { return !m.unbound })
}

// mayReroute reports whether every pod that the plan has sent to a node could be sent elsewhere, as far as is cheap to tell.
func (s *simulation) mayReroute(at *site) bool {
	lacksRoom := func(m *mover) bool { return !s.hasRoomFor(m, at) }
	return !at.hasTakenMoves() || !slices.ContainsFunc(at.arrivals, lacksRoom) && s.firmArrival(at) == nil
}

// firmArrival returns a pod whose move to this node cannot be amended, or nil.
func (s *simulation) firmArrival(at *site) *mover {
	moved := slices.DeleteFunc(slices.Clone(at.arrivals), func(m *mover) bool { return m.unbound })
	for _, m := range moved {
		isUnderWay := s.nodeByName[m.pod.Spec.NodeName].claim != nil
		if isUnderWay || len(requiredSelectorsOf(m.replacement)) > 0 || hasClaims(m.pod) || s.leaversReach.MayMatch(m.replacement.Labels) {
			return m
		}
	}
	reach := simulator.Reach{}
	s.addSelectorsOn(at, reach)
	for _, m := range moved {
		if reach.MayMatch(m.replacement.Labels) {
			return m
		}
	}
	return nil
}

// addSelectorsOn adds those of a node's pods, as they are and as their templates would make them.
func (s *simulation) addSelectorsOn(at *site, reach simulator.Reach) {
	for _, m := range at.arrivals {
		extend(reach, requiredSelectorsOf(m.replacement))
	}
	for _, pod := range s.Cluster.PodsOn(at.Name) {
		extend(reach, requiredSelectorsOf(pod))
		// Few pods have such a rule, and a replacement is costly to make and to keep.
		if owner := s.Cluster.OwnerOf(pod); s.needsRoom(pod) && (mayMindOthers(&pod.Spec) || owner != nil && mayMindOthers(&owner.Template.Spec)) {
			extend(reach, requiredSelectorsOf(s.replacementOf(pod)))
		}
	}
}

func mayMindOthers(spec *corev1.PodSpec) bool {
	return spec.Affinity != nil || len(spec.TopologySpreadConstraints) > 0
}

// add appends a step. If the plan is steered, the second move of a pod amends its first instead.
func (f *findings) add(step Step, steered bool) {
	if steered {
		step.Moves = slices.DeleteFunc(step.Moves, func(move Move) bool {
			first := f.moves[move.Pod]
			if first != nil {
				first.To, first.BreaksPreference = move.To, move.BreaksPreference
			}
			return first != nil
		})
		for i, move := range step.Moves {
			f.moves[move.Pod] = &step.Moves[i]
		}
	}
	f.steps = append(f.steps, step)
}

// secondMove explains a node that stays only because of a firmArrival.
func (s *simulation) secondMove(at *site) []verdict.Reason {
	m := s.firmArrival(at)
	if m == nil {
		return nil
	}
	return []verdict.Reason{{
		Code: verdict.PlacementRule, Object: verdict.Object("Pod", m.pod),
		Message: fmt.Sprintf("Pod %s, which this plan moves here, would have to move a second time.", m.name()),
		Fix:     "Nothing to do. Ebb plans again after these steps, and may take the node then.",
	}}
}
