package lifecycle

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

const (
	// schedulerPatience is how long a replacement may be unschedulable. It covers
	// the scheduler's longest back-off, after the old pod has let go of its place.
	schedulerPatience = 20 * time.Second
	// controllerPatience is how long a custom controller gets to show that it replaces its pods.
	controllerPatience = 30 * time.Second
)

// MoveStep takes one pod a phase further.
type MoveStep struct {
	Do Verb
	// Record is the move in the phase that it reaches.
	Record marks.Move
	// Pod is set for a release or an eviction.
	Pod *corev1.Pod
	// CausesReplacement is true of the step after which the replacement is created. That gets a ticket if it is Steered.
	CausesReplacement, Steered bool
	// Message is an eviction's entry in the event log.
	Message string
	// Miss is set for a move that ends with its replacement not steered, and says so.
	Miss string
}

// Verb is what a [MoveStep] does besides storing its record.
type Verb string

// The verbs, worded to go before the pod.
const (
	Release Verb = "start a replacement for"
	Evict   Verb = "evict"
	Note    Verb = "note the progress of"
	End     Verb = "end the move of"
)

func (s MoveStep) String() string { return string(s.Do) + " pod " + s.Record.Pod() }

// firstStep returns the first step of a planned move. The purpose is that of its action.
func firstStep(v *decide.View, move decide.Move, purpose string) MoveStep {
	pod := move.Pod
	step := MoveStep{
		Do: Evict, Pod: pod, CausesReplacement: true, Steered: move.Steered,
		Record:  marks.Move{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, Phase: marks.Evicting, To: move.To, MakesRoom: move.MakesRoom},
		Message: strings.TrimSpace("Evicted "+purpose) + ". Its replacement fits on node " + move.To + ".",
	}
	switch {
	case move.To == "":
		step.Message = "Evicted. It is expendable, and needs no room."
	case move.ReplacementFirst:
		step.Do, step.Record.Phase = Release, marks.Surging
	}
	if owner, owned := cluster.ControllerOf(pod); owned && move.To != "" {
		step.Record.Owner, step.Record.Bound = &owner, len(v.BoundPodsOf(owner, ""))
		if owner.GroupKind() == cluster.StatefulSetKind {
			// Its replacement has the same name, and so waits for it to end.
			step.Record.GraceSeconds = ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, 0)
		}
		if v.Holds.IsServing(pod) {
			step.Record.Ready = countReady(v, owner, "")
		}
	}
	return step
}

func countReady(v *decide.View, owner cluster.Ref, except types.UID) int {
	return len(slices.DeleteFunc(v.BoundPodsOf(owner, except), func(pod *corev1.Pod) bool { return !cluster.IsPodReady(pod) }))
}

// followMoves goes by the pods as much as by the phases, since a kill may have come between a record and its write.
func (c claimed) followMoves() (all Decision) {
	for _, move := range c.Claim.Moves {
		var decision Decision
		switch pod := c.view.PodOf(move); {
		case pod == nil || !cluster.IsActive(pod):
			decision = c.binding(move, pod)
		case marks.IsReleased(pod) && move.Owner != nil:
			decision = c.surging(move, pod)
		}
		if decision.Due != nil {
			return decision
		}
		all.Awaits = append(all.Awaits, decision.Awaits...)
	}
	return all
}

// surging evicts a released pod once its replacement is available.
func (c claimed) surging(move marks.Move, pod *corev1.Pod) Decision {
	if owner := c.view.Cluster.Workload(*move.Owner); owner == nil || owner.Replicas == 0 {
		return undo("%s was scaled down or deleted while pod %s was being replaced.", move.Owner, move.Pod())
	}
	replacements := c.view.BoundPodsOf(*move.Owner, move.UID)
	// The scheduler may not have picked the planned node, and the autoscaler must keep off the real one.
	for _, bound := range replacements {
		if claim := *c.Claim; !slices.Contains(claim.Destinations, bound.Spec.NodeName) {
			claim.Destinations = append(slices.Clone(claim.Destinations), bound.Spec.NodeName)
			return due(MovePod{MoveStep{Do: Note, Record: move}, claim})
		}
	}
	i := slices.IndexFunc(replacements, c.canTakeOver)
	switch {
	case i < 0:
		return c.unlessStranded(move, awaiting("the replacement of pod %s is not Ready", move.Pod()))
	case !c.view.Holds.BudgetAllows(pod):
		return awaiting("the PodDisruptionBudget of pod %s allows no disruption, even with its replacement Ready", move.Pod())
	}
	move.Phase, move.To = marks.Evicting, replacements[i].Spec.NodeName
	message := fmt.Sprintf("Evicted. Its replacement %s is Ready on node %s.", replacements[i].Name, move.To)
	return due(MovePod{MoveStep{Do: Evict, Record: move, Pod: pod, Message: message}, c.Claim.With(move)})
}

func (c claimed) canTakeOver(replacement *corev1.Pod) bool {
	node := c.view.Cluster.Node(replacement.Spec.NodeName)
	return c.view.Holds.IsAvailable(replacement) && node != nil && node.Name != c.Name && cluster.IsNodeReady(node) && !marks.IsBeingDeleted(node)
}

// binding ends a move once the evicted pod's replacement is bound, or none will come. The old pod is nil when it is gone.
func (c claimed) binding(move marks.Move, old *corev1.Pod) Decision {
	end := MovePod{MoveStep{Do: End, Record: move}, c.Claim.Without(move)}
	end.Claim.Since = c.view.Now
	if isReplaced(c.view, move) {
		if move.Owner != nil && len(c.view.BoundPodsOf(*move.Owner, move.UID)) >= move.Bound {
			end.Miss = fmt.Sprintf("The webhook did not steer the replacement of pod %s.", move.Pod())
		}
		if replacement := c.newestBound(move); replacement != nil && move.Ready > 0 {
			end.Claim = end.Claim.WithReplacement(*move.Owner, replacement.UID)
		}
		return due(end)
	}
	if move.Phase != marks.Binding {
		return due(MovePod{MoveStep{Do: Note, Record: move.In(marks.Binding)}, c.Claim.With(move.In(marks.Binding))})
	}
	unbound := awaiting("the replacement of pod %s is not bound", move.Pod())
	switch {
	case old != nil && !cluster.IsFinished(old):
		return unbound
	case c.view.Cluster.Workload(*move.Owner) == nil && c.pendingReplacement(move) == nil:
		return unbound.atMost(min(controllerPatience, c.drainTimeout()/2), "replace "+string(move.UID), end)
	}
	return c.unlessStranded(move, unbound)
}

// newestBound returns the pod that is taken for a move's replacement, or nil. A workload has one move at a time.
func (c claimed) newestBound(move marks.Move) (newest *corev1.Pod) {
	if move.Owner == nil {
		return nil
	}
	for _, pod := range c.view.BoundPodsOf(*move.Owner, move.UID) {
		isNew := !c.view.InFlight.IsReplacement(pod) && !pod.CreationTimestamp.Time.Before(c.Claim.DrainBegan().Truncate(time.Second))
		if isNew && (newest == nil || pod.CreationTimestamp.After(newest.CreationTimestamp.Time)) {
			newest = pod
		}
	}
	return newest
}

// isReplaced counts pods instead of matching names, since a replacement may have any.
func isReplaced(v *decide.View, move marks.Move) bool {
	if move.Owner == nil {
		return true
	}
	wanted := move.Bound
	if workload := v.Cluster.Workload(*move.Owner); workload != nil {
		wanted = min(wanted, workload.Replicas)
	}
	return len(v.BoundPodsOf(*move.Owner, move.UID)) >= wanted
}

// pendingReplacement returns the owner's newest pod that has no node, or nil.
func (c claimed) pendingReplacement(move marks.Move) *corev1.Pod {
	var newest *corev1.Pod
	for _, pod := range c.view.Cluster.PodsOf(*move.Owner) {
		// Creation times have whole seconds, and come from another clock.
		recent := pod.CreationTimestamp.After(c.Claim.DrainBegan().Add(-time.Minute))
		if recent && pod.Spec.NodeName == "" && cluster.IsActive(pod) && (newest == nil || pod.CreationTimestamp.After(newest.CreationTimestamp.Time)) {
			newest = pod
		}
	}
	return newest
}

// unlessStranded bounds a wait while the scheduler keeps refusing a replacement that the simulation accepted.
func (c claimed) unlessStranded(move marks.Move, wait Decision) Decision {
	pod := c.pendingReplacement(move)
	if pod == nil || !cluster.IsUnschedulable(pod) {
		return wait
	}
	cause := fmt.Sprintf("The replacement %s stayed Pending: %s", cluster.NameOf(pod), cluster.PodCondition(pod, corev1.PodScheduled).Message)
	return wait.atMost(schedulerPatience, "bind "+string(pod.UID), Undo{Cause: cause})
}
