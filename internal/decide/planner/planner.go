// Package planner turns a view into a plan: the actions that the methods propose, and a verdict on every node.
package planner

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/demand"
	"github.com/ebb-autoscaler/ebb/internal/decide/eligibility"
	"github.com/ebb-autoscaler/ebb/internal/decide/holds"
	"github.com/ebb-autoscaler/ebb/internal/decide/methods"
	"github.com/ebb-autoscaler/ebb/internal/decide/methods/removal"
	"github.com/ebb-autoscaler/ebb/internal/decide/offers"
	"github.com/ebb-autoscaler/ebb/internal/decide/placement"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

// Options say what else a plan should find out. The zero value gives only actions and verdicts.
type Options struct {
	// Explain picks the needed nodes whose reasons are wanted. Finding them is most of the work.
	Explain func(*decide.Node) bool
	// Watch is a node whose pods' fates are wanted.
	Watch *decide.Node
	// AfterJobs asks for [Result.AfterJobs].
	AfterJobs bool
	// Offers stand in for the machines that could really be launched, unless they are nil.
	Offers []*decide.Offer
	// Lifted are causes of holds to ignore.
	Lifted sets.Set[holds.Cause]
}

// Result is a plan.
type Result struct {
	// Actions are in the order in which they would happen.
	Actions []decide.Action
	// AfterJobs close nodes that only running Jobs hold. They are worked out once no other action is left.
	AfterJobs []decide.Action
	// Verdicts are in the order of the view's nodes.
	Verdicts []Verdict
	// Removable are the nodes of the actions, and those that could go but for a postponement.
	Removable []string
	// Fates are those of the watched node's pods. For a node that stays, that is after the actions.
	Fates []ebbv1.PodFate
	// Forecast is the demand that the actions leave room for.
	Forecast demand.Forecast
	// Simulation has every removable node emptied.
	Simulation *placement.Simulation
}

// Verdict is what happens to one node.
type Verdict struct {
	ebbv1.NodeVerdict
	// Holds are behind the reasons of a held node.
	Holds []holds.Hold
}

// Plan gives each method its turn, and every node its verdict.
func Plan(v *decide.View, options Options) (*Result, error) {
	if options.Offers == nil && v.State.Replacement == nil {
		options.Offers = offers.Available(v)
	}
	s, err := placement.New(v, options.Offers...)
	if err != nil {
		return nil, err
	}
	s.Lifted = options.Lifted
	s.Watch(options.Watch)
	r, on := &Result{Verdicts: make([]Verdict, len(v.Nodes)), Forecast: demand.Predict(v), Simulation: s}, methods.On(v)

	candidates, postponed := r.sortOut(on)
	candidates = s.InOrderOfWorth(candidates)
	if v.Settings.NodeOptimization.Enabled {
		s.ExpectToLeave(candidates, ebbv1.NodeOptimization)
	} else {
		s.ExpectToLeave(candidates, ebbv1.Evictor)
	}
	s.ReserveInFlight()
	s.ReserveRolloutRoom()
	s.ReserveForDemand(r.Forecast)
	for _, method := range on {
		method.Propose(s, slices.DeleteFunc(slices.Clone(candidates), func(n *decide.Node) bool { return s.IsRemoved(n) || !method.Wants(s, n) }))
	}
	if r.Actions = s.Actions(); len(r.Actions) == 0 && options.AfterJobs {
		r.AfterJobs = r.afterJobs()
	}

	staying := r.takeRemoved(candidates, func(n *decide.Node) { r.decide(n, ebbv1.Remove, nil) })
	staying, postponed = r.postponeForDemand(staying, postponed)
	if !v.Settings.NodeOptimization.Enabled {
		// It might take them if it were on.
		postponed, staying = append(postponed, staying...), nil
	}
	r.decideNeeded(staying, options.Explain)
	r.Fates = s.WatchedFates()
	r.decideNeeded(r.tryPostponed(postponed), options.Explain)
	return r, s.Err()
}

func (r *Result) decide(n *decide.Node, verdict ebbv1.Verdict, reasons []ebbv1.Reason) {
	r.Verdicts[n.Index] = Verdict{NodeVerdict: ebbv1.NodeVerdict{Name: n.Name, Pool: n.PoolName(), Verdict: verdict, Reasons: reasons}}
}

func (r *Result) decideHeld(n *decide.Node, held []holds.Hold) {
	r.decide(n, ebbv1.Held, holds.Reasons(held))
	r.Verdicts[n.Index].Holds = held
}

// sortOut decides the skipped and held nodes, and returns the others.
func (r *Result) sortOut(on []methods.Method) (candidates, postponed []*decide.Node) {
	s := r.Simulation
	for _, n := range s.Nodes {
		if skips := eligibility.Skips(s.View, n); len(skips) > 0 {
			r.decide(n, ebbv1.Skipped, skips)
			r.Verdicts[n.Index].Leaving = n.Claim != nil || marks.IsBeingDeleted(n.Node)
			continue
		}
		switch held := s.HoldsOn(n); {
		case slices.ContainsFunc(held, func(h holds.Hold) bool { return !s.Lifted.Has(h.Cause()) }):
			r.decideHeld(n, held)
		case len(eligibility.Postponements(s.View, n)) == 0 && slices.ContainsFunc(on, func(m methods.Method) bool { return m.Wants(s, n) }):
			candidates = append(candidates, n)
		default:
			postponed = append(postponed, n)
		}
	}
	return candidates, postponed
}

// takeRemoved decides the nodes that the simulation has emptied, and returns the rest.
func (r *Result) takeRemoved(nodes []*decide.Node, decideRemoved func(*decide.Node)) (staying []*decide.Node) {
	for _, n := range nodes {
		if !r.Simulation.IsRemoved(n) {
			staying = append(staying, n)
			continue
		}
		r.Removable = append(r.Removable, n.Name)
		decideRemoved(n)
	}
	return r.Simulation.InOrderOfWorth(staying)
}

// postponeForDemand adds to the postponed nodes those that stay for the forecast, which no longer counts from here on.
func (r *Result) postponeForDemand(nodes, earlier []*decide.Node) (staying, postponed []*decide.Node) {
	r.Simulation.ReserveForDemand(demand.Forecast{})
	postponed = earlier
	for _, n := range nodes {
		if len(r.Simulation.KeptForDemand(n)) > 0 {
			postponed = append(postponed, n)
		} else {
			staying = append(staying, n)
		}
	}
	return staying, postponed
}

// tryPostponed empties nodes after the actions, and only to learn whether they could go. It returns those that could not.
func (r *Result) tryPostponed(nodes []*decide.Node) (staying []*decide.Node) {
	s := r.Simulation
	nodes = s.InOrderOfWorth(nodes)
	s.ExpectToLeave(nodes, ebbv1.NodeOptimization)
	removal.NodeOptimization{}.Propose(s, nodes)
	return r.takeRemoved(nodes, func(n *decide.Node) {
		reasons := append(eligibility.Postponements(s.View, n), s.KeptForDemand(n)...)
		if !s.Settings.NodeOptimization.Enabled && (len(reasons) == 0 || !s.Settings.Evictor.Enabled) {
			const message = "Node optimization is off, and the Evictor does not take this node."
			reasons = append(reasons, eligibility.Switch(s.View, message, settings.NodeOptimizationEnabled, true))
		}
		r.decide(n, ebbv1.Skipped, reasons)
	})
}

func (r *Result) decideNeeded(nodes []*decide.Node, explain func(*decide.Node) bool) {
	for _, n := range nodes {
		r.decide(n, ebbv1.Needed, nil)
	}
	wanted := slices.DeleteFunc(nodes, func(n *decide.Node) bool { return explain == nil || !explain(n) })
	for _, staying := range r.Simulation.WhyStaying(wanted) {
		if len(staying.Holds) > 0 {
			r.decideHeld(staying.Node, staying.Holds)
		} else {
			r.decide(staying.Node, ebbv1.Needed, staying.Reasons)
		}
	}
}
