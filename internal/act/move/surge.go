package move

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/act/guarded"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

// argoTracking is the label by which Argo CD takes a pod with no owner for its own.
const argoTracking = "app.kubernetes.io/instance"

// keepingOwners is for an API server that lets only those who may delete a pod change its owners, as OpenShift's does.
func keepingOwners(edit func(*corev1.Pod) error) func(*corev1.Pod) error {
	return func(pod *corev1.Pod) error {
		owners := slices.Clone(pod.OwnerReferences)
		err := edit(pod)
		pod.OwnerReferences = owners
		return err
	}
}

// release has the pod's ReplicaSet start the replacement while the pod still serves.
func (m *Mover) release(ctx context.Context, v *decide.View, pod *corev1.Pod) (bool, error) {
	release := func(p *corev1.Pod) error { return marks.ReleasePod(p, v.Cluster.OwnerOf(pod).Object, v.Namespace) }
	_, err := m.PatchPod(ctx, pod, release)
	if _, mayBeTracked := pod.Labels[argoTracking]; apierrors.IsForbidden(err) && !mayBeTracked {
		_, err = m.PatchPod(ctx, pod, keepingOwners(release))
	}
	switch {
	case apierrors.IsForbidden(err):
		return false, &Setback{ReleaseForbidden, fmt.Sprintf("Pod %s could not be released, so its replacement cannot start first: %v.", cluster.NameOf(pod), err), err}
	case guarded.WasRefused(err):
		return false, fmt.Errorf("releasing pod %s: %w", cluster.NameOf(pod), err)
	case err != nil:
		return false, fmt.Errorf("releasing pod %s, though %w: %w", cluster.NameOf(pod), ErrInDoubt, err)
	}
	m.record(v, ebbv1.EventReplacementStarted, pod, "It is the only replica, so it keeps serving until its replacement is Ready.")
	return true, nil
}

// RestoreStrayPods gives every released pod that no drain is moving back to
// its ReplicaSet, which then deletes whichever of the two it does not need.
// This one rule covers an undo, a crash, and a claim or a release that is lost.
func (m *Mover) RestoreStrayPods(ctx context.Context, v *decide.View) (changed bool, err error) {
	for _, pod := range v.Cluster.Pods {
		restore := restorerOf(v, pod)
		if restore == nil {
			continue
		}
		_, patchErr := m.PatchPod(ctx, pod, restore)
		if apierrors.IsForbidden(patchErr) {
			_, patchErr = m.PatchPod(ctx, pod, keepingOwners(restore))
		}
		if patchErr != nil {
			err = errors.Join(err, fmt.Errorf("restoring pod %s: %w", cluster.NameOf(pod), patchErr))
			continue
		}
		m.Journal.Record(ebbv1.Event{Kind: ebbv1.EventUndone, Node: pod.Spec.NodeName, Pod: cluster.NameOf(pod).String(), Message: "Given back to its ReplicaSet."}, pod)
		return true, nil
	}
	return false, err
}

// restorerOf returns the edit that gives a stray pod back, or nil for any other pod.
func restorerOf(v *decide.View, pod *corev1.Pod) func(*corev1.Pod) error {
	if pod.DeletionTimestamp != nil {
		return nil
	}
	if lost := v.LostRelease(pod); lost != nil {
		return lost.Undo
	}
	if !marks.IsReleasedBy(pod, v.Namespace) || v.InFlight.IsMoving(pod.UID) && cluster.IsActive(pod) {
		return nil
	}
	if n := v.Node(pod.Spec.NodeName); n != nil && n.ClaimErr != nil && !n.HasLostClaim() {
		return nil // That claim may be moving it.
	}
	return marks.RestorePod
}
