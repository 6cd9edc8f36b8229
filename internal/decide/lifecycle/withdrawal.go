package lifecycle

import (
	"slices"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/eligibility"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// withdrawing lets go of each machine once it is on its way out. One that may have pods is drained like any other node.
func (r replacing) withdrawing() (Decision, error) {
	var (
		nodes    []*decide.Node
		starting *decide.Node
	)
	for i, launch := range r.Launches {
		switch n := r.view.Node(launch.Node); {
		case launch.IsAwaited():
			return due(WithdrawMachine{i}), nil
		case n == nil || marks.IsBeingDeleted(n.Node) || n.Claim != nil && !n.Claim.Step.HasPods():
			return due(ForgetMachine{Launch: i}), nil
		case n.Pool != nil && !cluster.IsNodeReady(n.Node) && !r.hasPods(n):
			// In an autoscaler's pool, a machine that is still starting may be one that pods are waiting for.
			if launch.NodeClaim != "" || r.view.Now.Sub(launch.AskedAt) > r.view.Settings.Replacement.LaunchTimeout.Duration {
				return due(WithdrawMachine{i}), nil
			}
			starting = n
		default:
			if reasons := slices.Concat(eligibility.DryRun(r.view), eligibility.Pauses(r.view, n)); len(reasons) > 0 {
				return due(ForgetMachine{i, reasons[0].Message}), nil
			}
			nodes = append(nodes, n)
		}
	}
	if starting != nil {
		return awaiting("node %s is still starting", starting.Name), nil
	}
	if slices.ContainsFunc(nodes, func(n *decide.Node) bool { return n.Claim != nil }) {
		return awaiting("%s left to drain", text.Count(len(nodes), "node")), nil
	}
	cause, err := r.causeToStay(nodes, len(nodes))
	if cause == "" {
		return awaiting("the drain of node %s has yet to start", nodes[0].Name), err
	}
	return due(ForgetMachine{0, cause}), nil
}

func (r replacing) hasPods(n *decide.Node) bool {
	return slices.ContainsFunc(r.view.Cluster.PodsOn(n.Name), cluster.MustMove)
}
