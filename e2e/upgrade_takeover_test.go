//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

// takeover is the current build at work on what a release has stored.
type takeover struct {
	upgradeCluster
	stored *recording
	// earlierEvictions counts those in the audit log when the build started.
	earlierEvictions int
}

// takeOver starts the current build, and checks that it ends the release's work and loses none of its records.
func (c upgradeCluster) takeOver(point upgradePoint, stored *recording) {
	c.t.Helper()
	k := takeover{upgradeCluster: c, stored: stored, earlierEvictions: len(c.audit().Evictions())}
	// Only the release has had readings of solo, and only this build gets any of the anchor.
	c.metrics.Forget(upgradeSolo)
	c.metrics.UseAThird(upgradeAnchor)
	c.watch()
	solo, pair := c.watchReadiness(upgradeSolo), c.watchReadiness(upgradePair)

	require.NoError(c.t, c.ebb.Start())
	k.waitUntilUsageIsRewritten()
	point.outcome(k)

	k.waitUntilNothingIsUnderWay()
	assert.Equal(c.t, 1, solo.Lowest(), "the fewest Ready pods of solo")
	assert.Positive(c.t, pair.Lowest(), "the fewest Ready pods of pair")
	assert.Empty(c.t, c.history.Subjects(rig.PodUnschedulable))
	k.assertRecordsAreKept()
	k.assertMinimumIsRestored()
}

func (k takeover) finishesDrain() {
	k.t.Helper()
	k.assertEbbWaits()
	k.letPodsStartUntil(spare+" to be handed over", func(context.Context) error {
		require.Empty(k.t, k.history.Subjects(rig.NodeGivenBack))
		step := rig.StepOf(k.node(spare))
		require.NotEqual(k.t, rig.Unreadable, step)
		if step != rig.HandedOver {
			return fmt.Errorf("its step is %q", step)
		}
		return nil
	})
	assert.ElementsMatch(k.t, k.podsWhere(func(pod recordedPod) bool { return pod.Spec.NodeName == spare }), k.evicted())
	k.waitForAnswers(providerAnswers{
		groupMinimums: map[string]int32{upgradePool.Name: 2},
		targets:       map[string]int32{upgradePool.Name: 2},
		nodeMinimums:  map[string]int32{anchored: 2, spare: 1},
	}, k.ebb)
	require.NoError(k.t, k.manualAutoscaler().deleteNode(k.t.Context(), upgradePool.Name, spare))
	k.waitForRemovals(1)
	assert.Equal(k.t, 1, k.groups(rig.Namespace)[0].MinSize)
}

func (k takeover) undoesDrain() {
	k.t.Helper()
	require.Equal(k.t, &printedPause{Cause: upgradePause}, k.operator().status().Paused)
	k.waitUntilUnmarked(spare)
	assert.Equal(k.t, "solo-0", k.waitForSoleReplica(upgradeSolo).Name)
	k.operator().waitForEvent("Undone", spare)
	assert.Contains(k.t, k.operator().waitForReason(spare, "Paused").Message, upgradePause)
	assert.Empty(k.t, k.evicted())
	assert.Equal(k.t, k.stored.Minimum, k.groups(rig.Namespace)[0].MinSize)
}

func (k takeover) finishesRestarts() {
	k.t.Helper()
	k.assertEbbWaits()
	k.letPodsStartUntil("both restarts to be over", func(context.Context) error {
		var restarted []string
		for _, entry := range k.operator().entries() {
			if entry.Kind == "Restarted" {
				restarted = append(restarted, entry.Pod)
			}
			require.False(k.t, entry.Kind == "Failed" && entry.Pod != "", entry.Message)
		}
		if slices.Sort(restarted); !slices.Equal(restarted, []string{"default/pair-0", "default/pair-1"}) {
			return fmt.Errorf("those of %q are", restarted)
		}
		return nil
	})
	assert.Equal(k.t, k.podsWhere(func(pod recordedPod) bool { return isNamedAfter(upgradePair, pod.Name) && pod.GenerateName == "" }), k.evicted())
	for _, app := range upgradeApps {
		for _, pod := range k.podsOf(app.App) {
			var sized struct {
				Original map[string]corev1.ResourceRequirements
			}
			require.NoError(k.t, json.Unmarshal([]byte(pod.Annotations[sizedMark]), &sized), pod.Name)
			original := sized.Original["main"].Requests
			assert.Equal(k.t, app.MilliCPU, original.Cpu().MilliValue(), "the original size of %s", pod.Name)
			assert.True(k.t, app.IsCut(pod), "%s should have its new size", pod.Name)
		}
	}
}

// assertEbbWaits gives Ebb the chance to evict a pod while a replacement from before the kill is still starting.
func (k takeover) assertEbbWaits() {
	k.t.Helper()
	if len(k.podsWhere(func(pod recordedPod) bool { return metav1.HasAnnotation(pod.ObjectMeta, rig.NeverReady) })) == 0 {
		return
	}
	k.waitFor("Ebb to rely on its webhook", func(context.Context) error {
		entries := k.operator().entries()
		if !slices.ContainsFunc(entries, func(entry printedEntry) bool {
			return entry.Kind == "WebhookWorking" && entry.Time.After(k.stored.Time)
		}) {
			return fmt.Errorf("the events are %+v", entries)
		}
		return nil
	})
	k.waitForReadings(1)
	require.Empty(k.t, k.evicted(), "a replacement is still starting")
}

func (k takeover) podsWhere(chosen func(recordedPod) bool) (names []string) {
	for _, pod := range k.stored.Pods {
		if chosen(pod) {
			names = append(names, pod.Name)
		}
	}
	return names
}

func (k takeover) evicted() (pods []string) {
	k.t.Helper()
	for _, eviction := range k.audit().Evictions()[k.earlierEvictions:] {
		pods = append(pods, eviction.Name)
	}
	return pods
}
