package planner

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// simulation plays drains out on a copy of the cluster.
type simulation struct {
	*View
	simulator *simulator.Simulator
	// sites are in the order of View.nodes.
	sites []site
	// left counts the serving nodes that each pool still has.
	left map[*pool]int
	// scarcity is what steered pods are packed by.
	scarcity scarcity
	// leaversReach has the selectors of the pods on emptied nodes, in a steered plan.
	leaversReach simulator.Reach
	rollouts     rolloutRoom
	// lifted are holds to ignore.
	lifted sets.Set[hold]
	// These rankings are reused from one pod to the next.
	staying, leaving ranking
	// err collects failures of the simulator itself, which void the result.
	err error
}

// site is a node's part in the simulation.
type site struct {
	*node
	simulated *simulator.Node
	// closed and spot repeat the node's, since every pod's look for room reads them on every site.
	closed  closure
	spot    bool
	emptied bool
	// leaving is positive on a node that is expected to go, and larger the sooner.
	leaving int
	// arrivals are the pods that the simulation has put here.
	arrivals []*mover
	used     nodeUse
	// stuck is the pod that ended the last try to empty the node.
	stuck *mover
}

func (v *View) simulate() (*simulation, error) {
	c := v.Cluster
	sim, err := v.Workspace.New(simulator.Objects{
		Nodes: c.Nodes, Pods: c.Pods, Namespaces: c.Namespaces,
		PersistentVolumes: c.PersistentVolumes, PersistentVolumeClaims: v.claimsWithFresh(),
		StorageClasses: c.StorageClasses, CSINodes: c.CSINodes, CSIDrivers: c.CSIDrivers,
		CSIStorageCapacities: c.CSIStorageCapacities, VolumeAttachments: c.VolumeAttachments,
		ResourceClaims: c.ResourceClaims, ResourceSlices: c.ResourceSlices,
		DeviceClasses: c.DeviceClasses, DeviceTaintRules: c.DeviceTaintRules,
	})
	if err != nil {
		return nil, err
	}
	s := &simulation{View: v, simulator: sim, sites: make([]site, len(v.nodes)), left: map[*pool]int{}, leaversReach: simulator.Reach{}}
	for i, simulated := range s.simulator.Nodes() {
		s.nodes[i].movers = nil // Their screens were those of another simulator.
		s.sites[i] = site{node: s.nodes[i], simulated: simulated, closed: s.nodes[i].closed, spot: s.nodes[i].spot}
	}
	for _, p := range s.pools {
		s.left[p] = p.serving
	}
	s.scarcity = s.measureScarcity()
	return s, nil
}

func (s *simulation) site(name string) *site {
	if n := s.nodeByName[name]; n != nil {
		return &s.sites[n.index]
	}
	return nil
}

// seatPendingPods gives room to the pods that are waiting for it, as they come
// before any that Ebb would move. One that fits nowhere is no reason to keep a node.
func (s *simulation) seatPendingPods() {
	for _, pod := range s.Cluster.UnboundPods() {
		if !cluster.IsActive(pod) || s.IsExpendable(pod) || marks.HasOtherGates(pod, s.Namespace) {
			continue
		}
		m := s.newMover(pod)
		at := s.site(pod.Status.NominatedNodeName)
		if at != nil {
			s.simulator.Add(m.replacement, at.simulated)
		} else {
			at = s.place(m)
		}
		if at != nil && !cluster.GoesWithNode(pod) {
			at.arrivals = append(at.arrivals, m)
		}
	}
}

// attempt is the outcome of trying to empty a node.
type attempt struct {
	from   *site
	placed []placement
	// stuck are the pods that fit nowhere.
	stuck []*mover
	// keepsRolloutRoom is true if no pod may take a rollout's last room, and cramped is the latest rollout to stand in the way.
	keepsRolloutRoom bool
	cramped          *surge
	// departed are the replacements of the pods that have left, in this attempt or in the real drain.
	departed []simulator.Placement
}

type placement struct {
	*mover
	to   *site
	move Move
}

// purpose is what an attempt is for.
type purpose bool

const (
	// toRemove ends at the first pod that can never fit, and keeps room for rollouts.
	toRemove purpose = false
	// toCheck tries every pod, and minds only them.
	toCheck purpose = true
)

// tryToEmpty cordons a node and moves its pods one at a time. The node stays,
// because the scheduler counts it as a spread domain until it is deleted.
// The caller must keep the attempt or drop it.
func (s *simulation) tryToEmpty(from *site, why purpose) attempt {
	s.simulator.Fork()
	cordoned := *from.Node
	cordoned.Spec.Taints = slices.Clone(cordoned.Spec.Taints)
	marks.Cordon(&cordoned)
	marks.SetTaint(&cordoned, marks.CordonTaint, true)
	s.simulator.Update(from.simulated, &cordoned)

	a := attempt{from: from, departed: s.replacementsSoFar(from), keepsRolloutRoom: why == toRemove && s.rollouts.seatedOn != nil}
	if a.keepsRolloutRoom {
		if a.cramped = s.reseatOff(from); a.cramped != nil {
			return a
		}
	}
	if s.moveAll(&a, why); len(a.stuck) == 0 && a.keepsRolloutRoom {
		a.cramped = s.reseatAfter(a.placed)
	}
	return a
}

func (a attempt) succeeded() bool { return len(a.stuck) == 0 && a.cramped == nil }

func (s *simulation) moveAll(a *attempt, why purpose) {
	from := a.from
	all := slices.Concat(s.moversOn(from.node), from.arrivals)
	sortForEviction(all, from.simulated.Allocatable())
	for waiting := all; len(waiting) > 0; {
		var later []*mover
		placedBefore := len(a.placed)
		for _, m := range waiting {
			var p placement
			moved := false
			if m.roomless = !s.hasRoomFor(m, from); !m.roomless {
				p, moved = s.move(m, a)
			}
			switch {
			case moved:
				a.placed, a.departed = append(a.placed, p), append(a.departed, simulator.Placement{Pod: m.replacement, Node: p.to.simulated})
			case !m.roomless && m.dependsOnAny(all):
				later = append(later, m)
			case why == toRemove:
				a.stuck = append(a.stuck, m)
				return
			default:
				a.stuck = append(a.stuck, m)
			}
		}
		if waiting = later; len(a.placed) == placedBefore {
			a.stuck = append(a.stuck, later...)
			break
		}
	}
}

// drop undoes an attempt. Replacements are large, so those of a node that stays are not kept.
func (s *simulation) drop(a attempt) {
	s.simulator.Revert()
	a.from.movers = nil
	for _, p := range a.placed {
		p.to.used.use = p.to.used.minus(p.use)
	}
}

// keep makes a successful attempt part of the simulated cluster.
func (s *simulation) keep(a attempt) {
	for _, pod := range s.Cluster.PodsOn(a.from.Name) {
		if !cluster.GoesWithNode(pod) {
			s.simulator.Remove(pod, a.from.simulated)
		}
	}
	s.simulator.Commit()
	if s.Steered {
		s.addSelectorsOn(a.from, s.leaversReach)
	}
	a.from.emptied, a.from.arrivals = true, nil
	if a.from.pool != nil && a.from.isServing() {
		s.left[a.from.pool]--
	}
	for _, p := range a.placed {
		p.to.arrivals, p.to.leaving = append(p.to.arrivals, p.mover), 0
	}
}

// step describes a successful attempt. Call it before keeping the attempt.
func (s *simulation) step(a attempt, by marks.Actor) Step {
	step := Step{Node: a.from.Name, Pool: a.from.poolName(), By: by, Moves: []Move{}}
	for _, p := range a.placed {
		if !p.unbound {
			step.Moves = append(step.Moves, p.move)
		}
	}
	for _, pod := range s.expendableOn(a.from.node) {
		step.Expendable = append(step.Expendable, cluster.NameOf(pod).String())
	}
	if p := a.from.pool; p != nil && a.from.isServing() && s.left[p] <= p.minimum {
		step.LowersMinimumTo = s.left[p] - 1
	}
	return step
}
