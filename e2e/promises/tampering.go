package promises

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// untampered returns an object with the records that someone has damaged or removed put back, for as long as
// the marks that they describe are there. Ebb is held to its promises by what it wrote, whatever became of that.
func (j *judge) untampered(change Change) metav1.Object {
	switch object := change.Object.(type) {
	case *corev1.Node:
		before, at := j.nodes[object.Name], stepOf(object)
		isLost := at == unreadable || at == unclaimed && slices.Contains(taintKeys(object), ebbTaintPrefix)
		if isLost && claimOf(before) != "" {
			object = object.DeepCopy()
			metav1.SetMetaDataAnnotation(&object.ObjectMeta, claimAnnotation, claimOf(before))
		}
		return object
	case *corev1.Pod:
		if before := j.pods[object.UID]; before != nil {
			return j.untamperedPod(before, object, j.deeds.writes.Has(change.Revision))
		}
	}
	return change.Object
}

func (j *judge) untamperedPod(before, pod *corev1.Pod, byEbb bool) *corev1.Pod {
	putBack := func(key string) {
		pod = pod.DeepCopy()
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, key, before.Annotations[key])
	}
	if isReleased(before) && !isReleased(pod) && !metav1.HasLabel(pod.ObjectMeta, appsv1.DefaultDeploymentUniqueLabelKey) {
		putBack(releaseAnnotation)
	}
	keepsCost := pod.Annotations[corev1.PodDeletionCost] == before.Annotations[corev1.PodDeletionCost]
	if hasEbbsCost(before) && !hasEbbsCost(pod) && keepsCost && (!byEbb || j.lostCostRecords.Has(pod.UID)) {
		j.lostCostRecords.Insert(pod.UID)
		putBack(costAnnotation)
	}
	return pod
}
