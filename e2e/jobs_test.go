//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

func TestANodeGoesOnceItsJobHasEnded(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Pool{Name: "general", Size: 2})
	require.NoError(t, c.RunBarePod(t.Context(), rig.App{Name: "anchor", MilliCPU: 2000}, anchored))
	export := rig.App{Name: "export", MilliCPU: 100}
	require.NoError(t, c.RunJob(t.Context(), export))
	require.Equal(t, []string{spare}, c.nodesOf(export))
	web := rig.App{Name: "web", MilliCPU: 200}
	c.deploy(web, anchored, spare)
	c.startEbb()
	c.startAutoscaler(rig.AutoscalerOptions{})

	c.waitForStep(rig.AwaitingJobs, spare)
	c.letTimePass()
	assert.Equal(t, []string{anchored, spare}, c.nodesOf(web))

	// No container runs here, so the test ends the pod as a kubelet would.
	_, err := c.Client.CoreV1().Pods(corev1.NamespaceDefault).Patch(t.Context(), c.podsOf(export)[0].Name,
		types.MergePatchType, []byte(`{"status": {"phase": "Succeeded"}}`), metav1.PatchOptions{}, "status")
	require.NoError(t, err)

	c.waitForRemovals(1)
	assert.Equal(t, []string{anchored, anchored}, c.nodesOf(web))
	assert.Empty(t, c.history.Subjects(rig.NodeGivenBack))
}
