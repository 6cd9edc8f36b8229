package placement

import (
	"iter"
	"math"
	"slices"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// The closures that depend on the pod, or on the plan.
const (
	closedSpot       decide.Closure = "spot capacity"
	closedByThisPlan decide.Closure = "removed by this plan"
	closedForAnother decide.Closure = "making room for another pod"
)

// closedTo says why this node takes no pod from that one. A pending pod comes from nil.
func (to *site) closedTo(from *site) decide.Closure {
	switch {
	case to.emptied:
		return closedByThisPlan
	case to.closed != decide.Open:
		return to.closed
	case to.spot && from != nil && !from.mayUseSpot:
		return closedSpot
	}
	return decide.Open
}

// offers screens by the plainest resources. It spares the filters nodes that
// they would certainly refuse, and never stands in for their yes.
func (to *site) offers(needs simulator.Resources, from *site) bool {
	return to != from && to.simulated.Free().Covers(needs) && to.closedTo(from) == decide.Open
}

func (s *Simulation) screenOf(m *mover) *simulator.Screen {
	if m.screen == nil {
		m.screen = s.simulator.Screen(m.replacement)
	}
	return m.screen
}

func (s *Simulation) hasRoomFor(m *mover, from *site) bool {
	for simulated := range s.screenOf(m).Nodes() {
		if to := &s.sites[simulated.Index()]; to != from && to.closedTo(from) == decide.Open {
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
func (s *Simulation) destinations(m *mover, from *site, trial lazyTrial) iter.Seq[*site] {
	pod, needs, screen := m.replacement, m.needs, s.screenOf(m)
	// Nobody steers a pod that is pending already.
	steered, start := s.Steered && from != nil, 0
	if steered {
		start = from.Index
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
			case to == from || to.closedTo(from) != decide.Open || trial().WouldSkew(simulated):
			case to.leaving > 0:
				s.leaving.add(simulated, -float64(to.leaving))
			case !steered:
				s.staying.add(simulated, appeal(to, needs))
			default:
				s.staying.add(simulated, s.packing.snugness(simulated, screen.Needs, s.useAt(to).unrequested))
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
		return decide.Share(r.MilliCPU, all.MilliCPU), decide.Share(r.Memory, all.Memory)
	}
	cpuBefore, memoryBefore := use(to.simulated.Requested())
	cpu, memory := use(to.simulated.Requested().Plus(needs))
	emptiness := 1 - (cpu+memory)/2
	rebalancing := (math.Abs(cpuBefore-memoryBefore) - math.Abs(cpu-memory)) / 4
	return emptiness + rebalancing
}
