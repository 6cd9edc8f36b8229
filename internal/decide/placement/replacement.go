package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	quota "k8s.io/apiserver/pkg/quota/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// replacementOf returns the successor of a running pod, with the size and the volumes that it will have.
func (s *Simulation) replacementOf(pod *corev1.Pod) *corev1.Pod {
	replacement := s.sizedReplacementOf(pod)
	s.renewVolumes(replacement)
	return replacement
}

func (s *Simulation) sizedReplacementOf(pod *corev1.Pod) *corev1.Pod {
	var template *corev1.PodTemplateSpec
	if owner := s.Cluster.OwnerOf(pod); owner != nil {
		template = owner.Template
	}
	switch pod = atItsLargest(pod); {
	case s.WebhookCovers(pod.Namespace):
		return simulator.Admitted(pod, template, s.Admit)
	case s.State.WebhookRegistered && len(s.Sizes.Targets.Workloads) > 0:
		return simulator.Admitted(pod, template, s.admitRaises)
	}
	return simulator.Replacement(pod, template)
}

// admitRaises is the worst that a webhook can do when it may or may not answer.
func (s *Simulation) admitRaises(pod *corev1.Pod) {
	fitted := s.Fit(pod)
	for i, container := range sizing.Containers(&pod.Spec) {
		container.Resources.Requests = quota.Max(container.Resources.Requests, fitted.Containers[i].Resources.Requests)
	}
}

// atItsLargest undoes Ebb's cuts and drops its record, which a replacement does not inherit.
func atItsLargest(pod *corev1.Pod) *corev1.Pod {
	if !marks.IsSized(pod) {
		return pod
	}
	record, err := marks.SizedOf(pod)
	if err != nil {
		return pod
	}
	largest := pod.DeepCopy()
	delete(largest.Annotations, marks.SizedAnnotation)
	for _, container := range sizing.Containers(&largest.Spec) {
		has, had := &container.Resources, record.Original[container.Name]
		has.Requests, has.Limits = quota.Max(has.Requests, had.Requests), quota.Max(has.Limits, had.Limits)
	}
	return largest
}

// A generic ephemeral volume ends with its pod, and the replacement gets a new one.
// So the place of the old volume ties it to nothing, but a node must be able to make the new.

// freshSuffix ends the name of an object that does not exist yet. No real name has a colon.
const freshSuffix = ":new"

// freshClaim returns the claim that takes the place of an ephemeral one, or nil if it
// is not made for the node that the scheduler picks, and so says nothing about that node.
func (s *Simulation) freshClaim(old *corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	if old == nil || !cluster.IsEphemeral(old) {
		return nil
	}
	name := storagehelpers.GetPersistentVolumeClaimClass(old)
	if !slices.ContainsFunc(s.Cluster.StorageClasses, func(class *storagev1.StorageClass) bool {
		return class.Name == name && ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
	}) {
		return nil
	}
	fresh := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: old.Namespace, Name: old.Name + freshSuffix}, Spec: old.Spec}
	fresh.Spec.VolumeName, fresh.Spec.StorageClassName = "", &name
	return fresh
}

// claimsWithFresh returns the cluster's claims, and those that replacements would get.
func (s *Simulation) claimsWithFresh() []*corev1.PersistentVolumeClaim {
	claims := slices.Clip(s.Cluster.PersistentVolumeClaims)
	for _, old := range s.Cluster.PersistentVolumeClaims {
		if fresh := s.freshClaim(old); fresh != nil {
			claims = append(claims, fresh)
		}
	}
	return claims
}

// renewVolumes points a replacement's ephemeral volumes at their fresh claims, and drops those that have none.
func (s *Simulation) renewVolumes(replacement *corev1.Pod) {
	if !slices.ContainsFunc(replacement.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Ephemeral != nil }) {
		return
	}
	var renewed []corev1.Volume
	for _, volume := range replacement.Spec.Volumes {
		if volume.Ephemeral != nil {
			fresh := s.freshClaim(s.Cluster.Claim(replacement.Namespace, replacement.Name+"-"+volume.Name))
			if fresh == nil {
				continue
			}
			volume.VolumeSource = corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: fresh.Name}}
		}
		renewed = append(renewed, volume)
	}
	replacement.Spec.Volumes = renewed
}
