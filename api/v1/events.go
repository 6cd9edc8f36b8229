package v1

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// EventKind says what happened. It is also the reason of the Kubernetes Event.
type EventKind string

// A node's way out.
const (
	EventClaimed            EventKind = "Claimed"
	EventEvicted            EventKind = "Evicted"
	EventReplacementStarted EventKind = "ReplacementStarted"
	EventEmptied            EventKind = "Emptied"
	EventHandedOver         EventKind = "HandedOver"
	EventRemoved            EventKind = "Removed"
	EventUndone             EventKind = "Undone"
)

// A machine that replaces dearer ones.
const (
	EventLaunching EventKind = "Launching"
	EventLaunched  EventKind = "Launched"
	EventWithdrawn EventKind = "Withdrawn"
)

// Changes to a pool.
const (
	EventMinimumLowered  EventKind = "MinimumLowered"
	EventMinimumRestored EventKind = "MinimumRestored"
	EventScaledUp        EventKind = "ScaledUp"
	EventScaledDown      EventKind = "ScaledDown"
	EventPoolEnabled     EventKind = "PoolEnabled"
	EventPoolDisabled    EventKind = "PoolDisabled"
)

// Changes to the size of pods.
const (
	EventResized           EventKind = "Resized"
	EventResizeWaiting     EventKind = "ResizeWaiting"
	EventResizeRefused     EventKind = "ResizeRefused"
	EventRestarted         EventKind = "Restarted"
	EventWebhookWorking    EventKind = "WebhookWorking"
	EventWebhookNotWorking EventKind = "WebhookNotWorking"
	EventWebhookRemoved    EventKind = "WebhookRemoved"
)

// Replacements that did not reach their planned nodes.
const (
	EventSteeringMissed  EventKind = "SteeringMissed"
	EventSteeringStopped EventKind = "SteeringStopped"
)

// Ebb's own state.
const (
	EventPaused           EventKind = "Paused"
	EventResumed          EventKind = "Resumed"
	EventDisconnected     EventKind = "Disconnected"
	EventDeletionGranted  EventKind = "DeletionGranted"
	EventDeletionRevoked  EventKind = "DeletionRevoked"
	EventSettingsLoaded   EventKind = "SettingsLoaded"
	EventSettingsRejected EventKind = "SettingsRejected"
	EventOverrideSet      EventKind = "OverrideSet"
	EventOverrideCleared  EventKind = "OverrideCleared"
	EventDryRun           EventKind = "DryRun"
	EventLeading          EventKind = "Leading"
	EventFailed           EventKind = "Failed"
)

// IsWarning reports whether the kind is something that went wrong.
func (k EventKind) IsWarning() bool {
	return slices.Contains([]EventKind{EventUndone, EventWithdrawn, EventResizeRefused, EventWebhookNotWorking, EventSteeringStopped, EventSettingsRejected, EventFailed}, k)
}

// Event is one line of the event log.
type Event struct {
	// Time is when it last happened. Zero means now.
	Time time.Time `json:"time"`
	Kind EventKind `json:"kind"`
	Node string    `json:"node,omitempty"`
	// Pod is a namespace and a name, as in "default/web-0".
	Pod  string `json:"pod,omitempty"`
	Pool string `json:"pool,omitempty"`
	// Related are other nodes that it concerns: the one that an eviction makes room for, or those of one launch or deletion.
	Related []string `json:"related,omitempty"`
	Message string   `json:"message"`
	// Count is how many times it happened. Zero means once.
	Count int `json:"count"`
	// Earlier are the other times, oldest first. Of many, it has the first and the latest.
	Earlier []time.Time `json:"earlier,omitempty"`
	// Action is set on the entry that makes an action known.
	Action *ActionFacts `json:"action,omitempty"`
}

// ActionFacts are what an [Action] needs to know beyond the kinds and times of its events.
type ActionFacts struct {
	By Method `json:"by"`
	// Started is set if that was before the event.
	Started time.Time `json:"started,omitzero"`
	// HourlyPrice is that of the node.
	HourlyPrice float64 `json:"hourlyPrice,omitempty"`
}

// EventList is the answer of `ebb events`, newest first.
type EventList struct {
	metav1.TypeMeta `json:",inline"`

	Events  []Event  `json:"events"`
	Actions []Action `json:"actions"`
	// Warnings say what is missing.
	Warnings []string `json:"warnings,omitempty"`
}
