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
	undo := func(ctx context.Context, v *decide.View) (bool, error) {
		return e.UndoDrains(ctx, v, "Ebb is being disconnected.")
	}
	for _, task := range []task{undo, e.mover.SettleTickets, e.pools.AdjustShields, e.AdjustDeletionCosts, e.launcher.Advance, e.pools.Karpenter.Release} {
		done, taskErr := task(ctx, v)
		changed, errs = changed || done, append(errs, taskErr)
	}
	return changed, errors.Join(append(errs, e.drainer.TurnPodsAway(ctx, v, drain.Avoided{}))...)
}

// UndoDrains puts claimed nodes back in service, and then their released pods, even if the state cannot be written.
// The cause is in whole sentences. Call it with a new view until nothing changes.
func (e *Executor) UndoDrains(ctx context.Context, v *decide.View, cause string) (changed bool, err error) {
	for _, n := range v.Claimed {
		if claim := n.ClaimToUndo(); claim != nil && !e.mayBeDying(v, n, claim) {
			undoErr := e.drainer.Undo(ctx, v, n, cause)
			changed, err = changed || undoErr == nil, errors.Join(err, undoErr)
		}
	}
	restored, podsErr := e.mover.RestoreStrayPods(ctx, v)
	return changed || restored, errors.Join(err, podsErr)
}

func (e *Executor) mayBeDying(v *decide.View, n *decide.Node, claim *marks.Claim) bool {
	// With no back end to ask, a deletion that Ebb requested may have succeeded.
	unknown := !e.pools.HasBackend() && !claim.DeletingSince.IsZero()
	return unknown || marks.IsBeingDeleted(n.Node) || claim.IsDeleting(v.Now) || lifecycle.MachineIsGone(v, n)
}

// RestoreMinimums is [provision.Pools.RestoreMinimums].
func (e *Executor) RestoreMinimums(ctx context.Context, v *decide.View) (changed bool, err error) {
	return e.pools.RestoreMinimums(ctx, v)
}
