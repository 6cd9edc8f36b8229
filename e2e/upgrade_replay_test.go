//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

// clear takes away the workloads, the nodes and all that an Ebb has recorded.
func (c upgradeCluster) clear() {
	c.t.Helper()
	options, all := metav1.DeleteOptions{}, metav1.ListOptions{}
	ctx, apps, core := c.t.Context(), c.Client.AppsV1(), c.Client.CoreV1()
	for _, configMap := range c.configMaps() {
		require.NoError(c.t, core.ConfigMaps(rig.Namespace).Delete(ctx, configMap.Name, options))
	}
	// A controller that has not heard of its owner's end may create the children again.
	c.waitFor("the cluster to be empty", func(ctx context.Context) error {
		require.NoError(c.t, errors.Join(
			apps.Deployments(corev1.NamespaceDefault).DeleteCollection(ctx, options, all),
			apps.ReplicaSets(corev1.NamespaceDefault).DeleteCollection(ctx, options, all),
			core.Pods(corev1.NamespaceDefault).DeleteCollection(ctx, options, all),
		))
		// Pods end on their nodes, so that no late clean-up hits the next pod of the same name.
		if len(c.allPods()) == 0 {
			require.NoError(c.t, core.Nodes().DeleteCollection(ctx, options, all))
		}
		if left := c.uids(); len(left) > 0 {
			return fmt.Errorf("it has %v", left)
		}
		return nil
	})
}

// replay builds a recorded cluster in an empty one, as if the release had just
// been killed. It returns the recording with the UIDs and times that it now has.
func (c upgradeCluster) replay(file string) *recording {
	c.t.Helper()
	text, err := os.ReadFile(file)
	require.NoError(c.t, err)
	then := decodeRecording(c.t, string(text))
	pool := upgradePool
	pool.Size, pool.Min = len(then.Nodes), then.Minimum
	require.NoError(c.t, c.AddPools(c.t.Context(), rig.Namespace, pool))

	// Ebb compares the age of pods with its records, and no client can set that.
	// So the work is dated after the original pods and before their replacements.
	c.createPods(then, func(pod recordedPod) bool { return pod.GenerateName == "" })
	shift := time.Now().Truncate(time.Second).Sub(c.startOfWork(then).Truncate(time.Second))
	c.createPods(then, func(pod recordedPod) bool { return pod.GenerateName != "" })
	c.waitUntilPodsRest()
	for _, app := range upgradeApps {
		require.NoError(c.t, c.Adopt(c.t.Context(), app.App, app.replicas))
	}

	now := decodeRecording(c.t, shiftTimes(c.t, replaceUIDs(string(text), then.UIDs, c.uids()), shift))
	for _, configMap := range now.ConfigMaps {
		for key, packed := range configMap.BinaryData {
			configMap.BinaryData[key] = shiftUsage(c.t, packed, then.Time, shift)
		}
	}
	c.putInPlace(now)
	c.waitFor("the records to be of the past", func(context.Context) error {
		if ahead := time.Until(now.Time); ahead > 0 {
			return fmt.Errorf("they are %s ahead", ahead)
		}
		return nil
	})
	return now
}

// startOfWork is when the drain under way began, or else the time of the recording.
func (c upgradeCluster) startOfWork(r *recording) time.Time {
	c.t.Helper()
	node := r.spareNode()
	if rig.StepOf(node) != rig.Draining {
		return r.Time
	}
	var claim struct{ ClaimedAt time.Time }
	require.NoError(c.t, json.Unmarshal([]byte(node.Annotations[rig.ClaimAnnotation]), &claim))
	return claim.ClaimedAt
}

// createPods leaves out the owners, which do not exist yet.
func (c upgradeCluster) createPods(r *recording, chosen func(recordedPod) bool) {
	c.t.Helper()
	for _, pod := range r.Pods {
		if chosen(pod) {
			pod.OwnerReferences = nil
			_, err := c.Client.CoreV1().Pods(corev1.NamespaceDefault).Create(c.t.Context(), &corev1.Pod{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}, metav1.CreateOptions{})
			require.NoError(c.t, err)
		}
	}
}

func (c upgradeCluster) putInPlace(r *recording) {
	c.t.Helper()
	ctx, core := c.t.Context(), c.Client.CoreV1()
	for _, recorded := range r.Nodes {
		require.NoError(c.t, c.EditNode(ctx, recorded.Name, func(node *corev1.Node) {
			node.Labels, node.Annotations = recorded.Labels, recorded.Annotations
			node.Spec.Taints, node.Spec.Unschedulable = recorded.Spec.Taints, recorded.Spec.Unschedulable
		}))
	}
	for _, pod := range r.Pods {
		patch, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: pod.ObjectMeta})
		require.NoError(c.t, err)
		_, err = core.Pods(corev1.NamespaceDefault).Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		require.NoError(c.t, err)
	}
	for _, configMap := range r.ConfigMaps {
		_, err := core.ConfigMaps(rig.Namespace).Create(ctx, &configMap, metav1.CreateOptions{})
		require.NoError(c.t, err)
	}
}

func replaceUIDs(text string, then, now map[string]types.UID) string {
	for object, uid := range then {
		text = strings.ReplaceAll(text, string(uid), string(now[object]))
	}
	return text
}
