package placement

import (
	"fmt"
	"math"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/advice"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/text"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// smallCluster is the most nodes at which a spare one is too much of the bill to keep for the default maxSurge.
const smallCluster = 4

// rolloutRoom keeps the room that Deployments need for their next rollout, which would
// otherwise buy a node. They all count on the same room, as they seldom roll at once.
type rolloutRoom struct {
	surges []*surge
	// seatedOn has the surges that count, or once counted, on each site's room.
	seatedOn [][]*surge
	// ruled has the surges that depend on where a controller's pods are.
	ruled map[cluster.Ref][]*surge
	// isReserved is false while it is worked out which surges have room now.
	isReserved bool
}

// ReserveRolloutRoom keeps, from now on, the room that the rollouts which fit now need.
func (s *Simulation) ReserveRolloutRoom() {
	if s.Settings.NodeOptimization.RolloutRoom {
		s.reserveSurges(func(*appsv1.Deployment) int { return math.MaxInt })
	}
}

// reserveSurges keeps room for each Deployment's surge, up to so many pods.
func (s *Simulation) reserveSurges(most func(*appsv1.Deployment) int) {
	s.rollouts = rolloutRoom{seatedOn: make([][]*surge, cap(s.sites)), ruled: map[cluster.Ref][]*surge{}}
	// Only the surges that no other of their kind covers need seats.
	largest := map[surgeKind][]*surge{}
	for _, deployment := range s.Cluster.Deployments {
		extra := s.surgeOf(s.Cluster.Workload(cluster.RefTo(cluster.DeploymentKind, deployment)), most(deployment))
		if extra == nil || extra.pods == 0 {
			continue
		}
		if !slices.ContainsFunc(largest[extra.kind], func(other *surge) bool { return other.covers(extra) }) {
			if !s.seatSurge(extra) {
				continue
			}
			largest[extra.kind] = append(slices.DeleteFunc(largest[extra.kind], extra.covers), extra)
		}
		s.rollouts.surges = append(s.rollouts.surges, extra)
	}
	for _, extra := range s.rollouts.surges {
		if !slices.Contains(largest[extra.kind], extra) {
			extra.seats = nil
		}
		if extra.hasRules() {
			s.rollouts.ruled[extra.owner()] = largest[extra.kind]
		}
	}
	s.rollouts.isReserved = true
}

// seatSurge finds room for a surge, and takes none. If there is too little, it changes nothing.
func (s *Simulation) seatSurge(extra *surge) bool {
	if !extra.hasRoom() {
		return false
	}
	seats := s.seatsFor(extra)
	if len(seats) < extra.pods {
		return false
	}
	s.rollouts.seat(extra, seats)
	return true
}

func (r *rolloutRoom) seat(extra *surge, seats []*site) {
	extra.seats = seats
	for _, at := range seats {
		if !slices.Contains(r.seatedOn[at.Index], extra) {
			r.seatedOn[at.Index] = append(r.seatedOn[at.Index], extra)
		}
	}
}

// hasRoom is false if there is too little even without any rule, which takes no trial to see.
func (extra *surge) hasRoom() bool {
	copies := 0
	for node := range extra.screen.NodesAround(extra.origin.Index) {
		if copies += podsWithin(node.Room(), extra.screen.Needs); copies >= extra.pods {
			return true
		}
	}
	return extra.pods == 0
}

// seatsFor returns a site for each of a surge's pods, as far as they fit.
func (s *Simulation) seatsFor(extra *surge) (seats []*site) {
	if !extra.hasRules() {
		return s.seatsByRoom(extra)
	}
	s.simulator.Fork()
	defer s.simulator.Revert()
	for len(seats) < extra.pods {
		trial, seated := s.trialOf(extra, len(seats)), len(seats)
		for at := range s.sitesForSurge(extra) {
			if !trial.Fits(at.simulated) {
				continue
			}
			if seats = append(seats, at); len(seats) == extra.pods {
				return seats
			}
			s.settle(trial, at)
			break
		}
		if len(seats) == seated {
			break
		}
	}
	return seats
}

// seatsByRoom asks the filters once for each node, since only room decides how many more of the pods fit there.
func (s *Simulation) seatsByRoom(extra *surge) (seats []*site) {
	trial := s.trialOf(extra, 0)
	for at := range s.sitesForSurge(extra) {
		if trial.Fits(at.simulated) {
			seats = append(seats, slices.Repeat([]*site{at}, min(podsWithin(at.simulated.Room(), extra.screen.Needs), extra.pods-len(seats)))...)
		}
		if len(seats) == extra.pods {
			break
		}
	}
	return seats
}

// trialOf returns a trial for one of a surge's pods, which are tried in order.
func (s *Simulation) trialOf(extra *surge, number int) *simulator.Trial {
	if number < len(extra.trials) {
		extra.trials[number] = extra.trials[number].Again()
	} else {
		next := *extra.replacement
		next.Name, next.UID = fmt.Sprintf("%s:%d", next.Name, number), types.UID(fmt.Sprint("surge-", number))
		extra.trials = append(extra.trials, s.simulator.Try(&next))
	}
	return extra.trials[number]
}

// sitesForSurge yields any node that the scheduler could use. Those expected to stay come first, so that a seat lasts.
func (s *Simulation) sitesForSurge(extra *surge) func(yield func(*site) bool) {
	return func(yield func(*site) bool) {
		for _, leaving := range []bool{false, true} {
			for simulated := range extra.screen.NodesAround(extra.origin.Index) {
				at := &s.sites[simulated.Index()]
				// A replacement's machines are spoken for, so a rollout that fits only there has no room to lose.
				if !s.rollouts.isReserved && s.State.Replacement.HasLaunched(at.Name) {
					continue
				}
				if at.leaving > 0 == leaving && at.IsServing() && s.cannotStart(extra.mover, at) == "" && !yield(at) {
					return
				}
			}
		}
	}
}

// reseatOff moves the seats on a cordoned node elsewhere. It returns a surge that then has no room, or nil.
func (s *Simulation) reseatOff(from *site) *surge {
	return s.reseat(s.surgesOn(from, nil))
}

// reseatAround is reseatOff for the seats that a pod would take.
func (s *Simulation) reseatAround(m *mover, to *site) *surge {
	left := slices.Clone(to.simulated.Room())
	for d, need := range s.screenOf(m).Needs {
		left[d] -= need
	}
	unseated := s.surgesOn(to, left)
	if len(unseated) == 0 {
		return nil
	}
	s.simulator.Fork()
	defer s.simulator.Revert()
	s.simulator.Add(m.replacement, to.simulated)
	return s.reseat(unseated)
}

// reseatAfter is reseatOff for the surges whose own workload's pods have moved.
func (s *Simulation) reseatAfter(placed []seating) *surge {
	var unseated []*surge
	for _, p := range placed {
		for _, extra := range s.rollouts.ruled[p.owner()] {
			if !slices.Contains(unseated, extra) {
				unseated = append(unseated, extra)
			}
		}
	}
	return s.reseat(unseated)
}

// surgesOn returns those that have more seats on a site than the given room holds, or any if that is nil.
func (s *Simulation) surgesOn(at *site, room simulator.Amounts) []*surge {
	var unseated []*surge
	s.rollouts.seatedOn[at.Index] = slices.DeleteFunc(s.rollouts.seatedOn[at.Index], func(extra *surge) bool {
		seats := countOf(extra.seats, at)
		if seats > 0 && (room == nil || podsWithin(room, extra.screen.Needs) < seats) {
			unseated = append(unseated, extra)
		}
		return seats == 0
	})
	return unseated
}

func (s *Simulation) reseat(unseated []*surge) *surge {
	for _, extra := range unseated {
		if !s.seatSurge(extra) && (extra.kind.isChosen || !s.isSmall()) {
			return extra
		}
	}
	return nil
}

func (s *Simulation) isSmall() bool {
	serving := 0
	for _, left := range s.left {
		serving += left
	}
	return serving <= smallCluster
}

func countOf(seats []*site, at *site) (count int) {
	for _, seat := range seats {
		if seat == at {
			count++
		}
	}
	return count
}

func (s *Simulation) rolloutReason(extra *surge) ebbv1.Reason {
	return ebbv1.Reason{
		Code: ebbv1.RolloutRoom, Object: extra.deployment.AsObject(),
		Message: fmt.Sprintf("Its pods fit elsewhere, but a rollout of %s would then have no room for %s, and would buy a node.",
			extra.deployment, text.Count(extra.pods, "extra pod")),
		Fix: advice.For(s.Cluster, extra.pod).Edit("Nothing is wrong. To do without that room, set nodeOptimization.rolloutRoom to false, or lower its maxSurge"),
	}
}
