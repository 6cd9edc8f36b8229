package planner

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/decide/holds"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// mover is a pod that needs room on another node before its own can go.
type mover struct {
	// pod is as the cluster has it, and replacement as the scheduler will see its successor.
	pod, replacement *corev1.Pod
	// origin is the pod's node in the cluster. It is nil for a pending pod.
	origin *node
	needs  simulator.Resources
	use    use
	// drivers are the CSI drivers that its volumes need.
	drivers []string
	surge   holds.Surge
	// unbound is true for a pending pod: it has a right to room, and nothing is evicted.
	unbound bool
	runsEbb bool
	// roomless is true if no destination had room for it in the latest attempt.
	roomless bool
	// screen is nil until asked for.
	screen *simulator.Screen
}

func (m *mover) name() string { return m.pod.Namespace + "/" + m.pod.Name }

// moversOn returns the pods of a node that need room elsewhere.
func (v *View) moversOn(n *node) []*mover {
	if n.movers != nil {
		return n.movers
	}
	n.movers = []*mover{}
	for _, pod := range v.Cluster.PodsOn(n.Name) {
		if v.needsRoom(pod) {
			n.movers = append(n.movers, v.newMover(pod))
		}
	}
	return n.movers
}

// needsRoom is false also for a released pod, whose replacement exists already and has its own.
func (v *View) needsRoom(pod *corev1.Pod) bool {
	return cluster.MustMove(pod) && !v.IsExpendable(pod) && !marks.IsReleased(pod)
}

func (v *View) newMover(pod *corev1.Pod) *mover {
	m := &mover{pod: pod, origin: v.nodeByName[pod.Spec.NodeName], unbound: pod.Spec.NodeName == "", runsEbb: holds.IsEbb(pod)}
	if m.unbound {
		m.replacement = simulator.Replacement(pod, nil)
		m.needs = v.scale.Requests(m.replacement)
		return m
	}
	m.replacement = v.replacementOf(pod)
	m.needs = v.scale.Requests(m.replacement)
	m.use, m.drivers, m.surge = v.useOf(m.replacement, m.needs), v.driversOf(pod, m.origin), v.Holds.Surge(pod)
	return m
}

// sortForEviction puts large pods first, while the large gaps are still there, and Ebb's own last.
func sortForEviction(movers []*mover, from simulator.Resources) {
	size := func(m *mover) float64 {
		return max(share(m.needs.MilliCPU, from.MilliCPU), share(m.needs.Memory, from.Memory))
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

func share(part, whole int64) float64 {
	if whole <= 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

// expendableOn returns the pods of a node that are evicted without a place to go.
func (v *View) expendableOn(n *node) []*corev1.Pod {
	var pods []*corev1.Pod
	for _, pod := range v.Cluster.PodsOn(n.Name) {
		if cluster.MustMove(pod) && v.IsExpendable(pod) {
			pods = append(pods, pod)
		}
	}
	return pods
}
