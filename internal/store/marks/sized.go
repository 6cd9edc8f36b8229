package marks

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/store/record"
)

// SizedAnnotation holds a pod's [Sized].
const SizedAnnotation = "ebb.dev/sized"

var sizedRecord = annotation[Sized]{SizedAnnotation, record.Format[Sized]{Oldest: 1, Version: 1}}

// Sized is Ebb's record on a pod whose resources it has changed.
type Sized struct {
	Version int `json:"version"`
	// Original has, by container, what the pod would ask for without Ebb. No
	// template shows that for an injected sidecar, or for a LimitRange's default.
	Original map[string]corev1.ResourceRequirements `json:"original,omitempty"`
	// Asked has, by container, the last size that Ebb asked for. It takes back no other.
	Asked map[string]corev1.ResourceRequirements `json:"asked,omitempty"`
	// AtCreation is true when the webhook sized the pod.
	AtCreation bool `json:"atCreation,omitempty"`
	// Refusal is the last answer that a resize in place is not to be had.
	Refusal *Refusal `json:"refusal,omitempty"`
}

// Refusal is a no from the API server or the kubelet.
type Refusal struct {
	At    time.Time `json:"at"`
	Cause string    `json:"cause"`
}

// IsSized reports whether the pod carries a record, readable or not.
func IsSized(pod *corev1.Pod) bool {
	_, sized := pod.Annotations[SizedAnnotation]
	return sized
}

// SizedOf reads the pod's record. With none, it returns an empty one.
func SizedOf(pod *corev1.Pod) (*Sized, error) {
	if !IsSized(pod) {
		return &Sized{Version: sizedRecord.Version}, nil
	}
	return sizedRecord.read(pod)
}

// Remember notes a container's resources, unless Ebb has changed them before.
func (s *Sized) Remember(container *corev1.Container) {
	if _, known := s.Original[container.Name]; known {
		return
	}
	if s.Original == nil {
		s.Original = map[string]corev1.ResourceRequirements{}
	}
	s.Original[container.Name] = *container.Resources.DeepCopy()
}

// Restore gives a container its original CPU and memory back, except where another has changed what Ebb asked for.
func (s *Sized) Restore(container *corev1.Container) {
	has, original := container.Resources, s.Original[container.Name]
	asked, changed := s.Asked[container.Name]
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		if changed && has.Requests[name].Equal(asked.Requests[name]) && has.Limits[name].Equal(asked.Limits[name]) {
			putBack(has.Requests, original.Requests, name)
			putBack(has.Limits, original.Limits, name)
		}
	}
}

func putBack(list, original corev1.ResourceList, name corev1.ResourceName) {
	if amount, set := original[name]; set && list != nil {
		list[name] = amount
	} else {
		delete(list, name)
	}
}

// Save writes the record on the pod.
func (s *Sized) Save(pod *corev1.Pod) {
	sizedRecord.write(&pod.ObjectMeta, s)
}
