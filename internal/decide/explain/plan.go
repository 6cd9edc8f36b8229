// Package explain puts a plan into the terms that users read: steps, reasons, fates, and the fixes that would free more.
package explain

import (
	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
)

// Plan plans the whole cluster and explains every node.
func Plan(v *decide.View) (*ebbv1.Plan, error) {
	plan, _, err := planWithFixes(v)
	return plan, err
}

func planWithFixes(v *decide.View) (*ebbv1.Plan, rankedFixes, error) {
	o, err := lookAhead(v, func(*decide.View) planner.Options {
		return planner.Options{Explain: func(*decide.Node) bool { return true }}
	})
	if err != nil {
		return nil, rankedFixes{}, err
	}
	plan := &ebbv1.Plan{TypeMeta: ebbv1.TypeMeta("Plan"), Steering: steeringOf(v), Postponed: o.postponement(), Nodes: []ebbv1.NodeVerdict{}, PriceLists: PriceLists(v)}
	counts := map[ebbv1.Verdict]int{}
	for _, n := range o.Verdicts {
		plan.Nodes = append(plan.Nodes, n.NodeVerdict)
		counts[n.Shown()]++
	}
	var due []decide.Action
	if plan.Postponed == nil {
		due = o.Actions
	}
	plan.Steps = Steps(v, due)
	plan.Summary = ebbv1.Summary{
		Nodes: len(v.Nodes), Remove: counts[ebbv1.Remove], Held: counts[ebbv1.Held], Needed: counts[ebbv1.Needed],
		Skipped: counts[ebbv1.Skipped] + counts[ebbv1.Leaving], Leaving: counts[ebbv1.Leaving],
		HourlyPrice: rounded(v.HourlyPrice(v.Nodes...), 4), Freed: savings(v, due), Forecast: o.forecast(),
	}
	for _, step := range plan.Steps {
		plan.Summary.Moves += len(step.Moves)
		plan.Summary.Launch += len(step.Launch)
	}
	fixes, err := rankFixes(o.view, o.Result)
	fixes.fillIn(&plan.Summary)
	return plan, fixes, err
}

// Steps returns a step for each node that the actions remove.
func Steps(v *decide.View, actions []decide.Action) []ebbv1.Step {
	steps := []ebbv1.Step{}
	for _, action := range actions {
		for i, node := range action.Remove {
			step := ebbv1.Step{Node: node, Pool: v.Node(node).PoolName(), By: action.By, Moves: []ebbv1.Move{}}
			if i == 0 {
				step.Launch = action.Machines()
			}
			if i == len(action.Remove)-1 {
				step.LowersMinimumTo = action.LowersMinimumTo
			}
			for _, move := range action.MovesFor(node) {
				if move.To == "" {
					step.Expendable = append(step.Expendable, move.Public().Pod)
				} else {
					step.Moves = append(step.Moves, move.Public())
				}
			}
			steps = append(steps, step)
		}
	}
	return steps
}

func steeringOf(v *decide.View) ebbv1.Steering {
	switch {
	case !v.Steered:
		return ebbv1.SteeringOff
	case v.SteeringAssumed:
		return ebbv1.SteeringAssumed
	}
	return ebbv1.SteeringProven
}
