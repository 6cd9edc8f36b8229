//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

// waitForCosts waits until exactly these pods have a deletion cost or Ebb's record of one.
func (c *testCluster) waitForCosts(app rig.App, names ...string) {
	c.t.Helper()
	c.waitFor(fmt.Sprint("a deletion cost on ", names), func(ctx context.Context) error {
		pods, err := c.Pods(ctx, app)
		var marked []string
		for _, pod := range pods {
			if metav1.HasAnnotation(pod.ObjectMeta, corev1.PodDeletionCost) || metav1.HasAnnotation(pod.ObjectMeta, "ebb.dev/deletion-cost") {
				marked = append(marked, pod.Name)
			}
		}
		if err == nil && !assert.ObjectsAreEqual(names, marked) {
			return fmt.Errorf("%v have one", marked)
		}
		return err
	})
}

func TestScaleInTakesThePodsOfTheNextNode(t *testing.T) {
	t.Parallel()
	const (
		staying, empty, next = "general-0", "general-1", "general-2"
		// The empty node goes first, and keeps the next one waiting.
		scaleInFirst rig.Settings = "nodeOptimization: {waitBeforeRemoving: 1h, maxAwaitingRemoval: 1}"
	)
	c := newCluster(t, rig.Pool{Name: "general", Size: 3})
	c.anchor(staying)
	// Left to itself, the ReplicaSet would delete from the node that has the most.
	web := rig.App{Name: "web", MilliCPU: 100}
	c.deploy(web, staying, staying, staying, staying, next, next, next)
	ranked := rig.App{Name: "ranked", MilliCPU: 100, Annotations: map[string]string{corev1.PodDeletionCost: "7"}}
	c.deploy(ranked, staying, next, next)
	earlier := state.Requests{MilliCPU: 8000, MemoryMiB: 16000}
	_, err := state.Store{Client: c.Client, Namespace: rig.Namespace}.SaveDemand(t.Context(), state.DemandHistory{
		Cluster: state.Demand{Recent: []state.Sample{{At: time.Now().Add(-time.Hour), First: earlier, Peak: earlier}}},
	})
	require.NoError(t, err)
	c.startEbb(scaleInFirst)
	// The third stays unmarked, or a scale-in could leave the workload on one node.
	first := []string{"web-4", "web-5"}
	c.waitForCosts(web, first...)
	assert.Equal(t, []string{"default/web-4", "default/web-5"}, c.operator().footprint().MarkedPods)

	c.subtest("a pause takes the costs off", func(_ *testing.T, c *testCluster) {
		c.operator().run("pause")
		c.waitForCosts(web)
		c.waitUntilUnmarked(empty)
		c.operator().run("resume")
		c.waitForCosts(web, first...)
	})

	c.subtest("so does a dry run", func(_ *testing.T, c *testCluster) {
		c.reconfigure(scaleInFirst, "dryRun: true")
		c.waitForCosts(web)
		c.waitUntilUnmarked(empty)
		c.operator().run("resume") // The empty node would be backing off.
		c.reconfigure(scaleInFirst)
		c.waitForCosts(web, first...)
	})

	c.subtest("the node is no longer next", func(t *testing.T, c *testCluster) {
		require.NoError(t, c.AnnotateNode(t.Context(), next, rig.RemovalDisabled, "true"))
		c.waitForCosts(web)
		require.NoError(t, c.EditNode(t.Context(), next, func(node *corev1.Node) { delete(node.Annotations, rig.RemovalDisabled) }))
		c.waitForCosts(web, first...)
	})
	require.NoError(t, c.ebb.Stop())

	c.subtest("a scale-in takes a marked pod", func(t *testing.T, c *testCluster) {
		_, err := c.Client.AppsV1().Deployments(metav1.NamespaceDefault).
			Patch(t.Context(), web.Name, types.MergePatchType, []byte(`{"spec": {"replicas": 6}}`), metav1.PatchOptions{})
		require.NoError(t, err)
		require.NoError(t, c.WaitForPods(t.Context(), web, 6))
		assert.ElementsMatch(t, []string{staying, staying, staying, staying, next, next}, c.nodesOf(web))
		assert.Len(t, c.operator().footprint().MarkedPods, 1)
	})

	c.subtest("a disconnection takes the rest off", func(t *testing.T, c *testCluster) {
		c.operator().run("disconnect", "--yes")
		c.waitForCosts(web)
		for _, pod := range c.podsOf(ranked) {
			assert.Equal(t, "7", pod.Annotations[corev1.PodDeletionCost])
		}
		assert.Empty(t, c.audit().By(rig.UserEbb).Evictions())
	})
}
