package journal

import (
	"slices"
	"time"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
)

// maxPods is how many pods an action names. It is the most that a kubelet runs by default.
const maxPods = 110

// drains are the actions in progress, in the order of their claims. Other actions are known only once they are over.
type drains []ebbv1.Action

// follow enters an event, and returns the action that it ends, if any.
func (d *drains) follow(e ebbv1.Event) (ended *ebbv1.Action) {
	at, facts := wholeSecond(e.Time), ebbv1.ActionFacts{}
	if e.Action != nil {
		facts = *e.Action
	}
	action := ebbv1.Action{By: facts.By, Node: e.Node, Pool: e.Pool, Started: at}
	if !facts.Started.IsZero() {
		action.Started = wholeSecond(facts.Started)
	}
	switch {
	case e.Kind == ebbv1.EventClaimed:
		ended = d.take(e.Node)
		action.Kind, action.Outcome, action.HourlySaving = ebbv1.ActionDrain, ebbv1.OutcomeInProgress, facts.HourlyPrice
		*d = append(*d, action)
		return lost(ended)
	case e.Kind == ebbv1.EventLaunched:
		action.Kind, action.Outcome, action.Ended, action.HourlySaving = ebbv1.ActionLaunch, ebbv1.OutcomeLaunched, at, -facts.HourlyPrice
		return &action
	case isEndOfRestart(e):
		action.Kind, action.Outcome, action.Ended, action.Pods = ebbv1.ActionRestart, restartOutcomes[e.Kind], at, []string{e.Pod}
		if action.Outcome != ebbv1.OutcomeUndone {
			action.PodCount = 1
		}
		if action.Outcome.IsWarning() {
			action.Cause = e.Message
		}
		return &action
	}
	return d.advance(e)
}

var restartOutcomes = map[ebbv1.EventKind]ebbv1.Outcome{
	ebbv1.EventRestarted: ebbv1.OutcomeRestarted, ebbv1.EventUndone: ebbv1.OutcomeUndone, ebbv1.EventFailed: ebbv1.OutcomeFailed,
}

func isEndOfRestart(e ebbv1.Event) bool {
	return e.Kind == ebbv1.EventRestarted || e.Action != nil && e.Action.By == ebbv1.Sizing
}

func (d *drains) advance(e ebbv1.Event) (ended *ebbv1.Action) {
	node, at := drainedNodeOf(e), wholeSecond(e.Time)
	i := d.indexOf(node)
	if i < 0 {
		return nil
	}
	switch drain := &(*d)[i]; {
	case e.Kind == ebbv1.EventEvicted:
		if drain.PodCount++; len(drain.Pods) < maxPods {
			drain.Pods = append(drain.Pods, e.Pod)
		}
	case (e.Kind == ebbv1.EventEmptied || e.Kind == ebbv1.EventHandedOver) && drain.Emptied.IsZero():
		drain.Emptied = at
	case e.Kind == ebbv1.EventRemoved && drain.Emptied.IsZero():
		drain.Outcome, drain.Ended, drain.HourlySaving = ebbv1.OutcomeInterrupted, at, 0
		return d.take(node)
	case e.Kind == ebbv1.EventRemoved:
		drain.Outcome, drain.Ended = ebbv1.OutcomeRemoved, at
		return d.take(node)
	case e.Kind == ebbv1.EventUndone && e.Pod == "":
		drain.Outcome, drain.Ended, drain.HourlySaving, drain.Cause = ebbv1.OutcomeUndone, at, 0, e.Message
		return d.take(node)
	}
	return nil
}

// drainedNodeOf returns the node whose drain an event may be part of.
func drainedNodeOf(e ebbv1.Event) string {
	if e.Pod != "" && len(e.Related) > 0 {
		return e.Related[0]
	}
	return e.Node
}

func (d *drains) indexOf(node string) int {
	return slices.IndexFunc(*d, func(drain ebbv1.Action) bool { return drain.Node == node })
}

// take removes a node's drain and returns it, or nil.
func (d *drains) take(node string) *ebbv1.Action {
	i := d.indexOf(node)
	if i < 0 {
		return nil
	}
	drain := (*d)[i]
	*d = slices.Delete(*d, i, i+1)
	return &drain
}

// lost closes a drain whose end the log has missed. It may be nil.
func lost(drain *ebbv1.Action) *ebbv1.Action {
	if drain != nil {
		drain.Outcome, drain.HourlySaving = ebbv1.OutcomeUnknown, 0
	}
	return drain
}

func wholeSecond(t time.Time) time.Time { return t.Truncate(time.Second) }

// drainSteps are the kinds of event that a drain sums up.
var drainSteps = []ebbv1.EventKind{
	ebbv1.EventClaimed, ebbv1.EventReplacementStarted, ebbv1.EventEvicted, ebbv1.EventEmptied, ebbv1.EventHandedOver,
	ebbv1.EventScaledDown, ebbv1.EventRemoved, ebbv1.EventUndone,
}

// OtherEvents returns the events of a list that none of its actions sums up.
func OtherEvents(list ebbv1.EventList) []ebbv1.Event {
	bySubject := map[string][]ebbv1.Action{}
	for _, action := range list.Actions {
		subject := action.Node
		if action.Kind == ebbv1.ActionRestart && len(action.Pods) > 0 {
			subject = action.Pods[0]
		}
		bySubject[subject] = append(bySubject[subject], action)
	}
	return slices.DeleteFunc(slices.Clone(list.Events), func(e ebbv1.Event) bool {
		return slices.ContainsFunc(slices.Concat(bySubject[drainedNodeOf(e)], bySubject[e.Pod]), func(a ebbv1.Action) bool { return sumsUp(a, e) })
	})
}

// sumsUp takes an action and an event of the same subject.
func sumsUp(a ebbv1.Action, e ebbv1.Event) bool {
	if at := wholeSecond(e.Time); at.Before(a.Started) || a.Outcome != ebbv1.OutcomeInProgress && at.After(a.Time()) {
		return false
	}
	switch a.Kind {
	case ebbv1.ActionLaunch:
		return e.Kind == ebbv1.EventLaunched
	case ebbv1.ActionRestart:
		return e.Kind == ebbv1.EventEvicted || isEndOfRestart(e)
	default:
		return slices.Contains(drainSteps, e.Kind) && (e.Kind != ebbv1.EventUndone || e.Pod == "")
	}
}
