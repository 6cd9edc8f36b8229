package promises

import (
	"encoding/json"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func hasCostRecord(pod *corev1.Pod) bool { return metav1.HasAnnotation(pod.ObjectMeta, costAnnotation) }

// hasEbbsCost reports whether a pod's deletion cost is the one that Ebb's record names.
func hasEbbsCost(pod *corev1.Pod) bool {
	var record struct {
		Cost string `json:"cost"`
	}
	err := json.Unmarshal([]byte(pod.Annotations[costAnnotation]), &record)
	return err == nil && record.Cost != "" && record.Cost == pod.Annotations[corev1.PodDeletionCost]
}

// followChosen forgets no node, as a cost may be decided on just before its node's mark comes off.
func (j *judge) followChosen(c nodeChange) {
	if stepOf(c.latest) == draining || slices.Contains(taintKeys(c.latest), ebbTaintPrefix+"-next") {
		j.chosen.Insert(c.latest.Name)
	}
}

// checkDeletionCost lets Ebb give a negative cost, with its record, to a ReplicaSet's pod
// that has none and is on a node that Ebb has chosen. It may take both off again.
func (j *judge) checkDeletionCost(c podChange) {
	if !c.byEbb || c.before == nil {
		return
	}
	before, had := c.before.Annotations[corev1.PodDeletionCost]
	after, has := c.latest.Annotations[corev1.PodDeletionCost]
	switch {
	case had == has && before == after:
		if hasEbbsCost(c.before) && !hasEbbsCost(c.latest) {
			j.report(WorkloadsAreUntouched, "Ebb left its deletion cost on pod %s with no record of it", nameOf(c.before))
		}
	case had && (has || !hasEbbsCost(c.before)):
		j.report(WorkloadsAreUntouched, "Ebb changed the deletion cost that pod %s had", nameOf(c.before))
	case has && !j.chosen.Has(c.latest.Spec.NodeName):
		j.report(WorkloadsAreUntouched, "Ebb gave pod %s a deletion cost, and its node was never draining or next", nameOf(c.before))
	case has && !mayLowerCost(c.latest):
		j.report(WorkloadsAreUntouched, "Ebb gave pod %s a deletion cost that is not negative, on record and for a ReplicaSet", nameOf(c.before))
	}
}

func mayLowerCost(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	cost, err := strconv.Atoi(pod.Annotations[corev1.PodDeletionCost])
	return err == nil && cost < 0 && hasEbbsCost(pod) && owner != nil && owner.Kind == "ReplicaSet"
}
