package render

import (
	"slices"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// shownActions is how many of a node's earlier actions an explanation lists.
const shownActions = 5

// DescribeGone says how a node came to go, as far as the event log knows.
func DescribeGone(e *ebbv1.Explanation) string {
	if len(e.Actions) > 0 {
		switch last := e.Actions[0]; {
		case last.Outcome == ebbv1.OutcomeRemoved && last.By != "":
			return "emptied by " + string(last.By) + ", and removed at " + text.Time(last.Ended)
		case last.Outcome == ebbv1.OutcomeRemoved:
			return "emptied by Ebb, and removed at " + text.Time(last.Ended)
		case last.Outcome == ebbv1.OutcomeInterrupted:
			return "it went during a drain, at " + text.Time(last.Ended)
		case last.Outcome == ebbv1.OutcomeInProgress || last.Outcome == ebbv1.OutcomeUnknown:
			return "Ebb claimed it at " + text.Time(last.Started) + ", and has not recorded the end"
		}
	}
	if i := slices.IndexFunc(e.Events, func(event ebbv1.Event) bool { return event.Kind == ebbv1.EventScaledDown }); i >= 0 {
		return "its deletion was asked for at " + text.Time(e.Events[i].Time) + ", and not after a drain of Ebb's"
	}
	return "the event log does not show that Ebb removed it"
}

// history tells what Ebb has done to a node, oldest first.
func (p *page) history(e *ebbv1.Explanation) {
	var actions, events []Line
	for _, action := range slices.Backward(e.Actions[:min(len(e.Actions), shownActions)]) {
		actions = append(actions, lineOfAction(action))
	}
	for _, event := range slices.Backward(e.Events) {
		events = append(events, lineOfEvent(event))
	}
	if len(actions) > 0 {
		p.heading("What Ebb did")
		p.lines(actions)
	}
	if len(e.Actions) > shownActions {
		p.linef("And %d earlier: %s", len(e.Actions)-shownActions, text.Command("ebb", "events", "--actions", "--node="+e.Name))
	}
	if len(events) > 0 {
		p.heading("Step by step")
		p.lines(events)
	}
}
