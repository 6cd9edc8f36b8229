package marks

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/store/record"
)

// DeletionCostAnnotation holds a pod's [DeletionCost].
const DeletionCostAnnotation = "ebb.dev/deletion-cost"

// lowCost is under the default of 0, and unlike any that an owner is likely to choose.
const lowCost = "-1147"

var deletionCostRecord = annotation[DeletionCost]{DeletionCostAnnotation, record.Format[DeletionCost]{Oldest: 1, Version: 1}}

// DeletionCost is Ebb's record on a pod that it has asked its ReplicaSet to delete first.
type DeletionCost struct {
	Version int `json:"version"`
	// Namespace is that of the Ebb that set the cost.
	Namespace string `json:"namespace"`
	// Cost is the value that it set. Any other is the owner's.
	Cost string `json:"cost"`
}

// deletionCostBy returns the record of the Ebb in a namespace, or nil. If that is lost, the value shows whose the cost is.
func deletionCostBy(pod *corev1.Pod, ebbNamespace string) *DeletionCost {
	if !metav1.HasAnnotation(pod.ObjectMeta, DeletionCostAnnotation) && pod.Annotations[corev1.PodDeletionCost] != lowCost {
		return nil
	}
	switch cost, err := deletionCostRecord.read(pod); {
	case record.IsDamaged(err):
		return &DeletionCost{Cost: lowCost}
	case err == nil && cost.Namespace == ebbNamespace:
		return cost
	}
	return nil
}

// HasDeletionCostBy reports whether the pod has the record of the Ebb in a namespace.
func HasDeletionCostBy(pod *corev1.Pod, ebbNamespace string) bool {
	return deletionCostBy(pod, ebbNamespace) != nil
}

// HasOthersDeletionCost reports whether anyone but the Ebb in a namespace has set, changed or removed the pod's cost.
func HasOthersDeletionCost(pod *corev1.Pod, ebbNamespace string) bool {
	if own := deletionCostBy(pod, ebbNamespace); own != nil {
		return pod.Annotations[corev1.PodDeletionCost] != own.Cost
	}
	return metav1.HasAnnotation(pod.ObjectMeta, corev1.PodDeletionCost) || metav1.HasAnnotation(pod.ObjectMeta, DeletionCostAnnotation)
}

// LowerDeletionCost has a scale-in take a pod, which has no cost, before its siblings.
func LowerDeletionCost(pod *corev1.Pod, ebbNamespace string) {
	deletionCostRecord.write(&pod.ObjectMeta, &DeletionCost{Version: deletionCostRecord.Version, Namespace: ebbNamespace, Cost: lowCost})
	pod.Annotations[corev1.PodDeletionCost] = lowCost
}

// RemoveDeletionCost undoes [LowerDeletionCost]. A value that the owner has set since stays.
func RemoveDeletionCost(pod *corev1.Pod, ebbNamespace string) {
	own := deletionCostBy(pod, ebbNamespace)
	if own == nil {
		return
	}
	if pod.Annotations[corev1.PodDeletionCost] == own.Cost {
		delete(pod.Annotations, corev1.PodDeletionCost)
	}
	delete(pod.Annotations, DeletionCostAnnotation)
}
