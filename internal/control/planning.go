package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/act/drain"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/lifecycle"
	"github.com/ebb-autoscaler/ebb/internal/decide/placement"
	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
)

// planIfDue plans while nothing is in flight, and starts the plan's first action if it may.
func (l *loop) planIfDue(ctx context.Context, view *decide.View) (changed bool, err error) {
	if view.IsDraining() || view.IsRestarting() || view.Now.Before(l.nextPlan) || view.Now.Before(l.proofDue) || l.lacksUsage(view) {
		return false, nil
	}
	l.nextPlan = view.Now.Add(view.Settings.NodeOptimization.Interval.Duration)
	planned := l.leader.Planning(ctx, view)
	plan, err := planner.Plan(view, planner.Options{Explain: l.explaining.next()})
	if planned(plan, err); err != nil {
		return false, fmt.Errorf("planning: %w", err)
	}
	l.config.Logger.V(1).Info("Planned", "actions", len(plan.Actions), "took", time.Since(view.Now))
	actions, err := l.setDryRunsAside(view, plan.Actions)
	if len(actions) == 0 {
		room, roomErr := placement.LastRoom(view)
		return false, errors.Join(err, roomErr, l.executor.TurnPodsAway(ctx, view, drain.Avoided{LastRoom: room}))
	}
	first := actions[0]
	if cause := l.causeToWait(view, first); cause != "" {
		l.config.Logger.V(1).Info("The next drain waits", "nodes", first.Remove, "cause", cause)
		return false, errors.Join(err, l.executor.TurnPodsAway(ctx, view, drain.Avoided{Next: actions}))
	}
	if startErr := l.executor.Start(ctx, view, first); startErr != nil {
		// A claim may have landed all the same, so nothing else starts on this view.
		return true, errors.Join(err, startErr)
	}
	l.nextEviction = view.Now.Add(view.Settings.Evictor.Interval.Duration)
	return true, errors.Join(err, l.executor.TurnPodsAway(ctx, view, drain.Avoided{Next: actions[1:]}, first.Remove...))
}

func (l *loop) causeToWait(view *decide.View, action decide.Action) string {
	lastRead, _ := l.pools.Health()
	needsAutoscaler := slices.ContainsFunc(action.Remove, func(node string) bool { return !view.Node(node).Pool.IsFixed() })
	switch trouble := lifecycle.AutoscalerTrouble(view); {
	case len(view.Claimed) >= view.Settings.NodeOptimization.MaxAwaitingRemoval:
		return "maxAwaitingRemoval nodes are awaiting removal"
	case view.Now.Sub(lastRead) > backendStale:
		return "the back end does not answer"
	case trouble != "" && needsAutoscaler:
		return trouble
	case view.AutoscalerDrain() != "":
		return "the autoscaler is draining a node"
	case action.By == ebbv1.Evictor && view.Now.Before(l.nextEviction):
		return "the Evictor takes one node an interval"
	}
	return ""
}

// explainedPerPlan bounds what the metrics add to a plan. Explaining every
// needed node can take longer than finding the actions.
const explainedPerPlan = 32

// explainQueue has the needed nodes take turns at being explained.
type explainQueue struct {
	// done has had its turn in this round, which is over once a plan leaves nobody waiting.
	done    sets.Set[string]
	waiting bool
}

// next picks the nodes for one plan.
func (q *explainQueue) next() func(n *decide.Node) bool {
	if !q.waiting {
		q.done = sets.New[string]()
	}
	q.waiting = false
	turns := explainedPerPlan
	return func(n *decide.Node) bool {
		if q.done.Has(n.Name) {
			return false
		}
		if turns == 0 {
			q.waiting = true
			return false
		}
		turns--
		q.done.Insert(n.Name)
		return true
	}
}
