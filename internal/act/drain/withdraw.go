package drain

import (
	"context"
	"errors"

	"github.com/ebb-autoscaler/ebb/internal/act/steering"
	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

// Withdraw takes Ebb's marks off nodes and pods, whatever the settings and the
// pools are. The view's state must say that Ebb is disconnected. Call it with a
// new view until none are left.
func (d *Drainer) Withdraw(ctx context.Context, view *planner.View) (changed bool, err error) {
	var errs []error
	for _, pod := range view.Cluster.UnboundPods() {
		if marks.IsGatedBy(pod, view.Namespace) {
			gateErr := steering.Ungate(ctx, d.Client, pod, view.Namespace)
			changed, errs = changed || gateErr == nil, append(errs, gateErr)
		}
	}
	for _, claimed := range view.Claims() {
		if w := (work{d, claimed, view}); claimed.Claim != nil && !w.mayBeDying() {
			undoErr := w.undo(ctx, "Ebb is being disconnected.")
			changed, errs = changed || undoErr == nil, append(errs, undoErr)
		}
	}
	settled, ticketErr := d.settleTicket(ctx, view)
	restored, podsErr := d.restoreStrayPods(ctx, view)
	unshielded, shieldsErr := d.adjustShields(ctx, view)
	return changed || settled && ticketErr == nil || restored || unshielded, errors.Join(append(errs, ticketErr, podsErr, shieldsErr, d.TurnPodsAway(ctx, view, Avoided{}, ""))...)
}

func (w work) mayBeDying() bool {
	// With no back end to ask, a deletion that Ebb requested may have succeeded.
	unknown := w.Backend == nil && !w.Claim.DeletingSince.IsZero()
	return unknown || marks.IsBeingDeleted(w.Node) || w.Claim.IsDeleting(w.view.Now) || w.machineIsGone()
}

// RestoreMinimums takes each minimum that the operator agreed to one step towards
// its original. With no back end it takes only those that exist in Ebb's answers alone.
func (d *Drainer) RestoreMinimums(ctx context.Context, view *planner.View) (changed bool, err error) {
	for name, stored := range view.State.Pools {
		var (
			moved   bool
			poolErr error
		)
		pool, listed := view.Pool(name)
		switch agreed := view.State.Disconnected.Restores(name); {
		case stored.Lowering == nil || hasClaims(view, name):
		case agreed && !stored.Lowering.TouchesBackend():
			moved, poolErr = true, d.storeLowering(ctx, name, stored.Lowering, nil)
		case listed && d.Backend != nil && (agreed || stored.Lowering.IsForeign(pool.MinSize)):
			// Of a minimum that someone else has set, only the record goes.
			moved, poolErr = d.adjustMinimum(ctx, view, pool)
		}
		changed, err = changed || moved && poolErr == nil, errors.Join(err, poolErr)
	}
	return changed, err
}
