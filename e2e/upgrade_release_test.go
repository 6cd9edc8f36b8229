//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

// withoutNewerKeys takes out of the rig's settings what the release would refuse.
const withoutNewerKeys rig.Settings = "nodeOptimization: {settleTime: null}"

// runningRelease is a released Ebb whose calls pass a proxy.
type runningRelease struct {
	upgradeCluster
	proxy *rig.Proxy
}

// startRelease builds the cluster, and has the release store all that the
// points have in common. An annotation keeps it off the spare node.
func (c upgradeCluster) startRelease() runningRelease {
	c.t.Helper()
	ctx, idle := c.t.Context(), upgradePool.Nodes()[2]
	require.NoError(c.t, c.AddPools(ctx, rig.Namespace, upgradePool))
	require.NoError(c.t, c.AnnotateNode(ctx, spare, rig.RemovalDisabled, "true"))
	require.NoError(c.t, c.RunBarePod(ctx, upgradeAnchor, anchored))
	for _, app := range upgradeApps {
		c.deploy(app.App, slices.Repeat([]string{spare}, app.replicas)...)
	}
	proxy, err := c.StartProxy(ctx, rig.UserSecondEbb)
	require.NoError(c.t, err)
	options := c.ebbOptions(withoutNewerKeys)
	options.User, options.Flags = rig.UserSecondEbb, append(options.Flags, proxy.Flag())
	c.ebb = c.startEbbWith(options)

	// After its first sample, Ebb stores usage only once an hour and when it stops.
	c.waitForReadings(3)
	c.bounceEbb()

	c.operator().run("overrides", "set", "nodeOptimization.waitBeforeRemoving", "0s")
	c.operator().run("grant-node-deletion")
	c.operator().run("pool", "enable", upgradePool.Name)
	c.waitForStep(rig.HandedOver, idle)
	autoscaler := c.manualAutoscaler()
	c.waitFor("the deletion of "+idle, func(ctx context.Context) error { return autoscaler.deleteNode(ctx, upgradePool.Name, idle) })
	c.operator().waitForEvent("Removed", idle)
	c.operator().waitForCalls("change", "NodeGroupDeleteNodes")
	require.NoError(c.t, c.ebb.WaitForSteering(ctx))
	return runningRelease{upgradeCluster: c, proxy: proxy}
}

func (r runningRelease) startDrain() {
	r.t.Helper()
	require.NoError(r.t, r.EditNode(r.t.Context(), spare, func(node *corev1.Node) { delete(node.Annotations, rig.RemovalDisabled) }))
}

// killBefore drains the spare node up to a call, which is never made.
func (r runningRelease) killBefore(match rig.Match) {
	r.t.Helper()
	r.drainUntilKilled(func(kill func()) {
		r.proxy.Before(match, func(rig.Call) bool {
			kill()
			return false
		})
	})
}

// killAfter drains the spare node up to a write, which is made and never answered.
func (r runningRelease) killAfter(match rig.Match) {
	r.t.Helper()
	r.drainUntilKilled(func(kill func()) {
		r.proxy.After(match, func(_ rig.Call, code int) {
			if code < http.StatusMultipleChoices {
				kill()
			}
		})
	})
}

func (r runningRelease) drainUntilKilled(arm func(kill func())) {
	r.t.Helper()
	var killed atomic.Bool
	release := r.ebb
	arm(func() {
		if err := release.Kill(); err != nil {
			r.t.Error(err) // This is not the test's goroutine.
		}
		killed.Store(true)
	})
	r.startDrain()
	r.letPodsStartUntil("the release to be killed", func(context.Context) error {
		if !killed.Load() {
			return errors.New("it has not made the call")
		}
		return nil
	})
}

func (r runningRelease) killWhileSoloIsReplaced() {
	r.t.Helper()
	r.startDrain()
	r.killOnceStarting(upgradeSolo)
}

func (r runningRelease) killWhilePairIsRestarted() {
	r.t.Helper()
	r.operator().run("overrides", "set", "sizing.automaticallyOptimize", "true")
	require.NoError(r.t, r.WaitForCuts(r.t.Context(), upgradeSolo))
	r.killOnceStarting(upgradePair)
}

// killOnceStarting kills the release while it waits for a replacement to be Ready.
func (r runningRelease) killOnceStarting(app rig.App) {
	r.t.Helper()
	r.waitFor("a replacement of "+app.Name+" to start", func(context.Context) error {
		if !slices.ContainsFunc(r.startingPods(), func(pod *corev1.Pod) bool {
			return isNamedAfter(app, pod.Name) && pod.Status.Phase == corev1.PodRunning
		}) {
			return fmt.Errorf("its pods are on %q", r.nodesOf(app))
		}
		return nil
	})
	require.NoError(r.t, r.ebb.Kill())
}

func isNamedAfter(app rig.App, pod string) bool { return strings.HasPrefix(pod, app.Name+"-") }

func evictsPair(call rig.Call) bool {
	return rig.IsEviction(call) && isNamedAfter(upgradePair, call.Name)
}

func steersPair(call rig.Call) bool {
	return call.Agent == rig.AgentSteering && rig.IsWrite(call) && isNamedAfter(upgradePair, call.Name)
}

func setsMinimum(call rig.Call) bool { return rig.IsWrite(call) && call.Name == "ebb-kwok" }

func entersStep(step rig.Step) rig.Match {
	return func(call rig.Call) bool { return call.Resource == "nodes" && bytes.Contains(call.Body, []byte(step)) }
}
