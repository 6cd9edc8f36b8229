package explain

import (
	"fmt"
	"maps"
	"slices"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/eligibility"
	"github.com/ebb-autoscaler/ebb/internal/decide/lifecycle"
	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

// outlook is a plan as users see it. It looks past a pause or a closed window, and knows how the running actions fare.
type outlook struct {
	*planner.Result
	// view is the one that was planned.
	view *decide.View
	// stops keep the actions from starting.
	stops []ebbv1.Reason
}

// lookAhead plans the cluster as it is once nothing stops all work. The options are for the view that it plans.
func lookAhead(now *decide.View, options func(*decide.View) planner.Options) (*outlook, error) {
	// The claims come first, since a workspace holds one simulation.
	claimed, pass := make([]ebbv1.NodeVerdict, len(now.Claimed)), lifecycle.NewPass(now)
	for i, n := range now.Claimed {
		claimed[i] = verdictOnClaim(pass, n)
	}
	o := &outlook{view: now, stops: eligibility.Stops(now)}
	if len(o.stops) > 0 {
		o.view = unstopped(now)
	}
	wanted, passing := options(o.view), findPassingHolds(o.view)
	wanted.Lifted = passing.causes
	var err error
	if o.Result, err = planner.Plan(o.view, wanted); err != nil {
		return nil, err
	}
	passing.clearDowntime(o.Actions)
	for i, n := range now.Claimed {
		o.Verdicts[n.Index].NodeVerdict = claimed[i]
	}
	if len(o.stops) > 0 {
		o.postpone(now)
	} else {
		o.markReplaced()
	}
	return o, nil
}

func actionsOnly(*decide.View) planner.Options { return planner.Options{} }

// unstopped returns the view with its window open, and after `ebb resume` if that is needed.
func unstopped(v *decide.View) *decide.View {
	in, settings, stored := v.Input, *v.Settings, *v.State
	settings.NodeOptimization.AllowDuring = nil
	if stored.IsStopped() {
		stored.Pools = maps.Clone(stored.Pools)
		stored.Resume()
	}
	in.Settings, in.State = &settings, &stored
	return decide.NewView(in)
}

// verdictOnClaim does not count on a node that is about to be put back, or whose claim is not this Ebb's.
func verdictOnClaim(pass *lifecycle.Pass, n *decide.Node) ebbv1.NodeVerdict {
	decision, err := pass.Next(n)
	_, comesBack := decision.Due.(lifecycle.Undo)
	return ebbv1.NodeVerdict{
		Name: n.Name, Pool: n.PoolName(), Verdict: ebbv1.Skipped, Reasons: reasonsFor(n, decision, err),
		Leaving: !comesBack && (n.Claim != nil || marks.IsBeingDeleted(n.Node)),
	}
}

// postpone gives each node that could go the reasons for which it does not go now.
func (o *outlook) postpone(now *decide.View) {
	for i, n := range now.Nodes {
		verdict := &o.Verdicts[i]
		if verdict.Verdict != ebbv1.Remove && (verdict.Shown() != ebbv1.Skipped || len(eligibility.Skips(now, n)) > 0) {
			continue
		}
		reasons := eligibility.Postponements(now, n)
		for _, remaining := range verdict.Reasons {
			if !slices.Contains(reasons, remaining) {
				reasons = append(reasons, remaining)
			}
		}
		verdict.Verdict, verdict.Reasons = ebbv1.Skipped, reasons
	}
}

// markReplaced counts on the nodes whose machines are still starting. Until then, a plan finds no room for their pods.
func (o *outlook) markReplaced() {
	running := o.view.State.Replacement
	if !running.IsIn(ebbv1.Launching) {
		return
	}
	for i, n := range o.view.Nodes {
		if verdict := &o.Verdicts[i]; running.Removes(n.Name) && verdict.Verdict != ebbv1.Held && len(eligibility.Skips(o.view, n)) == 0 {
			message := fmt.Sprintf("%s: it is drained once the machines that replace it are Ready.", running.Phase)
			verdict.Verdict, verdict.Leaving = ebbv1.Skipped, true
			verdict.Reasons = []ebbv1.Reason{n.Reason(ebbv1.InProgress, message, ebbv1.Fix{Advice: "Wait. To see how far it is", Command: "ebb status"})}
		}
	}
}

// forecast adds what is in flight to the actions, so it stays where it is while they are carried out.
func (o *outlook) forecast() ebbv1.Forecast {
	var inFlight decide.Action
	for _, verdict := range o.Verdicts {
		if verdict.Leaving {
			inFlight.Remove = append(inFlight.Remove, verdict.Name)
		}
	}
	var awaited []ebbv1.Machine
	if running := o.view.State.Replacement; running.IsIn(ebbv1.Launching) && len(o.stops) == 0 {
		for _, launch := range running.Launches {
			if o.view.Node(launch.Node) == nil {
				awaited = append(awaited, launch.Machine)
			}
		}
	}
	actions := append(slices.Clip(o.Actions), inFlight)
	forecast := ebbv1.Forecast{Nodes: len(o.view.Nodes) + len(awaited), Freed: savings(o.view, actions, awaited...)}
	for _, action := range actions {
		forecast.Nodes += len(action.Launch) - len(action.Remove)
	}
	forecast.HourlyPrice = rounded(o.view.HourlyPrice(o.view.Nodes...)-forecast.Freed.HourlyPrice, 4)
	return forecast
}

// postponement returns nil unless all work is stopped.
func (o *outlook) postponement() *ebbv1.Postponement {
	if len(o.stops) == 0 {
		return nil
	}
	postponed := &ebbv1.Postponement{Reasons: o.stops, Steps: Steps(o.view, o.Actions)}
	if !slices.ContainsFunc(o.stops, func(stop ebbv1.Reason) bool { return stop.Until.IsZero() }) {
		postponed.Until = o.stops[0].Until
	}
	return postponed
}

// Postponed says what will go once a pause ends or the next window opens. It returns nil, and plans nothing, if Ebb is free to work.
func Postponed(v *decide.View) (*ebbv1.Postponement, error) {
	if len(eligibility.Stops(v)) == 0 {
		return nil, nil
	}
	o, err := lookAhead(v, actionsOnly)
	if err != nil {
		return nil, err
	}
	return o.postponement(), nil
}
