// Package cluster holds a Kubernetes cluster as a value, whether it came from
// informers, from one round of list calls or from a dump.
package cluster

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"
)

// Objects are the API objects that Ebb's decisions depend on. They may be
// shared with an informer's cache, so nobody changes them.
type Objects struct {
	Nodes           []*corev1.Node
	Pods            []*corev1.Pod
	Namespaces      []*corev1.Namespace
	PDBs            []*policyv1.PodDisruptionBudget
	PriorityClasses []*schedulingv1.PriorityClass
	ResourceQuotas  []*corev1.ResourceQuota
	// ConfigMaps holds only those that [IsRelevantConfigMap] names.
	ConfigMaps []*corev1.ConfigMap

	Deployments            []*appsv1.Deployment
	ReplicaSets            []*appsv1.ReplicaSet
	StatefulSets           []*appsv1.StatefulSet
	DaemonSets             []*appsv1.DaemonSet
	Jobs                   []*batchv1.Job
	ReplicationControllers []*corev1.ReplicationController

	PersistentVolumes      []*corev1.PersistentVolume
	PersistentVolumeClaims []*corev1.PersistentVolumeClaim
	StorageClasses         []*storagev1.StorageClass
	CSINodes               []*storagev1.CSINode
	CSIDrivers             []*storagev1.CSIDriver
	CSIStorageCapacities   []*storagev1.CSIStorageCapacity
	VolumeAttachments      []*storagev1.VolumeAttachment

	ResourceClaims   []*resourcev1.ResourceClaim
	ResourceSlices   []*resourcev1.ResourceSlice
	DeviceClasses    []*resourcev1.DeviceClass
	DeviceTaintRules []*resourcev1.DeviceTaintRule

	Services        []*corev1.Service
	NetworkPolicies []*networkingv1.NetworkPolicy

	NodeMetrics []*metricsv1beta1.NodeMetrics
	PodMetrics  []*metricsv1beta1.PodMetrics

	LimitRanges []*corev1.LimitRange
	HPAs        []*autoscalingv2.HorizontalPodAutoscaler
	VPAs        []*VPA

	NodePools []*NodePool
	// Unread names the resources of [TrafficKinds], [SizingKinds] and [NodePoolKind] that a live cluster would not show.
	Unread []string
}

// UnreadOf names the resources of those of the kinds that a live cluster would not show.
func (o *Objects) UnreadOf(kinds []Kind) []string {
	var unread []string
	for _, kind := range kinds {
		if slices.Contains(o.Unread, kind.Resource) {
			unread = append(unread, kind.Resource)
		}
	}
	return unread
}
