//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"slices"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

// Most tests use a pool "general" of two nodes. One is anchored. The other is
// spare: its pods fit on the first, and they ask for 55% of it, so the
// autoscaler would never drain it.
const (
	anchored = "general-0"
	spare    = "general-1"
)

var (
	web = rig.App{Name: "web", MilliCPU: 1100}
	// stuckWeb holds a drain open: its first replacement is never Ready, so
	// Ebb leaves the second pod where it is.
	stuckWeb = rig.App{Name: web.Name, MilliCPU: web.MilliCPU, Annotations: map[string]string{rig.NeverReady: "true"}}
)

func (c *testCluster) makeSpare(app rig.App) {
	c.t.Helper()
	c.anchor(anchored)
	c.deploy(app, spare, spare)
}

// waitUntilMidDrain waits until one of [stuckWeb]'s two pods has moved.
func (c *testCluster) waitUntilMidDrain() {
	c.t.Helper()
	c.waitFor("one pod to move", func(context.Context) error {
		if nodes := c.nodesOf(stuckWeb); len(nodes) != 2 || nodes[0] != anchored {
			return fmt.Errorf("the pods are on %q", nodes)
		}
		return nil
	})
	c.waitForStep(rig.Draining, spare)
}

// unstick lets the present pods of [stuckWeb] become Ready.
func (c *testCluster) unstick() {
	c.t.Helper()
	pods, err := c.Pods(c.t.Context(), stuckWeb)
	require.NoError(c.t, err)
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:null}}}`, rig.NeverReady)
	for _, pod := range pods {
		if metav1.HasAnnotation(pod.ObjectMeta, rig.NeverReady) {
			_, err := c.Client.CoreV1().Pods(pod.Namespace).Patch(c.t.Context(), pod.Name, types.MergePatchType, patch, metav1.PatchOptions{})
			require.NoError(c.t, err)
		}
	}
}

// letDrainFinish lets every pod of [stuckWeb] become Ready, until both have moved.
func (c *testCluster) letDrainFinish() {
	c.t.Helper()
	c.waitFor("every pod to move", func(context.Context) error {
		nodes := c.nodesOf(stuckWeb)
		c.unstick()
		if len(nodes) != 2 || slices.Contains(nodes, spare) || slices.Contains(nodes, "") {
			return fmt.Errorf("the pods are on %q", nodes)
		}
		return nil
	})
}
