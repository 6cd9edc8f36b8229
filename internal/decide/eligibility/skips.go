// Package eligibility says what keeps a node apart from its pods: who owns it, what
// postpones its removal, and the limits of its pool.
package eligibility

import (
	"fmt"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// Skips returns the reasons for which a node is not Ebb's to touch.
func Skips(v *decide.View, n *decide.Node) []ebbv1.Reason {
	if marks.IsClaimed(n.Node) {
		return []ebbv1.Reason{n.Reason(ebbv1.InProgress, fmt.Sprintf("Node %s is on its way out.", n.Name), ebbv1.Fix{Advice: "Nothing to do."})}
	}
	reasons := OutOfScope(n)
	if marks.IsCordonedByOthers(n.Node) {
		reasons = append(reasons, n.Reason(ebbv1.Cordoned,
			fmt.Sprintf("Someone else cordoned node %s, and Ebb leaves their work alone.", n.Name),
			ebbv1.Fix{Advice: "If it should be in service", Command: text.Kubectl("uncordon", n.Name)}))
	}
	if !cluster.IsNodeReady(n.Node) {
		reasons = append(reasons, NotReady(n))
	}
	if marks.IsBeingDeleted(n.Node) {
		reasons = append(reasons, n.Reason(ebbv1.Deleting,
			fmt.Sprintf("Node %s is already being removed.", n.Name),
			ebbv1.Fix{Advice: "Nothing to do. If it stays for long, read its events", Command: text.Kubectl("describe", "node", n.Name)}))
	}
	minAge := v.Settings.NodeOptimization.MinNodeAge.Duration
	if grown := n.CreationTimestamp.Add(minAge).UTC(); minAge > 0 && v.Now.Before(grown) && !v.State.Replacement.Withdraws(n.Name) {
		reason := n.Reason(ebbv1.TooYoung,
			fmt.Sprintf("Node %s is younger than %s, until %s.", n.Name, text.Duration(minAge), text.Time(grown)),
			ebbv1.Fix{Advice: "Wait, or lower nodeOptimization.minNodeAge in the settings."})
		reason.Until = grown
		reasons = append(reasons, reason)
	}
	return reasons
}

// NotReady is the skip of a node that is not Ready.
func NotReady(n *decide.Node) ebbv1.Reason {
	return n.Reason(ebbv1.NotReady,
		fmt.Sprintf("Node %s is not Ready, so its pods could not be stopped cleanly.", n.Name),
		ebbv1.Fix{Advice: "The autoscaler removes unready nodes by its own rules. To find the cause", Command: text.Kubectl("describe", "node", n.Name)})
}

// OutOfScope returns the skips that lie in who owns a node. They end a claim too.
func OutOfScope(n *decide.Node) []ebbv1.Reason {
	if service := cluster.Serverless(n.Node); service != "" {
		return []ebbv1.Reason{n.Reason(ebbv1.NotInPool,
			fmt.Sprintf("Node %s is no machine: its pods run on %s, which bills for each and can join no pool.", n.Name, service),
			ebbv1.Fix{Advice: "Nothing to do. To pay less there, lower the pods' requests."})}
	}
	var reasons []ebbv1.Reason
	if label := cluster.KarpenterLabel(n.Node); label != "" && !n.Pool.IsKarpenters() {
		reasons = append(reasons, n.Reason(ebbv1.ManagedByKarpenter,
			fmt.Sprintf("Node %s has the label %s, so Karpenter decides when it goes.", n.Name, label),
			ebbv1.Fix{Advice: "To have Ebb work on it, set replacement.enabled, and give its NodePool the consolidation policy WhenEmpty", Command: text.Kubectl("get", "nodepools.karpenter.sh")}))
	}
	if cluster.IsControlPlane(n.Node) {
		reasons = append(reasons, n.Reason(ebbv1.ControlPlane,
			fmt.Sprintf("Node %s runs the control plane.", n.Name),
			ebbv1.Fix{Advice: "Resize the control plane with the tool that installed it."}))
	}
	p := n.Pool
	switch {
	case p == nil && len(reasons) == 0:
		return []ebbv1.Reason{n.Reason(ebbv1.NotInPool,
			fmt.Sprintf("Node %s is in no pool, so nothing could remove it.", n.Name),
			ebbv1.Fix{Advice: "Have the back end discover its node group. Without a running Ebb, pools come from labels", Command: text.Kubectl("label", "node", n.Name, cluster.PoolLabel+"=NAME")})}
	case p == nil:
		return reasons
	case !p.Enabled:
		fix := ebbv1.Fix{Advice: "Switch it on in the settings, or run", Command: text.Command("ebb", "pool", "enable", p.Name)}
		if p.Stored.Enabled != nil {
			fix = ebbv1.Fix{Advice: "See that the settings have it on, and clear its override", Command: state.ClearCommand(state.PoolKey(p.Name))}
		}
		reasons = append(reasons, p.Reason(ebbv1.PoolDisabled, fmt.Sprintf("Pool %s is switched off.", p.Name), fix))
	case p.Reported != nil && !p.IsFixed() && p.GroupOf(n) == nil:
		reasons = append(reasons, n.Reason(ebbv1.NotInPool,
			fmt.Sprintf("The autoscaler's status lists no node group that Ebb can tie to node %s, so nothing is known to remove it.", n.Name),
			ebbv1.Fix{Advice: "Give Ebb a back end with --backend, or name the node's group", Command: text.Kubectl("label", "node", n.Name, cluster.PoolLabel+"=GROUP")}))
	case p.AllOrNothing:
		reasons = append(reasons, p.Reason(ebbv1.PoolDisabled,
			fmt.Sprintf("Pool %s runs only at zero or at its maximum, so no single node of it can go.", p.Name),
			ebbv1.Fix{Advice: "Turn zeroOrMaxNodeScaling off for the node group if its nodes are independent."}))
	}
	if p.UpgradeSign != "" {
		reasons = append(reasons, p.Reason(ebbv1.Upgrading,
			fmt.Sprintf("Pool %s is being upgraded: %s.", p.Name, p.UpgradeSign),
			ebbv1.Fix{Advice: "Wait for the upgrade to end. If it has ended, take the leftover mark or cordon off that node."}))
	}
	return reasons
}
