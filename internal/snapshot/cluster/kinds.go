package cluster

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Object is any Kubernetes API object.
type Object interface {
	metav1.Object
	runtime.Object
}

// Kind ties one API kind to its field of [Objects].
type Kind struct {
	schema.GroupVersionKind
	// Resource is the plural name in API paths and kubectl commands.
	Resource   string
	Namespaced bool
	// New returns an empty object of the kind.
	New func() Object
	// Add appends an object made by New to its field.
	Add func(*Objects, Object)
	// Items returns the kind's objects.
	Items func(*Objects) []Object

	list list
}

// GroupVersionResource returns the kind's API path.
func (k Kind) GroupVersionResource() schema.GroupVersionResource {
	return k.GroupVersion().WithResource(k.Resource)
}

// isOptional reports whether a supported API server may not serve the kind.
func (k Kind) isOptional() bool { return k.Group == devices.Group }

const (
	namespaced    = true
	clusterScoped = false
)

var (
	core       = corev1.SchemeGroupVersion
	apps       = appsv1.SchemeGroupVersion
	batch      = batchv1.SchemeGroupVersion
	policy     = policyv1.SchemeGroupVersion
	scheduling = schedulingv1.SchemeGroupVersion
	storage    = storagev1.SchemeGroupVersion
	devices    = resourcev1.SchemeGroupVersion
)

// AllKinds lists every kind in [Objects]. Readers and writers of clusters all work from these tables.
var AllKinds = slices.Concat(Kinds, TrafficKinds, MetricsKinds, SizingKinds, []Kind{NodePoolKind})

// TrafficKinds say whether a pod may lose a label. Without the right to read them, none does.
var TrafficKinds = []Kind{
	kind(core.WithKind("Service"), "services", namespaced, func(o *Objects) *[]*corev1.Service { return &o.Services }),
	kind(networkingv1.SchemeGroupVersion.WithKind("NetworkPolicy"), "networkpolicies", namespaced,
		func(o *Objects) *[]*networkingv1.NetworkPolicy { return &o.NetworkPolicies }),
}

// Kinds lists the kinds that every plan depends on.
var Kinds = []Kind{
	kind(core.WithKind("Node"), "nodes", clusterScoped, func(o *Objects) *[]*corev1.Node { return &o.Nodes }),
	kind(core.WithKind("Pod"), "pods", namespaced, func(o *Objects) *[]*corev1.Pod { return &o.Pods }),
	kind(core.WithKind("Namespace"), "namespaces", clusterScoped, func(o *Objects) *[]*corev1.Namespace { return &o.Namespaces }),
	kind(policy.WithKind("PodDisruptionBudget"), "poddisruptionbudgets", namespaced, func(o *Objects) *[]*policyv1.PodDisruptionBudget { return &o.PDBs }),
	kind(scheduling.WithKind("PriorityClass"), "priorityclasses", clusterScoped, func(o *Objects) *[]*schedulingv1.PriorityClass { return &o.PriorityClasses }),
	kind(core.WithKind("ResourceQuota"), "resourcequotas", namespaced, func(o *Objects) *[]*corev1.ResourceQuota { return &o.ResourceQuotas }),
	kind(core.WithKind("ConfigMap"), "configmaps", namespaced, func(o *Objects) *[]*corev1.ConfigMap { return &o.ConfigMaps }),

	kind(apps.WithKind("Deployment"), "deployments", namespaced, func(o *Objects) *[]*appsv1.Deployment { return &o.Deployments }),
	kind(apps.WithKind("ReplicaSet"), "replicasets", namespaced, func(o *Objects) *[]*appsv1.ReplicaSet { return &o.ReplicaSets }),
	kind(apps.WithKind("StatefulSet"), "statefulsets", namespaced, func(o *Objects) *[]*appsv1.StatefulSet { return &o.StatefulSets }),
	kind(apps.WithKind("DaemonSet"), "daemonsets", namespaced, func(o *Objects) *[]*appsv1.DaemonSet { return &o.DaemonSets }),
	kind(batch.WithKind("Job"), "jobs", namespaced, func(o *Objects) *[]*batchv1.Job { return &o.Jobs }),
	kind(core.WithKind("ReplicationController"), "replicationcontrollers", namespaced, func(o *Objects) *[]*corev1.ReplicationController { return &o.ReplicationControllers }),

	kind(core.WithKind("PersistentVolume"), "persistentvolumes", clusterScoped, func(o *Objects) *[]*corev1.PersistentVolume { return &o.PersistentVolumes }),
	kind(core.WithKind("PersistentVolumeClaim"), "persistentvolumeclaims", namespaced, func(o *Objects) *[]*corev1.PersistentVolumeClaim { return &o.PersistentVolumeClaims }),
	kind(storage.WithKind("StorageClass"), "storageclasses", clusterScoped, func(o *Objects) *[]*storagev1.StorageClass { return &o.StorageClasses }),
	kind(storage.WithKind("CSINode"), "csinodes", clusterScoped, func(o *Objects) *[]*storagev1.CSINode { return &o.CSINodes }),
	kind(storage.WithKind("CSIDriver"), "csidrivers", clusterScoped, func(o *Objects) *[]*storagev1.CSIDriver { return &o.CSIDrivers }),
	kind(storage.WithKind("CSIStorageCapacity"), "csistoragecapacities", namespaced, func(o *Objects) *[]*storagev1.CSIStorageCapacity { return &o.CSIStorageCapacities }),
	kind(storage.WithKind("VolumeAttachment"), "volumeattachments", clusterScoped, func(o *Objects) *[]*storagev1.VolumeAttachment { return &o.VolumeAttachments }),

	kind(devices.WithKind("ResourceClaim"), "resourceclaims", namespaced, func(o *Objects) *[]*resourcev1.ResourceClaim { return &o.ResourceClaims }),
	kind(devices.WithKind("ResourceSlice"), "resourceslices", clusterScoped, func(o *Objects) *[]*resourcev1.ResourceSlice { return &o.ResourceSlices }),
	kind(devices.WithKind("DeviceClass"), "deviceclasses", clusterScoped, func(o *Objects) *[]*resourcev1.DeviceClass { return &o.DeviceClasses }),
	kind(devices.WithKind("DeviceTaintRule"), "devicetaintrules", clusterScoped, func(o *Objects) *[]*resourcev1.DeviceTaintRule { return &o.DeviceTaintRules }),
}

// KindNamed returns the entry of [AllKinds] for a name such as "Pod", which must be among them.
func KindNamed(name string) Kind {
	return AllKinds[slices.IndexFunc(AllKinds, func(k Kind) bool { return k.Kind == name })]
}

func kind[T any, P interface {
	*T
	Object
}](gvk schema.GroupVersionKind, resource string, isNamespaced bool, field func(*Objects) *[]P) Kind {
	return Kind{
		GroupVersionKind: gvk,
		Resource:         resource,
		Namespaced:       isNamespaced,
		New:              func() Object { return P(new(T)) },
		Add:              func(o *Objects, item Object) { *field(o) = append(*field(o), item.(P)) },
		Items: func(o *Objects) []Object {
			items := make([]Object, len(*field(o)))
			for i, item := range *field(o) {
				items[i] = item
			}
			return items
		},
		list: listOf[P](field),
	}
}

// ByName orders objects by namespace and name.
func ByName[T metav1.Object](a, b T) int {
	if order := cmp.Compare(a.GetNamespace(), b.GetNamespace()); order != 0 {
		return order
	}
	return cmp.Compare(a.GetName(), b.GetName())
}
