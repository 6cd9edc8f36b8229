package planner

import (
	"fmt"

	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/text"
	"github.com/ebb-autoscaler/ebb/internal/verdict"
)

const giveBackend = "Lower the minimum at the cloud, or give Ebb a --backend with the permission to do so."

// limits returns the reasons for which a pool cannot lose a node and be left
// with that many serving. A node is drained only if its removal can follow.
func (v *View) limits(p *pool, left int, by marks.Actor) []verdict.Reason {
	var reasons []verdict.Reason
	if left < 1 {
		reasons = append(reasons, p.reason(verdict.LastNode,
			fmt.Sprintf("It is the last node in service of pool %s, and every pool keeps one.", p.Name),
			"If the pool is not needed, delete it, or give it a minimum of 0 and let the autoscaler empty it."))
	}
	return append(append(reasons, v.minimumLimit(p, left, by)...), v.deletionLimit(p, by)...)
}

func (s *simulation) limitsOn(at *site, by marks.Actor) []verdict.Reason {
	isLeft := func(n *node) bool { return n.isServing() && !s.sites[n.index].emptied }
	return append(s.limits(at.pool, s.left[at.pool]-1, by), s.groupLimit(at.node, isLeft)...)
}

func (v *View) minimumLimit(p *pool, left int, by marks.Actor) []verdict.Reason {
	keptBy := func(message, fix string) []verdict.Reason {
		return []verdict.Reason{p.reason(verdict.PoolMinimum, fmt.Sprintf("Pool %s would fall below %s", p.Name, message), fix)}
	}
	nodes := func(count int) string { return text.Count(count, "node") }
	switch barred := p.stored.LoweringBarred; {
	case left < p.LowestMinimum && (left < p.MinSize || p.fixed):
		return keptBy(nodes(p.LowestMinimum)+", the fewest that its cloud allows.", "Move the workloads to another pool, or give this one smaller machines.")
	case left >= p.minimum:
	case left < p.MinSize && p.Reported != nil:
		return keptBy("the minimum of "+nodes(p.MinSize)+" in the autoscaler's status.", giveBackend)
	case !v.Settings.LowerMinimums || by != marks.NodeOptimization:
		return keptBy("its minimum of "+nodes(p.minimum)+".", "Lower the pool's minimum, or let node optimization do so with lowerMinimums: true in the settings.")
	case left < p.MinSize && !p.MinimumLowerable:
		return keptBy("its back end's minimum of "+nodes(p.MinSize)+", which Ebb cannot lower.",
			"Lower the minimum at the provider, and keep the one that you want as the pool's minSize in the settings.")
	case left < p.MinSize && barred.IsActive(v.Now):
		return []verdict.Reason{p.barredReason(verdict.PoolMinimum, fmt.Sprintf("Pool %s would fall below its back end's minimum of %s, which Ebb leaves alone", p.Name, nodes(p.MinSize)), barred)}
	}
	return nil
}

func (v *View) deletionLimit(p *pool, by marks.Actor) []verdict.Reason {
	var reasons []verdict.Reason
	if p.fixed && (!v.State.MayDeleteFixedPoolNodes(v.Settings) || by == marks.Evictor) {
		reasons = append(reasons, p.reason(verdict.NoDeletePermission,
			fmt.Sprintf("Pool %s has a fixed size, so only Ebb could delete the machine, and it has not been allowed to.", p.Name),
			"Let the autoscaler manage the pool, or run: ebb grant-node-deletion"))
	}
	switch {
	case p.CloudAutoscaled && p.fixed:
		reasons = append(reasons, p.reason(verdict.NoDeletePermission,
			fmt.Sprintf("The settings call pool %s fixed, but its cloud's autoscaler resizes it.", p.Name),
			"Take fixed out of the pool's settings, or turn its autoscaling off."))
	case p.CloudAutoscaled || p.Reported != nil && !p.fixed:
		// The autoscaler has ways to delete a machine that Ebb lacks.
	case p.CannotDelete != state.Obstacle{}:
		reasons = append(reasons, p.reason(verdict.NoDeletePermission, p.CannotDelete.Cause, text.Inert(p.CannotDelete.Fix)))
	case p.stored.DeletionBarred.IsActive(v.Now):
		reasons = append(reasons, p.barredReason(verdict.NoDeletePermission, "Ebb empties no node of pool "+p.Name, p.stored.DeletionBarred))
	}
	return reasons
}

func (p *pool) barredReason(code verdict.Code, message string, bar *state.BackOff) verdict.Reason {
	reason := p.reason(code, fmt.Sprintf("%s until %s. %s", message, verdict.Time(bar.Until), bar.Cause),
		"Mend the cause, then run: "+text.Command("ebb", "pool", "resume", p.Name))
	reason.Until = bar.Until
	return reason
}

// groupLimit is for a pool that the autoscaler sees as several groups, each with its own minimum.
func (v *View) groupLimit(n *node, isLeft func(*node) bool) []verdict.Reason {
	if n.pool.Reported == nil || len(n.pool.Reported.Groups) < 2 {
		return nil
	}
	group, left := n.pool.groupOf(n), 0
	if group == nil {
		return nil
	}
	for _, name := range group.Nodes {
		if other := v.nodeByName[name]; other != nil && other != n && isLeft(other) {
			left++
		}
	}
	if left >= group.MinSize {
		return nil
	}
	return []verdict.Reason{n.pool.reason(verdict.PoolMinimum,
		fmt.Sprintf("Node group %s of pool %s would fall below its minimum of %s.", group.Name, n.pool.Name, text.Count(group.MinSize, "node")),
		"Lower the minimum at the cloud.")}
}
