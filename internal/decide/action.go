package decide

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// Action is one step of a plan. It is only a proposal: each move is checked again just before it is made.
type Action struct {
	By ebbv1.Method
	// Launch are started first, and are Ready before a pod moves.
	Launch []Machine
	// Moves are in the order of their evictions.
	Moves []Move
	// Remove are the nodes that the moves leave empty.
	Remove []string
	// AwaitsJobs is true if those nodes are only closed for now. Their moves are planned once their Jobs have ended.
	AwaitsJobs bool
	// LowersMinimumTo is set when their pool's minimum has to give way.
	LowersMinimumTo int
	// Purpose completes "Evicted" in the event log. It is empty if a removal is purpose enough.
	Purpose string
}

// Move takes one pod off a node.
type Move struct {
	Pod *corev1.Pod
	// From is where the pod is by then. To is a node on which its replacement fits, and is empty for an expendable pod.
	From, To string
	// MakesRoom is true if the node that the pod leaves stays, and takes a later move.
	MakesRoom bool
	// Steered is true if the replacement is sent to that node. Otherwise the scheduler may pick another.
	Steered bool
	// ReplacementFirst is true when the replacement is Ready before the pod is evicted.
	ReplacementFirst bool
	// Downtime says why a workload's only replica is down while it moves.
	Downtime string
	// BreaksPreference is true when a preferred anti-affinity is not met there, as it was not before.
	BreaksPreference bool
}

// Machines returns those that the action launches, as users read them.
func (a Action) Machines() (machines []ebbv1.Machine) {
	for _, machine := range a.Launch {
		machines = append(machines, machine.Public())
	}
	return machines
}

// MovesFor returns the moves that empty one of the action's nodes. Those that make room go with the first.
func (a Action) MovesFor(node string) []Move {
	return slices.DeleteFunc(slices.Clone(a.Moves), func(move Move) bool { return move.From != node && (!move.MakesRoom || node != a.Remove[0]) })
}

// Destinations returns the nodes that moves go to, sorted and each once.
func Destinations(moves []Move) []string {
	names := sets.New[string]()
	for _, move := range moves {
		names.Insert(move.To)
	}
	return sets.List(names.Delete(""))
}

// PlannedNodes returns what a claim must hold for its drain to keep to the plan. A drain
// sees one node's pods, and not the room that later actions count on.
func (v *View) PlannedNodes(moves []Move) map[string]string {
	planned := map[string]string{}
	for _, move := range moves {
		if v.Steered && move.To != "" {
			planned[cluster.NameOf(move.Pod).String()] = move.To
		}
	}
	return planned
}

// Displaced returns the pods that the moves take from nodes that stay, in order.
func Displaced(moves []Move) (pods []string) {
	for _, move := range moves {
		if move.MakesRoom {
			pods = append(pods, cluster.NameOf(move.Pod).String())
		}
	}
	return pods
}

// Public returns the move as users read it.
func (m Move) Public() ebbv1.Move {
	move := ebbv1.Move{Pod: cluster.NameOf(m.Pod).String(), To: m.To, ReplacementFirst: m.ReplacementFirst, Downtime: m.Downtime, BreaksPreference: m.BreaksPreference}
	if m.MakesRoom {
		move.From = m.From
	}
	return move
}
