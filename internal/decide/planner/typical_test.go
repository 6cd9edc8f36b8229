package planner_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// layout measures a cluster's end state by plain counting, with none of the planner's rules.
type layout struct {
	*cluster.Cluster
	// nodeOf is keyed by "namespace/name", and free has the nodes that remain.
	nodeOf map[string]string
	free   map[string]simulator.Resources
}

func layoutAfter(c *cluster.Cluster, steps []ebbv1.Step) layout {
	l := layout{c, map[string]string{}, map[string]simulator.Resources{}}
	for _, pod := range c.Pods {
		l.nodeOf[cluster.NameOf(pod).String()] = pod.Spec.NodeName
	}
	for _, node := range c.Nodes {
		l.free[node.Name] = capacityOf(node)
	}
	for _, step := range steps {
		delete(l.free, step.Node)
		for _, move := range step.Moves {
			l.nodeOf[move.Pod] = move.To
		}
	}
	for _, pod := range c.Pods {
		if free, remains := l.free[l.node(pod).Name]; remains {
			l.free[l.node(pod).Name] = free.Minus(simulator.Requests(pod))
		}
	}
	return l
}

func capacityOf(node *corev1.Node) simulator.Resources {
	all := node.Status.Allocatable
	return simulator.Resources{MilliCPU: all.Cpu().MilliValue(), Memory: all.Memory().Value(), Pods: all.Pods().Value()}
}

func (l layout) node(pod *corev1.Pod) *corev1.Node {
	return l.Node(l.nodeOf[cluster.NameOf(pod).String()])
}

func (l layout) countBy(key string, pods []*corev1.Pod) []int {
	counts := map[string]int{}
	for _, pod := range pods {
		counts[l.node(pod).Labels[key]]++
	}
	return slices.Collect(maps.Values(counts))
}

func (l layout) zoneSkew(pods []*corev1.Pod) int {
	counts := append(l.countBy(corev1.LabelTopologyZone, pods), 0, 0)[:3]
	return slices.Max(counts) - slices.Min(counts)
}

func (l layout) roomFor(pod *corev1.Pod) (pods int) {
	needs := simulator.Requests(pod)
	for name, free := range l.free {
		if isData := len(l.Node(name).Spec.Taints) > 0; isData == (len(pod.Spec.Tolerations) > 0) {
			for ; free.Covers(needs); free = free.Minus(needs) {
				pods++
			}
		}
	}
	return pods
}

func assertNoHarm(t *testing.T, c *cluster.Cluster, steps []ebbv1.Step) {
	t.Helper()
	before, after := layoutAfter(c, nil), layoutAfter(c, steps)
	workloads := map[cluster.Ref][]*corev1.Pod{}
	for _, pod := range slices.DeleteFunc(slices.Clone(c.Pods), cluster.GoesWithNode) {
		owner, _ := c.TopOwnerOf(pod)
		workloads[owner] = append(workloads[owner], pod)
		if to := after.node(pod); to != before.node(pod) {
			assert.Empty(t, pod.Labels[ct.Pinned], "%s would lose work, data or service", pod.Name)
			if pod.Spec.Containers[0].Resources.Requests.Cpu().IsZero() {
				assert.GreaterOrEqual(t, 10*after.free[to.Name].MilliCPU, capacityOf(to).MilliCPU, "%s has no requests", pod.Name)
			}
		}
	}
	for owner, pods := range workloads {
		const zone, host = corev1.LabelTopologyZone, corev1.LabelHostname
		assert.GreaterOrEqual(t, len(after.countBy(zone, pods)), min(2, len(before.countBy(zone, pods))), "the zones of %s", owner)
		if len(pods[0].Spec.TopologySpreadConstraints) > 0 {
			assert.LessOrEqual(t, after.zoneSkew(pods), max(1, before.zoneSkew(pods)), "the skew of %s", owner)
		}
		if pods[0].Spec.Affinity != nil {
			assert.GreaterOrEqual(t, len(after.countBy(host, pods)), len(before.countBy(host, pods)), "the nodes of %s", owner)
		}
		// Every node here could take one of any pod, so that much is never more than a node's worth.
		if surge := min(1, c.Workload(owner).MaxSurge()); before.roomFor(pods[0]) >= c.Workload(owner).MaxSurge() {
			assert.GreaterOrEqual(t, after.roomFor(pods[0]), surge, "the rollout of %s", owner)
		}
	}
}

func TestATypicalClusterShrinksWithNoHarm(t *testing.T) {
	t.Parallel()
	for seed := range uint64(2) {
		c := ct.Large(ct.Typical, 30, seed).Cluster()
		s := &sidecar{t: t, cluster: c, steered: true}

		promised := s.steps()
		done := s.settle()

		require.GreaterOrEqual(t, len(promised), 6, "seed %d", seed)
		assert.GreaterOrEqual(t, len(done), len(promised)-1, "seed %d", seed)
		assertNoHarm(t, c, promised)
		assertNoHarm(t, c, done)
	}
}
