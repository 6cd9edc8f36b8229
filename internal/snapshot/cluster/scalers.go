package cluster

import (
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// VPA is the part of a VerticalPodAutoscaler that says what it controls.
type VPA struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              VPASpec `json:"spec"`
}

// VPASpec is the spec of a [VPA].
type VPASpec struct {
	TargetRef    autoscalingv2.CrossVersionObjectReference `json:"targetRef"`
	UpdatePolicy VPAUpdatePolicy                           `json:"updatePolicy,omitzero"`
}

// VPAUpdatePolicy says whether and how a [VPA] changes pods.
type VPAUpdatePolicy struct {
	UpdateMode string `json:"updateMode,omitempty"`
}

// ChangesPods is false for a VPA that only recommends.
func (v *VPA) ChangesPods() bool { return v.Spec.UpdatePolicy.UpdateMode != "Off" }

// DeepCopyObject implements [runtime.Object].
func (v *VPA) DeepCopyObject() runtime.Object {
	copied := *v
	v.DeepCopyInto(&copied.ObjectMeta)
	return &copied
}

// VPAKind is a custom resource, which most clusters lack.
var VPAKind = kind(schema.GroupVersionKind{Group: "autoscaling.k8s.io", Version: "v1", Kind: "VerticalPodAutoscaler"},
	"verticalpodautoscalers", namespaced, func(o *Objects) *[]*VPA { return &o.VPAs })

// SizingKinds are the kinds that sizing needs. Nothing else waits for them or fails without them.
var SizingKinds = []Kind{
	kind(core.WithKind("LimitRange"), "limitranges", namespaced, func(o *Objects) *[]*corev1.LimitRange { return &o.LimitRanges }),
	kind(autoscalingv2.SchemeGroupVersion.WithKind("HorizontalPodAutoscaler"), "horizontalpodautoscalers", namespaced,
		func(o *Objects) *[]*autoscalingv2.HorizontalPodAutoscaler { return &o.HPAs }),
	VPAKind,
}
