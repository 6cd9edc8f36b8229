package eligibility

import (
	"fmt"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

const giveBackend = "Lower the minimum at the cloud, or give Ebb a --backend with the permission to do so."

// PoolLimits returns the reasons for which a pool cannot lose a node and be left
// with that many serving. A node is drained only if its removal can follow.
func PoolLimits(v *decide.View, p *decide.Pool, left int, by ebbv1.Method) []ebbv1.Reason {
	var reasons []ebbv1.Reason
	// A pool that may be empty was perhaps so before the launch. Any other has lost its older nodes meanwhile.
	if mayEmpty := by == ebbv1.Withdrawal && p.Minimum == 0; left < 1 && !mayEmpty {
		reasons = append(reasons, p.Reason(ebbv1.LastNode,
			fmt.Sprintf("It is the last node in service of pool %s, and every pool keeps one.", p.Name),
			ebbv1.Fix{Advice: "If the pool is not needed, delete it, or give it a minimum of 0 and let the autoscaler empty it."}))
	}
	return append(append(reasons, minimumLimit(v, p, left, by)...), deletionLimit(v, p, by)...)
}

func minimumLimit(v *decide.View, p *decide.Pool, left int, by ebbv1.Method) []ebbv1.Reason {
	keptBy := func(message string, fix ebbv1.Fix) []ebbv1.Reason {
		return []ebbv1.Reason{p.Reason(ebbv1.PoolMinimum, fmt.Sprintf("Pool %s would fall below %s", p.Name, message), fix)}
	}
	nodes := func(count int) string { return text.Count(count, "node") }
	switch barred := p.Stored.LoweringBarred; {
	case left < p.LowestMinimum && (left < p.MinSize || p.IsFixed()):
		return keptBy(nodes(p.LowestMinimum)+", the fewest that its back end allows.", ebbv1.Fix{Advice: "Move the workloads to another pool, or give this one smaller machines."})
	case left >= p.Minimum:
	case left < p.MinSize && p.Reported != nil:
		return keptBy("the minimum of "+nodes(p.MinSize)+" in the autoscaler's status.", ebbv1.Fix{Advice: giveBackend})
	case !v.Settings.LowerMinimums || !by.MayChangeCloud():
		return keptBy("its minimum of "+nodes(p.Minimum)+".", ebbv1.Fix{Advice: "Lower the pool's minimum, or let node optimization do so with lowerMinimums: true in the settings."})
	case left < p.MinSize && !p.MinimumLowerable:
		return keptBy("its back end's minimum of "+nodes(p.MinSize)+", which Ebb cannot lower.",
			ebbv1.Fix{Advice: "Lower the minimum at the provider, and keep the one that you want as the pool's minSize in the settings."})
	case left < p.MinSize && barred.IsActive(v.Now):
		return []ebbv1.Reason{barredReason(p, ebbv1.PoolMinimum, fmt.Sprintf("Pool %s would fall below its back end's minimum of %s, which Ebb leaves alone", p.Name, nodes(p.MinSize)), barred)}
	}
	return nil
}

func deletionLimit(v *decide.View, p *decide.Pool, by ebbv1.Method) []ebbv1.Reason {
	var reasons []ebbv1.Reason
	if p.IsFixed() && (!v.State.MayDeleteFixedPoolNodes(v.Settings) || !by.MayChangeCloud()) {
		reasons = append(reasons, p.Reason(ebbv1.NoDeletePermission,
			fmt.Sprintf("Pool %s has a fixed size, so only Ebb could delete the machine, and it has not been allowed to.", p.Name),
			ebbv1.Fix{Advice: "Let the autoscaler manage the pool, or run", Command: "ebb grant-node-deletion"}))
	}
	switch {
	case p.CloudAutoscaled && p.IsFixed():
		reasons = append(reasons, p.Reason(ebbv1.NoDeletePermission,
			fmt.Sprintf("The settings call pool %s fixed, but its cloud's autoscaler resizes it.", p.Name),
			ebbv1.Fix{Advice: "Take fixed out of the pool's settings, or turn its autoscaling off."}))
	case p.CloudAutoscaled || p.Reported != nil && !p.IsFixed():
		// The autoscaler has ways to delete a machine that Ebb lacks.
	case p.CannotDelete != ebbv1.Obstacle{}:
		reasons = append(reasons, p.Reason(ebbv1.NoDeletePermission, p.CannotDelete.Cause, ebbv1.Fix{Advice: text.Inert(p.CannotDelete.Fix)}))
	case p.Stored.DeletionBarred.IsActive(v.Now):
		reasons = append(reasons, barredReason(p, ebbv1.NoDeletePermission, "Ebb empties no node of pool "+p.Name, p.Stored.DeletionBarred))
	}
	return reasons
}

func barredReason(p *decide.Pool, code ebbv1.Code, message string, bar *state.BackOff) ebbv1.Reason {
	reason := p.Reason(code, fmt.Sprintf("%s until %s. %s", message, text.Time(bar.Until), bar.Cause),
		ebbv1.Fix{Advice: "Mend the cause, then run", Command: text.Command("ebb", "pool", "resume", p.Name)})
	reason.Until = bar.Until
	return reason
}

// GroupLimit is for a pool that the autoscaler sees as several groups, each with its own minimum.
func GroupLimit(v *decide.View, n *decide.Node, isLeft func(*decide.Node) bool) []ebbv1.Reason {
	if n.Pool.Reported == nil || len(n.Pool.Reported.Groups) < 2 {
		return nil
	}
	group, left := n.Pool.GroupOf(n), 0
	if group == nil {
		return nil
	}
	for _, name := range group.Nodes {
		if other := v.Node(name); other != nil && other != n && isLeft(other) {
			left++
		}
	}
	if left >= group.MinSize {
		return nil
	}
	return []ebbv1.Reason{n.Pool.Reason(ebbv1.PoolMinimum,
		fmt.Sprintf("Node group %s of pool %s would fall below its minimum of %s.", group.Name, n.Pool.Name, text.Count(group.MinSize, "node")),
		ebbv1.Fix{Advice: "Lower the minimum at the cloud."})}
}

// ZoneLimit keeps a node whose zone is not a fullest one. A machine that has turned out to be of no use goes all the same.
func ZoneLimit(n *decide.Node, zones *decide.Zones, by ebbv1.Method) []ebbv1.Reason {
	fuller := zones.FullerThan(n)
	if fuller == "" || by == ebbv1.Withdrawal {
		return nil
	}
	return []ebbv1.Reason{n.Pool.Reason(ebbv1.ZoneBalance,
		fmt.Sprintf("Pool %s would be left with %s in zone %s and %d in the zone of node %s, and its cloud keeps the zones even.",
			n.Pool.Name, text.Count(zones.Size(fuller), "machine"), fuller, max(zones.Size(n.Zone())-1, 0), n.Name),
		ebbv1.Fix{Advice: text.Inert(fmt.Sprintf("Free a node in zone %s, or give each zone a pool of its own.", fuller))})}
}
