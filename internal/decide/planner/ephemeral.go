package planner

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// A generic ephemeral volume ends with its pod, and the replacement gets a new one.
// So the place of the old volume ties it to nothing, but a node must be able to make the new.

// freshSuffix ends the name of a replacement's claim. No real name has a colon.
const freshSuffix = ":new"

// freshClaim returns the claim that takes the place of an ephemeral one, or nil if it
// is not made for the node that the scheduler picks, and so says nothing about that node.
func (v *View) freshClaim(old *corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	if old == nil || !cluster.IsEphemeral(old) {
		return nil
	}
	name := storagehelpers.GetPersistentVolumeClaimClass(old)
	if !slices.ContainsFunc(v.Cluster.StorageClasses, func(class *storagev1.StorageClass) bool {
		return class.Name == name && ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
	}) {
		return nil
	}
	fresh := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: old.Namespace, Name: old.Name + freshSuffix}, Spec: old.Spec}
	fresh.Spec.VolumeName, fresh.Spec.StorageClassName = "", &name
	return fresh
}

// claimsWithFresh returns the cluster's claims, and those that replacements would get.
func (v *View) claimsWithFresh() []*corev1.PersistentVolumeClaim {
	claims := slices.Clip(v.Cluster.PersistentVolumeClaims)
	for _, old := range v.Cluster.PersistentVolumeClaims {
		if fresh := v.freshClaim(old); fresh != nil {
			claims = append(claims, fresh)
		}
	}
	return claims
}

// renewVolumes points a replacement's ephemeral volumes at their fresh claims, and drops those that have none.
func (v *View) renewVolumes(replacement *corev1.Pod) {
	if !slices.ContainsFunc(replacement.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Ephemeral != nil }) {
		return
	}
	var renewed []corev1.Volume
	for _, volume := range replacement.Spec.Volumes {
		if volume.Ephemeral != nil {
			fresh := v.freshClaim(v.Cluster.Claim(replacement.Namespace, replacement.Name+"-"+volume.Name))
			if fresh == nil {
				continue
			}
			volume.VolumeSource = corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: fresh.Name}}
		}
		renewed = append(renewed, volume)
	}
	replacement.Spec.Volumes = renewed
}
