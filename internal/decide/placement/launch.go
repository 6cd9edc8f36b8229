package placement

import (
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
)

// The simulator cannot grow, so it starts with a blank node for each machine that may be launched. No filter or spread counts one.

// spareSlots lets a small cluster have more machines than it has nodes.
const spareSlots = 16

// withSlots returns the nodes, and then the blank ones. No real name has a colon.
func withSlots(nodes []*corev1.Node) []*corev1.Node {
	all := slices.Clip(nodes)
	for i := range len(nodes) + spareSlots {
		all = append(all, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "new:" + strconv.Itoa(i+1)}})
	}
	return all
}

// CanLaunch is false once the simulation has no place for another machine.
func (s *Simulation) CanLaunch() bool { return len(s.sites) < cap(s.sites) }

// Launch adds a Ready machine with its DaemonSets' pods, and returns its node.
func (s *Simulation) Launch(offer *decide.Offer) *decide.Node {
	n := &decide.Node{Index: len(s.sites), Pool: offer.Pool, Node: s.occupy(offer)}
	s.sites = append(s.sites, s.newSite(n))
	at := s.siteOf(n)
	at.offer, s.hasMixedNodes = offer, s.hasMixedNodes || at.platform != s.sites[0].platform
	s.left[offer.Pool]++
	return n
}

// occupy makes the next blank node an offer's.
func (s *Simulation) occupy(offer *decide.Offer) *corev1.Node {
	slot, node := s.simulator.Nodes()[len(s.sites)], *offer.Template
	node.Name, node.Labels = slot.Name(), maps.Clone(node.Labels)
	node.Labels[corev1.LabelHostname] = node.Name
	s.simulator.Update(slot, &node)
	for _, daemon := range offer.Daemons {
		pod := *daemon
		pod.Name += ":" + node.Name
		pod.UID, pod.Spec.NodeName = types.UID(pod.Namespace+"/"+pod.Name), node.Name
		s.simulator.Add(&pod, slot)
	}
	return &node
}

// Launched returns the machines that the simulation has launched, in order.
func (s *Simulation) Launched() []decide.Machine {
	var machines []decide.Machine
	for _, at := range s.sites[len(s.Nodes):] {
		machines = append(machines, decide.Machine{Name: at.Name, Offer: at.offer})
	}
	return machines
}

// LaunchedNodes returns the nodes of those machines.
func (s *Simulation) LaunchedNodes() (nodes []*decide.Node) {
	for _, at := range s.sites[len(s.Nodes):] {
		nodes = append(nodes, at.node)
	}
	return nodes
}

// TryToRemoveAsPlanned is [Simulation.TryToRemove] with a first choice for each pod, by "namespace/name".
func (s *Simulation) TryToRemoveAsPlanned(n *decide.Node, by ebbv1.Method, planned map[string]string) bool {
	at := s.siteOf(n)
	at.planned, at.stuck = planned, nil
	defer func() { at.planned = nil }()
	return !at.hasTakenMoves() && s.remove(at, by, leeway{})
}

// Bundle makes one action of the last few, which launches the machines that they need.
func (s *Simulation) Bundle(actions int, launch []decide.Machine) {
	parts := s.proposed.actions[len(s.proposed.actions)-actions:]
	whole := decide.Action{By: parts[0].By, Launch: launch}
	for _, part := range parts {
		whole.Moves, whole.Remove, whole.LowersMinimumTo = append(whole.Moves, part.Moves...), append(whole.Remove, part.Remove...), part.LowersMinimumTo
	}
	s.proposed.truncate(len(s.proposed.actions) - actions)
	s.proposed.add(whole, s.Steered)
}

// closedForNow is the closure of a node that is to be replaced.
const closedForNow decide.Closure = "being replaced"

// Close keeps pods off some nodes, which are to go, until [Simulation.Reopen].
func (s *Simulation) Close(nodes ...*decide.Node) {
	for _, n := range nodes {
		s.siteOf(n).closed = closedForNow
	}
}

// Reopen undoes [Simulation.Close].
func (s *Simulation) Reopen(nodes ...*decide.Node) {
	for _, n := range nodes {
		s.siteOf(n).closed = n.Closed
	}
}
