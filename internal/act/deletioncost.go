package act

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/churn"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

// maxDeletionCostWrites in one pass keeps many pods from holding up an undo.
const maxDeletionCostWrites = 100

// AdjustDeletionCosts gives Ebb's deletion cost to the pods that a scale-in should take first, and to no others.
func (e *Executor) AdjustDeletionCosts(ctx context.Context, v *decide.View) (changed bool, err error) {
	first := churn.FirstToScaleIn(v)
	var stale, missing []*corev1.Pod
	for _, pod := range v.Cluster.Pods {
		switch has := marks.HasDeletionCostBy(pod, v.Namespace); {
		case has && !first.Has(pod) && pod.DeletionTimestamp == nil:
			stale = append(stale, pod)
		case !has && first.Has(pod):
			missing = append(missing, pod)
		}
	}
	// Old and new marks together could be more than a spread allows.
	pods, edit := stale, marks.RemoveDeletionCost
	if len(stale) == 0 {
		pods, edit = missing, marks.LowerDeletionCost
	}
	// Pods whose writes are always refused must not keep the others from their turn.
	rand.Shuffle(len(pods), func(i, j int) { pods[i], pods[j] = pods[j], pods[i] })
	for _, pod := range pods[:min(len(pods), maxDeletionCostWrites)] {
		_, patchErr := e.client.PatchPod(ctx, pod, func(p *corev1.Pod) error {
			edit(p, v.Namespace)
			return nil
		})
		switch {
		case patchErr == nil:
			changed = true
		case !apierrors.IsNotFound(patchErr):
			err = errors.Join(err, fmt.Errorf("changing the deletion cost of pod %s: %w", cluster.NameOf(pod), patchErr))
		}
	}
	return changed, err
}
