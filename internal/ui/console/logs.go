package console

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/store/calls"
	"github.com/ebb-autoscaler/ebb/internal/store/journal"
	"github.com/ebb-autoscaler/ebb/internal/ui/render"
)

type eventList struct {
	listing[render.Line]
	Warnings []string
	// IsDetailed is true when each event has its line, and false when each action has one. Other links to the other view.
	IsDetailed bool
	Other      string
}

func (v *visit) events() (eventList, error) {
	log, err := v.readLog(journal.Filter{})
	if err != nil {
		return eventList{}, err
	}
	l := eventList{Warnings: log.Warnings, Other: v.choosing("detail", "events")}
	if l.IsDetailed = v.query.Get("detail") == "events"; l.IsDetailed {
		log.Actions, l.Other = nil, v.choosing("detail", "")
	}
	words := func(e render.Line) []string { return []string{e.Kind, e.Node, e.Pod, e.Pool, e.Message} }
	l.listing = list(v, render.Timeline(log), words,
		division[render.Line]{"warnings", "Warnings", string(caution), func(e render.Line) bool { return e.IsWarning }},
		division[render.Line]{"nodes", "Nodes", "", func(e render.Line) bool { return e.Node != "" && e.Pod == "" }},
		division[render.Line]{"pods", "Pods", "", func(e render.Line) bool { return e.Pod != "" }},
		division[render.Line]{"others", "Pools and switches", "", func(e render.Line) bool { return e.Node == "" && e.Pod == "" }},
	)
	return l, nil
}

func (v *visit) readLog(filter journal.Filter) (ebbv1.EventList, error) {
	if err := v.needCluster("event log", "ebb events"); err != nil {
		return ebbv1.EventList{}, err
	}
	return journal.Read(v.r.Context(), v.config.Client, v.config.Namespace, filter)
}

func (v *visit) traces() (listing[calls.Call], error) {
	if err := v.needCluster("traces", "ebb trace"); err != nil {
		return listing[calls.Call]{}, err
	}
	recent, err := calls.Read(v.r.Context(), v.config.Client, v.config.Namespace)
	words := func(c calls.Call) []string { return []string{c.Method, c.Code, c.Pool, c.Detail(), c.TraceID} }
	var divisions []division[calls.Call]
	for _, kind := range []calls.Kind{calls.Failed, calls.Change, calls.Altered, calls.Polling} {
		word := string(kind)
		divisions = append(divisions, division[calls.Call]{word, capital(word), word, func(c calls.Call) bool { return c.Kind == kind }})
	}
	return list(v, recent, words, divisions...), err
}

// latency keeps a column of durations in one unit.
func latency(d metav1.Duration) string {
	return english.Sprintf("%.2f ms", float64(d.Duration)/float64(time.Millisecond))
}
