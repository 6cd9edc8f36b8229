package console

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/store/calls"
	"github.com/ebb-autoscaler/ebb/internal/store/journal"
)

func (v *visit) events() (listing[ebbv1.Event], error) {
	if err := v.needCluster("event log", "ebb events"); err != nil {
		return listing[ebbv1.Event]{}, err
	}
	entries, err := journal.List(v.r.Context(), v.config.Client, v.config.Namespace)
	words := func(e ebbv1.Event) []string { return []string{string(e.Kind), e.Node, e.Pod, e.Pool, e.Message} }
	return list(v, entries, words,
		division[ebbv1.Event]{"warnings", "Warnings", string(caution), func(e ebbv1.Event) bool { return e.Kind.IsWarning() }},
		division[ebbv1.Event]{"nodes", "Nodes", "", func(e ebbv1.Event) bool { return e.Node != "" && e.Pod == "" }},
		division[ebbv1.Event]{"pods", "Pods", "", func(e ebbv1.Event) bool { return e.Pod != "" }},
		division[ebbv1.Event]{"others", "Pools and switches", "", func(e ebbv1.Event) bool { return e.Node == "" && e.Pod == "" }},
	), err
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
