package decide

import (
	"maps"
	"slices"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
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

// predatesANode tells a status that a sidecar left behind from one that it keeps up.
func predatesANode(status *state.Status, c *cluster.Cluster) bool {
	for _, n := range c.Nodes {
		if n.CreationTimestamp.After(status.Updated.Add(2 * state.Heartbeat)) {
			return true
		}
	}
	return false
}

func currentPools(published []state.PoolFacts, c *cluster.Cluster) []state.PoolFacts {
	for i := range published {
		published[i].Nodes = slices.DeleteFunc(published[i].Nodes, func(name string) bool { return c.Node(name) == nil })
	}
	return published
}

// onlyPool names the one pool of a cluster that has no pool labels.
const onlyPool = "default"

// ReportedPools describes the pools to an Ebb that has no back end: nodes are
// sorted by their labels, and sizes come from the autoscaler's status.
func ReportedPools(c *cluster.Cluster) []state.PoolFacts {
	members := map[string][]string{}
	for _, n := range c.Nodes {
		name := cluster.LabelledPool(n)
		members[name] = append(members[name], n.Name)
	}
	if unlabelled, ok := members[""]; ok && len(members) == 1 {
		members[onlyPool] = unlabelled
	}
	delete(members, "")

	status := c.AutoscalerStatus()
	var pools []state.PoolFacts
	for _, name := range slices.Sorted(maps.Keys(members)) {
		pools = append(pools, reportedPool(c, status, name, members[name]))
	}
	return pools
}

func reportedPool(c *cluster.Cluster, status *cluster.AutoscalerStatus, name string, nodes []string) state.PoolFacts {
	pool := state.PoolFacts{
		Name: name, Nodes: nodes, Direct: true, Reported: &state.Report{},
		CannotDelete: ebbv1.Obstacle{
			Cause: "Ebb has no back end, so it cannot delete a machine.",
			Fix:   "Let the autoscaler manage the pool, or give Ebb a --backend.",
		},
	}
	groups := &pool.Reported.Groups
	for _, member := range nodes {
		node := c.Node(member)
		if !marks.IsBeingDeleted(node) {
			pool.TargetSize++
		}
		group, found := status.GroupOf(node, name)
		if !found {
			continue
		}
		i := slices.IndexFunc(*groups, func(known state.Group) bool { return known.Name == group.Name })
		if i < 0 {
			i, *groups = len(*groups), append(*groups, state.Group{Name: group.Name, MinSize: group.Health.MinSize})
			pool.MinSize += group.Health.MinSize
			pool.MaxSize += group.Health.MaxSize
			pool.Growing = pool.Growing || group.IsScalingUp()
		}
		(*groups)[i].Nodes = append((*groups)[i].Nodes, member)
	}
	return pool
}

// labelledPools is for a cluster with no Ebb. It shows what one with a back end would do.
func labelledPools(c *cluster.Cluster) []state.PoolFacts {
	pools := ReportedPools(c)
	for i, p := range pools {
		pools[i] = state.PoolFacts{Name: p.Name, Nodes: p.Nodes, TargetSize: p.TargetSize, MinSize: p.MinSize, MaxSize: p.MaxSize, MinimumLowerable: true}
	}
	return pools
}
