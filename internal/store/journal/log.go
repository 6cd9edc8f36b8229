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

// These add up to 16 KiB less than the 1 MiB that a ConfigMap may hold.
const (
	maxLogBytes     = 512 << 10
	maxDryRunBytes  = 48 << 10
	maxArchiveBytes = 448 << 10
)

var eventLog = ledger.Log[ebbv1.Event]{
	Title:      "the event log",
	ConfigMap:  ConfigMapName,
	Version:    1,
	MaxEntries: 2000,
	MaxBytes:   maxLogBytes,
	Filler:     func(e ebbv1.Event) bool { return e.Kind == ebbv1.EventDryRun },
	Reserve:    ledger.Size{Entries: 200, Bytes: maxDryRunBytes},
	TimeOf:     func(e ebbv1.Event) time.Time { return e.Time },
	GroupOf:    func(e ebbv1.Event) string { return string(e.Kind) },
	Fold:       fold,
	Digest:     digest,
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

// Read returns the events and the actions that a filter picks, newest first. If the actions cannot all be read, a warning says so.
func Read(ctx context.Context, client kubernetes.Interface, namespace string, filter Filter) (ebbv1.EventList, error) {
	stored, err := eventLog.Read(ctx, client, namespace)
	if err != nil {
		return ebbv1.EventList{}, err
	}
	list := ebbv1.EventList{TypeMeta: ebbv1.TypeMeta("EventList"), Events: []ebbv1.Event{}, Actions: []ebbv1.Action{}}
	for _, entry := range eventLog.Entries(stored) {
		if filter.picksEvent(entry) {
			list.Events = append(list.Events, entry)
		}
	}
	actions, gaps := actionsIn(stored, filter.Since)
	for _, action := range actions {
		if filter.picksAction(action) {
			list.Actions = append(list.Actions, action)
		}
	}
	for _, gap := range gaps {
		list.Warnings = append(list.Warnings, warningOf(gap, namespace))
	}
	return list, nil
}

// Follow calls show for each entry that a filter picks, oldest first, and then for each
// new one, until ctx ends. A repeat arrives as the same entry with a higher Count.
func Follow(ctx context.Context, client kubernetes.Interface, namespace string, filter Filter, show func(ebbv1.Event) error) error {
	return eventLog.Follow(ctx, client, namespace, func(entry ebbv1.Event) error {
		if !filter.picksEvent(entry) {
			return nil
		}
		return show(entry)
	})
}

// Filter picks part of the log. The zero value picks all of it.
type Filter struct {
	// Since leaves out what was over by then.
	Since      time.Time
	Node, Pool string
}

func (f Filter) picksEvent(e ebbv1.Event) bool {
	return !e.Time.Before(f.Since) && (f.Pool == "" || f.Pool == e.Pool) && (f.Node == "" || f.Node == e.Node || slices.Contains(e.Related, f.Node))
}

func (f Filter) picksAction(a ebbv1.Action) bool {
	wasOver := a.Outcome != ebbv1.OutcomeInProgress && a.Time().Before(f.Since.Truncate(time.Second))
	return !wasOver && (f.Pool == "" || f.Pool == a.Pool) && (f.Node == "" || f.Node == a.Node)
}
