package act

import (
	"context"
	"errors"

	"github.com/ebb-autoscaler/ebb/internal/act/drain"
	"github.com/ebb-autoscaler/ebb/internal/act/steering"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/lifecycle"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

// Disconnect takes Ebb's marks off nodes and pods, whatever the settings and the
// pools are. The view's state must say that Ebb is disconnected. Call it with a
// new view until none are left.
func (e *Executor) Disconnect(ctx context.Context, v *decide.View) (changed bool, err error) {
	var errs []error
	for _, pod := range v.Cluster.UnboundPods() {
		if marks.IsGatedBy(pod, v.Namespace) {
			gateErr := steering.Ungate(ctx, e.client.Kubernetes, pod, v.Namespace)
			changed, errs = changed || gateErr == nil, append(errs, gateErr)
		}
	}
	for _, n := range v.Claimed {
		if n.Claim != nil && !e.mayBeDying(v, n) {
			undoErr := e.drainer.Undo(ctx, v, n, "Ebb is being disconnected.")
			changed, errs = changed || undoErr == nil, append(errs, undoErr)
		}
	}
	for _, task := range []task{e.mover.SettleTickets, e.mover.RestoreStrayPods, e.pools.AdjustShields, e.AdjustDeletionCosts, e.launcher.Advance, e.pools.Karpenter.Release} {
		done, taskErr := task(ctx, v)
		changed, errs = changed || done, append(errs, taskErr)
	}
	return changed, errors.Join(append(errs, e.drainer.TurnPodsAway(ctx, v, drain.Avoided{}))...)
}

func (e *Executor) mayBeDying(v *decide.View, n *decide.Node) bool {
	// With no back end to ask, a deletion that Ebb requested may have succeeded.
	unknown := !e.pools.HasBackend() && !n.Claim.DeletingSince.IsZero()
	return unknown || marks.IsBeingDeleted(n.Node) || n.Claim.IsDeleting(v.Now) || lifecycle.MachineIsGone(v, n)
}

// RestoreMinimums is [provision.Pools.RestoreMinimums].
func (e *Executor) RestoreMinimums(ctx context.Context, v *decide.View) (changed bool, err error) {
	return e.pools.RestoreMinimums(ctx, v)
}
