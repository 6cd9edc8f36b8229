package drain

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/pools"
)

const (
	// deletionRetry is the pause before a machine's deletion is asked for again.
	deletionRetry = 30 * time.Second
	// deletionNotice is how long the record of a deletion covers the request for it.
	deletionNotice = 10 * time.Second
)

// enter takes the claim to its next step. Where that rests on the node being empty, it asks the API server first.
func (w *work) enter(ctx context.Context, step ebbv1.DrainStep) (bool, error) {
	if step != ebbv1.HandingOver {
		if current, err := w.viewIsCurrent(ctx); !current {
			return false, err
		}
	}
	if err := w.patch(ctx, func(n *corev1.Node) { w.node.Claim.Enter(n, step, w.view.Now) }); err != nil {
		return false, err
	}
	switch {
	case step == ebbv1.Waiting:
		w.record(ebbv1.EventEmptied, "Every replacement is Ready, and the node is out of load balancers.")
	case step == ebbv1.HandedOver && w.node.Pool.IsFixed():
		w.record(ebbv1.EventHandedOver, "Its pool has a fixed size, so Ebb deletes the machine.")
	case step == ebbv1.HandedOver && w.node.Pool.IsKarpenters():
		w.record(ebbv1.EventHandedOver, "Ebb deletes its NodeClaim.")
	case step == ebbv1.HandedOver:
		w.record(ebbv1.EventHandedOver, "The autoscaler may now remove it.")
	}
	return true, nil
}

func (w *work) viewIsCurrent(ctx context.Context) (bool, error) {
	stale, err := w.StaleNode(ctx, w.view.Cluster, nil, w.node.Name)
	if stale != "" {
		w.setback = "Ebb's view of it stayed behind the API server's."
	}
	return stale == "" && err == nil, err
}

// deleteMachine records the deletion in one pass and asks for it in the next.
func (w *work) deleteMachine(ctx context.Context) (bool, error) {
	claim, now := *w.node.Claim, w.view.Now
	if now.Sub(w.deletionTried) < deletionRetry {
		return false, nil
	}
	if now.Sub(claim.DeletingSince) > deletionNotice {
		claim.DeletingSince = now
		return true, w.save(ctx, claim)
	}
	if current, err := w.viewIsCurrent(ctx); !current {
		return false, err
	}
	w.deletionTried = now
	err := w.provisioner.DeleteMachine(ctx, w.view, w.node)
	if err == nil {
		w.record(ebbv1.EventScaledDown, "Ebb deleted its machine.")
		return true, nil
	}
	if pools.IsRefusal(err) {
		claim.DeletingSince = time.Time{}
		err = errors.Join(err, w.save(ctx, claim))
	}
	return false, fmt.Errorf("deleting its machine: %w", err)
}
