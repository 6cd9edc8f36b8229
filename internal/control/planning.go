package control

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/ebb-autoscaler/ebb/internal/act/drain"
	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/store/journal"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// planIfDue plans while no node drains, and claims the plan's first node if it may.
func (l *loop) planIfDue(ctx context.Context, view *planner.View) (changed bool, err error) {
	if view.IsDraining() || view.IsRestarting() || view.Now.Before(l.nextPlan) || view.Now.Before(l.proofDue) || l.lacksUsage(view) {
		return false, nil
	}
	s := view.Settings
	l.nextPlan = view.Now.Add(s.NodeOptimization.Interval.Duration)
	steps, err := l.term.Plan(ctx, view)
	if err != nil {
		return false, fmt.Errorf("planning: %w", err)
	}
	l.config.Logger.V(1).Info("Planned", "steps", len(steps), "took", time.Since(view.Now))

	if s.DryRun || !s.NodeOptimization.Enabled && s.Evictor.DryRun {
		l.announce(steps, view.Actor())
		steps = nil
	}
	err = l.announceEvictor(view)
	if len(steps) == 0 {
		room, roomErr := view.LastRoom()
		return false, errors.Join(err, roomErr, l.drainer.TurnPodsAway(ctx, view, drain.Avoided{LastRoom: room}, ""))
	}
	if !l.mayStart(view, steps[0]) {
		return false, errors.Join(err, l.drainer.TurnPodsAway(ctx, view, drain.Avoided{Next: steps}, ""))
	}
	if claimErr := l.drainer.Start(ctx, view, steps[0]); claimErr != nil {
		// The claim may have landed all the same, so nothing else starts on this view.
		return true, errors.Join(err, claimErr)
	}
	l.nextEviction = view.Now.Add(s.Evictor.Interval.Duration)
	return true, errors.Join(err, l.drainer.TurnPodsAway(ctx, view, drain.Avoided{Next: steps[1:]}, steps[0].Node))
}

func (l *loop) mayStart(view *planner.View, step planner.Step) bool {
	lastRead, _ := l.pools.Health()
	var obstacle string
	switch {
	case len(view.Claims()) >= view.Settings.NodeOptimization.MaxAwaitingRemoval:
		obstacle = "maxAwaitingRemoval nodes are awaiting removal"
	case view.Now.Sub(lastRead) > backendStale:
		obstacle = "the back end does not answer"
	case view.AutoscalerTrouble() != "" && !view.IsFixed(step.Pool):
		obstacle = view.AutoscalerTrouble()
	case view.AutoscalerDrain() != "":
		obstacle = "the autoscaler is draining a node"
	case step.By == marks.Evictor && view.Now.Before(l.nextEviction):
		obstacle = "the Evictor takes one node an interval"
	default:
		return true
	}
	l.config.Logger.V(1).Info("The next drain waits", "node", step.Node, "cause", obstacle)
	return false
}

// announceEvictor gives the Evictor its dry run while node optimization, which
// takes all of its nodes and more, is on.
func (l *loop) announceEvictor(view *planner.View) error {
	s := *view.Settings
	if !s.NodeOptimization.Enabled || !s.Evictor.Enabled || !s.Evictor.DryRun || view.Now.Before(l.nextEvictorDryRun) {
		return nil
	}
	l.nextEvictorDryRun = view.Now.Add(s.Evictor.Interval.Duration)
	s.NodeOptimization.Enabled = false
	alone := view.Input
	alone.Settings = &s
	steps, err := planner.Look(alone).Steps()
	if err != nil {
		return fmt.Errorf("planning for the Evictor: %w", err)
	}
	l.announce(steps, marks.Evictor)
	return nil
}

type announcement struct {
	by   marks.Actor
	node string
}

// announce logs each step of a dry run when its node enters the plan.
func (l *loop) announce(steps []planner.Step, by marks.Actor) {
	before := maps.Clone(l.announced)
	maps.DeleteFunc(l.announced, func(a announcement, _ bool) bool { return a.by == by })
	for _, step := range steps {
		key := announcement{by, step.Node}
		l.announced[key] = true
		if before[key] {
			continue
		}
		message := fmt.Sprintf("%s would empty it, with %s", by, text.Count(len(step.Moves)+len(step.Expendable), "eviction"))
		if step.LowersMinimumTo > 0 {
			message += fmt.Sprintf(", and lower the pool's minimum to %d", step.LowersMinimumTo)
		}
		l.journal.Record(journal.Entry{Kind: journal.DryRun, Node: step.Node, Pool: step.Pool, Message: message + "."})
	}
}
