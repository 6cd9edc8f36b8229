package placement

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/holds"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// mover is a pod that needs room on another node before its own can go.
type mover struct {
	// pod is as the cluster has it, and replacement as the scheduler will see its successor.
	pod, replacement *corev1.Pod
	// origin is the pod's node in the cluster. It is nil for a pending pod.
	origin *site
	needs  simulator.Resources
	use    use
	// drivers are the CSI drivers that its volumes need.
	drivers []string
	surge   holds.Surge
	// unbound is true for a pending pod: it has a right to room, and nothing is evicted.
	unbound bool
	runsEbb bool
	// isUnderWay is true once a running drain has been given its place.
	isUnderWay bool
	// roomless is true if no destination had room for it in the latest attempt.
	roomless bool
	// These are nil until asked for.
	screen *simulator.Screen
	takes  simulator.Amounts
}

func (m *mover) name() string { return m.pod.Namespace + "/" + m.pod.Name }

func (m *mover) owner() cluster.Ref {
	owner, _ := cluster.ControllerOf(m.pod)
	return owner
}

// moversOn returns the pods of a node that need room elsewhere.
func (s *Simulation) moversOn(n *site) []*mover {
	if n.movers != nil {
		return n.movers
	}
	n.movers = []*mover{}
	for _, pod := range s.Cluster.PodsOn(n.Name) {
		if s.NeedsRoom(pod) {
			n.movers = append(n.movers, s.newMover(pod))
		}
	}
	return n.movers
}

func (s *Simulation) newMover(pod *corev1.Pod) *mover {
	m := &mover{pod: pod, origin: s.site(pod.Spec.NodeName), unbound: pod.Spec.NodeName == "", runsEbb: holds.IsEbb(pod)}
	if m.unbound {
		m.replacement = simulator.Replacement(pod, nil)
		m.needs = s.Requests(m.replacement)
		return m
	}
	m.replacement = s.replacementOf(pod)
	m.needs = s.Requests(m.replacement)
	m.use, m.drivers, m.surge = s.useOf(m.replacement, m.needs), s.driversOf(pod, m.origin), s.Holds.Surge(pod)
	return m
}

// sortForEviction puts large pods first, while the large gaps are still there, and Ebb's own last.
func sortForEviction(movers []*mover, from simulator.Resources) {
	size := func(m *mover) float64 {
		return decide.Utilization(m.needs, from)
	}
	slices.SortFunc(movers, func(a, b *mover) int {
		if order := cmp.Or(falseFirst(a.runsEbb, b.runsEbb), cmp.Compare(size(b), size(a))); order != 0 {
			return order
		}
		// Of a workload's pods, those that serve nothing go first.
		return cmp.Or(falseFirst(cluster.IsPodReady(a.pod), cluster.IsPodReady(b.pod)), cmp.Compare(a.name(), b.name()))
	})
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
