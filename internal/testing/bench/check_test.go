package bench

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// measureCheck times what the sidecar works out before one eviction: the
// snapshot, the view, the claim's obstacles and the rest of the drain.
func measureCheck(b *testing.B, input planner.Input) time.Duration {
	input.Workspace = &simulator.Workspace{}
	view := planner.Look(input)
	steps, err := view.Steps()
	require.NoError(b, err)
	if len(steps) == 0 {
		b.Skip("no node can go")
	}
	step := slices.MaxFunc(steps, func(a, b planner.Step) int { return len(a.Moves) - len(b.Moves) })
	node := input.Cluster.Node(step.Node).DeepCopy()
	marks.Claim{Namespace: input.Namespace, By: step.By, Pool: step.Pool, Planned: view.Planned(step)}.Take(node, input.Now)
	live := cluster.NewMirror(input.Cluster)

	check := func(round int) {
		// As between two evictions, the node, a pod and its owner have changed.
		live.Put(cluster.KindNamed("Node"), node.DeepCopy())
		if pods := input.Cluster.Pods; len(pods) > 0 {
			touch(live, input.Cluster, pods[round%len(pods)])
		}
		input.Cluster = live.Cluster()
		view := planner.Look(input)
		claims := view.Claims()
		claimed := claims[slices.IndexFunc(claims, func(c planner.Claimed) bool { return c.Node.Name == node.Name })]
		view.Obstacles(claimed)
		_, _, err := view.Rest(claimed)
		require.NoError(b, err)
	}
	// The first check takes back all that the plan has simulated.
	check(0)
	for round := 1; b.Loop(); round++ {
		check(round)
	}
	return mean(b)
}

func touch(live *cluster.Mirror, c *cluster.Cluster, pod *corev1.Pod) {
	live.Put(cluster.KindNamed("Pod"), pod.DeepCopy())
	if owner := c.OwnerOf(pod); owner != nil {
		live.Put(cluster.KindNamed(owner.Kind), owner.Object.DeepCopyObject().(cluster.Object))
	}
}
