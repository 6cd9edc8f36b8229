package offers_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/offers"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func TestWhatAMachineOfAnotherTypeCanAllocate(t *testing.T) {
	for name, c := range map[string]struct {
		region, own, capacity, allocatable, pods, other, want string
	}{
		"EKS's defaults":          {"us-east-1", "m6i.xlarge", "4", "3920m", "58", "m6i.4xlarge", "15890m 110"},
		"a larger reserve":        {"us-east-1", "m6i.xlarge", "4", "3420m", "40", "m6i.4xlarge", "15390m 40"},
		"a node with no capacity": {"us-east-1", "m6i.xlarge", "", "3420m", "40", "m6i.4xlarge", "15390m 40"},
		"a burstable type":        {"us-east-1", "t3.large", "2", "1930m", "35", "m6i.large", "1930m 29"},
		"a shared core":           {"us-central1", "e2-medium", "2", "940m", "110", "e2-standard-2", "1930m 110"},
	} {
		var b ct.Builder
		node := b.Node("n")
		node.Labels[corev1.LabelInstanceTypeStable], node.Labels[corev1.LabelTopologyRegion] = c.own, c.region
		node.Status.Allocatable[corev1.ResourcePods] = resource.MustParse(c.pods)
		if c.capacity != "" {
			node.Status.Capacity = node.Status.Allocatable.DeepCopy()
			node.Status.Capacity[corev1.ResourceCPU] = resource.MustParse(c.capacity)
		}
		node.Status.Allocatable[corev1.ResourceCPU] = resource.MustParse(c.allocatable)
		in, err := decide.InputFrom(b.Cluster(), cluster.DefaultNamespace, nil, ct.Now)
		require.NoError(t, err)
		v := decide.NewView(in)
		model := v.Node("n")
		types := offers.TypesBeside(v, model)
		other := types[slices.IndexFunc(types, func(t offers.Type) bool { return t.Name == c.other })]

		room := offers.Like(v, model.Pool, model, other, false).Template.Status.Allocatable

		assert.Equal(t, c.want, fmt.Sprint(room.Cpu(), room.Pods()), name)
		assert.True(t, other.StandsInFor(v, model), name)
	}
}
