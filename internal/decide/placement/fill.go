package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/pools/cost"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// A drain picks a node for each pod, which packs well only among many nodes. To fill one machine it is the other way
// round: of all the pods that are to move, it takes those that keep its room in balance. That is only a draft, in which
// pods move out of order and nothing is proposed, so it belongs in a [Simulation.Suppose].

const (
	// maxConsidered is how many of the pods that a node admits are compared for it.
	maxConsidered = 256
	// balanceWeight is how much more it matters to strand no room than to place a large pod early.
	balanceWeight = 4
)

// Pods are some that need a place, the most urgent first.
type Pods []*mover

// PodsOn returns those of some nodes.
func (s *Simulation) PodsOn(nodes ...*decide.Node) (pods Pods) {
	for _, n := range nodes {
		pods = append(pods, s.moversOn(s.siteOf(n))...)
	}
	return pods
}

// Without returns the pods but for some.
func (pods Pods) Without(some Pods) Pods {
	if len(some) == 0 {
		return pods
	}
	return slices.DeleteFunc(slices.Clone(pods), func(m *mover) bool { return slices.Contains(some, m) })
}

// Names returns each as "namespace/name".
func (pods Pods) Names() []string {
	names := make([]string, len(pods))
	for i, m := range pods {
		names[i] = m.name()
	}
	return names
}

// worth has the [cost.Weight] of one unit in each dimension.
type worth []float64

func (s *Simulation) unitWorth() worth {
	w := make(worth, len(s.simulator.Dimensions()))
	for d, name := range s.simulator.Dimensions() {
		switch {
		case name == corev1.ResourceCPU:
			w[d] = 1.0 / 1000
		case name == corev1.ResourceMemory:
			w[d] = cost.WeightPerGiB / (1 << 30)
		case cost.IsGPU(name):
			w[d] = cost.WeightPerGPU
		}
	}
	return w
}

func (w worth) of(amounts simulator.Amounts) (sum float64) {
	for d, amount := range amounts {
		sum += w[d] * float64(amount)
	}
	return sum
}

// takes returns what a pod needs, with what it uses and does not request.
func (s *Simulation) takes(m *mover) simulator.Amounts {
	if m.takes == nil {
		m.takes = slices.Clone(s.screenOf(m).Needs)
		for d := range m.takes {
			m.takes[d] += m.use.unrequested.In(d)
		}
	}
	return m.takes
}

// Weight returns the [cost.Weight] of what the pods take.
func (s *Simulation) Weight(pods Pods) (sum float64) {
	for _, m := range pods {
		sum += s.worth.of(s.takes(m))
	}
	return sum
}

// bin is the room of one machine.
type bin struct {
	room, capacity simulator.Amounts
}

// podSlots is the dimension that is worth nothing, and can still be the first to run out.
const podSlots = 2

// tightest returns the least share that would be left of anything that counts.
func (b bin) tightest(w worth, less simulator.Amounts) float64 {
	least := 1.0
	for d, capacity := range b.capacity {
		if capacity > 0 && (w[d] > 0 || d == podSlots) {
			if share := float64(b.room[d]-less[d]) / float64(capacity); share < least {
				least = share
			}
		}
	}
	return least
}

// pack offers a bin the pod that suits it best, again and again, and returns those that accept took.
func (s *Simulation) pack(b bin, pods Pods, accept func(*mover) bool) (taken Pods) {
	whole, nothing := s.worth.of(b.capacity), make(simulator.Amounts, len(b.room))
	for pods = slices.Clone(pods); ; {
		if pods = slices.DeleteFunc(pods, func(m *mover) bool { return shareLacking(b.room, s.takes(m)) > 0 }); len(pods) == 0 {
			return taken
		}
		before, best, bestScore := b.tightest(s.worth, nothing), 0, 0.0
		for i, m := range pods {
			weight := s.worth.of(m.takes)
			stranded := whole*(before-b.tightest(s.worth, m.takes)) - weight
			if score := weight - balanceWeight*stranded; i == 0 || score > bestScore {
				best, bestScore = i, score
			}
		}
		m := pods[best]
		if pods = slices.Delete(pods, best, best+1); accept(m) {
			taken = append(taken, m)
			for d, amount := range m.takes {
				b.room[d] -= amount
			}
		}
	}
}

// Fill moves to a node as many of some pods as the filters and Ebb's own rules let it take, and returns those.
func (s *Simulation) Fill(n *decide.Node, pods Pods) (taken Pods) {
	to := s.siteOf(n)
	var admitted Pods
	for _, m := range pods {
		if to.offers(m.needs, m.origin) && s.screenOf(m).Admits(to.simulated) {
			if admitted = append(admitted, m); len(admitted) == maxConsidered {
				break
			}
		}
	}
	b := bin{slices.Clone(to.simulated.Room()), to.simulated.Capacity()}
	for d := range b.room {
		b.room[d] -= s.useAt(to).unrequested.In(d)
	}
	return s.pack(b, admitted, func(m *mover) bool { return s.draft(m, to) })
}

// FillIf is [Simulation.Fill], and takes that back unless it is good enough. It is given the weight of all the node's pods then.
func (s *Simulation) FillIf(n *decide.Node, pods Pods, isEnough func(weight float64) bool) (taken Pods, kept bool) {
	to := s.siteOf(n)
	used := *s.useAt(to)
	s.simulator.Fork()
	if taken = s.Fill(n, pods); isEnough(s.Weight(s.PodsOn(n)) + s.Weight(taken)) {
		s.simulator.Commit()
		return taken, true
	}
	s.simulator.Revert()
	to.used = used
	return nil, false
}

// Send moves the pods that have a planned node there, as far as they are let, and returns those.
func (s *Simulation) Send(pods Pods, planned map[string]string) (taken Pods) {
	for _, m := range pods {
		if to := s.site(planned[m.name()]); to != nil && to.offers(m.needs, m.origin) && s.draft(m, to) {
			taken = append(taken, m)
		}
	}
	return taken
}

// draft moves one pod to a node, or changes nothing.
func (s *Simulation) draft(m *mover, to *site) bool {
	preferences := s.preferencesOf(m, &attempt{from: m.origin})
	s.simulator.Fork()
	s.simulator.Remove(m.pod, m.origin.simulated)
	if s.objection(m, preferences, to) == "" && !s.wouldHoldMostReplicas(to, m.replacement) {
		if trial := s.simulator.Try(m.replacement); trial.Fits(to.simulated) {
			s.settle(trial, to)
			s.simulator.Commit()
			s.useAt(to).use = s.useAt(to).plus(m.use)
			return true
		}
	}
	s.simulator.Revert()
	return false
}
