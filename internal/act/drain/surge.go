package drain

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/journal"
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
func (w work) release(ctx context.Context, pod *corev1.Pod) error {
	release := func(p *corev1.Pod) error {
		return marks.ReleasePod(p, w.view.Cluster.OwnerOf(pod).Object, w.view.Namespace)
	}
	_, err := w.PatchPod(ctx, pod, release)
	if _, mayBeTracked := pod.Labels[argoTracking]; apierrors.IsForbidden(err) && !mayBeTracked {
		_, err = w.PatchPod(ctx, pod, keepingOwners(release))
	}
	if apierrors.IsForbidden(err) {
		return w.undo(ctx, fmt.Sprintf("Pod %s could not be released, so its replacement cannot start first: %v.", cluster.NameOf(pod), err))
	} else if err != nil {
		return fmt.Errorf("releasing pod %s: %w", cluster.NameOf(pod), err)
	}
	w.recordPod(journal.ReplacementStarted, pod, "It is the only replica, so it keeps serving until its replacement is Ready.")
	return nil
}

// evictOnceReplaced evicts a released pod when its replacement is available.
func (w work) evictOnceReplaced(ctx context.Context, pod *corev1.Pod) (bool, error) {
	owner := w.view.Cluster.Workload(*w.Claim.Moving.Owner)
	if owner == nil || owner.Replicas == 0 {
		return true, w.undo(ctx, fmt.Sprintf("%s was scaled down or deleted while pod %s was being replaced.", w.Claim.Moving.Owner, cluster.NameOf(pod)))
	}
	// The scheduler may not have picked the planned node, and the autoscaler must keep off the real one.
	for _, bound := range w.boundPodsOf(owner.Ref, pod.UID) {
		if claim := *w.Claim; !slices.Contains(claim.Destinations, bound.Spec.NodeName) {
			claim.Destinations = append(slices.Clone(claim.Destinations), bound.Spec.NodeName)
			return true, w.patchNode(ctx, w.Node, claim.Save)
		}
	}
	replacement := w.availableReplacement(owner)
	if replacement == nil {
		if cause := w.strandedReplacement(); cause != "" {
			return true, w.undo(ctx, cause)
		}
		return w.waitFor("The replacement of pod %s did not become Ready.", cluster.NameOf(pod))
	}
	if !w.view.Holds.BudgetAllows(pod) {
		return w.waitFor("The budget of pod %s allowed no disruption, even with its replacement Ready.", cluster.NameOf(pod))
	}
	if current, err := w.viewIsCurrent(ctx, pod, replacement.Spec.NodeName); !current {
		return false, err
	}
	return w.evict(ctx, pod, fmt.Sprintf("Evicted. Its replacement %s is Ready on node %s.", replacement.Name, replacement.Spec.NodeName))
}

func (w work) availableReplacement(owner *cluster.Workload) *corev1.Pod {
	for _, pod := range w.boundPodsOf(owner.Ref, w.Claim.Moving.UID) {
		node := w.view.Cluster.Node(pod.Spec.NodeName)
		if w.view.Holds.IsAvailable(pod) && node != nil && node.Name != w.Node.Name && cluster.IsNodeReady(node) && !marks.IsBeingDeleted(node) {
			return pod
		}
	}
	return nil
}

// restoreStrayPods gives every released pod that no drain is moving back to
// its ReplicaSet, which then deletes whichever of the two it does not need.
// This one rule covers an undo, a crash and a claim removed by hand.
func (d *Drainer) restoreStrayPods(ctx context.Context, view *planner.View) (changed bool, err error) {
	moving := sets.New[types.UID]()
	unreadable := sets.New[string]()
	for _, claimed := range view.Claims() {
		switch {
		case claimed.Err != nil:
			unreadable.Insert(claimed.Node.Name)
		case claimed.Claim.Moving != nil:
			moving.Insert(claimed.Claim.Moving.UID)
		}
	}
	for _, pod := range view.Cluster.Pods {
		if !marks.IsReleasedBy(pod, view.Namespace) || pod.DeletionTimestamp != nil || unreadable.Has(pod.Spec.NodeName) || moving.Has(pod.UID) && cluster.IsActive(pod) {
			continue
		}
		_, patchErr := d.PatchPod(ctx, pod, marks.RestorePod)
		if apierrors.IsForbidden(patchErr) {
			_, patchErr = d.PatchPod(ctx, pod, keepingOwners(marks.RestorePod))
		}
		if patchErr != nil {
			err = errors.Join(err, fmt.Errorf("restoring pod %s: %w", cluster.NameOf(pod), patchErr))
			continue
		}
		d.Journal.Record(journal.Entry{Kind: journal.Undone, Node: pod.Spec.NodeName, Pod: cluster.NameOf(pod).String(), Message: "Given back to its ReplicaSet."}, pod)
		return true, nil
	}
	return false, err
}
