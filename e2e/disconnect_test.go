//go:build e2e

package e2e

import (
	"context"
	"errors"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/pools/kwok"
)

type printedMinimum struct {
	Pool                      string
	Current, Original, Starts int
}

type printedFootprint struct {
	ClaimedNodes, ReleasedPods, MarkedPods []string
	Minimums                               []printedMinimum
}

func (o operator) footprint() (footprint printedFootprint) {
	o.c.t.Helper()
	o.read(&footprint, "disconnect", "--dry-run")
	return footprint
}

func TestDisconnectPutsEverythingBack(t *testing.T) {
	t.Parallel()
	const idle = "general-2"
	c := newCluster(t, rig.Pool{Name: "general", Size: 3, Min: 3})
	c.anchor(anchored)
	// Its replacement is never Ready, so the drain stays open with the pod released.
	solo := rig.App{Name: "solo", MilliCPU: 2200, Annotations: map[string]string{rig.NeverReady: "true"}}
	c.deploy(solo, spare)
	want := c.nodeLooks()
	delete(want, idle)
	c.startEbb()
	c.startAutoscaler(rig.AutoscalerOptions{})
	c.waitForRemovals(1)
	c.waitFor("the pod to be released", func(context.Context) error {
		if len(c.operator().footprint().ReleasedPods) == 0 {
			return errors.New("none is")
		}
		return nil
	})
	require.NoError(t, c.ebb.Stop())

	c.subtest("it asks first", func(t *testing.T, c *testCluster) {
		assert.Equal(t, printedFootprint{
			ClaimedNodes: []string{spare}, ReleasedPods: []string{"default/solo-0"},
			Minimums: []printedMinimum{{Pool: "general", Current: 2, Original: 3, Starts: 1}},
		}, c.operator().footprint())
		stderr := c.operator().fail("disconnect")
		assert.Contains(t, stderr, "which can start 1 machine?")
		assert.Contains(t, stderr, "nothing was changed")
		assert.Equal(t, rig.Draining, rig.StepOf(c.node(spare)))
		assert.NotContains(t, c.storedState()["state.json"], "disconnected")
	})

	c.subtest("it is interrupted, and run again with no Ebb and no back end", func(t *testing.T, c *testCluster) {
		proxy, err := c.StartProxy(t.Context(), rig.UserTest)
		require.NoError(t, err)
		proxy.Refuse(func(call rig.Call) bool { return rig.IsWrite(call) && call.Resource == "pods" }, http.StatusForbidden)
		_, err = c.RunEbb(t.Context(), "disconnect", "--yes", proxy.Flag())
		require.ErrorContains(t, err, "restoring pod default/solo-0")

		assert.Contains(t, c.operator().fail("disconnect", "--yes"), "put back the minimum of pool general to 3")
		c.waitForNodeLooks(want)
		assert.Equal(t, "solo-0", c.waitForSoleReplica(solo).Name)
	})

	c.subtest("the minimums are kept", func(t *testing.T, c *testCluster) {
		c.operator().run("disconnect", "--keep-minimums")
		c.bounceEbb()
		c.letTimePass()
		assert.Equal(t, 2, c.groups(rig.Namespace)[0].MinSize)
		assert.Len(t, c.operator().footprint().Minimums, 1)
		assert.Equal(t, want, c.nodeLooks())
	})

	c.subtest("a running Ebb puts the minimum back", func(t *testing.T, c *testCluster) {
		c.operator().run("disconnect", "--yes")
		assert.Equal(t, 3, c.groups(rig.Namespace)[0].MinSize)
		assert.NotContains(t, c.storedState()["state.json"], `"lowering"`)
		assert.Contains(t, c.operator().run("disconnect"), "nothing to put back")
	})

	c.subtest("resume ends it", func(_ *testing.T, c *testCluster) {
		c.operator().run("resume")
		c.waitForStep(rig.Draining, spare)
	})
}

func TestDisconnectLeavesAMinimumThatIsNoLongerEbbs(t *testing.T) {
	t.Parallel()
	both := []rig.Pool{{Name: "general", Size: 2, Min: 2}, {Name: "other", Size: 3, Min: 3}}
	c := newCluster(t, both...)
	c.startEbb()
	c.startAutoscaler(rig.AutoscalerOptions{})
	c.waitForRemovals(3)
	require.NoError(t, c.ebb.Kill())
	require.NoError(t, kwok.New(c.Client, rig.Namespace).SetMinimum(t.Context(), "other", 0))

	c.operator().run("disconnect", "--yes", "--backend=kwok")

	groups := c.groups(rig.Namespace)
	assert.Equal(t, []int{2, 0}, []int{groups[0].MinSize, groups[1].MinSize})
	assert.Empty(t, c.operator().footprint().Minimums)
}
