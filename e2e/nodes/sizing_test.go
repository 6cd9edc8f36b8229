//go:build nodes

package nodes_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/ebb-autoscaler/ebb/e2e/nodes"
	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// sizingOn has a floor above 26m, since all requests below that have the same weight in a cgroup.
const sizingOn rig.Settings = "settings: {sizing: {automaticallyOptimize: true, floor: {cpu: 100m}}}"

func testACut(t *testing.T, c testCluster) {
	idle := guestApp("idle", 400, "serve")
	c.deploy(idle, nodes.SecondNode)
	c.removeAfterwards(idle)
	before := c.onlyPodOf(idle)
	require.Equal(t, cpuWeightOf(before), c.get(before, "cgroup/cpu.weight"))

	c.deployChart(sizingOn)
	require.NoError(t, c.WaitForCuts(t.Context(), idle))

	after := c.onlyPodOf(idle)
	assert.Equal(t, cpuWeightOf(after), c.get(after, "cgroup/cpu.weight"))
	assert.Equal(t, before.Status.ContainerStatuses[0].ContainerID, after.Status.ContainerStatuses[0].ContainerID)
	assert.Zero(t, after.Status.ContainerStatuses[0].RestartCount)
	t.Logf("The request went from %s to %s, and cpu.weight from %s to %s",
		resourcesOf(before).Requests.Cpu(), resourcesOf(after).Requests.Cpu(), cpuWeightOf(before), cpuWeightOf(after))
}

// A hungry app needs more memory than its limit, and less than one raise gives it.
const (
	hungryLimit     = "128Mi"
	hungryMebibytes = "150"
)

func hungryApp(name string, args ...string) rig.App {
	app := guestApp(name, 50, append([]string{"serve"}, args...)...)
	asGuest := app.Edit
	app.Edit = func(pod *corev1.PodTemplateSpec) {
		asGuest(pod)
		pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(hungryLimit)}
	}
	return app
}

func testAnOOMKill(t *testing.T, c testCluster) {
	c.deployChart(sizingOn)
	app := hungryApp("spiky")
	c.deploy(app, nodes.SecondNode)
	c.removeAfterwards(app)
	before := c.onlyPodOf(app)

	_, err := c.tryGet(before, "occupy/"+hungryMebibytes)
	require.Error(t, err)
	after := c.waitForMoreMemory(app)

	assert.Equal(t, before.UID, after.UID)
	killed := after.Status.ContainerStatuses[0].LastTerminationState.Terminated
	require.NotNil(t, killed)
	assert.Equal(t, "OOMKilled", killed.Reason)
	// The pod has a cgroup too, whose limit the container cannot see.
	_, err = c.tryGet(after, "occupy/"+hungryMebibytes)
	assert.NoError(t, err)
}

// Before 1.37, a kubelet that resizes a stopped container leaves the pod's cgroup as it was, and reports success.
func testALoopOfOOMKills(t *testing.T, c testCluster) {
	c.deployChart(sizingOn)
	app := hungryApp("looping", "--mebibytes="+hungryMebibytes)
	require.NoError(t, c.CreateDeployment(t.Context(), app, 1))
	c.removeAfterwards(app)

	c.waitForMoreMemory(app)
}

// waitForMoreMemory returns a hungry app's pod once that is Ready with a higher limit, which its cgroup must have too.
func (c testCluster) waitForMoreMemory(app rig.App) *corev1.Pod {
	c.t.Helper()
	require.NoError(c.t, c.WaitForEachPod(c.t.Context(), app, "Ready with more memory", func(pod *corev1.Pod) bool {
		return resourcesOf(pod).Limits.Memory().Cmp(resource.MustParse(hungryLimit)) > 0 && rig.IsSettled(pod) && cluster.IsPodReady(pod)
	}))
	pod := c.onlyPodOf(app)
	limit := resourcesOf(pod).Limits.Memory()
	assert.Equal(c.t, fmt.Sprint(limit.Value()), c.get(pod, "cgroup/memory.max"))
	c.t.Logf("The limit went from %s to %s. Restarts: %d", hungryLimit, limit, pod.Status.ContainerStatuses[0].RestartCount)
	return pod
}

func resourcesOf(pod *corev1.Pod) *corev1.ResourceRequirements {
	return &pod.Spec.Containers[0].Resources
}

// cpuWeightOf follows the kubelet, which gives a core 1024 shares, and runc
// before 1.3.2, which maps shares from 2 to 262144 evenly onto weights from 1 to 10000.
func cpuWeightOf(pod *corev1.Pod) string {
	shares := resourcesOf(pod).Requests.Cpu().MilliValue() * 1024 / 1000
	return fmt.Sprint(1 + (shares-2)*9999/262142)
}
