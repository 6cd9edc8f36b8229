package placement

import (
	"slices"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// attempt is the outcome of trying to empty a node.
type attempt struct {
	from *site
	// stays is true of the part that a node which only gives room has in it.
	stays  bool
	placed []seating
	// stuck are the pods that fit nowhere.
	stuck []*mover
	// keepsRolloutRoom is true if no pod may take a rollout's last room, and cramped is the latest rollout to stand in the way.
	keepsRolloutRoom bool
	cramped          *surge
	// departed are the replacements of the pods that have left, in this attempt or in the real drain.
	departed []simulator.Placement
	// amends is true if a pod's second move will take the place of its first.
	amends bool
	// planned is the claim's, or a replacement's.
	planned map[string]string
	leeway  leeway
}

// partOn returns the attempt as a pod on some node takes part in it.
func (a *attempt) partOn(from *site) *attempt {
	if from == a.from {
		return a
	}
	return &attempt{from: from, stays: true, keepsRolloutRoom: a.keepsRolloutRoom, amends: a.amends, planned: a.planned}
}

// seating is a pod with the place that it has been given.
type seating struct {
	*mover
	from, to *site
	move     decide.Move
}

// purpose is what an attempt is for.
type purpose bool

const (
	// toRemove ends at the first pod that can never fit, and keeps room for rollouts.
	toRemove purpose = false
	// toCheck tries every pod, and minds only them.
	toCheck purpose = true
)

// tryToEmpty cordons a node and moves its pods one at a time. The node stays,
// because the scheduler counts it as a spread domain until it is deleted.
// The caller must keep the attempt or drop it.
func (s *Simulation) tryToEmpty(from *site, why purpose) attempt {
	return s.tryWith(leeway{}, from, why)
}

func (s *Simulation) tryWith(l leeway, from *site, why purpose) attempt {
	s.simulator.Fork()
	s.cordon(from)
	a := attempt{
		from: from, departed: s.replacementsSoFar(from), leeway: l, planned: from.planned,
		keepsRolloutRoom: why == toRemove && s.rollouts.seatedOn != nil, amends: why == toRemove && s.Steered,
	}
	if s.State.Replacement.MustRemove(from.Name) {
		// That was weighed before the launch. Since then the machines have changed what one node can take, and so the surges.
		a.keepsRolloutRoom = false
	}
	if a.keepsRolloutRoom {
		if a.cramped = s.reseatOff(from); a.cramped != nil {
			return a
		}
	}
	if s.Steered && from.Claim != nil {
		a.planned = from.Claim.Planned
		s.resumeDisplacing(&a)
	}
	if s.moveAll(&a, why); len(a.stuck) == 0 && a.keepsRolloutRoom {
		a.cramped = s.reseatAfter(a.placed)
	}
	return a
}

func (s *Simulation) cordon(from *site) {
	cordoned := *from.Node
	cordoned.Spec.Taints = slices.Clone(cordoned.Spec.Taints)
	marks.Cordon(&cordoned)
	marks.SetTaint(&cordoned, marks.CordonTaint, true)
	s.simulator.Update(from.simulated, &cordoned)
}

func (a attempt) succeeded() bool { return len(a.stuck) == 0 && a.cramped == nil }

func (s *Simulation) moveAll(a *attempt, why purpose) {
	from := a.from
	all := slices.DeleteFunc(slices.Concat(s.moversOn(from), from.arrivals), func(m *mover) bool { return slices.Contains(from.displaced, m.pod) })
	sortForEviction(all, from.simulated.Allocatable())
	for waiting := all; len(waiting) > 0; {
		var later []*mover
		placedBefore := len(a.placed)
		for _, m := range waiting {
			var p seating
			moved := false
			if m.roomless = !s.hasRoomFor(m, from); !m.roomless {
				p, moved = s.move(m, a)
			}
			if !moved {
				if chain := s.moveMakingRoom(m, from, a, 0); chain != nil {
					p, moved, a.placed = chain[len(chain)-1], true, append(a.placed, chain[:len(chain)-1]...)
				}
			}
			switch {
			case moved:
				a.placed, a.departed = append(a.placed, p), append(a.departed, simulator.Placement{Pod: m.replacement, Node: p.to.simulated})
			case !m.roomless && m.dependsOnAny(all):
				later = append(later, m)
			case why == toRemove:
				a.stuck = append(a.stuck, m)
				return
			default:
				a.stuck = append(a.stuck, m)
			}
		}
		if waiting = later; len(a.placed) == placedBefore {
			a.stuck = append(a.stuck, later...)
			break
		}
	}
}

// drop undoes an attempt. Replacements are large, so those of a node that stays are not kept.
func (s *Simulation) drop(a attempt) {
	s.simulator.Revert()
	a.from.movers = nil
	s.takeBack(a.placed, &a)
}

// keep makes a successful attempt part of the simulated cluster.
func (s *Simulation) keep(a attempt) {
	if a.from.node == s.watched.node {
		s.watched.fates = s.fates(a)
	}
	for _, pod := range s.Cluster.PodsOn(a.from.Name) {
		if !cluster.GoesWithNode(pod) {
			s.simulator.Remove(pod, a.from.simulated)
		}
	}
	s.simulator.Commit()
	if s.Steered {
		s.addSelectorsOn(a.from, s.leaversReach)
	}
	a.from.emptied, a.from.arrivals = true, nil
	if a.from.Pool != nil && a.from.IsServing() {
		s.left[a.from.Pool]--
	}
	for _, p := range a.placed {
		p.to.arrivals, p.to.leaving = append(p.to.arrivals, p.mover), 0
		if len(requiredSelectorsOf(p.replacement)) > 0 {
			p.to.light, p.to.reach = nil, nil
		}
	}
}
