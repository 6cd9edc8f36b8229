package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/lifecycle"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

// publish writes the status when it changes. The view is nil if lookErr says why there is none.
func (l *loop) publish(ctx context.Context, view *decide.View, lookErr error) error {
	if l.settings.get().provisional {
		return nil // The status may hold the only copy of the last good settings.
	}
	if errors.Is(lookErr, errNotReadYet) {
		if _, cause := l.pools.Health(); cause == nil {
			return nil // It is only starting, and the last status is still the best there is.
		}
	}
	status := state.Status{Updated: l.published.Updated, Leader: l.config.Identity, DryRun: l.settings.get().DryRun, Problems: l.problems(view, lookErr)}
	status.Sizing = state.PublishedSizing{Targets: l.currentAdvice().encoded, Webhook: l.webhookProof()}
	if status.State = l.copyOfState(view); view != nil {
		status.Pools, status.Steering = view.PoolFacts, l.steering
	}
	if lastGood := l.settings.get().lastGood; lastGood != nil {
		var err error
		if status.Settings, err = json.Marshal(lastGood); err != nil {
			return err
		}
	}
	isStored := l.admitter.publication().status != nil
	if isStored && reflect.DeepEqual(status, l.published) && time.Since(status.Updated) < state.Heartbeat {
		return nil
	}
	status.Updated = time.Now().UTC()
	if err := l.store.Publish(ctx, status); err != nil {
		return err
	}
	l.published = status
	return nil
}

func (l *loop) problems(view *decide.View, lookErr error) []string {
	var problems []string
	if lookErr != nil {
		problems = append(problems, "Ebb cannot act: "+lookErr.Error())
	}
	if problem := l.settings.get().problem; problem != nil && !errors.Is(problem, errNotReadYet) {
		problems = append(problems, "The settings are rejected: "+problem.Error())
	}
	if _, err := l.pools.Health(); err != nil {
		problems = append(problems, "The back end fails: "+err.Error())
	}
	if view != nil {
		if lost := view.State.Lost; lost != nil {
			problems = append(problems, describeLoss(lost))
		}
		if trouble := lifecycle.AutoscalerTrouble(view); trouble != "" {
			problems = append(problems, "No drain starts in an autoscaled pool, because "+trouble)
		}
		for _, claimed := range view.Claimed {
			if claimed.ClaimErr != nil && !claimed.HasLostClaim() {
				problems = append(problems, fmt.Sprintf("No drain starts, because of node %s: %v", claimed.Name, claimed.ClaimErr))
			}
		}
	}
	if err := l.accountant.problem; err != nil {
		problems = append(problems, "Savings are not being recorded: "+err.Error())
	}
	return slices.Concat(problems, replacementProblems(view), l.sizingProblems())
}

// replacementProblems takes a view that may be nil.
func replacementProblems(view *decide.View) (problems []string) {
	if view == nil || !view.Settings.Replacement.Enabled {
		return nil
	}
	if !view.Steered && !view.Settings.DryRun && !view.State.IsStopped() {
		problems = append(problems, "No machine is replaced while pods are not steered")
	}
	if slices.Contains(view.Cluster.Unread, cluster.NodePoolKind.Resource) {
		problems = append(problems, "No machine of Karpenter's is replaced, because Ebb may not list NodePools")
	}
	return problems
}
