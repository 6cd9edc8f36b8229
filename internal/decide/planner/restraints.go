package planner

import (
	"fmt"
	"slices"

	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/text"
	"github.com/ebb-autoscaler/ebb/internal/verdict"
)

// restraints returns the reasons for not removing, just now, a node that could
// go. They only ever replace the verdict "remove", so they hide no hold.
func (v *View) restraints(n *node) []verdict.Reason {
	reasons := slices.Concat(v.pauses(n), v.closedWindow(), v.unrecovered)
	if backOff := v.State.BackOffs[n.Name]; backOff.IsActive(v.Now) {
		reason := n.reason(verdict.BackingOff,
			fmt.Sprintf("Ebb put node %s back in service and leaves it alone until %s. %s", n.Name, verdict.Time(backOff.Until), backOff.Cause),
			"Wait, or mend the cause and clear the back-offs: ebb resume")
		reason.Until = backOff.Until
		reasons = append(reasons, reason)
	}
	if p := n.pool; p.Unreadable {
		reasons = append(reasons, p.reason(verdict.Paused, fmt.Sprintf("The back end cannot read pool %s.", p.Name), "Find the cause with: ebb status"))
	}
	return append(reasons, v.cooldown(n.pool)...)
}

func (v *View) pauses(n *node) []verdict.Reason {
	var reasons []verdict.Reason
	if pause := v.State.Paused; pause != nil {
		message := "Ebb has been paused since " + verdict.Time(pause.Since)
		if pause.Cause != "" {
			message += ": " + pause.Cause
		}
		reasons = append(reasons, verdict.Reason{Code: verdict.Paused, Object: "Ebb", Message: message + ".", Fix: "Run: ebb resume"})
	}
	if gone := v.State.Disconnected; gone != nil {
		message := "Ebb has been disconnected since " + verdict.Time(gone.Since) + "."
		reasons = append(reasons, verdict.Reason{Code: verdict.Paused, Object: "Ebb", Message: message, Fix: "Run: ebb resume"})
	}
	if p := n.pool; p != nil && p.stored.Paused != nil {
		reasons = append(reasons, p.reason(verdict.Paused,
			fmt.Sprintf("Ebb paused pool %s at %s: %s.", p.Name, verdict.Time(p.stored.Paused.Since), p.stored.Paused.Cause),
			"Find the cause with `ebb events`, then run: "+text.Command("ebb", "pool", "resume", p.Name)))
	}
	return reasons
}

func (v *View) findClosedWindow() []verdict.Reason {
	windows := v.Settings.NodeOptimization.AllowDuring
	if windows.Open(v.Now) {
		return nil
	}
	opening := windows.NextOpening(v.Now).UTC()
	reason := settingReason("Drains are allowed only in set windows, and the next opens at "+verdict.Time(opening)+".",
		"Wait, or widen nodeOptimization.allowDuring in the settings.")
	reason.Until = opening
	return []verdict.Reason{reason}
}

// cooldown goes by the pool's nodes and not by the calls that Ebb has seen, so
// it holds after a restart and beside an autoscaler that never calls Ebb.
func (v *View) cooldown(p *pool) []verdict.Reason {
	const fix = "Wait, or lower scale-down-delay-after-add for the autoscaler and in autoscalerProfile."
	delay := v.Settings.AutoscalerProfile.ScaleDownDelayAfterAdd
	switch until := p.newest.Add(delay); {
	case delay == 0:
	case p.Growing:
		return []verdict.Reason{p.reason(verdict.Cooldown, fmt.Sprintf("Pool %s is scaling up.", p.Name), fix)}
	case v.Now.Before(until):
		reason := p.reason(verdict.Cooldown, fmt.Sprintf("Pool %s grew at %s, and rests until %s.", p.Name, verdict.Time(p.newest), verdict.Time(until)), fix)
		reason.Until = until
		return []verdict.Reason{reason}
	}
	return nil
}

func settingReason(message, fix string) verdict.Reason {
	return verdict.Reason{Code: verdict.Paused, Object: "Settings", Message: message, Fix: fix}
}

// fixBySetting says how to give a switch a value. An edit of the file does nothing under an override.
func (v *View) fixBySetting(key settings.Key, want bool) string {
	if _, overridden := v.State.Settings[key]; overridden {
		return fmt.Sprintf("See that %s is %t in the settings, and clear its override: %s", key, want, state.ClearCommand(key))
	}
	return fmt.Sprintf("Set %s to %t in the settings.", key, want)
}

func (v *View) optimizationOff() verdict.Reason {
	return settingReason("Node optimization is off, and the Evictor does not take this node.", v.fixBySetting(settings.NodeOptimizationEnabled, true))
}
