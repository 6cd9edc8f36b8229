// Package methods lists the ways in which Ebb frees nodes. Each is a package under it.
package methods

import (
	"fmt"
	"slices"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/eligibility"
	"github.com/ebb-autoscaler/ebb/internal/decide/methods/removal"
	"github.com/ebb-autoscaler/ebb/internal/decide/methods/replacement"
	"github.com/ebb-autoscaler/ebb/internal/decide/placement"
)

// Method is one way to free nodes. It calls no API and reads no clock.
type Method interface {
	// Name is what plans, claims and the event log call it.
	Name() ebbv1.Method
	// Off returns a reason if the settings have the method off. It then proposes nothing, and its running actions are undone.
	Off(v *decide.View) []ebbv1.Reason
	// DryRun returns a reason if its actions are only to be logged, though others' are carried out.
	DryRun(v *decide.View) []ebbv1.Reason
	// Wants reports whether the method would remove a node that nothing skips, holds or postpones.
	Wants(s *placement.Simulation, n *decide.Node) bool
	// Propose adds actions to the simulation, on top of those in flight and those of earlier methods.
	// The candidates are the nodes that it wants, the most worthwhile first.
	Propose(s *placement.Simulation, candidates []*decide.Node)
}

// All are the methods of a plan, in the order of their turns.
var All = []Method{
	replacement.Withdrawal{},
	replacement.Replacement{},
	removal.NodeOptimization{},
	removal.Evictor{},
}

// On returns the methods that the settings have on.
func On(v *decide.View) []Method {
	return slices.DeleteFunc(slices.Clone(All), func(m Method) bool { return len(m.Off(v)) > 0 })
}

// SwitchesAgainst returns the settings that keep a method's actions from being carried out.
func SwitchesAgainst(v *decide.View, name ebbv1.Method) []ebbv1.Reason {
	i := slices.IndexFunc(All, func(m Method) bool { return m.Name() == name })
	if i < 0 {
		return []ebbv1.Reason{{
			Code: ebbv1.Paused, Object: ebbv1.Object{Kind: "Ebb"}, Message: fmt.Sprintf("This Ebb has no method %q.", name),
			Fix: ebbv1.Fix{Advice: "Run the newer Ebb that began the work."},
		}}
	}
	return slices.Concat(eligibility.DryRun(v), All[i].DryRun(v), All[i].Off(v))
}
