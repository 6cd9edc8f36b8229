package console

import (
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// mode is what Ebb is doing, in a word.
type mode struct {
	Word string
	Tone tone
	// Why is empty while Ebb acts, and otherwise says what keeps it from acting.
	Why string
	// Command, if set, ends that.
	Command string
}

func (c *controls) mode(namespace string) mode {
	switch {
	case c.Disconnected != nil:
		return mode{Word: "Disconnected", Tone: caution, Why: "Ebb has been disconnected since " + text.Time(c.Disconnected.Since) + ", and changes nothing until it is resumed."}
	case c.Paused != nil:
		why := "Ebb has been paused since " + text.Time(c.Paused.Since)
		if c.Paused.By != "" {
			why += " by " + c.Paused.By
		}
		why += ", and changes nothing until it is resumed."
		if c.Paused.Cause != "" {
			why += " Reason: " + c.Paused.Cause
		}
		return mode{Word: "Paused", Tone: caution, Why: why}
	case c.Leader == "":
		return mode{Word: "Not running", Tone: neutral, Why: "No Ebb has reported in namespace " + namespace + ", so nothing acts on the plan or the switches."}
	case !c.Running:
		return mode{Word: "Silent", Tone: alarm, Why: "Ebb has not reported since " + text.Time(c.LastHeard) + ", so nothing acts on the plan or the switches."}
	case c.DryRun:
		m := mode{Word: "Dry run", Tone: neutral, Why: "Ebb only logs what it would do while " + c.dryRunCause() + "."}
		if len(c.invalid) > 0 {
			m.Command = state.ClearCommand(c.invalid...)
		}
		return m
	case len(c.closedWindow) > 0:
		return mode{Word: "Window closed", Tone: neutral, Why: c.closedWindow[0].Message}
	}
	return mode{Word: "Active", Tone: good}
}

func (c *controls) dryRunCause() string {
	switch {
	case len(c.invalid) > 0:
		return "an override is invalid"
	case c.inForce.DryRun:
		return "the settings file says dryRun: true"
	}
	return "the sidecar has not loaded settings that let it act"
}
