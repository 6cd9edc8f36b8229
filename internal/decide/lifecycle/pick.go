package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

// proofLife is how long a pod that an earlier drain sent to a node vouches for it.
const proofLife = time.Hour

// pickMove begins the first of the remaining moves that nothing stands in the way of.
func (c claimed) pickMove() (Decision, error) {
	drains, err := c.drains()
	if err != nil {
		return Decision{}, err
	}
	rest := drains.Rest(c.Node)
	switch {
	case len(rest.Stuck) > 0:
		return c.squeezed(rest.Stuck), nil
	case len(rest.Moves) == 0:
		return awaiting("a released pod has not been restored"), nil
	}
	var firstCause string
	for i, move := range rest.Moves {
		if i > 0 && !move.Steered {
			break // The scheduler would give it the room of a larger pod.
		}
		cause := c.causeToWait(move)
		if cause == "" && drains.MayGoNow(c.Node, i) {
			drains.Begin(c.Node, i)
			return due(c.begin(move, rest.Moves)), nil
		}
		firstCause = cmp.Or(firstCause, cause, fmt.Sprintf("the place of pod %s depends on pods that have yet to move", cluster.NameOf(move.Pod)))
	}
	return awaiting("%s", firstCause), nil
}

// squeezed waits out a lack of room, which a rollout or a burst of pods may cause for a moment. A pod
// that needs the node meanwhile gets it back at once.
func (c claimed) squeezed(stuck []ebbv1.Reason) Decision {
	undo, limit := Undo{Cause: stuck[0].Message}, c.view.Settings.NodeOptimization.WaitBeforeRemoving.Duration
	if limit == 0 || slices.ContainsFunc(stuck, func(r ebbv1.Reason) bool { return r.Code != ebbv1.NoRoom }) {
		return due(undo)
	}
	return awaiting("%s has no room elsewhere just now", stuck[0].Object).atMost(limit, "room", undo)
}

func (c claimed) begin(move decide.Move, rest []decide.Move) MovePod {
	var purpose string
	if move.MakesRoom {
		purpose = "to make room for the pods of node " + c.Name
	}
	claim, step := *c.Claim, firstStep(c.view, move, purpose)
	c.moves, c.beganUnsteered = append(c.moves, step.Record), c.beganUnsteered || !move.Steered
	// A move that was recorded and not made has just been checked afresh, like any other.
	claim.Moves = slices.DeleteFunc(slices.Clone(claim.Moves), func(recorded marks.Move) bool { return !c.view.HasBegun(recorded) })
	if len(claim.Moves) == len(c.Claim.Moves) {
		claim.Since = c.view.Now // The wait for earlier replacements must not use up this move's time, but a second try gets no more.
	}
	destinations := sets.New(decide.Destinations(rest)...)
	for _, running := range claim.Moves {
		destinations.Insert(running.To)
	}
	claim.Destinations = sets.List(destinations.Delete(""))
	return MovePod{step, claim.With(step.Record)}
}

func (c claimed) causeToWait(move decide.Move) string {
	pod := move.Pod
	if cause := c.view.Holds.Recovering(pod); cause != "" && !c.view.IsExpendable(pod) {
		return cause
	}
	if canary := c.canary(move.To); canary != nil {
		owner, _ := cluster.ControllerOf(canary)
		return decide.Shortage{Owner: owner, Pod: canary}.String()
	}
	if rival, found := c.rival(move); found {
		return fmt.Sprintf("pod %s has to move before pod %s can", rival.Pod(), cluster.NameOf(pod))
	}
	if !move.ReplacementFirst && !c.view.Holds.BudgetAllows(pod) {
		return fmt.Sprintf("the PodDisruptionBudget of pod %s allows no disruption", cluster.NameOf(pod))
	}
	return ""
}

// rival returns a move that has to end before this one begins. Pods land on a node one at a time. One that
// the scheduler places might take any room, so it moves alone.
func (c claimed) rival(move decide.Move) (marks.Move, bool) {
	// A move that is only on record gives way to its own drain and to older ones, so no two wait for each other.
	drains := c.view.InFlight.Drains
	givingWay := drains[slices.Index(drains, c.Node):]
	others := slices.DeleteFunc(slices.Clone(c.moves), func(other marks.Move) bool {
		return !c.view.HasBegun(other) && slices.ContainsFunc(givingWay, func(n *decide.Node) bool { return slices.Contains(n.Claim.Moves, other) })
	})
	hasQuota := len(cluster.InNamespace(c.view.Cluster.ResourceQuotas, move.Pod.Namespace)) > 0
	for _, other := range others {
		// A quota's status trails its pods, so two replacements could count on its last room.
		if hasQuota && other.Namespace == move.Pod.Namespace {
			return other, true
		}
		isLanding := other.Owner != nil && (!c.view.HasBegun(other) || !isReplaced(c.view, other))
		if isLanding && (!move.Steered || other.To == move.To || !c.isForeseeable(other)) {
			return other, true
		}
	}
	return c.view.Rival(move.Pod, others)
}

// isForeseeable reports whether a simulation knows what a move's replacement is like, and where it goes.
func (c claimed) isForeseeable(move marks.Move) bool {
	if c.view.Cluster.Workload(*move.Owner) == nil {
		return false
	}
	if !c.view.HasBegun(move) {
		return !c.beganUnsteered
	}
	return c.view.State.Steering.TicketOf(*move.Owner) != nil
}

// canary returns a replacement that shows, or has yet to show, whether the next pod would start on a node, or nil.
// Waiting for it keeps a bad node or a broken registry from taking one workload after another.
func (c claimed) canary(destination string) *corev1.Pod {
	for _, pod := range c.replacements() {
		if cluster.HasFailedToStart(pod) || destination != "" && pod.Spec.NodeName == destination && !c.isProven(destination) {
			return pod
		}
	}
	return nil
}

func (p *Pass) findStartingReplacements() (starting []*corev1.Pod) {
	for _, n := range p.view.InFlight.Drains {
		for _, pod := range p.view.ReplacementsOf(n.Claim) {
			owner, _ := cluster.ControllerOf(pod)
			isOwn := p.view.InFlight.IsReplacement(pod) || slices.ContainsFunc(n.Claim.Moves, func(move marks.Move) bool { return ptr.Equal(move.Owner, &owner) })
			if isOwn && !p.view.Holds.IsAvailable(pod) {
				starting = append(starting, pod)
			}
		}
		for _, move := range n.Claim.Moves {
			if move.Phase == marks.Surging && move.Owner != nil {
				starting = append(starting, slices.DeleteFunc(p.view.BoundPodsOf(*move.Owner, move.UID), p.view.Holds.IsAvailable)...)
			}
		}
		for _, shortage := range p.view.Shortages(n.Claim, n.Claim.Disrupted) {
			if shortage.Pod != nil {
				starting = append(starting, shortage.Pod)
			}
		}
	}
	return starting
}

// isProven reports whether a replacement has lately become available on a node.
func (c claimed) isProven(node string) bool {
	replacements := c.view.ReplacementsOf(c.Claim)
	return slices.ContainsFunc(c.view.Cluster.PodsOn(node), func(pod *corev1.Pod) bool {
		wasSent := marks.SteeredOf(pod).To == node && c.view.Now.Sub(pod.CreationTimestamp.Time) < proofLife
		return (wasSent || slices.Contains(replacements, pod)) && c.view.Holds.IsAvailable(pod)
	})
}
