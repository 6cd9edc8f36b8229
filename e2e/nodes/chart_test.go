//go:build nodes

package nodes_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/e2e/nodes"
	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/internal/testing/helmtest"
)

// chartValues leave the pods' probes, resources and security at their defaults.
var chartValues = rig.Settings(fmt.Sprintf(`
backend: {name: kwok}
image: {repository: %[1]s, tag: %[3]s}
autoscaler: {image: {repository: %[2]s, tag: %[3]s}}
nodeSelector: {kubernetes.io/hostname: %[4]s}
rbac: {allowSizing: true}
settings:
  evictor: {enabled: false}
  nodeOptimization: {enabled: false, minNodeAge: 0s, waitBeforeRemoving: 1s}
  autoscalerProfile: {scale-down-delay-after-add: 0s, scale-down-unneeded-time: 10s}
  sizing: {sampleInterval: 15s, startupPeriod: 0s, fullHistory: 1s}
`, nodes.EbbImage, nodes.AutoscalerImage, nodes.ImageTag, nodes.FirstNode))

var chartPods = metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=ebb"}

// deployChart installs or upgrades it, with the pieces laid over [chartValues].
func (c testCluster) deployChart(pieces ...rig.Settings) {
	c.t.Helper()
	values, err := rig.MergeSettings(append([]rig.Settings{chartValues}, pieces...)...)
	require.NoError(c.t, err)
	_, err = helmtest.New(c.t).Run(string(values), "upgrade", "--install", "ebb", helmtest.Chart(), "--values=-",
		"--kubeconfig="+c.Kubeconfig(rig.UserTest), "--namespace="+rig.Namespace)
	require.NoError(c.t, err)
	c.waitFor("the chart's pods", func(ctx context.Context) error {
		deployment, err := c.Client.AppsV1().Deployments(rig.Namespace).Get(ctx, "ebb", metav1.GetOptions{})
		if err == nil && deployment.Status.AvailableReplicas != *deployment.Spec.Replicas {
			return fmt.Errorf("the Deployment's status is %+v", deployment.Status)
		}
		return err
	})
}

// assertChartNeverRestarted would show a failed start-up or liveness probe.
func (c testCluster) assertChartNeverRestarted() {
	c.t.Helper()
	pods, err := c.Client.CoreV1().Pods(rig.Namespace).List(c.t.Context(), chartPods)
	require.NoError(c.t, err)
	var running []string
	for _, pod := range pods.Items {
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			assert.Zero(c.t, status.RestartCount, "%s in %s last ended with %v", status.Name, pod.Name, status.LastTerminationState)
			if status.Ready {
				running = append(running, status.Image)
			}
		}
	}
	assert.ElementsMatch(c.t, slices.Repeat([]string{nodes.EbbImage.Reference(), nodes.AutoscalerImage.Reference()}, 2), running)
}

func testTheChart(t *testing.T, c testCluster) {
	c.assertChartNeverRestarted()

	// Ebb says so only once a pod that it sent to the API server has come back with the webhook's change.
	require.NoError(t, c.EbbInPods().WaitForSteering(t.Context()))
	configurations, err := c.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	require.Len(t, configurations.Items, 1)
	called := configurations.Items[0].Webhooks[0].ClientConfig.Service
	require.NotNil(t, called)
	service, err := c.Client.CoreV1().Services(called.Namespace).Get(t.Context(), called.Name, metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, corev1.ServiceTypeClusterIP, service.Spec.Type)
}
