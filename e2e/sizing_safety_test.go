//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

func TestSizingSparesAStartTakesACutBackAndTellsANodesOOMFromAPods(t *testing.T) {
	t.Parallel()
	web := rig.App{Name: "web", MilliCPU: 900, Edit: func(pod *corev1.PodTemplateSpec) {
		pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("3000Mi")}
	}}
	hog := rig.App{Name: "hog", MilliCPU: 90, Annotations: map[string]string{"ebb.dev/sizing-disabled": "true"}}
	c := newSizingCluster(t, rig.Pool{Name: "general", Size: 1}, web, hog)
	c.deploy(web, "general-0")
	c.deploy(hog, "general-0")
	use := func(app rig.App, milliCPU int64) {
		c.metrics.UseAThird(rig.App{Name: app.Name, MilliCPU: 3 * milliCPU})
	}
	cpuOf := func(pod *corev1.Pod) int64 { return pod.Spec.Containers[0].Resources.Requests.Cpu().MilliValue() }
	// Its low percentile is slow to follow use, so that nothing but the pressure raises the request.
	const slowPolicy rig.Settings = "sizing: {policy: savings}"
	c.startSizing(noDrains, slowPolicy)
	require.NoError(t, c.WaitForCuts(t.Context(), web))
	c.waitForReadings(12)

	c.reconfigure(rig.FastSizing, sizingOn, noDrains, slowPolicy, "sizing: {startupPeriod: 1h}")
	c.waitForLog("The settings are in force", 2)
	use(web, 600)
	c.waitForCount("millicores for a new pod", 630, func(context.Context) (int, error) { return int(cpuOf(c.admit(web, "main"))), nil })
	require.NoError(t, c.Client.CoreV1().Pods(corev1.NamespaceDefault).Delete(t.Context(), "web-0", metav1.DeleteOptions{}))
	c.waitForEachPod(web, "replaced at the size of a start", func(pod *corev1.Pod) bool { return cpuOf(pod) == 630 && rig.IsSettled(pod) })
	use(web, 300)
	c.waitForReadings(3)
	started := c.podsOf(web)[0]
	require.EqualValues(t, 630, cpuOf(started))

	c.reconfigure(rig.FastSizing, sizingOn, noDrains, slowPolicy)
	c.waitForEachPod(web, "cut in place", func(pod *corev1.Pod) bool { return pod.UID == started.UID && cpuOf(pod) == 315 && rig.IsSettled(pod) })

	use(hog, 3600)
	use(web, 320)
	c.waitForEachPod(web, "given its CPU back", func(pod *corev1.Pod) bool { return cpuOf(pod) == web.MilliCPU })
	c.waitForEvents("a cut may have left it short of CPU", 1)

	now := metav1.Now()
	_, err := c.Client.CoreV1().Events(corev1.NamespaceDefault).Create(t.Context(), &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Name: "general-0.oom"}, InvolvedObject: corev1.ObjectReference{Kind: "Node", Name: "general-0"},
		Reason: "SystemOOM", FirstTimestamp: now, LastTimestamp: now,
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	require.NoError(t, c.kubelets.KillForMemory(t.Context(), started))
	c.waitFor("the kill to be put down to the node", func(ctx context.Context) error {
		output, err := c.RunEbb(ctx, "sizes", "--kubeconfig="+c.Kubeconfig(rig.UserTest))
		if err == nil && !strings.Contains(output, "NodeOOM") {
			return fmt.Errorf("the sizes are:\n%s", output)
		}
		return err
	})
	c.waitForReadings(3)
	assert.Equal(t, "3000Mi", c.podsOf(web)[0].Spec.Containers[0].Resources.Limits.Memory().String())
	assert.Empty(t, c.audit().Evictions())
}
