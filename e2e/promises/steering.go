package promises

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
)

func isEbbsGate(gate corev1.PodSchedulingGate) bool { return strings.HasPrefix(gate.Name, gatePrefix) }

// isGated takes a pod that may be nil.
func isGated(pod *corev1.Pod) bool {
	return pod != nil && slices.ContainsFunc(pod.Spec.SchedulingGates, isEbbsGate)
}

// specWithoutGate leaves out the one thing that Ebb may change in a spec.
func specWithoutGate(pod *corev1.Pod) corev1.PodSpec {
	spec := pod.Spec
	spec.SchedulingGates = slices.DeleteFunc(slices.Clone(spec.SchedulingGates), isEbbsGate)
	return spec
}

// checkGate judges a pod as it gets the gate. The drain may have ended since the
// webhook answered, so what must exist is a move of the pod's owner for each gate.
func (j *judge) checkGate(c podChange) {
	if !isGated(c.after) || isGated(c.before) {
		return
	}
	if !j.movedOwners.Has(ownerNameOf(c.after)) {
		j.report(GateOnlyInADrain, "pod %s got the gate, and no drain was moving a pod of its owner", nameOf(c.after))
	}
	j.verdict.Gated++
	j.forgetEndedMoves(ownerNameOf(c.after))
}

// followMoves notes the owner of each move that a claim records.
func (j *judge) followMoves(c nodeChange) {
	j.movedOwners.Insert(movingOwnersOf(c.after)...)
}

// forgetEndedMoves is for when a gated pod has come, after which no older one of its owner can be on its way.
func (j *judge) forgetEndedMoves(owner string) {
	j.movedOwners.Delete(owner)
	for _, node := range j.nodes {
		j.followMoves(nodeChange{after: node})
	}
}

// checkNomination lets Ebb name a node for a pod, and change nothing else in a status.
func (j *judge) checkNomination(c podChange) {
	if !c.byEbb || c.before == nil {
		return
	}
	before, after := c.before.Status, c.latest.Status
	if after.NominatedNodeName != "" && after.NominatedNodeName != before.NominatedNodeName {
		j.checkNominee(c.before)
	}
	before.NominatedNodeName, before.ObservedGeneration = after.NominatedNodeName, after.ObservedGeneration
	if !equality.Semantic.DeepEqual(before, after) {
		j.report(WorkloadsAreUntouched, "Ebb changed the status of pod %s", nameOf(c.before))
	}
}

// checkNominee wants a gated pod, and only one of each owner at a time.
func (j *judge) checkNominee(pod *corev1.Pod) {
	if !isGated(pod) {
		j.report(WorkloadsAreUntouched, "Ebb nominated a node for pod %s, which did not have the gate", nameOf(pod))
	}
	for _, other := range j.pods {
		isSteered := other.Annotations[steeredAnnotation] != "" && other.Status.NominatedNodeName != "" && other.Spec.NodeName == ""
		if isSteered && other.UID != pod.UID && ownerNameOf(other) == ownerNameOf(pod) {
			j.report(OneSteeredPod, "Ebb nominated a node for pod %s while pod %s had one", nameOf(pod), nameOf(other))
		}
	}
}
