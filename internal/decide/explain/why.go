package explain

import (
	"cmp"
	"fmt"
	"slices"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/lifecycle"
	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
)

// Why explains one node.
func Why(v *decide.View, name string) (*ebbv1.Explanation, error) {
	n := v.Node(name)
	if n == nil {
		return nil, fmt.Errorf("there is no node %q", name)
	}
	result, err := lookAhead(v, func(planned *decide.View) planner.Options {
		return planner.Options{Explain: func(other *decide.Node) bool { return other.Name == name }, Watch: planned.Node(name)}
	})
	if err != nil {
		return nil, err
	}
	e := &ebbv1.Explanation{TypeMeta: ebbv1.TypeMeta("Explanation"), NodeVerdict: result.Verdicts[n.Index].NodeVerdict, Pods: result.Fates}
	steps := Steps(v, result.Actions)
	if i := slices.IndexFunc(steps, func(step ebbv1.Step) bool { return step.Node == name }); i >= 0 {
		e.Step, e.LowersMinimumTo, e.Pods = i+1, steps[i].LowersMinimumTo, amended(e.Pods, steps[i])
	}
	return e, nil
}

// Gone explains a node that no longer exists, from the part of the event log that is about it.
func Gone(name string, log ebbv1.EventList) (*ebbv1.Explanation, error) {
	if len(log.Actions)+len(log.Events) == 0 {
		return nil, fmt.Errorf("there is no node %q, and the event log has nothing on it", name)
	}
	e := &ebbv1.Explanation{
		TypeMeta: ebbv1.TypeMeta("Explanation"), NodeVerdict: ebbv1.NodeVerdict{Name: name, Verdict: ebbv1.Gone},
		Pods: []ebbv1.PodFate{}, Actions: log.Actions, Events: log.Events, Warnings: log.Warnings,
	}
	for _, action := range log.Actions {
		e.Pool = cmp.Or(e.Pool, action.Pool)
	}
	for _, event := range log.Events {
		// An eviction that made room for it has the pool of another node.
		if event.Node == name || event.Kind == ebbv1.EventScaledDown {
			e.Pool = cmp.Or(e.Pool, event.Pool)
		}
	}
	return e, nil
}

// amended follows what later steps have changed: where a pod goes, and that some never come here.
func amended(fates []ebbv1.PodFate, step ebbv1.Step) []ebbv1.PodFate {
	kept := []ebbv1.PodFate{}
	for _, fate := range fates {
		i := slices.IndexFunc(step.Moves, func(move ebbv1.Move) bool { return move.Pod == fate.Pod })
		if i >= 0 {
			fate.Move = step.Moves[i]
		}
		if i >= 0 || fate.Fate != ebbv1.FateMoves {
			kept = append(kept, fate)
		}
	}
	return kept
}

// Awaited says what the loop would do about a claimed node just now, or what it is waiting for and until when.
func Awaited(pass *lifecycle.Pass, n *decide.Node) []ebbv1.Reason {
	decision, err := pass.Next(n)
	return reasonsFor(n, decision, err)
}

func reasonsFor(n *decide.Node, decision lifecycle.Decision, err error) []ebbv1.Reason {
	awaits := decision.Awaits
	if err != nil {
		awaits = slices.Insert(awaits, 0, lifecycle.Await{
			Message: fmt.Sprintf("Ebb cannot work out the next move: %v", err), Fix: ebbv1.Fix{Advice: "Wait. The drain is undone when it times out."},
		})
	}
	if decision.Due != nil {
		awaits = slices.Insert(awaits, 0, lifecycle.Await{
			Message: "Ebb is about to " + decision.Due.String(),
			Fix:     ebbv1.Fix{Advice: "If this lasts, see that Ebb is running, and read", Command: "ebb events"},
		})
	}
	var step string
	if n.Claim != nil {
		step = string(n.Claim.Step) + ": "
	}
	reasons := make([]ebbv1.Reason, len(awaits))
	for i, await := range awaits {
		reasons[i] = n.Reason(ebbv1.InProgress, step+await.Message+".", await.Fix)
		reasons[i].Until = await.Until.UTC()
	}
	return reasons
}
