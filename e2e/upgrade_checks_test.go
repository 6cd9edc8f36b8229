//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"regexp"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

var anyUID = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// waitUntilUsageIsRewritten makes sure that what is read later has passed through the current build.
func (k takeover) waitUntilUsageIsRewritten() {
	k.t.Helper()
	k.waitFor("Ebb to store usage", func(context.Context) error {
		usage := k.operator().usage()
		if _, found := usage[upgradeAnchor.Name]; !found {
			return fmt.Errorf("it is %+v", usage)
		}
		return nil
	})
}

// waitUntilNothingIsUnderWay waits until each app has its replicas, Ready and
// unmarked, and the state refers to no pod, as a ticket or a restart does.
func (k takeover) waitUntilNothingIsUnderWay() {
	k.t.Helper()
	k.waitUntilPodsAreOwned()
	k.waitFor("no pod to be steered or restarted", func(context.Context) error {
		for _, pod := range k.allPods() {
			if hasGate(pod) || pod.Status.NominatedNodeName != "" {
				return fmt.Errorf("%s has the gates %v and the nomination %q", pod.Name, pod.Spec.SchedulingGates, pod.Status.NominatedNodeName)
			}
		}
		if state := k.storedState()["state.json"]; anyUID.MatchString(state) {
			return fmt.Errorf("the state is %s", state)
		}
		return nil
	})
}

// assertRecordsAreKept has the build stop first, so that it writes all that it holds in memory.
func (k takeover) assertRecordsAreKept() {
	k.t.Helper()
	assert.Empty(k.t, k.operator().status().Problems)
	require.NoError(k.t, k.ebb.Stop())
	before, after := k.stored.Printed, k.operator().records()
	assert.ElementsMatch(k.t, before.Overrides, after.Overrides)
	assert.Subset(k.t, after.Events, before.Events)
	assert.Greater(k.t, len(after.Events), len(before.Events), "the log should go on")
	assert.Subset(k.t, after.Deletions, before.Deletions)
	require.Contains(k.t, before.Usage, upgradeSolo.Name)
	assert.Equal(k.t, before.Usage[upgradeSolo.Name], after.Usage[upgradeSolo.Name])
}

func (k takeover) assertMinimumIsRestored() {
	k.t.Helper()
	assert.Equal(k.t, upgradePool.Min, k.operator().status().Pools[0].OriginalMinimum)
	k.operator().run("disconnect", "--yes", "--backend=kwok")
	assert.Equal(k.t, upgradePool.Min, k.groups(rig.Namespace)[0].MinSize)
}
