package decide

import (
	"math"
	"slices"
	"time"

	"github.com/robfig/cron/v3"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

// addPools makes a pool of each of the input's, and of each NodePool that is Ebb's to work on.
func (v *View) addPools() {
	var nodePools []*Pool
	for _, nodePool := range v.Cluster.NodePools {
		isTaken := slices.ContainsFunc(v.PoolFacts, func(facts state.PoolFacts) bool { return facts.Name == nodePool.Name })
		if v.Settings.Replacement.Enabled && nodePool.LeavesUnderusedNodes() && !isTaken {
			p := v.newPool(v.factsOf(nodePool))
			p.NodePool, nodePools = nodePool, append(nodePools, p)
		}
	}
	for _, facts := range v.PoolFacts {
		if len(nodePools) > 0 {
			// A NodePool's nodes may have another pool's label too.
			facts.Nodes = slices.DeleteFunc(slices.Clone(facts.Nodes), func(name string) bool { return v.Node(name) != nil && v.Node(name).Pool != nil })
		}
		v.Pools = append(v.Pools, v.newPool(facts))
	}
	v.Pools = append(v.Pools, nodePools...)
}

func (v *View) factsOf(nodePool *cluster.NodePool) state.PoolFacts {
	facts := state.PoolFacts{Name: nodePool.Name, Nodes: []string{}}
	for _, n := range v.Nodes {
		if n.Labels[cluster.NodePoolLabel] != nodePool.Name || cluster.NodeClaimOf(n.Node) == "" {
			continue
		}
		if facts.Nodes = append(facts.Nodes, n.Name); !marks.IsBeingDeleted(n.Node) {
			facts.TargetSize++
		}
	}
	return facts
}

// IsKarpenters reports whether the pool is a NodePool. It may be nil.
func (p *Pool) IsKarpenters() bool { return p != nil && p.NodePool != nil }

// defaultBudget is that of a NodePool with none.
var defaultBudget = cluster.NodePoolBudget{Nodes: "10%"}

func (p *Pool) disruptionLimit(now time.Time) int {
	limit, budgets := math.MaxInt, p.NodePool.Spec.Disruption.Budgets
	if len(budgets) == 0 {
		budgets = []cluster.NodePoolBudget{defaultBudget}
	}
	for _, budget := range budgets {
		if (len(budget.Reasons) == 0 || slices.Contains(budget.Reasons, "Underutilized")) && isActive(budget, now) {
			nodes, _ := intstr.GetScaledValueFromIntOrPercent(new(intstr.Parse(budget.Nodes)), len(p.Members), true) // One that does not parse allows none.
			limit = min(limit, nodes)
		}
	}
	return limit
}

// isActive is true of a schedule that does not parse.
func isActive(budget cluster.NodePoolBudget, now time.Time) bool {
	if budget.Schedule == "" {
		return true
	}
	schedule, err := cron.ParseStandard("TZ=UTC " + budget.Schedule)
	return err != nil || !schedule.Next(now.Add(-budget.Duration.Duration)).After(now)
}

// DisruptionsAllowed returns how many more of the pool's nodes may be out of service, before and after those that Ebb has claimed.
func (p *Pool) DisruptionsAllowed(now time.Time) (inAll, further int) {
	if p.NodePool == nil {
		return math.MaxInt, math.MaxInt
	}
	inAll, claimed := p.disruptionLimit(now), 0
	for _, n := range p.Members {
		if marks.IsClaimed(n.Node) {
			claimed++
		} else if marks.IsBeingDeleted(n.Node) || !cluster.IsNodeReady(n.Node) {
			inAll--
		}
	}
	return inAll, inAll - claimed
}
