package marks

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/store/record"
)

// steeredAnnotation holds a pod's [Steered].
const steeredAnnotation = "ebb.dev/steered"

var steeredRecord = annotation[Steered]{steeredAnnotation, record.Format[Steered]{Oldest: 1, Version: 1}}

// Steered is Ebb's record on a replacement that its webhook has gated. It stays when the gate is off.
type Steered struct {
	Version int `json:"version"`
	// Stamp ties the pod to the ticket that it was gated for.
	Stamp string `json:"stamp"`
	// To is the planned node.
	To string `json:"to"`
}

// SteeredOf returns the pod's record, or an empty one if it has none that this Ebb can read.
func SteeredOf(pod *corev1.Pod) Steered {
	if _, found := pod.Annotations[steeredAnnotation]; found {
		if steered, err := steeredRecord.read(pod); err == nil {
			return *steered
		}
	}
	return Steered{}
}

// Gate is the scheduling gate of the Ebb in a namespace.
func Gate(namespace string) corev1.PodSchedulingGate {
	return corev1.PodSchedulingGate{Name: "steering.ebb.dev/" + namespace}
}

// IsGatedBy reports whether the pod has the gate of the Ebb in a namespace.
func IsGatedBy(pod *corev1.Pod, namespace string) bool {
	return slices.Contains(pod.Spec.SchedulingGates, Gate(namespace))
}

// HasOtherGates reports whether anyone but the Ebb in a namespace keeps the pod from the scheduler.
func HasOtherGates(pod *corev1.Pod, namespace string) bool {
	return slices.ContainsFunc(pod.Spec.SchedulingGates, func(gate corev1.PodSchedulingGate) bool { return gate != Gate(namespace) })
}

// GatePod keeps a new pod from the scheduler, and notes where it is to go.
func GatePod(pod *corev1.Pod, namespace string, steered Steered) {
	steered.Version = steeredRecord.Version
	steeredRecord.write(&pod.ObjectMeta, &steered)
	pod.Spec.SchedulingGates = append(pod.Spec.SchedulingGates, Gate(namespace))
}

// UngatePod takes off the gate of the Ebb in a namespace, and no other.
func UngatePod(pod *corev1.Pod, namespace string) {
	pod.Spec.SchedulingGates = slices.DeleteFunc(pod.Spec.SchedulingGates, func(gate corev1.PodSchedulingGate) bool { return gate == Gate(namespace) })
}
