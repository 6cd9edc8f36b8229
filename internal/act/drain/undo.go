package drain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/lifecycle"
	"github.com/ebb-autoscaler/ebb/internal/decide/placement"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// maxExpiredHandOvers in a row show that the autoscaler will not take this pool's nodes.
const maxExpiredHandOvers = 2

// Undo puts a claimed node back in service, for a cause that is in whole sentences.
func (d *Drainer) Undo(ctx context.Context, v *decide.View, n *decide.Node, cause string) error {
	return d.workOn(v, n).undo(ctx, lifecycle.Undo{Cause: cause})
}

// undo also backs off from the node. A released pod and a lowered minimum follow by their own rules once the claim is gone.
func (w *work) undo(ctx context.Context, undo lifecycle.Undo) error {
	claim, now := w.node.ClaimToUndo(), w.view.Now
	cause, delay := w.inFull(undo), w.view.Settings.NodeOptimization.BackOff.Duration
	var pause *ebbv1.Pause
	stateErr := w.UpdateState(ctx, func(s *state.State) {
		for _, move := range claim.Moves {
			if move.Owner != nil {
				s.Steering.Withdraw(*move.Owner)
			}
		}
		if pause = nil; !claim.ClaimedAt.IsZero() && s.BackOffs[w.node.Name].ClaimedAt.Equal(claim.ClaimedAt) {
			return // An earlier try at this undo got this far.
		}
		s.BackOffFrom(w.node.Name, state.BackOff{Cause: cause, ClaimedAt: claim.ClaimedAt, Disrupted: w.stillDisrupted(claim)}, delay, now)
		if undo.Lesson != lifecycle.NoLesson {
			s.EditPool(claim.Pool, func(pool *state.Pool) { pause = learn(pool, undo.Lesson, cause, now) })
		}
	})
	if pause != nil && stateErr == nil {
		defer w.Journal.Record(ebbv1.Event{Kind: ebbv1.EventPaused, Pool: claim.Pool, Message: "Paused, because " + pause.Cause + "."})
	}
	// The node goes back even if that failed.
	if err := w.patch(ctx, claim.Undo); err != nil {
		return errors.Join(stateErr, fmt.Errorf("putting it back in service: %w", err))
	}
	if stateErr != nil {
		w.restUntil = now.Add(delay)
	}
	outcome := "Back in service. "
	if w.object.Spec.Unschedulable {
		outcome = "Ebb's marks are off, and the cordon stays. "
	}
	w.record(ebbv1.EventUndone, outcome+cause)
	return stateErr
}

// inFull adds to a timeout what only the one who tried can know.
func (w *work) inFull(undo lifecycle.Undo) string {
	cause := strings.TrimSpace(undo.Cause)
	switch refusal := w.provisioner.Refusal(w.node.ClaimToUndo().Pool); {
	case undo.Lesson == lifecycle.MinimumStuck && refusal != nil:
		return fmt.Sprintf("%s The back end said: %v.", cause, refusal)
	case undo.TimedOut && w.setback != "":
		return cause + " " + w.setback
	case undo.TimedOut && undo.Lesson == lifecycle.NoLesson && w.awaited != "":
		return fmt.Sprintf("%s The last wait: %s.", cause, w.awaited)
	}
	return cause
}

// learn stores a lesson for a pool, and returns the pause that this begins, or nil.
func learn(pool *state.Pool, lesson lifecycle.Lesson, cause string, now time.Time) *ebbv1.Pause {
	switch lesson {
	case lifecycle.MinimumStuck:
		pool.LoweringBarred = state.Bar(cause, now)
	case lifecycle.NotRemoved:
		if pool.ExpiredHandOvers++; pool.ExpiredHandOvers >= maxExpiredHandOvers && pool.Paused == nil {
			pool.Paused = &ebbv1.Pause{Since: now, Cause: fmt.Sprintf("%d nodes in a row were handed over and not removed", pool.ExpiredHandOvers)}
			return pool.Paused
		}
	case lifecycle.NoLesson:
	}
	return nil
}

func (w *work) stillDisrupted(claim *marks.Claim) []marks.Disrupted {
	return slices.DeleteFunc(slices.Clone(claim.Disrupted), func(workload marks.Disrupted) bool {
		return len(w.view.Shortages(claim, []marks.Disrupted{workload})) == 0
	})
}

// GiveBack returns one of the claimed nodes that unschedulable pods need.
func (d *Drainer) GiveBack(ctx context.Context, v *decide.View) (bool, error) {
	needed, err := placement.GiveBacks(v)
	if err != nil {
		return false, err
	}
	for _, n := range v.Claimed {
		if pods := needed[n.Name]; len(pods) > 0 {
			return true, d.Undo(ctx, v, n, fmt.Sprintf("%s %s could run nowhere else.", text.Plural(len(pods), "Pod", "Pods"), text.Some(pods, 3)))
		}
	}
	return false, nil
}
