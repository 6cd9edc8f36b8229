package placement

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// A steered plan moves no pod twice. When a node can go that earlier actions have
// sent pods to, those actions are amended to send them straight to their last node.
//
// That is sound for a pod that only takes room. Unless pods were displaced from it, a destination
// does nothing but fill up, so room that it has now it had at every earlier action. It is not sound
// for a pod whose place is required by another's, or requires one. A preference
// can at worst be less true between two actions, and the drain checks it again.

// hasTakenMoves reports whether the plan evicts a pod for this node to take.
func (at *site) hasTakenMoves() bool {
	return slices.ContainsFunc(at.arrivals, func(m *mover) bool { return !m.unbound })
}

// mayReroute reports whether every pod that the plan has sent to a node could be sent elsewhere, as far as is cheap to tell.
func (s *Simulation) mayReroute(at *site) bool {
	lacksRoom := func(m *mover) bool { return !s.hasRoomFor(m, at) }
	return !at.hasTakenMoves() || !slices.ContainsFunc(at.arrivals, lacksRoom) && s.firmArrival(at) == nil
}

// firmArrival returns a pod whose move to this node cannot be amended, or nil.
func (s *Simulation) firmArrival(at *site) *mover {
	moved := slices.DeleteFunc(slices.Clone(at.arrivals), func(m *mover) bool { return m.unbound })
	for _, m := range moved {
		if s.isFirm(m) {
			return m
		}
	}
	for _, m := range moved {
		if s.reachOn(at).MayMatch(m.replacement.Labels) {
			return m
		}
	}
	return nil
}

// isFirm reports whether a pod's move cannot be amended, whatever its neighbours are.
func (s *Simulation) isFirm(m *mover) bool {
	return m.isUnderWay || len(requiredSelectorsOf(m.replacement)) > 0 || hasClaims(m.pod) || s.leaversReach.MayMatch(m.replacement.Labels)
}

// mayAmendTo is false if the pod moved before the node was launched, or was given the room that it has now.
func mayAmendTo(m *mover, from, to *site) bool {
	return m.unbound || m.origin == from || len(to.displaced) == 0 && to.offer == nil
}

func (s *Simulation) reachOn(at *site) simulator.Reach {
	if at.reach == nil {
		at.reach = simulator.Reach{}
		s.addSelectorsOn(at, at.reach)
	}
	return at.reach
}

// addSelectorsOn adds those of a node's pods, as they are and as their templates would make them.
func (s *Simulation) addSelectorsOn(at *site, reach simulator.Reach) {
	for _, m := range at.arrivals {
		extend(reach, requiredSelectorsOf(m.replacement))
	}
	for _, pod := range s.Cluster.PodsOn(at.Name) {
		extend(reach, requiredSelectorsOf(pod))
		// Few pods have such a rule, and a replacement is costly to make and to keep.
		if owner := s.Cluster.OwnerOf(pod); s.NeedsRoom(pod) && (mayMindOthers(&pod.Spec) || owner != nil && mayMindOthers(&owner.Template.Spec)) {
			extend(reach, requiredSelectorsOf(s.replacementOf(pod)))
		}
	}
}

func mayMindOthers(spec *corev1.PodSpec) bool {
	return spec.Affinity != nil || len(spec.TopologySpreadConstraints) > 0
}

// proposals are the actions so far.
type proposals struct {
	actions []decide.Action
	// firstMoves are those of the running drains, and point into the actions of a steered plan.
	firstMoves map[*corev1.Pod]*decide.Move
}

// add appends an action. If the plan is steered, the second move of a pod amends its first instead.
func (p *proposals) add(action decide.Action, steered bool) {
	if steered {
		action.Moves = slices.DeleteFunc(action.Moves, func(move decide.Move) bool {
			first := p.firstMoves[move.Pod]
			if first != nil {
				first.To, first.BreaksPreference = move.To, move.BreaksPreference
			}
			return first != nil
		})
		for i, move := range action.Moves {
			p.firstMoves[move.Pod] = &action.Moves[i]
		}
	}
	p.actions = append(p.actions, action)
}

// secondMove explains a node that stays only because a move to it cannot be amended.
func (s *Simulation) secondMove(a attempt) []ebbv1.Reason {
	m := s.firmArrival(a.from)
	if m == nil && len(a.stuck) > 0 {
		m = a.stuck[0]
	}
	if m == nil {
		return nil
	}
	return []ebbv1.Reason{{
		Code: ebbv1.PlacementRule, Object: ebbv1.ObjectOf("Pod", m.pod),
		Message: fmt.Sprintf("Pod %s, which this plan moves here, would have to move a second time.", m.name()),
		Fix:     ebbv1.Fix{Advice: "Nothing to do. Ebb plans again after these steps, and may take the node then."},
	}}
}
