package planner_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
	"github.com/ebb-autoscaler/ebb/simulator"
)

func TestAWorkspaceSeesChangedSizesAndSizingEditsNoCachedPod(t *testing.T) {
	s := cutFixture(t)
	s.Pod("neighbour", "500m", "n2")
	in := s.view().Input
	in.Workspace = &simulator.Workspace{}
	original := in.Cluster
	var copies []*corev1.Pod
	for _, pod := range original.Pods {
		copies = append(copies, pod.DeepCopy())
	}
	removalsAt := func(millicores int64) int {
		in.Sizes = decide.Sizes{Targets: cpuTarget("web", "main", millicores), Webhook: &state.WebhookProof{}}
		steps, err := stepsOf(decide.NewView(in))
		require.NoError(t, err)
		return len(steps)
	}

	assert.Equal(t, 1, removalsAt(1000))
	assert.Zero(t, removalsAt(3000), "the webhook's sizes have grown")
	assert.Equal(t, 1, removalsAt(1500))

	objects, neighbour := original.Objects, original.PodsOn("n2")[0]
	raised := neighbour.DeepCopy()
	raised.Spec.Containers[0].Resources.Requests = ct.CPU("2")
	objects.Pods = slices.Clone(objects.Pods)
	objects.Pods[slices.Index(objects.Pods, neighbour)] = raised
	in.Cluster = cluster.New(objects)
	assert.Zero(t, removalsAt(1500), "a pod on the destination has been raised in place")

	assert.Equal(t, copies, original.Pods)
}
