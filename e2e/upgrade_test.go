//go:build e2e

package e2e

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

// envReleased names the binary of a release whose records are to become the test data.
const envReleased = "EBB_RELEASED_BINARY"

// TestUpgradeFromWhatAReleaseStored needs no old binary.
func TestUpgradeFromWhatAReleaseStored(t *testing.T) {
	t.Parallel()
	shared := newUpgradeCluster(t)
	shared.prepareEbb()
	for _, point := range upgradePoints {
		t.Run(point.name, func(t *testing.T) {
			c := shared.within(t)
			c.clear()
			c.takeOver(point, c.replay(point.file()))
		})
	}
}

// TestUpgradeFromARunningRelease rewrites the test data. Each point has a
// control plane of its own, so that the release meets nothing of a later Ebb's.
func TestUpgradeFromARunningRelease(t *testing.T) {
	binary := os.Getenv(envReleased)
	if binary == "" {
		t.Skip(envReleased + " is not set")
	}
	for _, point := range upgradePoints {
		t.Run(point.name, func(t *testing.T) {
			c := newUpgradeCluster(t)
			c.UseEbb(binary)
			point.reach(c.startRelease())
			stored := c.record()
			require.NoError(t, os.WriteFile(point.file(), point.encode(t, stored), 0o644))

			c.UseEbb(binaries.Ebb)
			c.prepareEbb()
			c.takeOver(point, stored)
		})
	}
}

// upgradePoint is a moment at which a release is killed. By then it has always
// removed a node below the pool's minimum, and stored overrides, events, calls and usage.
type upgradePoint struct {
	name string
	// reach lets the release work, and kills it.
	reach func(runningRelease)
	// step is the spare node's, and signs are words that the records then have.
	step  rig.Step
	signs []string
	// outcome checks what the current build makes of the work that was under way.
	outcome func(takeover)
}

func (p upgradePoint) file() string { return "testdata/released/" + p.name + ".yaml" }

var upgradePoints = []upgradePoint{
	{
		name:  "pod-released",
		reach: runningRelease.killWhileSoloIsReplaced,
		step:  rig.Draining, signs: []string{releaseMark, steeredMark, rig.NeverReady},
		outcome: takeover.finishesDrain,
	},
	{
		name:  "move-recorded",
		reach: func(r runningRelease) { r.killBefore(evictsPair) },
		step:  rig.Draining, signs: []string{`"replaces"`},
		outcome: takeover.finishesDrain,
	},
	{
		name:  "replacement-gated",
		reach: func(r runningRelease) { r.killBefore(steersPair) },
		step:  rig.Draining, signs: []string{rig.SteeringGate, `"takenAt"`},
		outcome: takeover.finishesDrain,
	},
	{
		name:  "waiting",
		reach: func(r runningRelease) { r.killAfter(entersStep(rig.Waiting)) },
		step:  rig.Waiting, signs: []string{corev1.LabelNodeExcludeBalancers},
		outcome: takeover.finishesDrain,
	},
	{
		name:  "minimum-lowered",
		reach: func(r runningRelease) { r.killAfter(setsMinimum) },
		step:  rig.HandingOver, signs: []string{"minimum: 1\n"},
		outcome: takeover.finishesDrain,
	},
	{
		name:  "handed-over",
		reach: func(r runningRelease) { r.killAfter(entersStep(rig.HandedOver)) },
		step:  rig.HandedOver, signs: []string{"minimum: 1\n"},
		outcome: takeover.finishesDrain,
	},
	{
		name: "paused",
		reach: func(r runningRelease) {
			r.killWhileSoloIsReplaced()
			r.operator().run("pause", "--reason="+upgradePause)
		},
		step: rig.Draining, signs: []string{releaseMark, upgradePause},
		outcome: takeover.undoesDrain,
	},
	{
		name:  "restarting",
		reach: runningRelease.killWhilePairIsRestarted,
		step:  rig.Unclaimed, signs: []string{`"restart"`, `"targets"`, sizedMark},
		outcome: takeover.finishesRestarts,
	},
}
