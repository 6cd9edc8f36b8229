package planner

import (
	"iter"
	"math"
	"slices"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// closure is why a node takes no pod from Ebb, worded to follow "3 nodes are".
type closure string

const (
	open             closure = ""
	closedNotReady   closure = "not Ready"
	closedLeaving    closure = "being removed"
	closedCordoned   closure = "cordoned"
	closedUpgrading  closure = "being upgraded"
	closedDisabled   closure = "in a disabled pool"
	closedKarpenter  closure = "managed by Karpenter"
	closedServerless closure = "virtual"
	closedSuspect    closure = "failing to start a replacement"
	closedSpot       closure = "spot capacity"
	closedByThisPlan closure = "removed by this plan"
)

func closureOf(n *node) closure {
	switch {
	case marks.IsBeingDeleted(n.Node) || marks.IsClaimed(n.Node):
		return closedLeaving
	case !cluster.IsNodeReady(n.Node):
		return closedNotReady
	case n.Spec.Unschedulable:
		return closedCordoned
	case n.serverless:
		return closedServerless
	case cluster.KarpenterLabel(n.Node) != "":
		return closedKarpenter
	case n.pool != nil && !n.pool.enabled:
		return closedDisabled
	case n.pool != nil && n.pool.upgradeSign != "" || marks.MaintenanceSign(n.Node) != "":
		return closedUpgrading
	}
	return open
}

// closedTo says why this node takes no pod from that one. A pending pod comes from nil.
func (to *site) closedTo(from *site) closure {
	switch {
	case to.emptied:
		return closedByThisPlan
	case to.closed != open:
		return to.closed
	case to.spot && from != nil && !from.spot:
		return closedSpot
	}
	return open
}

// offers screens by the plainest resources. It spares the filters nodes that
// they would certainly refuse, and never stands in for their yes.
func (to *site) offers(needs simulator.Resources, from *site) bool {
	return to != from && to.simulated.Free().Covers(needs) && to.closedTo(from) == open
}

func (s *simulation) screenOf(m *mover) *simulator.Screen {
	if m.screen == nil {
		m.screen = s.simulator.Screen(m.replacement)
	}
	return m.screen
}

func (s *simulation) hasRoomFor(m *mover, from *site) bool {
	for simulated := range s.screenOf(m).Nodes() {
		if to := &s.sites[simulated.Index()]; to != from && to.closedTo(from) == open {
			return true
		}
	}
	return false
}

// maxCompared is how many nodes with room are compared for a steered pod, unless
// they all refuse it. More choice packs no better, and takes time by the square of the nodes.
const maxCompared = 512

// destinations yields the nodes that might take a pod, the best first. Those
// that are expected to go come after all others, and the last to go leads them.
func (s *simulation) destinations(m *mover, from *site) iter.Seq[*site] {
	pod, needs, screen := m.replacement, m.needs, s.screenOf(m)
	// Nobody steers a pod that is pending already.
	steered, start := s.Steered && from != nil, 0
	if steered {
		start = from.index
	}
	return func(yield func(*site) bool) {
		var unwelcome []int
		offer := func(i int) bool { return yield(&s.sites[i]) }
		offerIfWelcome := func(i int) bool {
			if steered && s.isUnwelcome(pod, &s.sites[i]) {
				unwelcome = append(unwelcome, i)
				return true
			}
			return offer(i)
		}
		s.staying, s.leaving = s.staying[:0], s.leaving[:0]
		for simulated := range screen.NodesAround(start) {
			switch to := &s.sites[simulated.Index()]; {
			case to == from || to.closedTo(from) != open:
			case to.leaving > 0:
				s.leaving.add(simulated, -float64(to.leaving))
			case !steered:
				s.staying.add(simulated, appeal(to, needs))
			default:
				s.staying.add(simulated, s.scarcity.snugness(simulated, screen.Needs, s.useAt(to).unrequested))
				if len(s.staying) == maxCompared && !s.staying.useUp(offerIfWelcome) {
					return
				}
			}
		}
		if s.staying.useUp(offerIfWelcome) && !slices.ContainsFunc(unwelcome, func(i int) bool { return !offer(i) }) {
			s.leaving.useUp(offer)
		}
	}
}

// appeal follows the default scheduler, which chooses for a pod that is not steered: it likes an
// empty node, and one whose CPU and memory the pod brings closer together. A
// tighter packing would promise nodes that the drains could not deliver.
func appeal(to *site, needs simulator.Resources) float64 {
	use := func(r simulator.Resources) (cpu, memory float64) {
		all := to.simulated.Allocatable()
		return share(r.MilliCPU, all.MilliCPU), share(r.Memory, all.Memory)
	}
	cpuBefore, memoryBefore := use(to.simulated.Requested())
	cpu, memory := use(to.simulated.Requested().Plus(needs))
	emptiness := 1 - (cpu+memory)/2
	rebalancing := (math.Abs(cpuBefore-memoryBefore) - math.Abs(cpu-memory)) / 4
	return emptiness + rebalancing
}
