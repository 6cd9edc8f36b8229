//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

func TestASlowDrainDoesNotHoldUpTheOthers(t *testing.T) {
	t.Parallel()
	c := steeringCluster{testCluster: newCluster(t, rig.Pool{Name: "general", Size: 6})}
	var err error
	c.proxy, err = c.StartProxy(t.Context(), rig.UserEbb)
	require.NoError(t, err)
	// Each of the three nodes that stay has room for one of the three pods. The smallest is drained first.
	for i := range 3 {
		require.NoError(t, c.RunBarePod(t.Context(), rig.App{Name: fmt.Sprint("anchor-", i), MilliCPU: 1500}, fmt.Sprint("general-", i)))
	}
	slow := rig.App{Name: "slow", MilliCPU: 1500, Annotations: map[string]string{rig.StartDelay: "1h"}}
	c.deploy(slow, "general-3")
	c.deploy(rig.App{Name: "web", MilliCPU: 2000}, "general-4")
	c.deploy(rig.App{Name: "api", MilliCPU: 2000}, "general-5")

	c.startSteering("nodeOptimization: {maxConcurrentDrains: 2, rolloutRoom: false}")

	c.waitForEvents("Every replacement is Ready", 2)
	c.waitForStep(rig.Draining, "general-3")
	assert.Empty(t, c.history.Subjects(rig.PodUnschedulable))
	assert.Empty(t, c.history.Subjects(rig.NodeGivenBack))
}
