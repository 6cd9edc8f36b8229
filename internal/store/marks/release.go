package marks

import (
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ebb-autoscaler/ebb/internal/store/record"
)

// ReleaseAnnotation holds a pod's [Release].
const ReleaseAnnotation = "ebb.dev/released"

var releaseRecord = annotation[Release]{ReleaseAnnotation, record.Format[Release]{Oldest: 1, Version: 1}}

// Release is Ebb's record on a pod that it has taken from its ReplicaSet. The
// ReplicaSet then starts another, while Services still send traffic to this one.
type Release struct {
	Version int `json:"version"`
	// Namespace is that of the Ebb that released the pod.
	Namespace string                `json:"namespace"`
	Owner     metav1.OwnerReference `json:"owner"`
	// TemplateHash is the value of the label that was removed.
	TemplateHash string `json:"templateHash"`
	// Guardian is the owner that was added for the time of the release.
	Guardian types.UID `json:"guardian,omitempty"`
}

// IsReleased reports whether the pod carries a release, readable or not.
func IsReleased(pod *corev1.Pod) bool {
	_, released := pod.Annotations[ReleaseAnnotation]
	return released
}

// IsReleasedBy reports whether the Ebb in a namespace released the pod, in a format that this one reads.
func IsReleasedBy(pod *corev1.Pod, ebbNamespace string) bool {
	if !IsReleased(pod) {
		return false
	}
	release, err := releaseRecord.read(pod)
	return err == nil && release.Namespace == ebbNamespace
}

// ReleasePod takes the pod out of its ReplicaSet's selector and records how to put it back.
//
// The Deployment becomes an owner that is no controller. Argo CD would take a
// pod with no owner for one that it had made itself, and prune it.
func ReleasePod(pod *corev1.Pod, replicaSet metav1.Object, ebbNamespace string) error {
	owner, deployment, hash := metav1.GetControllerOf(pod), metav1.GetControllerOf(replicaSet), pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
	if owner == nil || deployment == nil || hash == "" {
		return errors.New("the pod does not belong to a Deployment")
	}
	release := &Release{Version: releaseRecord.Version, Namespace: ebbNamespace, Owner: *owner, TemplateHash: hash}
	if !slices.ContainsFunc(pod.OwnerReferences, refersTo(deployment.UID)) {
		deployment.Controller, deployment.BlockOwnerDeletion, release.Guardian = nil, nil, deployment.UID
		pod.OwnerReferences = append(slices.Clip(pod.OwnerReferences), *deployment)
	}
	releaseRecord.write(&pod.ObjectMeta, release)
	delete(pod.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	return nil
}

func refersTo(uid types.UID) func(metav1.OwnerReference) bool {
	return func(ref metav1.OwnerReference) bool { return uid != "" && ref.UID == uid }
}

// RestorePod undoes [ReleasePod].
func RestorePod(pod *corev1.Pod) error {
	release, err := releaseRecord.read(pod)
	if err != nil {
		return err
	}
	return release.Undo(pod)
}

// Undo gives the pod back to the ReplicaSet that the record names.
func (r Release) Undo(pod *corev1.Pod) error {
	if !r.isWhole() {
		return errors.New("the record of its release names no ReplicaSet")
	}
	delete(pod.Annotations, ReleaseAnnotation)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.DefaultDeploymentUniqueLabelKey, r.TemplateHash)
	pod.OwnerReferences = slices.DeleteFunc(pod.OwnerReferences, refersTo(r.Guardian))
	// The ReplicaSet would adopt the pod by its label alone. The reference is for
	// when the ReplicaSet is gone: the garbage collector then removes the pod.
	if metav1.GetControllerOfNoCopy(pod) == nil {
		pod.OwnerReferences = append(slices.Clip(pod.OwnerReferences), r.Owner)
	}
	return nil
}

func (r Release) isWhole() bool { return r.TemplateHash != "" && r.Owner.UID != "" }

// MayHaveLostRelease reports whether a pod's record is damaged, or it has none and looks as a released pod does.
func MayHaveLostRelease(pod *corev1.Pod) bool {
	if IsReleased(pod) {
		release, err := releaseRecord.read(pod)
		return record.IsDamaged(err) || err == nil && (release.Namespace == "" || !release.isWhole())
	}
	isGuardian := func(ref metav1.OwnerReference) bool { return ref.Kind == "Deployment" && ref.Controller == nil }
	return slices.ContainsFunc(pod.OwnerReferences, isGuardian) && !metav1.HasLabel(pod.ObjectMeta, appsv1.DefaultDeploymentUniqueLabelKey)
}

// SalvageRelease works a lost record out from the pod's ReplicaSet. It returns nil if that is no Deployment's.
func SalvageRelease(replicaSet metav1.Object, template *corev1.PodTemplateSpec) *Release {
	deployment, hash := metav1.GetControllerOf(replicaSet), template.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
	if deployment == nil || hash == "" {
		return nil
	}
	owner := metav1.NewControllerRef(replicaSet, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))
	// To set this, some API servers want a right to the ReplicaSet's finalizers.
	owner.BlockOwnerDeletion = nil
	return &Release{Owner: *owner, TemplateHash: hash, Guardian: deployment.UID}
}

// AsOwned returns the pod as it was before any release, which is how it is judged.
func AsOwned(pod *corev1.Pod) *corev1.Pod {
	if !IsReleased(pod) {
		return pod
	}
	owned := pod.DeepCopy()
	if RestorePod(owned) != nil {
		return pod
	}
	return owned
}
