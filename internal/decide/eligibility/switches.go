package eligibility

import (
	"fmt"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

// DryRun returns a reason while Ebb as a whole only logs.
func DryRun(v *decide.View) []ebbv1.Reason {
	if !v.Settings.DryRun {
		return nil
	}
	fix := ebbv1.Fix{Advice: "Set dryRun to false in the settings."}
	if invalid := v.State.InvalidOverrides(v.Settings); len(invalid) > 0 {
		fix = ebbv1.Fix{Advice: "An invalid override forces it. Clear that", Command: state.ClearCommand(invalid...)}
	}
	return []ebbv1.Reason{settingReason("Dry run is on.", fix)}
}

// Switch returns the reason of a switch that lacks the wanted value. An edit of the file does nothing under an override.
func Switch(v *decide.View, message string, key settings.Key, want bool) ebbv1.Reason {
	if _, overridden := v.State.Settings[key]; overridden {
		return settingReason(message, ebbv1.Fix{
			Advice: fmt.Sprintf("See that %s is %t in the settings, and clear its override", key, want), Command: state.ClearCommand(key),
		})
	}
	return settingReason(message, ebbv1.Fix{Advice: fmt.Sprintf("Set %s to %t in the settings.", key, want)})
}

func settingReason(message string, fix ebbv1.Fix) ebbv1.Reason {
	return ebbv1.Reason{Code: ebbv1.Paused, Object: ebbv1.Object{Kind: "Settings"}, Message: message, Fix: fix}
}
