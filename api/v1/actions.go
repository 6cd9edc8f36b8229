package v1

import (
	"slices"
	"time"
)

// ActionKind is what Ebb set out to do.
type ActionKind string

// The kinds.
const (
	// ActionDrain takes a node from its claim to its end, or back into service.
	ActionDrain ActionKind = "Drain"
	// ActionLaunch starts a machine in place of dearer ones.
	ActionLaunch ActionKind = "Launch"
	// ActionRestart replaces a pod for the sake of its size.
	ActionRestart ActionKind = "Restart"
)

// Outcome is how an action ended.
type Outcome string

// The outcomes.
const (
	// OutcomeInProgress: it has not.
	OutcomeInProgress Outcome = "InProgress"
	// OutcomeRemoved: the node was emptied, and has gone.
	OutcomeRemoved Outcome = "Removed"
	// OutcomeInterrupted: the node went before it was empty, as a spot machine may.
	OutcomeInterrupted Outcome = "Interrupted"
	// OutcomeUndone: the node is back in service, or the pod was not evicted after all.
	OutcomeUndone    Outcome = "Undone"
	OutcomeLaunched  Outcome = "Launched"
	OutcomeRestarted Outcome = "Restarted"
	// OutcomeFailed: the restart did not give a Ready pod of the right size.
	OutcomeFailed Outcome = "Failed"
	// OutcomeUnknown: no Ebb saw its end.
	OutcomeUnknown Outcome = "Unknown"
)

// IsWarning reports whether something went wrong.
func (o Outcome) IsWarning() bool {
	return slices.Contains([]Outcome{OutcomeInterrupted, OutcomeUndone, OutcomeFailed, OutcomeUnknown}, o)
}

// Action sums up the events of one thing that Ebb did, and is kept for longer. Its times have whole seconds.
type Action struct {
	Kind    ActionKind `json:"kind"`
	Outcome Outcome    `json:"outcome"`
	// By is empty if the events did not say.
	By Method `json:"by,omitempty"`
	// Node is the one that was drained or launched. A restart has none.
	Node string `json:"node,omitempty"`
	Pool string `json:"pool,omitempty"`

	Started time.Time `json:"started"`
	// Emptied is when a drain's last replacement was Ready.
	Emptied time.Time `json:"emptied,omitzero"`
	// Ended is zero while the action is in progress, and if its end is unknown.
	Ended time.Time `json:"ended,omitzero"`

	// PodCount is how many pods were evicted. Pods names them, as far as there is room.
	PodCount int      `json:"podCount"`
	Pods     []string `json:"pods,omitempty"`
	// HourlySaving is the price of a node that is removed or about to be, and negative for a launched one. It is zero if that is not known.
	HourlySaving float64 `json:"hourlySaving,omitempty"`
	// Cause is the last event's message, where something went wrong.
	Cause string `json:"cause,omitempty"`
}

// Time is when the action ended, or else when it started.
func (a Action) Time() time.Time {
	if a.Ended.IsZero() {
		return a.Started
	}
	return a.Ended
}
