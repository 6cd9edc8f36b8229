package resize

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/act/move"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/methods/restart"
)

// staleViewDelay is the pause after a last check has failed.
const staleViewDelay = 2 * time.Second

// restartOne starts the restart that is proposed, and logs what keeps the other pods.
func (p pass) restartOne(ctx context.Context, wanted []resize) (changed bool, err error) {
	candidates := make([]restart.Candidate, len(wanted))
	for i, next := range wanted {
		candidates[i] = restart.Candidate{
			Pod: next.pod, Urgent: next.isUrgent(), SizedAtCreation: next.record.AtCreation,
			Purpose: func() string { return fmt.Sprintf("for a new size, because %s: %s", next.obstacle, next.describe(nil)) },
		}
	}
	proposal, err := restart.Propose(p.view, candidates)
	if err != nil {
		return false, fmt.Errorf("planning a restart: %w", err)
	}
	for _, next := range wanted {
		obstacle, found := proposal.Obstacles[next.pod]
		if found {
			p.explainWait(next, obstacle)
		}
		if obstacle == restart.NoRoom {
			p.retryAt[next.pod.UID] = p.view.Now.Add(retryDelay) // A simulation takes long in a large cluster.
		}
	}
	if proposal.Action == nil {
		return false, nil
	}
	chosen := wanted[slices.IndexFunc(wanted, func(next resize) bool { return next.pod == proposal.Action.Moves[0].Pod })]
	return true, p.start(ctx, chosen, *proposal.Action)
}

func (p pass) start(ctx context.Context, next resize, action decide.Action) error {
	err := p.executor.Start(ctx, p.view, action)
	setback, isSetback := errors.AsType[*move.Setback](err)
	if !isSetback || setback.Kind == move.EvictionRefused {
		return p.failure(next.outdated, err)
	}
	if setback.Kind == move.WebhookUnproven {
		p.explainWait(next, restart.Obstacle{Cause: restart.Unproven.Cause, Detail: setback.Err.Error()})
	}
	p.retryAt[next.pod.UID] = p.view.Now.Add(staleViewDelay)
	return nil
}

// explainWait speaks once for all of a workload's pods that wait for the same cause.
func (p pass) explainWait(next resize, obstacle restart.Obstacle) {
	if key := (remark{next.fitted.Workload, ebbv1.EventResizeWaiting, obstacle.Cause}); !p.told[key] {
		p.told[key] = true
		p.record(next.outdated, ebbv1.EventResizeWaiting, fmt.Sprintf("Its new size needs a restart, because %s. That waits, because %s.", next.obstacle, obstacle))
	}
}
