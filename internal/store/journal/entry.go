// Package journal is Ebb's event log: what it did and saw, kept in a ConfigMap
// so that it outlives both the sidecar and Kubernetes Events.
package journal

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/store/ledger"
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
	maxRelated   = 50
	// foldSpan is the most time that the repeats of one entry cover, and maxEarlier how many of their times it keeps.
	foldSpan   = time.Hour
	maxEarlier = 9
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
	related := e.Related[:min(len(e.Related), maxRelated)]
	e.Related = nil
	for _, node := range related {
		e.Related = append(e.Related, text.Clip(node, maxNameBytes))
	}
	return e
}

// changes are things done to the cluster. Two of them are never the same thing said twice.
var changes = []ebbv1.EventKind{
	ebbv1.EventClaimed, ebbv1.EventEvicted, ebbv1.EventReplacementStarted, ebbv1.EventEmptied, ebbv1.EventHandedOver, ebbv1.EventRemoved, ebbv1.EventUndone,
	ebbv1.EventLaunching, ebbv1.EventLaunched, ebbv1.EventWithdrawn, ebbv1.EventResized, ebbv1.EventRestarted,
	ebbv1.EventMinimumLowered, ebbv1.EventMinimumRestored, ebbv1.EventScaledUp, ebbv1.EventScaledDown,
}

// fold counts a repeat. It is none if something else has since happened to the same subject.
func fold(records []ledger.Record[ebbv1.Event], entry ebbv1.Event) (folded ebbv1.Event, replaces int) {
	if slices.Contains(changes, entry.Kind) || entry.Action != nil {
		return entry, -1
	}
	for i, record := range slices.Backward(records) {
		switch earlier := record.Entry; {
		case !haveOneSubject(earlier, entry):
		case earlier.Kind != entry.Kind:
			return entry, -1
		case earlier.Message == entry.Message:
			times := slices.Concat(earlier.Earlier, []time.Time{earlier.Time, entry.Time})
			slices.SortFunc(times, time.Time.Compare)
			last := len(times) - 1
			// Without its first time, an entry's span is not known.
			if earlier.Count > 1 && len(earlier.Earlier) == 0 || times[last].Sub(times[0]) > foldSpan {
				return entry, -1
			}
			entry.Count += earlier.Count
			entry.Time, entry.Earlier = times[last], slices.Delete(times[:last], 1, max(1, last-maxEarlier+1))
			return entry, i
		}
	}
	return entry, -1
}

func haveOneSubject(e, other ebbv1.Event) bool {
	return e.Node == other.Node && e.Pod == other.Pod && e.Pool == other.Pool
}
