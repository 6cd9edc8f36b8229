// Package replacement has the methods that move pods to cheaper machines, and take away a machine that is of no use after all.
package replacement

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/eligibility"
	"github.com/ebb-autoscaler/ebb/internal/decide/methods/removal"
	"github.com/ebb-autoscaler/ebb/internal/decide/placement"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

// Replacement launches machines in place of dearer nodes. It takes its turn before node optimization, which would
// move pods onto nodes that are to go.
type Replacement struct{}

// Name implements methods.Method.
func (Replacement) Name() ebbv1.Method { return ebbv1.Replacement }

// Off implements methods.Method.
func (Replacement) Off(v *decide.View) []ebbv1.Reason {
	if !v.Settings.Replacement.Enabled {
		return []ebbv1.Reason{eligibility.Switch(v, "Replacement is off.", settings.Key("replacement.enabled"), true)}
	}
	return removal.NodeOptimization{}.Off(v)
}

// DryRun implements methods.Method.
func (Replacement) DryRun(*decide.View) []ebbv1.Reason { return nil }

// Wants implements methods.Method.
func (Replacement) Wants(*placement.Simulation, *decide.Node) bool { return true }

// Propose goes on with the replacement that is under way, or else plans the next ones.
func (m Replacement) Propose(s *placement.Simulation, candidates []*decide.Node) {
	switch running := s.State.Replacement; {
	case running.IsIn(ebbv1.Filling):
		planned := plannedNodes(running)
		for _, replaced := range running.Remove {
			if n := s.Node(replaced.Name); slices.Contains(candidates, n) {
				s.ExpectToStay(n)
				s.TryToRemoveAsPlanned(n, m.Name(), planned)
			}
		}
	case running == nil && s.Steered && len(s.Offers) > 0:
		s.Transact(func() bool { return replace(s, candidates) })
	}
}

// plannedNodes has each machine's node in place of its name in the plan.
func plannedNodes(running *state.Replacement) map[string]string {
	planned := map[string]string{}
	for pod, to := range running.Planned {
		if i := slices.IndexFunc(running.Launches, func(l state.Launch) bool { return l.Name == to }); i >= 0 {
			to = running.Launches[i].Node
		}
		planned[pod] = to
	}
	return planned
}

// replace reports whether its actions save enough more than removal alone would.
func replace(s *placement.Simulation, candidates []*decide.Node) bool {
	spare := sets.New[*decide.Node]()
	s.Suppose(func() {
		removal.NodeOptimization{}.Propose(s, candidates)
		spare.Insert(slices.DeleteFunc(slices.Clone(candidates), func(n *decide.Node) bool { return !s.IsRemoved(n) })...)
	})
	for _, n := range candidates {
		s.ExpectToStay(n)
	}
	m := newMarket(s)
	end := m.endState(candidates, spare)
	m.reach(end)

	var dearer, launched float64
	var staying []*decide.Node
	for _, n := range candidates {
		if !s.IsRemoved(n) {
			staying = append(staying, n)
		} else if !spare.Has(n) {
			dearer += s.HourlyPrice(n)
		}
	}
	for _, machine := range s.Launched() {
		launched += machine.Price.Hourly
	}
	s.ExpectToLeave(s.InOrderOfWorth(staying), ebbv1.NodeOptimization)
	// Each action has saved the least that it must, but in part with nodes that would have gone anyway.
	return launched > 0 && launched <= dearer*(s.Settings.Replacement.MinSaving/2).Rest()
}

// Withdrawal removes the machines of a replacement that has come to nothing. No setting switches it off.
type Withdrawal struct{}

// Name implements methods.Method.
func (Withdrawal) Name() ebbv1.Method { return ebbv1.Withdrawal }

// Off implements methods.Method.
func (Withdrawal) Off(*decide.View) []ebbv1.Reason { return nil }

// DryRun implements methods.Method.
func (Withdrawal) DryRun(*decide.View) []ebbv1.Reason { return nil }

// Wants implements methods.Method.
func (Withdrawal) Wants(s *placement.Simulation, n *decide.Node) bool {
	return s.State.Replacement.Withdraws(n.Name)
}

// Propose implements methods.Method.
func (m Withdrawal) Propose(s *placement.Simulation, candidates []*decide.Node) {
	s.Close(candidates...)
	defer s.Reopen(candidates...)
	for _, n := range candidates {
		s.TryToRemove(n, m.Name())
	}
}
