package drain

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ebb-autoscaler/ebb/internal/store/journal"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/text"
	"github.com/ebb-autoscaler/ebb/pools"
)

const (
	// backendRetry is the pause before a back end is asked for the same thing again.
	backendRetry = 30 * time.Second
	// backendTimeout keeps a hung back end from holding up an undo for long.
	backendTimeout = 10 * time.Second
	// maxExpiredHandOvers in a row show that the autoscaler will not take this pool's nodes.
	maxExpiredHandOvers = 2
)

// wait is step 3: let pods end, volumes detach and load balancers let go.
func (w work) wait(ctx context.Context) (bool, error) {
	rest := w.view.Remains(w.Node.Name)
	if len(rest.Pods) > 0 {
		if min(w.view.Now.Sub(rest.PodsDue), w.elapsed()) > w.drainTimeout() {
			return true, w.undo(ctx, fmt.Sprintf("Long after the grace period, %s had not ended.", text.Some(rest.Pods, 3)))
		}
		return false, nil
	}
	// A volume that never detaches is freed by deleting the machine, so this wait only has a bound.
	if len(rest.Volumes) > 0 && w.timers.running(timer{w.Node.Name, "detach"}, w.view.Now) < w.drainTimeout() {
		return false, nil
	}
	if w.elapsed() < w.view.Settings.NodeOptimization.WaitBeforeRemoving.Duration {
		return false, nil
	}
	return true, w.enter(ctx, marks.HandingOver)
}

// handOver is step 4: open the node to the autoscaler once no minimum keeps it.
func (w work) handOver(ctx context.Context) (bool, error) {
	if w.Claim.By == marks.NodeOptimization && !minimumHasGivenWay(w.view, w.Pool) {
		return w.awaitMinimum(ctx)
	}
	if current, err := w.viewIsCurrent(ctx, nil); !current {
		return false, err
	}
	if err := w.enter(ctx, marks.HandedOver); err != nil {
		return false, err
	}
	if w.Fixed {
		w.record(journal.HandedOver, "Its pool has a fixed size, so Ebb deletes the machine.")
	} else {
		w.record(journal.HandedOver, "The autoscaler may now remove it.")
	}
	return true, nil
}

func (w work) awaitMinimum(ctx context.Context) (bool, error) {
	cause := fmt.Sprintf("The minimum of pool %s did not go down within %s.", w.Pool, text.Duration(w.drainTimeout()))
	switch err := w.minimumErrors[w.Pool]; {
	case errors.Is(err, pools.ErrDenied):
		cause = w.advice().MinimumDenied(err)
	case w.elapsed() <= w.drainTimeout():
		return false, nil
	case err != nil:
		cause += fmt.Sprintf(" The back end said: %v.", err)
	}
	return true, w.undoAnd(ctx, cause, func(pool *state.Pool) { pool.LoweringBarred = state.Bar(cause, w.view.Now) })
}

func (w work) advice() state.Advice {
	pool, _ := w.view.Pool(w.Pool)
	return pool.Advice
}

// awaitDeletion is step 5. The autoscaler's timers decide when, except in a pool that it does not see.
func (w work) awaitDeletion(ctx context.Context) (bool, error) {
	if timeout := w.view.Settings.NodeOptimization.HandOverTimeout.Duration; w.elapsed() > timeout && !w.Claim.IsDeleting(w.view.Now) {
		return true, w.expire(ctx, timeout)
	}
	if !w.Fixed {
		return false, nil
	}
	return w.deleteMachine(ctx)
}

// deleteMachine records the deletion in one pass and asks for it in the next.
func (w work) deleteMachine(ctx context.Context) (bool, error) {
	attempt, claim := timer{w.Node.Name, "delete"}, *w.Claim
	if w.timers.isWithin(attempt, backendRetry, w.view.Now) {
		return false, nil
	}
	if w.view.Now.Sub(claim.DeletingSince) > backendTimeout {
		if w.elapsed() > w.view.Settings.NodeOptimization.HandOverTimeout.Duration {
			return false, nil // Once the last try has run out, the hand-over expires.
		}
		claim.DeletingSince = w.view.Now
		return true, w.patchNode(ctx, w.Node, claim.Save)
	}
	if current, err := w.viewIsCurrent(ctx, nil); !current {
		return false, err
	}
	w.timers[attempt] = w.view.Now
	callCtx, cancel := context.WithTimeout(ctx, backendTimeout)
	defer cancel()
	node := pools.Node{Name: w.Node.Name, ProviderID: w.Node.Spec.ProviderID, Labels: w.Node.Labels, Annotations: w.Node.Annotations}
	err := w.Backend.DeleteNodes(callCtx, pools.ID(w.Pool), []pools.Node{node})
	if err == nil {
		w.record(journal.ScaledDown, "Ebb deleted its machine.")
		return true, nil
	}
	if errors.Is(err, pools.ErrDenied) {
		// The bar is an obstacle, which puts this node and the pool's other claimed ones back in service.
		bar := state.Bar(w.advice().DeletionDenied(err), w.view.Now)
		err = errors.Join(err, w.UpdateState(ctx, func(s *state.State) { s.EditPool(w.Pool, func(p *state.Pool) { p.DeletionBarred = bar }) }))
	}
	if pools.IsRefusal(err) {
		claim.DeletingSince = time.Time{}
		err = errors.Join(err, w.patchNode(ctx, w.Node, claim.Save))
	}
	return false, fmt.Errorf("deleting its machine: %w", err)
}

func (w work) expire(ctx context.Context, timeout time.Duration) error {
	var pause *state.Pause
	err := w.undoAnd(ctx, fmt.Sprintf("It was not removed within %s of the hand-over.", text.Duration(timeout)), func(pool *state.Pool) {
		pause = nil
		if pool.ExpiredHandOvers++; pool.ExpiredHandOvers >= maxExpiredHandOvers && pool.Paused == nil {
			pause = &state.Pause{Since: w.view.Now, Cause: fmt.Sprintf("%d nodes in a row were handed over and not removed", pool.ExpiredHandOvers)}
			pool.Paused = pause
		}
	})
	if pause != nil {
		w.Journal.Record(journal.Entry{Kind: journal.Paused, Pool: w.Claim.Pool, Message: "Paused, because " + pause.Cause + "."})
	}
	return err
}
