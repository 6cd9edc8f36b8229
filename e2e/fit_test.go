//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

func TestConsolidationTakesTheFewestMoves(t *testing.T) {
	t.Parallel()
	// Each pool is at its minimum, so the autoscaler removes nothing by itself.
	light := rig.Pool{Name: "light", Size: 3, Min: 3}
	c := newCluster(t, light, rig.Pool{Name: "general", Size: 3, Min: 3}, rig.Pool{Name: "edge", Size: 2, Min: 2})

	even := rig.App{Name: "even", MilliCPU: 600, Pool: light.Name}
	c.deploy(even, light.Nodes()...)

	// Left to itself, the scheduler would prefer the other light node to the anchored one.
	hopper := rig.App{Name: "hopper", MilliCPU: 200, Pool: "general"}
	c.anchor(anchored)
	c.deploy(hopper, "general-1", "general-2")

	tolerant := rig.App{Name: "tolerant", MilliCPU: 100, Pool: "edge", Edit: func(template *corev1.PodTemplateSpec) {
		template.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	}}
	c.anchor("edge-0")
	c.deploy(tolerant, "edge-1")

	c.startEbb()
	c.startAutoscaler(rig.AutoscalerOptions{})
	c.waitForRemovals(4)
	assert.Empty(t, c.history.Subjects(rig.PodUnschedulable))
	assert.Empty(t, c.history.Subjects(rig.NodeGivenBack))

	c.subtest("nodes that are all light end as one", func(t *testing.T, c *testCluster) {
		last := c.nodesOf(even)[0]
		assert.Equal(t, []string{last, last, last}, c.nodesOf(even))
		assert.Equal(t, []string{"edge-0", "edge-1", anchored, last}, c.nodeNames())
		assert.Equal(t, 2, c.evictionsOf(even))
	})
	c.subtest("no pod moves onto the next node to go", func(t *testing.T, c *testCluster) {
		assert.Equal(t, []string{anchored, anchored}, c.nodesOf(hopper))
		assert.Equal(t, 2, c.evictionsOf(hopper))
	})
	c.subtest("a pod that tolerates the cordon holds its node", func(t *testing.T, c *testCluster) {
		c.waitForReason("edge-1", "ToleratesCordon")
		assert.NotContains(t, c.history.Subjects(rig.NodeDraining), "edge-1")
		assert.Zero(t, c.evictionsOf(tolerant))
	})
}
