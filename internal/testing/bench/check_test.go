package bench

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/lifecycle"
	"github.com/ebb-autoscaler/ebb/internal/decide/placement"
	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// measureCheck times what the sidecar works out before one eviction: the
// snapshot, the view, the claim's obstacles and the rest of the drain.
func measureCheck(b *testing.B, input decide.Input) time.Duration {
	input.Workspace = &simulator.Workspace{}
	view := decide.NewView(input)
	plan, err := planner.Plan(view, planner.Options{})
	require.NoError(b, err)
	if len(plan.Actions) == 0 {
		b.Skip("no node can go")
	}
	action := slices.MaxFunc(plan.Actions, func(a, b decide.Action) int { return len(a.Moves) - len(b.Moves) })
	node := input.Cluster.Node(action.Remove[0]).DeepCopy()
	marks.Claim{Namespace: input.Namespace, By: action.By, Pool: view.Node(node.Name).PoolName(), Planned: view.PlannedNodes(action.Moves)}.Take(node, input.Now)
	live := cluster.NewMirror(input.Cluster)

	check := func(round int) {
		// As between two evictions, the node, a pod and its owner have changed.
		live.Put(cluster.KindNamed("Node"), node.DeepCopy())
		if pods := input.Cluster.Pods; len(pods) > 0 {
			touch(live, input.Cluster, pods[round%len(pods)])
		}
		input.Cluster = live.Cluster()
		view := decide.NewView(input)
		claimed := view.Node(node.Name)
		lifecycle.Obstacles(view, claimed)
		_, err := placement.PlanDrains(view)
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
