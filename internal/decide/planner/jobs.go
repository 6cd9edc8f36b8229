package planner

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/eligibility"
	"github.com/ebb-autoscaler/ebb/internal/decide/holds"
)

// afterJobs returns an action for each node that could go but for its running Jobs. Their pods
// must fit elsewhere too, since others like them are apt to follow.
func (r *Result) afterJobs() (actions []decide.Action) {
	s := r.Simulation
	if o := s.Settings.NodeOptimization; !o.Enabled || o.MaxWaitForJobs.Duration == 0 {
		return nil
	}
	var held []*decide.Node
	lifted := sets.New[holds.Cause]()
	for i, verdict := range r.Verdicts {
		n, lasts := s.Nodes[i], func(hold holds.Hold) bool { return !hold.EndsWithJob() }
		if len(verdict.Holds) == 0 || slices.ContainsFunc(verdict.Holds, lasts) || len(eligibility.Postponements(s.View, n)) > 0 {
			continue
		}
		held = append(held, n)
		for _, hold := range verdict.Holds {
			lifted.Insert(hold.Cause())
		}
	}
	for _, name := range s.AlsoRemovable(held, lifted) {
		actions = append(actions, decide.Action{By: ebbv1.NodeOptimization, Remove: []string{name}, AwaitsJobs: true})
	}
	return actions
}
