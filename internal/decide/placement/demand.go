package placement

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/demand"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// demandRoom keeps the room for a rise in demand that is expected, which would otherwise undo a drain or buy its node back.
type demandRoom struct {
	forecast demand.Forecast
	// kept has the nodes that stay for that alone.
	kept map[*decide.Node]ebbv1.Reason
}

// ReserveForDemand keeps the room that a forecast calls for, in place of any earlier one's.
func (s *Simulation) ReserveForDemand(forecast demand.Forecast) {
	s.demand.forecast = forecast
	if s.Settings.NodeOptimization.RolloutRoom {
		return
	}
	// Room for average pods may be too scattered for a large one. That for a rollout, where it is kept, holds one of each.
	s.rollouts = rolloutRoom{}
	if forecast.IsMoving() {
		s.reserveSurges(func(deployment *appsv1.Deployment) int {
			if demand.HasBeenScaled(deployment) {
				return 1
			}
			return 0
		})
	}
}

// KeptForDemand returns a reason if a node could have been emptied but for a forecast.
func (s *Simulation) KeptForDemand(n *decide.Node) []ebbv1.Reason {
	if reason, kept := s.demand.kept[n]; kept {
		return []ebbv1.Reason{reason}
	}
	return nil
}

// sparesDemand reports whether an attempt leaves room for the expected rise, and notes why if not.
// The pools that its pods leave and go to share their room, as those pods show.
func (s *Simulation) sparesDemand(a attempt) bool {
	forecast := s.demand.forecast
	if len(forecast.Pools) == 0 || s.State.Replacement.MustRemove(a.from.Name) {
		return true
	}
	pools := sets.New(a.from.Pool)
	for _, p := range a.placed {
		pools.Insert(p.to.Pool)
	}
	var expected, most int64
	var rising *decide.Pool
	for _, p := range s.Pools {
		if pods := forecast.PodsIn(forecast.Pools[p].Rise); pools.Has(p) {
			if expected += pods; pods > most {
				rising, most = p, pods
			}
		}
	}
	var room int64
	for i := 0; i < len(s.sites) && room < expected; i++ {
		if at := &s.sites[i]; at != a.from && pools.Has(at.Pool) && at.closedTo(nil) == decide.Open {
			room += forecast.PodsWithin(at.simulated.Free())
		}
	}
	if room >= expected {
		return true
	}
	s.keepForDemand(a.from, rising, fmt.Sprintf("Without node %s there would be room for %s of average size. Ebb expects %d soon in pool %s, because %s.",
		a.from.Name, text.Count(int(room), "more pod"), expected, rising.Name, forecast.Pools[rising].Sign))
	return false
}

// noteIfCrampedForDemand is for a surge whose room only the forecast keeps.
func (s *Simulation) noteIfCrampedForDemand(a attempt) {
	if a.cramped != nil && !s.Settings.NodeOptimization.RolloutRoom {
		s.keepForDemand(a.from, a.from.Pool, fmt.Sprintf("Without node %s there would be no room for another pod of %s, whose replicas change.", a.from.Name, a.cramped.deployment))
	}
}

func (s *Simulation) keepForDemand(at *site, rising *decide.Pool, message string) {
	if s.demand.kept == nil {
		s.demand.kept = map[*decide.Node]ebbv1.Reason{}
	}
	s.demand.kept[at.node] = rising.Reason(ebbv1.DemandExpected, message, ebbv1.Fix{Advice: "Wait, or set nodeOptimization.anticipateDemand to false in the settings."})
}
