package placement

import (
	"iter"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// A pod may fit nowhere although there is room for it, because that room is in crumbs. Then smaller pods are displaced
// from a node that stays, into those crumbs. One that the plan itself had sent there is only rerouted. Any other is evicted.

// leeway is what an attempt may still do to make room.
type leeway struct {
	tries int
	// evictions is how many more pods it may take from the donors.
	evictions int
	donors    sets.Set[*decide.Node]
	// owners are those of the node's own pods.
	owners sets.Set[cluster.Ref]
	// spare is the room on the other nodes. The less of a resource there is, the larger a pod that needs it counts.
	spare volume
}

// TryToMakeRoom is [Simulation.TryToRemove] for a node whose pods fit only if others make way. It evicts those
// only from the donors, and otherwise reroutes the pods of earlier actions. It is for a steered plan.
func (s *Simulation) TryToMakeRoom(n *decide.Node, by ebbv1.Method, donors sets.Set[*decide.Node]) bool {
	at := s.siteOf(n)
	l := leeway{tries: maxTries, donors: donors, owners: sets.New[cluster.Ref](), spare: s.spareRoom()[s.reserveOf(at)]}
	if l.spare == nil || s.firmArrival(at) != nil {
		return false
	}
	for d, room := range at.simulated.Room() {
		l.spare[d] -= float64(room)
	}
	for _, m := range s.moversOn(at) {
		l.owners.Insert(m.owner())
	}
	if len(donors) > 0 {
		l.evictions = min(s.Settings.NodeOptimization.MaxMovesToMakeRoom, s.evictionsWorth(n))
	}
	at.stuck = nil
	return s.remove(at, by, l)
}

// CoveredBySpareRoom yields the candidates whose pods the other nodes could take, if their room were in one piece.
// The caller may remove the one that it is given.
func (s *Simulation) CoveredBySpareRoom(candidates []*decide.Node) iter.Seq[*decide.Node] {
	return func(yield func(*decide.Node) bool) {
		spare := s.spareRoom()
		for _, n := range candidates {
			at := s.siteOf(n)
			if room := spare[s.reserveOf(at)]; room == nil || !room.covers(s.loadOn(at).loss) {
				continue
			}
			if !yield(n) {
				return
			}
			if at.emptied {
				spare = s.spareRoom()
			}
		}
	}
}

// evictionsWorth is how many pods the cluster runs for what a node costs. Freeing it is worth no more evictions on top of its own.
func (s *Simulation) evictionsWorth(n *decide.Node) int {
	return int(math.Ceil(s.podsPerCost() * s.HourlyPrice(n)))
}

func (s *Simulation) countPodsPerCost() float64 {
	var pods, costs float64
	for _, n := range s.Nodes {
		costs += s.HourlyPrice(n)
		for _, pod := range s.Cluster.PodsOn(n.Name) {
			if cluster.MustMove(pod) {
				pods++
			}
		}
	}
	if costs == 0 {
		return 0
	}
	return pods / costs
}

// moveMakingRoom is move for a pod that fits nowhere yet. It returns the moves that it took, the pod's own last, or changes nothing.
// The depth is how many pods are waiting for this one to make way.
func (s *Simulation) moveMakingRoom(m *mover, from *site, a *attempt, depth int) []seating {
	if a.leeway.tries == 0 || m.unbound || !s.isSteered(m) {
		return nil
	}
	for _, c := range s.clearings(m, from, a, depth) {
		if a.leeway.tries == 0 {
			break
		}
		a.leeway.tries--
		s.simulator.Fork()
		placed, cleared := s.clear(c, a, depth)
		if cleared {
			if p, moved := s.move(m, a.partOn(from)); moved {
				s.simulator.Commit()
				return append(placed, p)
			}
		}
		s.simulator.Revert()
		s.takeBack(placed, a)
	}
	return nil
}

// clear displaces a clearing's pods, as far as it can.
func (s *Simulation) clear(c clearing, a *attempt, depth int) (placed []seating, cleared bool) {
	c.at.closed = closedForAnother
	defer func() { c.at.closed = decide.Open }()
	for _, m := range c.displaced {
		if m.origin == c.at && a.leeway.evictions == 0 {
			return placed, false
		}
		a.displace(m, c.at)
		if p, moved := s.move(m, a.partOn(c.at)); moved {
			placed = append(placed, p)
			continue
		}
		var chain []seating
		if depth < maxDepth {
			chain = s.moveMakingRoom(m, c.at, a, depth+1)
		}
		if placed = append(placed, chain...); chain == nil {
			a.putBack(m, c.at)
			return placed, false
		}
	}
	return placed, true
}

// displace notes that a pod leaves a node that stays. Like putBack it edits no slice, as a transaction shares those.
func (a *attempt) displace(m *mover, at *site) {
	at.stuck = nil
	if m.origin != at {
		at.arrivals = slices.DeleteFunc(slices.Clone(at.arrivals), func(other *mover) bool { return other == m })
		return
	}
	at.displaced = append(slices.Clip(at.displaced), m.pod)
	a.leeway.evictions--
}

func (a *attempt) putBack(m *mover, at *site) {
	if m.origin != at {
		at.arrivals = append(slices.Clip(at.arrivals), m)
		return
	}
	at.displaced = slices.DeleteFunc(slices.Clone(at.displaced), func(pod *corev1.Pod) bool { return pod == m.pod })
	a.leeway.evictions++
}

// takeBack forgets seatings that the simulator has reverted.
func (s *Simulation) takeBack(placed []seating, a *attempt) {
	for _, p := range placed {
		p.to.used.use = p.to.used.minus(p.use)
		if !p.move.MakesRoom {
			continue
		}
		a.putBack(p.mover, p.from)
		if a.keepsRolloutRoom {
			// A surge may have been seated in the room that was made. It fitted without that before.
			s.reseat(s.surgesOn(p.from, p.from.simulated.Room()))
		}
	}
}
