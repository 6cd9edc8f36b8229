package planner

import (
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

// KnownPools returns the pools without asking a back end: as the sidecar published
// them, or by their nodes' labels if the status is nil or too old.
func KnownPools(status *state.Status, c *cluster.Cluster) []state.PoolFacts {
	if status != nil && len(status.Pools) > 0 && !predatesANode(status, c) {
		return currentPools(status.Pools, c)
	}
	return labelledPools(c)
}
