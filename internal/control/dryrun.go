package control

import (
	"fmt"
	"maps"
	"slices"
	"time"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/explain"
	"github.com/ebb-autoscaler/ebb/internal/decide/methods"
	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// setDryRunsAside logs the actions of the methods that are in dry run, and returns the others.
func (l *loop) setDryRunsAside(view *decide.View, actions []decide.Action) ([]decide.Action, error) {
	for _, method := range methods.On(view) {
		name := method.Name()
		if len(methods.SwitchesAgainst(view, name)) == 0 || name == ebbv1.Evictor && view.Settings.NodeOptimization.Enabled {
			continue
		}
		l.announce(view, slices.DeleteFunc(slices.Clone(actions), func(a decide.Action) bool { return a.By != name }))
		actions = slices.DeleteFunc(actions, func(a decide.Action) bool { return a.By == name })
	}
	return actions, l.announceEvictor(view)
}

// announceEvictor gives the Evictor its dry run while node optimization, which
// takes all of its nodes and more, is on.
func (l *loop) announceEvictor(view *decide.View) error {
	s := *view.Settings
	if !s.NodeOptimization.Enabled || !s.Evictor.Enabled || !s.Evictor.DryRun || view.Now.Before(l.nextEvictorDryRun) {
		return nil
	}
	l.nextEvictorDryRun = view.Now.Add(s.Evictor.Interval.Duration)
	s.NodeOptimization.Enabled = false
	alone := view.Input
	alone.Settings = &s
	plan, err := planner.Plan(decide.NewView(alone), planner.Options{})
	if err != nil {
		return fmt.Errorf("planning for the Evictor: %w", err)
	}
	l.announce(view, plan.Actions)
	return nil
}

type announcement struct {
	by   ebbv1.Method
	node string
}

// announceAgain is how long a node has to be out of the plan before it is logged anew. In a busy cluster, many come and go with each plan.
const announceAgain = 6 * time.Hour

// announcements have when each step of a dry run was last in a plan.
type announcements map[announcement]time.Time

// note returns those of a plan's steps that are news.
func (a announcements) note(steps []ebbv1.Step, now time.Time) (news []ebbv1.Step) {
	maps.DeleteFunc(a, func(_ announcement, planned time.Time) bool { return now.Sub(planned) > announceAgain })
	for _, step := range steps {
		key := announcement{step.By, step.Node}
		if _, known := a[key]; !known {
			news = append(news, step)
		}
		a[key] = now
	}
	return news
}

// announce logs each action of a dry run when its node enters the plan.
func (l *loop) announce(view *decide.View, actions []decide.Action) {
	for _, step := range l.announced.note(explain.Steps(view, actions), view.Now) {
		message := fmt.Sprintf("%s would empty it, with %s", step.By, text.Count(len(step.Moves)+len(step.Expendable), "eviction"))
		if len(step.Launch) > 0 {
			message += ", after launching " + text.Count(len(step.Launch), "machine")
		}
		if step.LowersMinimumTo > 0 {
			message += fmt.Sprintf(", and lower the pool's minimum to %d", step.LowersMinimumTo)
		}
		l.journal.Record(ebbv1.Event{Kind: ebbv1.EventDryRun, Node: step.Node, Pool: step.Pool, Message: message + "."})
	}
}
