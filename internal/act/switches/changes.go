// Package switches is how an operator changes what Ebb does, from a command or
// from the console. The sidecar follows the stored state, so RBAC on that
// ConfigMap decides who may.
package switches

import (
	"fmt"
	"slices"
	"time"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// Change is one edit of the state, and its entry in the event log. It names the
// value that it wants and touches no other, so changes cannot undo each other.
type Change struct {
	Entry ebbv1.Event

	edit func(*state.State)
	// check may refuse the change, given the latest state. It may be nil.
	check func(*state.State) error
	// by returns the change as a user makes it. It is nil if it does not record who that is.
	by func(user string) Change
	// lifts is true if it ends the pause that follows a loss of the state.
	lifts bool
}

// Pause stops all work. The reason may be empty.
func Pause(reason string, now time.Time) Change {
	return pause(ebbv1.Pause{Since: now.UTC(), Cause: reason})
}

func pause(record ebbv1.Pause) Change {
	entry := ebbv1.Event{Kind: ebbv1.EventPaused, Message: "Paused"}
	if record.By != "" {
		entry.Message += " by " + record.By
	}
	if entry.Message += ". Claimed nodes go back in service."; record.Cause != "" {
		entry.Message += " Reason: " + record.Cause
	}
	return Change{
		Entry: entry,
		edit:  func(s *state.State) { s.Paused = &record },
		by: func(user string) Change {
			return pause(ebbv1.Pause{Since: record.Since, Cause: record.Cause, By: user})
		},
	}
}

// Resume lifts every pause and back-off.
func Resume() Change {
	return Change{Entry: ebbv1.Event{Kind: ebbv1.EventResumed, Message: "Resumed, with no pause or back-off left."}, edit: (*state.State).Resume, lifts: true}
}

// Pool sets a pool's switch.
func Pool(name string, on bool) Change {
	entry := ebbv1.Event{Kind: ebbv1.EventPoolDisabled, Pool: name, Message: fmt.Sprintf("Pool %s is disabled.", name)}
	if on {
		entry.Kind, entry.Message = ebbv1.EventPoolEnabled, fmt.Sprintf("Pool %s is enabled.", name)
	}
	return Change{Entry: entry, edit: func(s *state.State) { s.SwitchPool(name, on) }}
}

// ResumePool lifts a pool's pause, and leaves its switch alone.
func ResumePool(name string) Change {
	return Change{
		Entry: ebbv1.Event{Kind: ebbv1.EventResumed, Pool: name, Message: fmt.Sprintf("The pause of pool %s is lifted.", name)},
		edit:  func(s *state.State) { s.ResumePool(name) },
	}
}

// NodeDeletion grants or revokes the deletion of fixed-size pools' machines.
func NodeDeletion(granted bool) Change {
	entry := ebbv1.Event{Kind: ebbv1.EventDeletionRevoked, Message: "Ebb may no longer delete machines. Claimed nodes of fixed-size pools go back in service."}
	if granted {
		entry = ebbv1.Event{Kind: ebbv1.EventDeletionGranted, Message: "Ebb may now delete the emptied machines of fixed-size pools."}
	}
	return Change{Entry: entry, edit: func(s *state.State) { s.GrantNodeDeletion(granted) }}
}

// Override gives a setting a value that wins over the file's.
func Override(key settings.Key, value string) (Change, error) {
	checked, err := settings.Default().With(settings.Overlay{key: value})
	if err != nil {
		return Change{}, err
	}
	value = checked.Value(key)
	return Change{
		Entry: ebbv1.Event{Kind: ebbv1.EventOverrideSet, Message: fmt.Sprintf("The setting %s is now %s, whatever the file says.", key, value)},
		edit:  func(s *state.State) { s.SetOverride(key, value) },
	}, nil
}

// Clear lets the file decide again. It clears all of the keys or none.
func Clear(keys ...settings.Key) Change {
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = string(key)
	}
	return Change{
		Entry: ebbv1.Event{Kind: ebbv1.EventOverrideCleared, Message: fmt.Sprintf("The settings file decides %s again.", text.List(names))},
		edit: func(s *state.State) {
			for _, key := range keys {
				s.ClearOverride(key)
			}
		},
		check: func(s *state.State) error {
			overrides := s.Overrides(settings.Default())
			for _, key := range keys {
				if !slices.ContainsFunc(overrides, func(o ebbv1.Override) bool { return o.Key == key }) {
					return TargetError(fmt.Sprintf("nothing overrides %.200q", key))
				}
			}
			return nil
		},
	}
}
