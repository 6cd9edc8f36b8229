package eligibility

import (
	"fmt"
	"slices"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// Postponements returns the reasons for not removing, just now, a node that could
// go. They only ever replace the verdict "remove", so they hide no hold.
func Postponements(v *decide.View, n *decide.Node) []ebbv1.Reason {
	reasons := slices.Concat(Pauses(v, n), ClosedWindow(v), unrecovered(v))
	if backOff := v.State.BackOffs[n.Name]; backOff.IsActive(v.Now) {
		reason := n.Reason(ebbv1.BackingOff,
			fmt.Sprintf("Ebb put node %s back in service and leaves it alone until %s. %s", n.Name, text.Time(backOff.Until), backOff.Cause),
			ebbv1.Fix{Advice: "Wait, or mend the cause and clear the back-offs", Command: "ebb resume"})
		reason.Until = backOff.Until
		reasons = append(reasons, reason)
	}
	if p := n.Pool; p.Unreadable {
		reasons = append(reasons, p.Reason(ebbv1.Paused, fmt.Sprintf("The back end cannot read pool %s.", p.Name), ebbv1.Fix{Advice: "Find the cause with", Command: "ebb status"}))
	}
	if allowed, _ := n.Pool.DisruptionsAllowed(v.Now); allowed < 1 {
		reasons = append(reasons, n.Pool.Reason(ebbv1.Paused, fmt.Sprintf("The disruption budgets of NodePool %s allow none just now.", n.Pool.Name),
			ebbv1.Fix{Advice: "Wait, or change its budgets", Command: text.Kubectl("edit", "nodepools.karpenter.sh", n.Pool.Name)}))
	}
	if v.State.Replacement.MustRemove(n.Name) {
		return reasons // The machines are there, and cost money while they wait.
	}
	return slices.Concat(reasons, behindReplacement(v, n), cooldown(v, n.Pool))
}

// behindReplacement keeps the room that a replacement counts on. The pools that it does not touch go on.
func behindReplacement(v *decide.View, n *decide.Node) []ebbv1.Reason {
	running := v.State.Replacement
	if running == nil || running.Phase == ebbv1.Withdrawing {
		return nil
	}
	// An earlier machine may be half empty on purpose, for the pods that come next.
	if !v.WasLaunched(n) && !running.SendsPodsTo(n.Name) && !slices.ContainsFunc(running.Remove, func(r state.ReplacedNode) bool { return r.Pool == n.Pool.Name }) {
		return nil
	}
	message := fmt.Sprintf("Ebb is replacing %s of pool %s.", text.Count(len(running.Remove), "node"), running.Remove[0].Pool)
	return []ebbv1.Reason{n.Pool.Reason(ebbv1.Cooldown, message, ebbv1.Fix{Advice: "Wait. To see how far it is", Command: "ebb status"})}
}

// Stops returns the postponements that every node has.
func Stops(v *decide.View) []ebbv1.Reason { return append(ownPauses(v), ClosedWindow(v)...) }

func ownPauses(v *decide.View) []ebbv1.Reason {
	var reasons []ebbv1.Reason
	if pause := v.State.Paused; pause != nil {
		message := "Ebb has been paused since " + text.Time(pause.Since)
		if pause.Cause != "" {
			message += ": " + pause.Cause
		}
		reasons = append(reasons, ebbv1.Reason{Code: ebbv1.Paused, Object: ebbv1.Object{Kind: "Ebb"}, Message: message + ".", Fix: ebbv1.Fix{Advice: "Run", Command: "ebb resume"}})
	}
	if gone := v.State.Disconnected; gone != nil {
		message := "Ebb has been disconnected since " + text.Time(gone.Since) + "."
		reasons = append(reasons, ebbv1.Reason{Code: ebbv1.Paused, Object: ebbv1.Object{Kind: "Ebb"}, Message: message, Fix: ebbv1.Fix{Advice: "Run", Command: "ebb resume"}})
	}
	return reasons
}

// Pauses returns the pauses of Ebb and of the node's pool.
func Pauses(v *decide.View, n *decide.Node) []ebbv1.Reason {
	reasons := ownPauses(v)
	if p := n.Pool; p != nil && p.Stored.Paused != nil {
		reasons = append(reasons, p.Reason(ebbv1.Paused,
			fmt.Sprintf("Ebb paused pool %s at %s: %s.", p.Name, text.Time(p.Stored.Paused.Since), p.Stored.Paused.Cause),
			ebbv1.Fix{Advice: "Find the cause with `ebb events`, then run", Command: text.Command("ebb", "pool", "resume", p.Name)}))
	}
	return reasons
}

// cooldown goes by the pool's nodes and not by the calls that Ebb has seen, so
// it holds after a restart and beside an autoscaler that never calls Ebb.
func cooldown(v *decide.View, p *decide.Pool) []ebbv1.Reason {
	fix := ebbv1.Fix{Advice: "Wait, or lower scale-down-delay-after-add for the autoscaler and in autoscalerProfile."}
	delay := v.Settings.AutoscalerProfile.ScaleDownDelayAfterAdd
	switch until := p.Newest.Add(delay); {
	case delay == 0:
	case p.Growing:
		return []ebbv1.Reason{p.Reason(ebbv1.Cooldown, fmt.Sprintf("Pool %s is scaling up.", p.Name), fix)}
	case v.Now.Before(until):
		reason := p.Reason(ebbv1.Cooldown, fmt.Sprintf("Pool %s grew at %s, and rests until %s.", p.Name, text.Time(p.Newest), text.Time(until)), fix)
		reason.Until = until
		return []ebbv1.Reason{reason}
	}
	return nil
}

// ClosedWindow returns a reason outside the windows in which drains are allowed.
func ClosedWindow(v *decide.View) []ebbv1.Reason {
	opening := v.NextWindow()
	if opening.IsZero() {
		return nil
	}
	reason := settingReason("Drains are allowed only in set windows, and the next opens at "+text.Time(opening)+".",
		ebbv1.Fix{Advice: "Wait, or widen nodeOptimization.allowDuring in the settings."})
	reason.Until = opening
	return []ebbv1.Reason{reason}
}

func unrecovered(v *decide.View) (reasons []ebbv1.Reason) {
	for _, short := range v.Unrecovered {
		reasons = append(reasons, ebbv1.Reason{
			Code: ebbv1.BackingOff, Object: short.Owner.AsObject(), Until: short.Until,
			Message: fmt.Sprintf("Since the drain of node %s, %s. No drain starts until that changes, or until %s.", short.Node, short.Shortage, text.Time(short.Until)),
			Fix:     ebbv1.Fix{Advice: "Find out why", Command: text.Kubectl("-n", short.Owner.Namespace, "describe", short.Owner.KubectlName())},
		})
	}
	return reasons
}
