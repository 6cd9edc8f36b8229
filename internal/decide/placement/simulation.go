// Package placement finds pods a place. A [Simulation] puts each replacement to the
// scheduler's own filters and to Ebb's further rules, on top of what is in flight,
// and turns the moves that work into actions.
package placement

import (
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/holds"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// Simulation plays actions out on a copy of the cluster. It is not safe for concurrent use.
type Simulation struct {
	*decide.View
	// Lifted are causes of holds to ignore.
	Lifted sets.Set[holds.Cause]
	// Offers are the machines that it may launch.
	Offers []*decide.Offer

	simulator *simulator.Simulator
	// sites are in the order of View.Nodes, and then of the launched machines.
	sites []site
	// left counts the serving nodes that each pool still has.
	left      map[*decide.Pool]int
	proposed  proposals
	watched   watch
	packing   packing
	worth     worth
	prospects map[*decide.Offer]*prospect
	// leaversReach has the selectors of the pods on emptied nodes, in a steered plan.
	leaversReach simulator.Reach
	rollouts     rolloutRoom
	demand       demandRoom
	// hasMixedNodes is false if a pod that starts on one node starts on any.
	hasMixedNodes bool
	// hasPlaceholders spares most clusters the search for one.
	hasPlaceholders func() bool
	provenImages    func() sets.Set[imageOn]
	podsPerCost     func() float64
	// These rankings are reused from one pod to the next.
	staying, leaving ranking
	err              error
}

// node is embedded under this name, so that a site's Node is the API object.
type node = decide.Node

// site is a node's part in the simulation.
type site struct {
	*node
	simulated *simulator.Node
	// offer is set for a machine that the simulation has launched.
	offer *decide.Offer
	// closed repeats the node's, since every pod's look for room reads it on every site.
	closed           decide.Closure
	spot, serverless bool
	// mayUseSpot is true if its pods may move to a spot node.
	mayUseSpot bool
	platform   cluster.Platform
	// taints are its hardTaints.
	taints  string
	emptied bool
	// awaitsReplacement is true if a running move has room here for a pod that does not exist yet.
	awaitsReplacement bool
	// leaving is positive on a node that is expected to go, and larger the sooner.
	leaving int
	// arrivals are the pods that the simulation has put here.
	arrivals []*mover
	// displaced are those of its own pods that it has moved away, though the node stays.
	displaced []*corev1.Pod
	used      nodeUse
	// planned has a first choice for its pods.
	planned map[string]string
	// stuck is the pod that ended the last try to empty the node.
	stuck *mover
	// These are nil until asked for.
	load   *load
	movers []*mover
	// light are those of the movers that may be displaced, and reach has the selectors of its pods' required rules.
	light []*mover
	reach simulator.Reach
}

// New returns a simulation of the cluster as it is. The view's workspace, if it has one, holds one at a time.
func New(v *decide.View, offers ...*decide.Offer) (*Simulation, error) {
	nodes := v.Cluster.Nodes
	if len(offers) > 0 {
		nodes = withSlots(nodes)
	}
	s := &Simulation{View: v, Offers: offers, sites: make([]site, len(v.Nodes), len(nodes)), left: map[*decide.Pool]int{}, leaversReach: simulator.Reach{}}
	s.proposed.firstMoves = map[*corev1.Pod]*decide.Move{}
	c := v.Cluster
	s.hasPlaceholders = sync.OnceValue(func() bool { return slices.ContainsFunc(c.Pods, v.IsPlaceholder) })
	s.provenImages, s.podsPerCost = sync.OnceValue(s.findProvenImages), sync.OnceValue(s.countPodsPerCost)
	var err error
	s.simulator, err = v.Workspace.New(simulator.Objects{
		Nodes: nodes, Pods: c.Pods, Namespaces: c.Namespaces,
		PersistentVolumes: c.PersistentVolumes, PersistentVolumeClaims: s.claimsWithFresh(),
		StorageClasses: c.StorageClasses, CSINodes: c.CSINodes, CSIDrivers: c.CSIDrivers,
		CSIStorageCapacities: c.CSIStorageCapacities, VolumeAttachments: c.VolumeAttachments,
		ResourceClaims: c.ResourceClaims, ResourceSlices: c.ResourceSlices,
		DeviceClasses: c.DeviceClasses, DeviceTaintRules: c.DeviceTaintRules,
	})
	if err != nil {
		return nil, err
	}
	for i, n := range v.Nodes {
		s.sites[i] = s.newSite(n)
		s.hasMixedNodes = s.hasMixedNodes || s.sites[i].serverless || s.sites[i].platform != s.sites[0].platform
	}
	for _, p := range v.Pools {
		s.left[p] = p.Serving
	}
	s.packing, s.worth, s.prospects = s.newPacking(), s.unitWorth(), map[*decide.Offer]*prospect{}
	return s, nil
}

func (s *Simulation) newSite(n *decide.Node) site {
	spot := cluster.IsSpot(n.Node)
	return site{
		node: n, simulated: s.simulator.Nodes()[n.Index], closed: n.Closed, taints: hardTaints(n.Node),
		spot: spot, mayUseSpot: spot || n.Pool.AllowsSpot(), serverless: cluster.Serverless(n.Node) != "", platform: cluster.PlatformOf(n.Node),
	}
}

// Err returns the failures of the simulator itself, which void every result.
func (s *Simulation) Err() error { return s.err }

// site returns nil if there is no such node.
func (s *Simulation) site(name string) *site {
	if n := s.Node(name); n != nil {
		return s.siteOf(n)
	}
	if slot := s.simulator.Node(name); slot != nil && slot.Index() < len(s.sites) {
		return &s.sites[slot.Index()]
	}
	return nil
}

func (s *Simulation) siteOf(n *decide.Node) *site { return &s.sites[n.Index] }

// IsRemoved reports whether the simulation has emptied a node.
func (s *Simulation) IsRemoved(n *decide.Node) bool { return s.siteOf(n).emptied }

// HasArrivals reports whether the simulation has put a pod on a node.
func (s *Simulation) HasArrivals(n *decide.Node) bool { return len(s.siteOf(n).arrivals) > 0 }

// Utilization returns the share of a node's CPU or memory that is requested by now, whichever is larger.
func (s *Simulation) Utilization(n *decide.Node) float64 {
	simulated := s.siteOf(n).simulated
	return decide.Utilization(simulated.Requested(), simulated.Allocatable())
}
