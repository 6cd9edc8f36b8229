// Package churn lets the cluster's own scale-ins empty the nodes that go next, so that fewer pods are left to evict.
package churn

import (
	"slices"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/eligibility"
	"github.com/ebb-autoscaler/ebb/internal/decide/methods"
	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

// smallPool is the most nodes among which avoiding one would undo the workloads' spread.
const smallPool = 4

func isOn(v *decide.View) bool {
	settings := v.Settings.NodeOptimization
	return settings.EmptyByScaleIn && settings.AnticipateDemand && len(methods.SwitchesAgainst(v, ebbv1.NodeOptimization)) == 0
}

// Ahead returns, for each pool whose demand is falling, the node that is likely to go after those of the plan.
func Ahead(v *decide.View, plan *planner.Result) (names []string) {
	if !isOn(v) {
		return nil
	}
	for _, p := range v.Pools {
		if !plan.Forecast.Pools[p].IsFalling {
			continue
		}
		left := p.Serving
		var candidates []*decide.Node
		for _, n := range p.Members {
			switch verdict := plan.Verdicts[n.Index].Verdict; {
			case verdict == ebbv1.Remove:
				left--
			case verdict == ebbv1.Needed && len(eligibility.Postponements(v, n)) == 0, verdict == ebbv1.Skipped && len(plan.Simulation.KeptForDemand(n)) > 0:
				candidates = append(candidates, n)
			}
		}
		if len(candidates) == 0 || left <= smallPool || len(eligibility.PoolLimits(v, p, left-1, ebbv1.NodeOptimization)) > 0 {
			continue
		}
		// A node that has begun to empty stays the choice, so that no marks come and go.
		candidates = plan.Simulation.InOrderOfWorth(candidates)
		chosen := slices.IndexFunc(candidates, func(n *decide.Node) bool { return marks.HasTaint(n.Node, marks.NextTaint) })
		names = append(names, candidates[max(chosen, 0)].Name)
	}
	return names
}
