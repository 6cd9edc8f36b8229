//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

// stuckSolo holds a drain open with its pod released, since its replacement is never Ready.
var stuckSolo = rig.App{Name: "solo", MilliCPU: 800, Annotations: map[string]string{rig.NeverReady: "true"}}

func TestTheUndoWorksWhateverIsBroken(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Pool{Name: "general", Size: 2, Min: 2})
	c.anchor(anchored)
	c.deploy(stuckSolo, spare)
	c.patchSolo(fmt.Sprintf(`{"generateName": "%s-"}`, c.solo().OwnerReferences[0].Name)) // As if its ReplicaSet had made it.
	c.startVerboseEbb()

	// midDrain breaks something while the pod is released, and expects both the node and the pod back.
	midDrain := func(name string, damage func(*testing.T, *testCluster)) {
		c.subtest(name, func(t *testing.T, c *testCluster) {
			c.operator().run("resume")
			c.waitForSolo("released", func(pod *corev1.Pod) bool { return metav1.GetControllerOf(pod) == nil })
			damage(t, c)
			c.waitUntilUnmarked(spare)
			c.waitForSolo("back", func(pod *corev1.Pod) bool {
				return metav1.GetControllerOf(pod) != nil && len(pod.OwnerReferences) == 1 && !metav1.HasAnnotation(pod.ObjectMeta, releaseMark)
			})
			c.waitForSoleReplica(stuckSolo)
		})
	}
	addComma := func(state string) string { return strings.Replace(state, "{", "{,", 1) }
	midDrain("a comma in the state", func(t *testing.T, c *testCluster) {
		damaged := c.editState(addComma)
		assert.Contains(t, c.operator().waitForEvent("Failed", "").Message, "invalid character ','")
		assert.Equal(t, damaged, c.storedState()["state.json.damaged"])
		assert.Contains(t, c.operator().status().Paused.Cause, "was damaged")
	})
	midDrain("a state that may not be written", func(_ *testing.T, c *testCluster) {
		c.editState(func(state string) string { return strings.Replace(state, `"version": 1`, `"version": 99`, 1) })
	})
	c.editState(func(state string) string { return strings.Replace(state, `"version": 99`, `"version": 1`, 1) })
	c.bounceEbb() // It would rest for as long as the back-off that it could not store.
	midDrain("a truncated claim", func(t *testing.T, c *testCluster) {
		require.NoError(t, c.AnnotateNode(t.Context(), spare, rig.ClaimAnnotation, `{"version":1,"na`))
	})
	midDrain("everything at once, with no Ebb running", func(t *testing.T, c *testCluster) {
		require.NoError(t, c.ebb.Stop())
		c.editState(addComma)
		c.patchSolo(fmt.Sprintf(`{"annotations": {%q: null}}`, releaseMark))
		require.NoError(t, c.EditNode(t.Context(), spare, func(node *corev1.Node) { delete(node.Annotations, rig.ClaimAnnotation) }))
		assert.Contains(t, c.operator().status().Paused.Cause, "was damaged")
		assert.Contains(t, c.operator().fail("resume"), "state.json.damaged")
		c.operator().run("disconnect", "--yes")
	})
	require.NoError(t, c.Client.AppsV1().Deployments(corev1.NamespaceDefault).Delete(t.Context(), stuckSolo.Name, metav1.DeleteOptions{}))
	c.deploy(web, spare, spare)
	require.NoError(t, c.ebb.Start())

	c.subtest("nodes that are patched all the time", func(t *testing.T, c *testCluster) {
		defer c.keepPatching(anchored, spare)()
		c.operator().run("resume")
		c.waitForStep(rig.HandedOver, spare)
		assert.Equal(t, []string{anchored, anchored}, c.nodesOf(web))
	})
	c.subtest("someone else's cordon on an emptied node", func(t *testing.T, c *testCluster) {
		require.False(t, c.node(spare).Spec.Unschedulable)
		c.setCordon(spare, true)
		require.NoError(t, c.CreateDeployment(t.Context(), rig.App{Name: "large", MilliCPU: 3000}, 1))
		c.waitForStep(rig.Unclaimed, spare)
		c.letEbbPlan()
		assert.Equal(t, []string{rig.Cordon}, rig.MarksOn(c.node(spare)))
		require.NoError(t, c.Client.AppsV1().Deployments(corev1.NamespaceDefault).Delete(t.Context(), "large", metav1.DeleteOptions{}))
		c.setCordon(spare, false)
	})
	c.subtest("a deleted state", func(t *testing.T, c *testCluster) {
		c.operator().run("resume")
		c.waitForStep(rig.HandedOver, spare)
		require.NoError(t, c.manualAutoscaler().deleteNode(t.Context(), "general", spare))
		c.waitForState(`"reported": 1`, true)
		c.operator().run("pause", "--reason=a sale")
		assert.Regexp(t, `paused since \S+ by \S+: a sale`, c.operator().run("status"))
		assert.Regexp(t, `^Paused by \S+\. `, c.operator().waitForEvent("Paused", "").Message)

		c.deleteConfigMaps("ebb-status", "ebb-state")
		c.waitFor("the running Ebb to say that it has put the state back", func(context.Context) error {
			if problems := c.operator().status().Problems; !strings.Contains(strings.Join(problems, " "), "was deleted") {
				return fmt.Errorf("the problems are %q", problems)
			}
			return nil
		})
		require.NoError(t, c.ebb.Stop())
		c.deleteConfigMaps("ebb-state")
		const putBack = "Ebb goes by its last copy"
		before := c.countOutput(c.ebb.Process, putBack)
		require.NoError(t, c.ebb.Start())
		c.waitForOutput(c.ebb.Process, putBack, before+1)
		assert.Contains(t, c.storedState()["state.json"], `"cause": "a sale"`)

		c.operator().run("disconnect", "--yes", "--backend=kwok")
		assert.Equal(t, 2, c.groups(rig.Namespace)[0].MinSize)
	})
}

func (c *testCluster) solo() *corev1.Pod {
	c.t.Helper()
	pod, err := c.Client.CoreV1().Pods(corev1.NamespaceDefault).Get(c.t.Context(), "solo-0", metav1.GetOptions{})
	require.NoError(c.t, err)
	return pod
}

func (c *testCluster) waitForSolo(what string, holds func(*corev1.Pod) bool) {
	c.t.Helper()
	c.waitFor("solo-0 to be "+what, func(context.Context) error {
		if pod := c.solo(); !holds(pod) {
			return fmt.Errorf("it has the owners %v and the annotations %v", pod.OwnerReferences, pod.Annotations)
		}
		return nil
	})
}

func (c *testCluster) patchSolo(metadata string) {
	c.t.Helper()
	_, err := c.Client.CoreV1().Pods(corev1.NamespaceDefault).Patch(c.t.Context(), "solo-0", types.MergePatchType, []byte(`{"metadata": `+metadata+`}`), metav1.PatchOptions{})
	require.NoError(c.t, err)
}

// editState returns the text that it has stored.
func (c *testCluster) editState(edit func(string) string) (stored string) {
	c.t.Helper()
	configMaps := c.Client.CoreV1().ConfigMaps(rig.Namespace)
	require.NoError(c.t, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		configMap, err := configMaps.Get(c.t.Context(), "ebb-state", metav1.GetOptions{})
		if err != nil {
			return err
		}
		stored = edit(configMap.Data["state.json"])
		configMap.Data["state.json"] = stored
		_, err = configMaps.Update(c.t.Context(), configMap, metav1.UpdateOptions{})
		return err
	}))
	return stored
}

func (c *testCluster) deleteConfigMaps(names ...string) {
	c.t.Helper()
	for _, name := range names {
		require.NoError(c.t, c.Client.CoreV1().ConfigMaps(rig.Namespace).Delete(c.t.Context(), name, metav1.DeleteOptions{}))
	}
}

// keepPatching gives the nodes a new label and annotation 20 times a second.
func (c *testCluster) keepPatching(nodes ...string) (stop func()) {
	ctx, cancel := context.WithCancel(c.t.Context())
	var patching sync.WaitGroup
	patching.Go(func() {
		wait.UntilWithContext(ctx, func(context.Context) {
			patch := fmt.Appendf(nil, `{"metadata": {"labels": {"tick": "%[1]d"}, "annotations": {"tick": "%[1]d"}}}`, time.Now().UnixNano())
			for _, name := range nodes {
				_, err := c.Client.CoreV1().Nodes().Patch(c.t.Context(), name, types.MergePatchType, patch, metav1.PatchOptions{})
				assert.NoError(c.t, err)
			}
		}, 50*time.Millisecond)
	})
	return func() {
		cancel()
		patching.Wait()
	}
}
