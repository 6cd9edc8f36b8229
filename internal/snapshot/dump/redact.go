package dump

import (
	"maps"
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// Redact returns copies of the objects that give the same plan and hold no
// configuration of any workload. Names, labels and images stay. The namespace is Ebb's own.
func Redact(objects cluster.Objects, namespace string) cluster.Objects {
	var redacted cluster.Objects
	for kind, object := range copiesOf(objects) {
		if configMap, ok := object.(*corev1.ConfigMap); ok && !redactConfigMap(configMap, namespace) {
			continue
		}
		redactMetadata(object)
		redactConditions(object)
		redactBody(object)
		kind.Add(&redacted, object)
	}
	return redacted
}

func redactMetadata(object metav1.Object) {
	object.SetManagedFields(nil)
	maps.DeleteFunc(object.GetAnnotations(), func(key, _ string) bool { return !cluster.IsReadAnnotation(key) })
	if len(object.GetAnnotations()) == 0 {
		object.SetAnnotations(nil)
	}
}

// redactConditions blanks the message of each status condition, which may
// quote a log or a webhook. Every kind has a condition type of its own.
func redactConditions(object cluster.Object) {
	status := reflect.ValueOf(object).Elem().FieldByName("Status")
	if !status.IsValid() {
		return
	}
	if conditions := status.FieldByName("Conditions"); conditions.IsValid() {
		for i := range conditions.Len() {
			conditions.Index(i).FieldByName("Message").SetZero()
		}
	}
}

func redactBody(object cluster.Object) {
	switch o := object.(type) {
	case *corev1.Node:
		redactNode(o)
	case *corev1.Pod:
		o.Spec, o.Status = redactPodSpec(&o.Spec), redactPodStatus(&o.Status)
	case *corev1.Service:
		o.Spec, o.Status = corev1.ServiceSpec{Selector: o.Spec.Selector}, corev1.ServiceStatus{}
	case *networkingv1.NetworkPolicy:
		redactNetworkPolicy(&o.Spec)
	case *appsv1.Deployment:
		redactTemplate(&o.Spec.Template)
	case *appsv1.ReplicaSet:
		redactTemplate(&o.Spec.Template)
	case *appsv1.StatefulSet:
		redactTemplate(&o.Spec.Template)
		for i := range o.Spec.VolumeClaimTemplates {
			redactMetadata(&o.Spec.VolumeClaimTemplates[i])
		}
	case *appsv1.DaemonSet:
		redactTemplate(&o.Spec.Template)
	case *batchv1.Job:
		redactTemplate(&o.Spec.Template)
	case *corev1.ReplicationController:
		redactTemplate(o.Spec.Template)
	case *autoscalingv2.HorizontalPodAutoscaler:
		redactHPA(o)
	case *corev1.PersistentVolume:
		redactPersistentVolume(&o.Spec)
		o.Status.Message = ""
	case *storagev1.StorageClass:
		o.Parameters, o.MountOptions = nil, nil
	case *storagev1.CSIDriver:
		o.Spec.TokenRequests = nil
	case *storagev1.VolumeAttachment:
		redactPersistentVolume(o.Spec.Source.InlineVolumeSpec)
		o.Status = storagev1.VolumeAttachmentStatus{Attached: o.Status.Attached}
	case *resourcev1.ResourceClaim:
		redactDeviceClaim(o)
	case *resourcev1.DeviceClass:
		o.Spec.Config = nil
	}
}

func redactNode(node *corev1.Node) {
	node.Spec.PodCIDR, node.Spec.PodCIDRs = "", nil
	node.Status.Addresses, node.Status.Images = nil, nil
	info := node.Status.NodeInfo
	node.Status.NodeInfo = corev1.NodeSystemInfo{
		KubeletVersion:  info.KubeletVersion,
		OperatingSystem: info.OperatingSystem,
		Architecture:    info.Architecture,
	}
}

// redactNetworkPolicy keeps which pods a policy selects, and no address or port.
func redactNetworkPolicy(spec *networkingv1.NetworkPolicySpec) {
	isAddress := func(peer networkingv1.NetworkPolicyPeer) bool { return peer.IPBlock != nil }
	for i, rule := range spec.Ingress {
		spec.Ingress[i] = networkingv1.NetworkPolicyIngressRule{From: slices.DeleteFunc(rule.From, isAddress)}
	}
	for i, rule := range spec.Egress {
		spec.Egress[i] = networkingv1.NetworkPolicyEgressRule{To: slices.DeleteFunc(rule.To, isAddress)}
	}
}

func redactDeviceClaim(claim *resourcev1.ResourceClaim) {
	claim.Spec.Devices.Config, claim.Status.Devices = nil, nil
	if claim.Status.Allocation != nil {
		claim.Status.Allocation.Devices.Config = nil
	}
}
