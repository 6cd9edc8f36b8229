package act

import (
	"context"
	"errors"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/act/move"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/lifecycle"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

var errStopped = errors.New("work has just been stopped, or another restart has begun")

// restart carries out an action that moves one pod and frees no node. Its record is in the state.
func (e *Executor) restart(ctx context.Context, v *decide.View, action decide.Action) error {
	record, step := lifecycle.BeginRestart(v, action)
	var recorded bool
	evicted, err := e.mover.Take(ctx, v, step, func(ctx context.Context) error {
		err := e.client.UpdateState(ctx, func(s *state.State) {
			if recorded = s.Restart == nil && !s.IsStopped(); recorded {
				s.Restart = &record
			}
		})
		if err == nil && !recorded {
			return errStopped
		}
		return err
	})
	switch {
	case errors.Is(err, errStopped):
		return nil
	case evicted || !recorded || errors.Is(err, move.ErrInDoubt):
		return err
	}
	return errors.Join(err, e.client.UpdateState(ctx, func(s *state.State) { s.Restart = nil }))
}

var restartEvents = map[lifecycle.RestartOutcome]ebbv1.EventKind{
	lifecycle.Restarted: ebbv1.EventRestarted, lifecycle.NotEvicted: ebbv1.EventUndone, lifecycle.RestartFailed: ebbv1.EventFailed,
}

// followRestart stores the phase of the restart under way, and closes its record once the outcome is known.
func (e *Executor) followRestart(ctx context.Context, v *decide.View) (changed bool, err error) {
	restart := v.State.Restart
	if restart == nil {
		return false, nil
	}
	next := lifecycle.NextOfRestart(v, restart)
	kind, over := restartEvents[next.Outcome]
	if !over && next.Phase == restart.Phase {
		return false, nil
	}
	err = e.client.UpdateState(ctx, func(s *state.State) {
		if over {
			s.Restart, s.LastRestart = nil, v.Now
		} else if s.Restart != nil {
			s.Restart.Phase = next.Phase
		}
		if next.Outcome == lifecycle.RestartFailed {
			s.BarRestarts(restart.Workload, next.Cause, v.Now)
		}
	})
	if err != nil || !over {
		return err == nil, err
	}
	message := "The restart is over: " + next.Cause + "."
	if next.Outcome == lifecycle.RestartFailed {
		message += " No pod of " + restart.Workload.String() + " is restarted for a day, or until `ebb resume`."
	}
	e.client.Journal.Record(ebbv1.Event{Kind: kind, Pod: restart.Pod(), Message: message, Action: &ebbv1.ActionFacts{By: ebbv1.Sizing, Started: restart.Since}})
	return true, nil
}
