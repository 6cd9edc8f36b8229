package planner

import (
	"fmt"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/text"
	"github.com/ebb-autoscaler/ebb/internal/verdict"
)

func (n *node) reason(code verdict.Code, message, fix string) verdict.Reason {
	return verdict.Reason{Code: code, Object: verdict.Object("Node", n), Message: message, Fix: fix}
}

func (p *pool) reason(code verdict.Code, message, fix string) verdict.Reason {
	return verdict.Reason{Code: code, Object: "Pool " + p.Name, Message: message, Fix: fix}
}

// skips returns the reasons for which a node is not Ebb's to touch.
func (v *View) skips(n *node) []verdict.Reason {
	if marks.IsClaimed(n.Node) {
		return v.awaited(n)
	}
	reasons := outOfScope(n)
	if marks.IsCordonedByOthers(n.Node) {
		reasons = append(reasons, n.reason(verdict.Cordoned,
			fmt.Sprintf("Someone else cordoned node %s, and Ebb leaves their work alone.", n.Name),
			"If it should be in service: "+text.Kubectl("uncordon", n.Name)))
	}
	if !cluster.IsNodeReady(n.Node) {
		reasons = append(reasons, notReady(n))
	}
	if marks.IsBeingDeleted(n.Node) {
		reasons = append(reasons, n.reason(verdict.Deleting,
			fmt.Sprintf("Node %s is already being removed.", n.Name),
			"Nothing to do. If it stays for long, read its events: "+text.Kubectl("describe", "node", n.Name)))
	}
	minAge := v.Settings.NodeOptimization.MinNodeAge.Duration
	if grown := n.CreationTimestamp.Add(minAge).UTC(); minAge > 0 && v.Now.Before(grown) {
		reason := n.reason(verdict.TooYoung,
			fmt.Sprintf("Node %s is younger than %s, until %s.", n.Name, text.Duration(minAge), verdict.Time(grown)),
			"Wait, or lower nodeOptimization.minNodeAge in the settings.")
		reason.Until = grown
		reasons = append(reasons, reason)
	}
	return reasons
}

func notReady(n *node) verdict.Reason {
	return n.reason(verdict.NotReady,
		fmt.Sprintf("Node %s is not Ready, so its pods could not be stopped cleanly.", n.Name),
		"The autoscaler removes unready nodes by its own rules. To find the cause: "+text.Kubectl("describe", "node", n.Name))
}

// outOfScope returns the skips that lie in who owns a node. They end a claim too.
func outOfScope(n *node) []verdict.Reason {
	if service := cluster.Serverless(n.Node); service != "" {
		return []verdict.Reason{n.reason(verdict.NotInPool,
			fmt.Sprintf("Node %s is no machine: its pods run on %s, which bills for each and can join no pool.", n.Name, service),
			"Nothing to do. To pay less there, lower the pods' requests.")}
	}
	var reasons []verdict.Reason
	if label := cluster.KarpenterLabel(n.Node); label != "" {
		reasons = append(reasons, n.reason(verdict.ManagedByKarpenter,
			fmt.Sprintf("Node %s has the label %s, so Karpenter decides when it goes.", n.Name, label),
			"Set the consolidation policy of its NodePool: "+text.Kubectl("get", "nodepools.karpenter.sh")))
	}
	if cluster.IsControlPlane(n.Node) {
		reasons = append(reasons, n.reason(verdict.ControlPlane,
			fmt.Sprintf("Node %s runs the control plane.", n.Name),
			"Resize the control plane with the tool that installed it."))
	}
	p := n.pool
	switch {
	case p == nil && len(reasons) == 0:
		return []verdict.Reason{n.reason(verdict.NotInPool,
			fmt.Sprintf("Node %s is in no pool, so nothing could remove it.", n.Name),
			"Have the back end discover its node group. Without a running Ebb, pools come from labels: "+text.Kubectl("label", "node", n.Name, cluster.PoolLabel+"=NAME"))}
	case p == nil:
		return reasons
	case !p.enabled:
		fix := "Switch it on in the settings, or run: " + text.Command("ebb", "pool", "enable", p.Name)
		if p.stored.Enabled != nil {
			fix = "See that the settings have it on, and clear its override: " + state.ClearCommand(state.PoolKey(p.Name))
		}
		reasons = append(reasons, p.reason(verdict.PoolDisabled, fmt.Sprintf("Pool %s is switched off.", p.Name), fix))
	case p.Reported != nil && !p.fixed && p.groupOf(n) == nil:
		reasons = append(reasons, n.reason(verdict.NotInPool,
			fmt.Sprintf("The autoscaler's status lists no node group that Ebb can tie to node %s, so nothing is known to remove it.", n.Name),
			"Give Ebb a back end with --backend, or name the node's group: "+text.Kubectl("label", "node", n.Name, cluster.PoolLabel+"=GROUP")))
	case p.AllOrNothing:
		reasons = append(reasons, p.reason(verdict.PoolDisabled,
			fmt.Sprintf("Pool %s runs only at zero or at its maximum, so no single node of it can go.", p.Name),
			"Turn zeroOrMaxNodeScaling off for the node group if its nodes are independent."))
	}
	if p.upgradeSign != "" {
		reasons = append(reasons, p.reason(verdict.Upgrading,
			fmt.Sprintf("Pool %s is being upgraded: %s.", p.Name, p.upgradeSign),
			"Wait for the upgrade to end. If it has ended, take the leftover mark or cordon off that node."))
	}
	return reasons
}
