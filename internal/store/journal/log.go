package journal

import (
	"context"
	"slices"
	"time"

	"k8s.io/client-go/kubernetes"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/store/ledger"
)

// ConfigMapName names the ConfigMap, in Ebb's namespace, that holds the log.
const ConfigMapName = "ebb-events"

// foldWindow is the longest gap between two entries that count as a repeat.
const foldWindow = time.Hour

var eventLog = ledger.Log[ebbv1.Event]{
	Title:      "the event log",
	ConfigMap:  ConfigMapName,
	Version:    1,
	MaxEntries: 2000,
	MaxBytes:   512 << 10, // half of what a ConfigMap may hold
	TimeOf:     func(e ebbv1.Event) time.Time { return e.Time },
	GroupOf:    func(e ebbv1.Event) string { return string(e.Kind) },
	Fold:       fold,
}

// Append adds entries to the log and waits for the write. It is for commands;
// the sidecar uses a [Recorder].
func Append(ctx context.Context, client kubernetes.Interface, namespace string, entries ...ebbv1.Event) error {
	whole, now := make([]ebbv1.Event, len(entries)), time.Now()
	for i, entry := range entries {
		whole[i] = completed(entry, now)
	}
	return eventLog.Append(ctx, client, namespace, whole...)
}

// List returns the log, newest first.
func List(ctx context.Context, client kubernetes.Interface, namespace string) ([]ebbv1.Event, error) {
	return eventLog.List(ctx, client, namespace)
}

// Follow calls show for each entry of the log, oldest first, and then for each
// new one, until ctx ends. A repeat arrives as the same entry with a higher Count.
func Follow(ctx context.Context, client kubernetes.Interface, namespace string, show func(ebbv1.Event) error) error {
	return eventLog.Follow(ctx, client, namespace, show)
}

// fold counts a repeat. It is none if something else has since happened to the same subject.
func fold(records []ledger.Record[ebbv1.Event], entry ebbv1.Event) (folded ebbv1.Event, replaces int) {
	for i, record := range slices.Backward(records) {
		switch earlier := record.Entry; {
		case !haveOneSubject(earlier, entry):
		case earlier.Kind != entry.Kind || entry.Time.Sub(earlier.Time) > foldWindow:
			return entry, -1
		case earlier.Message == entry.Message:
			entry.Count += earlier.Count
			entry.Time = slices.MaxFunc([]time.Time{entry.Time, earlier.Time}, time.Time.Compare)
			return entry, i
		}
	}
	return entry, -1
}
