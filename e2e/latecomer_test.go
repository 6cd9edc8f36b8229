//go:build e2e

package e2e

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

func TestAMarkedPodThatLandsLateKeepsItsNode(t *testing.T) {
	t.Parallel()
	const other = "general-2"
	c := newCluster(t, rig.Pool{Name: "general", Size: 3, Min: 1})
	c.makeSpare(web)

	// The first write to the cordoned node announces its first eviction, so
	// this is the last moment at which a pod can land and still be seen.
	var landed atomic.Bool
	c.interceptEbb("nodes", func(request *admissionv1.AdmissionRequest) admissionAnswer {
		if request.Name == spare && !landed.Load() && c.isClaimedNow(spare) {
			landed.Store(true)
			assert.NoError(t, c.landMarkedPod("build", spare))
		}
		return admit
	})
	c.startEbb()

	c.subtest("just after the cordon, it ends the drain", func(t *testing.T, c *testCluster) {
		assert.Contains(t, c.operator().waitForEvent("Undone", spare).Message, "Pod default/build has the annotation karpenter.sh/do-not-disrupt")
		assert.Empty(t, rig.MarksOn(c.node(spare)))
		assert.Empty(t, c.audit().By(rig.UserEbb).WritesTo("pods"))

		c.removePod("build")
		c.operator().run("resume")
		c.waitForStep(rig.HandedOver, spare, other)
	})
	c.subtest("once the autoscaler has chosen the node, it stops the deletion", func(t *testing.T, c *testCluster) {
		require.NoError(t, c.EditNode(t.Context(), spare, func(node *corev1.Node) {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: rig.ToBeDeletedTaint, Effect: corev1.TaintEffectNoSchedule})
		}))
		require.NoError(t, c.landMarkedPod("release", spare))
		// Ebb sees pods in order: when it has acted on the second, it knows the first.
		require.NoError(t, c.landMarkedPod("backup", other))
		c.waitUntilUnmarked(other)

		autoscaler := c.manualAutoscaler()
		require.ErrorContains(t, autoscaler.deleteNode(t.Context(), "general", spare), "default/release")
		assert.Contains(t, c.nodeNames(), spare)

		c.removePod("release")
		c.waitFor("the deletion to be accepted", func(ctx context.Context) error { return autoscaler.deleteNode(ctx, "general", spare) })
	})
}

// isClaimedNow is safe to call from a webhook, where a test may not be ended.
func (c *testCluster) isClaimedNow(name string) bool {
	node, err := c.Client.CoreV1().Nodes().Get(c.t.Context(), name, metav1.GetOptions{})
	return assert.NoError(c.t, err) && rig.StepOf(node) != rig.Unclaimed
}

// landMarkedPod binds a pod that only its marker keeps from being evicted.
func (c *testCluster) landMarkedPod(name, node string) error {
	pod := plainPod(name)
	pod.Annotations = map[string]string{"karpenter.sh/do-not-disrupt": "true", "cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}
	pod.Spec.NodeName = node
	_, err := c.Client.CoreV1().Pods(corev1.NamespaceDefault).Create(c.t.Context(), pod, metav1.CreateOptions{})
	return err
}

func (c *testCluster) removePod(name string) {
	c.t.Helper()
	require.NoError(c.t, c.Client.CoreV1().Pods(corev1.NamespaceDefault).Delete(c.t.Context(), name, *metav1.NewDeleteOptions(0)))
}

func plainPod(app string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: app, Labels: map[string]string{"app": app}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "example.com/app:1"}}},
	}
}
