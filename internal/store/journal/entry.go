// Package journal is Ebb's event log: what it did and saw, kept in a ConfigMap
// so that it outlives both the sidecar and Kubernetes Events.
package journal

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

func eventType(k ebbv1.EventKind) string {
	if k.IsWarning() {
		return corev1.EventTypeWarning
	}
	return corev1.EventTypeNormal
}

const (
	maxMessageBytes = 1024
	// maxNameBytes fits the longest namespace and pod name.
	maxNameBytes = 320
)

// completed fills in what a caller may leave out, and bounds the entry's size.
func completed(e ebbv1.Event, now time.Time) ebbv1.Event {
	if e.Time.IsZero() {
		e.Time = now
	}
	e.Time = e.Time.UTC()
	e.Count = max(e.Count, 1)
	e.Node, e.Pod, e.Pool = text.Clip(e.Node, maxNameBytes), text.Clip(e.Pod, maxNameBytes), text.Clip(e.Pool, maxNameBytes)
	e.Message = text.Clip(e.Message, maxMessageBytes)
	return e
}

func haveOneSubject(e, other ebbv1.Event) bool {
	return e.Node == other.Node && e.Pod == other.Pod && e.Pool == other.Pool
}
