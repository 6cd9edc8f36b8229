package planner

import (
	"maps"
	"slices"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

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
		CannotDelete: state.Obstacle{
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

// groupOf returns the autoscaler's group for a node of a reported pool, or nil.
func (p *pool) groupOf(n *node) *state.Group {
	for i, group := range p.Reported.Groups {
		if slices.Contains(group.Nodes, n.Name) {
			return &p.Reported.Groups[i]
		}
	}
	return nil
}
