// Package removal has the methods that empty a node onto the room that the others have.
package removal

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/eligibility"
	"github.com/ebb-autoscaler/ebb/internal/decide/placement"
	"github.com/ebb-autoscaler/ebb/internal/settings"
)

// NodeOptimization removes every node that it can.
type NodeOptimization struct{}

// Name implements methods.Method.
func (NodeOptimization) Name() ebbv1.Method { return ebbv1.NodeOptimization }

// Off implements methods.Method.
func (NodeOptimization) Off(v *decide.View) []ebbv1.Reason {
	if v.Settings.NodeOptimization.Enabled {
		return nil
	}
	return []ebbv1.Reason{eligibility.Switch(v, "Node optimization is off.", settings.NodeOptimizationEnabled, true)}
}

// DryRun implements methods.Method.
func (NodeOptimization) DryRun(*decide.View) []ebbv1.Reason { return nil }

// Wants is false of a replacement's node, whose pods would take the places that are planned for others.
func (NodeOptimization) Wants(s *placement.Simulation, n *decide.Node) bool {
	return !s.State.Replacement.MustRemove(n.Name)
}

// Propose implements methods.Method.
func (m NodeOptimization) Propose(s *placement.Simulation, candidates []*decide.Node) {
	r := remover{Simulation: s, by: m.Name(), wants: m.Wants}
	if !s.Steered {
		r.removeAll(candidates)
		return
	}
	r.patience = maxFailures
	donors := sets.New(candidates...)
	for staying := r.removeAll(candidates); s.Settings.NodeOptimization.MaxMovesToMakeRoom > 0; staying = r.removeAll(staying) {
		if !r.removeByEvictingOthers(staying, donors) {
			return
		}
		staying = s.InOrderOfWorth(slices.DeleteFunc(staying, s.IsRemoved))
	}
}

// Evictor removes the nodes whose utilization is under a threshold.
type Evictor struct{}

// Name implements methods.Method.
func (Evictor) Name() ebbv1.Method { return ebbv1.Evictor }

// Off implements methods.Method.
func (Evictor) Off(v *decide.View) []ebbv1.Reason {
	if v.Settings.Evictor.Enabled {
		return nil
	}
	return []ebbv1.Reason{eligibility.Switch(v, "The Evictor is off.", settings.EvictorEnabled, true)}
}

// DryRun implements methods.Method.
func (Evictor) DryRun(v *decide.View) []ebbv1.Reason {
	if !v.Settings.Evictor.DryRun {
		return nil
	}
	return []ebbv1.Reason{eligibility.Switch(v, "Dry run is on.", settings.EvictorDryRun, false)}
}

// Wants is false beside node optimization, which takes all that the Evictor would.
func (Evictor) Wants(s *placement.Simulation, n *decide.Node) bool {
	return !s.Settings.NodeOptimization.Enabled && s.Utilization(n) < s.Settings.Evictor.Threshold
}

// Propose implements methods.Method.
func (m Evictor) Propose(s *placement.Simulation, candidates []*decide.Node) {
	(&remover{Simulation: s, by: m.Name(), wants: m.Wants}).removeAll(candidates)
}
