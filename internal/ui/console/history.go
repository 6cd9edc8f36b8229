package console

import (
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/explain"
	"github.com/ebb-autoscaler/ebb/internal/store/journal"
	"github.com/ebb-autoscaler/ebb/internal/ui/render"
)

// history is what the event log knows of one node. Its lines are the latest, newest first.
type history struct {
	// Ending and Events are set for a node that has gone.
	Ending          string
	Actions, Events []render.Line
	Warnings        []string
}

func latestLines(log ebbv1.EventList) []render.Line {
	lines := render.Timeline(log)
	return lines[:min(len(lines), pageSize)]
}

// historyOf is for a node that exists. Its verdict does not rest on the log, so the page can do without.
func (v *visit) historyOf(name string) history {
	log, err := v.readLog(journal.Filter{Node: name})
	switch {
	case v.isDump() || isOutage(err) || apierrors.IsForbidden(err):
		return history{}
	case err != nil:
		return history{Warnings: []string{err.Error()}}
	}
	return history{Actions: latestLines(ebbv1.EventList{Actions: log.Actions}), Warnings: log.Warnings}
}

func (v *visit) goneNode(name string) (nodeDetail, error) {
	missing := message{fmt.Sprintf("There is no node %.253q", name), "The event log has nothing on it either.", neutral, http.StatusNotFound}
	if v.isDump() || name == "" {
		missing.Detail = "The Nodes page has all that there are."
		return nodeDetail{}, missing
	}
	log, err := v.readLog(journal.Filter{Node: name})
	if err != nil {
		missing.Detail = "Its past is not known: " + err.Error()
		return nodeDetail{}, missing
	}
	gone, err := explain.Gone(name, log)
	if err != nil {
		return nodeDetail{}, missing
	}
	v.frame.Title = name
	return nodeDetail{
		nodeRow: nodeRow{surveyed: surveyed{NodeVerdict: gone.NodeVerdict}},
		History: history{
			Ending: capital(render.DescribeGone(gone)), Warnings: gone.Warnings,
			Actions: latestLines(ebbv1.EventList{Actions: gone.Actions}), Events: latestLines(ebbv1.EventList{Events: gone.Events}),
		},
	}, nil
}
