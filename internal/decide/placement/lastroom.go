package placement

import (
	"cmp"
	"slices"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/demand"
	"github.com/ebb-autoscaler/ebb/internal/decide/eligibility"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

const (
	// scarceRoom is the most copies of a pod for which there can be room, if that room is to be guarded.
	scarceRoom = 3
	// nodesPerGuarded bounds the share of the nodes that pods are turned away from.
	nodesPerGuarded = 10
)

// LastRoom returns the nodes that have the last room for a large pod's rollout or scale-out. The scheduler
// prefers the emptiest node, so the next rollout of small pods would fill just those.
func LastRoom(v *decide.View, forecast demand.Forecast) ([]string, error) {
	if o := v.Settings.NodeOptimization; v.Settings.DryRun || !o.Enabled || !o.RolloutRoom && !forecast.IsMoving() {
		return nil, nil
	}
	s, err := New(v)
	if err != nil {
		return nil, err
	}
	s.ReserveRolloutRoom()
	s.ReserveForDemand(forecast)
	var scarce [][]*site
	for _, extra := range s.rollouts.surges {
		if sites := s.scarceRoomFor(extra); len(sites) > 0 {
			scarce = append(scarce, sites)
		}
	}
	slices.SortStableFunc(scarce, func(a, b []*site) int { return cmp.Compare(len(a), len(b)) })
	var guarded []string
	isGuarded := func(at *site) bool { return slices.Contains(guarded, at.Name) }
	wasGuarded := func(at *site) bool { return marks.HasTaint(at.Node, marks.RoomTaint) }
	for _, sites := range scarce {
		if len(guarded) <= len(s.sites)/nodesPerGuarded && !slices.ContainsFunc(sites, isGuarded) {
			guarded = append(guarded, sites[max(0, slices.IndexFunc(sites, wasGuarded))].Name)
		}
	}
	return guarded, s.err
}

// scarceRoomFor returns the sites that Ebb may guard for a surge, or none if room is plentiful.
func (s *Simulation) scarceRoomFor(extra *surge) (sites []*site) {
	copies := 0
	for at := range s.sitesForSurge(extra) {
		if copies += podsWithin(at.simulated.Room(), extra.screen.Needs); copies > scarceRoom {
			return nil
		}
		if at.Pool != nil && at.Pool.Enabled && len(eligibility.Pauses(s.View, at.node)) == 0 {
			sites = append(sites, at)
		}
	}
	// Among so few nodes, avoiding one would undo the workloads' spread.
	admitting := 0
	for i := range s.sites {
		if s.sites[i].IsServing() && extra.screen.Admits(s.sites[i].simulated) {
			admitting++
		}
	}
	if admitting <= smallCluster {
		return nil
	}
	return sites
}
