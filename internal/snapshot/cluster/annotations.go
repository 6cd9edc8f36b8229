package cluster

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// readAnnotations are the beginnings of the annotation keys that a plan depends on.
var readAnnotations = []string{
	// Markers.
	"ebb.dev/",
	"cluster-autoscaler.kubernetes.io/",
	"karpenter.sh/",
	"coral.zoorik.com/",
	// Pods and their owners.
	corev1.MirrorPodAnnotationKey,
	corev1.PodDeletionCost,
	"deployment.kubernetes.io/",
	// Volumes and devices.
	"pv.kubernetes.io/",
	"volume.kubernetes.io/",
	corev1.BetaStorageClassAnnotation,
	corev1.MigratedPluginsAnnotationKey,
	"storageclass.kubernetes.io/is-default-class",
	"resource.kubernetes.io/",
	// Pools, reboots and upgrades.
	"cluster.x-k8s.io/",
	"weave.works/kured-",
	"kubernetes.azure.com/azure-cluster-autoscaler-scale-down-disabled-reason",
}

// IsReadAnnotation reports whether a plan can depend on the annotation with this key.
func IsReadAnnotation(key string) bool {
	return slices.ContainsFunc(readAnnotations, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}
