package render

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// namedPods is how many pods a line names, unless it is wide.
const namedPods = 2

// Actions writes the actions of the event log, without its events.
func (p Printer) Actions(list ebbv1.EventList) error {
	list.Events, p.Warnings = []ebbv1.Event{}, list.Warnings
	return show(p, list, func(page *page, list ebbv1.EventList) {
		if len(list.Actions) == 0 {
			page.linef("No actions.")
			return
		}
		var rows [][]cell
		for _, a := range list.Actions {
			took, saving := "-", "-"
			if !a.Ended.IsZero() {
				took = elapsed(a.Started, a.Ended)
			}
			if a.HourlySaving != 0 {
				saving = text.Money(a.HourlySaving)
			}
			line, limit := lineOfAction(a), namedPods
			if page.wide {
				limit = len(a.Pods)
			}
			detail := cmp.Or(a.Cause, podNames(a, limit))
			row := cells(text.Time(line.Time), line.Kind, line.Object(), orDash(a.Pool), orDash(string(a.By)), strconv.Itoa(a.PodCount), took, saving, detail)
			row[1].style = line.style()
			rows = append(rows, row)
		}
		page.table([]string{"TIME", "OUTCOME", "OBJECT", "POOL", "BY", "PODS", "TOOK", "SAVES/HOUR", "DETAIL"}, rows)
	})
}

func lineOfAction(a ebbv1.Action) Line {
	line := Line{Time: a.Time(), Kind: string(a.Outcome), IsWarning: a.Outcome.IsWarning(), Node: a.Node, Pool: a.Pool, Message: DescribeAction(a)}
	if a.Kind == ebbv1.ActionRestart && len(a.Pods) > 0 {
		line.Pod = a.Pods[0]
	}
	return line
}

// DescribeAction gives an action's pods, duration and saving, in sentences.
func DescribeAction(a ebbv1.Action) string {
	took := elapsed(a.Started, a.Time())
	var sentences []string
	switch a.Kind {
	case ebbv1.ActionLaunch:
		sentences = []string{"Joined after " + took + ", in place of dearer nodes."}
	case ebbv1.ActionRestart:
		sentences = []string{"A restart for a new size, which took " + took + "."}
	default:
		sentences = []string{describeEvictions(a), describeEnd(a.Outcome, took)}
	}
	switch price := a.HourlySaving; {
	case price < 0:
		sentences = append(sentences, "Costs "+text.Money(-price)+" an hour.")
	case price > 0 && a.Outcome == ebbv1.OutcomeInProgress:
		sentences = append(sentences, "Will save "+text.Money(price)+" an hour.")
	case price > 0:
		sentences = append(sentences, "Saves "+text.Money(price)+" an hour.")
	}
	return strings.TrimSpace(strings.Join(append(sentences, a.Cause), " "))
}

func describeEvictions(a ebbv1.Action) string {
	if a.PodCount == 0 {
		return "Moved no pod."
	}
	words := "Moved " + text.Count(a.PodCount, "pod")
	if !a.Emptied.IsZero() {
		words += " in " + elapsed(a.Started, a.Emptied)
	}
	if len(a.Pods) > 0 {
		words += " (" + podNames(a, namedPods) + ")"
	}
	return words + "."
}

func describeEnd(outcome ebbv1.Outcome, took string) string {
	switch outcome {
	case ebbv1.OutcomeInProgress:
		return "Not gone yet."
	case ebbv1.OutcomeRemoved:
		return "Gone after " + took + "."
	case ebbv1.OutcomeInterrupted:
		return "Gone after " + took + ", before Ebb had emptied it."
	case ebbv1.OutcomeUnknown:
		return "No Ebb recorded the end."
	default:
		return "Stopped after " + took + "."
	}
}

// podNames reads like "default/a, default/b and 7 more". It is empty if no name was kept.
func podNames(a ebbv1.Action, limit int) string {
	names := a.Pods[:min(len(a.Pods), limit):min(len(a.Pods), limit)]
	if rest := a.PodCount - len(names); rest > 0 && len(names) > 0 {
		names = append(names, fmt.Sprintf("%d more", rest))
	}
	return text.List(names)
}

func elapsed(from, to time.Time) string { return text.Duration(max(0, to.Sub(from))) }
