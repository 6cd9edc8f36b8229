//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/internal/testing/manifest"
)

const placeholders = "ebb-placeholder"

// waitForPlaceholder returns the only one, once it runs and is not the pod that is given.
func (c *testCluster) waitForPlaceholder(not types.UID) (pod corev1.Pod) {
	c.t.Helper()
	c.waitFor("a placeholder to run", func(ctx context.Context) error {
		list, err := c.Client.CoreV1().Pods(rig.Namespace).List(ctx, metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=" + placeholders})
		if err != nil {
			return err
		}
		if len(list.Items) != 1 {
			return fmt.Errorf("there are %d", len(list.Items))
		}
		if pod = list.Items[0]; pod.UID == not || pod.Status.Phase != corev1.PodRunning {
			return fmt.Errorf("%s is %s", pod.Name, pod.Status.Phase)
		}
		return nil
	})
	return pod
}

func TestARealPodPreemptsAPlaceholderAndTheNodeAddedForItStays(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Pool{Name: "general", Size: 1})
	c.anchor(anchored)
	c.enforceRestricted()
	release, err := rig.SidecarRelease.In(rig.Namespace)
	require.NoError(t, err)
	require.NoError(t, c.Create(t.Context(), release.Where(func(object manifest.Object) bool {
		return object.GetLabels()["app.kubernetes.io/name"] == placeholders
	})))
	first := c.waitForPlaceholder("")
	// The Evictor is on too, and would take any node that it could.
	c.startVerboseEbb("evictor: {enabled: true, interval: 1s, threshold: 1}")
	c.startAutoscaler(rig.AutoscalerOptions{})

	// Beside the anchor's 1 CPU and the placeholder's 2.5, there is no room for it.
	urgent := rig.App{Name: "urgent", MilliCPU: 2000}
	assert.Equal(t, anchored, c.run(urgent), "it should not have to wait for a node")
	assert.Equal(t, "ebb-default", c.podsOf(urgent)[0].Spec.PriorityClassName)
	added := c.waitForPlaceholder(first.UID).Spec.NodeName
	require.Equal(t, []string{added}, c.history.Subjects(rig.NodeAdded))
	c.waitForCount("preemptions", 1, func(ctx context.Context) (int, error) {
		events, err := c.Client.CoreV1().Events(rig.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "reason=Preempted,involvedObject.name=" + first.Name})
		return len(events.Items), err
	})

	c.waitForReason(added, "Headroom")
	c.letEbbPlan()
	c.letTimePass()
	c.assertEbbOnlyAddedNodes()
	assert.ElementsMatch(t, []string{anchored, added}, c.nodeNames())

	// It was the placeholder that kept the node: with room for that elsewhere, the node goes.
	require.NoError(t, c.Client.AppsV1().Deployments(corev1.NamespaceDefault).Delete(t.Context(), urgent.Name, metav1.DeleteOptions{}))
	c.waitForRemovals(1)
	assert.Equal(t, []string{added}, c.history.Subjects(rig.NodeHandedOver))
	assert.Equal(t, anchored, c.waitForPlaceholder("").Spec.NodeName)
}
