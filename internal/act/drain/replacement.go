package drain

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

const (
	// schedulerPatience is how long a replacement may be unschedulable. It covers
	// the scheduler's longest back-off, after the old pod has let go of its place.
	schedulerPatience = 20 * time.Second
	// controllerPatience is how long a custom controller gets to show that it replaces its pods.
	controllerPatience = 30 * time.Second
)

// awaitReplacement goes on once the evicted pod's replacement is bound, or
// none will come. The old pod is nil when it is gone.
func (w work) awaitReplacement(ctx context.Context, old *corev1.Pod) (bool, error) {
	move := w.Claim.Moving
	if move.Owner != nil && !w.isReplaced(old) {
		if old == nil || cluster.IsFinished(old) {
			if cause := w.strandedReplacement(); cause != "" {
				return true, w.undo(ctx, cause)
			}
		}
		return w.waitFor("The replacement of pod %s/%s was not bound.", move.Namespace, move.Name)
	}
	var miss string
	if move.Owner != nil && len(w.boundPodsOf(*move.Owner, move.UID)) >= move.Bound {
		miss = fmt.Sprintf("The webhook did not steer the replacement of pod %s/%s.", move.Namespace, move.Name)
	}
	if err := w.withdrawTicket(ctx, w.view, miss); err != nil {
		return false, err
	}
	claim := *w.Claim
	claim.Moving, claim.Since = nil, w.view.Now
	return true, w.patchNode(ctx, w.Node, claim.Save)
}

// isReplaced counts pods instead of matching names, since a replacement may have any.
func (w work) isReplaced(old *corev1.Pod) bool {
	move := w.Claim.Moving
	bound := len(w.boundPodsOf(*move.Owner, move.UID))
	if workload := w.view.Cluster.Workload(*move.Owner); workload != nil {
		return bound >= min(move.Bound, workload.Replicas)
	}
	if bound >= move.Bound {
		return true
	}
	gone := old == nil || cluster.IsFinished(old)
	return gone && w.pendingReplacement() == nil &&
		w.timers.running(timer{w.Node.Name, "replace " + string(move.UID)}, w.view.Now) > min(controllerPatience, w.drainTimeout()/2)
}

func (w work) boundPodsOf(owner cluster.Ref, except types.UID) []*corev1.Pod {
	var bound []*corev1.Pod
	for _, pod := range w.view.Cluster.PodsOf(owner) {
		if pod.UID != except && pod.Spec.NodeName != "" && cluster.IsActive(pod) {
			bound = append(bound, pod)
		}
	}
	return bound
}

// pendingReplacement returns the owner's newest pod that has no node, or nil.
func (w work) pendingReplacement() *corev1.Pod {
	var newest *corev1.Pod
	for _, pod := range w.view.Cluster.PodsOf(*w.Claim.Moving.Owner) {
		// Creation times have whole seconds, and come from another clock.
		recent := pod.CreationTimestamp.After(w.Claim.ClaimedAt.Add(-time.Minute))
		if recent && pod.Spec.NodeName == "" && cluster.IsActive(pod) && (newest == nil || pod.CreationTimestamp.After(newest.CreationTimestamp.Time)) {
			newest = pod
		}
	}
	return newest
}

// strandedReplacement says so when the scheduler keeps refusing a replacement
// that the simulation accepted, or returns "".
func (w work) strandedReplacement() string {
	pod := w.pendingReplacement()
	if pod == nil || !cluster.IsUnschedulable(pod) || w.timers.running(timer{w.Node.Name, "bind " + string(pod.UID)}, w.view.Now) < schedulerPatience {
		return ""
	}
	return fmt.Sprintf("The replacement %s stayed Pending: %s", cluster.NameOf(pod), cluster.PodCondition(pod, corev1.PodScheduled).Message)
}
