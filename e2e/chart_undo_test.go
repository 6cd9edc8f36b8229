//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/internal/testing/helmtest"
	"github.com/ebb-autoscaler/ebb/internal/testing/manifest"
	"github.com/ebb-autoscaler/ebb/pools/kwok"
)

const uninstallWatcher = "ebb-uninstall-watcher"

// newChartCluster has a spare node in a pool at its minimum, and room for the chart's pods.
func newChartCluster(t *testing.T) *testCluster {
	t.Helper()
	helmtest.New(t)
	c := newCluster(t, rig.Pool{Name: "general", Size: 2, Min: 2}, rig.Pool{Name: "system", Size: 1})
	c.makeSpare(rig.App{Name: "web", MilliCPU: 1100, Pool: "general"})
	return c
}

func (c *testCluster) assertAllIsPutBack() {
	c.t.Helper()
	assert.Empty(c.t, rig.MarksOn(c.node(spare)))
	assert.Equal(c.t, 2, c.groups(rig.Namespace)[0].MinSize)
	for _, configuration := range c.webhookConfigurations() {
		assert.Empty(c.t, configuration.Webhooks[0].Rules)
	}
}

func TestAChangeToAReleaseThatCannotUndoHasThatDoneFirst(t *testing.T) {
	t.Parallel()
	c := newChartCluster(t)
	webhook := c.webhookBehindAService()
	live := theChart("upgrade", withTheRigsAccount, asExtraArgs(webhook))
	readOnly := []string{"--set=settings.dryRun=true", "--set=rbac.readOnly=true"}
	c.mustHelm(chartValues, slices.Concat(theChart("install", withTheRigsAccount, asExtraArgs(webhook)), readOnly)...)
	c.startTheChartsPrograms(webhook)
	// The roles come and go under the running Ebb.
	c.mayBeDenied = func(request rig.Request) bool { return request.User != rig.UserHook }

	c.subtest("a rollback with nothing to undo stops nothing", func(t *testing.T, c *testCluster) {
		c.waitForEvents("is now the one that acts", 1)
		c.helmWithHook("ebb-undo", "", "rollback", "ebb", "1")
		assert.NotContains(t, c.operator().run("events"), "All work is stopped")
	})
	for name, change := range map[string][]string{"a rollback": {"rollback", "ebb", "1"}, "an upgrade": slices.Concat(live, readOnly)} {
		c.subtest(name, func(_ *testing.T, c *testCluster) {
			c.mustHelm(chartValues, live...)
			c.operator().run("resume")
			c.waitForStep(rig.HandedOver, spare)
			c.waitForMinimum(1)

			c.helmWithHook("ebb-undo", chartValues, change...)

			c.assertAllIsPutBack()
		})
	}
}

// Argo CD renders the chart without a cluster. To delete it, it takes the last wave first, and waits until that is gone.
func TestEbbIsDisconnectedByAToolThatRunsNoHook(t *testing.T) {
	t.Parallel()
	c := newChartCluster(t)
	release := helmtest.New(t).Render(chartValues+"podAnnotations: {"+rig.StopDelay+": 1h}", "--no-hooks", "--set=webhook.enabled=false,settings.autoscalerProfile.expander=least-waste")
	require.NoError(t, c.Create(t.Context(), release))
	c.ebb = c.startEbbWith(rig.EbbOptions{Installed: release})
	options := addsOnly
	options.Installed = release
	c.startAutoscaler(options)
	c.waitForStep(rig.HandedOver, spare)
	c.waitForMinimum(1)
	require.NoError(t, c.ebb.Kill())
	// Its account had no roles for a moment.
	c.mayBeDenied = func(request rig.Request) bool { return request.User != rig.UserHook }
	pods := c.Client.CoreV1().Pods(rig.Namespace)

	c.subtest("the watcher changes nothing when it is moved", func(t *testing.T, c *testCluster) {
		pod, watcher := c.startWatcher()
		require.NoError(t, pods.Delete(t.Context(), pod, metav1.DeleteOptions{}))
		c.endPod(pod, watcher)
		assert.Equal(t, 1, c.countOutput(watcher, "nothing was changed"))
		assert.Equal(t, rig.HandedOver, rig.StepOf(c.node(spare)))
	})

	c.subtest("and puts all back when it is deleted", func(t *testing.T, c *testCluster) {
		later := release.Where(func(object manifest.Object) bool {
			return object.GetAnnotations()["argocd.argoproj.io/sync-wave"] != ""
		})
		require.Equal(t, manifest.Manifest{manifest.Find[*appsv1.Deployment](release, uninstallWatcher)}, later)
		pod, watcher := c.startWatcher()
		foreground := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)}
		require.NoError(t, c.Client.AppsV1().Deployments(rig.Namespace).Delete(t.Context(), uninstallWatcher, foreground))
		require.NotNil(t, c.deployment(uninstallWatcher).DeletionTimestamp, "it should wait for its pod")
		c.endPod(pod, watcher)

		c.assertAllIsPutBack()
		c.waitFor("the watcher to be gone", func(ctx context.Context) error {
			list, err := c.Client.AppsV1().Deployments(rig.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + uninstallWatcher})
			if err == nil && len(list.Items) > 0 {
				return fmt.Errorf("it has the finalizers %q", list.Items[0].Finalizers)
			}
			return err
		})
	})
}

func (c *testCluster) startWatcher() (pod string, _ *rig.Process) {
	c.t.Helper()
	var running []corev1.Pod
	c.waitFor("the watcher's pod", func(ctx context.Context) error {
		list, err := c.Client.CoreV1().Pods(rig.Namespace).List(ctx, metav1.ListOptions{LabelSelector: "ebb.dev/runs=" + uninstallWatcher, FieldSelector: "status.phase=Running"})
		if err != nil {
			return err
		}
		if running = list.Items; len(running) != 1 {
			return fmt.Errorf("%d run", len(running))
		}
		return nil
	})
	process, err := c.StartPod(c.t.Context(), &running[0])
	require.NoError(c.t, err)
	c.waitForOutput(process, "Waiting to disconnect", 1)
	return running[0].Name, process
}

// endPod plays the kubelet of a pod that is being deleted.
func (c *testCluster) endPod(name string, process *rig.Process) {
	c.t.Helper()
	pods := c.Client.CoreV1().Pods(rig.Namespace)
	c.waitFor("the deletion of pod "+name, func(ctx context.Context) error {
		pod, err := pods.Get(ctx, name, metav1.GetOptions{})
		if err == nil && pod.DeletionTimestamp == nil {
			return fmt.Errorf("it is %s", pod.Status.Phase)
		}
		return err
	})
	require.NoError(c.t, process.Stop())
	require.NoError(c.t, pods.Delete(c.t.Context(), name, *metav1.NewDeleteOptions(0)))
}

func TestAnUnattendedDisconnectIsHeldUpOnlyByAMinimumThatItCouldLose(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Pool{Name: "general", Size: 2, Min: 2})
	unattended := []string{"disconnect", "--yes", "--backend=kwok", "--unattended"}
	c.startEbb()
	c.startAutoscaler(addsOnly)
	c.waitForMinimum(1)
	require.NoError(t, c.ebb.Stop())
	configMaps := c.Client.CoreV1().ConfigMaps(rig.Namespace)

	require.NoError(t, configMaps.Delete(t.Context(), "ebb-kwok", metav1.DeleteOptions{}))
	assert.Contains(t, c.operator().fail(unattended...), "cannot put back the minimum of pool general", "with the back end broken")

	require.NoError(t, kwok.Install(t.Context(), c.Client, rig.Namespace, []kwok.Group{{ID: "other", MaxSize: 1, Fixed: true}}))
	assert.Contains(t, c.operator().fail("disconnect", "--yes", "--backend=kwok"), "shows no pool general")
	c.operator().run(unattended...)

	for _, name := range []string{"ebb-kwok", "ebb-state", "ebb-status"} {
		require.NoError(t, configMaps.Delete(t.Context(), name, metav1.DeleteOptions{}))
	}
	c.operator().run(unattended...)
}
