//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
	"github.com/ebb-autoscaler/ebb/internal/testing/tooltest"
)

func TestNoDrainFollowsAReplacementThatIsNotReady(t *testing.T) {
	t.Parallel()
	broken := rig.App{Name: "broken", MilliCPU: 100, Annotations: map[string]string{rig.NeverReady: "true"}}
	c := newCluster(t, rig.Pool{Name: "general", Size: 4, Min: 1})
	c.anchor(anchored)
	c.anchor("general-3") // The node on which the replacement fails takes no other pod.
	c.deploy(broken, spare, anchored)
	c.deploy(rig.App{Name: "web", MilliCPU: 500}, "general-2", "general-2")
	c.startEbb()
	c.startAutoscaler(addsOnly)
	c.waitForPodStates("anchor-"+anchored+" Running Ready", "anchor-general-3 Running Ready", "broken Running Ready", "broken Running", "web Running Ready", "web Running Ready")

	c.subtest("the drain is not done", func(t *testing.T, c *testCluster) {
		c.letTimePass()
		assert.Equal(t, rig.Draining, rig.StepOf(c.node(spare)))
		assert.Contains(t, c.operator().run("why", spare), "is not Ready")
	})
	c.subtest("nor does the next start once it is undone", func(t *testing.T, c *testCluster) {
		c.reconfigure(expiredDrainTimeout)
		c.waitUntilUnmarked(spare)
		c.reconfigureAndWait()
		c.waitForReason("general-2", "BackingOff")
		c.letTimePass()
		assert.Equal(t, []string{spare}, c.history.Subjects(rig.NodeDraining))
	})
	c.subtest("until the replacement is Ready", func(t *testing.T, c *testCluster) {
		pods, err := c.Pods(t.Context(), broken)
		require.NoError(t, err)
		for _, pod := range pods {
			patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:null}}}`, rig.NeverReady)
			_, err := c.Client.CoreV1().Pods(pod.Namespace).Patch(t.Context(), pod.Name, "application/merge-patch+json", patch, metav1.PatchOptions{})
			require.NoError(t, err)
		}
		c.waitForStep(rig.HandedOver, "general-2")
	})
}

func TestAReleasedPodKeepsAnOwnerAndItsTraffic(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Pool{Name: "general", Size: 2, Min: 1})
	c.anchor(anchored)
	c.deploy(stuckWeb, spare)
	hash := c.waitForSoleReplica(stuckWeb).Labels[appsv1.DefaultDeploymentUniqueLabelKey]
	services := c.Client.CoreV1().Services(corev1.NamespaceDefault)
	_, err := services.Create(t.Context(), &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: "stable"},
		Spec:       corev1.ServiceSpec{Selector: map[string]string{appsv1.DefaultDeploymentUniqueLabelKey: hash}, Ports: []corev1.ServicePort{{Port: 80}}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	c.startEbb()
	c.startAutoscaler(addsOnly)

	c.subtest("a Service that selects by hash holds the node", func(t *testing.T, c *testCluster) {
		assert.Contains(t, c.operator().waitForReason(spare, "Downtime").Message, "Service default/stable")
		c.letTimePass()
		assert.Empty(t, c.history.Subjects(rig.NodeDraining))
	})
	c.subtest("without it, the Deployment owns the released pod", func(t *testing.T, c *testCluster) {
		require.NoError(t, services.Delete(t.Context(), "stable", metav1.DeleteOptions{}))
		c.waitUntilSurging(stuckWeb)
		c.waitFor("the ReplicaSet to let go", func(ctx context.Context) error {
			pod, err := c.Client.CoreV1().Pods(corev1.NamespaceDefault).Get(ctx, stuckWeb.Name+"-0", metav1.GetOptions{})
			if err == nil && (len(pod.OwnerReferences) != 1 || pod.OwnerReferences[0].Kind != "Deployment" || metav1.GetControllerOf(pod) != nil) {
				return fmt.Errorf("its owners are %v", pod.OwnerReferences)
			}
			return err
		})
	})
}

func TestNoPodGoesToANodeThatIsShortOfMemory(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Pool{Name: "general", Size: 2, Min: 1})
	c.anchor(anchored)
	c.deploy(rig.App{Name: "web", MilliCPU: 1100}, spare, spare)
	metrics, err := c.StartMetrics(t.Context())
	require.NoError(t, err)
	metrics.UseMemory(anchored, "15Gi")
	c.startEbb()
	c.startAutoscaler(addsOnly)

	assert.Contains(t, c.operator().waitForReason(spare, "NoRoom").Message, "over 90% of memory")
	c.letTimePass()
	assert.Empty(t, c.history.Subjects(rig.NodeDraining))

	metrics.UseMemory(anchored, "2Gi")
	c.waitForStep(rig.HandedOver, spare)
}

func TestSmallPodsLeaveTheLastRoomToALargeOnesRollout(t *testing.T) {
	t.Parallel()
	general := rig.Pool{Name: "general", Size: 5, Min: 1, Max: 6}
	c := newCluster(t, general)
	large, small := rig.App{Name: "large", MilliCPU: 2500}, rig.App{Name: "small", MilliCPU: 400}
	c.anchor(anchored)
	c.deploy(large, general.Nodes()[1:]...)
	c.startEbb()
	c.waitForNode(anchored, "tainted", func(node *corev1.Node) bool { return slices.Contains(rig.MarksOn(node), rig.RoomTaint) })

	require.NoError(t, c.CreateDeployment(t.Context(), small, 4))
	require.NoError(t, c.WaitForPods(t.Context(), small, 4))
	assert.NotContains(t, c.nodesOf(small), anchored, "though it is the emptiest")

	c.operator().run("pause")
	c.waitUntilUnmarked(anchored)
}

func TestThePrintedFixesFreeWhatTheySay(t *testing.T) {
	t.Parallel()
	kubectl := tooltest.Require(t, "kubectl")
	c := newCluster(t, rig.Pool{Name: "general", Size: 3, Min: 1})
	c.anchor(anchored)
	strict := rig.App{Name: "strict", MilliCPU: 100}
	c.deploy(strict, spare, "general-2")
	c.deploy(rig.App{Name: "files", MilliCPU: 100, Edit: func(pod *corev1.PodTemplateSpec) { ct.EmptyDir("files", "/data")(&pod.Spec) }}, spare, "general-2")
	c.requireAvailable(strict, 2)
	require.Contains(t, c.operator().run("plan"), "0 can go")

	objects := c.operator().run("fixes", "-o", "yaml", c.operator().configFlag())
	file := filepath.Join(t.TempDir(), "fixes.yaml")
	require.NoError(t, os.WriteFile(file, []byte(objects), 0o600))
	apply := exec.CommandContext(t.Context(), kubectl, "--kubeconfig", c.Kubeconfig(rig.UserTest), "--cache-dir", t.TempDir(),
		"apply", "--server-side", "--field-manager=ebb-fixes", "--force-conflicts", "-f", file)
	output, err := apply.CombinedOutput()
	require.NoError(t, err, "%s", output)

	assert.Contains(t, objects, "2 nodes, as one of 2 changes")
	c.startEbb()
	c.waitForStep(rig.HandedOver, spare, "general-2")
}
