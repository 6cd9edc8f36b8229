package drain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/store/journal"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// undo puts the node back in service and backs off from it. A released pod and
// a lowered minimum follow by their own rules once the claim is gone.
func (w work) undo(ctx context.Context, cause string) error {
	return w.undoAnd(ctx, cause, func(*state.Pool) {})
}

// undoAnd also stores a lesson for the node's pool.
func (w work) undoAnd(ctx context.Context, cause string, learn func(*state.Pool)) error {
	cause = strings.TrimSpace(cause)
	delay := w.view.Settings.NodeOptimization.BackOff.Duration
	stateErr := w.UpdateState(ctx, func(s *state.State) {
		if w.Claim.Step == marks.Draining {
			s.Steering.Withdraw()
		}
		if s.BackOffs[w.Node.Name].ClaimedAt.Equal(w.Claim.ClaimedAt) {
			return // An earlier try at this undo got this far.
		}
		s.BackOffFrom(w.Node.Name, state.BackOff{Cause: cause, ClaimedAt: w.Claim.ClaimedAt, Disrupted: w.stillDisrupted()}, delay, w.view.Now)
		s.EditPool(w.Claim.Pool, learn)
	})
	// The node goes back even if that failed.
	if err := w.patchNode(ctx, w.Node, w.Claim.Undo); err != nil {
		return errors.Join(stateErr, fmt.Errorf("putting it back in service: %w", err))
	}
	if stateErr != nil {
		w.restUntil = w.view.Now.Add(delay)
	}
	w.record(journal.Undone, "Back in service. "+cause)
	return stateErr
}

func (w work) stillDisrupted() []marks.Disrupted {
	return slices.DeleteFunc(slices.Clone(w.Claim.Disrupted), func(workload marks.Disrupted) bool {
		return len(w.view.Shortages([]marks.Disrupted{workload})) == 0
	})
}

// giveBack returns one of the claimed nodes that unschedulable pods need.
func (d *Drainer) giveBack(ctx context.Context, view *planner.View) (bool, error) {
	needed, err := view.GiveBacks()
	if err != nil {
		return false, err
	}
	for _, claimed := range view.Claims() {
		if pods := needed[claimed.Node.Name]; len(pods) > 0 {
			cause := fmt.Sprintf("%s %s could run nowhere else.", text.Plural(len(pods), "Pod", "Pods"), text.Some(pods, 3))
			return true, work{d, claimed, view}.undo(ctx, cause)
		}
	}
	return false, nil
}
