// Package journal is Ebb's event log: what it did and saw, kept in a ConfigMap
// so that it outlives both the sidecar and Kubernetes Events.
package journal

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/text"
)

// Kind says what happened. It is also the reason of the Kubernetes Event.
type Kind string

// A node's way out.
const (
	Claimed            Kind = "Claimed"
	Evicted            Kind = "Evicted"
	ReplacementStarted Kind = "ReplacementStarted"
	Emptied            Kind = "Emptied"
	HandedOver         Kind = "HandedOver"
	Removed            Kind = "Removed"
	Undone             Kind = "Undone"
)

// Changes to a pool.
const (
	MinimumLowered  Kind = "MinimumLowered"
	MinimumRestored Kind = "MinimumRestored"
	ScaledUp        Kind = "ScaledUp"
	ScaledDown      Kind = "ScaledDown"
	PoolEnabled     Kind = "PoolEnabled"
	PoolDisabled    Kind = "PoolDisabled"
)

// Changes to the size of pods.
const (
	Resized           Kind = "Resized"
	ResizeWaiting     Kind = "ResizeWaiting"
	ResizeRefused     Kind = "ResizeRefused"
	Restarted         Kind = "Restarted"
	WebhookWorking    Kind = "WebhookWorking"
	WebhookNotWorking Kind = "WebhookNotWorking"
	WebhookRemoved    Kind = "WebhookRemoved"
)

// Replacements that did not reach their planned nodes.
const (
	SteeringMissed  Kind = "SteeringMissed"
	SteeringStopped Kind = "SteeringStopped"
)

// Ebb's own state.
const (
	Paused           Kind = "Paused"
	Resumed          Kind = "Resumed"
	Disconnected     Kind = "Disconnected"
	DeletionGranted  Kind = "DeletionGranted"
	DeletionRevoked  Kind = "DeletionRevoked"
	SettingsLoaded   Kind = "SettingsLoaded"
	SettingsRejected Kind = "SettingsRejected"
	OverrideSet      Kind = "OverrideSet"
	OverrideCleared  Kind = "OverrideCleared"
	DryRun           Kind = "DryRun"
	Leading          Kind = "Leading"
	Failed           Kind = "Failed"
)

// IsWarning reports whether the kind is something that went wrong.
func (k Kind) IsWarning() bool {
	return slices.Contains([]Kind{Undone, ResizeRefused, WebhookNotWorking, SteeringStopped, SettingsRejected, Failed}, k)
}

func (k Kind) eventType() string {
	if k.IsWarning() {
		return corev1.EventTypeWarning
	}
	return corev1.EventTypeNormal
}

// Entry is one line of the log.
type Entry struct {
	// Time is when it last happened. Zero means now.
	Time time.Time `json:"time"`
	Kind Kind      `json:"kind"`
	Node string    `json:"node,omitempty"`
	// Pod is a namespace and a name, as in "default/web-0".
	Pod     string `json:"pod,omitempty"`
	Pool    string `json:"pool,omitempty"`
	Message string `json:"message"`
	// Count is how many times it happened. Zero means once.
	Count int `json:"count"`
}

const (
	maxMessageBytes = 1024
	// maxNameBytes fits the longest namespace and pod name.
	maxNameBytes = 320
)

// completed fills in what a caller may leave out, and bounds the entry's size.
func (e Entry) completed(now time.Time) Entry {
	if e.Time.IsZero() {
		e.Time = now
	}
	e.Time = e.Time.UTC()
	e.Count = max(e.Count, 1)
	e.Node, e.Pod, e.Pool = text.Clip(e.Node, maxNameBytes), text.Clip(e.Pod, maxNameBytes), text.Clip(e.Pool, maxNameBytes)
	e.Message = text.Clip(e.Message, maxMessageBytes)
	return e
}

func (e Entry) hasSubjectOf(other Entry) bool {
	return e.Node == other.Node && e.Pod == other.Pod && e.Pool == other.Pool
}
