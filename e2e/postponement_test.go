//go:build e2e

package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

// Each restraint is put in place before the last is lifted, and is then the only one.
func TestNoDrainStartsAtABadTime(t *testing.T) {
	t.Parallel()
	opening := time.Now().Add(6 * time.Hour).Truncate(time.Minute).UTC()
	c := newCluster(t, rig.Pool{Name: "general", Size: 2, Min: 1})
	// The anchored node has room for the old pods and a new one together.
	app := rig.App{Name: "web", MilliCPU: 500}
	c.makeSpare(app)
	c.startVerboseEbb(windowFrom(opening))

	c.subtest("outside the allowed windows", func(t *testing.T, c *testCluster) {
		c.letEbbPlan()
		assert.Equal(t, opening, c.operator().waitForReason(spare, "Paused").Until)
		c.assertEbbTouchedNothing()
	})
	c.subtest("in the middle of a rollout", func(t *testing.T, c *testCluster) {
		c.rollOut(app, map[string]string{rig.NeverReady: "true"})
		assert.Contains(t, c.operator().waitForReason(spare, "Rollout").Message, "default/web")

		c.reconfigureAndWait()
		c.letEbbPlan()
		c.assertEbbTouchedNothing()
	})
	c.subtest("after a scale-up", func(t *testing.T, c *testCluster) {
		c.reconfigureAndWait("autoscalerProfile: {scale-down-delay-after-add: 1h}")
		c.rollOut(app, nil)
		added := c.node(c.manualAutoscaler().addNode("general"))

		c.letEbbPlan()
		assert.Equal(t, added.CreationTimestamp.Add(time.Hour).UTC(), c.operator().waitForReason(spare, "Cooldown").Until)
		assert.Empty(t, c.history.Subjects(rig.NodeDraining))
	})
	c.subtest("but does inside a window", func(t *testing.T, c *testCluster) {
		c.reconfigure(windowFrom(time.Now().Add(-time.Hour)))
		c.waitForStep(rig.HandedOver, spare)
		assert.Equal(t, []string{anchored, anchored}, c.nodesOf(app))
	})
}

// windowFrom allows drains for two hours a day, in a zone that is not UTC and has no summer time.
func windowFrom(opening time.Time) rig.Settings {
	local := opening.In(time.FixedZone("India", 5*60*60+30*60))
	return rig.Settings(fmt.Sprintf("nodeOptimization: {allowDuring: [{start: %q, end: %q, timeZone: Asia/Kolkata}]}",
		local.Format("15:04"), local.Add(2*time.Hour).Format("15:04")))
}

func TestTheBreakerPausesAPoolWhoseNodesAreBoughtBack(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Pool{Name: "general", Size: 2, Min: 1})
	c.anchor(anchored)
	c.startVerboseEbb("nodeOptimization: {breaker: {buyBacks: 2}}")
	autoscaler := c.manualAutoscaler()

	node := spare
	for range 2 {
		c.waitForStep(rig.HandedOver, node)
		require.NoError(t, autoscaler.deleteNode(t.Context(), "general", node))
		c.operator().waitForEvent("Removed", node)
		node = autoscaler.addNode("general")
	}

	const cause = "bought back 2 times"
	pause := c.operator().waitForEvent("Paused", "")
	assert.Equal(t, "general", pause.Pool)
	assert.Contains(t, pause.Message, cause)
	assert.Contains(t, c.operator().waitForReason(node, "Paused").Message, cause)
	assert.Contains(t, c.operator().run("status"), cause)
	c.letEbbPlan()
	assert.Empty(t, rig.MarksOn(c.node(node)))

	c.operator().run("resume")
	c.waitForStep(rig.HandedOver, node)
}

func TestTwoExpiredHandOversPauseThePoolAndRestoreItsMinimum(t *testing.T) {
	t.Parallel()
	const other = "general-2"
	c := newCluster(t, rig.Pool{Name: "general", Size: 3, Min: 3})
	c.anchor(anchored)
	c.startVerboseEbb()
	c.waitForStep(rig.HandedOver, spare, other)
	c.waitForMinimum(1)

	// With next to no back-off, only the pause keeps Ebb from trying again.
	c.reconfigure("nodeOptimization: {handOverTimeout: 1s, backOff: 1ms}")

	assert.Contains(t, c.operator().waitForEvent("Paused", "").Message, "2 nodes in a row were handed over and not removed")
	c.waitForMinimum(3)
	c.letEbbPlan()
	for _, node := range []string{spare, other} {
		assert.Empty(t, rig.MarksOn(c.node(node)))
		assert.Contains(t, c.operator().waitForReason(node, "Paused").Message, "pool general")
	}
	assert.Empty(t, c.history.Subjects(rig.NodeAdded))
}

func TestTheEvictorAloneEmptiesOnlyLightNodesAboveTheMinimum(t *testing.T) {
	t.Parallel()
	const (
		light        = "general-2"
		evictorAlone = "{nodeOptimization: {enabled: false}, evictor: {enabled: true, interval: 1s}}"
	)
	c := newCluster(t, rig.Pool{Name: "general", Size: 3, Min: 1}, rig.Pool{Name: "idle", Size: 2, Min: 2})
	c.makeSpare(web)
	c.deploy(rig.App{Name: "small", MilliCPU: 200, Pool: "general"}, light)
	groups := c.groups(rig.Namespace)
	c.startVerboseEbb(evictorAlone, "evictor: {dryRun: true}")

	c.subtest("its dry run only names them", func(t *testing.T, c *testCluster) {
		assert.Contains(t, c.operator().waitForEvent("DryRun", light).Message, "Evictor would empty it")
		c.letEbbPlan()
		assert.Equal(t, 1, c.countOutput(c.ebb.Process, "would empty it"))
		c.assertEbbTouchedNothing()
	})
	c.subtest("the autoscaler removes them by its own rules", func(t *testing.T, c *testCluster) {
		c.reconfigure(evictorAlone)
		c.waitForStep(rig.HandedOver, light)
		c.startAutoscaler(rig.AutoscalerOptions{})
		c.waitForRemovals(1)

		assert.Equal(t, []string{light}, c.history.Subjects(rig.NodeDraining))
		assert.Equal(t, []string{light}, c.history.Subjects(rig.NodeRemoved))
		assert.Equal(t, groups, c.groups(rig.Namespace))
	})
}

func TestEbbKeepsOutOfMaintenance(t *testing.T) {
	t.Parallel()
	upgrading := rig.Pool{Name: "batch", Size: 3, Min: 1}
	general := rig.Pool{Name: "general", Size: 3, Min: 1}
	const other = "general-2"
	c := newCluster(t, upgrading, general)
	c.anchor(anchored)
	c.mixKubeletVersions(upgrading)
	c.mixKubeletVersions(general)
	c.setCordon("batch-0", true)
	c.startVerboseEbb()
	c.waitForStep(rig.HandedOver, spare, other)

	c.subtest("a pool that is being upgraded is skipped", func(t *testing.T, c *testCluster) {
		c.letEbbPlan()
		assert.Contains(t, c.operator().waitForReason("batch-1", "Upgrading").Message, "node batch-0 is cordoned")
		assert.Equal(t, []string{spare, other}, c.history.Subjects(rig.NodeDraining))
	})
	c.subtest("its own cordons are no sign of an upgrade", func(t *testing.T, c *testCluster) {
		pools := c.operator().status().Pools
		require.Len(t, pools, 2)
		assert.True(t, pools[0].Upgrading, pools[0].Name)
		assert.False(t, pools[1].Upgrading, pools[1].Name)
		assert.Empty(t, c.history.Subjects(rig.NodeGivenBack))
	})
	c.subtest("an undo keeps the cordon of a node that kured reboots", func(t *testing.T, c *testCluster) {
		require.NoError(t, c.AnnotateNode(t.Context(), spare, "weave.works/kured-reboot-in-progress", "2030-01-01T00:00:00Z"))
		c.setCordon(spare, true)
		c.waitForStep(rig.Unclaimed, spare, other)
		assert.Equal(t, []string{rig.Cordon}, rig.MarksOn(c.node(spare)))
		assert.Empty(t, rig.MarksOn(c.node(other)))
	})
}

// mixKubeletVersions gives each of the pool's nodes a version of its own.
func (c *testCluster) mixKubeletVersions(pool rig.Pool) {
	c.t.Helper()
	for i, name := range pool.Nodes() {
		patch := fmt.Appendf(nil, `{"status":{"nodeInfo":{"kubeletVersion":"v1.34.%d"}}}`, i)
		_, err := c.Client.CoreV1().Nodes().Patch(c.t.Context(), name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
		require.NoError(c.t, err)
	}
}
