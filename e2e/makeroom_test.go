//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

func TestASmallPodMakesWayForALargeOne(t *testing.T) {
	t.Parallel()
	const anchored, donor, going = "general-0", "general-1", "general-2"
	c := steeringCluster{testCluster: newCluster(t, rig.Pool{Name: "general", Size: 3})}
	var err error
	c.proxy, err = c.StartProxy(t.Context(), rig.UserEbb)
	require.NoError(t, err)
	// Of their 4 cores, the nodes that stay have 1.5 free each.
	require.NoError(t, c.RunBarePod(t.Context(), rig.App{Name: "anchor", MilliCPU: 1800}, anchored))
	small, large := rig.App{Name: "small", MilliCPU: 700}, rig.App{Name: "large", MilliCPU: 2000}
	medium := rig.App{Name: "medium", MilliCPU: 1800, Edit: func(template *corev1.PodTemplateSpec) {
		template.Spec.NodeSelector = map[string]string{corev1.LabelHostname: donor}
	}}
	c.deploy(medium, donor)
	c.deploy(small, anchored, donor)
	c.deploy(large, going)

	c.startSteering("nodeOptimization: {rolloutRoom: false}")
	c.startAutoscaler(rig.AutoscalerOptions{})

	c.waitForRemovals(1)
	assert.Equal(t, []string{anchored, anchored}, c.nodesOf(small))
	assert.Equal(t, []string{donor}, c.nodesOf(large))
	assert.Len(t, c.audit().By(rig.UserEbb).Evictions(), 2)
	assert.Empty(t, c.history.Subjects(rig.PodUnschedulable))
}
